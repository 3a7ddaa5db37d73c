import { Buffer } from "node:buffer";
import * as z from "zod";
import { isReadByTranslate } from "../../core/common/kinds.ts";
import { groupOf, type KubeObject, objectKey } from "../../core/common/kube-object.ts";
import { GATEWAY_GROUP } from "../../core/common/names.ts";
import { isProblem, parseOr } from "../../core/common/problem.ts";
import { UsageError } from "../terminal/errors.ts";
import type { Source } from "./documents.ts";
import { whyMistyped } from "./types.ts";
import { type Written, writtenIn } from "./written.ts";

/** Which kinds are kept. */
export type Wanted = (type: Pick<KubeObject, "apiVersion" | "kind">) => boolean;

interface Located {
  object: KubeObject;
  /** `file:line`. */
  place: string;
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

export function parseManifests(sources: readonly Source[], namespace: string, isWanted?: Wanted): Manifests {
  return manifestsOf(writtenIn(sources), namespace, isWanted);
}

/** The objects that translate reads, as the API server would store them. A later copy replaces an earlier one. */
export function manifestsOf(
  written: Iterable<Written>,
  namespace: string,
  isWanted: Wanted = isReadByTranslate,
): Manifests {
  const found = new Map<string, Located>();
  const warnings: string[] = [];
  for (const { value, placeOf } of written) {
    const place = placeOf([]);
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

/** Nothing for a kind that is in none. */
export function namespaceFor({ kind, metadata }: KubeObject, defaultNamespace: string): string | undefined {
  return CLUSTER_SCOPED.has(kind) ? undefined : metadata?.namespace || defaultNamespace;
}

/** `toObject` checks that it has them all. */
function hasTypeFields(value: unknown): value is KubeObject {
  return typeof value === "object" && value !== null && ("kind" in value || "metadata" in value);
}

function toObject(value: unknown, place: string, defaultNamespace: string, isWanted: Wanted): KubeObject | undefined {
  const type = parseOr(typeSchema, value, "Invalid");
  if (isProblem(type)) throw new UsageError(`${place}: ${type.message}`);
  if (!isWanted(type)) {
    const apiVersion = `${GATEWAY_GROUP}/v1`;
    if (groupOf(type.apiVersion) === "" && isReadByTranslate({ ...type, apiVersion })) {
      throw new UsageError(`${place}: a ${type.kind} needs apiVersion ${apiVersion}`);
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
