import type { ResolvedGateway } from "../gateway-api/gateways.ts";
import type { GatewayApi } from "../gateway-api/resolve.ts";
import { type KubeObject, refKey, refOf } from "../kube-object.ts";
import type { ObjectIndex } from "../object-index.ts";
import { sortedBy } from "../ordering.ts";
import type { DesiredStatus } from "../translation.ts";
import { classStatus } from "./class-status.ts";
import type { Fields } from "./conditions.ts";
import { type Deployed, gatewayStatus } from "./gateway-status.ts";
import { routeStatus } from "./route-status.ts";

export interface StatusOptions {
  controllerName: string;
  now: Date;
  offline: boolean;
}

/** Classes, then Gateways, then routes. */
export function renderStatuses(
  api: GatewayApi,
  index: ObjectIndex,
  deployed: Map<ResolvedGateway, Deployed>,
  options: StatusOptions,
): DesiredStatus[] {
  // Kubernetes keeps whole seconds.
  const context = { ...options, time: options.now.toISOString().replace(/\.\d+Z$/, "Z") };
  const routes = new Map(api.routes.map((route) => [route.object, route]));
  return [
    api.classes.flatMap(({ object, rejected }) =>
      object ? desired(object, classStatus(object, rejected, context.time)) : [],
    ),
    api.gateways.flatMap((gateway) =>
      desired(gateway.object, gatewayStatus(gateway, deployed.get(gateway), api.attachments, context)),
    ),
    index.list("HTTPRoute").flatMap((object) => desired(object, routeStatus(object, routes.get(object), context))),
  ].flatMap((statuses) => sortedBy(statuses, ({ object }) => refKey(object)));
}

function desired(object: KubeObject, status: Fields | undefined): DesiredStatus[] {
  return status ? [{ object: refOf(object), status }] : [];
}
