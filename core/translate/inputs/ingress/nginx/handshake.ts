import { type Problem, unsupported } from "../../../../common/problem.ts";
import type { Handshake } from "../../../model/listeners.ts";
import type { Profile } from "../../../profile/schema.ts";
import { CIPHERS } from "../../../profile/tls.ts";
import { selectCiphers } from "../../../values/cipher-lists.ts";
import { type Annotations, flag, type Parser } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

export function cipherList(allowed: readonly string[] = CIPHERS): Parser<string[]> {
  return (text): string[] | Problem => {
    const ciphers = selectCiphers(text).filter((cipher) => allowed.includes(cipher));
    return ciphers.length > 0 ? ciphers : unsupported("It selects no cipher for TLS 1.2 that the proxy may use.");
  };
}

/** Like a Gateway, an Ingress may narrow the ciphers that its class lists, but not add to them. */
export function readHandshake(annotations: Annotations, { tls }: Profile): Handshake | undefined {
  const ciphers = annotations.optional("ssl-ciphers", cipherList(tls?.ciphers));
  const prefersClientCiphers = annotations.optional("ssl-prefer-server-ciphers", flag) === false;
  if (!ciphers && !prefersClientCiphers) return undefined;
  return { ...(ciphers && { ciphers }), ...(prefersClientCiphers && { prefersClientCiphers }) };
}

export const HANDSHAKE_ROWS: AnnotationRow[] = [
  {
    names: ["ssl-redirect"],
    support: "honoured",
    effect:
      "308 to HTTPS if `spec.tls` lists the host or [has a certificate for it](../ingress.md#tls), except for ACME challenges. On by default.",
    differs: "Only the `spec.tls` of the same namespace's Ingresses counts.",
  },
  {
    names: ["force-ssl-redirect"],
    support: "honoured",
    effect: "308 to HTTPS for any host, except for ACME challenges.",
    differs:
      "Where TLS ends at a load balancer, set `clientAddress.trustedHops` in the profile, or the redirect loops.",
  },
  {
    names: ["ssl-passthrough"],
    support: "honoured",
    effect: "TLS goes to the backend undecrypted. HTTP is redirected, except for a rule for an ACME challenge.",
    differs: "It needs no flag. A wildcard host, or a guard that it would make void, closes the Ingress.",
  },
  {
    names: ["ssl-ciphers"],
    support: "honoured",
    effect: "The host's ciphers for TLS 1.2, as an OpenSSL cipher list.",
    differs:
      "It selects among [the proxy's ciphers](../tls.md#versions-ciphers-and-protocols), or among the class's `tls.ciphers`. The host's certificate must be its namespace's, or the default one.",
  },
  {
    names: ["ssl-prefer-server-ciphers"],
    support: "honoured",
    effect: "With `false`, the client's order of ciphers decides.",
  },
];
