import { isIpAddress } from "../model/host-upstreams.ts";
import type { Certificate } from "../model/listener.ts";
import type { Endpoint, Upstream } from "../model/upstreams.ts";
import { upstreamTlsSocket } from "./backend-tls.ts";
import type { EnvoyResource } from "./config.ts";
import { duration, type Json, socketAddress, typed } from "./values.ts";

// The defaults of 1,024 connections and 3 retries would refuse traffic that the backend can take.
const UNLIMITED = 1_000_000;
const CIRCUIT_BREAKERS = {
  thresholds: [
    { max_connections: UNLIMITED, max_pending_requests: UNLIMITED, max_requests: UNLIMITED, max_retries: UNLIMITED },
  ],
};

// A connection to a cluster IP stays with one pod, so new pods get traffic only as connections are replaced.
// One that reaches a limit takes no new requests, and closes after its last one ends.
const CONNECTION_LIMITS = { idle_timeout: "30s", max_connection_duration: "60s", max_requests_per_connection: 1000 };

// Pod addresses go stale while the functions are down. Only a failed connection ejects one, never a response.
const EJECT_UNREACHABLE = {
  split_external_local_origin_errors: true,
  consecutive_local_origin_failure: 1,
  enforcing_consecutive_5xx: 0,
  enforcing_success_rate: 0,
  enforcing_local_origin_success_rate: 0,
  max_ejection_percent: 100,
  base_ejection_time: "10s",
};

// By default Envoy goes back to the ejected pods as soon as they are the majority.
const LAST_RESORT = { healthy_panic_threshold: { value: 1 } };

const BY_DNS = { type: "STRICT_DNS", dns_lookup_family: "V4_PREFERRED", respect_dns_ttl: true };

const PROTOCOL_OPTIONS = {
  http1: protocolOptions({ http_protocol_options: {} }),
  http2: protocolOptions({ http2_protocol_options: { max_concurrent_streams: 100 } }),
};
const ALPN = { http1: ["http/1.1"], http2: ["h2"], stream: [] };

/** The clusters that one Gateway's listeners and routes name. */
export class SiteClusters {
  readonly upstreams = new Set<Upstream>();
  readonly #clientCertificate: Certificate | undefined;
  readonly #added: EnvoyResource[] = [];

  constructor(clientCertificate: Certificate | undefined) {
    this.#clientCertificate = clientCertificate;
  }

  /** Returns the name of the upstream's cluster, which is then part of the configuration. */
  use(upstream: Upstream): string {
    this.upstreams.add(upstream);
    return this.#nameOf(upstream);
  }

  /** For a cluster that is not one upstream's. Its name must tell its content, as a shared proxy keeps one of a name. */
  add(cluster: EnvoyResource): string {
    this.#added.push(cluster);
    return cluster.name;
  }

  render(): EnvoyResource[] {
    const clusters = [...this.upstreams].map((upstream) =>
      renderCluster(this.#nameOf(upstream), upstream, this.#clientCertificate),
    );
    return clusters.concat(this.#added);
  }

  /** Gateways that share a proxy must not share connections that one of them has authenticated. */
  #nameOf({ name, tls }: Upstream): string {
    return tls && this.#clientCertificate ? `${name}/as/${this.#clientCertificate.source}` : name;
  }
}

/** The fields that every cluster has. `endpoints` are Envoy's locality groups. */
export function staticCluster(name: string, endpoints: Json[]): EnvoyResource {
  return {
    name,
    type: "STATIC",
    connect_timeout: "5s",
    per_connection_buffer_limit_bytes: 32_768,
    load_assignment: { cluster_name: name, endpoints },
    circuit_breakers: CIRCUIT_BREAKERS,
  };
}

function renderCluster(
  name: string,
  { protocol, clusterIp, host, pods, tls, hashed, connectTimeoutMs }: Upstream,
  client: Certificate | undefined,
): EnvoyResource {
  const single = clusterIp ?? host;
  const tiers = tls === "invalid" ? [] : [pods, single ? [single] : []].filter((tier) => tier.length > 0);
  const cluster = staticCluster(name, tiers.map(renderTier));
  if (host && !isIpAddress(host.address)) Object.assign(cluster, BY_DNS);
  if (hashed) cluster.lb_policy = "RING_HASH";
  if (connectTimeoutMs) cluster.connect_timeout = duration(connectTimeoutMs);
  if (protocol !== "stream") cluster.typed_extension_protocol_options = PROTOCOL_OPTIONS[protocol];
  if (pods.length > 0) Object.assign(cluster, { outlier_detection: EJECT_UNREACHABLE, common_lb_config: LAST_RESORT });
  if (tls && tls !== "invalid") cluster.transport_socket = upstreamTlsSocket(tls, ALPN[protocol], client);
  return cluster;
}

function renderTier(endpoints: readonly Endpoint[], priority: number): Json {
  return {
    priority,
    lb_endpoints: endpoints.map(({ address, port }) => ({ endpoint: { address: socketAddress(address, port) } })),
  };
}

function protocolOptions(protocol: Json): Json {
  return {
    "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": typed("upstreams.http.v3.HttpProtocolOptions", {
      common_http_protocol_options: CONNECTION_LIMITS,
      explicit_http_config: protocol,
    }),
  };
}
