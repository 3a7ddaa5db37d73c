import { code, linkTo, prose, table } from "./markdown.ts";

/** The part of JSON Schema that CRDs and the OpenAPI document use. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  const?: unknown;
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema | boolean;
  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  "x-kubernetes-int-or-string"?: boolean;
}

function variantsOf({ anyOf, oneOf, allOf }: Schema): Schema[] {
  return anyOf ?? oneOf ?? allOf ?? [];
}

function valuesOf({ additionalProperties }: Schema): Schema | undefined {
  return typeof additionalProperties === "object" ? additionalProperties : undefined;
}

function childrenOf(schema: Schema): Schema[] {
  const { properties = {}, items } = schema;
  return [...Object.values(properties), ...variantsOf(schema), items ?? [], valuesOf(schema) ?? []].flat();
}

function hasFields(schema: Schema): boolean {
  return Boolean(schema.properties) || childrenOf(schema).some(hasFields);
}

/** Whether something inside needs a row of its own. Anything else is spelled out in its parent's type. */
function hasDetail(schema: Schema): boolean {
  if (schema.properties && childrenOf(schema).some(hasFields)) return true;
  return childrenOf(schema).some((child) => child.description || child.default !== undefined || hasDetail(child));
}

function rangeOf({ minimum, maximum }: Schema): string {
  const [least, most] = [minimum, maximum].map((end) =>
    Math.abs(end ?? 0) < Number.MAX_SAFE_INTEGER ? end : undefined,
  );
  if (least === undefined) return most === undefined ? "" : ` up to ${most}`;
  return most === undefined ? ` from ${least}` : ` ${least} to ${most}`;
}

export function typeOf(schema: Schema): string {
  const { $ref, items, maxItems, properties = {}, required = [], type = [] } = schema;
  if ($ref) return linkTo($ref.replace(/.*\//, ""));
  if (schema["x-kubernetes-int-or-string"]) return "integer or string";
  const literals = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (literals) return literals.map((literal) => code(String(literal) || '""')).join(" or ");
  const variants = new Set(variantsOf(schema).map(typeOf));
  if (schema.allOf) variants.delete("any");
  if (variants.size > 0) return [...variants].join(schema.allOf ? " and " : " or ");
  if (items) return `list of ${maxItems ? `up to ${maxItems} ` : ""}${typeOf(items)}`;
  const fields = Object.entries(properties).map(
    ([name, field]) => `${code(required.includes(name) ? name : `${name}?`)}: ${typeOf(field)}`,
  );
  if (fields.length > 0) return hasDetail(schema) ? "object" : `{${fields.join(", ")}}`;
  const values = valuesOf(schema);
  if (values) return `map of ${typeOf(values)}`;
  return schema.format === "date-time" ? "time" : ([type].flat().join(" or ") || "any") + rangeOf(schema);
}

function meaningOf({ description, items, default: fallback }: Schema): string {
  const text = prose(description ?? items?.description ?? "");
  return fallback === undefined ? text : `${text} The default is ${code(JSON.stringify(fallback))}.`.trim();
}

function rowsOf(schema: Schema, path: string): string[][] {
  if (path && !hasDetail(schema)) return [];
  const values = valuesOf(schema);
  return [
    ...Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
      const inner = path ? `${path}.${name}` : name;
      const mark = schema.required?.includes(name) ? "" : "?";
      return [[code(inner + mark), typeOf(field), meaningOf(field)], ...rowsOf(field, inner)];
    }),
    ...variantsOf(schema).flatMap((variant) => rowsOf(variant, path)),
    ...(schema.items ? rowsOf(schema.items, `${path}[]`) : []),
    ...(values ? rowsOf(values, `${path}.*`) : []),
  ];
}

export const NOTATION = "A `?` marks a field that may be absent, and `[]` the items of a list.";

export function fieldTable(schema: Schema, heading = "Field"): string {
  // The variants of a union may share fields.
  const rows = new Map(rowsOf(schema, "").map((row) => [row.join(), row]));
  return table([heading, "Type", "Meaning"], [...rows.values()]);
}
