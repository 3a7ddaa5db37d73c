import { ANY_HOST } from "../../common/hostnames.ts";
import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { guardedChains } from "../guards/addresses.ts";
import type { HttpListener, TlsListener } from "../model/listeners.ts";
import { timeoutsOf } from "../profile/listener-options.ts";
import { ALPN_PROTOCOLS } from "../profile/tls.ts";
import { hostnamesOf, serverNames } from "../routing/ports.ts";
import { type Json, socketAddress, typed } from "../xds/messages.ts";
import { chainsByTrust, fromSenders } from "./client-address.ts";
import { connectionManager } from "./connection-manager.ts";
import { clientCertificateHeader, terminateTls } from "./frontend-tls.ts";
import { HTTP3_CODEC, quicListener, terminateQuic } from "./http3.ts";
import { headerOption } from "./rewrites.ts";
import { LISTENER_HEADER } from "./route-tables.ts";
import type { Socket } from "./site.ts";
import type { Subscriptions } from "./subscriptions.ts";
import { tcpFilters } from "./tcp.ts";
import { renderUdpListener } from "./udp.ts";

const PROXY_PROTOCOL = {
  name: "envoy.filters.listener.proxy_protocol",
  typed_config: typed("filters.listener.proxy_protocol.v3.ProxyProtocol"),
};

/** Below the pod's own limit, so that a flood on one listener leaves room for the others. */
const CONNECTIONS_PER_LISTENER = 40_000;

const TLS_INSPECTOR = {
  name: "envoy.filters.listener.tls_inspector",
  typed_config: typed("filters.listener.tls_inspector.v3.TlsInspector"),
};

/**
 * When only its filter chains change, Envoy keeps the connections of the chains that stay the same. So routes decide
 * nothing outside the chains, and no chain depends on another's route.
 */
export function renderListener(socket: Socket, subscriptions: Subscriptions): EnvoyResource {
  const [first] = socket.listeners;
  if (first?.protocol === "UDP") return renderUdpListener(socket, first.guards);
  const isTls = first?.protocol === "HTTPS" || first?.protocol === "TLS";
  const { options } = socket.site;
  const { downloadSeconds } = timeoutsOf(options);
  const listenerFilters = [
    ...(options.clientAddress?.proxyProtocol ? [PROXY_PROTOCOL] : []),
    ...(isTls ? [TLS_INSPECTOR] : []),
  ];
  return {
    name: socket.name,
    address: socketAddress("0.0.0.0", socket.containerPort),
    per_connection_buffer_limit_bytes: 32_768,
    tcp_keepalive: { keepalive_time: 120, keepalive_interval: 30, keepalive_probes: 4 },
    ...(listenerFilters.length > 0 && { listener_filters: listenerFilters }),
    ...(first?.protocol !== "TCP" && { per_connection_buffer_high_watermark_timeout: `${downloadSeconds}s` }),
    filter_chains: filterChains(socket, subscriptions).map((chain) => fromSenders(limited(chain, socket), options)),
  };
}

/**
 * Nothing unless a listener of the port takes HTTP/3. A host that does not may be reached through a wider listener's
 * chain, and then gets 421 from the route table that both transports share.
 */
export function renderHttp3Listener(socket: Socket, subscriptions: Subscriptions): EnvoyResource[] {
  const { table, listeners, site } = socket;
  const chains = listeners.flatMap((listener) => {
    if (!table || listener.protocol !== "HTTPS" || !site.http3.has(listener)) return [];
    const transport = terminateQuic(subscriptions.certificates(listener.certificates));
    const own = secureChains(socket, table, listener, subscriptions, HTTP3_CODEC, transport);
    return own.map((chain) => limited(chain, socket));
  });
  return chains.length > 0 ? [quicListener(socket, chains)] : [];
}

/** A chain without filters closes its connections at once. */
function limited(chain: Json, { name, site }: Socket): Json {
  const filters = chain.filters as Json[];
  const limit = typed("filters.network.connection_limit.v3.ConnectionLimit", {
    stat_prefix: name,
    max_connections: site.options.limits?.connectionsPerListener ?? CONNECTIONS_PER_LISTENER,
  });
  return filters.length > 0
    ? { ...chain, filters: [{ name: "connection-limit", typed_config: limit }, ...filters] }
    : chain;
}

function filterChains(socket: Socket, subscriptions: Subscriptions): Json[] {
  const { table, listeners } = socket;
  const [first] = listeners;
  if (first?.protocol === "TCP") return guardedChains({ filters: tcpFilters(socket, first.route) }, first.guards);
  if (table && first?.protocol === "HTTP") {
    return chainsByTrust(socket.site.options, (trust) => ({
      filters: [connectionManager(socket, table, subscriptions, trust)],
    }));
  }
  const hostnames = hostnamesOf(listeners);
  return listeners.flatMap((listener): Json[] => {
    if (listener.protocol === "TLS") return tlsChains(socket, listener, hostnames, subscriptions);
    const isSecure = listener.protocol === "HTTPS" && listener.certificates.length > 0;
    return table && isSecure ? httpsChains(socket, table, listener, subscriptions) : [];
  });
}

function httpsChains(
  socket: Socket,
  table: EnvoyResource,
  listener: HttpListener,
  subscriptions: Subscriptions,
): Json[] {
  const { certificates, clients } = listener;
  const { tls } = socket.site.options;
  const context = {
    alpn_protocols: [...new Set(tls?.alpn ?? ALPN_PROTOCOLS)],
    ...subscriptions.certificates(certificates),
  };
  const manager = clients ? clientCertificateHeader(clients) : {};
  const transport = terminateTls(context, tls, clients, listener.declaration.handshake);
  return secureChains(socket, table, listener, subscriptions, manager, transport);
}

/** `manager` has more fields for the connection manager, and `transport` for the chain. */
function secureChains(
  socket: Socket,
  table: EnvoyResource,
  { hostname }: HttpListener,
  subscriptions: Subscriptions,
  manager: Json,
  transport: Json,
): Json[] {
  const stamp = { append: headerOption({ name: LISTENER_HEADER, value: hostname }, "OVERWRITE_IF_EXISTS_OR_ADD") };
  return chainsByTrust(socket.site.options, ({ hops, mutations }) => ({
    name: hostname,
    ...(hostname !== ANY_HOST && { filter_chain_match: { server_names: [hostname] } }),
    filters: [connectionManager(socket, table, subscriptions, { hops, mutations: [...mutations, stamp] }, manager)],
    ...transport,
  }));
}

function tlsChains(
  socket: Socket,
  listener: TlsListener,
  hostnames: ReadonlySet<string>,
  subscriptions: Subscriptions,
): Json[] {
  const { certificates, guards } = listener;
  return [...serverNames(listener, hostnames)].flatMap(([name, route]) => {
    const filters = tcpFilters(socket, route);
    const chain = {
      name,
      filter_chain_match: { transport_protocol: "tls", ...(name !== ANY_HOST && { server_names: [name] }) },
      filters,
      ...(filters.length > 0 &&
        certificates.length > 0 &&
        terminateTls(subscriptions.certificates(certificates), socket.site.options.tls)),
    };
    return guardedChains(chain, guards);
  });
}
