import { sortedBy } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { MOST_POD_FILES, podsFromFile, wantsPodFile } from "../../delivery/pod-files.ts";
import type { Json } from "../xds/messages.ts";

// Envoy replaces a cluster that changes, and all its pods would be new again. So a cluster with slow start reads its
// endpoints from a file of their own.

/** Moves the marked clusters' endpoints to files. Where those run out, each namespace gets an equal number. */
export function withPodsApart(all: readonly EnvoyResource[]): { clusters: EnvoyResource[]; pods: EnvoyResource[] } {
  const marked = all.filter(wantsPodFile);
  const byNamespace = Map.groupBy(
    sortedBy(marked, ({ name }) => name),
    ({ name }) => name.split("/")[0],
  );
  const turns = [...byNamespace.values()].flatMap((own) => own.map((cluster, turn) => ({ cluster, turn })));
  const chosen = turns.sort((a, b) => a.turn - b.turn).slice(0, MOST_POD_FILES);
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
  return { ...cluster, ...podsFromFile(digest(cluster.name)) };
}
