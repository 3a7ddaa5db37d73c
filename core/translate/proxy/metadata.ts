import type { ObjectMeta } from "../kube-object.ts";
import { GATEWAY_GROUP, ownershipLabels, PROXY_LABEL } from "../names.ts";
import { gatewayLabelValue } from "./object-names.ts";
import type { ProxyPlan, Role } from "./plan.ts";

const GATEWAY_NAME_LABEL = `${GATEWAY_GROUP}/gateway-name`;

export function podSelector(plan: ProxyPlan): Record<string, string> {
  return { ...ownershipLabels(plan.settings.controllerName), [PROXY_LABEL]: plan.id };
}

export function proxyLabels(plan: ProxyPlan): Record<string, string> {
  return { [GATEWAY_NAME_LABEL]: gatewayLabelValue(plan.gateway.metadata.name), ...podSelector(plan) };
}

export function proxyMetadata(plan: ProxyPlan, role: Role): ObjectMeta {
  const { name, uid } = plan.gateway.metadata;
  const metadata = { name: plan.nameOf(role), namespace: plan.namespace, labels: proxyLabels(plan) };
  if (uid === undefined) return metadata;
  return {
    ...metadata,
    ownerReferences: [{ apiVersion: `${GATEWAY_GROUP}/v1`, kind: "Gateway", name, uid, controller: true }],
  };
}
