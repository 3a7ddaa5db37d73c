import { NETWORKING_GROUP, RBAC_GROUP } from "../common/names.ts";
import type { Resource } from "./resource.ts";

export const CONFIG_MAPS: Resource = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" };
export const CRON_JOBS: Resource = { apiVersion: "batch/v1", kind: "CronJob", plural: "cronjobs" };
export const DEPLOYMENTS: Resource = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" };
export const ENDPOINT_SLICES: Resource = {
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  plural: "endpointslices",
};
export const NAMESPACES: Resource = { apiVersion: "v1", kind: "Namespace", plural: "namespaces" };
export const PODS: Resource = { apiVersion: "v1", kind: "Pod", plural: "pods" };
export const ROLES: Resource = { apiVersion: `${RBAC_GROUP}/v1`, kind: "Role", plural: "roles" };
export const ROLE_BINDINGS: Resource = { apiVersion: `${RBAC_GROUP}/v1`, kind: "RoleBinding", plural: "rolebindings" };
export const SECRETS: Resource = { apiVersion: "v1", kind: "Secret", plural: "secrets" };
export const SERVICE_ACCOUNTS: Resource = { apiVersion: "v1", kind: "ServiceAccount", plural: "serviceaccounts" };
export const SERVICES: Resource = { apiVersion: "v1", kind: "Service", plural: "services" };
export const AUTOSCALERS: Resource = {
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  plural: "horizontalpodautoscalers",
};
export const DISRUPTION_BUDGETS: Resource = {
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  plural: "poddisruptionbudgets",
};
export const EVENTS: Resource = { apiVersion: "v1", kind: "Event", plural: "events" };
export const DAEMON_SETS: Resource = { apiVersion: "apps/v1", kind: "DaemonSet", plural: "daemonsets" };
export const NETWORK_POLICIES: Resource = {
  apiVersion: `${NETWORKING_GROUP}/v1`,
  kind: "NetworkPolicy",
  plural: "networkpolicies",
};
export const CRDS: Resource = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
};

const ADMISSION_V1 = "admissionregistration.k8s.io/v1";

export const ADMISSION_POLICIES: Resource = {
  apiVersion: ADMISSION_V1,
  kind: "ValidatingAdmissionPolicy",
  plural: "validatingadmissionpolicies",
};
export const ADMISSION_BINDINGS: Resource = {
  apiVersion: ADMISSION_V1,
  kind: "ValidatingAdmissionPolicyBinding",
  plural: "validatingadmissionpolicybindings",
};
export const WEBHOOKS: Resource = {
  apiVersion: ADMISSION_V1,
  kind: "ValidatingWebhookConfiguration",
  plural: "validatingwebhookconfigurations",
};
export const CLUSTER_ROLES: Resource = { apiVersion: `${RBAC_GROUP}/v1`, kind: "ClusterRole", plural: "clusterroles" };
export const CLUSTER_ROLE_BINDINGS: Resource = {
  apiVersion: `${RBAC_GROUP}/v1`,
  kind: "ClusterRoleBinding",
  plural: "clusterrolebindings",
};
