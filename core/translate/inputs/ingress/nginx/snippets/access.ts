// nginx takes the first `allow` or `deny` that holds a client. An address guard has two lists, of which `deny` wins.
import { isProblem, type Problem } from "../../../../../common/problem.ts";
import type { AddressGuard, Cidr } from "../../../../model/guards.ts";
import { EVERYONE, familyAndBits, parseCidrs } from "../../../../values/ranges.ts";
import { type Directive, directiveProblem } from "../grammar.ts";

export interface AccessRule {
  /** Absent for a rule of an annotation. */
  readonly directive?: Directive;
  readonly allows: boolean;
  /** Absent for `all`. */
  readonly range?: Cidr | undefined;
}

export function accessRule(directive: Directive): AccessRule | Problem {
  const ranges = directive.args[0] === "all" ? [] : parseCidrs(directive.args);
  if (isProblem(ranges)) return directiveProblem(directive, ranges.message);
  return { directive, allows: directive.name === "allow", range: ranges[0] };
}

/** The rules that ingress-nginx writes for the annotations' lists. */
export function rulesOf({ allow, deny = [] }: Omit<AddressGuard, "kind">): AccessRule[] {
  const allowing = allow ? [...allow.map((range) => ({ allows: true, range })), { allows: false }] : [];
  return [...deny.map((range) => ({ allows: false, range })), ...allowing];
}

/** The clients that a rule allows. Under `satisfy any` it is not enough that none denies them. */
export function namedIn(rules: readonly AccessRule[]): AddressGuard | undefined {
  const named = rules.flatMap((rule): AccessRule | AccessRule[] =>
    rule.allows && !rule.range ? EVERYONE.map((range) => ({ allows: true, range })) : rule,
  );
  const guard = guardOf([...named, { allows: false }]);
  return guard?.allow?.length ? guard : undefined;
}

/** Nothing if all clients pass. */
export function guardOf(rules: readonly AccessRule[]): AddressGuard | undefined {
  const allow: Cidr[] = [];
  const allowed: string[] = [];
  const deny: Cidr[] = [];
  for (const { allows, range } of rules) {
    if (!range && allows) break;
    if (!range) return { kind: "addresses", allow, ...(deny.length > 0 && { deny }) };
    const prefix = familyAndBits(range.address).slice(0, 1 + range.length);
    if (allows) {
      allow.push(range);
      allowed.push(prefix);
    } else deny.push(...without(prefix, allowed).map(rangeOf));
  }
  return deny.length > 0 ? { kind: "addresses", deny } : undefined;
}

/** A prefix is the family's digit, and then a range's fixed bits. */
function without(prefix: string, holes: readonly string[]): string[] {
  if (holes.some((hole) => prefix.startsWith(hole))) return [];
  const inside = holes.filter((hole) => hole.startsWith(prefix));
  return inside.length === 0 ? [prefix] : ["0", "1"].flatMap((bit) => without(prefix + bit, inside));
}

function rangeOf(prefix: string): Cidr {
  const [count, width, radix, separator] = prefix.startsWith("4") ? [4, 8, 10, "."] : [8, 16, 16, ":"];
  const bits = prefix.slice(1).padEnd(count * width, "0");
  const parts = Array.from({ length: count }, (_, at) => Number.parseInt(bits.slice(at * width, (at + 1) * width), 2));
  return { address: parts.map((part) => part.toString(radix)).join(separator), length: prefix.length - 1 };
}
