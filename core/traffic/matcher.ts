import { append, memoize } from "../common/collections.ts";
import { ANY_HOST, closestHostname, coveringHostnames } from "../common/hostnames.ts";
import type { PathMatch } from "../translate/model/http.ts";
import type { VirtualHost } from "../translate/model/listeners.ts";
import { fromStart } from "../translate/routing/patterns.ts";
import { wholeMatcher } from "./patterns.ts";

// Which rule gets a request, in the proxy's order: the narrowest hostname first, and there the first rule that matches.
// `explain` asks about one request. `diff` and `history` ask about all the requests that some rule matches.

/** The hosts and paths that a rule takes, or that are asked about. One request's path is an exact one. */
export interface Scope {
  path: PathMatch;
  /** A wildcard that here stands for exactly one label. */
  oneLabelOf?: string | undefined;
}

/** A rule, and the hostname that its route named. */
export interface Placed<Rule> {
  hostname: string;
  rule: Rule;
}

const isPattern = ({ kind }: PathMatch): boolean => kind === "regex" || kind === "start-regex";
const compiled = memoize(({ kind, value }: PathMatch) => wholeMatcher(kind === "regex" ? value : fromStart(value)));
const keyOf = ({ kind, value }: PathMatch): string => `${kind} ${value}`;

/** The text of a pattern that takes every path that starts with it, such as `/api/.*`. */
function stemOf({ kind, value }: PathMatch): string | undefined {
  const [, stem, rest] = /^\^?([\w/-]*)(\.\*|\(\.\*\))?$/.exec(value) ?? [];
  if (kind === "start-regex") return stem?.toLowerCase();
  return rest ? stem : undefined;
}

/** Whether a rule's path takes all of `wanted`. Of two patterns that is known only if they are equal, or one takes all. */
export function takesPath(rule: PathMatch, wanted: PathMatch): boolean {
  if (!isPattern(rule)) return widerPaths(wanted).includes(keyOf(rule));
  if (wanted.kind === "exact") return compiled(rule)(wanted.value);
  if (keyOf(rule) === keyOf(wanted)) return true;
  const stem = stemOf(rule);
  const start = isPattern(wanted) ? "/" : wanted.value;
  return stem !== undefined && (rule.kind === "start-regex" ? start.toLowerCase() : start).startsWith(stem);
}

/** The keys of a path and of the prefixes that take all of it. */
const widerPaths = memoize((wanted: PathMatch): string[] => {
  const segments = isPattern(wanted) ? [] : wanted.value.split("/");
  const prefixes = segments.map((_, at) => segments.slice(0, at + 1).join("/"));
  return [keyOf(wanted), ...["/", ...prefixes].map((value) => keyOf({ kind: "prefix", value }))];
});

/** For a rule whose hostname covers `host`, which may itself be a wildcard. */
export function takesHost({ oneLabelOf }: Scope, host: string, wanted?: Scope): boolean {
  if (!oneLabelOf || oneLabelOf === wanted?.oneLabelOf) return true;
  return !host.startsWith("*") && coveringHostnames(host)[1] === oneLabelOf;
}

/** Positions of rules, by the rarest of the conditions that each needs. A rule that needs none is under "". */
type Positions = Map<string, number[]>;

/** One hostname's rules, with their positions by path, since a hostname may have thousands. */
interface Indexed<Rule> {
  rules: readonly Rule[];
  scopes: Scope[];
  byPath: Map<string, Positions>;
  patterns: Positions;
  /** The patterns that can take more than single paths. */
  openEnded: Positions;
}

/** The rules of one listener. */
export class Matcher<Rule> {
  readonly #rulesOf: (hostname: string) => readonly Rule[] | undefined;
  readonly #scopeOf: (rule: Rule) => Scope;
  readonly #needsOf: (rule: Rule) => readonly string[];
  readonly #indexed = new Map<string, Indexed<Rule>>();

  /**
   * `rulesOf` gives them in order of precedence, and is asked once for each hostname. `needsOf` names the conditions
   * that `winner` must be given for a rule to be tried, which spares it thousands that differ only in a header.
   */
  constructor(
    rulesOf: (hostname: string) => readonly Rule[] | undefined,
    scopeOf: (rule: Rule) => Scope,
    needsOf: (rule: Rule) => readonly string[] = () => [],
  ) {
    this.#needsOf = needsOf;
    this.#rulesOf = rulesOf;
    this.#scopeOf = scopeOf;
  }

  /** The rules that a host's requests meet, by hostname from the narrowest. */
  groupsFor(host: string): { hostname: string; rules: readonly Rule[] }[] {
    return coveringHostnames(host)
      .map((hostname) => ({ hostname, rules: this.#index(hostname).rules }))
      .filter(({ rules }) => rules.length > 0);
  }

  /** The first rule that takes all that is wanted. `meets` judges a rule's other conditions. */
  winner(
    host: string,
    wanted: Scope,
    meets: (rule: Rule) => boolean,
    given: readonly string[] = [],
  ): Placed<Rule> | undefined {
    for (const hostname of coveringHostnames(host)) {
      const { rules, scopes, byPath, patterns, openEnded } = this.#index(hostname);
      const takes = (position: number): boolean => {
        const [rule, scope] = [rules[position], scopes[position]];
        if (rule === undefined || !scope) return false;
        return takesHost(scope, host, wanted) && takesPath(scope.path, wanted.path) && meets(rule);
      };
      const candidates = [
        ...widerPaths(wanted.path).map((key) => byPath.get(key)),
        wanted.path.kind === "exact" ? patterns : openEnded,
      ];
      let first = rules.length;
      for (const positions of candidates.flatMap((all) => ["", ...given].map((need) => all?.get(need) ?? []))) {
        first = Math.min(first, positions.find((at) => at >= first || takes(at)) ?? first);
      }
      const rule = rules[first];
      if (rule !== undefined) return { hostname, rule };
    }
    return undefined;
  }

  #index(hostname: string): Indexed<Rule> {
    const known = this.#indexed.get(hostname);
    if (known) return known;
    const rules = this.#rulesOf(hostname) ?? [];
    const indexed: Indexed<Rule> = {
      rules,
      scopes: rules.map(this.#scopeOf),
      byPath: new Map(),
      patterns: new Map(),
      openEnded: new Map(),
    };
    const needs = rules.map(this.#needsOf);
    const sharers = Map.groupBy(needs.flat(), (need) => need);
    const rarity = (need: string): number => sharers.get(need)?.length ?? 0;
    for (const [position, { path }] of indexed.scopes.entries()) {
      const [need = ""] = needs[position]?.toSorted((a, b) => rarity(a) - rarity(b)) ?? [];
      const onPath: Positions = indexed.byPath.get(keyOf(path)) ?? new Map();
      indexed.byPath.set(keyOf(path), onPath);
      append(onPath, need, position);
      if (isPattern(path)) append(indexed.patterns, need, position);
      if (isPattern(path) && stemOf(path) !== undefined) append(indexed.openEnded, need, position);
    }
    this.#indexed.set(hostname, indexed);
    return indexed;
  }
}

/** Of the listeners on a port, the one that gets a host's requests. */
export function closest<T>(host: string, byHostname: ReadonlyMap<string, T>): T | undefined {
  return byHostname.get(closestHostname(host, byHostname) ?? ANY_HOST);
}

export function virtualHostFor(host: string, all: readonly VirtualHost[]): VirtualHost | undefined {
  return closest(host, new Map(all.map((each) => [each.domain, each])));
}
