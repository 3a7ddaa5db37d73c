import { keptCopyRef } from "../../common/kept-policies.ts";
import { objectKey, refKey } from "../../common/kube-object.ts";
import { Problem } from "../../common/problem.ts";
import type { ProxyPlan, RenderedProxy } from "../model/proxies.ts";
import { lostTo } from "../snapshot/fleet.ts";

/** Rendering a proxy without a FleetPolicy that nobody removed could lift a guard or change its image. */
export function lostProblem({ live, sites, settings }: ProxyPlan): Problem | undefined {
  const names = lostTo(live.get("head"), sites[0]?.gatewayClass.fleet);
  if (names.length === 0) return undefined;
  const copy = refKey(keptCopyRef(settings.controllerName));
  const message = `${copy} has lost FleetPolicy ${names.join(", ")}. If the fleet does not send it again, use "wakegate fleet apply" or "wakegate fleet delete".`;
  return new Problem("FleetPolicyLost", message);
}

/** Writes nothing for a proxy. Its Secret too stays, since that remembers the policy's options and patches. */
export function asItRuns(proxy: RenderedProxy, { live, account, sites }: ProxyPlan): RenderedProxy {
  const running = [...live.values(), ...account.live, ...sites.map(({ service }) => service)];
  const kept = [...proxy.kept, ...running.flatMap((object) => (object ? objectKey(object) : []))];
  return { ...proxy, secrets: { slots: [], head: undefined }, access: [], workload: [], services: [], kept };
}
