import { isProblem, isValid, type Problem, unsupported } from "../../../common/problem.ts";
import { statedTimeouts } from "../../features/timeouts.ts";
import type { HttpMatch, Retry, Session, Timeouts } from "../../model/http.ts";
import type { Policy } from "../../model/policies.ts";
import { milliseconds } from "../../values/schemas.ts";
import { compileFilters, type FilterEffects, unknownFilter } from "./http-filters.ts";
import type { BackendRefSpec, RuleSpec } from "./http-route-schema.ts";
import { compileSession } from "./http-sessions.ts";

/** A rule of either kind of route, with its matches compiled. */
export interface RuleInput extends RuleSpec {
  matches: (HttpMatch | Problem)[];
}

export interface ServedRule {
  kind: "served";
  matches: HttpMatch[];
  effects: FilterEffects;
  backends: { ref: BackendRefSpec; effects: FilterEffects }[];
  timeouts: Timeouts;
  /** Keeps its timeouts from a RoutePolicy's. */
  policy: Policy | undefined;
  retry: Retry | undefined;
  session: Session | undefined;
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

export function compileRule(spec: RuleInput, name: string, supportedFilters: ReadonlySet<string>): CompiledRule {
  const matches = spec.matches.filter(isValid);
  const filters = [...spec.filters, ...spec.backendRefs.flatMap((ref) => ref.filters)];
  const unknown = filters.find(({ type }) => !supportedFilters.has(type));
  const rule =
    spec.matches.find(isProblem) ?? (unknown ? unknownFilter(unknown, "rule") : servedRule(spec, name, matches));
  if (!isProblem(rule)) return rule;
  if (!unknown && !filters.some(({ type }) => type === "ExternalAuth")) return { kind: "dropped", problem: rule };
  return { kind: rule.reason === "InvalidKind" ? "unresolved" : "closed", matches, problem: rule };
}

function servedRule(spec: RuleSpec, name: string, matches: HttpMatch[]): ServedRule | Problem {
  const effects = effectsOf(spec, matches);
  if (isProblem(effects)) return effects;
  const backends: ServedRule["backends"] = [];
  for (const ref of spec.backendRefs) {
    const own = effectsOf(ref, matches);
    if (isProblem(own)) return own;
    backends.push({ ref, effects: own });
  }
  const session = spec.sessionPersistence && compileSession(spec.sessionPersistence, name);
  if (isProblem(session)) return session;
  const timeouts = {
    requestMs: milliseconds(spec.timeouts?.request),
    backendMs: milliseconds(spec.timeouts?.backendRequest),
  };
  const retry = spec.retry && retryOf(spec.retry);
  return {
    kind: "served",
    matches,
    effects,
    backends,
    timeouts,
    policy: statedTimeouts(spec.timeouts),
    retry,
    session,
  };
}

function effectsOf({ filters }: Pick<RuleSpec, "filters">, matches: HttpMatch[]): FilterEffects | Problem {
  const effects = compileFilters(filters);
  if (isProblem(effects)) return effects;
  const path = effects.redirect?.path ?? effects.path;
  if (path?.replace === "prefix" && matches.some((match) => match.path.kind !== "prefix")) {
    return unsupported("ReplacePrefixMatch needs a PathPrefix match.");
  }
  return effects;
}

function retryOf({ attempts, codes, backoff }: NonNullable<RuleSpec["retry"]>): Retry {
  return { attempts, codes, backoffMs: backoff === undefined ? undefined : milliseconds(backoff) };
}
