import type { Guard } from "../model/http.ts";
import type { SiteClusters } from "./clusters.ts";
import { externalAuthSteps } from "./external-auth.ts";
import { type Json, typed } from "./values.ts";

export type OpenGuard = Exclude<Guard, { kind: "closed" }>;

/** Runs a virtual host's own list of filters. */
export const LISTENER_GUARDS_FILTER = {
  name: "listener-guards",
  typed_config: typed("filters.http.filter_chain.v3.FilterChainConfig"),
};

/**
 * Each runs one filter that the route supplies. A list like the listener's would not do: Envoy builds it from the
 * first route that matched, and a listener's guard can move the request to another. A rule and its backend have a
 * guard each at most, of two steps.
 */
export const ROUTE_GUARD_FILTERS = [1, 2, 3, 4].map((step) => ({
  name: `guard-${step}`,
  typed_config: typed("filters.http.composite.v3.Composite"),
}));

const MATCH_AGAIN = typed("filters.http.set_filter_state.v3.Config", { clear_route_cache: true });

export function renderListenerGuards(guards: readonly OpenGuard[], clusters: SiteClusters): Json {
  const filters = [...stepsOf(guards, clusters), MATCH_AGAIN].map((typed_config, index) => ({
    name: `listener-guard-${index + 1}`,
    typed_config,
  }));
  const config = typed("filters.http.filter_chain.v3.FilterChainConfigPerRoute", { filter_chain: { filters } });
  return { [LISTENER_GUARDS_FILTER.name]: config };
}

export function renderRouteGuards(guards: readonly OpenGuard[], clusters: SiteClusters): Json {
  const configs = stepsOf(guards, clusters).map((typed_config, index) => {
    const name = ROUTE_GUARD_FILTERS[index]?.name;
    if (!name) throw new Error("A route has more guard steps than the filter chain has places for.");
    const run = typed("filters.http.composite.v3.ExecuteFilterAction", { typed_config: { name, typed_config } });
    const matcher = { on_no_match: { action: { name, typed_config: run } } };
    return [name, typed("filters.http.composite.v3.CompositePerRoute", { matcher })];
  });
  return Object.fromEntries(configs);
}

function stepsOf(guards: readonly OpenGuard[], clusters: SiteClusters): Json[] {
  return guards.flatMap((guard) => externalAuthSteps(guard, clusters));
}
