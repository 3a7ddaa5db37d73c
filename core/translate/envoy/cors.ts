import type { Cors, MessageChanges } from "../model/http.ts";
import { quoteRegex } from "../model/regex.ts";
import { type Json, typed } from "./values.ts";

export const CORS_FILTER = { name: "cors", typed_config: typed("filters.http.cors.v3.Cors") };

/** The answer names the origin that asked, so a cache must not give it to another. */
export const VARY_BY_ORIGIN: MessageChanges = {
  response: { set: [], add: [{ name: "vary", value: "Origin" }], remove: [] },
};

export function renderCors(cors: Cors): Json {
  return {
    [CORS_FILTER.name]: typed("filters.http.cors.v3.CorsPolicy", {
      allow_origin_string_match: cors.origins.map(originMatcher),
      allow_methods: list(cors.methods),
      allow_headers: list(cors.headers),
      expose_headers: list(cors.exposedHeaders),
      allow_credentials: cors.credentials,
      max_age: String(cors.maxAgeSeconds),
      forward_not_matching_preflights: false,
    }),
  };
}

function originMatcher(origin: string): Json {
  if (origin === "*" || !origin.includes("*")) return { exact: origin };
  return { safe_regex: { regex: origin.split("*").map(quoteRegex).join("[\\w.-]+") } };
}

/** For a lone `*`, Envoy answers with what the preflight asked for, which also works with credentials. */
function list(names: readonly string[]): string {
  return names.includes("*") ? "*" : names.join(", ");
}
