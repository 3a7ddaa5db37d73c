import { looksSecret } from "../../common/redaction.ts";
import { addressNote, LISTED, rangesText } from "../guards/addresses.ts";
import type { Cidr } from "../model/guards.ts";
import type { Upstream } from "../model/upstreams.ts";
import { claimPath } from "../values/claims.ts";
import { CLAIMS_KEY, JWT_METADATA } from "../xds/identity.ts";
import { SHA1 } from "../xds/lua-digests.ts";
import { duration, type Json, scriptStep, typed } from "../xds/messages.ts";

// The filters that count requests for `rateLimit`.

export const PERIODS = { Second: 1, Minute: 60, Hour: 3600, Day: 86_400 } as const;

export interface Limit {
  per: "route" | "client" | "header" | "claim";
  /** The header's or the claim's. */
  name?: string | undefined;
  requests: number;
  periodSeconds: (typeof PERIODS)[keyof typeof PERIODS];
  /** How many requests can pass at once after a quiet time. */
  burst: number;
}

/** Limits that a service counts for all replicas. */
export interface SharedLimits {
  limits: Limit[];
  upstream: Upstream;
  domain: string;
  timeoutMs: number;
  failsClosed: boolean;
}

/** How a request over a limit is answered. */
export interface Refusal {
  status: number;
  /** Whether answers tell how much is left. */
  responseHeaders?: true | undefined;
}

/** A descriptor's key. A route table holds one copy of a counter that has it, for all of its routes. */
export const SHARED_BY = "wakegate.shared_by";

/** Which requests are counted together, if not those of one route. */
export interface Reach {
  /** The routes of a port are, if this is equal. */
  sharedBy?: string;
  /** These clients are not counted. */
  exempt?: Cidr[] | undefined;
}

export const exemptionText = (exempt: readonly Cidr[] | undefined): string =>
  exempt ? `, except from ${rangesText(exempt)}` : "";

/** For each limit of each route. Past this, the client that has been quiet the longest starts afresh. */
const MAX_CLIENTS = 10_000;
const ALWAYS = { default_value: { numerator: 100, denominator: "HUNDRED" } };
const METADATA = "wakegate.limits";
/** Requests without the header or the claim are counted together, under this value. */
const ABSENT = "-";

/**
 * Notes the values to count by. A digest stands in for a credential, for a value whose size would let a client fill the
 * counters' memory, and for one that is not text, which would make the service fail.
 */
const NOTE_VALUES = `${SHA1}
local function claim(value, path)
  for _, key in ipairs(path) do
    if type(value) ~= "table" then return nil end
    value = value[key]
  end
  return value
end

function envoy_on_request(request)
  local store = request:streamInfo():dynamicMetadata()
  for _, source in ipairs(request:filterContext():get("sources")) do
    local value
    if source.header then value = request:headers():getAtIndex(source.header, 0)
    else value = claim(store:get("${JWT_METADATA}"), source.path) end
    if type(value) == "number" then value = ("%.17g"):format(value) end
    if value == nil or value == "" or type(value) == "table" then value = "${ABSENT}" end
    value = tostring(value)
    -- An API key passes with or without it.
    if source.header then value = value:gsub("^Bearer ", "") end
    if value ~= "${ABSENT}" and (source.is_secret or #value > 128 or value:find("[^ -~]")) then
      value = sha1(value):gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
    end
    store:set("${METADATA}", source.key, value)
  end
end`;

/** Goes before the counters of these limits. */
export function valueNotes(limits: readonly Limit[]): Json[] {
  const sources = limits.flatMap(({ per, name }) => {
    if (name === undefined) return [];
    const where = per === "header" ? { header: name } : { path: [CLAIMS_KEY, ...claimPath(name)] };
    return { key: `${per}:${name}`, is_secret: looksSecret(name), ...where };
  });
  return sources.length > 0 ? [scriptStep("rate-limit-values", NOTE_VALUES, { sources })] : [];
}

const fixed = (descriptor_key: string, descriptor_value: string): Json => ({
  generic_key: { descriptor_key, descriptor_value },
});

/** The entry of a descriptor that tells a limit's clients apart, if it has one. */
function clientEntries({ per, name }: Limit): { key: string; action: Json }[] {
  if (per === "route") return [];
  if (per === "client") return [{ key: "remote_address", action: { remote_address: {} } }];
  const key = `${per}:${name}`;
  const metadata_key = { key: METADATA, path: [{ key }] };
  return [{ key, action: { metadata: { descriptor_key: key, metadata_key, default_value: ABSENT } } }];
}

const clientActions = (limit: Limit): Json[] => clientEntries(limit).map(({ action }) => action);

/** Only the last of a route's counters tells what is left, or clients would get a list where they expect a number. */
function answerFields({ status, responseHeaders }: Refusal, isLast: boolean): Json {
  return {
    rate_limited_as_resource_exhausted: status === 429,
    ...(responseHeaders && { enable_retry_after_header: true }),
    ...(responseHeaders && isLast && { enable_x_ratelimit_headers: "DRAFT_VERSION_03" }),
  };
}

const UNLISTED = {
  action: { metadata: { descriptor_key: "listed", metadata_key: { key: LISTED.filter, path: [{ key: LISTED.key }] } } },
  entry: { key: "listed", value: LISTED.no },
};
const ENDLESS = { max_tokens: 2 ** 31, tokens_per_fill: 2 ** 31, fill_interval: "1s" };

/** Each replica counts for itself. */
export function localCounter(limits: readonly Limit[], settings: Refusal & Reach, isLast: boolean): Json[] {
  if (limits.length === 0) return [];
  const { sharedBy, exempt } = settings;
  const descriptors = limits.map((limit, index) => {
    const entry = sharedBy ? { key: SHARED_BY, value: `${sharedBy} ${index}` } : { key: "limit", value: String(index) };
    const parts = [
      { entry, action: fixed(entry.key, entry.value) },
      ...(exempt ? [UNLISTED] : []),
      // An entry without a value gets a bucket for each value that it meets.
      ...clientEntries(limit).map(({ key, action }) => ({ entry: { key }, action })),
    ];
    return { limit, parts };
  });
  const counter = typed("filters.http.local_ratelimit.v3.LocalRateLimit", {
    stat_prefix: "routes",
    status: { code: settings.status },
    filter_enabled: ALWAYS,
    filter_enforced: ALWAYS,
    ...answerFields(settings, isLast),
    // For the requests that meet no limit, which only an exempt client's do.
    token_bucket: exempt ? ENDLESS : { max_tokens: 1, fill_interval: "1s" },
    always_consume_default_token_bucket: false,
    max_dynamic_descriptors: MAX_CLIENTS,
    rate_limits: descriptors.map(({ parts }) => ({ actions: parts.map(({ action }) => action) })),
    descriptors: descriptors.map(({ limit, parts }) => ({
      entries: parts.map(({ entry }) => entry),
      token_bucket: {
        max_tokens: limit.burst,
        tokens_per_fill: limit.requests,
        fill_interval: `${limit.periodSeconds}s`,
      },
    })),
  });
  return exempt ? [addressNote(exempt), counter] : [counter];
}

/** It holds the route's namespace, and no tenant can choose it. So it comes first, and what a client chooses comes last. */
const ROUTE_NAME = {
  extension: {
    name: "route",
    typed_config: typed("rate_limit_descriptors.expr.v3.Descriptor", {
      descriptor_key: "route",
      text: "xds.route_name",
    }),
  },
};

/** It waits for the service. Each descriptor carries its limit, so the service needs no list of them. */
export function sharedCounter(shared: SharedLimits, refusal: Refusal, cluster: string): Json {
  const authority = shared.upstream.service.split("/").reverse().join(".");
  return typed("filters.http.ratelimit.v3.RateLimit", {
    domain: shared.domain,
    rate_limit_service: {
      grpc_service: { envoy_grpc: { cluster_name: cluster, authority } },
      transport_api_version: "V3",
    },
    timeout: duration(shared.timeoutMs),
    failure_mode_deny: shared.failsClosed,
    status_on_error: { code: "ServiceUnavailable" },
    rate_limited_status: { code: refusal.status },
    disable_x_envoy_ratelimited_header: true,
    ...answerFields(refusal, true),
    rate_limits: shared.limits.map((limit) => {
      const unit = Object.entries(PERIODS).find(([, seconds]) => seconds === limit.periodSeconds)?.[0] ?? "";
      return {
        actions: [ROUTE_NAME, fixed("limit", `${limit.requests}/${unit}/${limit.per}`), ...clientActions(limit)],
        limit: { rate_limit: { requests_per_unit: limit.requests, unit: unit.toUpperCase() } },
      };
    }),
  });
}
