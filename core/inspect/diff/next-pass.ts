import { uniqueBy } from "../../common/collections.ts";
import { fieldsOf, type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { FIELD_MANAGER } from "../../common/names.ts";
import { project } from "../../reconcile/plan/compare.ts";
import { planDeletions, planObject } from "../../reconcile/plan/objects.ts";
import { needsWrite } from "../../reconcile/plan/statuses.ts";
import { objectsOf } from "../../translate/index.ts";
import type { Manager } from "../subject/applied.ts";
import type { Inspected } from "../subject/open.ts";
import type { Subject } from "../subject/subject.ts";
import { droppedFields } from "./dropped-fields.ts";
import { fieldChanges, masked } from "./fields.ts";
import type { FieldChange, Write } from "./schema.ts";

/** `desired` lacks the plan's hash annotation, which `sent` has and which would only repeat the other changes. */
function updatedFields(live: KubeObject, desired: KubeObject, sent: KubeObject, managers: Manager[]): FieldChange[] {
  const ours = managers.find(({ manager, operation }) => manager === FIELD_MANAGER && operation === "Apply");
  const all = [...fieldChanges(project(live, desired), desired), ...droppedFields(ours?.fieldsV1, live, sent)];
  const changes = uniqueBy(all, ({ path }) => path);
  return masked(desired, changes.length > 0 ? changes : fieldChanges(project(live, sent), sent));
}

/** The writes that a pass plans from this model, by the pass's own rules. */
export async function nextPassWrites(inspected: Inspected, { settings, lastApplied }: Subject): Promise<Write[]> {
  const { objects } = inspected.index.snapshot;
  const { proxies, statuses } = inspected.translation;
  const seen = new Map(objects.map((object) => [objectKey(object), object]));

  const planned = proxies.flatMap(objectsOf).flatMap((desired) => {
    const key = objectKey(desired);
    const write = planObject(desired, seen.get(key), lastApplied?.objects.get(key));
    return write ? { key, desired, sent: write.object, live: write.live } : [];
  });
  const managers = await inspected.managersOf(planned.flatMap(({ live }) => live ?? []));
  const applies = planned.map(({ key, desired, sent, live }): Write => {
    if (!live) return { object: key, action: "create", fields: [] };
    return { object: key, action: "update", fields: updatedFields(live, desired, sent, managers.get(key) ?? []) };
  });

  const deletions = planDeletions(proxies, objects, settings.controllerName).map(
    (live): Write => ({ object: objectKey(live), action: "delete", fields: [] }),
  );

  const patches = statuses.flatMap(({ object, status }): Write[] => {
    const key = refKey(object);
    const live = seen.get(key);
    if (!live || !needsWrite({ live, status }, lastApplied?.statuses.get(key))) return [];
    const stored = fieldsOf(live.status);
    const fields = fieldChanges({ status: stored }, { status: { ...stored, ...status } });
    return [{ object: key, action: "status", fields }];
  });
  return [...applies, ...deletions, ...patches];
}
