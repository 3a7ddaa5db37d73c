import { describeMatch } from "../../traffic/match-words.ts";
import type { HttpEntry } from "../../translate/model/http.ts";
import type { StreamRoute } from "../../translate/model/listeners.ts";
import { ruleOf } from "../subject/written-rules.ts";
import { distinctBackends, httpUses, streamUses } from "./backends.ts";
import type { TopologyBackend, TopologyRule } from "./schema.ts";

const unique = (texts: string[]): string[] => [...new Set(texts)];

/** Pairs a route's matches with their backends. A rule comes twice if its matches differ in those, as a canary's do. */
export function servedRules(
  carried: ReadonlyMap<HttpEntry | StreamRoute, ReadonlySet<string>>,
  asked: readonly TopologyRule[],
): { rules: TopologyRule[]; backends: TopologyBackend[] } {
  const written = new Map(asked.map(({ rule, backends }) => [rule, backends]));
  const parts = [...carried].map(([each, hostnames]) => {
    if (!("match" in each)) return { hostnames, uses: streamUses(each, asked[0]?.backends ?? []) };
    const rule = ruleOf(each);
    return { rule, hostnames, match: each.match, uses: httpUses(each, written.get(rule) ?? []) };
  });
  const groups = Map.groupBy(parts, ({ rule, uses }) => JSON.stringify([rule, uses]));
  const rules = [...groups.values()].map((group): TopologyRule => {
    const matches = group.flatMap(({ match }) => match ?? []);
    return {
      rule: group[0]?.rule,
      hostnames: unique(group.flatMap(({ hostnames }) => [...hostnames])).sort(),
      paths: unique(matches.map(({ path }) => path.value)),
      matches: unique(matches.map(describeMatch)),
      backends: distinctBackends(group[0]?.uses ?? []),
    };
  });
  return { rules, backends: distinctBackends(parts.flatMap(({ uses }) => uses)) };
}
