import { CLUSTERS_FILE, LISTENERS_FILE } from "./bundle.ts";
import { subscription, TYPE_PREFIX, XDS_DIRECTORY } from "./envoy-config.ts";
import {
  METRICS_PATH,
  PRIVATE_STATUS_PORT,
  READY_PATH,
  REPORT_PATH,
  REQUESTS_PATH,
  STATUS_PORT,
} from "./status-port.ts";

/** The loader's own route table. Its file cannot clash with a Gateway's, whose names hold no underscore. */
export const STATUS_TABLE = "_status";
export const VERSIONS_PATH = "/versions";
export const CONNECTIONS_PATH = "/connections";
export const WARMING_PATH = "/warming";

const ADMIN_CLUSTER = "_admin";
/** Relative to the memory volume. No route can name a Unix socket as its backend. */
const ADMIN_ADDRESS = { pipe: { path: "admin.sock" } };
const MAX_DOWNSTREAM_CONNECTIONS = 50_000;
const HEAP_MONITOR = "envoy.resource_monitors.fixed_heap";
/** The loader replaces it with what the container's memory allows. */
const MAX_HEAP_BYTES = 2 ** 31;

function everyAddress(port: number): Record<string, unknown> {
  return { socket_address: { address: "0.0.0.0", port_value: port } };
}

/** The field of the status listener that the loader takes out where that port is another's. */
export const ON_STATUS_PORT = { additional_addresses: [{ address: everyAddress(STATUS_PORT) }] };

function watchedFile(file: string): Record<string, unknown> {
  return { resource_api_version: "V3", path_config_source: { path: `${XDS_DIRECTORY}/${file}` } };
}

const statusListener = {
  name: "_status",
  stat_prefix: "_status",
  address: everyAddress(PRIVATE_STATUS_PORT),
  ...ON_STATUS_PORT,
  // A proxy at its limit of connections or memory must still pass its probes and take changes.
  ignore_global_conn_limit: true,
  bypass_overload_manager: true,
  // With port reuse, a second proxy on the same address would silently answer for this one.
  enable_reuse_port: false,
  filter_chains: [
    {
      filters: [
        {
          name: "envoy.filters.network.http_connection_manager",
          typed_config: {
            "@type": `${TYPE_PREFIX}extensions.filters.network.http_connection_manager.v3.HttpConnectionManager`,
            stat_prefix: "_status",
            http_protocol_options: { accept_http_10: true, default_host_for_http_10: "status" },
            common_http_protocol_options: { idle_timeout: "30s" },
            rds: { route_config_name: STATUS_TABLE, config_source: subscription("routes", STATUS_TABLE) },
            http_filters: [
              {
                name: "envoy.filters.http.router",
                typed_config: { "@type": `${TYPE_PREFIX}extensions.filters.http.router.v3.Router` },
              },
            ],
          },
        },
      ],
    },
  ],
};

const adminCluster = {
  name: ADMIN_CLUSTER,
  connect_timeout: "5s",
  load_assignment: {
    cluster_name: ADMIN_CLUSTER,
    endpoints: [{ lb_endpoints: [{ endpoint: { address: ADMIN_ADDRESS } }] }],
  },
};

function overloadAction(name: string, trigger: Record<string, unknown>): Record<string, unknown> {
  return { name: `envoy.overload_actions.${name}`, triggers: [{ name: HEAP_MONITOR, ...trigger }] };
}

/** It watches the heap: the cgroup's figure includes the page cache, and Envoy does not start where it is unreadable. */
const overloadManager = {
  refresh_interval: "0.25s",
  resource_monitors: [
    {
      name: "envoy.resource_monitors.global_downstream_max_connections",
      typed_config: {
        "@type": `${TYPE_PREFIX}extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig`,
        max_active_downstream_connections: MAX_DOWNSTREAM_CONNECTIONS,
      },
    },
    {
      name: HEAP_MONITOR,
      typed_config: {
        "@type": `${TYPE_PREFIX}extensions.resource_monitors.fixed_heap.v3.FixedHeapConfig`,
        max_heap_size_bytes: MAX_HEAP_BYTES,
      },
    },
  ],
  actions: [
    overloadAction("shrink_heap", { threshold: { value: 0.85 } }),
    {
      ...overloadAction("reduce_timeouts", { scaled: { scaling_threshold: 0.85, saturation_threshold: 0.95 } }),
      typed_config: {
        "@type": `${TYPE_PREFIX}config.overload.v3.ScaleTimersOverloadActionConfig`,
        timer_scale_factors: [{ timer: "HTTP_DOWNSTREAM_CONNECTION_IDLE", min_timeout: "2s" }],
      },
    },
    overloadAction("stop_accepting_requests", { threshold: { value: 0.95 } }),
    // TCP and TLS routes have no requests to refuse.
    overloadAction("stop_accepting_connections", { threshold: { value: 0.98 } }),
  ],
};

/** Ends Envoy when a thread is stuck. Each thread wakes twice in a miss timeout, whose default is 0.2 s. */
function watchdog(killSeconds: number): Record<string, unknown> {
  return { miss_timeout: "2s", megamiss_timeout: "5s", kill_timeout: `${killSeconds}s` };
}

/** Starts the names of the statistics that count requests by route. */
export const REQUEST_STATS = "wakegate";

/** Each bucket is a series for each route. These are among Envoy's own 19, which earlier pods have. */
const DURATION_BUCKETS = {
  match: { prefix: `${REQUEST_STATS}.` },
  buckets: [1, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 60_000],
  // What a histogram starts with, in each worker. It grows as needed.
  bins: 8,
};

const RUNTIME = {
  // Envoy's default of 100 refuses everyday expressions. Translate sets the limit, where it can blame one route.
  "re2.max_program_size.error_level": 2 ** 31 - 1,
  // By default every five spans are a request to the collector.
  "tracing.opentelemetry.min_flush_spans": 64,
  "tracing.opentelemetry.flush_interval_ms": 1_000,
  // By default the cookies of a sign-in are encrypted with AES-CBC, which is open to a padding oracle.
  "envoy.reloadable_features.oauth2_use_gcm_encryption": true,
  "envoy.reloadable_features.oauth2_legacy_cbc_decrypt_compat": false,
};

export const BOOTSTRAP = {
  node: { id: "wakegate", cluster: "wakegate" },
  admin: { address: ADMIN_ADDRESS, ignore_global_conn_limit: true },
  dynamic_resources: { cds_config: watchedFile(CLUSTERS_FILE), lds_config: watchedFile(LISTENERS_FILE) },
  static_resources: { listeners: [statusListener], clusters: [adminCluster] },
  layered_runtime: { layers: [{ name: "static", static_layer: RUNTIME }] },
  overload_manager: overloadManager,
  stats_config: { histogram_bucket_settings: [DURATION_BUCKETS] },
  // Drops the series of deleted routes, and no statistic of Envoy's own. It cannot tell them from those of quiet routes,
  // whose next request Prometheus then misses, so it is seldom.
  stats_eviction_interval: "86400s",
  // A worker that is only overloaded still gets round its loop. The main thread does not while it loads a file.
  watchdogs: { worker_watchdog: watchdog(30), main_thread_watchdog: watchdog(600) },
};

/** `:path` includes the query string, so a caller can add nothing to what the admin interface is asked. */
function adminQuery(path: string, query: string): Record<string, unknown> {
  const exactly = (name: string, exact: string): unknown => ({ name, string_match: { exact } });
  return {
    match: { path, headers: [exactly(":method", "GET"), exactly(":path", path)] },
    route: { cluster: ADMIN_CLUSTER, prefix_rewrite: query },
  };
}

export const METRICS_ROUTE = JSON.stringify(adminQuery(METRICS_PATH, "/stats/prometheus?usedonly"));

/**
 * The status port's route table, as a `printf` format. It takes a version, the ready status, the report, and any more
 * routes, each after a comma.
 */
export const STATUS_TABLE_FORMAT = JSON.stringify({
  version_info: "%s",
  resources: [
    {
      "@type": `${TYPE_PREFIX}config.route.v3.RouteConfiguration`,
      name: STATUS_TABLE,
      virtual_hosts: [
        {
          name: "status",
          domains: ["*"],
          routes: [
            { match: { path: READY_PATH }, direct_response: { status: "%s" } },
            {
              match: { path: REPORT_PATH },
              direct_response: { status: 200, body: { inline_string: "%s" } },
              response_headers_to_add: [
                {
                  header: { key: "content-type", value: "application/json" },
                  append_action: "OVERWRITE_IF_EXISTS_OR_ADD",
                },
              ],
            },
            adminQuery(VERSIONS_PATH, "/stats?type=TextReadouts&filter=version_text"),
            adminQuery(CONNECTIONS_PATH, "/stats?type=Gauges&filter=^listener.*downstream_cx_active|stream_rq_active"),
            adminQuery(WARMING_PATH, "/stats?type=Gauges&filter=^cluster_manager.warming_clusters"),
            adminQuery(REQUESTS_PATH, "/stats?type=Counters&format=json&filter=^http.*downstream_rq_(completed|5xx)"),
            "more",
          ],
        },
      ],
    },
  ],
}).replace(',"more"', "%s");
