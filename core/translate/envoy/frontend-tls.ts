import type { ClientValidation, Handshake, Revocation } from "../model/listeners.ts";
import {
  DEFAULT_CURVES,
  DEFAULT_MIN_VERSION,
  LEGACY_CIPHERS,
  MODERN_CIPHERS,
  type TlsOptions,
} from "../profile/tls.ts";
import { type Json, typed } from "../xds/messages.ts";

/** Its issuer's key is gone. With it alone, no authority has a list, so Envoy takes no certificate as valid. */
const NOBODYS_LIST = `-----BEGIN X509 CRL-----
MIGVMD0wCgYIKoZIzj0EAwIwETEPMA0GA1UEAwwGbm9ib2R5Fw0yNjEyMjkxMTMy
NTNaFw0yNjEyMzAxMTMyNTNaMAoGCCqGSM49BAMCA0gAMEUCIQCAqtqAq3SrzEpc
JzXpsPK6W12j7jICOj+OY2Pdawjl+QIgNVHbDuevJ+a6VkG9RMzCAq6O7E0cPkxm
Xh6tya2tZhk=
-----END X509 CRL-----
`;

/** The fields of a filter chain that terminates TLS. `context` brings in its certificates. */
export function terminateTls(
  context: Json,
  tls: TlsOptions | undefined,
  clients?: ClientValidation,
  handshake?: Handshake,
): Json {
  return {
    transport_socket_connect_timeout: "30s",
    transport_socket: {
      name: "envoy.transport_sockets.tls",
      typed_config: typed("transport_sockets.tls.v3.DownstreamTlsContext", {
        common_tls_context: {
          tls_params: { ...tlsParameters(tls), ...(handshake?.ciphers && { cipher_suites: handshake.ciphers }) },
          ...context,
          ...(clients && { validation_context: validationContext(clients) }),
        },
        ...(handshake?.prefersClientCiphers && { prefer_client_ciphers: true }),
        ...(clients && {
          require_client_certificate: clients.required,
          // A resumed session skips validation, so it would outlive the client's certificate.
          disable_stateless_session_resumption: true,
          disable_stateful_session_resumption: true,
        }),
      }),
    },
  };
}

function tlsParameters(tls: TlsOptions = {}): Json {
  const { minVersion = DEFAULT_MIN_VERSION, maxVersion, curves = DEFAULT_CURVES } = tls;
  // Envoy's default ciphers all need TLS 1.2.
  const ciphers = tls.ciphers ?? (minVersion < "1.2" ? [...MODERN_CIPHERS, ...LEGACY_CIPHERS] : undefined);
  const protocol = (version: string): string => `TLSv${version.replace(".", "_")}`;
  return {
    tls_minimum_protocol_version: protocol(minVersion),
    ...(maxVersion && { tls_maximum_protocol_version: protocol(maxVersion) }),
    ...(ciphers && { cipher_suites: [...new Set(ciphers)] }),
    ecdh_curves: [...new Set(curves)],
  };
}

/** Inline, so that a change of authorities or lists drains the connections that the old ones let in. */
function validationContext({ authorities, required, revocation, maxIntermediates }: ClientValidation): Json {
  // Envoy then asks for a certificate, and takes none as valid.
  if (!authorities && !required) return { trust_chain_verification: "ACCEPT_UNTRUSTED" };
  // An Ingress's own list must not stand in for one of the profile's that is unreadable.
  const trusted = revocation?.lists === "" ? authorities.replace(/-----BEGIN X509 CRL-----.*/s, "") : authorities;
  return {
    trusted_ca: { inline_string: trusted },
    trust_chain_verification: required ? "VERIFY_TRUST_CHAIN" : "ACCEPT_UNTRUSTED",
    // Envoy counts the trusted certificate too.
    ...(maxIntermediates !== undefined && { max_verify_depth: maxIntermediates + 1 }),
    ...(revocation && revocationFields(revocation)),
  };
}

function revocationFields({ lists, leafOnly }: Revocation): Json {
  return { crl: { inline_string: lists || NOBODYS_LIST }, only_verify_leaf_cert_crl: leafOnly };
}

/**
 * The fields of a connection manager that put the client's certificate in `X-Forwarded-Client-Cert`. Names are left
 * out unless they were verified.
 */
export function clientCertificateHeader({ required }: ClientValidation): Json {
  return {
    forward_client_cert_details: "SANITIZE_SET",
    set_current_client_cert_details: required ? { cert: true, subject: true, uri: true, dns: true } : { chain: true },
  };
}
