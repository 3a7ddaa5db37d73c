import { append, memoize } from "../common/collections.ts";
import { intersect } from "../common/hostnames.ts";
import { closest, Matcher, type Placed, type Scope } from "./matcher.ts";
import type { TrafficListener, TrafficRule } from "./schema.ts";

/** The requests that a rule of the table matches. */
export type RuleMatch = Pick<TrafficRule, "path" | "type" | "when" | "oneLabelOf">;

const scopeOf = memoize(
  ({ type, path = "/", oneLabelOf }: RuleMatch): Scope => ({
    path: { kind: type ?? "prefix", value: path },
    oneLabelOf,
  }),
);

const conditionsIn = memoize(({ when = [] }: RuleMatch): string[] => when.map(String));

export const matchKey = (match: RuleMatch): string => JSON.stringify([scopeOf(match), match.when]);

/** One port of a table, ready to be asked about requests. */
export class TablePort {
  /** The rules for each domain, which is a rule's hostname narrowed to its listener's. */
  readonly domains = new Map<string, Placed<TrafficRule>[]>();
  readonly #listeners = new Map<string, { listener: TrafficListener; matcher: Matcher<TrafficRule> }>();

  constructor(listeners: readonly TrafficListener[]) {
    for (const listener of listeners) {
      const hosts = new Map(listener.hosts);
      this.#listeners.set(listener.hostname, {
        listener,
        matcher: new Matcher((name) => hosts.get(name), scopeOf, conditionsIn),
      });
      if (!this.domains.has(listener.hostname)) this.domains.set(listener.hostname, []);
      for (const [hostname, rules] of listener.hosts) {
        for (const rule of rules)
          append(this.domains, intersect(listener.hostname, hostname) ?? hostname, { hostname, rule });
      }
    }
  }

  listenerFor(domain: string): TrafficListener | undefined {
    return closest(domain, this.#listeners)?.listener;
  }

  groupsFor(domain: string): ReturnType<Matcher<TrafficRule>["groupsFor"]> {
    return closest(domain, this.#listeners)?.matcher.groupsFor(domain) ?? [];
  }

  /** The first rule that takes all of these requests. Narrower rules before it still take theirs. */
  winner(domain: string, requests: RuleMatch): Placed<TrafficRule> | undefined {
    const given = conditionsIn(requests);
    const meets = (rule: TrafficRule): boolean => conditionsIn(rule).every((condition) => given.includes(condition));
    return closest(domain, this.#listeners)?.matcher.winner(domain, scopeOf(requests), meets, given);
  }
}
