import * as z from "zod";
import { type Problem, unsupported } from "../../common/problem.ts";
import { positiveCount } from "../values/schemas.ts";
import { type Json, typed } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";

const PERIODS = { Second: 1, Minute: 60, Hour: 3600 } as const;
/** The error statuses that the proxy has names for. */
const KNOWN_STATUS = /^(?:40\d|41[0-7]|42[1-4689]|431|50[0-8]|51[01])$/;
/** For each limit of each route. Past this, the client that has been quiet the longest starts afresh. */
const MAX_CLIENTS = 10_000;
const ALWAYS = { default_value: { numerator: 100, denominator: "HUNDRED" } };

/** Each proxy counts for itself. It cannot limit a client's concurrent requests. */
export interface Limit {
  per: "route" | "client";
  requests: number;
  periodSeconds: 1 | 60 | 3600;
  /** How many requests can pass at once after a quiet time. */
  burst: number;
}

/** A request must be within all of the limits, or it gets `status`. */
export interface RateLimit {
  limits: Limit[];
  status: number;
}

const limit = z.strictObject({
  requests: positiveCount.describe("How many requests may pass in each unit of time."),
  unit: z.enum(["Second", "Minute", "Hour"]),
  per: z.enum(["Route", "Client"]).optional().describe("Counts all requests together (the default), or by address."),
  burst: positiveCount.optional().describe("How many may pass at once after a quiet time. The default is `requests`."),
});

export const rateLimit = feature({
  field: "rateLimit",
  schema: z
    .strictObject({
      limits: z.array(limit).max(8).describe("A request must be within all. An empty list lifts a wider policy's."),
      status: z.int().min(400).max(599).optional().describe("The answer to a request over a limit; 429 by default."),
    })
    .describe("Each replica of the proxy counts for itself."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve({ limits, status = 429 }): RateLimit | Problem {
    if (!KNOWN_STATUS.test(String(status))) {
      return unsupported(`spec.rateLimit.status: ${status} is not a standard HTTP status.`);
    }
    return {
      status,
      limits: limits.map(({ requests, unit, per, burst = requests }) => ({
        per: per === "Client" ? "client" : "route",
        requests,
        periodSeconds: PERIODS[unit],
        burst,
      })),
    };
  },
  envoy: { filters: { access: (value) => (value.limits.length > 0 ? [limiter(value)] : []) } },
  describe: ({ limits, status }) => ({
    "rate limit": limits.length > 0 && `${limits.map(limitText).join(" and ")}, then ${status}`,
  }),
});

function limitText({ requests, periodSeconds, per, burst }: Limit): string {
  return `${requests} in ${periodSeconds} s per ${per} (burst ${burst})`;
}

function limiter({ limits, status }: RateLimit): Json {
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
