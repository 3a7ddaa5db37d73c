import { refOfKey } from "../../common/kube-object.ts";
import { REQUEST_STATS } from "../../delivery/bootstrap.ts";
import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { grpcWeb } from "../features/grpc-web.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { Upstream } from "../model/upstreams.ts";
import { isTraced } from "../profile/tracing.ts";
import { isSplit, upstreamsOf } from "../routing/handling.ts";
import { entriesOf } from "../routing/virtual-hosts.ts";
import { literally } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";
import { comparison } from "./access-logs.ts";
import { clusterNames, type Site } from "./site.ts";

// Envoy's own statistics for a route count only what is sent to a backend, and cannot tell backends apart. So a logger
// counts each request as it ends, under labels that it reads from the route and the cluster.

/** The key, in their metadata, of those labels. */
const LABELS = "wakegate.labels";

export const ROUTE_LABELS = {
  kind: `%METADATA(ROUTE:${LABELS}:kind)%`,
  namespace: `%METADATA(ROUTE:${LABELS}:namespace)%`,
  name: `%METADATA(ROUTE:${LABELS}:name)%`,
};

/** A backend can answer with hundreds of statuses, which must not use up the memory of pods that others share. */
const MAX_COUNTERS = 100_000;
const SWITCHING_PROTOCOLS = 101;

/** Only a status that was sent. Envoy's own operator would call each gRPC-Web call that succeeds UNKNOWN. */
const GRPC_STATUS = `%CEL(${grpcStatusIn("trailers", grpcStatusIn("headers", "''"))})%`;

/** Any other text counts as UNKNOWN. Prometheus drops a pod's whole scrape for one label that is not UTF-8. */
function grpcStatusIn(part: "headers" | "trailers", otherwise: string): string {
  const sent = `response.${part}['grpc-status']`;
  const codes = Array.from({ length: 17 }, (_, code) => `'${code}'`);
  return `'grpc-status' in response.${part} ? (${sent} in [${codes.join()}] ? ${sent} : '2') : (${otherwise})`;
}

/** A logger's filter, which spares other requests the cost of that expression. */
function whereGrpc(isGrpc: boolean): Json {
  const header = { name: "content-type", string_match: { prefix: "application/grpc" }, invert_match: !isGrpc };
  return { header_filter: { header: { ...header, treat_missing_header_as_empty: true } } };
}

/** Entries of a connection manager's `access_log`. */
export function requestMetrics({ options, gateway }: Site): Json[] {
  if (!options.metrics?.enabled) return [];
  const labels = {
    gateway: literally(gateway),
    route_kind: ROUTE_LABELS.kind,
    route_namespace: ROUTE_LABELS.namespace,
    route_name: ROUTE_LABELS.name,
    backend_namespace: `%CLUSTER_METADATA(${LABELS}:namespace)%`,
    backend_service: `%CLUSTER_METADATA(${LABELS}:service)%`,
  };
  const stat = (name: string, more: Json = {}): Json => ({
    name,
    tags: Object.entries({ ...labels, ...more }).map(([tag, value_format]) => ({ name: tag, value_format })),
  });
  // A shared scope outlives a listener that is replaced.
  const scope = { prefix: REQUEST_STATS, sharing_name: gateway, enable_eviction: true, max_counters: MAX_COUNTERS };
  const logger = (filter: Json, stats: Json): Json => ({
    name: "envoy.access_loggers.stats",
    filter,
    typed_config: typed("access_loggers.stats.v3.Config", { stats_scope: scope, ...stats }),
  });
  const counter = (more: Json = {}): Json => ({
    counters: [{ stat: stat("requests_total", { code: "%RESPONSE_CODE%", ...more }), value_fixed: 1 }],
  });
  const duration = { stat: stat("request_duration_milliseconds"), unit: "Milliseconds", value_format: "%DURATION%" };
  return [
    logger(whereGrpc(false), counter()),
    logger(whereGrpc(true), counter({ grpc_status: GRPC_STATUS })),
    // How long a WebSocket stays open is no latency.
    logger({ status_code_filter: comparison("NE", SWITCHING_PROTOCOLS) }, { histograms: [duration] }),
  ];
}

/** Metadata for an entry's routes: what metrics and spans call them. */
export function routeLabels({ source }: HttpEntry, { options }: Site): Json | undefined {
  const isWanted = options.metrics?.enabled || isTraced(options.tracing);
  return isWanted ? { filter_metadata: { [LABELS]: refOfKey(source) } } : undefined;
}

/** Gives each cluster a name that is fit for statistics, and the labels of its backend if a site counts requests. */
export function labelledClusters(clusters: readonly EnvoyResource[], sites: readonly Site[]): EnvoyResource[] {
  const counted = sites.filter(({ options }) => options.metrics?.enabled);
  const upstreams = new Map(counted.flatMap((site) => site.upstreams.map((each) => [clusterNames(site)(each), each])));
  const forBrowsers = new Set(sites.flatMap(grpcWebClusters));
  return clusters.map((cluster) => {
    const { name } = cluster;
    // A dot ends the cluster's part of a statistic's name. No name of an object or a host has an underscore.
    const statName = name.replaceAll(".", "_");
    const upstream = upstreams.get(name);
    return {
      ...(upstream ? withLabels(cluster, backendLabels(upstream)) : cluster),
      ...(statName !== name && { alt_stat_name: statName }),
      ...(forBrowsers.has(name) && withoutCallStats(statName)),
    };
  });
}

function grpcWebClusters(site: Site): string[] {
  return site.ports
    .flatMap(({ hosts = [] }) => hosts.flatMap(entriesOf))
    .filter(({ policy }) => policy?.[grpcWeb.field])
    .flatMap(({ handling }): readonly Handling[] => (isSplit(handling) ? handling : [handling]))
    .flatMap(({ action }) => (action.kind === "forward" ? upstreamsOf(action).map(clusterNames(site)) : []));
}

/** The gRPC-Web filter would keep statistics, for ever, under each path that a client makes up. */
function withoutCallStats(statName: string): Json {
  const prefix = `cluster.${statName.replaceAll(":", "_")}.grpc-web.`;
  return { stats_matcher: { exclusion_list: { patterns: [{ prefix }] } } };
}

function backendLabels({ service: id, host, hop }: Upstream): Json {
  const [namespace, service] = id.split("/");
  return service ? { namespace, service } : { service: hop?.target ?? host?.address ?? "" };
}

function withLabels(cluster: EnvoyResource, labels: Json): EnvoyResource {
  const metadata: { filter_metadata?: Json } = Object(cluster.metadata);
  return { ...cluster, metadata: { ...metadata, filter_metadata: { ...metadata.filter_metadata, [LABELS]: labels } } };
}
