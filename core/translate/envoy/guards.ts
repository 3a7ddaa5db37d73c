import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { PHASES, type Phase } from "../features/feature.ts";
import { type FeatureInUse, featuresIn } from "../features/index.ts";
import { guardFilters } from "../guards/index.ts";
import type { OpenGuard } from "../model/guards.ts";
import type { Forward } from "../model/http.ts";
import type { Policy } from "../model/policies.ts";
import { asksService, MAX_GUARD_RUNS, runsOf } from "../routing/guards.ts";
import { always, firstOf, IS_UPGRADE, not, perRoute, refusal, when } from "../xds/matchers.ts";
import { type ClusterNames, type Json, typed } from "../xds/messages.ts";
import type { Site } from "./site.ts";

/** Runs a virtual host's own list of filters. */
export const LISTENER_GUARDS_FILTER = {
  name: "listener-guards",
  typed_config: typed("filters.http.filter_chain.v3.FilterChainConfig"),
};

interface Slot {
  name: string;
  phase: Phase;
  enforcer?: string;
}

const OWN_SLOTS: Slot[] = PHASES.map((phase) => ({ name: phase, phase }));

/** What is enforced runs first, and each enforcer's apart, so that it never goes by an identity that a narrower one gave. */
function slotsFor(enforcers: readonly string[]): Slot[] {
  const onTop = enforcers.flatMap((enforcer) =>
    PHASES.slice(1).map((phase) => ({ name: `${enforcer}-${phase}`, phase, enforcer })),
  );
  return onTop.length > 0 ? OWN_SLOTS.toSpliced(1, 0, ...onTop) : OWN_SLOTS;
}

const RUNS = Array.from({ length: MAX_GUARD_RUNS }, (_, index) => `guard-${index + 1}`);

/**
 * Each runs filters that the route supplies. A list like the listener's would not do: Envoy builds it from the first
 * route that matched, and a listener's guard can move the request to another.
 */
export function routeGuardFilters({ listeners }: Site): EnvoyResource[] {
  // This goes by the class and the fleet alone, so it is the same for all of a site's listeners.
  const slots = slotsFor(listeners[0]?.policies.checkers ?? []);
  return [...slots.map(({ name }) => name), ...RUNS].map((name) => ({
    name,
    typed_config: typed("filters.http.composite.v3.Composite"),
  }));
}

const MATCH_AGAIN = typed("filters.http.set_filter_state.v3.Config", { clear_route_cache: true });

/** Nothing without any step. Envoy runs the table's chain first, less the steps that a host's has by the same name. */
export function listenerChain(filters: readonly Json[]): Json {
  const config = typed("filters.http.filter_chain.v3.FilterChainConfigPerRoute", { filter_chain: { filters } });
  return filters.length > 0 ? { [LISTENER_GUARDS_FILTER.name]: config } : {};
}

export function listenerSteps(first: readonly Json[], guards: readonly OpenGuard[], clusterOf: ClusterNames): Json[] {
  const steps = [...first, ...guardFilters(guards, clusterOf), ...(guards.some(asksService) ? [MATCH_AGAIN] : [])];
  return steps.map((typed_config, index) => ({ name: `listener-guard-${index + 1}`, typed_config }));
}

/** For guards that have no `closedStatus`. */
export function renderRouteGuards(
  guards: readonly OpenGuard[],
  policy: Policy | undefined,
  clusterOf: ClusterNames,
  forward?: Forward,
): Json {
  const features = featuresIn(policy);
  const enforcers = [...new Set(features.flatMap(({ enforcer }) => enforcer ?? []))];
  const matchers = [
    ...(features.length > 0 ? slotsFor(enforcers) : []).map(({ name, phase, enforcer }) => {
      const inSlot = features.filter((each) => each.enforcer === enforcer);
      return [name, phaseMatcher(phase, inSlot, clusterOf, forward)] as const;
    }),
    ...runsOf(guards).map((run, index) => [RUNS[index], always(guardFilters(run, clusterOf))] as const),
  ];
  return Object.fromEntries(matchers.flatMap(([name, matcher]) => (matcher ? [[name, perRoute(matcher)]] : [])));
}

function phaseMatcher(
  phase: Phase,
  features: readonly FeatureInUse[],
  clusterOf: ClusterNames,
  forward: Forward | undefined,
): Json | undefined {
  const steps = features.flatMap(
    ({ feature, value }) => feature.envoy.filters?.[phase]?.(value, clusterOf, forward) ?? [],
  );
  if (phase === "body") return steps.length > 0 ? firstOf(when(not(IS_UPGRADE), ...steps)) : undefined;
  const refusals = (phase === "access" ? features : []).flatMap(({ feature, value }) => {
    const refused = feature.envoy.refusal?.(value);
    return refused ? [when(refused.when, refusal(refused.status))] : [];
  });
  if (refusals.length + steps.length === 0) return undefined;
  return { ...(refusals.length > 0 && firstOf(...refusals)), ...(steps.length > 0 && always(steps)) };
}
