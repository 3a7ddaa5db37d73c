import { UNRESOLVED } from "../../delivery/envoy-config.ts";
import type { Cors } from "../model/http.ts";
import type { MessageChanges } from "../model/messages.ts";
import { originPattern } from "../routing/patterns.ts";
import { setHeader } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";
import { narrowed } from "./matches.ts";

interface RenderedRoute extends Json {
  match: Json;
  response_headers_to_add?: Json[];
}

export const CORS_FILTER = { name: "cors", typed_config: typed("filters.http.cors.v3.Cors") };

/** The answer names the origin that asked, so a cache must not give it to another. */
export const VARY_BY_ORIGIN: MessageChanges = {
  response: { set: [], add: [{ name: "vary", value: "Origin" }], remove: [] },
};

export function renderCors(cors: Cors): Json {
  return {
    [CORS_FILTER.name]: typed("filters.http.cors.v3.CorsPolicy", {
      allow_origin_string_match: cors.origins.map((origin) => originMatcher(origin, cors)),
      allow_methods: list(cors.methods),
      allow_headers: list(cors.headers),
      expose_headers: list(cors.exposedHeaders),
      allow_credentials: cors.credentials,
      max_age: String(cors.maxAgeSeconds),
      forward_not_matching_preflights: false,
    }),
  };
}

/**
 * Envoy's filter passes over a route that redirects. These two go before it: one that the filter takes for a
 * forwarding route and so answers preflights on, and a copy that sets the headers itself.
 */
export function corsRoutesBefore(redirect: RenderedRoute, cors: Cors): Json[] {
  if (cors.origins.length === 0) return [];
  const { name, match, response_headers_to_add = [] } = redirect;
  const patterns = cors.origins.map((origin) => (origin === "*" ? ".+" : originPattern(origin, cors.oneLabel)));
  const isAllowed = { name: "origin", string_match: { safe_regex: { regex: patterns.join("|") } } };
  const isPreflight = [
    { name: ":method", string_match: { exact: "OPTIONS" } },
    { name: "access-control-request-method", present_match: true },
  ];
  const granted = Object.entries({
    "access-control-allow-origin": "%REQ(origin)%",
    "access-control-allow-credentials": cors.credentials ? "true" : "",
  }).map(([key, value]) => setHeader(key, value));
  return [
    {
      name,
      match: narrowed(match, isAllowed, ...isPreflight),
      route: { cluster: UNRESOLVED },
      typed_per_filter_config: renderCors(cors),
    },
    {
      ...redirect,
      match: narrowed(match, isAllowed),
      response_headers_to_add: [...response_headers_to_add, ...granted],
    },
  ];
}

function originMatcher(origin: string, { oneLabel }: Cors): Json {
  return origin === "*" || !origin.includes("*")
    ? { exact: origin }
    : { safe_regex: { regex: originPattern(origin, oneLabel) } };
}

/** For a lone `*`, Envoy answers with what the preflight asked for, which also works with credentials. */
function list(names: readonly string[]): string {
  return names.includes("*") ? "*" : names.join(", ");
}
