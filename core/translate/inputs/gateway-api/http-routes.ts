import { memoize } from "../../../common/collections.ts";
import { type KubeObject, objectKey, seniority } from "../../../common/kube-object.ts";
import { isProblem, Problem, parseOr, summarize, unsupported } from "../../../common/problem.ts";
import type { HttpEntry } from "../../model/http.ts";
import { EVERY_REQUEST, FAIL_CLOSED } from "../../routing/handling.ts";
import { type Backends, referrerOf } from "../../snapshot/backends.ts";
import { GRPC_FILTERS, HTTP_FILTERS } from "./http-filters.ts";
import { type RouteProtocol, resolveHandling } from "./http-handling.ts";
import { compileMatch, patternsAmong, withinRegexTotal } from "./http-matches.ts";
import { httpRouteSchema } from "./http-route-schema.ts";
import { type CompiledRule, compileRule, type RuleInput } from "./http-rules.ts";
import { ignoredSessionFields } from "./http-sessions.ts";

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

export interface RouteInput {
  hostnames: string[];
  rules: RuleInput[];
}

interface CompiledRoute extends Omit<RouteContent, "entries" | "unresolved"> {
  rules: CompiledRule[];
  /** The names of the rules. */
  sections: (string | undefined)[];
}

type RouteResolver = (object: KubeObject, backends: Backends) => RouteContent;

export const resolveHttpRoute = routeResolver("http", (object) => {
  const parsed = parseOr(httpRouteSchema, object, "UnsupportedValue");
  if (isProblem(parsed)) return parsed;
  const compile = withinRegexTotal(
    parsed.spec.rules,
    ({ path, headers, queryParams }) => patternsAmong([path, ...headers, ...queryParams]),
    compileMatch,
  );
  const rules = parsed.spec.rules.map((rule) => ({
    ...rule,
    matches: rule.matches.length > 0 ? rule.matches.map(compile) : [EVERY_REQUEST],
  }));
  return { hostnames: parsed.spec.hostnames, rules };
});

/** HTTPRoute and GRPCRoute differ in how they are read, and in the traffic that they carry. */
export function routeResolver(
  carries: RouteProtocol,
  read: (object: KubeObject) => RouteInput | Problem,
): RouteResolver {
  const compile = memoize((object: KubeObject) => compileRoute(objectKey(object), read(object), carries));
  return (object: KubeObject, backends: Backends): RouteContent => {
    const { rules, sections, hostnames, rejected, partiallyInvalid, warnings } = compile(object);
    const key = objectKey(object);
    const rank = seniority(object);
    const referrer = referrerOf(object, backends);
    const entries: HttpEntry[] = [];
    for (const [index, rule] of rules.entries()) {
      if (rule.kind === "dropped") continue;
      if (rule.kind === "unresolved") referrer.unresolved.push(rule.problem);
      const handling = rule.kind === "served" ? resolveHandling(rule, carries, referrer) : FAIL_CLOSED;
      const name = ruleName(key, index);
      const section = sections[index];
      const policy = rule.kind === "served" ? rule.policy : undefined;
      for (const match of rule.matches) {
        entries.push({ source: key, name, section, seniority: rank, match, handling, policy });
      }
    }
    return { hostnames, rejected, partiallyInvalid, warnings, entries, unresolved: referrer.unresolved };
  };
}

function compileRoute(key: string, input: RouteInput | Problem, carries: RouteProtocol): CompiledRoute {
  if (isProblem(input)) return { hostnames: [], rules: [], sections: [], rejected: input, warnings: [] };
  const filters = carries === "grpc" ? GRPC_FILTERS : HTTP_FILTERS;
  const rules = input.rules.map((rule, index) => compileRule(rule, ruleName(key, index), filters));
  const invalid = rules.flatMap((rule, index) =>
    rule.kind === "dropped" || rule.kind === "closed"
      ? [new Problem(rule.problem.reason, `Dropped Rule ${index + 1} (spec.rules[${index}]): ${rule.problem.message}`)]
      : [],
  );
  const summary = summarize(invalid);
  return {
    hostnames: [...new Set(input.hostnames)],
    rules,
    sections: input.rules.map(({ name }) => name),
    rejected: invalid.length === rules.length ? summary : undefined,
    partiallyInvalid: summary && invalid.length < rules.length ? unsupported(summary.message) : undefined,
    warnings: input.rules.flatMap((rule, index) => ignoredSessionFields(rule.sessionPersistence, index)),
  };
}

function ruleName(routeKey: string, index: number): string {
  return `${routeKey}/rule/${index}`;
}
