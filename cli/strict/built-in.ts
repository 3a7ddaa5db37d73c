import * as models from "@kubernetes/client-node/dist/gen/models/all.js";
import type { Schema } from "./schema.ts";

// Kubernetes' own kinds have no CRD. Its client's models give the names and types of their fields, and no limits.

type Model = { getAttributeTypeMap(): { baseName: string; type: string; format: string }[] };

const MODELS = models as unknown as Record<string, Model | undefined>;
const SCALARS: Record<string, string> = { string: "string", Date: "string", boolean: "boolean", number: "integer" };

function schemaOfType(type: string): Schema {
  const item = /^Array<(.*)>$/.exec(type)?.[1];
  const value = /^\{ \[key: string\]: (.*); \}$/.exec(type)?.[1];
  if (item) return { type: "array", items: schemaOfType(item) };
  if (value) return { type: "object", additionalProperties: schemaOfType(value) };
  if (SCALARS[type]) return { type: SCALARS[type] };
  const fields = MODELS[type]?.getAttributeTypeMap();
  if (!fields) return {};
  return {
    type: "object",
    properties: Object.fromEntries(fields.map((each) => [each.baseName, schemaOfType(each.type)])),
  };
}

export const METADATA = schemaOfType("V1ObjectMeta");

/** The versions that are still served, where that is more than v1. */
const VERSIONS: Record<string, string[]> = { ClusterTrustBundle: ["v1", "v1beta1", "v1alpha1"] };

/** By version. */
export function builtInSchemas(kind: string): Map<string, Schema> {
  const schema = schemaOfType(MODELS[`V1${kind}`] ? `V1${kind}` : `V1beta1${kind}`);
  return new Map((VERSIONS[kind] ?? ["v1"]).map((version) => [version, schema]));
}
