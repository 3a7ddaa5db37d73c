import type { KubeObject } from "../../core/common/kube-object.ts";
import {
  DEFAULT_CLASS,
  GATEWAY_GROUP,
  NETWORKING_GROUP,
  SYSTEM_NAMESPACE,
  WAKEGATE_API_VERSION,
  WAKEGATE_GROUP,
} from "../../core/common/names.ts";
import { installedMetadata } from "./metadata.ts";

/** The default classes, and the profile that pins their image so that upgrading Wakegate rolls no proxy. */
export function classes(controllerName: string, image: string): KubeObject[] {
  const profile = { kind: "ProxyProfile", name: DEFAULT_CLASS, namespace: SYSTEM_NAMESPACE };
  return [
    {
      apiVersion: WAKEGATE_API_VERSION,
      kind: profile.kind,
      metadata: installedMetadata(profile.name, profile.namespace),
      spec: { image },
    },
    {
      apiVersion: `${GATEWAY_GROUP}/v1`,
      kind: "GatewayClass",
      metadata: installedMetadata(DEFAULT_CLASS),
      spec: { controllerName, parametersRef: { group: WAKEGATE_GROUP, ...profile } },
    },
    {
      apiVersion: `${NETWORKING_GROUP}/v1`,
      kind: "IngressClass",
      metadata: installedMetadata(DEFAULT_CLASS),
      spec: { controller: controllerName, parameters: { apiGroup: WAKEGATE_GROUP, scope: "Namespace", ...profile } },
    },
  ];
}
