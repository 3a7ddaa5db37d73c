import pLimit from "p-limit";
import { CERTIFICATES_GROUP } from "../common/kinds.ts";
import { type KubeObject, type ObjectRef, refKey } from "../common/kube-object.ts";
import { isSubdomain } from "../common/name-formats.ts";
import { CONFIG_MAPS, SECRETS } from "../kube/builtin.ts";
import { hasStatus } from "../kube/errors.ts";
import type { Connection } from "../kube/http.ts";
import { get } from "../kube/objects.ts";
import type { Resource } from "../kube/resource.ts";
import { nameIn, type Row, type WatchEvent } from "../kube/watch.ts";
import type { UnreadableReference } from "../translate/model/snapshot.ts";
import { discoverKinds } from "./sources.ts";
import { trim } from "./trim.ts";

interface Fetched {
  ref: ObjectRef;
  object?: KubeObject | undefined;
  refusal?: string;
  /** No object can ever have this name. */
  invalid?: true;
}

export interface KeptReferences {
  position: string;
  fetched: readonly Fetched[];
}

const CONCURRENT_READS = 16;
const FORBIDDEN = "Wakegate is not allowed to read it";

function isSame(a: Fetched, b: Fetched | undefined): boolean {
  const [ours, theirs] = [a.object?.metadata, b?.object?.metadata];
  return ours?.uid === theirs?.uid && ours?.resourceVersion === theirs?.resourceVersion && a.refusal === b?.refusal;
}

/** Users' Secrets, ConfigMaps and trust bundles, which are read one by one and never listed. */
export class ReferencedObjects {
  /** The version of the cluster's Secrets up to which it has every change. */
  position = "";
  readonly #connection: Connection;
  readonly #limit = pLimit(CONCURRENT_READS);
  /** So that a change which is heard of during a read is looked at after it. */
  readonly #inTurn = pLimit(1);
  #trustBundles: Promise<Resource[]> | undefined;
  #fetched = new Map<string, Fetched>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Reads those that are new, and forgets those that are no longer referenced. Returns whether any was new. */
  require(refs: readonly ObjectRef[]): Promise<boolean> {
    return this.#inTurn(async () => {
      const unique = new Map(refs.map((ref) => [refKey(ref), ref]));
      const fresh = [...unique].filter(([key]) => !this.#fetched.has(key)).map(([, ref]) => ref);
      for (const fetched of await this.#readAll(fresh)) this.#fetched.set(refKey(fetched.ref), fetched);
      if (fresh.length === 0) this.#fetched = new Map([...this.#fetched].filter(([key]) => unique.has(key)));
      return fresh.length > 0;
    });
  }

  kept(): KeptReferences {
    return { position: this.position, fetched: [...this.#fetched.values()] };
  }

  /** Takes over what an earlier pass had read. Without the `events` since then, it reads all again. */
  async inherit({ position, fetched }: KeptReferences, events: readonly WatchEvent<Row>[] | undefined): Promise<void> {
    this.#fetched = new Map(fetched.map((each) => [refKey(each.ref), each]));
    if (events) this.position = position;
    await Promise.all(events ? [this.hear(events), this.rereadUnwatched()] : [this.reread()]);
  }

  /** Rereads the Secrets of the names in these events, whatever their namespace. Returns whether any has changed. */
  async hear(events: readonly WatchEvent<Row>[]): Promise<boolean> {
    const names = new Set(events.map(({ object }) => nameIn(object)));
    const changed = await this.reread(({ ref }) => ref.kind === SECRETS.kind && names.has(ref.name));
    this.position = events.at(-1)?.object.metadata.resourceVersion ?? this.position;
    return changed;
  }

  rereadUnwatched(): Promise<boolean> {
    return this.reread(({ ref, refusal }) => ref.kind !== SECRETS.kind || refusal === FORBIDDEN);
  }

  /** Returns whether any has changed. */
  reread(isWanted: (known: Fetched) => boolean = () => true): Promise<boolean> {
    return this.#inTurn(async () => {
      let changed = false;
      for (const fetched of await this.#readAll([...this.#fetched.values()].filter(isWanted).map(({ ref }) => ref))) {
        if (isSame(fetched, this.#fetched.get(refKey(fetched.ref)))) continue;
        this.#fetched.set(refKey(fetched.ref), fetched);
        changed = true;
      }
      return changed;
    });
  }

  /** No event tells when a right is granted. */
  hasForbidden(): boolean {
    return this.#fetched.values().some(({ refusal }) => refusal === FORBIDDEN);
  }

  objects(): KubeObject[] {
    return [...this.#fetched.values()].flatMap(({ object }) => object ?? []);
  }

  unreadable(): UnreadableReference[] {
    return [...this.#fetched.values()].flatMap(({ ref, refusal }) => (refusal ? { ...ref, message: refusal } : []));
  }

  missingSecrets(): string[] {
    return [...this.#fetched].flatMap(([key, { ref, object, invalid }]) =>
      ref.kind === "Secret" && !object && !invalid ? key : [],
    );
  }

  #readAll(refs: ObjectRef[]): Promise<Fetched[]> {
    return this.#limit.map(refs, (ref) => this.#read(ref));
  }

  async #resourceOf(kind: string): Promise<Resource | undefined> {
    if (kind !== "ClusterTrustBundle") return kind === "Secret" ? SECRETS : CONFIG_MAPS;
    this.#trustBundles ??= discoverKinds(this.#connection, CERTIFICATES_GROUP, ["v1", "v1beta1", "v1alpha1"], [kind]);
    return (await this.#trustBundles)[0];
  }

  async #read(ref: ObjectRef): Promise<Fetched> {
    // A signer's trust bundle has colons in its name.
    const isNamed =
      ref.kind === "ClusterTrustBundle"
        ? isSubdomain(ref.name.replaceAll(":", "."))
        : isSubdomain(ref.name) && isSubdomain(ref.namespace ?? "");
    if (!isNamed) return { ref, refusal: "that is not a valid name", invalid: true };
    try {
      const resource = await this.#resourceOf(ref.kind);
      if (!resource) return { ref, refusal: "the cluster does not serve that kind" };
      const object = await get<KubeObject>(this.#connection, resource, ref);
      return { ref, object: object && trim(object) };
    } catch (error) {
      if (hasStatus(error, 403)) return { ref, refusal: FORBIDDEN };
      throw error;
    }
  }
}
