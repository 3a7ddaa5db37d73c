import { telemetry } from "../features/telemetry.ts";
import type { Policy } from "../model/policies.ts";
import type { Upstream } from "../model/upstreams.ts";
import { HOLDS_URL } from "../profile/access-log.ts";
import { isTraced, type Tracing } from "../profile/tracing.ts";
import { literally } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";
import { ROUTE_LABELS } from "./metrics.ts";
import { clusterNames, type Site } from "./site.ts";

const NOWHERE = { service: "", protocol: "http2", takesPolicy: false, pods: [] } as const;
const EXPORT_TIMEOUT = "10s";

/** Its name is fixed, and it stays when the collector is missing, so the collector's fate changes no listener. */
export function collectorUpstream(prefix: string, found: Upstream | undefined): Upstream {
  return { ...(found ?? NOWHERE), name: `${prefix}tracing-collector` };
}

/** Fields of a connection manager. */
export function renderTracing(site: Site): Json {
  const { tracing } = site.options;
  if (!isTraced(tracing) || !site.collector) return {};
  const provider = {
    "@type": "type.googleapis.com/envoy.config.trace.v3.OpenTelemetryConfig",
    service_name: tracing.serviceName ?? site.gateway.split("/").reverse().join("."),
    ...exporter(tracing.collector, clusterNames(site)(site.collector)),
    sampler: sampler(tracing),
  };
  return {
    tracing: {
      provider: { name: "envoy.tracers.opentelemetry", typed_config: provider },
      operation: "%ROUTE_NAME%",
      custom_tags: attributes(tracing, site.gateway),
    },
    // Envoy would write its own decision, which the sampler replaces, into the request's id.
    request_id_extension: {
      typed_config: typed("request_id.uuid.v3.UuidRequestIdConfig", { pack_trace_reason: false }),
    },
  };
}

/** In the metadata of a route that the sampler passes over. */
const UNTRACED = "wakegate.untraced";

/** What an entry's routes say of their spans. */
export function routeTracing(policy: Policy | undefined): { fields?: Json; metadata?: Json } {
  const { isUntraced, spanName } = telemetry.in(policy) ?? {};
  if (isUntraced) return { metadata: { filter_metadata: { [UNTRACED]: {} } } };
  return spanName ? { fields: { tracing: { operation: literally(spanName) } } } : {};
}

function exporter({ service, url, protocol }: Tracing["collector"] = {}, cluster: string): Json {
  const written = url ?? `http://${service?.name}:${service?.port}`;
  const [, scheme, authority, path = "/"] = /^(\w+):\/\/([^/]+)(.+)?$/.exec(written) ?? [];
  if (protocol !== "HTTP") {
    return { grpc_service: { envoy_grpc: { cluster_name: cluster, authority }, timeout: EXPORT_TIMEOUT } };
  }
  const uri = `${scheme}://${authority}${path === "/" ? "/v1/traces" : path}`;
  return { http_service: { http_uri: { uri, cluster, timeout: EXPORT_TIMEOUT } } };
}

/**
 * Envoy's own sampling obeys a client's traceparent, and a ratio of trace ids lets the client pick an id that passes.
 * The request's id is random and the proxy's own, and starts with eight hexadecimal digits.
 */
function sampler({ samplingPercent = 100, trustClientSampling }: Tracing): Json {
  const bound = Math.floor((samplingPercent / 100) * 2 ** 32);
  const expr = isSampled(samplingPercent === 100 ? "g" : bound.toString(16).padStart(8, "0"));
  const named = (name: string, type: string, fields: Json): Json => ({
    name: `envoy.tracers.opentelemetry.samplers.${name}`,
    typed_config: typed(`tracers.opentelemetry.samplers.v3.${type}`, fields),
  });
  const own = named("cel", "CELSamplerConfig", { expression: { cel_expr_parsed: { expr } } });
  return trustClientSampling ? named("parent_based", "ParentBasedSamplerConfig", { wrapped_sampler: own }) : own;
}

/**
 * `request.id < BOUND && !(has(xds.route_metadata) && UNTRACED in xds.route_metadata.filter_metadata)` in CEL, which
 * the sampler takes only as a syntax tree.
 */
function isSampled(bound: string): Json {
  let id = 0;
  const call = (name: string, ...args: Json[]): Json => ({ id: ++id, call_expr: { function: name, args } });
  const text = (string_value: string): Json => ({ id: ++id, const_expr: { string_value } });
  const root = (name: string): Json => ({ id: ++id, ident_expr: { name } });
  const select = (operand: Json, field: string, more = {}): Json => ({
    id: ++id,
    select_expr: { operand, field, ...more },
  });
  const hasRoute = select(root("xds"), "route_metadata", { test_only: true });
  const isUntraced = call("@in", text(UNTRACED), select(select(root("xds"), "route_metadata"), "filter_metadata"));
  const isDrawn = call("_<_", select(root("request"), "id"), text(bound));
  return call("_&&_", isDrawn, call("!_", call("_&&_", hasRoute, isUntraced)));
}

/** These replace Envoy's own attributes that hold the query string. */
const WITHOUT_QUERY = {
  "http.url": "%REQ(:scheme)%://%REQ(:authority)%%PATH(NQ:PATH)%",
  "grpc.path": "%CEL(request.headers['content-type'].startsWith('application/grpc') ? request.url_path : '')%",
};

function attributes({ attributes: fixed, requestHeaders = [], includeQuery }: Tracing, gateway: string): Json[] {
  const formats = {
    ...Object.fromEntries(Object.entries(ROUTE_LABELS).map(([name, format]) => [`wakegate.route.${name}`, format])),
    ...(!includeQuery && WITHOUT_QUERY),
  };
  const headers = requestHeaders.filter((name) => includeQuery || !HOLDS_URL.test(name));
  const sources = new Map<string, Json>([
    ...Object.entries({ ...fixed, "wakegate.gateway": gateway }).map(
      ([tag, value]) => [tag, { literal: { value } }] as const,
    ),
    ...headers.map((name) => [`http.request.header.${name.toLowerCase()}`, { request_header: { name } }] as const),
    ...Object.entries(formats).map(([tag, value]) => [tag, { value }] as const),
  ]);
  return [...sources.keys()].sort().map((tag) => ({ tag, ...sources.get(tag) }));
}
