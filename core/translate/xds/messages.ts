import type { Upstream } from "../model/upstreams.ts";

export type Json = Record<string, unknown>;

/** An Envoy message in a `typed_config` field. `type` follows `envoy.extensions.`. */
export function typed(type: string, fields: Json = {}): Json {
  return { "@type": `type.googleapis.com/envoy.extensions.${type}`, ...fields };
}

export function socketAddress(address: string, port: number): Json {
  return { socket_address: { address, port_value: port } };
}

export function duration(milliseconds: number): string {
  return `${milliseconds / 1000}s`;
}

export const FILTER_CONFIG = { "@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig" };

/** Entries of a `typed_per_filter_config` that turn filters on without configuring them. */
export function enabled(filters: readonly string[]): Json {
  return Object.fromEntries(filters.map((name) => [name, { ...FILTER_CONFIG, config: {} }]));
}

/** A Lua filter. Users' text reaches the script only as data in `context`, and routes share one interpreter. */
export function scriptStep(name: string, source: string, context: Json = {}): Json {
  return typed("filters.http.lua.v3.Lua", {
    default_source_code: { inline_string: source.trim() },
    shared_vm_id: name,
    filter_context: context,
    clear_route_cache: false,
  });
}

/** Gives the name of an upstream's cluster. */
export type ClusterNames = (upstream: Upstream) => string;

/** An entry of a route's `hash_policy`, and the field that makes a cluster heed it. */
export const HASH_OF_CLIENT = { connection_properties: { source_ip: true } };
export const BY_HASH = { lb_policy: "RING_HASH" };

/** Fields for a route's `action`, so that a hash chooses among its backends as well as among their pods. */
export function hashedBy(policies: readonly Json[], action: Json): Json {
  const shares = action.weighted_clusters as Json | undefined;
  return { hash_policy: policies, ...(shares && { weighted_clusters: { ...shares, use_hash_policy: true } }) };
}
