import type { Collection } from "./collection.ts";
import type { KeptReferences } from "./referenced.ts";

/** What a pass that has ended knew of its cluster. */
export interface KeptView {
  collections: ReadonlyMap<string, Collection>;
  referenced: KeptReferences;
}

/** With what translate remembers of them, these take about 60 MB. */
const MOST_OBJECTS = 10_000;

function sizeOf({ collections, referenced }: KeptView): number {
  return collections.values().reduce((sum, { size }) => sum + size, referenced.fetched.length);
}

/** The views of the clusters that a warm function has served last. */
export class KeptViews {
  readonly #views = new Map<string, { view: KeptView; size: number }>();
  #size = 0;

  /** The view is then the caller's alone, and is lost unless that keeps it again. */
  take(clusterId: string): KeptView | undefined {
    const kept = this.#views.get(clusterId);
    this.#views.delete(clusterId);
    this.#size -= kept?.size ?? 0;
    return kept?.view;
  }

  keep(clusterId: string, view: KeptView): void {
    this.take(clusterId);
    const size = sizeOf(view);
    if (size > MOST_OBJECTS) return;
    this.#views.set(clusterId, { view, size });
    this.#size += size;
    for (const oldest of this.#views.keys()) if (this.#size > MOST_OBJECTS) this.take(oldest);
  }
}
