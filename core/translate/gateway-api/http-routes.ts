import { memoize } from "../collections.ts";
import { type KubeObject, objectKey } from "../kube-object.ts";
import { type Backend, FAIL_CLOSED, type HttpAction, type HttpEntry } from "../model/http.ts";
import { seniority } from "../ordering.ts";
import { isProblem, Problem, parseOr, summarize, unsupported } from "../problem.ts";
import type { Backends } from "./backends.ts";
import { httpRouteSchema, type RuleSpec } from "./http-route-schema.ts";
import { type CompiledRule, compileRule, type ServedRule } from "./http-rules.ts";

/** What a route contributes, whichever parents it attaches to. */
export interface RouteContent {
  hostnames: string[];
  entries: HttpEntry[];
  /** Why no part of the route is valid. */
  rejected?: Problem | undefined;
  /** Why some of its rules are not. */
  partiallyInvalid?: Problem | undefined;
  unresolved: Problem[];
  warnings: Problem[];
}

interface CompiledRoute extends Omit<RouteContent, "entries" | "unresolved"> {
  rules: CompiledRule[];
}

export const compileHttpRoute = memoize((object: KubeObject): CompiledRoute => {
  const parsed = parseOr(httpRouteSchema, object, "UnsupportedValue");
  if (isProblem(parsed)) return { hostnames: [], rules: [], rejected: parsed, warnings: [] };
  const rules = parsed.spec.rules.map(compileRule);
  const invalid = rules.flatMap((rule, index) =>
    rule.kind === "dropped" || rule.kind === "closed"
      ? [new Problem(rule.problem.reason, `Dropped Rule ${index + 1} (spec.rules[${index}]): ${rule.problem.message}`)]
      : [],
  );
  const summary = summarize(invalid);
  return {
    hostnames: [...new Set(parsed.spec.hostnames)],
    rules,
    rejected: invalid.length === rules.length ? summary : undefined,
    partiallyInvalid: summary && invalid.length < rules.length ? unsupported(summary.message) : undefined,
    warnings: parsed.spec.rules.flatMap(ignoredFields),
  };
});

export function resolveHttpRoute(object: KubeObject, backends: Backends): RouteContent {
  const { rules, hostnames, rejected, partiallyInvalid, warnings } = compileHttpRoute(object);
  const key = objectKey(object);
  const rank = seniority(object);
  const entries: HttpEntry[] = [];
  const unresolved: Problem[] = [];

  const actionOf = ({ effects, timeouts, backends: refs }: ServedRule): HttpAction => {
    const resolved = refs.map(({ ref, changes }): Backend => {
      const upstream = backends.resolve(object, ref);
      if (!isProblem(upstream)) return { kind: "upstream", weight: ref.weight, upstream, changes };
      unresolved.push(upstream);
      return { kind: "unresolved", weight: ref.weight };
    });
    return effects.redirect ?? { kind: "forward", backends: resolved, path: effects.path, timeouts };
  };

  for (const [index, rule] of rules.entries()) {
    if (rule.kind === "dropped") continue;
    if (rule.kind === "unresolved") unresolved.push(rule.problem);
    const action = rule.kind === "served" ? actionOf(rule) : FAIL_CLOSED;
    const changes = rule.kind === "served" ? rule.effects : {};
    const name = `${key}/rule/${index}`;
    for (const match of rule.matches) entries.push({ name, seniority: rank, match, action, changes });
  }
  return { hostnames, entries, rejected, partiallyInvalid, unresolved, warnings };
}

function ignoredFields(rule: RuleSpec, index: number): Problem[] {
  return (["retry", "sessionPersistence"] as const)
    .filter((field) => rule[field] !== undefined)
    .map((field) => unsupported(`spec.rules[${index}].${field} is not supported and has no effect.`));
}
