// Which of a proxy's rules would get a request for a judge's URL. It is settled here once, so no client has a say.
import { RE2JS } from "re2js";
import { memoize } from "../../common/collections.ts";
import { ANY_HOST, closestHostname, coveringHostnames, wildcardOver } from "../../common/hostnames.ts";
import { refOfKey } from "../../common/kube-object.ts";
import type { Question } from "../model/guards.ts";
import type { Forward, Handling, HttpEntry, RequestTest } from "../model/http.ts";
import type { HttpListener, ServedListener } from "../model/listeners.ts";
import type { Upstream } from "../model/upstreams.ts";
import { isSplit } from "../routing/handling.ts";
import { matchesPath } from "../routing/patterns.ts";
import { byPrecedence } from "../routing/precedence.ts";
import { checksOf } from "../routing/spellings.ts";

/** A rule, and the hostname that it named. */
export interface Candidate {
  entry: HttpEntry;
  hostname: string;
}

const ordered = memoize((entries: readonly HttpEntry[]) => entries.toSorted(byPrecedence));

export const namespaceOfRule = ({ source }: HttpEntry): string | undefined => refOfKey(source).namespace;

export const pathOf = ({ path }: Question): string => path.replace(/\?.*/s, "");

/** Whether a request decides where below `pathOf` it is asked about. */
export const hasOpenPath = ({ path, pathRest }: Question): boolean => pathRest !== undefined && !path.includes("?");

/** A gateway's HTTP listeners, by port and hostname. */
export class Listeners {
  readonly #byPort: Map<number, Map<string, HttpListener>>;

  constructor(served: readonly ServedListener[]) {
    const byPort = Map.groupBy(
      served.filter((listener) => "entries" in listener),
      ({ port }) => port,
    );
    this.#byPort = new Map([...byPort].map(([port, all]) => [port, new Map(all.map((one) => [one.hostname, one]))]));
  }

  /** Those that could get the URL, the likeliest first. A load balancer that ends TLS passes 443 on to another port. */
  at(host: string, port: number): HttpListener[] {
    const others = port === 80 || port === 443 ? [...this.#byPort.keys()].filter((each) => each !== port) : [];
    return [port, ...others].flatMap((each) => {
      const byHostname = this.#byPort.get(each);
      return byHostname?.get(closestHostname(host, byHostname) ?? ANY_HOST) ?? [];
    });
  }
}

const searched = memoize((_listener: HttpListener) => new Map<string, Candidate[]>());

/** The rules that could get the question, in order of precedence. `host` may be a wildcard. */
export function rulesFor(listener: HttpListener, host: string, question: Question): Candidate[] {
  // A host's rules mostly share a judge, and a search for each would take quadratic time.
  const key = JSON.stringify([host, pathOf(question), hasOpenPath(question), question.method]);
  const found = searched(listener).get(key) ?? search(listener, host, question);
  searched(listener).set(key, found);
  return found;
}

function search(listener: HttpListener, host: string, question: Question): Candidate[] {
  const path = pathOf(question);
  const couldTake = ({ match }: HttpEntry): boolean =>
    !match.insecure &&
    !match.rpc &&
    !match.tests?.some((test) => passes(test, question) === false) &&
    (match.method ?? question.method ?? "GET") === (question.method ?? "GET") &&
    (!match.oneLabelOf || match.oneLabelOf === wildcardOver(host)) &&
    (matchesPath(match.path, path) || (hasOpenPath(question) && match.path.value.startsWith(path)));
  return coveringHostnames(host).flatMap((hostname) => {
    const entries = listener.entries.get(hostname);
    return (entries ? ordered(entries) : []).filter(couldTake).map((entry) => ({ entry, hostname }));
  });
}

/** Whether it takes the question whatever the client has sent. */
export function isCertain({ match }: HttpEntry, question: Question): boolean {
  const isWhole = !hasOpenPath(question) || match.path.kind === "prefix" || match.path.kind === "start-regex";
  const isMet = match.tests?.every((test) => passes(test, question)) ?? true;
  return (
    match.headers.length + match.query.length === 0 && isMet && isWhole && matchesPath(match.path, pathOf(question))
  );
}

/** The way that most of a rule's requests go. A canary is not asked, or a client could choose it. */
export function mainWay({ handling }: HttpEntry): (Handling & { action: Forward; upstream: Upstream }) | undefined {
  const heaviest = <T extends { weight: number }>(parts: readonly T[]): T | undefined =>
    parts.toSorted((a, b) => b.weight - a.weight)[0];
  const main = isSplit(handling) ? heaviest(handling) : handling;
  if (main?.action.kind !== "forward") return undefined;
  const backend = heaviest(main.action.backends);
  return backend?.kind === "upstream" ? { ...main, action: main.action, upstream: backend.upstream } : undefined;
}

/** Such a rule takes whatever the others leave, and so tells nothing of what its backend is for. */
export function isFallback({ match }: HttpEntry, asker: HttpEntry): boolean {
  return matchesPath(match.path, "/") || matchesPath(match.path, asker.match.path.value);
}

/** Undefined if that depends on the request that the question is about. */
function passes({ variable, pattern, isNegated = false }: RequestTest, question: Question): boolean | undefined {
  const path = hasOpenPath(question) ? undefined : pathOf(question);
  const value = variable === "uri" ? path : variable === "request_method" ? (question.method ?? "GET") : undefined;
  return value === undefined ? undefined : RE2JS.compile(pattern).matches(value) !== isNegated;
}

/** A rule ahead of the chosen one that would take some clients' questions, and guard them otherwise or judge them itself. */
export function rivalOf(
  chosen: HttpEntry,
  all: readonly Candidate[],
  asker: Candidate & { listener: HttpListener },
  question: Question,
): HttpEntry | undefined {
  const ahead = all.slice(0, all.map(({ entry }) => entry).indexOf(chosen)).map(({ entry }) => entry);
  const differs = (other: HttpEntry): boolean =>
    checksOf(other) !== checksOf(chosen) ||
    (!isSameRule(other, chosen) && matchesPath(other.match.path, pathOf(question)));
  return ahead.find(
    (other) =>
      namespaceOfRule(other) === namespaceOfRule(chosen) && differs(other) && !hasFailed(other, asker, question),
  );
}

const isSameRule = (a: HttpEntry, b: HttpEntry): boolean =>
  a.seniority === b.seniority && a.match.path.kind === b.match.path.kind && a.match.path.value === b.match.path.value;

/** The question has the client's headers. So it fails a test of them that the client has failed, as of a `server-snippet`. */
function hasFailed({ match }: HttpEntry, asker: Candidate & { listener: HttpListener }, question: Question): boolean {
  const open = match.tests?.filter((test) => passes(test, question) === undefined) ?? [];
  if (open.length === 0 || open.some(({ variable }) => /^(?:(?:request_)?uri|args|arg_.*)$/.test(variable)))
    return false;
  const entries = asker.listener.entries.get(asker.hostname) ?? [];
  return entries
    .slice(0, entries.indexOf(asker.entry))
    .some(
      (earlier) =>
        isSameRule(earlier, asker.entry) &&
        !earlier.match.insecure &&
        earlier.match.headers.length === 0 &&
        JSON.stringify(earlier.match.tests) === JSON.stringify(open),
    );
}
