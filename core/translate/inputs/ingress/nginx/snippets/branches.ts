// A snippet is run once for each way that a request can take through it. Where the way depends on the request, the run
// asks a question, and is later repeated with the other answer.
import type { RequestTest } from "../../../../model/http.ts";
import type { Variable } from "../../../../model/templates.ts";
import type { Budget, Budgets } from "./budgets.ts";
import { type Place, Refusal } from "./program.ts";
import { type Claim, isPossible } from "./regex/automaton.ts";
import { toRe2 } from "./regex/re2.ts";
import type { Expression } from "./regex/tree.ts";

/** Older answers rarely rule a question out, and each makes that dearer to find. */
const REMEMBERED_ANSWERS = 16;
const MAX_PATTERN_LENGTH = 32_768;

interface Answer extends Claim {
  readonly variable: Variable;
  /** Present if the other answer is possible too. */
  readonly test?: RequestTest;
}

/** What one run knows of its request. */
export class Inquiry {
  readonly answers: Answer[];
  /** The directive that is being run. */
  at: Place;
  readonly #given: (variable: Variable) => readonly Claim[];
  readonly #budgets: Budgets;
  #asked = 0;

  constructor(answers: Answer[], at: Place, given: (variable: Variable) => readonly Claim[], budgets: Budgets) {
    this.answers = answers;
    this.at = at;
    this.#given = given;
    this.#budgets = budgets;
  }

  get meter(): Budget {
    const budget = this.#budgets.of(this.at.origin);
    budget.at = this.at;
    return budget;
  }

  refusal(why: string): Refusal {
    return new Refusal(this.at, why);
  }

  /** Whether the whole of the variable matches. The expression is made only if no earlier run has asked. */
  ask(variable: Variable, expression: () => Expression): boolean {
    this.meter.spend(1);
    const answer = this.answers[this.#asked] ?? this.#answer(variable, expression());
    this.answers[this.#asked++] = answer;
    return answer.holds;
  }

  pattern(expression: Expression, variable: Variable, kept?: readonly number[]): ReturnType<typeof toRe2> {
    const written = toRe2(expression, variable, kept);
    this.meter.spend(written.pattern.length);
    if (written.pattern.length > MAX_PATTERN_LENGTH) throw this.refusal("Its regular expression grows too large.");
    return written;
  }

  #answer(variable: Variable, expression: Expression): Answer {
    const earlier = this.answers.filter((each) => each.variable === variable && each.test);
    const known = [...this.#given(variable), ...earlier.slice(-REMEMBERED_ANSWERS)];
    const can = (holds: boolean): boolean => isPossible([...known, { expression, holds }], this.meter);
    if (!can(true)) return { variable, expression, holds: false };
    if (!can(false)) return { variable, expression, holds: true };
    this.meter.branch();
    return {
      variable,
      expression,
      holds: true,
      test: { variable, pattern: this.pattern(expression, variable).pattern },
    };
  }
}

/** A request takes the first branch whose tests it passes. */
export interface Branch<End> {
  readonly tests: readonly RequestTest[];
  readonly end: End;
}

/** Ends that have the same key do the same. A gap leaves the request to other rules. */
type Keyed = { readonly key: string; readonly isGap: boolean };

type Tree<End> = { readonly id: number; readonly hasGap: boolean } & (
  | { readonly end: End }
  | { readonly test: RequestTest; readonly yes: Tree<End>; readonly no: Tree<End> }
);

/** `run` must ask the same questions whenever it gets the same answers. */
export function explore<End extends Keyed>(run: (answers: Answer[]) => End): Branch<End>[] | Refusal {
  const ids = new Map<string, number>();
  const idOf = (key: string): number => ids.get(key) ?? ids.set(key, ids.size).size - 1;
  const grow = (start: readonly Answer[]): Tree<End> => {
    const answers = [...start];
    const end = run(answers);
    let yes: Tree<End> = { id: idOf(end.key), hasGap: end.isGap, end };
    for (let at = answers.length - 1; at >= start.length; at--) {
      const answer = answers[at];
      if (!answer?.test) continue;
      const { test } = answer;
      const no = grow([...answers.slice(0, at), { ...answer, holds: false }]);
      if (no.id === yes.id) continue;
      yes = { id: idOf(JSON.stringify([test, yes.id, no.id])), hasGap: yes.hasGap || no.hasGap, test, yes, no };
    }
    return yes;
  };
  try {
    return branchesOf(grow([]), []);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** The branches for a yes come first and take all of its requests, so those for a no need no test, unless there is a gap. */
function branchesOf<End>(tree: Tree<End>, tests: readonly RequestTest[]): Branch<End>[] {
  if ("end" in tree) return [{ tests, end: tree.end }];
  const { test, yes, no } = tree;
  const others = yes.hasGap ? [...tests, { ...test, isNegated: true }] : tests;
  return [...branchesOf(yes, [...tests, test]), ...branchesOf(no, others)];
}
