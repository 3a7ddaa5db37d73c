import { foreignAddressWrite } from "../../common/applied-fields.ts";
import { memoize } from "../../common/collections.ts";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { Problem } from "../../common/problem.ts";
import type { Adopted } from "../model/routes.ts";
import type { Diagnostic, Model } from "../model/translation.ts";
import { assignAddresses, type GatewayAddress, loadBalancerIngress } from "../proxy/addresses.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";

export function shownAddresses(ingress: KubeObject): string[] {
  return loadBalancerIngress(ingress).map(({ ip, hostname }) => ip ?? hostname ?? "");
}

const heldAddresses = memoize(
  (index: ObjectIndex) =>
    new Set(
      index.list("Service").flatMap((service) => assignAddresses({ service }).addresses.map(({ value }) => value)),
    ),
);

/**
 * Why an adopted Ingress keeps another address than `ours`: its former controller has written that since the takeover,
 * and would do so again. DNS would follow each turn, so Wakegate gives way.
 */
export function contestOf(
  ingress: KubeObject,
  { profile, since, isForeign }: Adopted,
  ours: readonly GatewayAddress[],
  { index, time }: { index: ObjectIndex; time: string },
): Problem | undefined {
  const write = foreignAddressWrite(ingress);
  const theirs = shownAddresses(ingress).filter((address) => !ours.some(({ value }) => value === address));
  if (!write || write.time <= since || theirs.length === 0) return undefined;
  // One that runs without a class or a Service cannot be told from one that is gone. Each try then waits twice as long.
  const seemsGone = !isForeign && !theirs.some((address) => heldAddresses(index).has(address));
  const began = Math.max(since, Date.parse(ingress.metadata.creationTimestamp ?? "") || 0);
  if (seemsGone && Date.parse(time) - write.time >= write.time - began) return undefined;
  const retry = `kubectl -n ${profile.namespace} annotate proxyprofile ${profile.name} --overwrite retry=$(date +%s)`;
  return new Problem(
    "StatusContested",
    `${write.manager} still writes this Ingress's address, ${theirs.join(", ")}, so Wakegate leaves it. ` +
      `Run ingress-nginx with --update-status=false, and then: ${retry}`,
  );
}

export function markShadowed(diagnostics: Diagnostic[], { ingresses }: Model): Diagnostic[] {
  const shadowed = new Set(
    ingresses.flatMap(({ object, ingressClass }) =>
      ingressClass?.adopted?.mode === "Shadow" ? objectKey(object) : [],
    ),
  );
  return diagnostics.map((each) => (shadowed.has(refKey(each.object)) ? { ...each, inShadow: true } : each));
}
