import type { Json } from "./values.ts";

/** What a profile says of a Gateway's traffic. */
export type TrafficOptions = object;

/** Listener filters that come before any other on a TCP port. */
export function firstListenerFilters(_options: TrafficOptions): Json[] {
  return [];
}

/** Fields of an HTTP connection manager. */
export function httpOptions(_options: TrafficOptions): Json {
  return {};
}

/** Fields of a TCP or UDP proxy. */
export function streamOptions(_options: TrafficOptions): Json {
  return {};
}
