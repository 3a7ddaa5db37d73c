import { sortedBy } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import { type EnvoyResource, podsSubscription } from "../../delivery/envoy-config.ts";
import type { Json } from "../xds/messages.ts";

// Envoy replaces a cluster that changes, and all its pods would be new again. So a cluster with slow start reads its
// endpoints from a file of their own.

/** For one proxy. Envoy polls each file, and a pod that starts has to install them all. */
const MOST_FILES = 128;

/** Marks a cluster for `withPodsApart`. Without it, a pod that is no longer ready would stay while it passes its checks. */
export const LASTING = { ignore_health_on_host_removal: true };

/** Moves the marked clusters' endpoints to files. Where those run out, each namespace gets an equal number. */
export function withPodsApart(all: readonly EnvoyResource[]): { clusters: EnvoyResource[]; pods: EnvoyResource[] } {
  const marked = all.filter((cluster) => cluster.ignore_health_on_host_removal);
  const byNamespace = Map.groupBy(
    sortedBy(marked, ({ name }) => name),
    ({ name }) => name.split("/")[0],
  );
  const turns = [...byNamespace.values()].flatMap((own) => own.map((cluster, turn) => ({ cluster, turn })));
  const chosen = turns.sort((a, b) => a.turn - b.turn).slice(0, MOST_FILES);
  const apart = new Set(chosen.map(({ cluster }) => cluster));
  return {
    clusters: all.map((cluster) => (apart.has(cluster) ? subscribing(cluster) : cluster)),
    pods: [...apart].map(({ name, load_assignment }) => {
      const { cluster_name: _cluster, ...endpoints } = load_assignment as Json;
      return { name: digest(name), ...endpoints };
    }),
  };
}

function subscribing({ load_assignment: _endpoints, ...cluster }: EnvoyResource): EnvoyResource {
  const file = digest(cluster.name);
  return { ...cluster, type: "EDS", eds_cluster_config: { service_name: file, eds_config: podsSubscription(file) } };
}
