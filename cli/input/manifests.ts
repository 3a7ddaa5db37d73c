import { Buffer } from "node:buffer";
import * as z from "zod";
import { isReadByTranslate } from "../../core/common/kinds.ts";
import { groupOf, type KubeObject, objectKey } from "../../core/common/kube-object.ts";
import { isProblem, parseOr } from "../../core/common/problem.ts";
import { UsageError } from "../terminal/errors.ts";
import { documentsOf, type Source } from "./documents.ts";
import { whyMistyped } from "./types.ts";

type Path = (string | number)[];

/** Which kinds are kept. */
export type Wanted = (type: Pick<KubeObject, "apiVersion" | "kind">) => boolean;

interface Located {
  object: KubeObject;
  /** `file:line`. */
  place: string;
}

interface Written {
  value: unknown;
  /** `file:line`, of the object or of a field in it. */
  placeOf(field?: Readonly<Path>): string;
}

export interface Manifests {
  objects: KubeObject[];
  warnings: string[];
}

const CLUSTER_SCOPED = new Set(["GatewayClass", "IngressClass", "Namespace", "ClusterTrustBundle"]);
const strings = z.record(z.string(), z.string("Must be a string; put it in quotes"));
const typeSchema = z.looseObject({ apiVersion: z.string("Missing"), kind: z.string("Missing") });
const objectSchema = typeSchema.extend({
  metadata: z.looseObject({
    name: z.string().min(1),
    namespace: z.string().optional(),
    generation: z.int().optional(),
    creationTimestamp: z.string().optional(),
    labels: strings.optional(),
    annotations: strings.optional(),
  }),
  data: strings.optional(),
  stringData: strings.optional(),
});

/** The objects that translate reads, as the API server would store them. A later copy replaces an earlier one. */
export function parseManifests(
  sources: readonly Source[],
  namespace: string,
  isWanted: Wanted = isReadByTranslate,
): Manifests {
  const found = new Map<string, Located>();
  const warnings: string[] = [];
  for (const { value, placeOf } of writtenObjects(sources)) {
    const place = placeOf();
    if (!hasTypeFields(value)) {
      warnings.push(`${place}: skipped, because it has no apiVersion and kind`);
      continue;
    }
    const object = toObject(value, place, namespace, isWanted);
    if (!object) {
      const why = isReadByTranslate(value) ? undefined : whyMistyped(value);
      if (why) warnings.push(`${place}: skipped, because ${why}`);
      continue;
    }
    const key = objectKey(object);
    const earlier = found.get(key);
    if (earlier && JSON.stringify(earlier.object) !== JSON.stringify(object)) {
      warnings.push(`${place}: ${key} replaces the one at ${earlier.place}`);
    }
    found.set(key, { object, place });
  }
  return { objects: [...found.values()].map(({ object }) => object), warnings };
}

/** Each document of the files, and each item of a list, less its nulls. */
export function* writtenObjects(sources: readonly Source[]): Generator<Written> {
  for (const source of sources) {
    for (const document of documentsOf(source)) {
      for (const { value, path } of flatten(withoutNulls(document.value), [])) {
        yield { value, placeOf: (within = []) => `${source.name}:${document.lineOf([...path, ...within])}` };
      }
    }
  }
}

/** Nothing for a kind that is in none. */
export function namespaceFor({ kind, metadata }: KubeObject, defaultNamespace: string): string | undefined {
  return CLUSTER_SCOPED.has(kind) ? undefined : metadata?.namespace || defaultNamespace;
}

/** The API server drops nulls, such as a key with nothing after it. */
export function withoutNulls(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value), (_key, inner: unknown) => inner ?? undefined);
}

/** Opens arrays and lists. The API server leaves the type off a typed list's items. */
export function flatten(value: unknown, path: Path): { value: unknown; path: Path }[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => flatten(item, [...path, index]));
  const { apiVersion, kind, items } = value as Record<string, unknown>;
  if (typeof kind !== "string" || !kind.endsWith("List") || !Array.isArray(items)) return [{ value, path }];
  const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
  return flatten(
    items.map((item) => ({ ...type, ...item })),
    [...path, "items"],
  );
}

/** `toObject` checks that it has them all. */
function hasTypeFields(value: unknown): value is KubeObject {
  return typeof value === "object" && value !== null && ("kind" in value || "metadata" in value);
}

function toObject(value: unknown, place: string, defaultNamespace: string, isWanted: Wanted): KubeObject | undefined {
  const type = parseOr(typeSchema, value, "Invalid");
  if (isProblem(type)) throw new UsageError(`${place}: ${type.message}`);
  if (!isWanted(type)) {
    if (groupOf(type.apiVersion) === "" && isReadByTranslate({ ...type, apiVersion: "gateway.networking.k8s.io/v1" })) {
      throw new UsageError(`${place}: a ${type.kind} needs apiVersion gateway.networking.k8s.io/v1`);
    }
    return undefined;
  }
  const parsed = parseOr(objectSchema, value, "Invalid");
  if (isProblem(parsed)) throw new UsageError(`${place}: ${type.kind}: ${parsed.message}`);
  const { stringData, metadata, ...object } = parsed;
  const { namespace: _given, ...rest } = metadata;
  const namespace = namespaceFor(parsed, defaultNamespace);
  const encoded = Object.entries(stringData ?? {}).map(([key, text]) => [key, Buffer.from(text).toString("base64")]);
  return {
    ...object,
    metadata: namespace === undefined ? rest : { ...rest, namespace },
    ...(stringData && { data: { ...object.data, ...Object.fromEntries(encoded) } }),
  };
}
