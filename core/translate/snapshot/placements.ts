import { digest } from "../../common/digest.ts";
import { conditionOf, type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { GATEWAY_GROUP, LOADED_CONDITION } from "../../common/names.ts";
import { homeOf, isIngressClass, type Placement, placementKey, placementOf } from "../../common/placement.ts";
import type { PodAnswer } from "../../delivery/status-port.ts";
import type { ParentRef } from "../model/routes.ts";
import type { Snapshot } from "../model/snapshot.ts";
import type { OwnObjects } from "./own-objects.ts";

const AWAY = /^Revision \S+ is loaded by \d+ of \d+ pods in namespace ([-a-z0-9]+)\./;

/** Also the id of its proxy, unless that is shared. */
export function gatewayId(gateway: KubeObject): string {
  return digest(objectKey(gateway));
}

export function sharedId(className: string): string {
  return digest(refKey({ kind: "GatewayClass", name: className }));
}

export function isSharedBy(proxyId: string, className: string): boolean {
  return proxyId === sharedId(className);
}

/** The proxy that a Gateway has in the namespace that its status names. */
export function recordedPlacement(gateway: KubeObject, ours: OwnObjects): Placement | undefined {
  const namespace = recordedNamespace(gateway);
  return namespace === undefined ? undefined : placementIn(namespace, gateway, ours);
}

/** During a change of mode there are two, and the Service tells which has the traffic. */
export function placementIn(namespace: string, gateway: KubeObject, ours: OwnObjects): Placement | undefined {
  const id = gatewayId(gateway);
  const anchor =
    ours.find({ id, namespace }, "service") ??
    ours.objectsOf(id).find(({ metadata }) => metadata.namespace === namespace);
  return anchor && placementOf(anchor);
}

/** Where the status says that the pods run. Nothing if the Gateway has never had any. */
export function recordedNamespace(gateway: KubeObject): string | undefined {
  if (isIngressClass(gateway)) return homeOf(gateway);
  const loaded = conditionOf(gateway.status, LOADED_CONDITION);
  return loaded && (AWAY.exec(String(loaded.message))?.[1] ?? homeOf(gateway));
}

export function gatewayRef({ metadata: { namespace, name } }: KubeObject): ParentRef {
  return { group: GATEWAY_GROUP, kind: "Gateway", namespace, name };
}

export function podsByProxy({ pods = [] }: Pick<Snapshot, "pods">): Map<string, PodAnswer[]> {
  return Map.groupBy(pods, ({ namespace, proxy }) => placementKey({ namespace, id: proxy }));
}
