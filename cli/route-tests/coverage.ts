import { compareText } from "../../core/common/collections.ts";
import type { Inspected } from "../../core/inspect/subject/open.ts";
import { ruleOf } from "../../core/inspect/subject/written-rules.ts";
import { describeMatch } from "../../core/traffic/match-words.ts";
import type { ServedListener } from "../../core/translate/model/listeners.ts";
import type { Result } from "./results.ts";

export interface Rule {
  object: string;
  /** Absent for an object that is a single rule. */
  rule?: string | undefined;
  /** One way to reach it, in words. */
  match: string;
}

export interface Coverage {
  rules: number;
  uncovered: Rule[];
}

const keyOf = ({ object, rule }: Omit<Rule, "match">): string => `${object} ${rule ?? ""}`;

/** No test can send a datagram, so UDP is left out. */
function rulesOn(listener: ServedListener): Rule[] {
  if ("entries" in listener) {
    return [...listener.entries].flatMap(([host, entries]) =>
      entries.map((entry) => ({
        object: entry.source,
        rule: ruleOf(entry),
        match: `host ${host}, ${describeMatch(entry.match)}`,
      })),
    );
  }
  if ("routes" in listener)
    return [...listener.routes].map(([host, { source }]) => ({ object: source, match: `host ${host}` }));
  return listener.protocol === "TCP" && listener.route
    ? [{ object: listener.route.source, match: `port ${listener.port}` }]
    : [];
}

/** Of the rules that are served, those that took no request of a test which passed or failed. */
export function coverageOf({ deployed }: Inspected, results: readonly Result[]): Coverage {
  const served = [...deployed.values()].flatMap(({ listeners }) => listeners.flatMap(rulesOn));
  // The last entry of a rule is its widest.
  const rules = new Map(served.map((rule) => [keyOf(rule), rule]));
  const covered = new Set(
    results
      .filter(({ verdict, prediction }) => (verdict === "passed" || verdict === "failed") && prediction.exercisesRule)
      .flatMap(({ prediction }) => prediction.answers.flatMap(({ route }) => (route ? keyOf(route) : []))),
  );
  const uncovered = [...rules].filter(([key]) => !covered.has(key)).sort(([a], [b]) => compareText(a, b));
  return { rules: rules.size, uncovered: uncovered.map(([, rule]) => rule) };
}
