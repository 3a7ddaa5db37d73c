import { memoize, sortedBy } from "../../common/collections.ts";
import { objectKey, refKey, seniority } from "../../common/kube-object.ts";
import { featuresIn, isListenerGuard } from "../features/index.ts";
import type { AttachedGateway } from "../model/gateways.ts";
import type { Guard } from "../model/guards.ts";
import type { Handling, HttpEntry } from "../model/http.ts";
import type { ListenerPolicies, ListenerRoutes, ResolvedListener } from "../model/listeners.ts";
import type { Policy, ResolvedPolicy, Setting } from "../model/policies.ts";
import type { ResolvedRoute } from "../model/routes.ts";
import type { Profile } from "../profile/schema.ts";
import { FAIL_CLOSED, isSplit } from "../routing/handling.ts";
import type { Lookups } from "../snapshot/backends.ts";
import { scopeOf } from "../snapshot/scope.ts";
import type { Upstreams } from "../snapshot/services.ts";
import { withClusters } from "./clusters.ts";
import { judgePolicies } from "./findings.ts";
import { policyOf, readPolicy, type Target, targetingsOf, targetKey, targetsUnder } from "./targets.ts";

/** A listener with all that its policies make of it. */
export interface GovernedListener extends ListenerRoutes {
  readonly guards: readonly Guard[];
  readonly policies: ListenerPolicies;
}

export interface AppliedPolicies {
  policies: ResolvedPolicy[];
  listeners: ReadonlyMap<ResolvedListener, GovernedListener>;
  dependencies: string[];
}

/** What is wrong with a policy under this is wrong under any class. */
const ALLOWS_ALL: Profile = { allowExternalName: true, allowHostUpstreams: true };

/** The targets among an object and one of its sections, the wider first. */
type FindTargets = (object: string, section?: string) => Target[];

/** Gives each listener and entry the sum of the policies above it. This is the one place that knows which wins. */
export function applyPolicies(
  gateways: readonly AttachedGateway[],
  routes: readonly ResolvedRoute[],
  lookups: Lookups,
): AppliedPolicies {
  const { index, upstreams } = lookups;
  const policies = sortedBy(index.list("RoutePolicy"), seniority).map((object) =>
    readPolicy(scopeOf(object, ALLOWS_ALL, lookups)),
  );
  const targetings = policies.flatMap(targetingsOf);
  const byTarget = Map.groupBy(targetings, ({ key }) => key);
  const underClass = memoize((profile: Profile) => targetsUnder(profile, byTarget, lookups));
  const users = new Map<string, Map<AttachedGateway, Target>>();
  const listeners = new Map<ResolvedListener, GovernedListener>();
  for (const gateway of gateways) {
    const find: FindTargets = (object, section) => {
      if (byTarget.size === 0) return [];
      const keys = section === undefined ? [object] : [object, targetKey(object, section)];
      return keys.flatMap((key) => {
        const target = underClass(gateway.gatewayClass.profile)(key);
        if (target) users.set(key, (users.get(key) ?? new Map()).set(gateway, target));
        return target ?? [];
      });
    };
    for (const listener of gateway.allListeners) listeners.set(listener, govern(listener, gateway, find, upstreams));
  }
  const served = new Set([...gateways, ...routes].map(({ object }) => objectKey(object)));
  return {
    policies: judgePolicies(policies, targetings, { users, served, index }),
    listeners,
    dependencies: targetings.flatMap(({ ref }) => (ref.kind === "Gateway" ? refKey(ref) : [])),
  };
}

function targetsAbove(listener: ResolvedListener, gateway: AttachedGateway, find: FindTargets): Target[] {
  const declared = listener.parent ?? listener;
  const above = find(objectKey(gateway.object), gateway.listeners.includes(declared) ? declared.name : undefined);
  // An Ingress's passthrough host has no entry that could carry its policies.
  return listener.parent && listener.protocol === "TLS" ? [...above, ...find(objectKey(listener.owner))] : above;
}

function govern(
  listener: ResolvedListener,
  gateway: AttachedGateway,
  find: FindTargets,
  upstreams: Upstreams,
): GovernedListener {
  const above = targetsAbove(listener, gateway, find);
  const settings = above.flatMap(({ policy }) => Object.values(policy));
  const inherited = settings.filter((setting) => !isListenerGuard(setting));
  const { entries = [], streams = new Map() } = gateway.attached.get(listener) ?? {};
  const withPolicy = (entry: HttpEntry): HttpEntry =>
    governEntry(entry, inherited, find(entry.source, entry.section), upstreams);
  return {
    guards: [...above.flatMap(listenerGuards), ...listener.guards],
    policies: { attached: above.flatMap(({ attached }) => attached), enforced: settings.filter(isListenerGuard) },
    entries: new Map([...entries].map(([hostname, all]) => [hostname, all.map(withPolicy)])),
    streams,
  };
}

/** Each level guards the listener on its own, so nothing below can lift it. */
function listenerGuards({ policy, isClosed }: Target): Guard[] {
  if (isClosed) return [{ kind: "closed" }];
  return featuresIn(policy).flatMap(({ feature, value }) => feature.merge.guardsListener?.(value) ?? []);
}

/** A copy, since an entry can be on several listeners. `targets` are its route and then its rule. */
function governEntry(
  entry: HttpEntry,
  inherited: readonly Setting[],
  targets: readonly Target[],
  upstreams: Upstreams,
): HttpEntry {
  if (inherited.length === 0 && !entry.policy && !entry.defaults && targets.length === 0) return entry;
  const attachedPolicies = targets.flatMap(({ attached }) => attached);
  if (targets.some(({ isClosed }) => isClosed)) {
    return { ...entry, handling: FAIL_CLOSED, policy: undefined, attachedPolicies };
  }
  const layers = [entry.defaults, policyOf(inherited), ...targets.map(({ policy }) => policy), entry.policy];
  const policy: Policy = Object.assign({}, ...layers);
  const apply = <T extends Handling>(how: T): T => amended(withClusters(how, policy, upstreams), policy);
  const { handling } = entry;
  return { ...entry, policy, attachedPolicies, handling: isSplit(handling) ? handling.map(apply) : apply(handling) };
}

function amended<T extends Handling>(handling: T, policy: Policy): T {
  let result = handling;
  for (const { feature, value } of featuresIn(policy)) {
    if (feature.amend) result = { ...result, ...feature.amend(result, value) };
  }
  return result;
}
