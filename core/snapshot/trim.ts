import { entriesInUse } from "../common/applied-fields.ts";
import { findDroppedFields, LAST_APPLIED_BY_KUBECTL } from "../common/dropped-fields.ts";
import { fieldsOf, type KubeObject, type ObjectMeta } from "../common/kube-object.ts";
import { PROXY_CONTAINER, WAKEGATE_GROUP } from "../common/names.ts";

export function envoyImageOf({ spec }: KubeObject): string | undefined {
  const { containers = [] } = (spec ?? {}) as { containers?: { name: string; image?: string }[] };
  return containers.find(({ name }) => name === PROXY_CONTAINER)?.image;
}

/** Drops the large fields that nothing reads. */
export function trim(object: KubeObject): KubeObject {
  const { managedFields: _, ...metadata }: ObjectMeta & { managedFields?: unknown } = object.metadata;
  if (metadata.annotations?.[LAST_APPLIED_BY_KUBECTL] !== undefined) {
    const { [LAST_APPLIED_BY_KUBECTL]: _copy, ...annotations } = metadata.annotations;
    metadata.annotations = annotations;
  }
  const managedFields = entriesInUse(object);
  if (managedFields.length > 0) Object.assign(metadata, { managedFields });
  const droppedFields = object.apiVersion.startsWith(`${WAKEGATE_GROUP}/`) ? findDroppedFields(object) : [];
  if (droppedFields.length > 0) Object.assign(metadata, { droppedFields });
  if (object.kind !== "Pod") return { ...object, metadata };
  const image = envoyImageOf(object);
  const { serviceAccountName } = fieldsOf(object.spec);
  return { ...object, metadata, spec: image && { serviceAccountName, containers: [{ name: PROXY_CONTAINER, image }] } };
}
