import { HTTP_FILTERS } from "./http-filters.ts";
import type { Port } from "./site.ts";
import type { Subscriptions } from "./subscriptions.ts";
import { httpOptions } from "./traffic-options.ts";
import { type Json, typed } from "./values.ts";

const HTTP_SETTINGS = {
  use_remote_address: true,
  normalize_path: true,
  merge_slashes: true,
  // Package registries and Git hosts put %2F inside a segment.
  path_with_escaped_slashes_action: "KEEP_UNCHANGED",
  server_header_transformation: "PASS_THROUGH",
  request_headers_timeout: "60s",
  // A quiet WebSocket or event stream stays open. TCP keepalive finds the clients that are gone.
  stream_idle_timeout: "0s",
  upgrade_configs: [{ upgrade_type: "websocket" }],
  http2_protocol_options: {
    max_concurrent_streams: 100,
    initial_stream_window_size: 65_536,
    initial_connection_window_size: 1_048_576,
  },
  http_filters: HTTP_FILTERS,
};

export function connectionManager({ name, table, site }: Port, subscriptions: Subscriptions, extra: Json): Json {
  return {
    name: "envoy.filters.network.http_connection_manager",
    typed_config: typed("filters.network.http_connection_manager.v3.HttpConnectionManager", {
      stat_prefix: name,
      ...subscriptions.routes(table),
      ...extra,
      ...HTTP_SETTINGS,
      ...httpOptions(site.options),
    }),
  };
}
