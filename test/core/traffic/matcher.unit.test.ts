import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Matcher, takesPath } from "../../../core/traffic/matcher.ts";

// `inspect/explain/envoy.test.ts` holds the matcher's answers for single requests against Envoy. These tests hold its
// answers for whole rules, which `diff` and `history` ask for, against those.

const SEGMENTS = ["a", "A", "ab", "b", ""];
const PATHS = SEGMENTS.flatMap((first) => [`/${first}`, ...SEGMENTS.map((second) => `/${first}/${second}`)]);
const HOSTS = ["a.test", "b.test", "x.a.test", "y.x.a.test", "other"];
const exact = (value: string) => ({ kind: "exact", value });

const path = fc.oneof(
  fc.constantFrom(...PATHS).map(exact),
  fc.constantFrom("/", "/a", "/A", "/ab", "/a/b").map((value) => ({ kind: "prefix", value })),
  fc.record({
    kind: fc.constantFrom("regex", "start-regex"),
    value: fc.constantFrom("/", ".*", "/.*", "/a", "/a.*", "^/a/(.*)", "/A/.*", "/[ab]", "/a|/b"),
  }),
);
const rule = fc.record({
  path,
  hostname: fc.constantFrom("*", "*.test", "*.a.test", "a.test"),
  isOneLabel: fc.boolean(),
});
const scopeOf = ({ path, hostname, isOneLabel }) => ({
  path,
  oneLabelOf: isOneLabel && hostname.startsWith("*.") ? hostname : undefined,
});
const matcherOf = (rules) => new Matcher((name) => rules.filter(({ hostname }) => hostname === name), scopeOf);
const winnerOf = (rules, host, value) => matcherOf(rules).winner(host, { path: exact(value) }, () => true)?.rule;

test("a path that is said to take all of another takes each of its requests", async () => {
  let taken = 0;
  const property = fc.property(path, path, (wider, narrower) => {
    if (!takesPath(wider, narrower)) return;
    taken++;
    const matching = (each) => PATHS.filter((value) => takesPath(each, exact(value)));
    expect(matching(wider)).toEqual(expect.arrayContaining(matching(narrower)));
  });
  await fc.assert(property, { seed: 1, numRuns: 2_000 });
  expect(taken).toBeGreaterThan(200);
});

test("each request of a rule goes to the winner for that rule, or to one that is tried before it", async () => {
  let shadowed = 0;
  const property = fc.property(fc.array(rule, { minLength: 1, maxLength: 6 }), (rules) => {
    const asked = rules.at(-1);
    const whole = matcherOf(rules).winner(asked.hostname, scopeOf(asked), () => true).rule;
    if (whole !== asked) shadowed++;
    for (const host of HOSTS) {
      const order = matcherOf(rules)
        .groupsFor(host)
        .flatMap((group) => group.rules);
      for (const value of PATHS.filter((each) => winnerOf([asked], host, each))) {
        expect(winnerOf([whole], host, value)).toBe(whole);
        expect(winnerOf(rules, host, value)).toBe(order.find((each) => winnerOf([each], host, value)));
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
  expect(shadowed).toBeGreaterThan(10);
});

test("rules that are indexed by their conditions give the winner of a search through all, and few are tried", async () => {
  const conditions = fc.subarray(["method GET", "a=1", "a=2", "b=1"]);
  const conditional = fc.tuple(rule, conditions).map(([each, needs]) => ({ ...each, needs }));
  const indexed = (rules) =>
    new Matcher(
      (name) => rules.filter(({ hostname }) => hostname === name),
      scopeOf,
      ({ needs }) => needs,
    );
  await fc.assert(
    fc.property(
      fc.array(conditional, { maxLength: 12 }),
      fc.constantFrom(...HOSTS),
      path,
      conditions,
      (rules, host, wanted, given) => {
        const meets = ({ needs }) => needs.every((need) => given.includes(need));
        const found = indexed(rules).winner(host, { path: wanted }, meets, given);
        expect(found?.rule).toBe(matcherOf(rules).winner(host, { path: wanted }, meets)?.rule);
      },
    ),
    { seed: 1, numRuns: 2_000 },
  );

  for (const kind of ["prefix", "regex"]) {
    const rules = Array.from({ length: 1_000 }, (_, index) => ({
      path: { kind, value: kind === "regex" ? "/.*" : "/" },
      hostname: "*",
      needs: ["method GET", `a=${index}`],
    }));
    const tried = new Set();
    const last = rules.at(-1);
    indexed(rules).winner("a.test", last, (each) => tried.add(each) && each === last, last.needs);
    expect([...tried]).toEqual([last]);
  }
});
