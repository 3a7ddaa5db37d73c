import { TYPE_PREFIX } from "./envoy-config.ts";

// The loader has no TLS, so it reaches the API server through a listener on the pod's loopback. The listener adds no
// credentials. The loader fills in each `@word`.

export const API_PORT = 61022;

const NAME = "_api";

const listener = {
  name: NAME,
  stat_prefix: NAME,
  address: { socket_address: { address: "@loopback", port_value: API_PORT } },
  // A proxy at its limit of connections or memory must still take changes.
  ignore_global_conn_limit: true,
  bypass_overload_manager: true,
  enable_reuse_port: false,
  filter_chains: [
    {
      filters: [
        {
          name: "envoy.filters.network.tcp_proxy",
          typed_config: {
            "@type": `${TYPE_PREFIX}extensions.filters.network.tcp_proxy.v3.TcpProxy`,
            stat_prefix: NAME,
            cluster: NAME,
            // Longer than a watch lasts. It ends a reply that stops halfway.
            idle_timeout: "75s",
          },
        },
      ],
    },
  ],
};

function wayThrough(discovery: object, kindOfHost: "IP_ADDRESS" | "DNS"): object {
  const tls = {
    "@type": `${TYPE_PREFIX}extensions.transport_sockets.tls.v3.UpstreamTlsContext`,
    ...(kindOfHost === "DNS" && { sni: "@host" }),
    common_tls_context: {
      tls_params: { tls_maximum_protocol_version: "TLSv1_3" },
      validation_context: {
        trusted_ca: { filename: "@account/ca.crt" },
        // The same authority may sign for kubelets and users.
        match_typed_subject_alt_names: [{ san_type: kindOfHost, matcher: { exact: "@host" } }],
      },
    },
  };
  const address = { socket_address: { address: "@host", port_value: "@port" } };
  const cluster = {
    name: NAME,
    ...discovery,
    connect_timeout: "5s",
    load_assignment: { cluster_name: NAME, endpoints: [{ lb_endpoints: [{ endpoint: { address } }] }] },
    transport_socket: { name: "envoy.transport_sockets.tls", typed_config: tls },
  };
  return { static_resources: { listeners: [listener], clusters: [cluster] } };
}

/** Added to the bootstrap where Kubernetes gives pods the API server's address. */
export const API_BY_ADDRESS = wayThrough({}, "IP_ADDRESS");

/** The same where it gives them a name. Envoy starts without waiting for that. */
export const API_BY_NAME = wayThrough(
  {
    wait_for_warm_on_init: false,
    cluster_type: {
      name: "envoy.cluster.dns",
      typed_config: {
        "@type": `${TYPE_PREFIX}extensions.clusters.dns.v3.DnsCluster`,
        dns_lookup_family: "V4_PREFERRED",
        dns_refresh_rate: "30s",
        dns_failure_refresh_rate: { base_interval: "1s", max_interval: "30s" },
      },
    },
  },
  "DNS",
);
