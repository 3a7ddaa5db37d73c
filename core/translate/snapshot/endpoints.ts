import * as z from "zod";
import { memoize, sortedBy, uniqueBy } from "../../common/collections.ts";
import { ipAddress } from "../../common/hostnames.ts";
import { type KubeObject, namespaceOf } from "../../common/kube-object.ts";
import { portNumber } from "../../common/name-formats.ts";
import { SERVICE_NAME_LABEL } from "../../common/names.ts";
import type { Endpoint, Pod } from "../model/upstreams.ts";
import type { ObjectIndex } from "./object-index.ts";

/** The value of a node's label. */
const zoneName = z.string().regex(/^[\w.-]{1,63}$/);

const sliceSchema = z.object({
  addressType: z.enum(["IPv4", "IPv6"]),
  // Null where no pod has the Service's named target port.
  ports: z.array(z.object({ name: z.string().default(""), port: portNumber.optional().catch(undefined) })).catch([]),
  endpoints: z.array(
    z.object({
      addresses: z.array(z.string()),
      zone: zoneName.optional().catch(undefined),
      conditions: z.object({ ready: z.boolean().nullish() }).nullish(),
    }),
  ),
});

const parseSlice = memoize((slice: KubeObject) => sliceSchema.safeParse(slice).data ?? null);

const slicesByService = memoize((index: ObjectIndex) =>
  Map.groupBy(
    index.list("EndpointSlice"),
    (slice) => `${namespaceOf(slice)}/${slice.metadata.labels?.[SERVICE_NAME_LABEL]}`,
  ),
);

export function slicesOf(service: KubeObject, index: ObjectIndex): readonly KubeObject[] {
  return slicesByService(index).get(`${namespaceOf(service)}/${service.metadata.name}`) ?? [];
}

/** Nothing if the snapshot has no EndpointSlice of the Service. An ExternalName needs none. */
export function hasReadyEndpoint(service: KubeObject, index: ObjectIndex): boolean | undefined {
  if ((service.spec as { type?: unknown } | undefined)?.type === "ExternalName") return true;
  const slices = slicesOf(service, index);
  if (slices.length === 0) return undefined;
  return slices.some((slice) => readyPorts(slice).length > 0);
}

export const endpointCount = memoize((slice: KubeObject) => {
  const endpoints = parseSlice(slice)?.endpoints ?? [];
  return { all: endpoints.length, ready: endpoints.filter(({ conditions }) => conditions?.ready !== false).length };
});

/** The names of the Service's ports at which this slice has a ready endpoint. */
export function readyPorts(slice: KubeObject): string[] {
  return endpointCount(slice).ready > 0 ? (parseSlice(slice)?.ports.map(({ name }) => name) ?? []) : [];
}

/** A named target port can have another number in each slice. A dual-stack pod is in one slice for each family. */
export function readyPods(slices: readonly KubeObject[], portName: string, family: string | undefined): Pod[] {
  const pods = slices.map(parseSlice).flatMap((slice) => {
    const port = slice?.ports.find(({ name }) => name === portName)?.port;
    if (!slice || port === undefined || (family && slice.addressType !== family)) return [];
    return slice.endpoints.flatMap(({ addresses: [address = ""], conditions, zone }) =>
      conditions?.ready !== false && ipAddress.safeParse(address).success
        ? [{ address, port, ...(zone && { zone }) }]
        : [],
    );
  });
  const key = ({ address, port }: Endpoint): string => `${address} ${port}`;
  return sortedBy(uniqueBy(pods, key), key);
}

/** The port on which every pod of a Service listens, if there is one and it is known. */
export function commonTargetPort(
  slices: readonly KubeObject[],
  { name, port, targetPort }: { name: string; port: number; targetPort?: number | string | undefined },
): number | undefined {
  const seen = new Set(
    slices.flatMap((slice) => parseSlice(slice)?.ports.find((each) => each.name === name)?.port ?? []),
  );
  if (seen.size === 1) return [...seen][0];
  return typeof targetPort === "string" ? undefined : (targetPort ?? port);
}
