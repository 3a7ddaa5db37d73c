import { BlockList } from "node:net";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { judgeRanges } from "../../../../core/translate/values/ranges.ts";
import { SEED } from "../../../support/soak.ts";

const familyOf = (address: string) => (address.includes(":") ? "ipv6" : "ipv4");
// Few addresses, so that ranges often nest and repeat.
const address = fc
  .nat(15)
  .chain((n) => fc.constantFrom(`192.0.2.${n}`, `2001:db8::${n.toString(16)}`, `2001:DB8:0::0.0.0.${n}`));
const range = fc.tuple(address, fc.constantFrom(0, 1, 2, 3, 4, 128)).map(([address, free]) => ({
  address,
  length: Math.max(0, (familyOf(address) === "ipv6" ? 128 : 32) - free),
}));
const list = fc.option(fc.array(range, { maxLength: 4 }), { nil: undefined });

function holding(ranges, client: string) {
  return ranges.filter(({ address, length }) => {
    const subnet = new BlockList();
    subnet.addSubnet(address, length, familyOf(address));
    return familyOf(address) === familyOf(client) && subnet.check(client, familyOf(client));
  });
}

test("the narrowest range that holds a client gives the verdict of all the lists", async () => {
  const property = fc.property(
    fc.array(fc.record({ allow: list, deny: list }), { maxLength: 3 }),
    address,
    (guards, client) => {
      const passes = guards.every(
        ({ allow, deny = [] }) => (!allow || holding(allow, client).length > 0) && holding(deny, client).length === 0,
      );
      const { admitted, refused } = judgeRanges(guards);
      const narrowest = (ranges) => Math.max(-1, ...holding(ranges, client).map(({ length }) => length));
      expect(Math.sign(narrowest(admitted) - narrowest(refused))).toBe(passes ? 1 : -1);
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: 500 });
});
