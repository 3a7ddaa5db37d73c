import { isProblem, type Problem } from "../../common/problem.ts";
import { FEATURES } from "../features/index.ts";
import type { HttpEntry } from "../model/http.ts";
import type { Setting } from "../model/policies.ts";
import { FAIL_CLOSED } from "../routing/handling.ts";

/** Why a setting closes a rule. */
export interface Misfit {
  setting: Setting;
  problem: Problem;
}

const FITTING = new Map(FEATURES.filter(({ fit }) => fit).map((feature) => [feature.field, feature]));

/** Lets features adapt their values to the entries of one hostname. Adds to `misfits` where they cannot. */
export function fitted(entries: readonly HttpEntry[], misfits: Misfit[]): readonly HttpEntry[] {
  const uses = entries.flatMap((entry) =>
    Object.entries(entry.policy ?? {}).flatMap(([key, setting]) => {
      const feature = FITTING.get(setting.feature);
      return feature ? { entry, key, setting, feature } : [];
    }),
  );
  if (uses.length === 0) return entries;
  const changed = new Map<HttpEntry, HttpEntry>();
  for (const [value, alike] of Map.groupBy(uses, ({ setting }) => setting.value)) {
    const own = alike.map(({ entry }) => entry);
    const valueFor = alike[0]?.feature.fit?.(value, own, entries);
    for (const { entry, key, setting, feature } of alike) {
      const result = valueFor?.(entry);
      const { policy, ...rest } = changed.get(entry) ?? entry;
      if (isProblem(result)) {
        misfits.push({ setting, problem: result });
        changed.set(entry, { ...rest, handling: FAIL_CLOSED });
      } else if (policy) {
        const made = { ...setting, ...feature.of(result)[setting.path], fitOf: setting };
        changed.set(entry, { ...rest, policy: { ...policy, [key]: made } });
      }
    }
  }
  return entries.map((entry) => changed.get(entry) ?? entry);
}
