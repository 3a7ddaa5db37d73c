import { type EnvoyConfig, type EnvoyResource, subscription } from "./envoy-config.ts";

// Envoy refuses a cluster whose file is missing, and the loaders of earlier releases install no files of pods. So such
// a cluster is stored with its pods inline, and a loader that has installed the file points the cluster at it.

/** For one proxy. Envoy polls each file, and a pod that starts has to install them all. */
export const MOST_POD_FILES = 128;

/** Marks a cluster that wants a file. Without it, a pod that is no longer ready would stay while it passes its checks. */
export const LASTING = { ignore_health_on_host_removal: true };

export const wantsPodFile = (cluster: EnvoyResource): boolean => cluster.ignore_health_on_host_removal === true;

/** The fields of a cluster that reads its endpoints from the entry of `pods` with this name. */
export function podsFromFile(name: string): Record<string, unknown> {
  // A file that Envoy polls takes nothing from the budget of subscriptions.
  const eds_config = subscription("pods", name, { poll_interval: "0.5s" });
  return { type: "EDS", eds_cluster_config: { service_name: name, eds_config } };
}

const fieldsOf = (object: object): string => JSON.stringify(object).slice(1, -1);

/** For sed. It undoes `withPodsInline` on a cluster's line. */
export const PODS_FROM_FILES = [
  "s",
  String.raw`"type":"STATIC","load_assignment":{"cluster_name":"pods-\([0-9a-f]*\)".*}`,
  `${fieldsOf(podsFromFile("NAME")).replaceAll("NAME", String.raw`\1`)}}`,
  "",
].join("|");

export function withPodsInline(envoy: EnvoyConfig): EnvoyConfig {
  if (!envoy.pods) return envoy;
  const files = new Map(envoy.pods.map(({ name, ...endpoints }) => [name, endpoints]));
  const inline = (cluster: EnvoyResource): EnvoyResource => {
    const { type, eds_cluster_config, ...rest } = cluster;
    const name = String(Object(eds_cluster_config).service_name);
    const endpoints = files.get(name);
    // A patch may have pointed it elsewhere.
    if (!endpoints || fieldsOf({ type, eds_cluster_config }) !== fieldsOf(podsFromFile(name))) return cluster;
    return { ...rest, type: "STATIC", load_assignment: { cluster_name: `pods-${name}`, ...endpoints } };
  };
  return { ...envoy, clusters: envoy.clusters.map(inline) };
}
