import type { HttpEntry } from "../model/http.ts";
import type { Listener } from "../model/listener.ts";
import type { VirtualHost } from "../model/virtual-hosts.ts";
import type { SiteClusters } from "./clusters.ts";
import type { EnvoyResource } from "./config.ts";
import { renderForward } from "./forwarding.ts";
import { renderMatch } from "./matches.ts";
import { renderRedirect } from "./redirects.ts";
import { renderHeaderChanges } from "./rewrites.ts";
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
  const routes = listener.protocol === "HTTPS" ? [misdirected(listener)] : [];
  for (const { entries, onlyFor } of groups) {
    for (const entry of entries) {
      routes.push({
        name: entry.name,
        match: renderMatch(entry.match, onlyFor),
        ...renderAction(entry, listener, clusters),
      });
    }
  }
  return { name: domain, domains: [domain], routes };
}

function misdirected({ hostname }: Listener): Json {
  return {
    name: "misdirected",
    match: { prefix: "/", headers: [{ name: LISTENER_HEADER, string_match: { exact: hostname }, invert_match: true }] },
    direct_response: { status: 421 },
  };
}

function renderAction(entry: HttpEntry, listener: Listener, clusters: SiteClusters): Json {
  const { action } = entry;
  switch (action.kind) {
    case "forward":
      return renderForward(action, entry, clusters);
    case "redirect":
      return { ...renderRedirect(action, entry.match.path, listener), ...renderHeaderChanges(entry.changes) };
    case "respond":
      return { direct_response: { status: action.status } };
  }
}
