import { memoize } from "../../common/collections.ts";
import { objectKey } from "../../common/kube-object.ts";
import { placementKey } from "../../common/placement.ts";
import { revisionIn } from "../../delivery/secrets.ts";
import type { PodAnswer } from "../../delivery/status-port.ts";
import type { Gateway } from "../model/gateways.ts";
import type { Deployed, RenderedProxy } from "../model/proxies.ts";
import { assignAddresses } from "./addresses.ts";
import { awaitedPods } from "./moves.ts";
import { missedBy } from "./ports.ts";

/** Lets go of the Services that others can take over from. Their proxies stay until they are gone. */
export function withServicesReleased(
  deployed: ReadonlyMap<Gateway, Deployed>,
  pods: ReadonlyMap<string, readonly PodAnswer[]>,
): Map<Gateway, Deployed> {
  const byObject = new Map([...deployed].map(([{ object }, each]) => [object, each]));
  const isReleased = ({ successor }: Gateway, { next }: Deployed): boolean => {
    const heir = successor && byObject.get(successor);
    if (heir) return canTakeOver(heir, pods.get(placementKey(heir.plan)) ?? []);
    return !successor && next !== undefined && !next.site.move?.keepsService && !next.site.move?.waitingFor;
  };
  const released = new Set(
    [...deployed].flatMap(([gateway, each]) => (each.site.service && isReleased(gateway, each) ? each : [])),
  );
  const replaced = Map.groupBy(released, ({ proxy }) => proxy);
  const proxyOf = memoize((proxy: RenderedProxy): RenderedProxy => {
    const keys = replaced.get(proxy)?.flatMap(({ site }) => (site.service ? objectKey(site.service) : []));
    return keys ? { ...proxy, replaced: keys, kept: [...new Set(proxy.kept).difference(new Set(keys))] } : proxy;
  });
  const settled = (each: Deployed): Deployed => {
    const { site, proxy, next } = each;
    // The status shows the new address before the old one goes.
    const showsNext = next && released.has(each) && assignAddresses(next.site).addresses.length > 0;
    return {
      ...each,
      site: showsNext ? { ...site, service: next.site.service } : site,
      proxy: proxyOf(proxy),
      next: next && { ...next, proxy: proxyOf(next.proxy) },
    };
  };
  return new Map([...deployed].map(([gateway, each]) => [gateway, settled(each)]));
}

function canTakeOver({ plan, site, proxy }: Deployed, pods: readonly PodAnswer[]): boolean {
  const head = plan.live.get("head");
  if (!site.infrastructure || site.problem || proxy.problem || !head || revisionIn(head) !== proxy.revision)
    return false;
  return (
    missedBy(site.service, site.ports).length === 0 &&
    !awaitedPods(site.infrastructure, proxy.revision, plan.live.get("deployment"), pods) &&
    assignAddresses(site).addresses.length > 0
  );
}
