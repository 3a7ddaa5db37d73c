// Writes a tree as RE2 for one variable, in the form that a `RequestTest` asks for.
import type { Variable } from "../../../../../model/templates.ts";
import { ALL_BYTES, bytesOf, CAPITALS, type Expression, inBothCases, partsOf } from "./tree.ts";

/** nginx decodes a path before it matches. The proxy has these bytes as they are, and all others escaped. */
const PLAIN = bytesOf("-._~!$&'()*+,;=:@[]/0-9A-Za-z");
const ESCAPED = ALL_BYTES & ~PLAIN;
const HEX = bytesOf("0-9A-Fa-f");
const [QUERY_MARK, PERCENT] = [bytesOf("?"), bytesOf("%")];

/** The byte that ends the variable in its header. */
function endOf(variable: Variable): bigint {
  if (variable.startsWith("arg_")) return bytesOf("&");
  if (variable.startsWith("cookie_")) return bytesOf(";");
  return variable === "host" ? bytesOf(":") | CAPITALS : 0n;
}

/** Only the `kept` groups stay groups. `groups` has their numbers in the tree, in the order of the new ones. */
export function toRe2(
  expression: Expression,
  variable: Variable,
  kept: readonly number[] = [],
): { pattern: string; groups: number[] } {
  const sets = partsOf(expression).flatMap((part) => (part.kind === "set" ? part.bytes : []));
  const isOneLetter = (bytes: bigint): boolean => (bytes & CAPITALS) !== 0n && membersOf(bytes).length === 2;
  const ignoresCase = sets.every((bytes) => bytes === inBothCases(bytes)) && sets.some(isOneLetter);
  const groups: number[] = [];
  const end = endOf(variable);
  const set = (bytes: bigint, isRun: boolean): string => {
    const written = (some: bigint): string => classText(some, ignoresCase || variable === "host");
    return variable === "uri" ? pathByte(bytes, isRun, written) : written(bytes & ~end);
  };
  const text = (part: Expression): string => {
    switch (part.kind) {
      case "set":
        return set(part.bytes, false);
      case "end":
        return "\\z";
      case "sequence":
        return part.items.map(text).join("");
      case "choice":
        return `(?:${part.items.map(text).join("|")})`;
      case "group":
        if (!kept.includes(part.index)) return text(part.item);
        groups.push(part.index);
        return `(${text(part.item)})`;
      case "repeat": {
        const { item, least, most, isLazy } = part;
        const one = item.kind === "set" ? set(item.bytes, least < 2 && most === Infinity) : `(?:${text(item)})`;
        return one + timesText(least, most) + (isLazy ? "?" : "");
      }
    }
  };
  const pattern = text(expression) || "(?:)";
  return { pattern: ignoresCase || variable === "host" ? `(?i)${pattern}` : pattern, groups };
}

function timesText(least: number, most: number): string {
  if (most === Infinity) return ["*", "+"][least] ?? `{${least},}`;
  return least === 0 && most === 1 ? "?" : `{${least},${most}}`;
}

/** In a run of any length it does not matter that an escape has three characters. */
function pathByte(bytes: bigint, isRun: boolean, written: (bytes: bigint) => string): string {
  const escaped = bytes & ESCAPED;
  if (escaped === 0n) return written(bytes);
  if (escaped === ESCAPED) {
    if (isRun && (bytes & HEX) === HEX) return written(bytes & ~QUERY_MARK);
    return `(?:%[^?][^?]|${written(bytes & ~QUERY_MARK & ~PERCENT)})`;
  }
  const byFirstDigit = Map.groupBy(membersOf(escaped), (byte) => (byte >> 4).toString(16));
  const escapes = [...byFirstDigit].map(
    ([first, all]) => `${first}[${all.map((byte) => (byte % 16).toString(16)).join("")}]`,
  );
  return `(?:${[`%(?i:${escapes.join("|")})`, ...(bytes === escaped ? [] : [written(bytes & PLAIN)])].join("|")})`;
}

function classText(all: bigint, ignoresCase: boolean): string {
  const members = (bytes: bigint): number[] => membersOf(ignoresCase ? bytes & ~CAPITALS : bytes);
  const [inside, outside] = [members(all), members(ALL_BYTES & ~all)];
  if (outside.length === 0) return ".";
  if (inside.length === 1) return byteText(inside[0] ?? 0);
  return inside.length > 0 && inside.length < outside.length ? `[${rangesText(inside)}]` : `[^${rangesText(outside)}]`;
}

function membersOf(bytes: bigint): number[] {
  const bits = bytes.toString(2);
  const members: number[] = [];
  for (let at = bits.indexOf("1"); at >= 0; at = bits.indexOf("1", at + 1)) members.push(bits.length - 1 - at);
  return members.reverse();
}

function rangesText(members: readonly number[]): string {
  const texts = members.map((byte, at) => {
    const isInner = members[at - 1] === byte - 1 && members[at + 1] === byte + 1;
    return isInner ? "\0" : byte === 45 ? "\\-" : byteText(byte);
  });
  return texts.join("").replace(/\0+/g, "-");
}

/** A backslash is written by its number, so that `\z` can only be the end. */
function byteText(byte: number): string {
  const character = String.fromCharCode(byte);
  if (byte < 32 || byte > 126 || character === "\\") return `\\x${byte.toString(16).padStart(2, "0")}`;
  return /[$()*+.?[\]^{|}]/.test(character) ? `\\${character}` : character;
}
