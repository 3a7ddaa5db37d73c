import type { AddressGuard, Cidr } from "./addresses.ts";

const EVERYONE: Cidr[] = [
  { address: "0.0.0.0", length: 0 },
  { address: "::", length: 0 },
];

/** Sorts the guards' ranges, without repeats, so that the narrowest one that holds a client gives its verdict. */
export function judgeRanges(guards: readonly AddressGuard[]): { admitted: Cidr[]; refused: Cidr[] } {
  const lists = guards.map(({ allow = EVERYONE, deny = [] }) => ({ allow: byPrefix(allow), deny: byPrefix(deny) }));
  const ranges = new Map([...byPrefix(EVERYONE), ...lists.flatMap(({ allow, deny }) => [...allow, ...deny])]);
  const verdicts = { admitted: [] as Cidr[], refused: [] as Cidr[] };
  for (const [prefix, range] of ranges) {
    const passes = lists.every(({ allow, deny }) => covers(allow, prefix) && !covers(deny, prefix));
    verdicts[passes ? "admitted" : "refused"].push(range);
  }
  return verdicts;
}

function covers(ranges: ReadonlyMap<string, Cidr>, prefix: string): boolean {
  for (let end = 1; end <= prefix.length; end++) if (ranges.has(prefix.slice(0, end))) return true;
  return false;
}

/** The key is the family's digit, and then the range's fixed bits. */
function byPrefix(ranges: readonly Cidr[]): Map<string, Cidr> {
  return new Map(ranges.map((range) => [familyAndBits(range.address).slice(0, 1 + range.length), range]));
}

function familyAndBits(address: string): string {
  const bits = (parts: string[], radix: number, width: number): string =>
    parts.map((part) => Number.parseInt(part, radix).toString(2).padStart(width, "0")).join("");
  if (!address.includes(":")) return `4${bits(address.split("."), 10, 8)}`;
  // A URL writes a dotted tail in hexadecimal.
  const halves = new URL(`http://[${address}]`).hostname.slice(1, -1).split("::");
  const [head = "", tail = ""] = halves.map((half) => bits(half.split(":").filter(Boolean), 16, 16));
  return `6${head.padEnd(128 - tail.length, "0")}${tail}`;
}
