import * as z from "zod";
import { append, memoize, uniqueBy } from "../collections.ts";
import { type KubeObject, refKey } from "../kube-object.ts";
import { ROUTING_LABEL } from "../names.ts";
import { namespaceOf, type ObjectIndex } from "../object-index.ts";
import { sortedBy } from "../ordering.ts";
import { isProblem, Problem, parseOr } from "../problem.ts";

export interface Endpoint {
  address: string;
  port: number;
}

/** One port of a Service. */
export interface Upstream {
  name: string;
  protocol: "http1" | "h2c";
  /** Absent for a headless Service, and for one from a file. */
  clusterIp?: Endpoint | undefined;
  /** The ready pods, if they are reached directly. */
  pods: Endpoint[];
}

const ipAddress = z.union([z.ipv4(), z.ipv6()]);
export const portNumber = z.int().min(1).max(65535);

const serviceSchema = z.object({
  spec: z.object({
    type: z.string().optional(),
    clusterIP: z.union([ipAddress, z.literal(["None", ""])], "Invalid IP address").default(""),
    ipFamilies: z.array(z.string()).default([]),
    ports: z
      .array(
        z.object({
          name: z.string().default(""),
          port: portNumber,
          protocol: z.string().default("TCP"),
          appProtocol: z.string().optional(),
        }),
      )
      .default([]),
  }),
});

const sliceSchema = z.object({
  addressType: z.enum(["IPv4", "IPv6"]),
  ports: z.array(z.object({ name: z.string().default(""), port: portNumber.optional().catch(undefined) })),
  endpoints: z.array(
    z.object({ addresses: z.array(z.string()), conditions: z.object({ ready: z.boolean().nullish() }).nullish() }),
  ),
});

const parseService = memoize((service: KubeObject) => parseOr(serviceSchema, service, "BackendNotFound"));
const parseSlice = memoize((slice: KubeObject) => sliceSchema.safeParse(slice).data ?? null);

export function isReachedByEndpoints(service: KubeObject): boolean {
  const spec = service.spec as { clusterIP?: unknown } | undefined;
  return spec?.clusterIP === "None" || service.metadata.labels?.[ROUTING_LABEL] === "endpoints";
}

/** Resolves Service ports for one translation. */
export class Upstreams {
  /** Keys of the Services that were asked for, found or not. */
  readonly lookedUp = new Set<string>();
  readonly #index: ObjectIndex;
  readonly #slices = new Map<string, KubeObject[]>();
  readonly #resolved = new Map<string, Upstream | Problem>();

  constructor(index: ObjectIndex) {
    this.#index = index;
    for (const slice of index.list("EndpointSlice")) {
      append(this.#slices, `${namespaceOf(slice)}/${slice.metadata.labels?.["kubernetes.io/service-name"]}`, slice);
    }
  }

  resolve(namespace: string, name: string, port: number): Upstream | Problem {
    const key = `${namespace}/${name}/${port}`;
    const result = this.#resolved.get(key) ?? this.#find(namespace, name, port);
    this.#resolved.set(key, result);
    return result;
  }

  #find(namespace: string, name: string, port: number): Upstream | Problem {
    const ref = { kind: "Service", namespace, name } as const;
    const id = `${namespace}/${name}`;
    this.lookedUp.add(refKey(ref));
    const object = this.#index.get(ref);
    if (!object) return new Problem("BackendNotFound", `Service ${id} does not exist.`);
    const service = parseService(object);
    if (isProblem(service)) return new Problem(service.reason, `Service ${id} is not valid: ${service.message}`);
    const { type, clusterIP, ipFamilies, ports } = service.spec;
    if (type === "ExternalName") {
      return new Problem("InvalidKind", `Service ${id} is of type ExternalName, which is not allowed as a backend.`);
    }
    const tcpPorts = ports.filter(({ protocol }) => protocol === "TCP");
    const servicePort = tcpPorts.find((candidate) => candidate.port === port);
    if (!servicePort) {
      const offered = tcpPorts.map((candidate) => candidate.port).join(", ") || "none";
      return new Problem("BackendNotFound", `Service ${id} has no TCP port ${port}; it has ${offered}.`);
    }
    const slices = isReachedByEndpoints(object) ? (this.#slices.get(id) ?? []) : [];
    return {
      name: `${id}/${port}`,
      protocol: servicePort.appProtocol === "kubernetes.io/h2c" ? "h2c" : "http1",
      clusterIp: clusterIP === "" || clusterIP === "None" ? undefined : { address: clusterIP, port },
      pods: readyPods(slices, servicePort.name, ipFamilies[0]),
    };
  }
}

/** A named target port can have another number in each slice. A dual-stack pod is in one slice for each family. */
function readyPods(slices: readonly KubeObject[], portName: string, family: string | undefined): Endpoint[] {
  const pods = slices.map(parseSlice).flatMap((slice) => {
    const port = slice?.ports.find(({ name }) => name === portName)?.port;
    if (!slice || port === undefined || (family && slice.addressType !== family)) return [];
    return slice.endpoints.flatMap(({ addresses: [address = ""], conditions }) =>
      conditions?.ready !== false && ipAddress.safeParse(address).success ? [{ address, port }] : [],
    );
  });
  const key = ({ address, port }: Endpoint): string => `${address} ${port}`;
  return sortedBy(uniqueBy(pods, key), key);
}
