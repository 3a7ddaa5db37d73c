import type { KubeObject, ObjectMeta } from "../../core/common/kube-object.ts";
import { RBAC_GROUP, SERVICE_ACCOUNT, SYSTEM_NAMESPACE, TOKEN_SECRET } from "../../core/common/names.ts";
import { passRights, type Rule, rule } from "../../core/reconcile/rights.ts";
import { installedMetadata } from "./metadata.ts";

export const TOKEN_SECRET_TYPE = "kubernetes.io/service-account-token";
/** The Kubernetes group that an EKS access entry gives to the worker's IAM role. */
export const EKS_GROUP = "wakegate:eks";

const ROLE = "wakegate";
const EKS_ROLE = "wakegate-eks";

export function identity(): KubeObject[] {
  return [
    { apiVersion: "v1", kind: "Namespace", metadata: installedMetadata(SYSTEM_NAMESPACE) },
    {
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: installedMetadata(SERVICE_ACCOUNT, SYSTEM_NAMESPACE),
      automountServiceAccountToken: false,
    },
  ];
}

/** Deleting it revokes the token in it, and every token that is bound to it. */
export function tokenSecret(name: string = TOKEN_SECRET): KubeObject {
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: {
      ...installedMetadata(name, SYSTEM_NAMESPACE),
      annotations: { "kubernetes.io/service-account.name": SERVICE_ACCOUNT },
    },
    type: TOKEN_SECRET_TYPE,
  };
}

/** Lets the worker's IAM identity act as the service account, and do nothing else. */
export function eksImpersonation(): KubeObject[] {
  const metadata = installedMetadata(EKS_ROLE, SYSTEM_NAMESPACE);
  return [
    {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: "Role",
      metadata,
      rules: [{ ...rule("", ["serviceaccounts"], ["impersonate"]), resourceNames: [SERVICE_ACCOUNT] }],
    },
    {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: "RoleBinding",
      metadata,
      roleRef: { apiGroup: RBAC_GROUP, kind: "Role", name: EKS_ROLE },
      subjects: [{ apiGroup: RBAC_GROUP, kind: "Group", name: EKS_GROUP }],
    },
  ];
}

/** A role and its binding to the service account: in one namespace if the metadata names one. */
export function grant(metadata: ObjectMeta, rules: Rule[]): KubeObject[] {
  const kind = metadata.namespace ? "Role" : "ClusterRole";
  return [
    { apiVersion: `${RBAC_GROUP}/v1`, kind, metadata, rules },
    {
      apiVersion: `${RBAC_GROUP}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC_GROUP, kind, name: metadata.name },
      subjects: [{ kind: "ServiceAccount", name: SERVICE_ACCOUNT, namespace: SYSTEM_NAMESPACE }],
    },
  ];
}

/** RBAC cannot select by label, so the write policy narrows these rights to Wakegate's own objects. */
export function permissions(): KubeObject[] {
  return grant(installedMetadata(ROLE), passRights());
}
