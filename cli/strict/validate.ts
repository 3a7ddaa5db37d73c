import { isIPv4, isIPv6 } from "node:net";
import { Ajv, type ErrorObject } from "ajv";
import { RE2JS } from "re2js";
import { memoize } from "../../core/common/collections.ts";
import { isFields } from "../../core/common/kube-object.ts";
import { brokenRules } from "./rules.ts";
import { nodesOf, type Path, type Schema, schemaOfField, type Violation } from "./schema.ts";

/** The API server's patterns are Go's, and must take linear time here too. */
const regExp = Object.assign(
  (pattern: string) => {
    const compiled = RE2JS.compile(pattern);
    return { test: (text: string): boolean => compiled.matcher(text).find(), toString: (): string => pattern };
  },
  { code: "re2js" },
);

const ajv = new Ajv({
  allErrors: true,
  strict: false,
  logger: false,
  validateSchema: false,
  code: { regExp, optimize: false },
  formats: {
    // Go allows zeros in front, and no zone.
    ipv4: (text: string): boolean => isIPv4(text.replace(/\b0+(?=\d)/g, "")),
    ipv6: (text: string): boolean => isIPv6(text) && !text.includes("%"),
    int32: { type: "number", validate: (number: number): boolean => number >= -(2 ** 31) && number < 2 ** 31 },
  },
});

function asJsonSchema(key: string, node: unknown): unknown {
  // Nulls were dropped before, and Ajv refuses the flag on a field of any type.
  if (key === "nullable" && typeof node === "boolean") return undefined;
  if (!isFields(node)) return node;
  if (node["x-kubernetes-int-or-string"] === true) return { ...node, type: ["integer", "string"] };
  // OpenAPI 3.0 has a flag beside `minimum`, where JSON Schema has a number of its own.
  if (typeof node.exclusiveMinimum !== "boolean" && typeof node.exclusiveMaximum !== "boolean") return node;
  const bound = (flag: unknown, value: unknown): unknown => (flag === true ? value : undefined);
  return {
    ...node,
    exclusiveMinimum: bound(node.exclusiveMinimum, node.minimum),
    exclusiveMaximum: bound(node.exclusiveMaximum, node.maximum),
  };
}

const compile = memoize((schema: Schema) => ajv.compile(JSON.parse(JSON.stringify(schema, asJsonSchema))));

function violationOf({ instancePath, keyword, params, message = keyword }: ErrorObject): Violation {
  const steps = instancePath.split("/").slice(1);
  const path = steps.map((step) =>
    /^\d+$/.test(step) ? Number(step) : step.replaceAll("~1", "/").replaceAll("~0", "~"),
  );
  if (keyword === "required") return { path: [...path, params.missingProperty], message: "is required" };
  if (keyword === "enum") return { path, message: `must be one of ${params.allowedValues.join(", ")}` };
  return { path, message: message.replace("NOT", "not") };
}

function unknownFields(schema: Schema, value: unknown, path: Path): Violation[] {
  const isOpen = schema["x-kubernetes-preserve-unknown-fields"] || schema.additionalProperties;
  if (!isFields(value) || schema.type !== "object" || isOpen) return [];
  const implied = schema["x-kubernetes-embedded-resource"] ? ["apiVersion", "kind", "metadata"] : [];
  return Object.keys(value).flatMap((name) =>
    schemaOfField(schema, name) || implied.includes(name)
      ? []
      : { path: [...path, name], message: "is not a known field" },
  );
}

function repeatedItems(schema: Schema, value: unknown, path: Path): Violation[] {
  const { "x-kubernetes-list-type": type = "atomic", "x-kubernetes-list-map-keys": keys } = schema;
  if (!Array.isArray(value) || type === "atomic") return [];
  const seen = new Set<string>();
  return value.flatMap((item, at) => {
    const identity = JSON.stringify(keys && isFields(item) ? keys.map((key) => item[key]) : item);
    const message = `repeats ${keys ? `the ${keys.join(" and ")} of ` : ""}an earlier item`;
    return seen.size === seen.add(identity).size ? { path: [...path, at], message } : [];
  });
}

/** Ajv's own come too late for a `oneOf` beside them. */
function fillDefaults(schema: Schema, object: unknown): void {
  for (const [{ properties = {} }, value] of nodesOf(schema, object)) {
    for (const [name, field] of Object.entries(properties)) {
      if (isFields(value) && field.default !== undefined) value[name] ??= structuredClone(field.default);
    }
  }
}

/** What an API server finds wrong with a new object under strict field validation. It fills in the defaults. */
export function validate(schema: Schema, object: unknown): Violation[] {
  fillDefaults(schema, object);
  const check = compile(schema);
  check(object);
  // Each alternative of a choice has complaints of its own, which only confuse.
  const errors = (check.errors ?? []).filter(({ schemaPath }) => !/\/(?:one|any)Of\/\d/.test(schemaPath));
  const nodes = [...nodesOf(schema, object)];
  return [
    ...nodes.flatMap((node) => [...unknownFields(...node), ...repeatedItems(...node)]),
    ...errors.map(violationOf),
    // Rules rely on the types, and some take quadratic time in a list that is too long.
    ...(errors.length === 0 ? nodes.flatMap((node) => brokenRules(...node)) : []),
  ];
}
