import { combineChanges } from "../model/headers.ts";
import {
  FAIL_CLOSED,
  type Handling,
  type HttpEntry,
  type PathMatch,
  type Share,
  type ValueMatch,
} from "../model/http.ts";
import type { Listener } from "../model/listener.ts";
import type { SiteClusters } from "./clusters.ts";
import { corsRoutesBefore, renderCors, VARY_BY_ORIGIN } from "./cors.ts";
import { renderForward } from "./forwarding.ts";
import { renderRouteGuards } from "./guards.ts";
import { renderMatch } from "./matches.ts";
import { renderRedirect } from "./redirects.ts";
import { renderHeaderChanges } from "./rewrites.ts";
import { renderSession, sessionMatches } from "./sessions.ts";
import type { Json } from "./values.ts";

/** Mirrors draw on the same random number in millionths. A coarser unit here keeps the two choices independent. */
const SHARE_UNIT = { count: 10_000, name: "TEN_THOUSAND" };

/** Each share gets routes of its own, because a weighted cluster can differ from its neighbours only in headers. */
export function renderRoutes(
  { name, match, handling }: HttpEntry,
  hostname: string | undefined,
  listener: Listener,
  clusters: SiteClusters,
): Json[] {
  const routes = (condition: Json, how: Handling): Json[] => {
    const route = { name, match: condition, ...renderHandling(how, match.path, listener, clusters) };
    return how.cors && how.action.kind === "redirect" ? [...corsRoutesBefore(route, how.cors), route] : [route];
  };
  const condition = renderMatch(match, hostname);
  if (!Array.isArray(handling)) return routes(condition, handling);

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

function sessionsWith({ action }: Share): ValueMatch[] {
  if (action.kind !== "forward" || !action.session) return [];
  const pods = action.backends.flatMap((backend) => (backend.kind === "upstream" ? backend.upstream.pods : []));
  return sessionMatches(action.session, pods);
}

function renderHandling(handling: Handling, matched: PathMatch, listener: Listener, clusters: SiteClusters): Json {
  const { action, changes, cors, guards } = handling;
  if (!guards.every((guard) => guard.kind !== "closed")) return renderAction(FAIL_CLOSED, matched, listener, clusters);
  const session = action.kind === "forward" ? action.session : undefined;
  if (!cors && !session && guards.length === 0) return renderAction(handling, matched, listener, clusters);

  const varied = cors ? { ...handling, changes: combineChanges(changes, VARY_BY_ORIGIN) } : handling;
  const route = renderAction(varied, matched, listener, clusters);
  const filters = Object.assign(
    renderRouteGuards(guards, clusters),
    route.typed_per_filter_config,
    cors && renderCors(cors),
    session && renderSession(session),
  );
  return { ...route, typed_per_filter_config: filters };
}

function renderAction(
  { action, changes }: Handling,
  matched: PathMatch,
  listener: Listener,
  clusters: SiteClusters,
): Json {
  switch (action.kind) {
    case "forward":
      return renderForward(action, changes, matched, clusters);
    case "redirect":
      return { ...renderRedirect(action, matched, listener), ...renderHeaderChanges(changes) };
    case "respond":
      return { direct_response: { status: action.status } };
  }
}
