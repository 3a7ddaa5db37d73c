import { type KubeObject, objectKey } from "../kube-object.ts";
import type { ObjectIndex } from "../object-index.ts";
import { isProblem } from "../problem.ts";
import { attachRoutes, type ResolvedRoute, resolveParent } from "./attachment.ts";
import type { Backends } from "./backends.ts";
import { type ServedClass, servedClasses, servedGateways } from "./classes.ts";
import { type ResolvedGateway, resolveGateway } from "./gateways.ts";
import { resolveHttpRoute } from "./http-routes.ts";
import type { Attached, ResolvedListener } from "./listeners.ts";
import { parentsOf } from "./parent-refs.ts";
import type { ReferenceGrants } from "./reference-grants.ts";

/** This controller's Gateway API objects, valid or not. Configuration and statuses both come from it, so they agree. */
export interface GatewayApi {
  classes: ServedClass[];
  /** Oldest first. */
  gateways: ResolvedGateway[];
  /** The objects of ours that a route can name as a parent. */
  parents: KubeObject[];
  /** Those that name one of the Gateways, in no particular order. */
  routes: ResolvedRoute[];
  attachments: Map<ResolvedListener, Attached>;
}

export function resolveGatewayApi(
  index: ObjectIndex,
  grants: ReferenceGrants,
  backends: Backends,
  controllerName: string,
): GatewayApi {
  const classes = servedClasses(index, controllerName);
  const gateways = servedGateways(index, classes).map((served) => resolveGateway(served, index, grants));
  const byKey = new Map(gateways.map((gateway) => [objectKey(gateway.object), gateway]));

  const routes: ResolvedRoute[] = [];
  for (const object of index.list("HTTPRoute")) {
    const named = parentsOf(object);
    if (isProblem(named)) continue;
    const ours = named.flatMap(({ ref, key }) => {
      const gateway = byKey.get(key);
      return gateway ? [{ ref, gateway }] : [];
    });
    if (ours.length === 0) continue;
    const content = resolveHttpRoute(object, backends);
    routes.push({ object, content, parents: ours.map((parent) => resolveParent(object, content, parent, index)) });
  }
  return {
    classes,
    gateways,
    parents: gateways.map(({ object }) => object),
    routes,
    attachments: attachRoutes(routes),
  };
}
