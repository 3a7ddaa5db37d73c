import * as z from "zod";
import { append, memoize, uniqueBy } from "../collections.ts";
import { digest } from "../digest.ts";
import { type KubeObject, type ObjectRef, refKey } from "../kube-object.ts";
import { ROUTING_LABEL } from "../names.ts";
import { namespaceOf, type ObjectIndex } from "../object-index.ts";
import { sortedBy } from "../ordering.ts";
import { isProblem, Problem, parseOr } from "../problem.ts";
import { hostUpstream } from "./host-upstreams.ts";

export interface Endpoint {
  address: string;
  port: number;
}

/** How connections to a backend are encrypted. With `invalid`, none is made. */
export type BackendTls =
  | "invalid"
  | {
      serverName?: string | undefined;
      /** Without `authorities`, the system's are trusted. */
      verify?: { authorities?: string | undefined; altNames: { type: "DNS" | "URI"; value: string }[] };
    };

/** What a route needs of its backend. */
export interface UpstreamUse {
  /** `http` follows the port's `appProtocol`. `terminated` is a TCP stream that a BackendTLSPolicy may encrypt. */
  traffic?: "http" | "grpc" | "terminated" | "tcp" | "udp";
  /** Reach the pods, so that a session can stay with one. */
  pods?: boolean;
  /** The class allows an ExternalName Service. */
  externalName?: boolean;
}

/** What a route changes of an upstream. */
export interface UpstreamChanges {
  /** Reach the pods, and choose among them by the route's hash. */
  hashed?: boolean;
  protocol?: Upstream["protocol"];
  /** Counts only where no BackendTLSPolicy applies. */
  tls?: BackendTls;
  connectTimeoutMs?: number;
}

/** One port of a Service, for one use. */
export interface Upstream {
  name: string;
  /** `namespace/name`, or empty for a host. */
  service: string;
  /** Of all the Service's ports. */
  portNames: string[];
  protocol: "http1" | "http2" | "stream";
  /** Whether a BackendTLSPolicy applies to this use. */
  takesPolicy: boolean;
  tls?: BackendTls | undefined;
  /** Absent for a headless Service, and for one from a file. */
  clusterIp?: Endpoint | undefined;
  /** Looked up in DNS by the proxy, unless it is an IP address. */
  host?: Endpoint | undefined;
  hashed?: boolean | undefined;
  connectTimeoutMs?: number | undefined;
  /** The ready pods, if they are reached directly. */
  pods: Endpoint[];
}

export interface TlsPolicies {
  tlsFor(service: string, portName: string): BackendTls | undefined;
}

const ipAddress = z.union([z.ipv4(), z.ipv6()]);
export const portNumber = z.int().min(1).max(65535);

const serviceSchema = z.object({
  spec: z.object({
    type: z.string().optional(),
    clusterIP: z.union([ipAddress, z.literal(["None", ""])], "Invalid IP address").default(""),
    externalName: z.string().default(""),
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

function isReachedByEndpoints(service: KubeObject, clusterIP: string): boolean {
  return clusterIP === "None" || service.metadata.labels?.[ROUTING_LABEL] === "endpoints";
}

function protocolOf(traffic: UpstreamUse["traffic"], appProtocol: string | undefined): Upstream["protocol"] {
  if (traffic === "http") return appProtocol === "kubernetes.io/h2c" ? "http2" : "http1";
  return traffic === "grpc" ? "http2" : "stream";
}

/** Resolves Service ports for one translation. */
export class Upstreams {
  readonly #index: ObjectIndex;
  readonly #policies: TlsPolicies;
  readonly #slices = new Map<string, KubeObject[]>();
  readonly #resolved = new Map<string, Upstream | Problem>();
  readonly #origins = new Map<Upstream, { namespace: string; name: string; port: number; use: UpstreamUse }>();
  readonly #variants = new Map<string, Upstream>();
  readonly #endpointServices = new Map<string, ObjectRef>();

  constructor(index: ObjectIndex, policies: TlsPolicies) {
    this.#index = index;
    this.#policies = policies;
    for (const slice of index.list("EndpointSlice")) {
      append(this.#slices, `${namespaceOf(slice)}/${slice.metadata.labels?.["kubernetes.io/service-name"]}`, slice);
    }
  }

  resolve(
    namespace: string,
    name: string,
    port: number,
    { traffic = "http", pods = false, externalName = false }: UpstreamUse = {},
  ): Upstream | Problem {
    const key = `${namespace}/${name}/${port}${traffic === "http" ? "" : `/${traffic}`}${pods ? "/pods" : ""}`;
    const use = { traffic, pods, externalName };
    const cacheKey = `${key} ${externalName}`;
    const result = this.#resolved.get(cacheKey) ?? this.#find(key, { kind: "Service", namespace, name }, port, use);
    if (!isProblem(result)) this.#origins.set(result, { namespace, name, port, use });
    this.#resolved.set(cacheKey, result);
    return result;
  }

  /** The same backend under other settings, and so with a cluster of its own. */
  variant(upstream: Upstream, changes: UpstreamChanges): Upstream {
    const name = `${upstream.name}/${digest(JSON.stringify(changes), 8)}`;
    const known = this.#variants.get(name);
    if (known) return known;
    const origin = this.#origins.get(upstream);
    const direct =
      changes.hashed &&
      origin &&
      this.resolve(origin.namespace, origin.name, origin.port, { ...origin.use, pods: true });
    const pods = direct && !isProblem(direct) ? direct.pods : upstream.pods;
    const variant = { ...upstream, ...changes, name, pods, tls: upstream.tls ?? changes.tls };
    if (origin) this.#origins.set(variant, origin);
    this.#variants.set(name, variant);
    return variant;
  }

  /** Has the pass read and follow a Service's EndpointSlices, though traffic goes to its cluster IP. */
  followEndpoints({ metadata: { namespace, name } }: KubeObject): void {
    this.#endpointServices.set(`${namespace}/${name}`, { kind: "Service", namespace, name });
  }

  /** Nothing if the snapshot has no EndpointSlice of the Service. An ExternalName needs none. */
  hasReadyEndpoint(service: KubeObject): boolean | undefined {
    if ((service.spec as { type?: unknown } | undefined)?.type === "ExternalName") return true;
    const slices = this.#slices.get(`${namespaceOf(service)}/${service.metadata.name}`);
    return slices?.some((slice) => parseSlice(slice)?.endpoints.some(({ conditions }) => conditions?.ready !== false));
  }

  /** The Services whose EndpointSlices were wanted. */
  endpointServices(): ObjectRef[] {
    return sortedBy([...this.#endpointServices.values()], refKey);
  }

  #find(
    name: string,
    ref: ObjectRef & { kind: "Service" },
    port: number,
    { traffic, pods, externalName }: UpstreamUse,
  ): Upstream | Problem {
    const id = `${ref.namespace}/${ref.name}`;
    const object = this.#index.get(ref);
    if (!object) return new Problem("BackendNotFound", `Service ${id} does not exist.`);
    const service = parseService(object);
    if (isProblem(service)) return new Problem(service.reason, `Service ${id} is not valid: ${service.message}`);
    const { type, clusterIP, ipFamilies, ports } = service.spec;
    const takesPolicy = traffic !== "tcp" && traffic !== "udp";
    if (type === "ExternalName") {
      if (!externalName || traffic === "udp") {
        return new Problem("InvalidKind", `Service ${id} is of type ExternalName, which is not allowed as a backend.`);
      }
      const named = ports.find((candidate) => candidate.port === port);
      const host = hostUpstream(service.spec.externalName, port, protocolOf(traffic, named?.appProtocol));
      if (isProblem(host)) return new Problem("InvalidKind", `Service ${id}: ${host.message}`);
      const tls = takesPolicy ? this.#policies.tlsFor(id, named?.name ?? "") : undefined;
      return { ...host, name, service: id, portNames: ports.map((each) => each.name), takesPolicy, tls };
    }
    const transport = traffic === "udp" ? "UDP" : "TCP";
    const candidates = ports.filter(({ protocol }) => protocol === transport);
    const servicePort = candidates.find((candidate) => candidate.port === port);
    if (!servicePort) {
      const offered = candidates.map((candidate) => candidate.port).join(", ") || "none";
      return new Problem("BackendNotFound", `Service ${id} has no ${transport} port ${port}; it has ${offered}.`);
    }
    const isDirect = pods || isReachedByEndpoints(object, clusterIP);
    if (isDirect) this.followEndpoints(object);
    return {
      name,
      service: id,
      portNames: ports.map((each) => each.name),
      protocol: protocolOf(traffic, servicePort.appProtocol),
      takesPolicy,
      tls: takesPolicy ? this.#policies.tlsFor(id, servicePort.name) : undefined,
      clusterIp: clusterIP === "" || clusterIP === "None" ? undefined : { address: clusterIP, port },
      pods: isDirect ? readyPods(this.#slices.get(id) ?? [], servicePort.name, ipFamilies[0]) : [],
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
