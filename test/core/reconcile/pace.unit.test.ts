import { expect, test } from "vitest";
import { Pace } from "../../../core/reconcile/pass/pace.ts";

const [BATCH, ROUND] = [100, 20];

/** When rounds begin, for changes at these times. */
function roundsFor(changes: number[]) {
  const [pace, rounds, bursts] = [new Pace(BATCH), [], []];
  let [isNeeded, busyUntil] = [false, 0];
  for (let now = 0; now < changes.at(-1) + 2_000; now++) {
    for (const _ of changes.filter((at) => at === now)) {
      pace.noteChange(now);
      isNeeded = true;
    }
    if (pace.isInBurst(now)) bursts.push(now);
    if (now === busyUntil && rounds.length > 0) pace.endRound(now);
    if (!isNeeded || now < busyUntil || pace.dueAt() > now) continue;
    pace.beginRound(now);
    rounds.push(now);
    [isNeeded, busyUntil] = [false, now + ROUND];
  }
  return { rounds, bursts };
}

test("a lone change waits for nothing, however soon it follows the last", () => {
  expect(roundsFor([0, 30, 60, 500])).toEqual({ rounds: [0, 30, 60, 500], bursts: [] });
});

test("changes that come during a round are gathered for a batch", () => {
  expect(roundsFor([0, 5, 10, 90]).rounds).toEqual([0, ROUND + BATCH]);
});

test("in a burst rounds come once a second, and the last follows its end within a batch", () => {
  const { rounds, bursts } = roundsFor(Array.from({ length: 1_000 }, (_, index) => index * 10));
  const gaps = rounds.slice(1).map((at, index) => at - rounds[index]);
  expect([Math.max(...gaps), rounds.at(-1) <= 9_990 + BATCH, rounds.length < 16]).toEqual([ROUND + 1_000, true, true]);
  expect([bursts.includes(5_000), bursts.at(-1) < 9_990 + 4 * BATCH]).toEqual([true, true]);
});
