import type { ObjectMeta } from "../../common/kube-object.ts";
import { GATEWAY_GROUP, INGRESS_CLASS_LABEL, ownershipLabels, PROXY_LABEL, SITE_LABEL } from "../../common/names.ts";
import { homeOf, isIngressClass } from "../../common/placement.ts";
import type { ProxyPlan, Role, SitePlan } from "../model/proxies.ts";
import { withoutOurs } from "../snapshot/records.ts";
import { gatewayLabelValue } from "./names.ts";

const GATEWAY_NAME_LABEL = `${GATEWAY_GROUP}/gateway-name`;
const GATEWAY_NAMESPACE_LABEL = "wakegate.dev/gateway-namespace";
type Entries = Record<string, string>;

export function podSelector(plan: ProxyPlan): Entries {
  return { ...ownershipLabels(plan.settings.controllerName), [PROXY_LABEL]: plan.id };
}

/** For an object that serves one Gateway, or with no `site`, all of a shared proxy's. Ours win over the Gateway's. */
export function labelsAndAnnotations(
  plan: ProxyPlan,
  site: SitePlan | undefined,
  ownAnnotations: Entries,
): Pick<ObjectMeta, "labels" | "annotations"> {
  const annotations = { ...site?.infrastructure?.annotations, ...ownAnnotations };
  return {
    labels: { ...(site && siteLabels(plan, site)), ...podSelector(plan) },
    ...(Object.keys(annotations).length > 0 && { annotations }),
  };
}

function siteLabels(plan: ProxyPlan, { id, gateway, infrastructure }: SitePlan): Entries {
  return {
    ...infrastructure?.labels,
    [isIngressClass(gateway) ? INGRESS_CLASS_LABEL : GATEWAY_NAME_LABEL]: gatewayLabelValue(gateway.metadata.name),
    ...(plan.namespace !== homeOf(gateway) && { [GATEWAY_NAMESPACE_LABEL]: homeOf(gateway) }),
    ...(!plan.sole && { [SITE_LABEL]: id }),
  };
}

export function objectMetadata(
  plan: ProxyPlan,
  site: SitePlan | undefined,
  name: string,
  annotations: Entries,
): ObjectMeta {
  return ownedBy(site, { name, namespace: plan.namespace, ...labelsAndAnnotations(plan, site, annotations) });
}

export function ownedBy(site: SitePlan | undefined, metadata: ObjectMeta): ObjectMeta {
  const owner = site?.gateway.metadata;
  // The garbage collector deletes an object whose owner is in another namespace.
  if (owner?.uid === undefined || owner.namespace !== metadata.namespace) return metadata;
  return {
    ...metadata,
    ownerReferences: [
      { apiVersion: `${GATEWAY_GROUP}/v1`, kind: "Gateway", name: owner.name, uid: owner.uid, controller: true },
    ],
  };
}

export function proxyMetadata(plan: ProxyPlan, role: Role, annotations: Entries = {}): ObjectMeta {
  const metadata = objectMetadata(plan, plan.sole, plan.nameOf(role), annotations);
  const held = plan.sole && !plan.sole.infrastructure ? plan.live.get("head")?.metadata : undefined;
  if (!held) return metadata;
  // Nothing can screen the Gateway's labels and annotations now, so those that passed stay.
  const kept = { ...withoutOurs(held.annotations), ...metadata.annotations };
  return {
    ...metadata,
    labels: { ...withoutOurs(held.labels), ...metadata.labels },
    ...(Object.keys(kept).length > 0 && { annotations: kept }),
  };
}
