import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { type Json, typed } from "../xds/messages.ts";
import { HEED_HEALTH } from "./pod-health.ts";

// These clusters have no endpoints. A request goes on with the protocol, TLS and limits of the member that gets it.

/** Sends each try to the first member that has a healthy endpoint. */
export function firstHealthy(name: string, members: readonly string[]): EnvoyResource {
  return { ...clusterOfClusters(name, "aggregate", members), ...HEED_HEALTH };
}

/** Sends the first try to the first member, the second to the second, and so on. */
export function byTry(name: string, members: readonly string[]): EnvoyResource {
  return clusterOfClusters(
    name,
    "composite",
    members.map((member) => ({ name: member })),
  );
}

function clusterOfClusters(name: string, kind: string, clusters: readonly (string | Json)[]): EnvoyResource {
  const typed_config = typed(`clusters.${kind}.v3.ClusterConfig`, { clusters });
  return { name, lb_policy: "CLUSTER_PROVIDED", cluster_type: { name: `envoy.clusters.${kind}`, typed_config } };
}
