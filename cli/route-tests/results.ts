import { type Doubt, type Prediction, predict } from "../../core/inspect/explain/prediction.ts";
import type { Inspected } from "../../core/inspect/subject/open.ts";
import { QuestionError } from "../../core/inspect/subject/subject.ts";
import { UsageError } from "../terminal/errors.ts";
import { compare, EXACT } from "./compare.ts";
import type { Assumption } from "./schema.ts";
import type { RouteTest } from "./suites.ts";

export interface Planned {
  test: RouteTest;
  prediction: Prediction;
}

export const VERDICTS = ["passed", "failed", "undecided", "skipped"] as const;

export interface Result extends Planned {
  verdict: (typeof VERDICTS)[number];
  /** Why it did not pass. */
  reasons: string[];
}

const LIFTED_BY: Record<Doubt["about"], Assumption | undefined> = {
  check: "ChecksPass",
  patches: "PatchesChangeNothing",
  proxy: undefined,
};

export function plan(test: RouteTest, inspected: Inspected): Planned {
  try {
    const prediction = predict(inspected, test.question, test.backendHeaders);
    const gateways = prediction.answers.map(({ gateway }) => gateway.replace(/^Gateway\//, ""));
    if (gateways.length > 1) {
      throw new QuestionError(`the request could come to ${gateways.join(" or ")}; name one with gateway`);
    }
    return { test, prediction };
  } catch (error) {
    throw error instanceof QuestionError ? new UsageError(`${test.place}: ${error.message}`) : error;
  }
}

/** A request that arrives nowhere meets no expectation, not even that a header is absent. */
export function unheard(planned: Planned): Result {
  return { ...planned, verdict: "failed", reasons: ["no Gateway or IngressClass listens for the request"] };
}

/** Judges by the manifests alone. */
export function judgeOffline(planned: Planned): Result {
  const { test, prediction } = planned;
  if (test.liveOnly) return { ...planned, verdict: "skipped", reasons: ["it runs only with --live"] };
  if (prediction.endings.length === 0) return unheard(planned);
  const differences = compare(test, prediction.endings, EXACT);
  const doubts = prediction.doubts.filter(({ about }) => !test.assume.some((each) => each === LIFTED_BY[about]));
  const reasons = [...new Set([...differences, ...doubts].map(({ text }) => text))];
  if (reasons.length === 0) return { ...planned, verdict: "passed", reasons };
  if (doubts.length === 0 && differences.some(({ isOpen }) => !isOpen))
    return { ...planned, verdict: "failed", reasons };
  const assumptions = [...new Set(doubts.flatMap(({ about }) => LIFTED_BY[about] ?? []))];
  const or = assumptions.length > 0 ? `, or add assume: [${assumptions.join(", ")}]` : "";
  return {
    ...planned,
    verdict: "undecided",
    reasons: [...reasons, `Run it with --live and mark it liveOnly: true${or}`],
  };
}
