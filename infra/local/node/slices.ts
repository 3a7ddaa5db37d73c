import { isDeepStrictEqual } from "node:util";
import { type KubeObject, listIn, type ObjectMeta } from "../../../core/common/kube-object.ts";
import { MANAGED_BY, MANAGED_BY_LABEL, SERVICE_NAME_LABEL, SLICE_MANAGER_LABEL } from "../../../core/common/names.ts";
import { byService, type Context, type EndpointSlice, finishAll, ignoreGone, nameOf, type Service } from "./objects.ts";

const MANAGER = "local.wakegate.dev";

const portsOf = (spec: unknown): object[] =>
  listIn(spec, "ports").map(({ name = "", port, protocol = "TCP" }) => ({ name, port, protocol }));

/** One ready pod. The node redirects every address of a Service, so nothing is sent to this one. */
export function readySlice(
  { metadata: { namespace, name }, spec }: { metadata: ObjectMeta; spec?: unknown },
  index: number,
): KubeObject {
  return {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: {
      namespace,
      name: `${name}-local`,
      labels: { [SERVICE_NAME_LABEL]: name, [SLICE_MANAGER_LABEL]: MANAGER },
    },
    addressType: "IPv4",
    ports: portsOf(spec),
    endpoints: [{ addresses: [`198.19.${(index >> 8) & 255}.${index & 255}`] }],
  };
}

/**
 * Stands in for the EndpointSlice controller. The node answers for every Service, so each gets a ready endpoint, or
 * Wakegate would report it as down. One that the user has given a slice keeps only that.
 */
export function createSliceController({
  cluster,
}: Context): (services: Service[], slices: EndpointSlice[]) => Promise<void> {
  const indexes = new Map<string, number>();
  const isOurs = ({ metadata }: EndpointSlice): boolean => metadata.labels?.[SLICE_MANAGER_LABEL] === MANAGER;
  return async (services, slices): Promise<void> => {
    const slicesOf = byService(slices);
    const wanted = services.filter(
      (service) =>
        service.spec.type !== "ExternalName" &&
        service.metadata.labels?.[MANAGED_BY_LABEL] !== MANAGED_BY &&
        (slicesOf.get(nameOf(service)) ?? []).every(isOurs),
    );
    const kept = new Set(wanted.flatMap((service) => slicesOf.get(nameOf(service)) ?? []));
    const writes = wanted.flatMap((service) => {
      const index = indexes.get(nameOf(service)) ?? indexes.size;
      indexes.set(nameOf(service), index);
      const [present] = slicesOf.get(nameOf(service)) ?? [];
      const isCurrent = present && isDeepStrictEqual(portsOf(present), portsOf(service.spec));
      return isCurrent ? [] : cluster.apply([readySlice(service, index)]);
    });
    const deletions = slices
      .filter((slice) => isOurs(slice) && !kept.has(slice))
      .map(({ metadata: { namespace, name } }) =>
        cluster
          .request("DELETE", `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices/${name}`)
          .catch(ignoreGone),
      );
    await finishAll([...writes, ...deletions]);
  };
}
