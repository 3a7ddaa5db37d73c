import type { KubeObject } from "./kube-object.ts";

/** By code unit, because a locale's order differs between runtimes. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

export function sortedBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return Array.from(items, (item) => ({ item, key: key(item) }))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ item }) => item);
}

/**
 * Sorts older objects first. Timestamps only resolve to the second, so the name keeps tied objects from swapping
 * between passes. An object from a file has no timestamp yet, so it is the newest.
 */
export function seniority({ metadata }: KubeObject): string {
  return `${metadata.creationTimestamp ?? "~"} ${metadata.namespace}/${metadata.name}`;
}
