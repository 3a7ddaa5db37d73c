import { Buffer } from "node:buffer";
import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";

/** Patches are kept in a proxy's head Secret, beside a megabyte of its configuration. */
const MAX_BYTES = 40_000;
export const MAX_DEPTH = 64;

const PATCH_TYPES = [
  "Listener",
  "FilterChain",
  "HttpConnectionManager",
  "RouteConfiguration",
  "VirtualHost",
  "Route",
  "Cluster",
] as const;

/** The loader cuts names out of its files as text, and keeps those that start with an underscore for itself. */
const NEW_NAME = /^(?!unresolved$)[a-z\d][-\w./:]*$/i;
const UNSAFE_KEYS = new Set(["__proto__", "constructor", "prototype"]);

/** Whether a value is at most so deep, and all of its keys pass. */
export function isWithin(value: unknown, depth: number, passes: (key: string) => boolean): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.entries(value).every(([key, inner]) => passes(key) && isWithin(inner, depth - 1, passes));
}

/** Only the loader can make a file for Envoy to watch. */
const isAllowedKey = (key: string): boolean => !UNSAFE_KEYS.has(key) && !/^path_?config_?source$/i.test(key);

const pointer = z
  .string()
  .max(1024)
  .regex(/^(\/([^/~]|~[01])*)*$/, "Must be a JSON Pointer, such as /connect_timeout")
  .refine((path) => path.split("/").length <= MAX_DEPTH, "Has too many steps")
  .refine((path) => path.split("/").every(isAllowedKey), "Has a step that no patch may take");

const operationSchema = z
  .strictObject({
    op: z.enum(["add", "remove", "replace", "move", "copy", "test"]).describe("As in RFC 6902."),
    path: pointer.describe("A JSON Pointer into the target. In a list, the step name=NAME finds an item by its name."),
    from: pointer.optional().describe("For move and copy."),
    value: z
      .unknown()
      .refine(
        (value) => isWithin(value, MAX_DEPTH, isAllowedKey),
        `Must be at most ${MAX_DEPTH} levels deep, without path_config_source, __proto__, constructor or prototype`,
      )
      .meta({ "x-kubernetes-preserve-unknown-fields": true })
      .optional()
      .describe("For add, replace and test."),
  })
  .refine(
    ({ op, from }) => (op === "move" || op === "copy") === (from !== undefined),
    "Only move and copy take from, and they need it",
  )
  .refine(
    ({ op, value }) => ["add", "replace", "test"].includes(op) === (value !== undefined),
    "Only add, replace and test take value, and they need it",
  )
  .refine(({ op, path }) => path !== "" || op !== "remove", "A target cannot be removed as a whole");

const patchFields = z.strictObject({
  type: z.enum(PATCH_TYPES).describe("The kind of Envoy message that the operations apply to."),
  name: z
    .string()
    .min(1)
    .max(512)
    .optional()
    .describe("The targets' name, in which * stands for any text. By default all of the type."),
  gateway: z
    .string()
    .max(320)
    .regex(/^[^/]+\/[^/]+$/, "Must be NAMESPACE/NAME, or IngressClass/NAME")
    .optional()
    .describe("NAMESPACE/NAME of the one Gateway to patch, or IngressClass/NAME. By default all of the class."),
  optional: z
    .boolean()
    .optional()
    .describe(
      "Whether targets that are absent or do not fit are passed over. By default they hold back the proxy's changes.",
    ),
  operations: z
    .array(operationSchema)
    .min(1)
    .max(64)
    .describe("A JSON Patch. If it starts with an add at the empty path, it makes a new Cluster or Listener."),
});

export type Patch = DeepReadonly<z.output<typeof patchFields>>;
export type Operation = Patch["operations"][number];

export function addsResource({ operations: [first] }: Patch): boolean {
  return first?.op === "add" && first.path === "";
}

function canBeAdded({ type, name = "" }: Patch): boolean {
  return (type === "Cluster" || type === "Listener") && NEW_NAME.test(name);
}

export const patchesSchema = z
  .array(
    patchFields.refine(
      (patch) => !addsResource(patch) || canBeAdded(patch),
      "Only a Cluster or a Listener can be added, and it needs a name of letters, digits and -_./:",
    ),
  )
  .max(64)
  .refine(
    (all) => isWithin(all, 2 * MAX_DEPTH, () => true) && Buffer.byteLength(JSON.stringify(all)) <= MAX_BYTES,
    `Must be at most ${MAX_BYTES} bytes as JSON`,
  )
  .describe("Class only. Changes to the rendered Envoy configuration, applied in order.");
