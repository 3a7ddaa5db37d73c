import { type Fields, isFields, type KubeObject } from "../../common/kube-object.ts";
import { REDACTED } from "../../common/redaction.ts";
import type { FieldChange } from "./schema.ts";

/** These say which entry of a status this is, which its path already does. */
const IDENTITY_FIELDS = new Set(["parentRef", "ancestorRef"]);

const isCondition = (value: Fields): boolean => "lastTransitionTime" in value && "status" in value;

function nameOf(item: unknown): unknown {
  if (!isFields(item)) return undefined;
  const ref = item.parentRef ?? item.ancestorRef;
  if (!isFields(ref)) return isCondition(item) ? item.type : item.name;
  return [ref.namespace, ref.name, ref.sectionName, ref.port].filter(Boolean).join("/");
}

export function fieldPath(parent: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${parent}[${key}]`;
  return parent ? `${parent}.${key}` : key;
}

/** By name where there is one, so that an entry that is added does not seem to change all that follow. */
export function entryPaths(parent: string, list: readonly unknown[]): string[] {
  const taken = new Set<unknown>();
  return list.map((item, position) => {
    const name = nameOf(item);
    const key = typeof name === "string" && !taken.has(name) ? name : position;
    taken.add(name);
    return `${parent}[${key}]`;
  });
}

/** Each plain value as text, by its path. A condition is one value, without its time. */
export function leavesOf(value: unknown, path = "", leaves = new Map<string, string>()): Map<string, string> {
  if (Array.isArray(value)) {
    for (const [position, entry] of entryPaths(path, value).entries()) leavesOf(value[position], entry, leaves);
  } else if (isFields(value) && isCondition(value)) {
    leaves.set(path, `${value.status} (${value.reason}) ${value.message ?? ""}`.trim());
    leavesOf(value.observedGeneration, `${path}.observedGeneration`, leaves);
  } else if (isFields(value)) {
    for (const [key, inner] of Object.entries(value)) {
      if (!IDENTITY_FIELDS.has(key)) leavesOf(inner, fieldPath(path, key), leaves);
    }
  } else if (value !== undefined && value !== null) {
    leaves.set(path, String(value));
  }
  return leaves;
}

export function fieldChanges(before: unknown, after: unknown): FieldChange[] {
  const [old, now] = [leavesOf(before), leavesOf(after)];
  // A condition that comes or goes is one change.
  const isImplied = (path: string): boolean => path.endsWith("].observedGeneration") && old.has(path) !== now.has(path);
  return [...new Set([...old.keys(), ...now.keys()])]
    .filter((path) => old.get(path) !== now.get(path) && !isImplied(path))
    .map((path) => ({ path, before: old.get(path), after: now.get(path) }));
}

/** A proxy's Secret holds its keys, compressed. */
export function masked({ kind }: KubeObject, changes: FieldChange[]): FieldChange[] {
  if (kind !== "Secret") return changes;
  const mask = (value: string | undefined): string | undefined => (value === undefined ? value : REDACTED);
  return changes.map((change) => {
    const { path, before, after } = change;
    return path.startsWith("metadata.") ? change : { path, before: mask(before), after: mask(after) };
  });
}
