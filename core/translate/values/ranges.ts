import * as z from "zod";
import { canonicalAddress } from "../../common/hostnames.ts";
import { isProblem, isValid, type Problem, unsupported } from "../../common/problem.ts";
import type { AddressGuard, Cidr } from "../model/guards.ts";

const ipv4 = z.ipv4();
const ipv6 = z.ipv6();

/** Each text is an IPv4 or IPv6 address or range, with no space around it. */
export function parseCidrs(texts: readonly string[]): Cidr[] | Problem {
  const ranges = texts.map(parseCidr);
  return ranges.find(isProblem) ?? ranges.filter(isValid);
}

function parseCidr(text: string): Cidr | Problem {
  const [, address = "", digits] = /^([\da-f:.]+)(?:\/(\d{1,3}))?$/i.exec(text) ?? [];
  const [schema, bits] = address.includes(":") ? [ipv6, 128] : [ipv4, 32];
  const length = Number(digits ?? bits);
  if (schema.safeParse(address).success && length <= bits) return { address, length };
  return unsupported(`${JSON.stringify(text.slice(0, 100))} is neither an IP address nor a range such as 10.0.0.0/8.`);
}

export const rangeOfOne = (address: string): Cidr => ({ address, length: address.includes(":") ? 128 : 32 });

export const EVERYONE: Cidr[] = [
  { address: "0.0.0.0", length: 0 },
  { address: "::", length: 0 },
];

/** Sorts the guards' ranges, without repeats, so that the narrowest one that holds a client gives its verdict. */
export function judgeRanges(guards: readonly AddressGuard[]): { admitted: Cidr[]; refused: Cidr[] } {
  const lists = guards.map(({ allow = EVERYONE, deny = [] }) => ({ allow: byPrefix(allow), deny: byPrefix(deny) }));
  const ranges = new Map([...byPrefix(EVERYONE), ...lists.flatMap(({ allow, deny }) => [...allow, ...deny])]);
  const verdicts = { admitted: [] as Cidr[], refused: [] as Cidr[] };
  for (const [prefix, range] of ranges) {
    const passes = lists.every(({ allow, deny }) => holds(allow, prefix) && !holds(deny, prefix));
    verdicts[passes ? "admitted" : "refused"].push(range);
  }
  return verdicts;
}

function holds(ranges: ReadonlyMap<string, Cidr>, prefix: string): boolean {
  for (let end = 1; end <= prefix.length; end++) if (ranges.has(prefix.slice(0, end))) return true;
  return false;
}

/** The key is the family's digit, and then the range's fixed bits. */
function byPrefix(ranges: readonly Cidr[]): Map<string, Cidr> {
  return new Map(ranges.map((range) => [familyAndBits(range.address).slice(0, 1 + range.length), range]));
}

export function familyAndBits(address: string): string {
  const bits = (parts: string[], radix: number, width: number): string =>
    parts.map((part) => Number.parseInt(part, radix).toString(2).padStart(width, "0")).join("");
  if (!address.includes(":")) return `4${bits(address.split("."), 10, 8)}`;
  // This writes a dotted tail in hexadecimal.
  const halves = canonicalAddress(address).split("::");
  const [head = "", tail = ""] = halves.map((half) => bits(half.split(":").filter(Boolean), 16, 16));
  return `6${head.padEnd(128 - tail.length, "0")}${tail}`;
}
