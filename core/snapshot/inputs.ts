import * as z from "zod";
import { digest } from "../common/digest.ts";
import { type KubeObject, type ObjectRef, objectKey, refKey, refOfKey } from "../common/kube-object.ts";
import { ownershipLabels } from "../common/names.ts";
import { ENDPOINT_SLICES, SECRETS } from "../kube/builtin.ts";
import type { Connection } from "../kube/http.ts";
import { nameIn, type Row, type WatchEvent } from "../kube/watch.ts";
import { parentKeysOf } from "../translate/index.ts";
import type { References } from "../translate/model/translation.ts";
import type { ClusterView } from "./cluster-view.ts";
import { Collection, compareVersions } from "./collection.ts";
import { listSlices, slicesOf } from "./endpoints.ts";
import { ReferencedObjects } from "./referenced.ts";
import { fingerprint, isRelevant } from "./relevance.ts";
import { beginReplay, isReplayed } from "./replay.ts";
import { builtinSources, discoverSources, type Source } from "./sources.ts";
import { trim } from "./trim.ts";

const refSchema = z.object({ kind: z.string(), namespace: z.string().optional(), name: z.string() });

/** Which objects a translation was made from. It holds nothing of their content. */
export const inputsSchema = z.object({
  dependencies: z.array(z.string()),
  /** The kinds with too many objects to list. */
  replayed: z.array(z.object({ apiVersion: z.string(), kind: z.string(), plural: z.string() })),
  /** Fingerprints of the objects of those kinds that mattered. An event tells only what an object has become. */
  inUse: z.string(),
  /** Fingerprints of the objects of those kinds whose parent did not exist. They count as problems. */
  strays: z.string().default(""),
  secretNames: z.array(z.string()),
  /** ConfigMaps and trust bundles, which may not be watched. */
  unwatched: z.array(refSchema),
  endpointServices: z.array(refSchema),
});
export type Inputs = z.infer<typeof inputsSchema>;

/** How those objects stood. */
export interface InputVersions {
  /** Of all that is listed or read by name. */
  digest: string;
  /** For each kind that is replayed, the version up to which its changes are known. */
  positions: Record<string, string>;
}

/** Their statuses change all the time, and nothing reads those. */
const RESTLESS_KINDS = new Set(["HorizontalPodAutoscaler", "PodDisruptionBudget"]);

/** A new CRD can change what is read of an object and leave its version alone, so the spec counts where it is read. */
function versionOf(object: KubeObject, source?: Source): unknown[] {
  const { uid, resourceVersion, labels, annotations } = object.metadata;
  if (RESTLESS_KINDS.has(object.kind)) return [uid, labels, annotations, object.spec];
  return [uid, resourceVersion, source && !source.labelSelector ? object.spec : undefined];
}

interface Reading {
  collections: readonly Collection[];
  refused: readonly string[];
  others: readonly KubeObject[];
}

/** Tells an object whose parent does not exist. A parent of a kind that is not listed is taken to exist. */
function strayTest(collections: readonly Collection[], replayed: Inputs["replayed"]): (object: KubeObject) => boolean {
  const listed = new Map<string, Collection>(
    collections.flatMap((each) => {
      const { kind } = each.source.resource;
      return replayed.some((other) => other.kind === kind) ? [] : [[kind, each] as const];
    }),
  );
  const isMissing = (key: string): boolean => {
    const collection = listed.get(refOfKey(key).kind);
    return collection !== undefined && !collection.get(key);
  };
  return (object: KubeObject): boolean => parentKeysOf(object).some(isMissing);
}

function digestOf({ collections, refused, others }: Reading, inputs: Inputs, controllerName: string): string {
  const dependencies = new Set(inputs.dependencies);
  const ours = Object.entries(ownershipLabels(controllerName));
  const line = (object: KubeObject, source?: Source): string =>
    JSON.stringify([objectKey(object), versionOf(object, source)]);
  const isStray = strayTest(collections, inputs.replayed);
  const lines = collections.flatMap((collection) => {
    const { source } = collection;
    const { apiVersion, kind } = source.resource;
    if (inputs.replayed.some((each) => each.kind === kind)) return `${apiVersion} ${kind}`;
    // A view also holds what it has found under a name that it wanted.
    const matters = (object: KubeObject): boolean =>
      source.labelSelector
        ? ours.every(([label, value]) => object.metadata.labels?.[label] === value)
        : isRelevant([object], (key) => dependencies.has(key));
    const objects = [...collection.values()].filter(matters);
    // A kind that has grown is read whole once more, and replayed from then on.
    const heading = `${apiVersion} ${kind} ${isReplayed(collection)}`;
    const strays = [...collection.values()].filter(isStray).map(objectKey);
    return [heading, ...objects.map((object) => line(object, source)), ...strays];
  });
  return digest([...lines, ...refused, ...others.map((object) => line(object))].sort().join("\n"), 32);
}

function collectionsIn(view: ClusterView): Collection[] {
  return view.collections().filter(({ source }) => source.resource.kind !== ENDPOINT_SLICES.kind);
}

export function inputsOf(view: ClusterView, dependencies: readonly string[], references: References): Inputs {
  const isDependency = Set.prototype.has.bind(new Set(dependencies));
  const replayed = collectionsIn(view).filter(isReplayed);
  const inUse = replayed.flatMap((each) => [...each.values()].filter((object) => isRelevant([object], isDependency)));
  const isSecret = ({ kind }: ObjectRef): boolean => kind === SECRETS.kind;
  const resources = replayed.map(({ source }) => source.resource).sort((a, b) => (a.kind < b.kind ? -1 : 1));
  const strays = replayed.flatMap((each) => [...each.values()]).filter(strayTest(collectionsIn(view), resources));
  const fingerprints = (objects: KubeObject[]): string => objects.map(objectKey).map(fingerprint).sort().join(" ");
  return {
    dependencies: [...dependencies],
    replayed: resources,
    inUse: fingerprints(inUse),
    strays: fingerprints(strays),
    secretNames: [...new Set(references.objects.filter(isSecret).map(({ name }) => name))].sort(),
    unwatched: references.objects.filter((ref) => !isSecret(ref)),
    endpointServices: [...references.endpointServices],
  };
}

export function versionsOf(view: ClusterView, inputs: Inputs): InputVersions {
  const collections = collectionsIn(view);
  const unwatched = new Set(inputs.unwatched.map(refKey));
  const reading = {
    collections,
    refused: collections.map(({ source }) => source.resource.kind).filter((kind) => view.refusalOf(kind)),
    others: [
      ...view.referenced.objects().filter((object) => unwatched.has(objectKey(object))),
      ...slicesOf(inputs.endpointServices, view.all(ENDPOINT_SLICES.kind)),
    ],
  };
  const positions = collections.filter(isReplayed).map(({ source, position }) => [source.resource.kind, position]);
  if (inputs.secretNames.length > 0) positions.push([SECRETS.kind, view.referenced.position]);
  return { digest: digestOf(reading, inputs, view.settings.controllerName), positions: Object.fromEntries(positions) };
}

/** Of Wakegate's own objects it reads only the metadata. */
async function readListed(connection: Connection, controllerName: string, inputs: Inputs): Promise<Reading> {
  const refused: string[] = [];
  async function read(source: Source): Promise<Collection> {
    const collection = new Collection(source);
    const { kind } = source.resource;
    if (inputs.replayed.some((each) => each.kind === kind)) return collection;
    const form = source.labelSelector && !RESTLESS_KINDS.has(kind) ? "metadata" : undefined;
    if (await collection.loadIfAllowed(connection, form)) refused.push(kind);
    return collection;
  }
  const unwatched = new ReferencedObjects(connection);
  const [builtin, optional, slices] = await Promise.all([
    Promise.all(builtinSources(controllerName).map(read)),
    discoverSources(connection).then((sources) => Promise.all(sources.map(read))),
    listSlices(connection, inputs.endpointServices),
    unwatched.require(inputs.unwatched),
  ]);
  return { collections: [...builtin, ...optional], refused, others: [...unwatched.objects(), ...slices] };
}

/** The later versions of inputs that have not changed since `known`, or nothing if one may have. It fetches no Secret. */
export async function unchangedSince(
  connection: Connection & { signal: AbortSignal },
  controllerName: string,
  inputs: Inputs,
  known: InputVersions,
): Promise<InputVersions | undefined> {
  const { signal } = connection;
  const isDependency = Set.prototype.has.bind(new Set(inputs.dependencies));
  const inUse = new Set(inputs.inUse.split(" "));
  const secretNames = new Set(inputs.secretNames);
  const matters = (changed: KubeObject | Row): boolean =>
    "rows" in changed
      ? secretNames.has(nameIn(changed as Row))
      : inUse.has(fingerprint(objectKey(changed))) || isRelevant([trim(changed)], isDependency);

  const resources = [...inputs.replayed, ...(secretNames.size > 0 ? [SECRETS] : [])];
  const replays = await Promise.all(
    resources.map(async (resource) => {
      const resourceVersion = known.positions[resource.kind] ?? "";
      const form = resource === SECRETS ? "row" : undefined;
      const end = await beginReplay<KubeObject | Row>(connection, resource, { resourceVersion, form, signal });
      return { kind: resource.kind, resourceVersion, end };
    }),
  );
  const reading = await readListed(connection, controllerName, inputs);
  if (digestOf(reading, inputs, controllerName) !== known.digest) return undefined;

  const present = reading.collections.find(({ source }) => source.resource === SECRETS)?.position ?? "";
  const isStray = strayTest(reading.collections, inputs.replayed);
  const strays = new Set(inputs.strays.split(" "));
  const changesStrays = ({ type, object }: WatchEvent<KubeObject | Row>): boolean =>
    !("rows" in object) && strays.has(fingerprint(objectKey(object))) !== (type !== "DELETED" && isStray(object));
  const positions: InputVersions["positions"] = {};
  for (const { kind, resourceVersion, end } of replays) {
    const events = await end();
    if (!events || events.some((event) => matters(event.object) || changesStrays(event))) return undefined;
    positions[kind] = events.at(-1)?.object.metadata.resourceVersion ?? resourceVersion;
    // A cluster that was restored from a backup is behind the position, and would stay silent.
    if (events.length === 0 && compareVersions(resourceVersion, present) > 0) return undefined;
  }
  return { digest: known.digest, positions };
}
