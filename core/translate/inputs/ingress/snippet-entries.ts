// Each branch of a rule becomes entries with that rule's path and seniority. So a snippet gets only requests that its own
// namespace would have got, and all that an entry does, its guards included, comes from the rule where the branch ends.
import { objectKey } from "../../../common/kube-object.ts";
import { isProblem } from "../../../common/problem.ts";
import { quoteRegex } from "../../../common/regex.ts";
import type { AddressGuard } from "../../model/guards.ts";
import type { Backend, Handling, HttpEntry, RequestTest, Respond } from "../../model/http.ts";
import { mapHandling } from "../../routing/handling.ts";
import { ACME_PATH } from "../../routing/patterns.ts";
import type { ClassLookups } from "../input.ts";
import { resolveBackend } from "./backends.ts";
import { type HostEntries, ruleEntries, type SharedByIngresses } from "./entries.ts";
import { NOT_SERVED } from "./handling.ts";
import { orFrom } from "./nginx/sign-in.ts";
import type { Branch } from "./nginx/snippets/branches.ts";
import { type Ending, FORWARDING } from "./nginx/snippets/endings.ts";
import { withLimits } from "./nginx/snippets/limits.ts";
import type { Destination } from "./nginx/snippets/proxy-pass.ts";
import { sourcesOf } from "./nginx/snippets/sources.ts";
import { isPath } from "./nginx/snippets/texts.ts";
import type { Rule } from "./schema.ts";
import type { IngressRule, ServedIngress } from "./served-ingress.ts";
import type { RuleHome } from "./snippet-homes.ts";
import { restRule, type Server, withoutAnnotations } from "./snippet-servers.ts";

const NO_BACKEND: Respond = { kind: "respond", status: 404, why: "no rule serves the path" };
const NOBODY: AddressGuard = { kind: "addresses", allow: [] };
const NO_CHALLENGE: RequestTest = { variable: "uri", pattern: `${quoteRegex(ACME_PATH)}(?:/[^?]*)?`, isNegated: true };

/** The entries of the rules, as their snippets leave them, and then those for paths that only a snippet takes. */
export function entriesWithSnippets(
  rules: readonly IngressRule[],
  servers: readonly Server[],
  around: SharedByIngresses,
): HostEntries[] {
  const plain = new Map<Rule, HostEntries>(rules.map((main) => [main.rule, ruleEntries(main, around)]));
  const changed = servers.flatMap((server) => serverEntries(server, plain, around));
  return [...new Map([...plain, ...changed]).values()];
}

function serverEntries(
  { host, owner, homes, branches }: Server,
  plain: ReadonlyMap<Rule, HostEntries>,
  around: SharedByIngresses,
): [Rule, HostEntries][] {
  const usual = homes.map((home) => plain.get(home.rule) ?? withoutBackend(home, around));
  if (owner && sourcesOf(owner.nginx).server?.at.origin.isRefused) return closedBy(owner, homes, usual);
  const server = owner && { ingress: withoutAnnotations(owner), rule: restRule(host, "server-snippet") };
  const ofServer = server && withoutBackend(server, around);
  return homes.flatMap((home, id): [Rule, HostEntries][] => {
    const own = usual[id];
    const all = home.ingress.findings.isRefused ? undefined : branches.get(home);
    if (!own || !all) return own ? [[home.rule, own]] : [];
    const testsPath = all.some(({ tests }) => tests.some(({ variable }) => isPath(variable)));
    const entries = byPath(own.entries).flatMap(([anchor]) =>
      all.flatMap((branch) => {
        const landing = (branch.end.home ? usual[branch.end.home.id] : ofServer) ?? { ...own, entries: [] };
        const made = anchor ? branchEntries(branch, anchor, landing, all.length > 1, around.lookups) : [];
        const { path, destination, answer } = branch.end;
        if (!testsPath || !(path?.change || destination || answer?.location)) return made;
        const divertsTo = JSON.stringify([branch.end.home?.id, path, destination, answer?.location]);
        return made.map((entry) => ({ ...entry, divertsTo }));
      }),
    );
    return [[home.rule, { ...own, entries }]];
  });
}

/** It yields even to another namespace's default backend. */
function withoutBackend({ ingress, rule }: IngressRule, around: SharedByIngresses): HostEntries {
  const made = ruleEntries(
    { ingress: { ...ingress, nginx: { ...ingress.nginx, elsewhere: NO_BACKEND } }, rule },
    around,
  );
  return { ...made, entries: made.entries.map((entry) => ({ ...entry, seniority: `~${entry.seniority}` })) };
}

function byPath(entries: readonly HttpEntry[]): HttpEntry[][] {
  return [...Map.groupBy(entries, ({ match: { path } }) => `${path.kind} ${path.value}`).values()];
}

/** The snippet may guard any rule of its server. A challenge has entries of its own, which stay. */
function closedBy(
  owner: ServedIngress,
  homes: readonly RuleHome[],
  usual: readonly HostEntries[],
): [Rule, HostEntries][] {
  const closed = homes.filter(({ hasBackend }) => hasBackend);
  for (const [ingress, [home]] of Map.groupBy(closed, (each) => each.ingress)) {
    const why = `the server-snippet of ${objectKey(owner.object)} may guard it, and cannot be honoured`;
    if (ingress !== owner && ingress.spec.hosts.length > 0)
      ingress.findings.warn("HostClosed", `${home?.rule.host} stays closed: ${why}.`);
  }
  return closed.flatMap(({ id, rule }): [Rule, HostEntries][] => {
    const own = usual[id];
    const entries = byPath(own?.entries ?? []).flatMap((all) => all.slice(-1).map(closing));
    return own ? [[rule, { ...own, entries }]] : [];
  });
}

function closing({ policy: _policy, defaults: _defaults, ...entry }: HttpEntry): HttpEntry {
  return { ...entry, handling: NOT_SERVED };
}

function branchEntries(
  { tests, end }: Branch<Ending>,
  anchor: HttpEntry,
  landing: HostEntries,
  isOneOfSeveral: boolean,
  lookups: ClassLookups,
): HttpEntry[] {
  const [all = []] = byPath(landing.entries);
  const { insecure: _insecure, tests: _tests, ...ofAnchor } = anchor.match;
  // A rule that is left out has no entry, and what lands in it must not fall to another.
  const served = all.filter(({ match }) => !match.insecure);
  const last = served.at(-1) ?? closing({ ...anchor, match: { ...ofAnchor, headers: [] } });
  const twins = end.phase === "rewrite" ? [] : all.filter(({ match }) => match.insecure);
  const placed = (entry: HttpEntry, more: readonly RequestTest[] = []): HttpEntry => {
    const allTests = [...tests, ...(entry.match.tests ?? []), ...more];
    const match = { ...entry.match, path: anchor.match.path, ...(allTests.length > 0 && { tests: allTests }) };
    return { ...entry, seniority: anchor.seniority, match };
  };
  // With one branch, a challenge is kept from the redirect as for any other rule.
  const redirects = twins.map((twin) => placed(twin, isOneOfSeveral || end.isGap ? [NO_CHALLENGE] : []));
  if (end.isGap) return redirects;
  const entries = end.answer || end.destination || served.length === 0 ? [last] : served;
  return [...redirects, ...entries.map((entry) => placed(ended(entry, end, landing.ingress, lookups)))];
}

function ended(entry: HttpEntry, end: Ending, ingress: ServedIngress, lookups: ClassLookups): HttpEntry {
  const policy = withLimits(entry.policy, end.levels);
  if (entry.handling === NOT_SERVED) return entry;
  const change = <T extends Handling>(each: T): T => ({ ...each, ...end.finish(steered(each, end, ingress, lookups)) });
  const changed = mapHandling({ ...entry, ...(policy && { policy }) }, change);
  if (end.phase === "content" || !policy) return changed;
  const harmless = Object.entries(policy).filter(([, { restricts }]) => restricts === undefined);
  return { ...changed, policy: Object.fromEntries(harmless) };
}

function steered(handling: Handling, end: Ending, ingress: ServedIngress, lookups: ClassLookups): Handling {
  const { answer, destination, path, addresses, home } = end;
  // A client's certificate is checked for the whole server, before any of its directives.
  const ofServer = handling.guards.filter(
    (guard) => guard.kind === "client-certificate" || (guard.kind === "closed" && !("seeks" in guard)),
  );
  const others = end.phase === "content" ? handling.guards.filter((guard) => !ofServer.includes(guard)) : [];
  // A rule that the class exempts from signing in has only its addresses.
  const isEither = end.suffices && others.some(({ kind }) => kind !== "addresses");
  const listed = addresses ?? (end.suffices && NOBODY);
  const own = isEither ? others.flatMap((guard) => orFrom(addresses, guard)) : [...(listed ? [listed] : []), ...others];
  const guarded = { ...handling, guards: [...ofServer, ...own] };
  if (answer) {
    // Envoy's CORS filter passes over an answer that does not stand in for a backend.
    const action = handling.cors && answer.status < 300 ? { direct: {}, ...answer } : answer;
    return { ...guarded, action };
  }
  const usual = handling.action.kind === "forward" ? handling.action : undefined;
  const backends = destination ? [backendAt(destination, ingress, lookups)] : usual?.backends;
  if (!backends) return guarded;
  const action = { ...FORWARDING, ...usual, backends, ...(path && { path: path.change }) };
  const changes = destination && !home ? { ...handling.changes, host: destination.authority } : handling.changes;
  return { ...guarded, action, changes };
}

function backendAt(
  { service, port, isTls }: Destination,
  { object, findings }: ServedIngress,
  lookups: ClassLookups,
): Backend {
  const found = resolveBackend(object, { service: { name: service, port: { number: port } } }, lookups);
  if (isProblem(found)) {
    findings.fail(found, "proxy_pass");
    return { kind: "unresolved", weight: 1 };
  }
  const upstream = isTls ? lookups.upstreams.variant(found, { protocol: "http1", tls: {} }) : found;
  return { kind: "upstream", weight: 1, upstream, changes: {} };
}
