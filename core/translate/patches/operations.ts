import { isDeepStrictEqual } from "node:util";
import { applyPatch, type Operation as LibraryOperation } from "rfc6902";
import { type Fields, isFields } from "../../common/kube-object.ts";
import { SECRET_FIELDS } from "../../common/secret-fields.ts";
import { editionOf } from "../../delivery/envoy-config.ts";
import { isWithin, MAX_DEPTH, type Operation } from "../profile/patches.ts";

/** The library cannot replace a whole document, so the target is held under this pointer. */
const ROOT = "/target";
const BY_NAME = "name=";
/** The loader finds a resource by its name and type, and the Service finds a listener by its address. */
const FIXED_FIELDS = ["name", "@type", "address"];

/** How many characters of JSON the patches of a proxy may still add. A few copies of a copy would fill any memory. */
export interface Budget {
  left: number;
}

interface Place {
  /** With indexes in place of names. */
  pointer: string;
  value: unknown;
  isSecret: boolean;
}

/** A patched copy, or why the operations do not fit. No reason quotes a value. */
export function patched(target: Fields, operations: readonly Operation[], budget: Budget): Fields | string {
  const holder: { target: unknown } = JSON.parse(JSON.stringify({ target }));
  for (const [at, operation] of operations.entries()) {
    const fault = applyOne(holder, operation, budget);
    if (fault) return `operations[${at}] (${operation.op} ${operation.path}) ${fault}`;
  }
  const result = holder.target;
  if (!isFields(result) || !isWithin(result, 4 * MAX_DEPTH, () => true)) return "the result is no Envoy message";
  const changed = FIXED_FIELDS.find((field) => field in target && !isDeepStrictEqual(target[field], result[field]));
  if (changed) return `its ${changed} cannot be changed`;
  if (editionOf({ ...target, name: "" }) !== editionOf({ ...result, name: "" })) return "its metadata must stay";
  return "@type" in result && !("@type" in target) ? "it cannot be given an @type" : result;
}

function applyOne(holder: object, { op, path, from, value }: Operation, budget: Budget): string | undefined {
  const place = locate(holder, path);
  const source = from === undefined ? undefined : locate(holder, from);
  const needsValue = op === "remove" || op === "replace" || op === "test";
  if (!place || (needsValue && place.value === undefined)) return "finds nothing at its path";
  if (from !== undefined && source?.value === undefined) return `finds nothing at ${from}`;
  const read = op === "test" ? place : source;
  if (read && (read.isSecret || !isWithin(read.value, MAX_DEPTH, (key) => !SECRET_FIELDS.has(key)))) {
    return "would read a key or a secret";
  }
  // The library's test works out a whole difference, in quadratic time.
  if (op === "test") return isDeepStrictEqual(place.value, value) ? undefined : "finds another value";
  budget.left -= JSON.stringify(source?.value ?? value ?? "").length;
  if (budget.left < 0) return "makes the configuration too large";
  if (op === "move" && source) return move(holder, source, path);
  return perform(holder, { op, path: place.pointer, from: source?.pointer, value } as LibraryOperation);
}

/** A name in `path` stands for the position that its item has once the source has left the list. */
function move(holder: object, { pointer, value }: Place, path: string): string | undefined {
  const before = locate(holder, path)?.pointer;
  if (before === pointer) return undefined;
  if (before?.startsWith(`${pointer}/`)) return "would move a value into itself";
  const fault = perform(holder, { op: "remove", path: pointer });
  const place = locate(holder, path);
  return fault ?? (place ? perform(holder, { op: "add", path: place.pointer, value }) : "finds nothing at its path");
}

function perform(holder: object, operation: LibraryOperation): string | undefined {
  return applyPatch(holder, [operation])[0] ? "cannot be applied" : undefined;
}

/** Follows own fields only. Nothing unless every step but the last leads to an object or a list. */
function locate(holder: object, path: string): Place | undefined {
  let place: Place = { pointer: "", value: holder, isSecret: false };
  for (const step of (ROOT + path).split("/").slice(1)) {
    const { pointer, value, isSecret } = place;
    const text = step.replaceAll("~1", "/").replaceAll("~0", "~");
    const key = Array.isArray(value) ? indexIn(value, text) : text;
    if (key === undefined || typeof value !== "object" || value === null) return undefined;
    place = {
      pointer: `${pointer}/${Array.isArray(value) ? key : step}`,
      value: Object.getOwnPropertyDescriptor(value, key)?.value,
      isSecret: isSecret || SECRET_FIELDS.has(key),
    };
  }
  return place;
}

function indexIn(list: readonly unknown[], step: string): string | undefined {
  if (step === "-") return step;
  if (/^(?:0|[1-9]\d*)$/.test(step)) return Number(step) <= list.length ? step : undefined;
  const index = list.findIndex((item) => isFields(item) && `${BY_NAME}${item.name}` === step);
  return index === -1 ? undefined : String(index);
}
