// Finds the judges that Ingresses name by a host. One that the proxy serves is asked at its backend, so nothing can loop.
import { uniqueBy } from "../../common/collections.ts";
import { ANY_HOST, covers } from "../../common/hostnames.ts";
import { objectKey, refKey, refOfKey } from "../../common/kube-object.ts";
import { clip, isProblem, Problem, unsupported } from "../../common/problem.ts";
import type { AuthRequest, Guard, SoughtJudge } from "../model/guards.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { HttpListener, ServedListener } from "../model/listeners.ts";
import type { ResolvedIngress } from "../model/routes.ts";
import type { Diagnostic } from "../model/translation.ts";
import type { Profile } from "../profile/schema.ts";
import { asksService, withoutPassword } from "../routing/guards.ts";
import { isSplit, mapHandling } from "../routing/handling.ts";
import { LAST_RESORT } from "../routing/precedence.ts";
import { backendAddress } from "../routing/words.ts";
import { AUTH_HOSTS, isAuthHost, mayAskHost, notAnAuthHost, outsideJudge } from "../values/auth-hosts.ts";
import { guardsOnTheWay, hopHeaders, hopPath, type Placed } from "./judge-hop.ts";
import {
  type Candidate,
  isCertain,
  isFallback,
  Listeners,
  mainWay,
  namespaceOfRule,
  pathOf,
  rivalOf,
  rulesFor,
} from "./judge-rules.ts";

/** The Ingress is right, and lacks another beside it. ingress-nginx answers 500 then too. */
const AWAITED = "JudgeNotServed";

/** A judge, after the guards that stand before it. */
interface Found {
  before: Guard[];
  judge: AuthRequest;
  warning?: string;
}

interface Result {
  found: Found | Problem;
  sought: SoughtJudge;
  source: string;
  hostname: string;
}

/** One rule's search. */
interface Search {
  sought: SoughtJudge;
  asker: Placed & Candidate;
  /** The URL's, or a wildcard that stands for the request's own. */
  host: string;
  isOwnHost: boolean;
  isTls: boolean;
  port: number;
  mayLeave: boolean;
  profile: Profile;
}

const seeksOf = (guard: Guard): SoughtJudge | undefined => (guard.kind === "closed" ? guard.seeks : undefined);
const guardsOf = ({ handling }: HttpEntry): Guard[] => [handling].flat().flatMap(({ guards }: Handling) => guards);
const isSeeking = (entry: HttpEntry): boolean =>
  isSplit(entry.handling) ? guardsOf(entry).some(seeksOf) : entry.handling.guards.some(seeksOf);

/** `diagnostics` gets the reasons for the rules that stay closed. */
export function withJudges(served: ServedListener[], profile: Profile, diagnostics: Diagnostic[]): ServedListener[] {
  const listeners = new Listeners(served);
  const results: Result[] = [];
  const settle = (entry: HttpEntry, hostname: string, listener: HttpListener): HttpEntry => {
    const settled = <T extends Handling>(handling: T): T => ({
      ...handling,
      guards: handling.guards.flatMap((guard): Guard[] => {
        const sought = seeksOf(guard);
        if (!sought) return [guard];
        const found = find(searchOf(sought, { entry, hostname, handling, listener }, profile), listeners);
        results.push({ found, sought, source: entry.source, hostname });
        return isProblem(found)
          ? [{ kind: "closed", status: found.reason === AWAITED ? 500 : 503 }]
          : asGuards(found, sought);
      }),
    });
    return mapHandling(entry, settled);
  };
  const result = served.map((listener) => {
    if (!("entries" in listener) || !listener.entries.values().some((all) => all.some(isSeeking))) return listener;
    const entries = [...listener.entries].map(
      ([hostname, all]) =>
        [hostname, all.map((each) => (isSeeking(each) ? settle(each, hostname, listener) : each))] as const,
    );
    return { ...listener, entries: new Map(entries) };
  });
  const working = new Set(results.filter(({ found }) => !isProblem(found)).map(({ source }) => source));
  const told = results.flatMap((each) => diagnosticsOf(each, working.has(each.source)));
  diagnostics.push(...uniqueBy(told, (each) => JSON.stringify(each)));
  return result;
}

/** An Ingress whose judge cannot be asked at all is refused, as it would have been on being read. */
export function withRefusals(ingresses: readonly ResolvedIngress[], told: readonly Diagnostic[]): ResolvedIngress[] {
  const refused = new Set(
    told.filter(({ reason }) => reason === "NotServed" || reason === AWAITED).map(({ object }) => refKey(object)),
  );
  return ingresses.map((each) => (refused.has(objectKey(each.object)) ? { ...each, state: "refused" } : each));
}

function asGuards({ before, judge }: Found, { alternatives }: SoughtJudge): Guard[] {
  return [...before, alternatives ? { kind: "any-of", ...alternatives, judge } : judge];
}

/** An Ingress that has a judge for some of its rules is not refused, since it needs its address for those. */
function diagnosticsOf({ found, sought, source, hostname }: Result, hasOthers: boolean): Diagnostic[] {
  const subject = sought.isOfClass
    ? "spec.ingress.globalAuth.url in the class's ProxyProfile"
    : "nginx.ingress.kubernetes.io/auth-url";
  const object = refOfKey(source);
  if (!isProblem(found)) {
    const message = found.warning && clip(`${subject} is asked through DNS. ${found.warning}`);
    return message ? [{ severity: "warning", object, reason: "JudgeElsewhere", message }] : [];
  }
  const [reason, what] =
    found.reason === AWAITED ? [AWAITED, "has no judge, so requests get 500"] : ["NotServed", "cannot be honoured"];
  const closed = hasOthers ? `A rule for ${hostname === ANY_HOST ? "any host" : hostname}` : "The Ingress";
  const message = clip(`${closed} is not served: ${subject} ${what}. ${found.message}`);
  return [{ severity: "error", object, reason: hasOthers ? "RuleClosed" : reason, message }];
}

function searchOf(sought: SoughtJudge, asker: Search["asker"], profile: Profile): Search | Problem {
  const { hostname } = asker;
  const isOwnHost = sought.hostname.length === 1 && typeof sought.hostname[0] !== "string";
  const written = sought.hostname.map((part) => (typeof part === "string" ? part : hostname)).join("");
  const host = written.replace(/\.$/, "");
  const isFixed = !host.includes("*");
  if (!isFixed && !isOwnHost)
    return unsupported("On a rule for many hosts, $host would let a client choose the judge.");
  const { isTls = asker.listener.protocol === "HTTPS", port = isTls ? 443 : 80 } = sought;
  // For `$host`, DNS most likely leads back here, unless the port is another server's.
  const isElsewhere = !isOwnHost || (port !== 80 && port !== 443);
  const mayLeave = isFixed && isElsewhere && (sought.isOfClass || mayAskHost(profile, host, port));
  return { sought, asker, host, isOwnHost: isOwnHost || host === hostname, isTls, port, mayLeave, profile };
}

function find(search: Search | Problem, listeners: Listeners): Found | Problem {
  if (isProblem(search)) return search;
  const { sought, host, port, isOwnHost, mayLeave, asker } = search;
  const { question } = sought;
  const places = listeners.at(host, port);
  // A tenant's wildcard or host-less rule says nothing of where DNS leads another host.
  const counts = ({ entry, hostname }: Candidate): boolean =>
    isOwnHost || hostname === host || (!mayLeave && hostname !== ANY_HOST && !isFallback(entry, asker.entry));
  for (const listener of places) {
    const candidates = rulesFor(listener, host, question).filter(counts);
    if (candidates.some(({ entry }) => isCertain(entry, question))) return atRules(candidates, listener, search);
  }
  if (places.some(({ entries, hostname }) => entries.has(host) && (covers(hostname, host) || isOwnHost)))
    return withoutRule(search, places);
  if (mayLeave) return outside(search);
  return host.includes("*") ? unsupported(`This proxy does not serve port ${port}.`) : notAnAuthHost(host);
}

/**
 * The proxy serves the host but not the path, which another server may, as during a migration. A tenant can put any host
 * in a rule, so only the class can let the question out.
 */
function withoutRule(search: Search, places: readonly HttpListener[]): Found | Problem {
  const { sought, host, port, mayLeave, profile } = search;
  const missing = `No rule serves ${urlOf(search)}`;
  // If DNS leads back here, a rule that takes only some questions would be a judge that clients can choose.
  const isFree = !host.includes("*") && places.every((each) => rulesFor(each, host, sought.question).length === 0);
  if (!mayLeave && !(isFree && mayAskHost(profile, host, port))) {
    const other = isFree ? ` If another server has that path, add ${host} to ${AUTH_HOSTS}.` : "";
    return new Problem(AWAITED, `${missing}. Add an Ingress for it in this namespace.${other}`);
  }
  const found = outside(search);
  const warning = `${missing}, so requests get 500 whenever DNS leads that URL to this proxy.`;
  return isProblem(found) ? found : { ...found, warning };
}

const urlOf = ({ host, sought }: Search): string => `${host}${pathOf(sought.question)}`;

function outside({ host, port, isTls, sought }: Search): Found | Problem {
  const upstream = outsideJudge(host, port, isTls);
  return isProblem(upstream)
    ? upstream
    : { before: [], judge: { kind: "auth-request", upstream, host, ...sought.question } };
}

function atRules(candidates: readonly Candidate[], listener: HttpListener, search: Search): Found | Problem {
  const certain = candidates.map(({ entry }) => entry).filter((entry) => isCertain(entry, search.sought.question));
  const first = candidates.find(({ entry }) => entry === certain[0]);
  // DNS is likely to lead the Ingress's own host back here, where such a rule would judge after all.
  const isCaught = search.isOwnHost && first !== undefined && catchesAll(first, search);
  const mayLeave = search.mayLeave && !isCaught;
  const entry = chosen(certain, search);
  if (isProblem(entry)) {
    if (isCaught) return onlyCaught(search);
    // DNS leads back to these rules, so it will do only if they are all one namespace's.
    return mayLeave && new Set(certain.map(namespaceOfRule)).size === 1 ? outside(search) : entry;
  }
  const found = atRule(entry, candidates, listener, search);
  return isProblem(found) && found.reason !== AWAITED && mayLeave ? outside(search) : found;
}

function catchesAll({ entry, hostname }: Candidate, { host, asker }: Search): boolean {
  return entry.seniority.startsWith(LAST_RESORT) || (hostname !== host && isFallback(entry, asker.entry));
}

function onlyCaught(search: Search): Problem {
  const fix = "Serve it from an Ingress of this namespace, or name the judge's Service.";
  return unsupported(`Only a default backend, or the fallback of a wider host, serves ${urlOf(search)}. ${fix}`);
}

/**
 * Whoever serves the judge's path decides who gets in, so that must be the asking namespace or a Service that the class
 * lists. A ReferenceGrant would not do, since an intruder can write its own.
 */
function chosen(certain: readonly HttpEntry[], search: Search): HttpEntry | Problem {
  const asker = search.asker.entry;
  const isListed = (entry: HttpEntry): boolean => {
    const service = serviceOf(entry);
    return service !== undefined && isAuthHost(search.profile, service.host, service.port);
  };
  const position = certain.findIndex((entry) => namespaceOfRule(entry) === namespaceOfRule(asker) || isListed(entry));
  const [first = asker, own] = [certain[0], certain[position]];
  // If another's rule came later, it is an intruder. If not, it may be the true judge, and ours an application.
  const isOldest = (entry: HttpEntry): boolean =>
    certain.slice(0, position).every(({ seniority }) => seniority > entry.seniority);
  if (own && (own === first || isListed(own) || (!isFallback(own, asker) && isOldest(own)))) return own;
  const service = serviceOf(first);
  const fix = service ? ` If that is the judge, add ${service.host} to ${AUTH_HOSTS}.` : "";
  return unsupported(`${first.source}, of another namespace, serves ${urlOf(search)}.${fix}`);
}

/** Only a Service of the rule's own namespace, since another's rule could send the question to any of its paths. */
function serviceOf(entry: HttpEntry): { host: string; port: number } | undefined {
  const upstream = mainWay(entry)?.upstream;
  const [namespace, name] = upstream?.service.split("/") ?? [];
  if (!upstream || !name || namespace !== namespaceOfRule(entry)) return undefined;
  return { host: `${name}.${namespace}.svc`, port: backendAddress(upstream).port ?? 0 };
}

function atRule(entry: HttpEntry, all: readonly Candidate[], listener: HttpListener, search: Search): Found | Problem {
  const { sought, asker, host, port } = search;
  const { question } = sought;
  // An application that answers 200 for any path would let everybody in, if it were asked in a missing judge's place.
  if (entry.source === asker.entry.source && guardsOf(entry).some((guard) => seeksOf(guard) ?? asksService(guard))) {
    const fix = "Serve it from another Ingress of this namespace that has no auth-url, or name the judge's Service.";
    return new Problem(AWAITED, `${urlOf(search)} falls under the rules that it guards. ${fix}`);
  }
  const own = all.find((each) => each.entry === entry);
  if (!own || catchesAll(own, search)) return onlyCaught(search);
  const way = mainWay(entry);
  if (!way) return new Problem(AWAITED, `${entry.name} passes ${urlOf(search)} to no backend.`);
  const rival = rivalOf(entry, all, asker, question);
  if (rival)
    return unsupported(`${rival.name} treats some requests for ${urlOf(search)} apart. Name the judge's Service.`);
  if (way.guards.some(seeksOf)) {
    return new Problem(AWAITED, `${entry.name} serves ${urlOf(search)}, and asks a judge itself. Exempt it from that.`);
  }
  const before = guardsOnTheWay({ entry, handling: way, listener }, asker);
  const path = hopPath(question, way.action.path, entry.match.path);
  if (isProblem(before)) return before;
  if (isProblem(path)) return path;
  const url = { host: host.includes("*") ? [{ variable: "host" } as const] : [host], isTls: sought.isTls, port };
  const headers = hopHeaders(question, withoutPassword(way).changes, url);
  if (isProblem(headers)) return headers;
  return { before, judge: { kind: "auth-request", upstream: way.upstream, host, ...question, path, headers } };
}
