import { explanationText } from "../inspect/explanation-text.ts";
import { indented, oneLine, paint, table } from "../terminal/output.ts";
import type { Coverage } from "./coverage.ts";
import { type Result, VERDICTS } from "./results.ts";

const COLOURS = { passed: "green", failed: "red", undecided: "yellow", skipped: "dim" } as const;
const LABEL_WIDTH = 11;

export function countOf(results: readonly Result[], wanted: Result["verdict"]): number {
  return results.filter(({ verdict }) => verdict === wanted).length;
}

/** Why a test did not pass, and how its request is routed. */
export function detailsOf({ test, reasons, prediction }: Result): string {
  return [[test.place, ...reasons].map(oneLine).join("\n"), explanationText(prediction.explanation)].join("\n\n");
}

function resultText(result: Result): string {
  const { verdict, test, reasons } = result;
  const line = paint(COLOURS[verdict], verdict.padEnd(LABEL_WIDTH)) + oneLine(`${test.suite}: ${test.name}`);
  if (verdict === "passed") return line;
  if (verdict === "skipped") return `${line} (${reasons.join("; ")})`;
  return `${line}\n${indented(detailsOf(result), LABEL_WIDTH)}\n`;
}

export function reportText(results: readonly Result[], { rules, uncovered }: Coverage): string {
  const counts = VERDICTS.filter((verdict) => verdict === "passed" || countOf(results, verdict) > 0).map(
    (verdict) => `${countOf(results, verdict)} ${verdict}`,
  );
  const rows = uncovered.map(({ object, rule, match }) => [object, rule ?? "-", match]);
  return [
    results.map(resultText).join("\n").trimEnd(),
    rows.length > 0 && table([["NOT COVERED", "RULE", "MATCH"], ...rows]),
    `${counts.join(", ")}. Rules covered: ${rules - uncovered.length} of ${rules}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function reportJson(results: readonly Result[], coverage: Coverage): object {
  const tests = results.map(({ test: { suite, name, place }, verdict, reasons, prediction: { explanation } }) => ({
    suite,
    name,
    place,
    verdict,
    reasons,
    explanation,
  }));
  return { tests, coverage };
}
