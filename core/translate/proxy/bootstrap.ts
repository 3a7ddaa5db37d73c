import { subscription, XDS_DIRECTORY } from "../envoy/config.ts";
import { CLUSTERS_FILE, LISTENERS_FILE } from "./bundle.ts";
import { METRICS_PATH, READY_PATH, REPORT_PATH, STATUS_PORT } from "./status-port.ts";

/** The loader's own route table. Its file cannot clash with a Gateway's, whose names hold no underscore. */
export const STATUS_TABLE = "_status";
export const VERSIONS_PATH = "/versions";
export const CONNECTIONS_PATH = "/connections";
export const WARMING_PATH = "/warming";

const TYPE_PREFIX = "type.googleapis.com/envoy.";
const ADMIN_CLUSTER = "_admin";
/** Relative to the memory volume. No route can name a Unix socket as its backend. */
const ADMIN_ADDRESS = { pipe: { path: "admin.sock" } };
const MAX_DOWNSTREAM_CONNECTIONS = 50_000;

function watchedFile(file: string): Record<string, unknown> {
  return { resource_api_version: "V3", path_config_source: { path: `${XDS_DIRECTORY}/${file}` } };
}

const statusListener = {
  name: "_status",
  stat_prefix: "_status",
  address: { socket_address: { address: "0.0.0.0", port_value: STATUS_PORT } },
  // A proxy at its connection limit must still pass its readiness check and take changes.
  ignore_global_conn_limit: true,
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

export const BOOTSTRAP = {
  node: { id: "wakegate", cluster: "wakegate" },
  admin: { address: ADMIN_ADDRESS, ignore_global_conn_limit: true },
  dynamic_resources: { cds_config: watchedFile(CLUSTERS_FILE), lds_config: watchedFile(LISTENERS_FILE) },
  static_resources: { listeners: [statusListener], clusters: [adminCluster] },
  // Envoy's default of 100 refuses everyday expressions. Translate sets the limit, where it can blame one route.
  layered_runtime: {
    layers: [{ name: "static", static_layer: { "re2.max_program_size.error_level": 2 ** 31 - 1 } }],
  },
  overload_manager: {
    resource_monitors: [
      {
        name: "envoy.resource_monitors.global_downstream_max_connections",
        typed_config: {
          "@type": `${TYPE_PREFIX}extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig`,
          max_active_downstream_connections: MAX_DOWNSTREAM_CONNECTIONS,
        },
      },
    ],
  },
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
            "more",
          ],
        },
      ],
    },
  ],
}).replace(',"more"', "%s");
