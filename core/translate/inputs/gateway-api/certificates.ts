import * as z from "zod";
import type { KubeObject } from "../../../common/kube-object.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { Certificate } from "../../model/certificates.ts";
import type { Lookups } from "../../snapshot/backends.ts";
import { loadCertificate } from "../../snapshot/certificates.ts";
import { INVALID_CERTIFICATE } from "../../snapshot/key-pairs.ts";
import { permittedReferent } from "../../snapshot/reference-grants.ts";
import { referenceFields } from "../../values/schemas.ts";
import type { ListenerSpec } from "./gateway-schema.ts";

const CLIENT_REASON = "InvalidClientCertificateRef";

const backendTlsSchema = z.object({
  tls: z.object({ backend: z.object({ clientCertificateRef: z.object(referenceFields("", "Secret")) }) }),
});

export function terminatesTls({ protocol, tls }: ListenerSpec): boolean {
  return protocol === "HTTPS" || (protocol === "TLS" && tls?.mode !== "Passthrough");
}

export function listenerCertificates(
  owner: KubeObject,
  listener: ListenerSpec,
  { index, grants }: Lookups,
): (Certificate | Problem)[] {
  if (!terminatesTls(listener)) return [];
  const refs = listener.tls?.certificateRefs ?? [];
  if (refs.length === 0) {
    return [new Problem(INVALID_CERTIFICATE, "A listener that terminates TLS needs tls.certificateRefs.")];
  }
  return refs.map((ref) => {
    const secret = permittedReferent(owner, ref, { kind: "Secret", otherwise: INVALID_CERTIFICATE }, grants);
    return isProblem(secret) ? secret : loadCertificate(secret, index);
  });
}

/** What a Gateway presents to backends that it reaches over TLS. */
export function clientCertificateOf(
  gateway: KubeObject,
  { index, grants }: Lookups,
): Certificate | Problem | undefined {
  const ref = backendTlsSchema.safeParse(gateway.spec).data?.tls.backend.clientCertificateRef;
  if (!ref) return undefined;
  const secret = permittedReferent(gateway, ref, { kind: "Secret", otherwise: CLIENT_REASON }, grants);
  if (isProblem(secret)) return secret;
  const certificate = loadCertificate(secret, index);
  return isProblem(certificate) ? new Problem(CLIENT_REASON, certificate.message) : certificate;
}
