import { isDeepStrictEqual } from "node:util";
import { type KubeObject, objectKey } from "../common/kube-object.ts";
import { type ApiError, hasStatus } from "../kube/errors.ts";
import type { Connection } from "../kube/http.ts";
import { list, type ObjectList } from "../kube/list.ts";
import { sleep } from "../kube/sleep.ts";
import { type WatchEvent, watch } from "../kube/watch.ts";
import type { Source } from "./sources.ts";
import { trim } from "./trim.ts";

export type ChangeListener = (before: KubeObject | undefined, after: KubeObject | undefined) => void;

const REWATCH_PAUSE_MS = 250;

const versionOf = (object: KubeObject): string => object.metadata.resourceVersion ?? "";

function isSameVersion(a: KubeObject, b: KubeObject | undefined): boolean {
  return b !== undefined && a.metadata.uid === b.metadata.uid && versionOf(a) === versionOf(b);
}

/** Resource versions are decimal numbers of any length. */
export function compareVersions(a: string, b: string): number {
  return a.length - b.length || Number(a > b) - Number(a < b);
}

/** The earlier object, if it is equal. A version is not enough, since a new CRD changes what is read under the same. */
function reused(object: KubeObject, earlier: KubeObject | undefined): KubeObject {
  return earlier && versionOf(earlier) === versionOf(object) && isDeepStrictEqual(earlier, object) ? earlier : object;
}

/** The objects of one source. Replies and watch events arrive in any order, so the newest version wins. */
export class Collection {
  readonly source: Source;
  /** When it was last listed, in this pass or an earlier one. */
  listedAt = 0;
  readonly #objects = new Map<string, KubeObject>();
  readonly #deletedAt = new Map<string, string>();
  #position = "";
  #listener: ChangeListener | undefined;
  #earlier: Collection | undefined;

  /** It takes over the objects of `earlier` that have not changed, and with them what translate remembers of each. */
  constructor(source: Source, earlier?: Collection) {
    this.source = source;
    this.#earlier = earlier;
  }

  get size(): number {
    return this.#objects.size;
  }

  /** The version up to which it has every change. */
  get position(): string {
    return this.#position;
  }

  get(key: string): KubeObject | undefined {
    return this.#objects.get(key);
  }

  values(): Iterable<KubeObject> {
    return this.#objects.values();
  }

  /** Takes in an object from a reply. */
  put(object: KubeObject): void {
    const key = objectKey(object);
    const known = this.#objects.get(key);
    const floor = known ? versionOf(known) : (this.#deletedAt.get(key) ?? "");
    const order = compareVersions(versionOf(object), floor);
    // An object that lost our label leaves the watch as deleted, at the version that a read still finds.
    if (order > 0 || (order === 0 && !known)) this.#objects.set(key, reused(trim(object), this.#earlier?.get(key)));
  }

  /** Forgets an object that is known to be gone as of its version. */
  drop(object: KubeObject): void {
    const key = objectKey(object);
    const known = this.#objects.get(key);
    if (known && compareVersions(versionOf(known), versionOf(object)) > 0) return;
    this.#objects.delete(key);
    this.#deletedAt.set(key, versionOf(object));
  }

  /** Returns the refusal if the source is optional and may not be listed. */
  async loadIfAllowed(connection: Connection, form?: "metadata"): Promise<ApiError | undefined> {
    try {
      await this.load(connection, form);
      return undefined;
    } catch (error) {
      if (this.source.isOptional && hasStatus(error, 403)) return error;
      throw error;
    } finally {
      this.#earlier = undefined;
    }
  }

  async load(connection: Connection, form?: "metadata"): Promise<void> {
    const { resource, labelSelector } = this.source;
    const { items, resourceVersion } =
      (await this.#listUnchanged(connection)) ??
      (await list<KubeObject>(connection, resource, { labelSelector, form, keep: trim }));
    const listed = new Set(items.map(objectKey));
    for (const [key, known] of this.#objects) {
      if (!listed.has(key) && compareVersions(versionOf(known), resourceVersion) <= 0) this.#observe(known, true);
    }
    for (const item of items) this.#observe(item, false);
    this.#position = resourceVersion;
    this.listedAt = Date.now();
  }

  /** Goes on from an earlier pass, with the events since its position. */
  catchUp(events: readonly WatchEvent<KubeObject>[]): void {
    for (const event of events) this.#hear(event);
    // No reply to that pass can still arrive.
    for (const [key, version] of this.#deletedAt)
      if (compareVersions(version, this.#position) <= 0) this.#deletedAt.delete(key);
  }

  /** Whether both hold the same versions of the same objects. */
  isAt(other: Collection): boolean {
    return (
      this.size === other.size && [...this.#objects].every(([key, object]) => isSameVersion(object, other.get(key)))
    );
  }

  /** Reports changes since the list until `signal` ends it. Rejects if it can neither watch nor list. */
  async follow(connection: Connection, signal: AbortSignal, listener: ChangeListener): Promise<void> {
    this.#listener = listener;
    // The collection may outlive the pass, which must not stay in memory with it.
    signal.addEventListener("abort", () => this.#stopReporting(), { once: true });
    const { resource, labelSelector } = this.source;
    for (;;) {
      let broken = false;
      try {
        const options = { resourceVersion: this.#position, labelSelector, signal };
        for await (const event of watch<KubeObject>(connection, resource, options)) this.#hear(event);
      } catch {
        broken = true;
      }
      await sleep(REWATCH_PAUSE_MS, signal);
      if (broken) await this.load({ ...connection, signal });
    }
  }

  #stopReporting(): void {
    this.#listener = undefined;
  }

  async #listUnchanged(connection: Connection): Promise<ObjectList<KubeObject> | undefined> {
    const { resource, labelSelector, isBulky } = this.source;
    const earlier = this.#earlier;
    if (!isBulky || !earlier) return undefined;
    const listed = await list<KubeObject>(connection, resource, { labelSelector, form: "metadata" });
    const items = listed.items.flatMap((item) => {
      const known = earlier.get(objectKey(item));
      return known && isSameVersion(known, item) ? known : [];
    });
    return items.length === listed.items.length ? { ...listed, items } : undefined;
  }

  #hear({ type, object }: WatchEvent<KubeObject>): void {
    this.#position = versionOf(object);
    this.#observe(object, type === "DELETED");
  }

  #observe(object: KubeObject, deleted: boolean): void {
    const key = objectKey(object);
    const before = this.#objects.get(key);
    if (deleted) this.drop(object);
    else this.put(object);
    const after = this.#objects.get(key);
    if (before !== after) this.#listener?.(before, after);
  }
}
