import { CERTIFICATES_GROUP } from "../../core/common/kinds.ts";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { NAMESPACE_NAME_LABEL, SERVICE_ACCOUNT, SYSTEM_NAMESPACE, TOKEN_SECRET } from "../../core/common/names.ts";
import { rule } from "../../core/reconcile/rights.ts";
import { CERTIFICATE_RENEWAL, CLIENT_SIGNER, REQUEST_ANNOTATION } from "../../functions/fleet/issuing.ts";
import { grant } from "./access.ts";
import { confinement } from "./confinement.ts";
import { installedMetadata } from "./metadata.ts";

const TOKEN_RENEWAL = "wakegate-token-renewal";
const TOKEN_SECRETS = `^${TOKEN_SECRET}(-[0-9a-f]{8})?$`;
const REQUESTS = "certificatesigningrequests";

/** Lets the service account renew its token, but get none that a rotation would fail to revoke. */
export function tokenRenewal(): KubeObject[] {
  const isFor = (resource: string): string => `request.resource.resource == '${resource}'`;
  return [
    ...confinement(installedMetadata(TOKEN_RENEWAL), {
      matchConstraints: {
        namespaceSelector: { matchLabels: { [NAMESPACE_NAME_LABEL]: SYSTEM_NAMESPACE } },
        resourceRules: [
          {
            apiGroups: [""],
            apiVersions: ["v1"],
            resources: ["serviceaccounts/token", "secrets"],
            operations: ["CREATE"],
          },
        ],
      },
      validations: [
        {
          message: "Wakegate's token must be bound to one of its token Secrets.",
          expression: `!(${isFor("serviceaccounts")}) || (dyn(object).spec.?boundObjectRef.?kind.orValue('') == 'Secret' && dyn(object).spec.boundObjectRef.name.matches('${TOKEN_SECRETS}'))`,
        },
        {
          message: "Wakegate may not make a Secret with the name of a token Secret.",
          expression: `!(${isFor("secrets")}) || !dyn(object).metadata.name.matches('${TOKEN_SECRETS}')`,
        },
      ],
    }),
    ...grant(installedMetadata(TOKEN_RENEWAL, SYSTEM_NAMESPACE), [
      { ...rule("", ["serviceaccounts/token"], ["create"]), resourceNames: [SERVICE_ACCOUNT] },
    ]),
  ];
}

/**
 * Lets the service account have one signing request, given in base64, signed again. Whoever may approve requests could
 * become any user, and a policy cannot parse one. So it compares the bytes.
 */
export function certificateRenewal(request: string): KubeObject[] {
  const metadata = installedMetadata(CERTIFICATE_RENEWAL);
  return [
    ...confinement(
      { ...metadata, annotations: { [REQUEST_ANNOTATION]: request } },
      {
        matchConstraints: {
          resourceRules: [
            {
              apiGroups: [CERTIFICATES_GROUP],
              apiVersions: ["v1"],
              resources: [REQUESTS, `${REQUESTS}/approval`],
              operations: ["CREATE", "UPDATE", "DELETE"],
            },
          ],
        },
        validations: [
          {
            message: "Wakegate may ask only for its own certificate.",
            expression: `[dyn(object), dyn(oldObject)].all(o, o == null || o.spec.request == '${request}')`,
          },
        ],
      },
    ),
    ...grant(metadata, [
      rule(CERTIFICATES_GROUP, [REQUESTS], ["create", "get", "delete"]),
      rule(CERTIFICATES_GROUP, [`${REQUESTS}/approval`], ["patch"]),
      { ...rule(CERTIFICATES_GROUP, ["signers"], ["approve"]), resourceNames: [CLIENT_SIGNER] },
      {
        ...rule("admissionregistration.k8s.io", ["validatingadmissionpolicies"], ["get"]),
        resourceNames: [CERTIFICATE_RENEWAL],
      },
    ]),
  ];
}
