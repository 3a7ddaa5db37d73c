import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { socketAddress, typed } from "../../core/translate/xds/messages.ts";
import { startEnvoy } from "./envoy.ts";

const PORT = 10_080;

export interface Http3Connection {
  host: string;
  port: number;
  serverName: string;
  localAddress?: string;
}

function cluster(name: string, { host, port, serverName, localAddress }: Http3Connection) {
  const options = typed("upstreams.http.v3.HttpProtocolOptions", {
    explicit_http_config: { http3_protocol_options: {} },
  });
  return {
    name,
    connect_timeout: "10s",
    load_assignment: {
      cluster_name: name,
      endpoints: [{ lb_endpoints: [{ endpoint: { address: socketAddress(host, port) } }] }],
    },
    ...(localAddress && { upstream_bind_config: { source_address: { address: localAddress, port_value: 0 } } }),
    typed_extension_protocol_options: { "envoy.extensions.upstreams.http.v3.HttpProtocolOptions": options },
    transport_socket: {
      name: "envoy.transport_sockets.quic",
      typed_config: typed("transport_sockets.quic.v3.QuicUpstreamTransport", {
        upstream_tls_context: { sni: serverName },
      }),
    },
  };
}

/** A second Envoy, which passes each request on over one of the named HTTP/3 connections. */
export async function startHttp3Client(connections: Record<string, Http3Connection>) {
  const routes = [{ match: { prefix: "/" }, route: { cluster_header: "x-connection", timeout: "20s" } }];
  const manager = typed("filters.network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "client",
    route_config: { virtual_hosts: [{ name: "all", domains: ["*"], routes }] },
    http_filters: [{ name: "router", typed_config: typed("filters.http.router.v3.Router") }],
  });
  const filter_chains = [{ filters: [{ name: "http", typed_config: manager }] }];
  const { address, stop } = await startEnvoy({
    listeners: [{ name: "client", address: socketAddress("0.0.0.0", PORT), filter_chains }],
    clusters: Object.entries(connections).map(([name, connection]) => cluster(name, connection)),
    routeTables: [],
    secrets: [],
  });

  async function send(connection: string, url: string, more = {}) {
    const { host, pathname: path } = new URL(url);
    const headers = { host, "x-connection": connection, "x-forwarded-proto": "https", ...more };
    const [response] = await once(get({ host: address, port: PORT, path, headers, agent: false }), "response");
    const body = await text(response);
    return { status: response.statusCode, received: response.headers["x-backend"] && JSON.parse(body) };
  }
  return { send, stop };
}
