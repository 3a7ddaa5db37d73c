import { uniqueBy } from "../collections.ts";
import type { Listener } from "../model/listener.ts";
import type { Upstream } from "../model/upstreams.ts";
import { virtualHosts } from "../model/virtual-hosts.ts";
import { sortedBy } from "../ordering.ts";
import type { ProxyPlan } from "../proxy/plan.ts";
import { renderCluster } from "./clusters.ts";
import type { EnvoyConfig, EnvoyResource } from "./config.ts";
import { type Port, renderListener } from "./listeners.ts";
import { renderRouteTable } from "./route-tables.ts";
import { Subscriptions } from "./subscriptions.ts";

export function renderEnvoy(listeners: readonly Listener[], plan: Pick<ProxyPlan, "containerPort">): EnvoyConfig {
  const ports = groupByPort(listeners, plan);
  const served = ports.flatMap((port) => port.listeners);
  const certificates = uniqueBy(
    served.flatMap((listener) => listener.certificates),
    ({ source }) => source,
  );
  const subscriptions = new Subscriptions(
    ports.map(({ table }) => table),
    certificates,
  );
  return {
    listeners: byName(ports.map((port) => renderListener(port, subscriptions))),
    clusters: byName(upstreamsOf(served).map(renderCluster)),
    routeTables: byName(subscriptions.routeTables),
    secrets: byName(subscriptions.secrets),
  };
}

/** In the order of the listeners, so that adding one at the end moves no other's certificate inline. */
function groupByPort(listeners: readonly Listener[], plan: Pick<ProxyPlan, "containerPort">): Port[] {
  return [...Map.groupBy(listeners, ({ port }) => port)]
    .filter(([, group]) => group.some(({ protocol, certificates }) => protocol === "HTTP" || certificates.length > 0))
    .map(([port, group]) => {
      const name = `port-${port}`;
      const containerPort = plan.containerPort({ port, protocol: "TCP" });
      return { name, containerPort, listeners: group, table: renderRouteTable(name, virtualHosts(group)) };
    });
}

function upstreamsOf(listeners: readonly Listener[]): Upstream[] {
  const upstreams = new Set<Upstream>();
  for (const { action } of listeners.flatMap(({ entries }) => [...entries.values()].flat())) {
    if (action.kind !== "forward") continue;
    for (const backend of action.backends) if (backend.kind === "upstream") upstreams.add(backend.upstream);
  }
  return [...upstreams];
}

function byName(resources: readonly EnvoyResource[]): EnvoyResource[] {
  return sortedBy(resources, ({ name }) => name);
}
