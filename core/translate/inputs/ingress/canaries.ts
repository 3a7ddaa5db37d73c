import { ANY_HOST } from "../../../common/hostnames.ts";
import { objectKey } from "../../../common/kube-object.ts";
import { checkInheritance } from "./nginx/canary.ts";
import { defaultRule, type Rule } from "./schema.ts";
import { type IngressRule, type ServedIngress, scopeOf } from "./served-ingress.ts";

export interface Canaries {
  /** By the main rule. */
  paired: Map<Rule, IngressRule>;
  /** The only rules of canaries that are served by themselves. They answer an error. */
  closed: Set<Rule>;
}

interface Pair {
  canary: IngressRule;
  main: IngressRule | undefined;
}

/** ingress-nginx too takes ImplementationSpecific for Prefix. */
function keyOf({ ingress, rule }: IngressRule): string {
  return `${scopeOf(ingress, rule.host)} ${rule.isDefault ? "default" : `${rule.pathType === "Exact"} ${rule.path}`}`;
}

/** Ingresses must come oldest first. `defaults` are the rules that stand for default backends. */
export function pairCanaries(ingresses: readonly ServedIngress[], defaults: readonly IngressRule[]): Canaries {
  const rulesOf = (ingress: ServedIngress): IngressRule[] => ingress.spec.rules.map((rule) => ({ ingress, rule }));
  // In ingress-nginx, only an Ingress without rules gives the class a default backend that a canary can join.
  const catchAll = defaults.filter(({ ingress }) => ingress.spec.rules.length === 0);
  const mains = Map.groupBy([...ingresses.filter(({ nginx }) => !nginx.canary).flatMap(rulesOf), ...catchAll], keyOf);
  const canaries: Canaries = { paired: new Map(), closed: new Set() };
  for (const ingress of ingresses.filter(({ nginx }) => nginx.canary)) {
    const { defaultBackend } = ingress.spec;
    const own = [
      ...rulesOf(ingress),
      ...(defaultBackend ? [{ ingress, rule: defaultRule(ANY_HOST, defaultBackend) }] : []),
    ];
    const pairs = own.map((canary) => ({ canary, main: mains.get(keyOf(canary))?.[0] }));
    check(ingress, pairs);
    for (const pair of pairs) join(pair, canaries);
  }
  return canaries;
}

function check({ nginx: { annotations } }: ServedIngress, pairs: readonly Pair[]): void {
  const mains = pairs.flatMap(({ main }) => main?.ingress.nginx.annotations ?? []);
  for (const main of new Set(mains)) checkInheritance(annotations, main);
  const alone = pairs.flatMap(({ canary, main }) => (main ? [] : canary.rule));
  for (const { field, isDefault } of alone) {
    const why = isDefault
      ? `No Ingress of this namespace gives the class its default backend and has no rules, as ${field} needs.`
      : `No Ingress of this namespace has the host, path and path type of ${field}.`;
    if (mains.length === 0) annotations.refuse("canary", why);
    else annotations.warn("canary", `is ignored for one rule, which gets no request. ${why}`);
  }
}

function join({ canary, main }: Pair, { paired, closed }: Canaries): void {
  const { nginx, findings } = canary.ingress;
  if (!main && nginx.canary?.isDoubtful) closed.add(canary.rule);
  if (!main || findings.isRefused) return;
  const rival = paired.get(main.rule)?.ingress.object;
  if (rival) findings.warn("Conflicted", `${canary.rule.field}: ${objectKey(rival)} is an older canary of this rule.`);
  else paired.set(main.rule, canary);
}
