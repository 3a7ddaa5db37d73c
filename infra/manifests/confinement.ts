import type { KubeObject, ObjectMeta } from "../../core/common/kube-object.ts";
import { SERVICE_ACCOUNT_USER } from "../../core/common/names.ts";
import { installedMetadata } from "./metadata.ts";

const API_VERSION = "admissionregistration.k8s.io/v1";

interface Limits {
  matchConstraints: object;
  variables?: object[];
  validations: { message: string; expression: string }[];
}

/** An admission policy, with its binding, that judges only the service account's requests. */
export function confinement(metadata: ObjectMeta, { matchConstraints, variables, validations }: Limits): KubeObject[] {
  return [
    {
      apiVersion: API_VERSION,
      kind: "ValidatingAdmissionPolicy",
      metadata,
      spec: {
        failurePolicy: "Fail",
        matchConstraints,
        matchConditions: [
          { name: "by-wakegate", expression: `request.userInfo.?username.orValue('') == '${SERVICE_ACCOUNT_USER}'` },
        ],
        ...(variables && { variables }),
        validations: validations.map((validation) => ({ ...validation, reason: "Forbidden" })),
      },
    },
    {
      apiVersion: API_VERSION,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: installedMetadata(metadata.name),
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    },
  ];
}
