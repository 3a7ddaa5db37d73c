import type { RateLimit } from "../model/policy.ts";
import { type Json, typed } from "./values.ts";

/** For each limit of each route. Past this, the client that has been quiet the longest starts afresh. */
const MAX_CLIENTS = 10_000;
const ALWAYS = { default_value: { numerator: 100, denominator: "HUNDRED" } };

export function rateLimitStep(limits: readonly RateLimit[], status: number): Json {
  return typed("filters.http.local_ratelimit.v3.LocalRateLimit", {
    stat_prefix: "routes",
    status: { code: status },
    filter_enabled: ALWAYS,
    filter_enforced: ALWAYS,
    rate_limited_as_resource_exhausted: status === 429,
    // Envoy wants a bucket for requests that meet no limit, though each one meets all of them.
    token_bucket: { max_tokens: 1, fill_interval: "1s" },
    always_consume_default_token_bucket: false,
    max_dynamic_descriptors: MAX_CLIENTS,
    rate_limits: limits.map(({ per }, index) => ({
      actions: [
        { generic_key: { descriptor_key: "limit", descriptor_value: String(index) } },
        ...(per === "client" ? [{ remote_address: {} }] : []),
      ],
    })),
    descriptors: limits.map(({ per, requests, periodSeconds, burst }, index) => ({
      // An entry without a value gets a bucket for each value that it meets.
      entries: [{ key: "limit", value: String(index) }, ...(per === "client" ? [{ key: "remote_address" }] : [])],
      token_bucket: { max_tokens: burst, tokens_per_fill: requests, fill_interval: `${periodSeconds}s` },
    })),
  });
}
