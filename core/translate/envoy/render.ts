import { uniqueBy } from "../collections.ts";
import { virtualHosts } from "../model/virtual-hosts.ts";
import { sortedBy } from "../ordering.ts";
import type { EnvoyConfig, EnvoyResource } from "./config.ts";
import { renderListener } from "./listeners.ts";
import { renderRouteTable } from "./route-tables.ts";
import type { Port, Site } from "./site.ts";
import { Subscriptions } from "./subscriptions.ts";

export function renderEnvoy(sites: readonly Site[]): EnvoyConfig {
  const ports = sites.flatMap(groupByPort);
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
    clusters: byName(
      uniqueBy(
        sites.flatMap(({ clusters }) => clusters.render()),
        ({ name }) => name,
      ),
    ),
    routeTables: byName(subscriptions.routeTables),
    secrets: byName(subscriptions.secrets),
  };
}

/** In the order of the listeners, so that adding one at the end moves no other's certificate inline. */
function groupByPort(site: Site): Port[] {
  return [...Map.groupBy(site.listeners, ({ port }) => port)]
    .filter(([, group]) => group.some(({ protocol, certificates }) => protocol === "HTTP" || certificates.length > 0))
    .map(([port, group]) => {
      const name = `${site.prefix}port-${port}`;
      const containerPort = site.containerPort({ port, protocol: "TCP" });
      return {
        name,
        site,
        containerPort,
        listeners: group,
        table: renderRouteTable(name, virtualHosts(group), site.clusters),
      };
    });
}

function byName(resources: readonly EnvoyResource[]): EnvoyResource[] {
  return sortedBy(resources, ({ name }) => name);
}
