import { memoize } from "../../common/collections.ts";
import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import type { HttpEntry } from "../model/http.ts";
import type { HttpListener, VirtualHost } from "../model/listeners.ts";
import { barredPaths } from "../routing/barred-paths.ts";
import { isOpen } from "../routing/guards.ts";
import type { OpenEntrance } from "../routing/hops.ts";
import { unmatchedPolicy } from "../routing/pages.ts";
import { pathSensitivity } from "../routing/spellings.ts";
import { entriesOf } from "../routing/virtual-hosts.ts";
import type { Json } from "../xds/messages.ts";
import { renderArrival } from "./arrival.ts";
import { BARRED_PATHS_FILTER, renderBarredPaths } from "./barred-paths.ts";
import { REQUEST_ID_HEADER, renderForwardingHeaders, replacesForwardingHeaders } from "./forwarding-headers.ts";
import { listenerChain, routeGuardFilters } from "./guards.ts";
import { shareScripts } from "./header-edits.ts";
import { entranceHost, entranceName } from "./hops-in.ts";
import { hostGuardFilters, SKIP_LISTENER_GUARDS } from "./http-filters.ts";
import { offerHttp3 } from "./http3.ts";
import { routeLabels } from "./metrics.ts";
import { changeOwnAnswers, enforcedResponseHeaders } from "./own-answers.ts";
import { hasErrorPages, PAGES_OFF, renderPages, withPages } from "./pages.ts";
import { REPEAT_IDEMPOTENT } from "./retries.ts";
import { renderRoutes } from "./routes.ts";
import { shareFilters } from "./shared-filters.ts";
import { shareLists } from "./shared-lists.ts";
import { clusterNames, type Site } from "./site.ts";
import { readingsHostFor, spellingMetadata, spellingRoute } from "./spellings.ts";
import { routeTracing } from "./tracing.ts";
import { UPGRADE_HEADER } from "./upgrades.ts";
import { CHUNKED_HEADER, uploadHosts } from "./uploads.ts";

/** Holds the hostname of the listener that the SNI chose, so that a port's filter chains can share one table. */
export const LISTENER_HEADER = "x-wakegate-listener";

/** Envoy has met `Expect: 100-continue` by itself, and a backend would answer any other expectation with 417. */
const NOT_FOR_BACKENDS = ["expect", CHUNKED_HEADER, LISTENER_HEADER, REQUEST_ID_HEADER, UPGRADE_HEADER];

/** The forwarding headers' configuration is large, so it goes as high up as all entries agree. */
interface Forwarding {
  isWanted(entry: HttpEntry): boolean;
  config: Json;
}

export function renderRouteTable(
  name: string,
  hosts: readonly VirtualHost[],
  site: Site,
  entrances: readonly OpenEntrance[] = [],
): EnvoyResource {
  const forwarding = hosts[0] && {
    isWanted: (entry: HttpEntry): boolean => replacesForwardingHeaders(entry, site.options),
    config: renderForwardingHeaders(hosts[0].listener, site.options),
  };
  const forAll = sharedBy(hosts.flatMap(entriesOf), forwarding);
  const pages = renderPages(hosts);
  const lists = shareLists(hosts);
  const guardsOf = memoize((listener: HttpListener) => hostGuardFilters(listener, lists, site));
  const rendered = hosts.map((host) =>
    renderHost(host, site, guardsOf(host.listener), forAll ? undefined : forwarding),
  );
  for (const host of pages ? rendered : []) {
    host.typed_per_filter_config = Object.assign({}, PAGES_OFF, host.typed_per_filter_config);
  }
  const scripts = shareScripts(rendered);
  const sharing = shareFilters(
    rendered,
    [...routeGuardFilters(site), BARRED_PATHS_FILTER].map(({ name }) => name),
  );
  const filters = {
    ...renderArrival(site.options),
    ...listenerChain(lists.steps),
    ...pages,
    ...scripts,
    ...forAll,
    ...sharing.shared,
  };
  const forHops = entrances.map((each) =>
    entranceHost(entranceName(name, each), each, site, firstRoutes(each.listener), Object.keys(filters)),
  );
  return {
    name,
    validate_clusters: false,
    ignore_port_in_host_matching: true,
    request_headers_to_add: [REPEAT_IDEMPOTENT],
    request_headers_to_remove: NOT_FOR_BACKENDS,
    typed_per_filter_config: filters,
    virtual_hosts: [...sharing.hosts, ...forHops, ...readingsHostFor(rendered), ...uploadHosts(site.options)],
  };
}

function sharedBy(entries: readonly HttpEntry[], forwarding: Forwarding | undefined): Json | undefined {
  return forwarding && entries.length > 0 && entries.every(forwarding.isWanted) ? forwarding.config : undefined;
}

function renderHost(host: VirtualHost, site: Site, guarding: Json, forwarding: Forwarding | undefined): Json {
  const { domain, listener } = host;
  const { guards } = listener;
  const first = firstRoutes(listener);
  const names = { name: domain, domains: [domain], ...offerHttp3(listener, site) };
  const enforced = enforcedResponseHeaders(listener);
  if (!guards.every(isOpen)) {
    const routes = [...first, otherwise("closed", 500)];
    if (enforced) changeOwnAnswers(routes, enforced);
    return withFilters({ ...names, routes }, { ...guarding });
  }
  const forAll = sharedBy(entriesOf(host), forwarding);
  const routes = first.concat(renderEntries(host, site, forAll ? undefined : forwarding));
  const unmatched = unmatchedPolicy(listener);
  // Filters run only for a request that has a route, and guards may give it the header that a rule asks for.
  if (guards.length > 0 || enforced || hasErrorPages(unmatched)) {
    routes.push(withPages(otherwise("not-found", 404), undefined, unmatched, clusterNames(site)));
  }
  if (enforced) changeOwnAnswers(routes, enforced);
  return withFilters({ ...names, routes }, { ...guarding, ...forAll });
}

function withFilters(host: Json, filters: Json): Json {
  return Object.keys(filters).length > 0 ? { ...host, typed_per_filter_config: filters } : host;
}

function renderEntries(host: VirtualHost, site: Site, forwarding: Forwarding | undefined): Json[] {
  const sensitivity = pathSensitivity(entriesOf(host), host.listener.guards);
  const barredFor = barredPaths(entriesOf(host));
  const routes: Json[] = [];
  for (const { entries, onlyFor } of host.groups) {
    for (const entry of entries) {
      const metadata = spellingMetadata(entry, sensitivity);
      const labels = routeLabels(entry, site);
      const spans = routeTracing(entry.policy);
      const barred = barredFor(entry);
      const added = [barred && renderBarredPaths(barred), forwarding?.isWanted(entry) && forwarding.config].filter(
        Boolean,
      );
      for (const route of renderRoutes(entry, onlyFor, host.listener, site)) {
        if (metadata) addMetadata(route, metadata);
        if (labels) addMetadata(route, labels);
        if (spans.metadata) addMetadata(route, spans.metadata);
        Object.assign(route, spans.fields);
        if (added.length > 0)
          route.typed_per_filter_config = Object.assign({}, route.typed_per_filter_config, ...added);
        routes.push(route);
      }
    }
  }
  return sensitivity.matters ? [spellingRoute(sensitivity, routes), ...routes] : routes;
}

function addMetadata(route: Json, { filter_metadata: added }: Json): void {
  const { filter_metadata: own } = (route.metadata ?? {}) as Json;
  route.metadata = { filter_metadata: Object.assign({}, own, added) };
}

function otherwise(name: string, status: number): Json {
  return { name, match: { prefix: "/" }, direct_response: { status } };
}

function firstRoutes(listener: HttpListener): Json[] {
  return listener.protocol === "HTTPS" ? [misdirected(listener)] : [];
}

function misdirected({ hostname, alsoThrough = [], guards }: HttpListener): Json {
  const isNot = (exact: string): Json => ({ name: LISTENER_HEADER, string_match: { exact }, invert_match: true });
  // Only the proxy sets this header, and only if the client has shown a certificate to a listener that asked.
  const hasCertificate = { name: "x-forwarded-client-cert", present_match: true };
  const headers = alsoThrough === "any" ? [hasCertificate] : [hostname, ...alsoThrough].map(isNot);
  return {
    name: "misdirected",
    match: { prefix: "/", headers },
    direct_response: { status: 421 },
    ...(guards.length > 0 && { typed_per_filter_config: SKIP_LISTENER_GUARDS }),
  };
}
