import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { type ListenerOptions, timeoutsOf } from "../profile/listener-options.ts";
import { IGNORED_UPGRADES } from "../routing/patterns.ts";
import { type Json, typed } from "../xds/messages.ts";
import { requestLog } from "./access-logs.ts";
import type { Trust } from "./client-address.ts";
import { NOTE_REQUEST_ID } from "./forwarding-headers.ts";
import { httpFilters } from "./http-filters.ts";
import { requestMetrics } from "./metrics.ts";
import type { Socket } from "./site.ts";
import type { Subscriptions } from "./subscriptions.ts";
import { renderTracing } from "./tracing.ts";
import { disguiseUpgrades } from "./upgrades.ts";
import { NOTE_CHUNKED } from "./uploads.ts";

const HTTP_SETTINGS = {
  use_remote_address: true,
  normalize_path: true,
  // Package registries and Git hosts put %2F inside a segment.
  path_with_escaped_slashes_action: "KEEP_UNCHANGED",
  strip_trailing_host_dot: true,
  server_header_transformation: "PASS_THROUGH",
  // A quiet WebSocket or event stream stays open. TCP keepalive finds the clients that are gone.
  stream_idle_timeout: "0s",
  upgrade_configs: [{ upgrade_type: "websocket" }],
  http2_protocol_options: {
    max_concurrent_streams: 100,
    initial_stream_window_size: 65_536,
    initial_connection_window_size: 1_048_576,
  },
};

/** HTTP/2 clients send each cookie as a header of its own, so Envoy's default of 100 is within a browser's reach. */
const MAX_HEADERS = 1000;
const UNDERSCORE_ACTIONS = { Allow: "ALLOW", Drop: "DROP_HEADER", Reject: "REJECT_REQUEST" };

/** `mutations` change a request's headers before it is routed. */
export function connectionManager(
  { name, site }: Socket,
  table: EnvoyResource,
  subscriptions: Subscriptions,
  { hops, mutations }: Trust,
  extra: Json = {},
): Json {
  const early = typed("http.early_header_mutation.header_mutation.v3.HeaderMutation", {
    mutations: [...mutations, NOTE_CHUNKED, NOTE_REQUEST_ID, ...disguiseUpgrades(site.options)],
  });
  const loggers = [...requestLog(site), ...requestMetrics(site)];
  return {
    name: "envoy.filters.network.http_connection_manager",
    typed_config: typed("filters.network.http_connection_manager.v3.HttpConnectionManager", {
      stat_prefix: name,
      ...subscriptions.routes(table),
      early_header_mutation_extensions: [
        { name: "envoy.http.early_header_mutation.header_mutation", typed_config: early },
      ],
      ...extra,
      ...HTTP_SETTINGS,
      http_filters: httpFilters(site),
      ...clientSettings(site.options),
      ...addressSettings(site.options, hops),
      ...(loggers.length > 0 && { access_log: loggers }),
      ...renderTracing(site),
    }),
  };
}

function clientSettings(options: ListenerOptions): Json {
  const { customMethods, mergeSlashes, underscoreHeaders } = options.http ?? {};
  const { requestHeadersKiB } = options.limits ?? {};
  const { idleSeconds, headersSeconds, downloadSeconds } = timeoutsOf(options);
  return {
    request_headers_timeout: `${headersSeconds}s`,
    stream_flush_timeout: `${downloadSeconds}s`,
    http_protocol_options: {
      accept_http_10: true,
      // Only a rule for every host can match it.
      default_host_for_http_10: "_",
      ignore_http_11_upgrade: [{ safe_regex: { regex: IGNORED_UPGRADES } }],
      // Envoy calls this field unfinished, and warns of it for every filter chain.
      ...(customMethods && { allow_custom_methods: true }),
    },
    common_http_protocol_options: {
      idle_timeout: `${idleSeconds}s`,
      max_headers_count: MAX_HEADERS,
      ...(underscoreHeaders && { headers_with_underscores_action: UNDERSCORE_ACTIONS[underscoreHeaders] }),
    },
    ...(requestHeadersKiB && { max_request_headers_kb: requestHeadersKiB }),
    ...(mergeSlashes && { merge_slashes: true }),
  };
}

function addressSettings({ clientAddress }: ListenerOptions, hops: number): Json {
  return {
    ...(hops ? { xff_num_trusted_hops: hops } : {}),
    // A load balancer that ends TLS and speaks the PROXY protocol tells the client's scheme only by the port.
    ...(clientAddress?.proxyProtocol && { forward_proto_config: { https_destination_ports: [443] } }),
  };
}
