import * as z from "zod";
import { objectName } from "../../common/name-formats.ts";
import { namespaceName } from "../../common/names.ts";

const secretRef = z.strictObject({
  namespace: namespaceName.describe("The Secret's namespace."),
  name: objectName.describe("The Secret's name."),
});

/** The fields of a profile's `ingress` that name Secrets for TLS. */
export const ingressTlsFields = {
  defaultCertificate: secretRef.describe(
    "A TLS Secret for clients that send no server name, and for hosts without a certificate of their own. Only for an IngressClass's own proxy.",
  ),
  clientAuthorities: z
    .array(secretRef)
    .max(64)
    .describe("Secrets that an Ingress of any namespace may name in auth-tls-secret. Only ca.crt and ca.crl are read."),
};
