import { expect, test } from "vitest";
import { Pace } from "../../../core/reconcile/pass/pace.ts";

const [BATCH, ROUND] = [100, 20];

/** When rounds begin, for changes at these times. */
function roundsFor(changes: number[]) {
  const [pace, rounds, bursts] = [new Pace(BATCH), [], { short: [], long: [] }];
  let [isNeeded, busyUntil] = [false, 0];
  for (let now = 0; now < changes.at(-1) + 2_000; now++) {
    for (const _ of changes.filter((at) => at === now)) {
      pace.noteChange(now);
      isNeeded = true;
    }
    bursts[pace.burst(now)]?.push(now);
    if (now === busyUntil && rounds.length > 0) pace.endRound(now);
    if (!isNeeded || now < busyUntil || pace.dueAt() > now) continue;
    pace.beginRound(now);
    rounds.push(now);
    [isNeeded, busyUntil] = [false, now + ROUND];
  }
  return { rounds, bursts };
}

test("a lone change waits for nothing, however soon it follows the last", () => {
  expect(roundsFor([0, 30, 60, 500])).toEqual({ rounds: [0, 30, 60, 500], bursts: { short: [], long: [] } });
});

test("changes that come during a round are gathered for a batch", () => {
  expect(roundsFor([0, 5, 10, 90]).rounds).toEqual([0, ROUND + BATCH]);
});

test("in a burst rounds come once a second, and the last follows its end within a batch", () => {
  const { rounds, bursts } = roundsFor(Array.from({ length: 1_000 }, (_, index) => index * 10));
  const gaps = rounds.slice(1).map((at, index) => at - rounds[index]);
  expect([Math.max(...gaps), rounds.at(-1) <= 9_990 + BATCH, rounds.length < 16]).toEqual([ROUND + 1_000, true, true]);
  expect([bursts.short.includes(5_000), bursts.short.at(-1) < 9_990 + 4 * BATCH]).toEqual([true, true]);
});

test("a burst is long after 10 s, and the next one is short again", () => {
  const steady = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index * 10);
  const { bursts } = roundsFor([...steady(0, 1_200), ...steady(13_000, 100)]);
  const kindAt = (time: number) => Object.keys(bursts).find((kind) => bursts[kind].includes(time));
  expect([9_900, 10_300, 11_900, 12_900, 13_060, 13_900].map(kindAt)).toEqual([
    "short",
    "long",
    "long",
    undefined,
    "short",
    "short",
  ]);
});

test("the silence during a slow round does not end a burst", () => {
  const pace = new Pace(BATCH);
  for (let now = 0; now < 10; now++) pace.noteChange(now);
  pace.beginRound(10);
  pace.noteChange(900);
  expect(pace.burst(900)).toBe("short");
});
