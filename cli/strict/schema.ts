import { isFields } from "../../core/common/kube-object.ts";

/** The parts of a CRD's OpenAPI schema that are read here. Ajv reads the rest. */
export interface Schema {
  type?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-embedded-resource"?: boolean;
  "x-kubernetes-list-type"?: string;
  "x-kubernetes-list-map-keys"?: string[];
  "x-kubernetes-validations"?: { rule: string; message?: string }[];
  [keyword: string]: unknown;
}

export type Path = readonly (string | number)[];

/** Why an API server would refuse an object. */
export interface Violation {
  path: Path;
  message: string;
}

/** Nothing for a field that the schema does not describe. */
export function schemaOfField({ properties = {}, additionalProperties }: Schema, name: string): Schema | undefined {
  if (Object.hasOwn(properties, name)) return properties[name];
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}

/** A value and all within it, each with its schema. */
export function* nodesOf(schema: Schema, value: unknown, path: Path = []): Generator<[Schema, unknown, Path]> {
  yield [schema, value, path];
  if (Array.isArray(value) && schema.items) {
    for (const [at, item] of value.entries()) yield* nodesOf(schema.items, item, [...path, at]);
  } else if (isFields(value)) {
    for (const [name, field] of Object.entries(value)) {
      const inner = schemaOfField(schema, name);
      if (inner) yield* nodesOf(inner, field, [...path, name]);
    }
  }
}
