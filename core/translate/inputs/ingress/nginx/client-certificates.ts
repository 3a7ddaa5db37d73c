import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import { clientCertificate } from "../../../guards/client-certificate.ts";
import type { ClientCertificate } from "../../../model/guards.ts";
import { authoritiesIn } from "../../../snapshot/authorities.ts";
import type { ObjectIndex } from "../../../snapshot/object-index.ts";
import { parseRevocationLists } from "../../../snapshot/revocation-lists.ts";
import { dataIn } from "../../../snapshot/scope.ts";
import { type Annotations, flag, oneOf, ownSecretName } from "./annotations.ts";

/** nginx sets these, so a backend may trust them. */
export const NGINX_CLIENT_HEADERS = [
  "ssl-client-cert",
  "ssl-client-verify",
  "ssl-client-subject-dn",
  "ssl-client-issuer-dn",
];

/** A check that cannot be made is `closed`, and not left out, because other Ingresses of the host rely on it. */
export type ClientCheck = ClientCertificate | { kind: "closed"; status: number };

const CLOSED: ClientCheck = { kind: "closed", status: 503 };

export function readClientCheck(
  annotations: Annotations,
  namespace: string,
  index: ObjectIndex,
): ClientCheck | undefined {
  const given = annotations.values.has("auth-tls-verify-client");
  const mode = given ? annotations.guarding("auth-tls-verify-client", oneOf("on", "off")) : "on";
  const secret = annotations.text("auth-tls-secret");
  if (mode === "off" || (secret === undefined && !given)) return undefined;
  if (secret === undefined) annotations.refuse("auth-tls-verify-client", "It needs auth-tls-secret.");

  if (annotations.text("auth-tls-verify-depth") !== undefined) {
    annotations.warn("auth-tls-verify-depth", "is ignored. A chain of any length to the authority is valid.");
  }
  if (annotations.optional("auth-tls-pass-certificate-to-upstream", flag)) {
    annotations.warn("auth-tls-pass-certificate-to-upstream", "is ignored. Backends get X-Forwarded-Client-Cert.");
  }
  const subject = annotations.text("auth-tls-match-cn");
  const authorities = annotations.guarding("auth-tls-secret", (text) => {
    const name = ownSecretName(text, namespace);
    return isProblem(name) ? name : loadAuthorities(namespace, name, index);
  });
  if (!mode || authorities === undefined) return CLOSED;
  const check = clientCertificate(authorities, subject);
  if (!isProblem(check)) return check;
  annotations.refuse("auth-tls-match-cn", check.message);
  return CLOSED;
}

function loadAuthorities(namespace: string, name: string, index: ObjectIndex): string | Problem {
  const ref = { kind: "Secret", namespace, name } as const;
  const fault = (predicate: string): Problem => unsupported(`Secret ${namespace}/${name} ${predicate}.`);
  const secret = index.get(ref);
  if (!secret) return fault(index.whyMissing(ref));
  const found = authoritiesIn(secret);
  if ("fault" in found) return fault(found.fault);
  const given = dataIn(secret).get("ca.crl");
  const lists = given ? parseRevocationLists(given) : [];
  // Envoy reads lists among the authorities, and there they count when two Ingresses of a host are compared.
  return lists ? [found, ...lists].map(({ pem }) => pem).join("") : fault("has a ca.crl that is no revocation list");
}
