import * as z from "zod";
import type { Outcome, Stage } from "../front-end.ts";
import type { ResolvedGateway } from "../gateway-api/gateways.ts";
import { type KubeObject, refOf } from "../kube-object.ts";
import { isOwned, SYSTEM_NAMESPACE } from "../names.ts";
import { assignAddresses, type GatewayAddress } from "../proxy/addresses.ts";
import { INGRESS_CLASS_LABEL } from "../proxy/metadata.ts";
import type { DesiredStatus } from "../translation.ts";

const statusSchema = z.object({
  loadBalancer: z.object({
    ingress: z.array(z.object({ ip: z.string().optional(), hostname: z.string().optional() })).min(1),
  }),
});

/** `served` gives the Gateway of each Ingress that is served, and `gateways` are those of all our classes. */
export function ingressStatuses(
  served: ReadonlyMap<KubeObject, ResolvedGateway>,
  gateways: Iterable<ResolvedGateway>,
  { index, controllerName }: Stage,
  { deployed }: Outcome,
): DesiredStatus[] {
  const addresses = new Map<ResolvedGateway | undefined, GatewayAddress[]>();
  for (const gateway of gateways) {
    const site = deployed.get(gateway)?.site;
    if (site) addresses.set(gateway, assignAddresses(site).addresses);
  }
  // A class's proxy goes with its last Ingress, so only its live Service still tells its address.
  const leaving = index
    .list("Service")
    .filter(({ metadata }) => metadata.namespace === SYSTEM_NAMESPACE && metadata.labels?.[INGRESS_CLASS_LABEL])
    .filter((service) => isOwned(service, controllerName))
    .flatMap((service) => assignAddresses({ service }).addresses);
  const ours = new Set([...addresses.values(), leaving].flat().map(({ value }) => value));

  return index.list("Ingress").flatMap((ingress) => {
    const current = addresses.get(served.get(ingress)) ?? [];
    const stored = statusSchema.safeParse(ingress.status).data?.loadBalancer.ingress;
    // Until we have an address, another controller's stays: during a migration, DNS may follow it.
    if (current.length === 0 && !stored?.every(({ ip, hostname }) => ours.has(ip ?? hostname ?? ""))) return [];
    const points = current.map(({ type, value }) => (type === "Hostname" ? { hostname: value } : { ip: value }));
    return { object: refOf(ingress), status: { loadBalancer: points.length > 0 ? { ingress: points } : null } };
  });
}
