import * as z from "zod";
import { digest } from "./digest.ts";
import type { KubeObject } from "./kube-object.ts";

export const DEFAULT_CLASS = "wakegate";
export const FIELD_MANAGER = "wakegate";
export const SYSTEM_NAMESPACE = "wakegate-system";
export const SERVICE_ACCOUNT = "wakegate";
export const SERVICE_ACCOUNT_USER = `system:serviceaccount:${SYSTEM_NAMESPACE}:${SERVICE_ACCOUNT}`;
/** The Secret in which Kubernetes keeps the service account's token. */
export const TOKEN_SECRET = "wakegate-token";
export const DOORBELL_WEBHOOK = "wakegate-doorbell";
/** The agent's CronJob or Deployment, and the Secret that holds its way to a fleet. */
export const AGENT = "wakegate-agent";
export const WRITE_POLICY = "wakegate-writes";
export const WAKEGATE_GROUP = "wakegate.dev";
export const WAKEGATE_API_VERSION = `${WAKEGATE_GROUP}/v1alpha1`;
export const NETWORKING_GROUP = "networking.k8s.io";
export const RBAC_GROUP = "rbac.authorization.k8s.io";
export const GATEWAY_GROUP = "gateway.networking.k8s.io";

export const MANAGED_BY_LABEL = "app.kubernetes.io/managed-by";
export const MANAGED_BY = "wakegate";
/** Keeps two installations with different controller names from deleting each other's objects. */
export const CONTROLLER_LABEL = "wakegate.dev/controller";
/** On a proxy's objects and pods; its value identifies the proxy. */
export const PROXY_LABEL = "wakegate.dev/proxy";
/** With the value `endpoints` on a Service, proxies reach its pods directly. */
export const ROUTING_LABEL = "wakegate.dev/routing";
/** Beside a routing label that Wakegate added itself, only so that the doorbell hears of the Service's pods. */
export const LABELLED_BY_LABEL = "wakegate.dev/labelled-by";

export const PROXY_CONTAINER = "envoy";

/** With a proxy's id, the name of its service account, and of the role and binding that let that read its Secrets. */
export const PROXY_ACCOUNT_PREFIX = "wakegate-proxy-";
export const ACCESS_KINDS: readonly string[] = ["ServiceAccount", "Role", "RoleBinding"];

/** Tells a proxy's Secrets apart. */
export const PART_LABEL = "wakegate.dev/part";

/** On a shared proxy's Services: the id of the Gateway. */
export const SITE_LABEL = "wakegate.dev/gateway";

/** On the objects of an IngressClass's own proxy. */
export const INGRESS_CLASS_LABEL = "wakegate.dev/ingress-class";

/** The API server puts it on every namespace. */
export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";

export const SLICE_MANAGER_LABEL = "endpointslice.kubernetes.io/managed-by";

/** The controllers whose EndpointSlices the doorbell hears of only if they are headless or labelled. */
export const SLICE_CONTROLLERS = ["endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"];

export const LOADED_CONDITION = "wakegate.dev/Loaded";

export const MOVING_CONDITION = "wakegate.dev/Moving";
/** On a Gateway whose class has a policy. */
export const CLASS_POLICY_CONDITION = "wakegate.dev/ClassPolicy";

/** On a GatewayClass and its Gateways, in a cluster that holds a FleetPolicy. */
export const FLEET_POLICY_CONDITION = "wakegate.dev/FleetPolicy";

export const namespaceName = z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "Must be a namespace's name");

/** The labels on every object that this controller makes. */
export function ownershipLabels(controllerName: string): Record<string, string> {
  return { [MANAGED_BY_LABEL]: MANAGED_BY, [CONTROLLER_LABEL]: digest(controllerName) };
}

/** Among a translation's dependencies, it stands for all that names the controller with this digest. */
export const controllerKey = (controllerDigest: string): string => `Controller/${controllerDigest}`;

export function isOwned(object: KubeObject, controllerName: string): boolean {
  // A Secret's type cannot change, and the write policy would refuse for ever to delete a token with forged labels.
  if (object.kind === "Secret" && (object.type ?? "Opaque") !== "Opaque") return false;
  // Nor would it let any other account be deleted, whatever labels were copied to it.
  if (ACCESS_KINDS.includes(object.kind) && !object.metadata.name.startsWith(PROXY_ACCOUNT_PREFIX)) return false;
  const labels = object.metadata.labels;
  return labels?.[MANAGED_BY_LABEL] === MANAGED_BY && labels[CONTROLLER_LABEL] === digest(controllerName);
}

/** Holds the signature of a request that a proxy sends to one in another cluster. */
export const HOP_HEADER = "x-wakegate-hop";
