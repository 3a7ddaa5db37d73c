import { memoize, sortedBy } from "../../common/collections.ts";
import { type KubeObject, objectKey, refKey, seniority } from "../../common/kube-object.ts";
import type { AttachedGateway, Gateway } from "../model/gateways.ts";
import type { ResolvedPolicy } from "../model/policies.ts";
import type { ResolvedRoute } from "../model/routes.ts";
import type { Diagnostic } from "../model/translation.ts";
import type { Profile } from "../profile/schema.ts";
import type { Lookups } from "../snapshot/backends.ts";
import { ALLOWS_ALL, scopeOf } from "../snapshot/scope.ts";
import { classPolicyOf, fleetPoliciesOf } from "./class-policy.ts";
import { judgeClassPolicy, judgePolicy, type Use } from "./findings.ts";
import { type FindLevels, Governor } from "./govern.ts";
import { withJudges } from "./judges.ts";
import { wideLevels } from "./layers.ts";
import { attachedAt, type Level, levelOf } from "./level.ts";
import { readRoutePolicy } from "./read.ts";
import { servedListeners } from "./served-listeners.ts";
import { TargetFinder, type Targeting, targetKey } from "./targets.ts";

export interface AppliedPolicies {
  gateways: Gateway[];
  policies: ResolvedPolicy[];
  diagnostics: Diagnostic[];
  dependencies: string[];
}

/** Gives each listener and entry the sum of the policies above it. */
export function applyPolicies(
  attached: readonly AttachedGateway[],
  routes: readonly ResolvedRoute[],
  lookups: Lookups,
): AppliedPolicies {
  const { index, upstreams } = lookups;
  const finder = new TargetFinder(index);
  const policies = sortedBy(index.list("RoutePolicy"), seniority).map((object) => ({
    object,
    reading: readRoutePolicy(scopeOf(object, ALLOWS_ALL, lookups)),
    targetings: finder.targetingsOf(object),
  }));
  const targetings = policies.flatMap((policy) => policy.targetings.all);
  const byTarget = Map.groupBy(targetings, ({ key }) => key);
  const underClass = memoize((profile: Profile) => levelsUnder(profile, byTarget, lookups));
  const uses = new Map<string, Map<AttachedGateway, Use>>();
  const diagnostics: Diagnostic[] = [];
  const gateways = attached.map((gateway): Gateway => {
    const find: FindLevels = (object, section) => {
      if (byTarget.size === 0) return [];
      return (section === undefined ? [object] : [object, targetKey(object, section)]).flatMap((key) => {
        const level = underClass(gateway.gatewayClass.profile)(key);
        if (level) uses.set(key, (uses.get(key) ?? new Map()).set(gateway, { level, governor }));
        return level ?? [];
      });
    };
    const classPolicy = classPolicyOf(gateway, lookups);
    const ofFleet = fleetPoliciesOf(gateway, lookups);
    const governor = new Governor(gateway, wideLevels(ofFleet, classPolicy), find, upstreams);
    const governed = new Map(gateway.allListeners.map((listener) => [listener, governor.govern(listener)]));
    diagnostics.push(...governor.diagnostics);
    const served = withJudges(servedListeners(gateway, governed), gateway.gatewayClass.profile, diagnostics);
    return {
      ...gateway,
      served,
      classPolicy: classPolicy && judgeClassPolicy(classPolicy, governor),
      fleetPolicies: ofFleet.map((policy) =>
        judgeClassPolicy(policy, governor, gateway.gatewayClass.fleet?.profileProblems.get(policy.source.name)),
      ),
    };
  });
  const served = new Set([...attached, ...routes].map(({ object }) => objectKey(object)));
  return {
    gateways,
    policies: policies.map((policy) => judgePolicy(policy, { uses, served, index })),
    diagnostics,
    dependencies: targetings.map(({ ref }) => refKey(ref)),
  };
}

/** Finds a target's level by its key, with its policies as one class reads them. Each list has the oldest first. */
function levelsUnder(
  profile: Profile,
  byTarget: ReadonlyMap<string | undefined, readonly Targeting[]>,
  lookups: Lookups,
): (key: string) => Level | undefined {
  const read = memoize((policy: KubeObject) => readRoutePolicy(scopeOf(policy, profile, lookups)));
  const levelAt = memoize((targetings: readonly Targeting[]) =>
    levelOf(
      targetings.map(({ policy, key = "" }) => attachedAt({ policy: objectKey(policy), target: key }, read(policy))),
    ),
  );
  return (key) => {
    const targetings = byTarget.get(key);
    return targetings && levelAt(targetings);
  };
}
