import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import type { HttpListener } from "../model/listeners.ts";
import { http3Port } from "../routing/http3.ts";
import { setHeader } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";
import type { Site, Socket } from "./site.ts";

/** How long a client remembers the offer. One that finds the port closed meanwhile goes back to TCP. */
const OFFER_SECONDS = 86_400;

export const HTTP3_CODEC = { codec_type: "HTTP3", http3_protocol_options: {} };

/** The fields of a virtual host that tell clients of HTTP/3, on the port that the Service has. */
export function offerHttp3(listener: HttpListener, { http3 }: Site): Json {
  if (!http3.has(listener)) return {};
  return { response_headers_to_add: [setHeader("alt-svc", `h3=":${listener.port}"; ma=${OFFER_SECONDS}`)] };
}

/** The field of a filter chain that terminates QUIC. `context` brings in its certificates. */
export function terminateQuic(context: Json): Json {
  const typed_config = typed("transport_sockets.quic.v3.QuicDownstreamTransport", {
    downstream_tls_context: { common_tls_context: context },
    // Whoever overhears a request in early data can send it again.
    enable_early_data: false,
  });
  return { transport_socket: { name: "envoy.transport_sockets.quic", typed_config } };
}

/** The UDP listener beside a TCP one. */
export function quicListener(socket: Socket, filter_chains: Json[]): EnvoyResource {
  const { site, port } = socket;
  const port_value = site.containerPort(http3Port(socket));
  return {
    name: `${site.prefix}quic-port-${port}`,
    address: { socket_address: { protocol: "UDP", address: "0.0.0.0", port_value } },
    udp_listener_config: { quic_options: {} },
    filter_chains,
  };
}
