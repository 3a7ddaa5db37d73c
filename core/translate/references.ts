import { uniqueBy } from "./collections.ts";
import { backendTarget } from "./gateway-api/backends.ts";
import { certificateTargets } from "./gateway-api/certificates.ts";
import { servedClasses, servedGateways } from "./gateway-api/classes.ts";
import { parseGateway } from "./gateway-api/gateway-schema.ts";
import { compileHttpRoute } from "./gateway-api/http-routes.ts";
import { parentsOf } from "./gateway-api/parent-refs.ts";
import { ReferenceGrants, type Target } from "./gateway-api/reference-grants.ts";
import { type KubeObject, type ObjectRef, objectKey, refKey } from "./kube-object.ts";
import { isReachedByEndpoints } from "./model/upstreams.ts";
import { ObjectIndex } from "./object-index.ts";
import { sortedBy } from "./ordering.ts";
import { isProblem, isValid } from "./problem.ts";
import type { TranslateSettings } from "./settings.ts";
import type { Snapshot } from "./snapshot.ts";
import type { References } from "./translation.ts";

export function references(snapshot: Snapshot, settings: TranslateSettings): References {
  const index = new ObjectIndex(snapshot);
  const grants = new ReferenceGrants(index);
  const gateways = servedGateways(index, servedClasses(index, settings.controllerName)).map(({ object }) => object);
  return {
    objects: distinctRefs(gateways.flatMap((gateway) => secretsOf(gateway, grants))),
    endpointServices: distinctRefs(endpointServices(gateways, index, grants)),
  };
}

function secretsOf(gateway: KubeObject, grants: ReferenceGrants): Target[] {
  const spec = parseGateway(gateway);
  if (isProblem(spec)) return [];
  return spec.listeners.flatMap((listener) => certificateTargets(gateway, listener, grants)).filter(isValid);
}

function endpointServices(gateways: readonly KubeObject[], index: ObjectIndex, grants: ReferenceGrants): Target[] {
  const candidates = new Set(index.list("Service").filter(isReachedByEndpoints).map(objectKey));
  if (candidates.size === 0) return [];
  const served = new Set(gateways.map(objectKey));
  return index.list("HTTPRoute").flatMap((route) => {
    const parents = parentsOf(route);
    if (isProblem(parents) || !parents.some(({ key }) => served.has(key))) return [];
    return compileHttpRoute(route)
      .rules.flatMap((rule) => (rule.kind === "served" ? rule.backends : []))
      .map(({ ref }) => backendTarget(route, ref, grants))
      .filter(isValid)
      .filter((target) => candidates.has(refKey(target)));
  });
}

function distinctRefs(targets: readonly Target[]): ObjectRef[] {
  return sortedBy(uniqueBy(targets, refKey), refKey).map(({ kind, namespace, name }) => ({ kind, namespace, name }));
}
