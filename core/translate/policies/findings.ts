import { GROUP_OF_KIND } from "../../common/kinds.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import { isIngressClass } from "../../common/placement.ts";
import { Problem, summarize } from "../../common/problem.ts";
import { isListenerGuard } from "../features/index.ts";
import type { AttachedGateway } from "../model/gateways.ts";
import type { ResolvedListener } from "../model/listeners.ts";
import type { PolicyFinding, ResolvedPolicy } from "../model/policies.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { gatewayRef } from "../snapshot/placements.ts";
import type { RoutePolicy, Target, Targeting } from "./targets.ts";

/** Where the policies ended up. */
interface PolicyUse {
  /** By a target's key, the gateways on which it has a listener or an entry, and what it is under their class. */
  users: ReadonlyMap<string, ReadonlyMap<AttachedGateway, Target>>;
  /** The keys of our gateways and of the Gateway API's routes to them. */
  served: ReadonlySet<string>;
  index: ObjectIndex;
}

export function judgePolicies(
  policies: readonly RoutePolicy[],
  targetings: readonly Targeting[],
  use: PolicyUse,
): ResolvedPolicy[] {
  const byPolicy = Map.groupBy(targetings, ({ policy }) => policy);
  return policies.map((policy) => ({
    object: policy.object,
    invalid: policy.invalid,
    hasTargets: policy.targetRefs.length > 0,
    findings: (byPolicy.get(policy) ?? []).flatMap((targeting) => findingsOf(targeting, use)),
  }));
}

function findingsOf(targeting: Targeting, use: PolicyUse): PolicyFinding[] {
  const { ref, key, policy } = targeting;
  const itself = { ...ref, group: ref.group ?? "" };
  const gateways = use.users.get(key ?? "");
  if (!gateways) {
    const rejected = whyUnused(targeting, use);
    return rejected ? [{ ancestor: itself, rejected, gaps: [] }] : [];
  }
  return [...gateways].map(([gateway, target]) => {
    // An IngressClass's proxy has no Gateway to name.
    const ancestor = isIngressClass(gateway.object) ? itself : gatewayRef(gateway.object);
    const forbidden = policy.invalid
      ? undefined
      : target.policies.find(({ object }) => object === policy.object)?.invalid;
    if (forbidden) return { ancestor, rejected: forbidden, gaps: [] };
    const conflicts = policy.settings.flatMap(({ path }) => {
      const winner = target.policy[path]?.origin?.policy;
      if (winner === objectKey(policy.object)) return [];
      return new Problem("Conflicted", `${winner} is older and sets ${path} on ${nameOf(ref)}.`);
    });
    const outdone = conflicts.length === policy.settings.length ? summarize(conflicts) : undefined;
    const streams = withoutRequests(targeting, gateway);
    return {
      ancestor,
      rejected: (policy.settings.some(isListenerGuard) ? undefined : streams) ?? outdone,
      gaps: streams ? [...conflicts, streams] : conflicts,
    };
  });
}

function whyUnused({ ref, key }: Targeting, { served, index }: PolicyUse): Problem | undefined {
  const unused = (why: string): Problem => new Problem("TargetNotFound", `The policy is not used: ${why}.`);
  if (!key) return unused(`${ref.kind} is in group ${GROUP_OF_KIND.get(ref.kind)}, not "${ref.group}"`);
  if (!index.get(ref)) return unused(`${ref.kind} ${ref.name} does not exist`);
  if (ref.kind === "Ingress" || ref.kind === "StaticRoute") {
    if (ref.sectionName !== undefined) return unused(`${ref.kind} ${ref.name} has no sections`);
    if (ref.kind === "Ingress") return undefined;
  } else if (!served.has(refKey(ref))) return undefined;
  return unused(`no listener serves ${nameOf(ref)}`);
}

/** For a policy with fields that need a request, whose target is a listener or an Ingress that the proxy reads none of. */
function withoutRequests({ ref, policy }: Targeting, gateway: AttachedGateway): Problem | undefined {
  if (policy.settings.every(isListenerGuard)) return undefined;
  const isTarget = ({ owner, name }: ResolvedListener): boolean =>
    objectKey(owner) === refKey(ref) && (ref.kind === "Ingress" || name === ref.sectionName);
  const listeners = ref.kind === "Ingress" ? gateway.allListeners : gateway.listeners;
  if (!listeners.some((each) => !each.protocol.startsWith("HTTP") && isTarget(each))) return undefined;
  const message = `Only address lists apply to ${nameOf(ref)}, where the proxy reads no HTTP.`;
  return new Problem("UnsupportedProtocol", message);
}

function nameOf({ kind, name, sectionName }: Targeting["ref"]): string {
  return `${sectionName === undefined ? "" : `section ${sectionName} of `}${kind} ${name}`;
}
