import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import type { Fields, KubeObject } from "../../common/kube-object.ts";
import { isProblem, isValid, Problem, parseOr, summarize } from "../../common/problem.ts";
import { FEATURES, guardsAccess } from "../features/index.ts";
import type { Setting } from "../model/policies.ts";
import type { Scope } from "../snapshot/scope.ts";
import { routePolicySpecSchema } from "./schema.ts";

/** What a RoutePolicy, or one level of a class's policy, asks for. */
export interface Reading {
  /** Those that are valid. */
  settings: Setting[];
  invalid?: Problem | undefined;
  /** It has a guard that cannot be made, so its targets answer nobody. */
  closes: boolean;
  exemptsChallenges: boolean;
}

const policySchema = z.object({ spec: routePolicySpecSchema });
const parsePolicy = memoize((object: KubeObject) => parseOr(policySchema, object, "Invalid"));

/** The scope's owner. With a mistake anywhere, it has no settings. */
export function readRoutePolicy(scope: Scope): Reading {
  const parsed = parsePolicy(scope.owner);
  const settings = isProblem(parsed) ? parsed : settingsOf(parsed.spec, scope);
  const written = z.looseObject({}).catch({}).parse(scope.owner.spec);
  const exemptsChallenges = written.exemptAcmeChallenges === true;
  if (!isProblem(settings)) return { settings, closes: false, exemptsChallenges };
  const closes = FEATURES.some(({ field }) => written[field] !== undefined && guardsAccess(field, written[field]));
  const effect = closes ? "It guards access, so its targets serve nobody." : "The policy has no effect.";
  return { settings: [], invalid: new Problem("Invalid", `${settings.message} ${effect}`), closes, exemptsChallenges };
}

/** For fields that have passed their schemas. */
export function settingsOf(spec: Fields, scope: Scope): Setting[] | Problem {
  const results = FEATURES.flatMap((feature): (Setting | Problem)[] => {
    if (spec[feature.field] === undefined) return [];
    const value = feature.resolve(spec[feature.field], scope);
    return isProblem(value) ? [value] : Object.values(feature.of(value));
  });
  return summarize(results.filter(isProblem)) ?? results.filter(isValid);
}
