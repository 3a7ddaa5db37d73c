import { memoize } from "../../../../../../common/collections.ts";

export type Expression =
  /** One byte, of those whose bit is set. */
  | { readonly kind: "set"; readonly bytes: bigint }
  | { readonly kind: "end" }
  | { readonly kind: "sequence" | "choice"; readonly items: readonly Expression[] }
  | { readonly kind: "group"; readonly index: number; readonly item: Expression }
  | {
      readonly kind: "repeat";
      readonly item: Expression;
      readonly least: number;
      readonly most: number;
      readonly isLazy?: boolean;
    };

export const ALL_BYTES = (1n << 256n) - 1n;

export const byteRange = (from: number, to: number): bigint => (2n << BigInt(to)) - (1n << BigInt(from));

/** `ranges` is written as in a class, such as `a-z_`, with no escapes. */
export function bytesOf(ranges: string): bigint {
  const each = [...ranges.matchAll(/(.)(?:-(.))?/gs)];
  return each.reduce((all, [, from = "", to = from]) => all | byteRange(from.charCodeAt(0), to.charCodeAt(0)), 0n);
}

export const hasByte = (bytes: bigint, byte: number): boolean => ((bytes >> BigInt(byte)) & 1n) === 1n;

export const CAPITALS = bytesOf("A-Z");

export function inBothCases(bytes: bigint): bigint {
  return bytes | ((bytes & CAPITALS) << 32n) | ((bytes >> 32n) & CAPITALS);
}

export const oneOf = (bytes: bigint): Expression => ({ kind: "set", bytes });

export function sequence(...parts: Expression[]): Expression {
  const items = parts.flatMap(itemsOf);
  return items.length === 1 && items[0] ? items[0] : { kind: "sequence", items };
}

export function choice(...items: Expression[]): Expression {
  return items.length === 1 && items[0] ? items[0] : { kind: "choice", items };
}

export function itemsOf(expression: Expression): readonly Expression[] {
  return expression.kind === "sequence" ? expression.items : [expression];
}

export const EMPTY = sequence();
export const ANY_BYTE = oneOf(ALL_BYTES);
export const ANYTHING: Expression = { kind: "repeat", item: ANY_BYTE, least: 0, most: Infinity };
export const SOMETHING: Expression = { kind: "repeat", item: ANY_BYTE, least: 1, most: Infinity };

export function literal(bytes: string, ignoresCase = false): Expression {
  const sets = [...bytes].map((each) => 1n << BigInt(each.charCodeAt(0)));
  return sequence(...sets.map((set) => oneOf(ignoresCase ? inBothCases(set) : set)));
}

/** Whether it takes all that is left of a text. */
export function takesTheRest(expression: Expression | undefined): boolean {
  if (expression?.kind !== "repeat" || expression.most !== Infinity || expression.isLazy) return false;
  return expression.item.kind === "set" && expression.item.bytes === ALL_BYTES;
}

/** The expression and all that it holds, in the order in which they are written. */
export function partsOf(expression: Expression): Expression[] {
  if ("item" in expression) return [expression, ...partsOf(expression.item)];
  return "items" in expression ? [expression, ...expression.items.flatMap(partsOf)] : [expression];
}

export const countParts = memoize((expression: Expression): number => partsOf(expression).length);

/** With `change` applied from the inside out. */
export function changed(expression: Expression, change: (part: Expression) => Expression): Expression {
  if ("item" in expression) return change({ ...expression, item: changed(expression.item, change) });
  if (!("items" in expression)) return change(expression);
  const items = expression.items.map((item) => changed(item, change));
  return change(expression.kind === "sequence" ? sequence(...items) : choice(...items));
}

export function withoutGroups(expression: Expression): Expression {
  return changed(expression, (part) => (part.kind === "group" ? part.item : part));
}
