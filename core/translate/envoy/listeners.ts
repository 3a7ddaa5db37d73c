import { ANY_HOST } from "../model/hostnames.ts";
import type { Listener } from "../model/listener.ts";
import type { EnvoyResource } from "./config.ts";
import { connectionManager } from "./connection-manager.ts";
import { headerOption } from "./rewrites.ts";
import { LISTENER_HEADER } from "./route-tables.ts";
import type { Port } from "./site.ts";
import type { Subscriptions } from "./subscriptions.ts";
import { type Json, socketAddress, typed } from "./values.ts";

const TLS_INSPECTOR = {
  name: "envoy.filters.listener.tls_inspector",
  typed_config: typed("filters.listener.tls_inspector.v3.TlsInspector"),
};

export function renderListener(port: Port, subscriptions: Subscriptions): EnvoyResource {
  const secure = port.listeners.filter(({ certificates }) => certificates.length > 0);
  return {
    name: port.name,
    address: socketAddress("0.0.0.0", port.containerPort),
    per_connection_buffer_limit_bytes: 32_768,
    tcp_keepalive: { keepalive_time: 120, keepalive_interval: 30, keepalive_probes: 4 },
    ...(secure.length > 0
      ? {
          listener_filters: [TLS_INSPECTOR],
          filter_chains: secure.map((listener) => tlsChain(port, listener, subscriptions)),
        }
      : { filter_chains: [{ filters: [connectionManager(port, subscriptions, {})] }] }),
  };
}

function tlsChain(port: Port, { hostname, certificates }: Listener, subscriptions: Subscriptions): Json {
  const stamp = {
    name: "envoy.http.early_header_mutation.header_mutation",
    typed_config: typed("http.early_header_mutation.header_mutation.v3.HeaderMutation", {
      mutations: [{ append: headerOption({ name: LISTENER_HEADER, value: hostname }, "OVERWRITE_IF_EXISTS_OR_ADD") }],
    }),
  };
  return {
    name: hostname,
    ...(hostname !== ANY_HOST && { filter_chain_match: { server_names: [hostname] } }),
    filters: [connectionManager(port, subscriptions, { early_header_mutation_extensions: [stamp] })],
    transport_socket_connect_timeout: "30s",
    transport_socket: {
      name: "envoy.transport_sockets.tls",
      typed_config: typed("transport_sockets.tls.v3.DownstreamTlsContext", {
        common_tls_context: {
          alpn_protocols: ["h2", "http/1.1"],
          // A TLS 1.2 client can use an ECDSA certificate only if its curve is offered.
          tls_params: { tls_minimum_protocol_version: "TLSv1_2", ecdh_curves: ["X25519", "P-256", "P-384", "P-521"] },
          ...subscriptions.certificates(certificates),
        },
      }),
    },
  };
}
