import { DEPLOYMENTS, ENDPOINT_SLICES, NAMESPACES, PODS, SECRETS, SERVICES } from "../../kube/builtin.ts";
import { discover } from "../../kube/discovery.ts";
import type { Connection } from "../../kube/http.ts";
import type { Resource } from "../../kube/resource.ts";
import type { ObjectRef } from "../../translate/kube-object.ts";
import { GATEWAY_GROUP, ownershipLabels } from "../../translate/names.ts";
import { SERVICE_NAME_LABEL } from "../relevance.ts";

/** One list that a snapshot is made of. */
export interface Source {
  resource: Resource;
  labelSelector?: string | undefined;
}

/** Each group's versions, the preferred one first. */
const OPTIONAL_GROUPS = [
  {
    group: GATEWAY_GROUP,
    versions: ["v1", "v1beta1"],
    kinds: ["GatewayClass", "Gateway", "HTTPRoute", "ReferenceGrant"],
  },
];

// Past this a selector makes the URL too long for some proxies.
const LONGEST_SELECTOR = 4_000;

export function builtinSources(controllerName: string): Source[] {
  const ours = Object.entries(ownershipLabels(controllerName))
    .map(([label, value]) => `${label}=${value}`)
    .join(",");
  return [
    { resource: NAMESPACES },
    { resource: SERVICES },
    ...[DEPLOYMENTS, SECRETS, PODS].map((resource) => ({ resource, labelSelector: ours })),
  ];
}

/** The custom kinds that the cluster serves. A missing CRD is an empty list. */
export async function discoverSources(connection: Connection): Promise<Source[]> {
  const groups = OPTIONAL_GROUPS.map(async ({ group, versions, kinds }) => {
    const served = (await Promise.all(versions.map((version) => discover(connection, `${group}/${version}`)))).flat();
    return kinds.flatMap((kind) => served.find((resource) => resource.kind === kind) ?? []);
  });
  return (await Promise.all(groups)).flat().map((resource) => ({ resource }));
}

export function endpointSource(services: readonly ObjectRef[]): Source {
  const names = [...new Set(services.map(({ name }) => name))].sort().join(",");
  const labelSelector = names.length > LONGEST_SELECTOR ? undefined : `${SERVICE_NAME_LABEL} in (${names})`;
  return { resource: ENDPOINT_SLICES, labelSelector };
}
