import type { Affinity } from "../model/policy.ts";
import { cookieFields } from "./sessions.ts";
import type { Json } from "./values.ts";

/** Adds to a route action, whose clusters must be hashed. */
export function withAffinity(route: Json, affinity: Affinity | undefined): Json {
  if (!affinity || affinity.kind === "none") return route;
  const source =
    affinity.kind === "cookie" ? { cookie: cookieFields(affinity) } : { connection_properties: { source_ip: true } };
  const shares = route.weighted_clusters as Json | undefined;
  return {
    ...route,
    hash_policy: [source],
    ...(shares && { weighted_clusters: { ...shares, use_hash_policy: true } }),
  };
}
