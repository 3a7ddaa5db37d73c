// Bounds the work that snippets take, which is counted in steps.
import { memoize } from "../../../../../common/collections.ts";
import { type Origin, type Place, Refusal } from "./program.ts";
import type { Meter } from "./regex/automaton.ts";

/** For one annotation, over all rules that it acts on. */
const LIMITS = { branches: 4000, steps: 3_000_000 };
/** An ordinary snippet takes fewer, and so is served whatever its neighbours take. */
const OWN_STEPS = 20_000;
/** For what a namespace's annotations take beyond their own, so that more Ingresses buy no more time. */
const SHARED_STEPS = 3 * LIMITS.steps;
/** Copying text is that much cheaper than matching it. */
export const BYTES_PER_STEP = 8;

/** One namespace's. */
export class Budgets {
  sharedSteps = SHARED_STEPS;
  readonly of = memoize((origin: Origin) => new Budget(origin, this));
}

export class Budget implements Meter {
  /** Gets the blame. */
  at: Place;
  readonly #all: Budgets;
  #branches = 0;
  #steps = 0;

  constructor(origin: Origin, all: Budgets) {
    this.at = { origin };
    this.#all = all;
  }

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps <= OWN_STEPS) return;
    this.#all.sharedSteps -= steps;
    if (this.#steps > LIMITS.steps)
      throw new Refusal(this.at, "Over all of its rules, the annotation takes too long to work out.");
    if (this.#all.sharedSteps < 0)
      throw new Refusal(this.at, "Together, the snippets of its namespace take too long to work out.");
  }

  branch(): void {
    if (++this.#branches > LIMITS.branches)
      throw new Refusal(this.at, `Over all of its rules, the annotation has more than ${LIMITS.branches} branches.`);
  }
}
