import type { Listener } from "../model/listener.ts";
import type { VirtualHost } from "../model/virtual-hosts.ts";
import type { SiteClusters } from "./clusters.ts";
import type { EnvoyResource } from "./config.ts";
import { isOpen } from "./guards.ts";
import { guardedHostFilters, SKIP_LISTENER_GUARDS } from "./http-filters.ts";
import { renderRoutes } from "./routes.ts";
import type { Json } from "./values.ts";

/** Holds the hostname of the listener that the SNI chose, so that a port's filter chains can share one table. */
export const LISTENER_HEADER = "x-wakegate-listener";

export function renderRouteTable(name: string, hosts: readonly VirtualHost[], clusters: SiteClusters): EnvoyResource {
  const isHttps = hosts.some(({ listener }) => listener.protocol === "HTTPS");
  return {
    name,
    validate_clusters: false,
    ignore_port_in_host_matching: true,
    ...(isHttps && { request_headers_to_remove: [LISTENER_HEADER] }),
    virtual_hosts: hosts.map((host) => renderHost(host, clusters)),
  };
}

function renderHost({ domain, listener, groups }: VirtualHost, clusters: SiteClusters): Json {
  const { guards } = listener;
  const routes = listener.protocol === "HTTPS" ? [misdirected(listener)] : [];
  const host = { name: domain, domains: [domain], routes };
  if (!guards.every(isOpen)) return { ...host, routes: [...routes, otherwise("closed", 500)] };
  for (const { entries, onlyFor } of groups) {
    for (const entry of entries) routes.push(...renderRoutes(entry, onlyFor, listener, clusters));
  }
  if (guards.length === 0) return host;
  // Guards run only for a request that has a route, and they may give it the header that a rule asks for.
  routes.push(otherwise("not-found", 404));
  return { ...host, typed_per_filter_config: guardedHostFilters(guards, clusters) };
}

function otherwise(name: string, status: number): Json {
  return { name, match: { prefix: "/" }, direct_response: { status } };
}

function misdirected({ hostname, guards }: Listener): Json {
  return {
    name: "misdirected",
    match: { prefix: "/", headers: [{ name: LISTENER_HEADER, string_match: { exact: hostname }, invert_match: true }] },
    direct_response: { status: 421 },
    ...(guards.length > 0 && { typed_per_filter_config: SKIP_LISTENER_GUARDS }),
  };
}
