import { combined, linesOf, shortText } from "../../common/phrases.ts";
import { valueMatches } from "../../traffic/candidates.ts";
import { describeCors, describeFeatures, describeHandling } from "../../traffic/handling-words.ts";
import { matchesWhole } from "../../traffic/patterns.ts";
import { type HttpRequest, headerOf } from "../../traffic/request.ts";
import { barredPath, changedPath, redirectLocation, refusedTarget, withCaptures } from "../../traffic/rewrites.ts";
import { editedHost, filledText } from "../../traffic/variables.ts";
import { checksIn, errorPages, featuresIn, type ObjectIndex } from "../../translate/index.ts";
import type { Forward, Handling, HttpEntry } from "../../translate/model/http.ts";
import type { HttpListener, VirtualHost } from "../../translate/model/listeners.ts";
import type { Policy } from "../../translate/model/policies.ts";
import { closedStatus, isOpen, withoutPassword } from "../../translate/routing/guards.ts";
import { combineChanges, hasBackend, hasContent, isSplit, redirects } from "../../translate/routing/handling.ts";
import { errorPageFor, unmatchedPolicy } from "../../translate/routing/pages.ts";
import { originPattern } from "../../translate/routing/patterns.ts";
import { sessionsWith } from "../../translate/routing/sessions.ts";
import { backendName } from "../../translate/routing/words.ts";
import { guardCheck, type Judged, policyChecks, untilRefusal } from "./checks.ts";
import { standInFor, whyUnreachable } from "./outages.ts";
import { byWeight, outcome, redirect, respond, type Unsent, verbatim } from "./outcomes.ts";
import type { Outcome } from "./schema.ts";

interface Visit {
  request: HttpRequest;
  listener: HttpListener;
  /** The virtual hosts of its port. */
  hosts: readonly VirtualHost[];
  live: ObjectIndex | undefined;
}

const NEEDS_CERTIFICATE: Judged = { text: "a valid client certificate, in the TLS handshake", verdict: "unknown" };

/** Follows the order of the proxy's filters: the listener's guards, CORS, the policy, the rule's guards, the action. */
export function handle(entry: HttpEntry | undefined, visit: Visit): Unsent[] {
  return behindListener(entry, visit, (fail) => (entry ? divide(entry, visit) : [fail(404, "no rule matches")]));
}

export function behindListener(
  entry: HttpEntry | undefined,
  { listener, request }: Visit,
  proceed: (fail: typeof respond) => Unsent[],
): Unsent[] {
  const { guards, clients } = listener;
  if (!guards.every(isOpen)) return [respond(500, "a filter or policy that guards the listener cannot be honoured")];
  const checks = [
    ...(clients?.required ? [NEEDS_CERTIFICATE] : []),
    ...(entry?.skipsListenerGuards ? [] : guards).map((guard) => guardCheck(guard, request)),
  ];
  const isClosed = [entry?.handling ?? []].flat().some((each) => closedStatus(each.guards, listener) !== undefined);
  const fail = failing(isClosed ? undefined : entry ? entry.policy : unmatchedPolicy(listener), request);
  return behind(checks, fail, () => proceed(fail));
}

/** Makes the proxy's own errors, each with the page that the policy gives it. */
function failing(policy: Policy | undefined, request: HttpRequest): typeof respond {
  const pages = headerOf(request, "content-type").startsWith("application/grpc") ? [] : (errorPages.in(policy) ?? []);
  return (status, why) => {
    const page = errorPageFor(status, pages);
    const used = page ? [{ feature: errorPages, value: [page] }] : [];
    const isReplaced = page && "told" in page && page.told !== undefined;
    return { ...respond(status, why), filters: linesOf(describeFeatures(used, []), shortText), isReplaced };
  };
}

function behind(all: readonly Judged[], fail: typeof respond, proceed: () => Unsent[]): Unsent[] {
  const { checks, refusal } = untilRefusal(all);
  const refused = refusal?.status && fail(refusal.status, "a check refuses the request");
  const outcomes = refused ? [refusal.isVerbatim ? verbatim(refused) : refused] : proceed();
  const limits = all.filter(({ isLimit }) => isLimit).map(({ text }) => text);
  return outcomes.map((each) => ({
    ...each,
    checks: [...checks, ...each.checks],
    limits: [...limits, ...(each.limits ?? [])],
  }));
}

function divide(entry: HttpEntry, visit: Visit): Unsent[] {
  const { handling } = entry;
  if (!isSplit(handling)) return follow(handling, entry, visit);
  const resumed = handling.find((share) =>
    sessionsWith(share).some((header) => valueMatches(header, visit.request.headers.get(header.name.toLowerCase()))),
  );
  if (resumed) return follow(resumed, entry, visit).map((each) => ({ ...each, weight: resumed.weight }));
  return byWeight(handling, (share) => follow(share, entry, visit));
}

function follow(handling: Handling, entry: HttpEntry, visit: Visit): Unsent[] {
  const { request, listener } = visit;
  const closed = closedStatus(handling.guards, listener);
  const preflight = answerPreflight(handling, closed !== undefined, request);
  if (preflight) return [{ ...verbatim(preflight), filters: linesOf(describeCors(handling), shortText) }];
  if (closed !== undefined) return [respond(closed, "a check that guards the rule cannot be made")];
  const guards = handling.guards.filter(isOpen).map((guard) => guardCheck(guard, request));
  const checks = [...policyChecks(entry.policy, handling, request), ...guards];
  const query = checks.findLast((check) => check.query !== undefined)?.query ?? request.query;
  return behind(checks, failing(entry.policy, request), () =>
    act(handling, entry, { ...visit, request: { ...request, query } }),
  );
}

/** Envoy's filter passes over a route that only refuses. A redirect has a twin for the origins that it allows. */
function answerPreflight(handling: Handling, isClosed: boolean, request: HttpRequest): Outcome | undefined {
  const { cors, action } = handling;
  const origin = headerOf(request, "origin");
  if (!cors || request.method !== "OPTIONS" || !origin || !headerOf(request, "access-control-request-method"))
    return undefined;
  const isAllowed = cors.origins.some(
    (each) => each === "*" || matchesWhole(originPattern(each, cors.oneLabel), origin),
  );
  const isAnswered = redirects(handling) ? isAllowed : !isClosed && hasContent(action);
  return isAnswered
    ? respond(200, `a CORS preflight, which ${isAllowed ? "allows" : "does not allow"} the origin`)
    : undefined;
}

function act(handling: Handling, entry: HttpEntry, arrived: Visit): Unsent[] {
  const { action } = handling;
  const visit = { ...arrived, request: withCaptures(arrived.request, handling) };
  const { request } = visit;
  if (action.kind === "forward") return forward({ ...withoutPassword(handling), action }, entry, visit);
  const location =
    action.kind === "redirect"
      ? redirectLocation(action, entry.match.path, request)
      : action.location && filledText(action.location, request);
  const usual = hasContent(action) ? "a policy's direct response" : "the rule cannot be served";
  const why = (action.kind === "respond" && action.why) || usual;
  const fail = action.kind === "respond" && action.direct?.page ? respond : failing(entry.policy, request);
  const answer = location ? redirect(action.status, location) : fail(action.status, why);
  const exchange = { request, handling, changes: handling.changes };
  return [{ ...answer, filters: [...filtersOf(handling, entry), ...answer.filters], exchange }];
}

function forward(
  handling: Handling & { action: Forward },
  entry: HttpEntry,
  { request, hosts, live }: Visit,
): Unsent[] {
  const { action } = handling;
  const fail = failing(entry.policy, request);
  if (!hasBackend(action)) return [fail(action.unresolvedStatus, "the rule has no usable backend")];
  const barred = barredPath(entry, hosts, request);
  if (barred) return [fail(403, `the rewrite leads to ${barred}, which could go round another rule's guards`)];
  const refused = refusedTarget(action.path, request);
  if (refused) return [fail(refused, "the rewrite leads to a path that is not safe to send")];
  return byWeight(action.backends, (chosen) => {
    if (chosen.kind === "unresolved") return [fail(action.unresolvedStatus, "the backend is not resolved")];
    const spare = standInFor(chosen.upstream, live);
    const upstream = spare ?? chosen.upstream;
    const fault = whyUnreachable(upstream, live);
    if (fault) return [fail(503, fault)];
    const changes = combineChanges(handling.changes, chosen.changes);
    const backend = backendName(upstream);
    const host = changes.host ?? editedHost(changes, request);
    const path = changedPath(action.path, entry.match.path, request);
    const filters = filtersOf(
      { ...handling, changes, action: { ...action, backends: [{ ...chosen, changes: {} }] } },
      entry,
    );
    const lack = chosen.upstream.hop ? "is not usable" : "has no ready pod";
    const why = spare ? `, the fallback, because ${backendName(chosen.upstream)} ${lack}` : "";
    const sent = outcome("forward", `to ${backend} as ${host}${path}${why}`, { backend, host, path, filters });
    return [{ ...sent, exchange: { request, handling, changes } }];
  });
}

/** All that happens to a request beside its checks. */
function filtersOf(handling: Handling, { policy }: HttpEntry): string[] {
  const toldElsewhere = new Set(checksIn(policy).map(({ feature }) => feature));
  if (handling.action.kind !== "forward") toldElsewhere.add(errorPages);
  const others = featuresIn(policy).filter(({ feature }) => !toldElsewhere.has(feature));
  const all = combined([describeHandling({ ...handling, guards: [] }), describeFeatures(others, [handling])]);
  return linesOf(all, shortText);
}
