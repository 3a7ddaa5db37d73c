import { UNLOGGED } from "../features/telemetry.ts";
import { CONNECTION_FIELDS, HOLDS_URL, type LogField, REQUEST_FIELDS } from "../profile/access-log.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";
import { literally } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";
import type { Site } from "./site.ts";

type Settings = NonNullable<ListenerOptions["accessLog"]>;
type Filter = NonNullable<Settings["filter"]>;
type Formats = Partial<Record<LogField, string>>;

const CONNECTION_FORMATS: Formats = {
  time: "%START_TIME%",
  client: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
  peer: "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT%",
  server_name: "%REQUESTED_SERVER_NAME%",
  tls_version: "%DOWNSTREAM_TLS_VERSION%",
  tls_cipher: "%DOWNSTREAM_TLS_CIPHER%",
  client_certificate: "%DOWNSTREAM_PEER_SUBJECT%",
  backend: "%UPSTREAM_CLUSTER_RAW%",
  upstream: "%UPSTREAM_HOST%",
  attempts: "%UPSTREAM_REQUEST_ATTEMPT_COUNT%",
  upstream_failure: "%UPSTREAM_TRANSPORT_FAILURE_REASON%",
  bytes_received: "%BYTES_RECEIVED%",
  bytes_sent: "%BYTES_SENT%",
  duration_ms: "%DURATION%",
  flags: "%RESPONSE_FLAGS%",
};

const REQUEST_FORMATS: Formats = {
  route: "%ROUTE_NAME%",
  method: "%REQ(:METHOD)%",
  host: "%REQ(:AUTHORITY)%",
  protocol: "%PROTOCOL%",
  status: "%RESPONSE_CODE%",
  grpc_status: "%GRPC_STATUS(SNAKE_STRING)%",
  details: "%RESPONSE_CODE_DETAILS%",
  upstream_duration_ms: "%COMMON_DURATION(US_TX_BEG:US_RX_BEG:ms)%",
  user_agent: "%REQ(USER-AGENT)%",
  request_id: "%REQ(X-REQUEST-ID)%",
  trace_id: "%TRACE_ID%",
};

/** Entries of a connection manager's `access_log`. */
export function requestLog(site: Site): Json[] {
  const settings = site.options.accessLog;
  if (!settings?.enabled) return [];
  const { includeQuery, requestHeaders, responseHeaders, filter = {} } = settings;
  const path = includeQuery ? "%PATH(WQ:PATH)%" : "%PATH(NQ:PATH)%";
  const headers = (field: string, command: string, names: readonly string[] = []): Json => {
    // One profile can name such a header, and another take the query back.
    const shown = names.filter((name) => includeQuery || !HOLDS_URL.test(name)).map((name) => name.toLowerCase());
    return shown.length > 0
      ? { [field]: Object.fromEntries(shown.map((name) => [name, `%${command}(${name})%`])) }
      : {};
  };
  const format = {
    ...chosen(site, { ...REQUEST_FORMATS, path }),
    ...headers("request_headers", "REQ", requestHeaders),
    ...headers("response_headers", "RESP", responseHeaders),
  };
  const wanted = joined(filter.match, [...statusRange(filter), ...conditions(filter)]);
  const exceptions = [
    ...(filter.exceptPaths ?? []).flatMap(otherPaths),
    ...(settings.ignoreOptOut ? [] : [NOT_OPTED_OUT]),
  ];
  return [logger(format, joined("All", [...wanted, ...exceptions]))];
}

const NOT_OPTED_OUT = {
  metadata_filter: {
    matcher: { filter: UNLOGGED.filter, path: [{ key: UNLOGGED.key }], value: { bool_match: false } },
    match_if_key_not_found: true,
  },
};

/** Fields of a TCP proxy. `route` is the key of its route. */
export function connectionLog(site: Site, route: string): Json {
  const { enabled, filter = {} } = site.options.accessLog ?? {};
  const format = chosen(site, { route: literally(route) });
  if (!enabled || Object.keys(format).length === 0) return {};
  // A connection has no status, so it fails a condition on one.
  const others = conditions(filter);
  if (statusRange(filter).length > 0 && (filter.match !== "Any" || others.length === 0)) return {};
  return { access_log: [logger(format, joined(filter.match, others))] };
}

function chosen({ options, gateway }: Site, own: Formats): Json {
  const formats: Formats = { gateway: literally(gateway), ...CONNECTION_FORMATS, ...own };
  const fields = options.accessLog?.fields ?? [...CONNECTION_FIELDS, ...REQUEST_FIELDS];
  return Object.fromEntries(fields.filter((name) => name in formats).map((name) => [name, formats[name]]));
}

function logger(format: Json, [filter]: Json[]): Json {
  const sink = typed("access_loggers.stream.v3.StdoutAccessLog", { log_format: { json_format: format } });
  return { name: "envoy.access_loggers.stdout", ...(filter && { filter }), typed_config: sink };
}

/** At most one filter. Envoy's own lists need two. */
function joined(match: Filter["match"], filters: Json[]): Json[] {
  return filters.length < 2 ? filters : [{ [match === "Any" ? "or_filter" : "and_filter"]: { filters } }];
}

export function comparison(op: "GE" | "LE" | "NE", value: number): Json {
  return { comparison: { op, value: { default_value: value } } };
}

function statusRange({ minStatus, maxStatus }: Filter): Json[] {
  return joined("All", [
    ...(minStatus === undefined ? [] : [{ status_code_filter: comparison("GE", minStatus) }]),
    ...(maxStatus === undefined ? [] : [{ status_code_filter: comparison("LE", maxStatus) }]),
  ]);
}

function conditions({ minDurationMs, flagged, samplingPercent }: Filter): Json[] {
  const sampled = (percent: number): Json => ({
    runtime_key: "wakegate.access_log",
    percent_sampled: { numerator: Math.round(percent * 10_000), denominator: "MILLION" },
    // Otherwise the request's id decides, which a client of an Ingress chooses.
    use_independent_randomness: true,
  });
  return [
    ...(minDurationMs === undefined ? [] : [{ duration_filter: comparison("GE", minDurationMs) }]),
    ...(flagged ? [{ response_flag_filter: {} }] : []),
    ...(samplingPercent === undefined ? [] : [{ runtime_filter: sampled(samplingPercent) }]),
  ];
}

/** `:path` includes the query string. A request that is refused unread has none, and is logged. */
function otherPaths(path: string): Json[] {
  return [{ exact: path }, { prefix: `${path}?` }].map((string_match) => ({
    header_filter: { header: { name: ":path", string_match, invert_match: true, treat_missing_header_as_empty: true } },
  }));
}
