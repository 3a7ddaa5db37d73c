import { sortedBy } from "../../common/collections.ts";
import { Problem, summarize } from "../../common/problem.ts";
import type { PolicyOrigin, Setting } from "../model/policies.ts";

/** A Gateway's policy may be overridden on thousands of routes. */
const MOST_NAMED = 5;

interface Override {
  /** The key of a policy, or of an object with settings of its own. */
  by: string;
  isEnforced: boolean;
  paths: Set<string>;
}

const keyOf = ({ policy, target }: PolicyOrigin): string => `${policy} ${target}`;

/** Where other settings take the place of a policy's, on one gateway. */
export class Overrides {
  readonly #byLoser = new Map<string, Map<string, Override>>();

  /** `source` is the key of the object that `winner` holds for. */
  note(loser: Setting, winner: Setting, source: string): void {
    if (!loser.origin) return;
    const known = this.#byLoser.get(keyOf(loser.origin)) ?? new Map<string, Override>();
    this.#byLoser.set(keyOf(loser.origin), known);
    const by = winner.origin?.policy ?? source;
    const isEnforced = winner.isEnforced === true;
    const key = `${by} ${isEnforced}`;
    const override = known.get(key) ?? { by, isEnforced, paths: new Set() };
    known.set(key, override);
    override.paths.add(loser.path);
  }

  /** What narrower settings, or else the class's enforced ones, take of a policy on one target. */
  of(origin: PolicyOrigin, by: "narrower" | "enforced"): Problem | undefined {
    const all = [...(this.#byLoser.get(keyOf(origin))?.values() ?? [])];
    const found = sortedBy(
      all.filter(({ isEnforced }) => isEnforced === (by === "enforced")),
      (each) => each.by,
    );
    const verb = by === "enforced" ? "enforces its own" : "overrides";
    const messages = found
      .slice(0, MOST_NAMED)
      .map((each) => `${each.by} ${verb} ${[...each.paths].sort().join(", ")}.`);
    if (found.length > MOST_NAMED) messages.push(`So do ${found.length - MOST_NAMED} more.`);
    return summarize(messages.map((message) => new Problem("Overridden", message)));
  }
}
