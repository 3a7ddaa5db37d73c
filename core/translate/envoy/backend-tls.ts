import type { Certificate } from "../model/certificates.ts";
import type { BackendTls } from "../model/upstreams.ts";
import { type Json, typed } from "../xds/messages.ts";
import { tlsCertificate } from "./subscriptions.ts";

/** Where the stock image keeps its roots. */
const SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt";

export function upstreamTlsSocket(
  { serverName, verify, client: own, version, ciphers }: Exclude<BackendTls, "invalid">,
  alpn: string[],
  ofGateway: Certificate | undefined,
): Json {
  const client = own ?? ofGateway;
  const validation = verify && {
    trusted_ca: verify.authorities ? { inline_string: verify.authorities } : { filename: SYSTEM_AUTHORITIES },
    match_typed_subject_alt_names: verify.altNames.map(({ type, value }) => ({
      san_type: type,
      matcher: { exact: value },
    })),
  };
  return {
    name: "envoy.transport_sockets.tls",
    typed_config: typed("transport_sockets.tls.v3.UpstreamTlsContext", {
      ...(serverName && { sni: serverName }),
      common_tls_context: {
        // As a client, Envoy stops at TLS 1.2 unless told otherwise.
        tls_params: {
          ...(version === "1.3" && { tls_minimum_protocol_version: "TLSv1_3" }),
          tls_maximum_protocol_version: version === "1.2" ? "TLSv1_2" : "TLSv1_3",
          ...(ciphers && { cipher_suites: ciphers }),
          ecdh_curves: ["X25519", "P-256", "P-384", "P-521"],
        },
        ...(alpn.length > 0 && { alpn_protocols: alpn }),
        ...(validation && { validation_context: validation }),
        ...(client && { tls_certificates: [tlsCertificate(client)] }),
      },
    }),
  };
}
