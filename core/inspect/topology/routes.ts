import { sortedBy } from "../../common/collections.ts";
import { ANY_HOST } from "../../common/hostnames.ts";
import { type KubeObject, namespaceOf, objectKey, refKey } from "../../common/kube-object.ts";
import { placementsIn } from "../../traffic/placements.ts";
import { problemsIn } from "../../translate/index.ts";
import type { HttpEntry } from "../../translate/model/http.ts";
import type { StreamRoute } from "../../translate/model/listeners.ts";
import type { ResolvedParent } from "../../translate/model/routes.ts";
import type { Inspected } from "../subject/open.ts";
import { askedBy } from "./asked.ts";
import { servedRules } from "./rules.ts";
import type { TopologyRoute } from "./schema.ts";

const ROUTE_KIND = /Route$|^Ingress$|^Exposure$/;

/** What one object has on all listeners. They share its entries, hence the sets. */
class Served {
  readonly gateways = new Set<string>();
  /** With the hostnames that each is served for. */
  readonly carried = new Map<HttpEntry | StreamRoute, Set<string>>();
}

function servedObjects({ deployed }: Inspected): Map<string, Served> {
  const all = new Map<string, Served>();
  for (const { on, hostname, carried } of placementsIn(deployed.values())) {
    const served = all.get(carried.source) ?? new Served();
    all.set(carried.source, served);
    served.gateways.add(objectKey(on.site.gateway));
    served.carried.set(carried, (served.carried.get(carried) ?? new Set<string>()).add(hostname));
  }
  return all;
}

/** `gatewayOf` leads from the key of each of our Gateways and ListenerSets to that of the Gateway. */
function namedGateways(
  route: KubeObject,
  parents: readonly ResolvedParent[],
  gatewayOf: ReadonlyMap<string, string>,
): string[] {
  const keys = parents.map(({ ref }) => refKey({ ...ref, namespace: ref.namespace ?? namespaceOf(route) }));
  return [...new Set(keys.flatMap((key) => gatewayOf.get(key) ?? []))];
}

/** Whatever is served, and whatever is meant to be. */
export function routesOf(inspected: Inspected, gatewayOf: ReadonlyMap<string, string>): TopologyRoute[] {
  const served = servedObjects(inspected);
  const parents = new Map(inspected.model.routes.map((route) => [route.object, route.parents]));
  const faulty = new Set(problemsIn(inspected.model, inspected.translation).map(({ object }) => refKey(object)));
  const routes = inspected.index.snapshot.objects.flatMap((object) => {
    const key = objectKey(object);
    const named = namedGateways(object, parents.get(object) ?? [], gatewayOf);
    const isMeant = named.length > 0 || (ROUTE_KIND.test(object.kind) && faulty.has(key));
    if (!served.has(key) && !isMeant) return [];
    const { gateways, carried } = served.get(key) ?? new Served();
    const asked = askedBy(object);
    const { rules, backends } = servedRules(carried, asked.rules);
    const refusedBy = named.filter((gateway) => !gateways.has(gateway)).sort();
    return {
      key,
      hostnames: [...new Set(rules.flatMap(({ hostnames }) => hostnames))].filter((host) => host !== ANY_HOST).sort(),
      paths: [...new Set(rules.flatMap(({ paths }) => paths))],
      gateways: [...gateways].sort(),
      refusedBy,
      backends,
      rules,
      ...((faulty.has(key) || gateways.size === 0 || refusedBy.length > 0) && { asked }),
    };
  });
  return sortedBy(routes, ({ key }) => key);
}
