import { ANY_HOST } from "../../../common/hostnames.ts";
import { isIngressClass } from "../../../common/placement.ts";
import { isProblem, Problem } from "../../../common/problem.ts";
import type { ResolvedGateway } from "../../model/gateways.ts";
import type { ResolvedListener } from "../../model/listeners.ts";
import { loadCertificate } from "../../snapshot/certificates.ts";
import type { ObjectIndex } from "../../snapshot/object-index.ts";
import type { SecurePort } from "./secure-port.ts";

/** Takes the connections that no other listener does. On a shared Gateway, that is for its owner to declare. */
export function defaultListener(
  { object, gatewayClass, listeners: [parent] }: ResolvedGateway,
  port: SecurePort,
  index: ObjectIndex,
): ResolvedListener | Problem | undefined {
  const ref = gatewayClass.profile.ingress?.defaultCertificate;
  if (!ref || !parent || !isIngressClass(object)) return undefined;
  const certificate = loadCertificate(ref, index);
  if (isProblem(certificate)) {
    return new Problem(certificate.reason, `The class's default certificate cannot be used: ${certificate.message}`);
  }
  return { ...port.listenerFor(object, "HTTPS", ANY_HOST, parent), certificates: [certificate] };
}
