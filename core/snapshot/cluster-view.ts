import { type KubeObject, type ObjectRef, objectKey, refKey } from "../common/kube-object.ts";
import { installedVersion } from "../common/manifest-version.ts";
import { SYSTEM_NAMESPACE } from "../common/names.ts";
import type { TranslateSettings } from "../common/settings.ts";
import { ENDPOINT_SLICES, PODS, SECRETS } from "../kube/builtin.ts";
import type { ApiError } from "../kube/errors.ts";
import type { Connection } from "../kube/http.ts";
import { get } from "../kube/objects.ts";
import type { Resource } from "../kube/resource.ts";
import type { Snapshot } from "../translate/model/snapshot.ts";
import type { References } from "../translate/model/translation.ts";
import { type ChangeListener, Collection } from "./collection.ts";
import { endpointSource } from "./endpoints.ts";
import type { KeptView } from "./kept-views.ts";
import { ReferencedObjects } from "./referenced.ts";
import { Resumption } from "./resumption.ts";
import { builtinSources, discoverSources, type Source } from "./sources.ts";

export interface Follower {
  signal: AbortSignal;
  onChange: ChangeListener;
  onError(error: unknown): void;
}

/** What a warm function has for a view to start from. */
export interface Warm {
  earlier?: KeptView | undefined;
  /** Whether its large kinds are brought up to date by their changes alone. */
  resumes?: boolean;
}

/** What a pass knows of a cluster: its lists, kept current by the pass's own writes and, if it lingers, by watches. */
export class ClusterView {
  readonly referenced: ReferencedObjects;
  readonly settings: TranslateSettings;
  readonly #connection: Connection;
  readonly #collections = new Map<string, Collection>();
  readonly #watches = new Map<string, AbortController>();
  readonly #refusals = new Map<string, ApiError>();
  #follower: Follower | undefined;
  #checksEndpoints = false;
  /** That of the manifests when the refusals came. */
  #version: number | undefined;

  constructor(connection: Connection, settings: TranslateSettings) {
    this.#connection = connection;
    this.settings = settings;
    this.referenced = new ReferencedObjects(connection);
  }

  /** A list that fails rejects, because a partial view would look like deletions. An optional one may be forbidden. */
  async load({ earlier, resumes = false }: Warm = {}): Promise<void> {
    const resumption = new Resumption(this.#connection, earlier);
    try {
      if (resumes) await resumption.begin();
      const add = (sources: Source[]): Promise<unknown> =>
        Promise.all(sources.filter((source) => !resumption.defers(source)).map((source) => this.#add(source, earlier)));
      await Promise.all([
        discoverSources(this.#connection).then(add),
        add(builtinSources(this.settings.controllerName)),
      ]);
      const secrets = this.#collectionOf(SECRETS.kind);
      // Every referenced Secret is read after this list.
      this.referenced.position = secrets.position;
      const { current, outdated, secretEvents } = await resumption.end(secrets);
      for (const collection of current) this.#collections.set(collection.source.resource.kind, collection);
      await Promise.all([
        ...outdated.map((source) => this.#add(source, earlier)),
        earlier && this.referenced.inherit(earlier.referenced, secretEvents),
      ]);
      this.#version = this.installedVersion();
    } finally {
      resumption.abort();
    }
  }

  /** Lists the custom kinds that are not in view yet, and returns whether there were any. */
  async discover(): Promise<boolean> {
    const sources = (await discoverSources(this.#connection)).filter(
      ({ resource: { kind } }) => !this.#collections.has(kind) || this.#refusals.has(kind),
    );
    await Promise.all(sources.map((source) => this.#add(source)));
    return sources.length > 0;
  }

  /** For the next pass of a warm function. */
  kept(): KeptView {
    const collections = [...this.#collections].filter(([kind]) => kind !== ENDPOINT_SLICES.kind);
    return { collections: new Map(collections), referenced: this.referenced.kept() };
  }

  collections(): Collection[] {
    return [...this.#collections.values()];
  }

  /** Why the objects of a kind are not in view, though the cluster may have some. */
  refusalOf(kind: string): ApiError | undefined {
    return this.#refusals.get(kind);
  }

  noteRefusal(kind: string, refusal: ApiError): void {
    this.#refusals.set(kind, refusal);
  }

  follow(follower: Follower): void {
    this.#follower = follower;
    for (const collection of this.#collections.values()) this.#watch(collection);
  }

  snapshot(): Snapshot {
    const listed = [...this.#collections].flatMap(([kind, collection]) =>
      kind === PODS.kind ? [] : [...collection.values()],
    );
    const referenced = this.referenced
      .objects()
      .filter((object) => !this.#collections.get(object.kind)?.get(objectKey(object)));
    return {
      objects: listed.concat(referenced),
      unreadable: this.referenced.unreadable(),
      hasAllEndpoints: this.#checksEndpoints && !this.#refusals.has(ENDPOINT_SLICES.kind),
      ...(this.#refusals.size > 0 && { unlisted: [...this.#refusals.keys()].sort() }),
    };
  }

  /** Reads what a snapshot turned out to refer to. Returns whether that snapshot lacked any of it. */
  async require({ objects, services, endpointServices }: References): Promise<boolean> {
    const lacked = await Promise.all([
      this.referenced.require(objects),
      this.#listAfterUpgrade(),
      this.#checksEndpoints
        ? this.#requireEndpoints(services, { isOptional: endpointServices.length === 0 })
        : this.#requireEndpoints(endpointServices, { isOptional: false }),
    ]);
    return lacked.includes(true);
  }

  /** Whether the view holds the EndpointSlices of every Service in use from now on, and not only those that traffic needs. */
  checkEndpoints(isWanted: boolean): void {
    this.#checksEndpoints = isWanted;
  }

  serves(kind: string): boolean {
    return this.#collections.has(kind);
  }

  all(kind: string): KubeObject[] {
    return [...(this.#collections.get(kind)?.values() ?? [])];
  }

  get(ref: ObjectRef): KubeObject | undefined {
    return this.#collections.get(ref.kind)?.get(refKey(ref));
  }

  installedVersion(): number | undefined {
    return installedVersion(this.get({ kind: "Namespace", name: SYSTEM_NAMESPACE }));
  }

  positionOf(kind: string): string {
    return this.#collectionOf(kind).position;
  }

  resourceOf(kind: string): Resource {
    return this.#collectionOf(kind).source.resource;
  }

  put(object: KubeObject): void {
    this.#collectionOf(object.kind).put(object);
  }

  drop(object: KubeObject): void {
    this.#collectionOf(object.kind).drop(object);
  }

  /** Reads one object again. That also brings into view a foreign object that holds a name we tried. */
  async refresh(ref: ObjectRef): Promise<void> {
    const known = this.get(ref);
    const fresh = await get<KubeObject>(this.#connection, this.resourceOf(ref.kind), ref);
    if (fresh) this.put(fresh);
    else if (known) this.drop(known);
  }

  #collectionOf(kind: string): Collection {
    const collection = this.#collections.get(kind);
    if (!collection) throw new Error(`the cluster does not serve ${kind}`);
    return collection;
  }

  /** Newer manifests bring rights. Pods that were rolled without them would have to roll again in the next pass. */
  async #listAfterUpgrade(): Promise<boolean> {
    const version = this.installedVersion();
    if (version === this.#version) return false;
    const refused = this.collections().filter(({ source }) => this.#refusals.has(source.resource.kind));
    await Promise.all(refused.map(({ source }) => this.#add(source)));
    this.#version = version;
    return refused.length > 0;
  }

  async #requireEndpoints(services: readonly ObjectRef[], { isOptional }: { isOptional: boolean }): Promise<boolean> {
    const source = endpointSource(services);
    const current = this.#collections.get(ENDPOINT_SLICES.kind);
    const isRefused = this.#refusals.has(ENDPOINT_SLICES.kind);
    if (!source || (isRefused ? isOptional : current && current.source.labelSelector === source.labelSelector))
      return false;
    await this.#add({ ...source, isOptional });
    return true;
  }

  async #add(source: Source, earlier?: KeptView): Promise<void> {
    const { kind } = source.resource;
    const collection = new Collection(source, earlier?.collections.get(kind));
    const refusal = await collection.loadIfAllowed(this.#connection);
    if (refusal) this.noteRefusal(kind, refusal);
    else this.#refusals.delete(kind);
    this.#collections.set(kind, collection);
    this.#watch(collection);
  }

  #watch(collection: Collection): void {
    const { kind } = collection.source.resource;
    if (!this.#follower || this.#refusals.has(kind)) return;
    const { onChange, onError } = this.#follower;
    this.#watches.get(kind)?.abort();
    const replaced = new AbortController();
    this.#watches.set(kind, replaced);
    const signal = AbortSignal.any([this.#follower.signal, replaced.signal]);
    collection.follow(this.#connection, signal, onChange).catch((error: unknown) => {
      if (!signal.aborted) onError(error);
    });
  }
}
