import { conditionOf, type KubeObject } from "../../common/kube-object.ts";
import { homeOf } from "../../common/placement.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { ownObjectsIn } from "../snapshot/own-objects.ts";
import { gatewayId, recordedNamespace, recordedPlacement } from "../snapshot/placements.ts";
import { type ClassRecord, classRecordOf, listenerOptionsOf } from "../snapshot/records.ts";
import { isShapedByClass } from "./shaped-proxy.ts";

/** What a Gateway's running proxy tells of the class that it was made under. */
export interface RunningProxy {
  record: ClassRecord | undefined;
  hadProfile: boolean;
  hasService: boolean;
}

/** Nothing if the Gateway or IngressClass has no proxy. Files hold no running proxy. */
export function runningProxyOf(gateway: KubeObject, index: ObjectIndex): RunningProxy | undefined {
  if (index.snapshot.offline) return undefined;
  const ours = ownObjectsIn(index);
  const placement = recordedPlacement(gateway, ours);
  if (!placement) return undefined;
  const record = classRecordOf(ours.find(placement, "head"));
  return {
    record,
    hadProfile: record ? record.profile !== undefined : isShapedByClass(gateway, placement, ours, index),
    hasService: ours.find({ ...placement, id: gatewayId(gateway) }, "service") !== undefined,
  };
}

/** What a Gateway's running proxy remembers of its settings for traffic. A shared proxy keeps them on the Service. */
export function recordedOptionsOf(
  gateway: KubeObject,
  index: ObjectIndex,
  placement = recordedPlacement(gateway, ownObjectsIn(index)),
): ListenerOptions {
  const ours = ownObjectsIn(index);
  const id = gatewayId(gateway);
  const record = placement && ours.find({ ...placement, id }, placement.id === id ? "head" : "service");
  return listenerOptionsOf(undefined, record);
}

/** Only of a proxy outside the Gateway's namespace, where its owner cannot edit it. No other may decide for others. */
export function trustedProxyOf(gateway: KubeObject, index: ObjectIndex): RunningProxy | undefined {
  return recordedNamespace(gateway) === homeOf(gateway) ? undefined : runningProxyOf(gateway, index);
}

/** A proxy that was made under another class tells nothing of this one. */
export function under(className: string, running: RunningProxy | undefined): RunningProxy | undefined {
  return (running?.record?.name ?? className) === className ? running : undefined;
}

/** A class's status says this, and the next pass reads it back. */
export const ON_DEFAULTS = "Wakegate serves this class with the default settings.";

/** Whether a class had a profile when its status was written, if that tells. Only administrators can write there. */
export function statusNamesProfile({ status }: KubeObject): boolean | undefined {
  const message = String(conditionOf(status, "Accepted")?.message);
  if (message === ON_DEFAULTS) return false;
  return /ProxyProfile \S+\/\S+/.test(message) || undefined;
}
