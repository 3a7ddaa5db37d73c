import { isKeptCopy } from "../../common/kept-policies.ts";
import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import { ACCESS_KINDS, isOwned } from "../../common/names.ts";
import { objectsOf } from "../../translate/index.ts";
import type { RenderedProxy } from "../../translate/model/proxies.ts";
import { hashOf, isEqual, project } from "./compare.ts";
import type { Applied } from "./last-applied.ts";

/** Tells a pass without stored state that a field which is no longer wanted is still there. */
export const HASH_ANNOTATION = "wakegate.dev/applied-hash";

export interface ObjectWrite {
  object: KubeObject;
  hash: string;
  live: KubeObject | undefined;
}

export function appliedObject({ object, hash }: ObjectWrite, live: KubeObject): Applied {
  return { desired: hash, live: hashOf(project(live, object)) };
}

/** The write that an object needs, if it has changed since it was last applied or has drifted. */
export function planObject(
  desired: KubeObject,
  live: KubeObject | undefined,
  last: Applied | undefined,
): ObjectWrite | undefined {
  const hash = hashOf(desired);
  const annotations = { ...desired.metadata.annotations, [HASH_ANNOTATION]: hash };
  const write = { object: { ...desired, metadata: { ...desired.metadata, annotations } }, hash, live };
  if (!live) return write;
  const isCurrent = isEqual(project(live, write.object), write.object) || isEqual(last, appliedObject(write, live));
  return isCurrent ? undefined : write;
}

const OWNED_KINDS = new Set([
  "Deployment",
  "Service",
  "Secret",
  "HorizontalPodAutoscaler",
  "PodDisruptionBudget",
  ...ACCESS_KINDS,
]);

export function planDeletions(
  proxies: readonly RenderedProxy[],
  objects: readonly KubeObject[],
  controllerName: string,
): KubeObject[] {
  const wanted = new Set(proxies.flatMap((proxy) => [...objectsOf(proxy).map(objectKey), ...proxy.kept]));
  const isFleets = isKeptCopy(controllerName);
  return objects.filter(
    (object) =>
      OWNED_KINDS.has(object.kind) &&
      isOwned(object, controllerName) &&
      !object.metadata.deletionTimestamp &&
      !isFleets(object) &&
      !wanted.has(objectKey(object)),
  );
}
