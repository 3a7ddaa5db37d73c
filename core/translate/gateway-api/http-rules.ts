import { EVERY_REQUEST, type HttpMatch, type MessageChanges, type Timeouts } from "../model/http.ts";
import { isProblem, isValid, Problem, unsupported } from "../problem.ts";
import { compileFilters, type FilterEffects, SUPPORTED_FILTERS } from "./http-filters.ts";
import { compileMatch } from "./http-matches.ts";
import type { BackendRefSpec, FilterSpec, RuleSpec } from "./http-route-schema.ts";

export interface ServedRule {
  kind: "served";
  matches: HttpMatch[];
  effects: FilterEffects;
  backends: { ref: BackendRefSpec; changes: MessageChanges }[];
  timeouts: Timeouts;
}

/** A rule as far as it can be judged without other objects. */
export type CompiledRule =
  | ServedRule
  /** Its requests go to whatever else matches. */
  | { kind: "dropped"; problem: Problem }
  /** It has a filter that may guard access, so its requests get an error rather than reach a wider rule. */
  | { kind: "closed"; matches: HttpMatch[]; problem: Problem }
  /** The same for a custom filter, which is an unresolved reference and leaves the rule valid. */
  | { kind: "unresolved"; matches: HttpMatch[]; problem: Problem };

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

export function compileRule(spec: RuleSpec): CompiledRule {
  const results = spec.matches.length > 0 ? spec.matches.map(compileMatch) : [EVERY_REQUEST];
  const matches = results.filter(isValid);
  const badMatch = results.find(isProblem);
  const [missing] = unsupportedFilters(spec);
  if (missing) return closedRule(missing, matches, badMatch);
  const rule = badMatch ?? servedRule(spec, matches);
  return isProblem(rule) ? { kind: "dropped", problem: rule } : rule;
}

function unsupportedFilters({ filters, backendRefs }: RuleSpec): FilterSpec[] {
  return [
    ...filters.filter(({ type }) => !SUPPORTED_FILTERS.rule.has(type)),
    ...backendRefs.flatMap((ref) => ref.filters.filter(({ type }) => !SUPPORTED_FILTERS.backend.has(type))),
  ];
}

function closedRule({ type, extensionRef }: FilterSpec, matches: HttpMatch[], badMatch?: Problem): CompiledRule {
  if (badMatch) return { kind: "closed", matches, problem: badMatch };
  const outcome = "so the rule's requests get status 500";
  if (type === "ExtensionRef" && extensionRef) {
    const message = `The custom filter ${extensionRef.kind} ${extensionRef.name} is not supported, ${outcome}.`;
    return { kind: "unresolved", matches, problem: new Problem("InvalidKind", message) };
  }
  return { kind: "closed", matches, problem: unsupported(`The ${type} filter is not supported there, ${outcome}.`) };
}

function servedRule(spec: RuleSpec, matches: HttpMatch[]): ServedRule | Problem {
  const effects = compileFilters(spec.filters);
  if (isProblem(effects)) return effects;
  const path = effects.redirect?.path ?? effects.path;
  if (path?.replace === "prefix" && matches.some((match) => match.path.kind !== "prefix")) {
    return unsupported("ReplacePrefixMatch needs a PathPrefix match.");
  }
  const backends: ServedRule["backends"] = [];
  for (const ref of spec.backendRefs) {
    const changes = compileFilters(ref.filters);
    if (isProblem(changes)) return changes;
    backends.push({ ref, changes });
  }
  const timeouts = {
    requestMs: milliseconds(spec.timeouts?.request),
    backendMs: milliseconds(spec.timeouts?.backendRequest),
  };
  return { kind: "served", matches, effects, backends, timeouts };
}

function milliseconds(duration: string | undefined): number {
  if (duration === undefined) return 0;
  let total = 0;
  for (const [, count, unit = ""] of duration.matchAll(/(\d+)(ms|h|m|s)/g))
    total += Number(count) * (UNIT_MS[unit] ?? 0);
  return total;
}
