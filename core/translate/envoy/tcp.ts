import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import type { StreamRoute } from "../model/listeners.ts";
import { streamRoutesOf } from "../routing/reach.ts";
import { type Json, typed } from "../xds/messages.ts";
import { connectionLog } from "./access-logs.ts";
import { staticCluster } from "./clusters.ts";
import { clusterNames, type Socket } from "./site.ts";

const NO_BACKEND = "no-tcp-backend";

/** The network filters that forward a connection. With none, Envoy accepts the connection and closes it. */
export function tcpFilters({ name, site }: Socket, route: StreamRoute | undefined): Json[] {
  if (!route?.backends.some(({ upstream }) => upstream)) return [];
  const clusters = route.backends.map(({ weight, upstream }) => ({
    name: upstream ? clusterNames(site)(upstream) : NO_BACKEND,
    weight,
  }));
  return [
    {
      name: "envoy.filters.network.tcp_proxy",
      typed_config: typed("filters.network.tcp_proxy.v3.TcpProxy", {
        stat_prefix: name,
        ...(clusters.length === 1 ? { cluster: clusters[0]?.name } : { weighted_clusters: { clusters } }),
        // A quiet connection stays open. TCP keepalive finds the clients that are gone.
        idle_timeout: "0s",
        // Pod addresses go stale while the functions are down.
        max_connect_attempts: 5,
        ...(route.backends.some(({ upstream }) => upstream?.byClient) && { hash_policy: [{ source_ip: {} }] }),
        ...connectionLog(site, route.source),
      }),
    },
  ];
}

/** A cluster with no endpoint, if a route forwards only a share of its connections. */
export function refusingClusters(socket: Socket): EnvoyResource[] {
  const isPartial = ({ backends }: StreamRoute): boolean =>
    backends.some(({ upstream }) => upstream) && backends.some(({ upstream }) => !upstream);
  return streamRoutesOf(socket).some(isPartial) ? [staticCluster(NO_BACKEND, [])] : [];
}
