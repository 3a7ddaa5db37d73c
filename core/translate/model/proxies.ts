import type { KubeObject, ObjectRef } from "../../common/kube-object.ts";
import type { Placement } from "../../common/placement.ts";
import type { Problem } from "../../common/problem.ts";
import type { TranslateSettings } from "../../common/settings.ts";
import type { EnvoyConfig } from "../../delivery/envoy-config.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";
import type { Patch } from "../profile/patches.ts";
import type { Certificate } from "./certificates.ts";
import type { Infrastructure, ServedClass } from "./gateways.ts";
import type { ResolvedListener, ServedListener, ServedPort } from "./listeners.ts";
import type { Upstream } from "./upstreams.ts";

export interface ListenerPort {
  readonly port: number;
  readonly protocol: "TCP" | "UDP";
}

export interface PortMapping extends ListenerPort {
  readonly containerPort: number;
}

/** A Gateway, with the ports of its accepted listeners. Ports may repeat. */
export interface SiteRequest {
  readonly gateway: KubeObject;
  readonly gatewayClass: ServedClass;
  readonly ports: readonly ListenerPort[];
  /** The accepted listeners themselves, which may need UDP ports for HTTP/3 too. */
  readonly listeners?: readonly ResolvedListener[];
  /** Absent if the Gateway is not accepted. It then keeps the objects that it has, and gets no others. */
  readonly infrastructure?: Infrastructure | undefined;
  /** Set at the proxy that it is moving to. */
  readonly move?: Move | undefined;
  /** Set at the proxy that it is moving from. It has no `infrastructure` there, so those objects are kept too. */
  readonly isLeaving?: boolean;
  /** Set there while the move waits: what the Gateway now asks for, some of which its old Service follows. */
  readonly followed?: Infrastructure | undefined;
}

/** A Gateway's way from the pods that have its traffic to those that its class now asks for. */
export interface Move {
  readonly from: Placement;
  readonly to: Placement;
  /** Whether its Service is switched to the new pods, rather than replaced. */
  readonly keepsService: boolean;
  /** Whether the Service for the new pods must not be written yet. */
  readonly holdsService: boolean;
  /** Completes "It waits for ...". Absent once the Service can be switched, or the old one deleted. */
  readonly waitingFor: string | undefined;
}

/** An object's place in a proxy: `deployment`, `service`, `autoscaler`, `budget`, `head`, or a slot's part such as `a1`. */
export type Role = string;

export interface Names {
  nameOf(role: Role): string;
  /** For each role whose first name was taken, which candidate it got. */
  readonly renamed: Readonly<Record<Role, number>>;
  readonly live: ReadonlyMap<Role, KubeObject>;
}

/** One Gateway's part of a proxy. */
export interface SitePlan extends SiteRequest {
  readonly id: string;
  /** Starts the names of its Envoy resources. It is empty unless the proxy is shared. */
  readonly prefix: string;
  readonly serviceName: string;
  /** The live Service that brings its traffic: ours, or a self-managed Gateway's own. */
  readonly service: KubeObject | undefined;
  readonly options: ListenerOptions;
  readonly ports: readonly PortMapping[];
  /** The ports of the configuration that is stored now. */
  readonly storedPorts: readonly PortMapping[];
  /** Why some of its traffic cannot arrive. */
  readonly problem: Problem | undefined;
}

/** What the cluster holds under the name of a proxy's service account. */
export interface AccountPlan {
  readonly name: string;
  /** The account, its role and its binding, as far as they exist and are ours. */
  readonly live: readonly KubeObject[];
  /** The kinds of which somebody else's object has the name. */
  readonly taken: readonly string[];
  /** The API server refuses to make the account. */
  readonly isRefused: boolean;
}

/** A proxy's place, names and ports, decided before its Envoy configuration is rendered. */
export interface ProxyPlan extends Placement, Names {
  readonly settings: TranslateSettings;
  /** The Namespace that the pods run in, if the snapshot has it. */
  readonly namespaceObject: KubeObject | undefined;
  /** That of the cluster's manifests, if it has any. */
  readonly installedVersion: number | undefined;
  /** The snapshot's. */
  readonly unlisted: readonly string[];
  readonly account: AccountPlan;
  /** Oldest first. */
  readonly sites: readonly SitePlan[];
  /** The one site of a proxy that is not shared. */
  readonly sole: SitePlan | undefined;
  /** Keys of live objects to leave as they are. */
  readonly kept: readonly string[];
}

/** The Secrets that hold a proxy's bundle. The head names the slots' parts, so it is written after them. */
export interface ProxySecrets {
  readonly slots: readonly KubeObject[];
  /** Absent if the first bundle does not fit. */
  readonly head: KubeObject | undefined;
}

/** What a class's patches did to a proxy's configuration. */
export interface Patching {
  readonly patches: readonly Patch[];
  /** The positions of those that found a target to fit. */
  readonly applied: readonly number[];
  /** The configuration before any of them. */
  readonly rendered: EnvoyConfig;
  /** Set if one that is not optional missed. */
  readonly problem: Problem | undefined;
}

/** One set of Envoy pods and the configuration they should run. Any object of ours that no proxy names is deleted. */
export interface RenderedProxy extends Placement {
  readonly gateways: readonly ObjectRef[];
  readonly envoy: EnvoyConfig;
  /** Present if its class has patches, which `envoy` then holds. */
  readonly patching?: Patching;
  /** What a pod reports once it has loaded what `secrets` hold. */
  readonly revision: string;
  readonly secrets: ProxySecrets;
  /** The pods' service account, with its role and binding. Empty where they do not watch their Secret. */
  readonly access: readonly KubeObject[];
  /** The Deployment, with its autoscaler and disruption budget. Empty where others run the pods. */
  readonly workload: readonly KubeObject[];
  /** Set if its pods stay as another release made them: that release's `MANIFEST_VERSION`. */
  readonly keptVersion?: number;
  readonly services: readonly KubeObject[];
  /** Keys of live objects that are neither written nor deleted. */
  readonly kept: readonly string[];
  /** Keys of its live Services that others have taken over from. They are deleted once traffic has had time to follow. */
  readonly replaced: readonly string[];
  /** Why `envoy` cannot be delivered. `secrets` and `revision` then keep what is stored. `bytes` is its size, if it is too large. */
  readonly problem?: { readonly reason: string; readonly message: string; readonly bytes?: number };
}

/** What a proxy serves of one Gateway. */
export interface Serving {
  readonly listeners: readonly ServedListener[];
  readonly ports: readonly ServedPort[];
  /** Those of the listeners that take HTTP/3 too. */
  readonly http3: ReadonlySet<ServedListener>;
  /** What its traffic can reach. */
  readonly upstreams: readonly Upstream[];
  /** The one of them that takes its spans. */
  readonly collector?: Upstream | undefined;
  /** What it presents to backends. */
  readonly clientCertificate: Certificate | undefined;
}

/** A Gateway on its proxy. The Gateways of a shared proxy have the same `plan` and `proxy`. */
export interface Deployed extends Serving {
  readonly plan: ProxyPlan;
  readonly site: SitePlan;
  readonly proxy: RenderedProxy;
  /** The listeners that lack a key which these pods may not be given. */
  readonly withheld: ReadonlyMap<ResolvedListener, Problem>;
  /** What its pods are too old for, each as the start of a sentence. */
  readonly unmet: readonly string[];
  /** While it moves: the Gateway on the proxy that does not have its traffic yet. */
  readonly next?: Deployed | undefined;
}
