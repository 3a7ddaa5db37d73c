import * as z from "zod";
import { uniqueBy } from "../collections.ts";
import { digest } from "../digest.ts";
import { type KubeObject, objectKey, refKey } from "../kube-object.ts";
import { PROXY_LABEL, SYSTEM_NAMESPACE } from "../names.ts";
import type { NameRegistry } from "./object-names.ts";
import type { Placement, ProxyRequest, SitePlan } from "./plan.ts";

export const LOADED_CONDITION = "wakegate.dev/Loaded";

const conditionsSchema = z.object({ conditions: z.array(z.object({ type: z.string() })) });

/** Also the id of its proxy, unless that is shared. */
export function gatewayId(gateway: KubeObject): string {
  return digest(objectKey(gateway));
}

/** An IngressClass with a proxy of its own stands where a Gateway would. */
export function isIngressClass({ kind }: KubeObject): boolean {
  return kind === "IngressClass";
}

export function homeOf(gateway: KubeObject): string {
  return isIngressClass(gateway) ? SYSTEM_NAMESPACE : (gateway.metadata.namespace ?? "default");
}

/** Where a Gateway's pods run. One that is not accepted stays where it is, and without live objects is nowhere. */
export function place(request: ProxyRequest, registry: NameRegistry): Placement | undefined {
  const { gateway, gatewayClass, infrastructure } = request;
  const { mode, namespace = homeOf(gateway) } = gatewayClass.profile;
  if (infrastructure) {
    const id =
      mode === "Shared" ? digest(refKey({ kind: "GatewayClass", name: gatewayClass.name })) : gatewayId(gateway);
    return { id, namespace };
  }
  // Anyone can put our labels on an object of theirs, and this decides where private keys are written. So only the
  // class's namespace counts. Without a class to ask, the oldest object does, if the status shows that we made some.
  const candidates = registry.objectsOf(gatewayId(gateway));
  const anchor = gatewayClass.rejected
    ? candidates.find(() => hasHadProxy(gateway))
    : candidates.find(({ metadata }) => metadata.namespace === namespace);
  return anchor && placementOf(anchor);
}

/** What served these Gateways in another place or mode. It stays until the new place, which may be a typo, has a Secret. */
export function formerObjects(sites: readonly SitePlan[], current: Placement, registry: NameRegistry): KubeObject[] {
  const isFormer = (object: KubeObject): boolean => placementKey(placementOf(object)) !== placementKey(current);
  const own = sites.flatMap(({ id }) => registry.objectsOf(id)).filter(isFormer);
  const ofSharedPods = uniqueBy(own.map(placementOf), placementKey).flatMap(({ id, namespace }) =>
    registry.objectsOf(id).filter((object) => homeOf(object) === namespace),
  );
  return [...new Set([...own, ...ofSharedPods])];
}

export function placementKey({ namespace, id }: Placement): string {
  return `${namespace}/${id}`;
}

function placementOf(object: KubeObject): Placement {
  return { id: object.metadata.labels?.[PROXY_LABEL] ?? "", namespace: homeOf(object) };
}

function hasHadProxy({ status }: KubeObject): boolean {
  return conditionsSchema.safeParse(status).data?.conditions.some(({ type }) => type === LOADED_CONDITION) ?? false;
}
