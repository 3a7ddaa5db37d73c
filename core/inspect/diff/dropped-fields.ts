import { fieldsOf, isFields } from "../../common/kube-object.ts";
import { entryPaths, fieldPath, leavesOf } from "./fields.ts";
import type { FieldChange } from "./schema.ts";

/** The API server fills in a key that has a default, such as a port's protocol. */
function positionOf(list: unknown, key: Record<string, unknown>): number {
  const hasKey = (item: unknown): boolean =>
    isFields(item) && Object.entries(key).every(([name, value]) => (item[name] ?? value) === value);
  return Array.isArray(list) ? list.findIndex(hasKey) : -1;
}

/** What an apply of `desired` removes: the fields that the last one set, by its `fieldsV1`, and this one lacks. */
export function droppedFields(owned: unknown, live: unknown, desired: unknown, path = ""): FieldChange[] {
  const steps = Object.entries(fieldsOf(owned)).filter(([step]) => step !== ".");
  if (steps.length === 0) {
    return desired === undefined ? [...leavesOf(live, path)].map(([at, before]) => ({ path: at, before })) : [];
  }
  return steps.flatMap(([step, inner]) => {
    const name = step.slice(2);
    if (step.startsWith("f:") && isFields(live)) {
      return droppedFields(inner, live[name], isFields(desired) ? desired[name] : undefined, fieldPath(path, name));
    }
    if (!step.startsWith("k:") || !Array.isArray(live)) return [];
    const key = JSON.parse(name);
    const at = positionOf(live, key);
    const wanted = Array.isArray(desired) ? desired[positionOf(desired, key)] : undefined;
    return droppedFields(inner, live[at], wanted, entryPaths(path, live)[at]);
  });
}
