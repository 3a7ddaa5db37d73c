import { isIP } from "node:net";
import {
  type CelFunc,
  type CelInput,
  type CelResult,
  CelScalar,
  celEnv,
  celFunc,
  celMethod,
  isCelError,
  listType,
  parse,
  plan,
} from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { messageOf } from "../../core/common/error-message.ts";
import { isFields } from "../../core/common/kube-object.ts";
import { isQualifiedName, isSubdomain } from "../../core/common/name-formats.ts";
import { oneLine, warn } from "../terminal/output.ts";
import { type Path, type Schema, schemaOfField, type Violation } from "./schema.ts";

const { BOOL, STRING } = CelScalar;
const FAULTS = listType(STRING);

const FORMATS: Record<string, (text: string) => boolean> = {
  qualifiedName: isQualifiedName,
  dns1123Subdomain: isSubdomain,
};

/** Those of Kubernetes' additions to CEL that the Gateway API uses. A format is its name, and an optional is a list. */
const KUBERNETES_FUNCTIONS: CelFunc[] = [
  celFunc("isIP", [STRING], BOOL, (text) => isIP(text) !== 0 && !/%|^::ffff:.*\./i.test(text)),
  ...Object.keys(FORMATS).map((name) => celFunc(`format.${name}`, [], STRING, () => name)),
  celMethod("validate", STRING, [STRING], FAULTS, function (text) {
    return FORMATS[this]?.(text) ? [] : [this];
  }),
  celMethod("hasValue", FAULTS, [], BOOL, function () {
    return this.size > 0;
  }),
];

const environment = celEnv({ funcs: [...strings, ...KUBERNETES_FUNCTIONS] });
type Program = (bindings: { self: CelInput }) => CelResult;
const programs = new Map<string, Program>();

const ESCAPES: Record<string, string> = { __: "underscores", ".": "dot", "-": "dash", "/": "slash" };

/** A rule may write a reserved word, such as `namespace`, between double underscores. */
function namesInRules(name: string): string[] {
  return [name.replace(/__|[./-]/g, (found) => `__${ESCAPES[found]}__`), `__${name}__`];
}

/** CEL tells integers from other numbers. */
function asCel(schema: Schema, value: unknown): CelInput {
  if (Array.isArray(value)) return value.map((item) => asCel(schema.items ?? {}, item));
  if (!isFields(value))
    return Number.isInteger(value) && schema.type !== "number" ? BigInt(value as number) : (value as CelInput);
  return new Map(
    Object.entries(value).flatMap(([name, field]) => {
      const converted = asCel(schemaOfField(schema, name) ?? {}, field);
      return (schema.properties ? namesInRules(name) : [name]).map((key) => [key, converted] as const);
    }),
  );
}

function compiled(rule: string): Program {
  try {
    return plan(environment, parse(rule));
  } catch (error) {
    return (): CelResult => passOver(rule, messageOf(error));
  }
}

/** Other projects' CRDs may use more of Kubernetes' CEL than there is here. */
function passOver(rule: string, cause: string): true {
  warn(`passed over a CRD's rule, "${oneLine(rule)}": ${cause}`);
  programs.set(rule, () => true);
  return true;
}

function holds(rule: string, self: CelInput): boolean {
  const program = programs.get(rule) ?? compiled(rule);
  programs.set(rule, program);
  const result = program({ self });
  const isUnknown = isCelError(result) && /^unbound function|^found no matching overload/.test(result.message);
  return isUnknown ? passOver(rule, result.message) : result === true;
}

/** The CEL rules on one value that do not hold. Those that compare with `oldSelf` are only for changes. */
export function brokenRules(schema: Schema, value: unknown, path: Path): Violation[] {
  const rules = (schema["x-kubernetes-validations"] ?? []).filter(({ rule }) => !/\boldSelf\b/.test(rule));
  if (rules.length === 0) return [];
  const self = asCel(schema, value);
  return rules.flatMap(({ rule, message = `breaks the rule ${rule}` }) => (holds(rule, self) ? [] : { path, message }));
}
