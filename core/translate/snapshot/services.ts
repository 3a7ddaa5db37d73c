import * as z from "zod";
import { memoize, sortedBy } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import { ipAddress } from "../../common/hostnames.ts";
import { type KubeObject, type ObjectRef, objectKey, refKey } from "../../common/kube-object.ts";
import { portNumber } from "../../common/name-formats.ts";
import { isProblem, Problem, parseOr } from "../../common/problem.ts";
import type { Model } from "../model/translation.ts";
import type { BackendTls, ClusterSettings, ResolvedTlsPolicy, Tuning, Upstream } from "../model/upstreams.ts";
import { hostUpstream } from "../values/host-upstreams.ts";
import type { BackendTlsPolicies } from "./backend-tls.ts";
import { commonTargetPort, readyPods, slicesOf } from "./endpoints.ts";
import type { ObjectIndex } from "./object-index.ts";
import { asksForPods } from "./routing-label.ts";

/** What a route needs of its backend. */
export interface UpstreamUse {
  /** `http` follows the port's `appProtocol`. `terminated` is a TCP stream that a BackendTLSPolicy may encrypt. */
  carries?: "http" | "grpc" | "terminated" | "tcp" | "udp";
  /** Reach the pods, so that a session can stay with one. */
  pods?: boolean;
  /** The class allows an ExternalName Service. */
  externalName?: boolean;
  tuning?: Tuning | undefined;
  /** It may be an Exposure in another cluster. */
  remote?: boolean;
}

/** What a route changes of an upstream. */
export interface UpstreamChanges
  extends Pick<Upstream, "responseHeadersKiB" | "closesConnections" | "takesCopies" | "told"> {
  protocol?: Upstream["protocol"];
  /** Counts only where no BackendTLSPolicy applies. */
  tls?: BackendTls;
  connectTimeoutMs?: number | undefined;
  /** For one that has a cluster IP. */
  byService?: true;
}

const serviceSchema = z.object({
  spec: z.object({
    type: z.string().optional(),
    clusterIP: z.union([ipAddress, z.literal(["None", ""])], "Invalid IP address").default(""),
    externalName: z.string().default(""),
    sessionAffinity: z.string().optional().catch(undefined),
    ipFamilies: z.array(z.string()).default([]),
    ports: z
      .array(
        z.object({
          name: z.string().default(""),
          port: portNumber,
          targetPort: z
            .union([portNumber, z.string().min(1)])
            .optional()
            .catch(undefined),
          protocol: z.string().default("TCP"),
          appProtocol: z.string().optional(),
        }),
      )
      .default([]),
  }),
});

const parseService = memoize((service: KubeObject) => parseOr(serviceSchema, service, "BackendNotFound"));

function protocolOf(carries: UpstreamUse["carries"], appProtocol: string | undefined): Upstream["protocol"] {
  if (carries === "http") return appProtocol === "kubernetes.io/h2c" ? "http2" : "http1";
  if (carries === "udp") return "datagram";
  return carries === "grpc" ? "http2" : "stream";
}

/** Such a backend stays in the model, where it refuses traffic and its policy gets a status. */
export function unmetTlsPolicy({ tls, service }: Upstream): Problem | undefined {
  if (tls !== "invalid") return undefined;
  const message = `The BackendTLSPolicy for Service ${service} cannot be met; its status says why.`;
  return new Problem("InvalidBackendTLS", message);
}

/** Classes with other settings need other clusters. */
export function tuningSuffix({ lifetimeMs, connectTimeoutMs, retries }: Tuning): string {
  return `/${[lifetimeMs, connectTimeoutMs, retries].join("-")}`;
}

/** Resolves Service ports for one translation. */
export class Upstreams {
  readonly #index: ObjectIndex;
  readonly #policies: BackendTlsPolicies;
  readonly #tlsPolicies = new Map<string, ResolvedTlsPolicy[]>();
  readonly #resolved = new Map<string, Upstream | Problem>();
  readonly #origins = new Map<Upstream, { namespace: string; name: string; port: number; use: UpstreamUse }>();
  readonly #variants = new Map<string, Upstream>();
  readonly #awaited = new Set<Upstream>();
  readonly #endpointServices = new Map<string, ObjectRef>();

  constructor(index: ObjectIndex, policies: BackendTlsPolicies) {
    this.#index = index;
    this.#policies = policies;
  }

  resolve(
    namespace: string,
    name: string,
    port: number,
    { carries = "http", pods = false, externalName = false, tuning }: UpstreamUse = {},
  ): Upstream | Problem {
    const suffix = `${carries === "http" ? "" : `/${carries}`}${pods ? "/pods" : ""}${tuning ? tuningSuffix(tuning) : ""}`;
    const key = `${namespace}/${name}/${port}${suffix}`;
    const use = { carries, pods, externalName, tuning };
    const cacheKey = `${key} ${externalName}`;
    const result = this.#resolved.get(cacheKey) ?? this.#find(key, { kind: "Service", namespace, name }, port, use);
    if (!isProblem(result)) this.#origins.set(result, { namespace, name, port, use });
    this.#resolved.set(cacheKey, result);
    return result;
  }

  /** The same backend under other settings, and so with a cluster of its own. */
  variant(upstream: Upstream, changes: UpstreamChanges): Upstream {
    return this.#vary(upstream, changes, { ...changes, tls: upstream.tls ?? changes.tls }, false);
  }

  /** The same backend with a cluster that has what features ask for, which may be to reach its pods. */
  withClusterSettings(upstream: Upstream, settings: ClusterSettings, { byPod }: { byPod: boolean }): Upstream {
    const fallback = settings.fallback && {
      ...settings.fallback,
      upstream: this.standIn(settings.fallback.upstream, upstream),
    };
    const { connectTimeoutMs = upstream.connectTimeoutMs } = settings;
    const { spares, failover } = settings;
    const identity = {
      ...settings,
      fallback: fallback && [fallback.upstream.name, fallback.afterTries],
      ...(spares && { spares: spares.map(({ name }) => name) }),
      ...(failover && { failover: [failover.members.map(({ name }) => name), failover.retries] }),
    };
    return this.#vary(upstream, identity, { clusterSettings: { ...settings, fallback }, connectTimeoutMs }, byPod);
  }

  /** A policy's Service is resolved before its routes are known, and those of a GRPCRoute take HTTP/2. */
  standIn(spare: Upstream, backend: Upstream): Upstream {
    return this.#origins.get(backend)?.use.carries === "grpc" ? this.#usedFor(spare, { carries: "grpc" }) : spare;
  }

  #usedFor(upstream: Upstream, use: UpstreamUse): Upstream {
    const origin = this.#origins.get(upstream);
    const other = origin && this.resolve(origin.namespace, origin.name, origin.port, { ...origin.use, ...use });
    return other && !isProblem(other) ? other : upstream;
  }

  #vary(upstream: Upstream, identity: object, fields: Partial<Upstream>, needsPods: boolean): Upstream {
    const name = `${upstream.name}/${digest(JSON.stringify(identity), 8)}`;
    const known = this.#variants.get(name);
    if (known) return known;
    const origin = this.#origins.get(upstream);
    const { pods, byPod, isEmpty } = needsPods ? this.#usedFor(upstream, { pods: true }) : upstream;
    const direct = { ...upstream, ...fields, name, pods, byPod, isEmpty };
    const variant = direct.byService ? { ...direct, pods: [], byPod: false, byClient: false } : direct;
    if (origin) this.#origins.set(variant, origin);
    this.#variants.set(name, variant);
    return variant;
  }

  /** Has the pass read and follow a Service's EndpointSlices, though traffic goes to its cluster IP. */
  followEndpoints({ metadata: { namespace, name } }: KubeObject): void {
    this.#endpointServices.set(`${namespace}/${name}`, { kind: "Service", namespace, name });
  }

  /** For one that gets no traffic until it has a ready pod, so that the doorbell hears of that pod. */
  awaitPods(upstream: Upstream): void {
    this.#awaited.add({ ...upstream, byPod: true });
  }

  awaited(): Upstream[] {
    return [...this.#awaited];
  }

  /** The BackendTLSPolicies on each Service that was resolved for a use that takes them. */
  tlsPolicies(): Model["tlsPolicies"] {
    return this.#tlsPolicies;
  }

  /** The Services whose EndpointSlices were wanted. */
  endpointServices(): ObjectRef[] {
    return sortedBy([...this.#endpointServices.values()], refKey);
  }

  #find(
    name: string,
    ref: ObjectRef & { kind: "Service" },
    port: number,
    { carries, pods, externalName, tuning }: UpstreamUse,
  ): Upstream | Problem {
    const id = `${ref.namespace}/${ref.name}`;
    const object = this.#index.get(ref);
    if (!object) return new Problem("BackendNotFound", `Service ${id} does not exist.`);
    const service = parseService(object);
    if (isProblem(service)) return new Problem(service.reason, `Service ${id} is not valid: ${service.message}`);
    const { type, clusterIP, ipFamilies, ports, sessionAffinity } = service.spec;
    const portNames = ports.map((each) => each.name);
    const takesPolicy = carries !== "tcp" && carries !== "udp";
    const tlsOn = (portName: string): Pick<Upstream, "takesPolicy" | "tls" | "tlsPolicy"> => {
      if (!takesPolicy) return { takesPolicy };
      this.#tlsPolicies.set(id, this.#policies.on(id, portNames));
      const winner = this.#policies.winnerFor(id, portName);
      return { takesPolicy, ...(winner && { tls: winner.tls, tlsPolicy: objectKey(winner.object) }) };
    };
    if (type === "ExternalName") {
      if (!externalName || carries === "udp") {
        return new Problem("InvalidKind", `Service ${id} is of type ExternalName, which is not allowed as a backend.`);
      }
      const named = ports.find((candidate) => candidate.port === port);
      const host = hostUpstream(service.spec.externalName, port, protocolOf(carries, named?.appProtocol));
      if (isProblem(host)) return new Problem("InvalidKind", `Service ${id}: ${host.message}`);
      return { ...host, ...tuning, name, service: id, ...tlsOn(named?.name ?? "") };
    }
    const transport = carries === "udp" ? "UDP" : "TCP";
    const candidates = ports.filter(({ protocol }) => protocol === transport);
    const servicePort = candidates.find((candidate) => candidate.port === port);
    if (!servicePort) {
      const offered = candidates.map((candidate) => candidate.port).join(", ") || "none";
      return new Problem("BackendNotFound", `Service ${id} has no ${transport} port ${port}; it has ${offered}.`);
    }
    const byClient = sessionAffinity === "ClientIP";
    const isDirect = pods || byClient || clusterIP === "None" || asksForPods(object);
    if (isDirect) this.followEndpoints(object);
    const slices = slicesOf(object, this.#index);
    const [family] = ipFamilies;
    const ready = isDirect ? readyPods(slices, servicePort.name, family) : [];
    const targetPort = clusterIP === "None" ? commonTargetPort(slices, servicePort) : undefined;
    return {
      ...tuning,
      name,
      service: id,
      protocol: protocolOf(carries, servicePort.appProtocol),
      ...tlsOn(servicePort.name),
      clusterIp: clusterIP === "" || clusterIP === "None" ? undefined : { address: clusterIP, port },
      pods: ready,
      ...(isDirect && slices.length > 0 && ready.length === 0 && { isEmpty: true }),
      ...(isDirect && { byPod: true }),
      ...(byClient && { byClient }),
      // The cluster's domain is unknown here, and a pod's search path completes this.
      ...(targetPort && { headless: { address: `${ref.name}.${ref.namespace}.svc`, port: targetPort, family } }),
    };
  }
}
