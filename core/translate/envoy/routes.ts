import type { Handling, HttpEntry } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import { isBehindProxy } from "../profile/listener-options.ts";
import { closedStatus, isOpen, withoutPassword } from "../routing/guards.ts";
import { combineChanges, isSplit, redirects } from "../routing/handling.ts";
import { sessionsWith } from "../routing/sessions.ts";
import type { Json } from "../xds/messages.ts";
import { corsRoutesBefore, renderCors, VARY_BY_ORIGIN } from "./cors.ts";
import { renderForward } from "./forwarding.ts";
import { renderRouteGuards } from "./guards.ts";
import { withEdits } from "./header-edits.ts";
import { SKIP_LISTENER_GUARDS } from "./http-filters.ts";
import { cameWith, narrowed, renderMatch } from "./matches.ts";
import { withPages } from "./pages.ts";
import { renderRedirect, renderResponse } from "./redirects.ts";
import { renderHeaderChanges } from "./rewrites.ts";
import { renderSession } from "./sessions.ts";
import { clusterNames, type Site } from "./site.ts";
import { renderTarget } from "./targets.ts";
import { throttled } from "./throttle.ts";

/** Mirrors draw on the same random number in millionths. A coarser unit here keeps the two choices independent. */
const SHARE_UNIT = { count: 10_000, name: "TEN_THOUSAND" };

/** Each share gets routes of its own, because a weighted cluster can differ from its neighbours only in headers. */
export function renderRoutes(
  entry: HttpEntry,
  hostname: string | undefined,
  listener: HttpListener,
  site: Site,
): Json[] {
  const { name, match, handling } = entry;
  const withCors = (condition: Json, given: Handling): Json[] => {
    const how = given.guards.length > 0 ? withoutPassword(given) : given;
    const rendered = renderHandling(how, entry, listener, site);
    const isClosed = closedStatus(how.guards, listener) !== undefined;
    const route = { name, match: condition, ...(isClosed ? rendered : withEdits(rendered, how)) };
    return how.cors && redirects(how) ? [...corsRoutesBefore(route, how.cors), route] : [route];
  };
  const routes = (condition: Json, how: Handling): Json[] => {
    const { action } = how;
    if (action.kind !== "redirect" || action.scheme || !isBehindProxy(site.options)) return withCors(condition, how);
    // A redirect keeps the scheme that the client used, and Envoy's can only be a fixed one.
    const scheme = listener.protocol === "HTTPS" ? "http" : "https";
    const other = withCors(narrowed(condition, cameWith(scheme)), { ...how, action: { ...action, scheme } });
    return [...other, ...withCors(condition, how)];
  };
  const condition = renderMatch(match, hostname);
  if (!isSplit(handling)) return routes(condition, handling);

  const resumed = handling.flatMap((share) =>
    sessionsWith(share).flatMap((header) =>
      routes(renderMatch({ ...match, headers: [...match.headers, header] }, hostname), share),
    ),
  );
  const shares = handling.filter(({ weight }) => weight > 0);
  const total = shares.reduce((sum, { weight }) => sum + weight, 0);
  // A request keeps one random number for all routes, so each fraction includes those before it.
  let reached = 0;
  const drawn = shares.flatMap((share) => {
    reached += share.weight;
    const fraction = { numerator: Math.round((reached / total) * SHARE_UNIT.count), denominator: SHARE_UNIT.name };
    return routes(reached < total ? { ...condition, runtime_fraction: { default_value: fraction } } : condition, share);
  });
  return [...resumed, ...drawn];
}

function renderHandling(handling: Handling, entry: HttpEntry, listener: HttpListener, site: Site): Json {
  const { action, changes, cors, guards } = handling;
  const status = closedStatus(guards, listener);
  if (status !== undefined) return { direct_response: { status } };
  const forward = action.kind === "forward" ? action : undefined;
  const session = forward?.session;
  const target = renderTarget(handling);
  const needsFilter = cors || session || target || (action.kind === "respond" && action.direct);
  if (!needsFilter && !entry.policy && !entry.skipsListenerGuards && guards.length === 0)
    return renderAction(handling, entry, listener, site);

  const varied = cors ? { ...handling, changes: combineChanges(changes, VARY_BY_ORIGIN) } : handling;
  const route = withPages(renderAction(varied, entry, listener, site), action, entry.policy, clusterNames(site));
  const filters = Object.assign(
    renderRouteGuards(guards.filter(isOpen), entry.policy, clusterNames(site), forward),
    route.typed_per_filter_config,
    target,
    cors && renderCors(cors),
    session && renderSession(session),
    entry.skipsListenerGuards && SKIP_LISTENER_GUARDS,
  );
  return Object.keys(filters).length > 0 ? { ...route, typed_per_filter_config: filters } : route;
}

function renderAction(
  { action, changes }: Handling,
  { match, policy }: HttpEntry,
  listener: HttpListener,
  site: Site,
): Json {
  switch (action.kind) {
    case "forward":
      return throttled(renderForward(action, changes, policy, match.path, site), policy);
    case "redirect":
      return { ...renderRedirect(action, match.path, listener), ...renderHeaderChanges(changes) };
    case "respond":
      return renderResponse(action, changes, site.options);
  }
}
