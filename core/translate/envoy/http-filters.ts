import { memoize } from "../../common/collections.ts";
import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import type { HttpListener } from "../model/listeners.ts";
import { asksService, isOpen } from "../routing/guards.ts";
import { enabled, FILTER_CONFIG, type Json, typed } from "../xds/messages.ts";
import { ARRIVAL_FILTER } from "./arrival.ts";
import { BARRED_PATHS_FILTER } from "./barred-paths.ts";
import { CORS_FILTER } from "./cors.ts";
import { FORWARDING_FILTER, forwardingStep } from "./forwarding-headers.ts";
import { LISTENER_GUARDS_FILTER, listenerChain, listenerSteps, routeGuardFilters } from "./guards.ts";
import { EDIT_FILTER, NOTE_ARRIVAL_FILTER } from "./header-edits.ts";
import { PAGE_FILTERS } from "./pages.ts";
import { DROP_PORT_FILTER } from "./redirects.ts";
import { SESSION_FILTER } from "./sessions.ts";
import { CHOICES_FILTER } from "./shared-filters.ts";
import type { SharedLists } from "./shared-lists.ts";
import { clusterNames, type Site } from "./site.ts";
import { MERGE_FILTER, READING_FILTERS, RESTORE_FILTER } from "./spellings.ts";
import { CAPTURES_FILTER, TARGET_FILTER } from "./targets.ts";
import { THROTTLE_FILTER } from "./throttle.ts";

/** Each does nothing without a route's configuration. CORS is early, because a preflight carries no credentials. */
function routeFilters(site: Site): EnvoyResource[] {
  return [
    NOTE_ARRIVAL_FILTER,
    FORWARDING_FILTER,
    CORS_FILTER,
    CHOICES_FILTER,
    ...routeGuardFilters(site),
    BARRED_PATHS_FILTER,
    CAPTURES_FILTER,
    SESSION_FILTER,
    THROTTLE_FILTER,
    DROP_PORT_FILTER,
    EDIT_FILTER,
    TARGET_FILTER,
    ...PAGE_FILTERS,
  ];
}

/**
 * The same whatever the routes say, so that a route change leaves listeners alone. Envoy creates a disabled filter
 * only for a request whose route or virtual host configures it.
 */
export const httpFilters = memoize((site: Site): Json[] => [
  ARRIVAL_FILTER,
  ...[MERGE_FILTER, LISTENER_GUARDS_FILTER, ...READING_FILTERS, ...routeFilters(site), RESTORE_FILTER].map(
    (filter) => ({
      ...filter,
      disabled: true,
    }),
  ),
  {
    name: "envoy.filters.http.router",
    typed_config: typed("filters.http.router.v3.Router", { suppress_envoy_headers: true }),
  },
]);

export const SKIP_LISTENER_GUARDS = { [LISTENER_GUARDS_FILTER.name]: { ...FILTER_CONFIG, disabled: true } };

/** A service can move the request to another route, so every filter that a route may need has to exist by then. */
export function hostGuardFilters(listener: HttpListener, lists: SharedLists, site: Site): Json {
  const { options } = site;
  const { own, exemptions } = lists.of(listener);
  // The hosts of a listener that is closed answer by themselves.
  const guards = own.every(isOpen) ? own : [];
  const asks = guards.some(asksService);
  const first =
    asks && options.clientAddress?.forwardingHeaders === "Replace" ? [forwardingStep(listener, options)] : [];
  const chain = listenerChain([...exemptions, ...listenerSteps(first, guards, clusterNames(site))]);
  return asks ? { ...chain, ...enabled(routeFilters(site).map(({ name }) => name)) } : chain;
}
