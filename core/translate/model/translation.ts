import type { Fields, ObjectRef } from "../../common/kube-object.ts";
import type { Offers } from "../../common/offers.ts";
import type { Problem } from "../../common/problem.ts";
import type { Gateway, OrphanedSet, ServedClass } from "./gateways.ts";
import type { ResolvedPolicy } from "./policies.ts";
import type { RenderedProxy } from "./proxies.ts";
import type {
  ExposureLink,
  ResolvedExposure,
  ResolvedIngress,
  ResolvedIngressClass,
  ResolvedRoute,
  ResolvedStaticRoute,
} from "./routes.ts";
import type { ResolvedTlsPolicy, Upstream } from "./upstreams.ts";

export interface DesiredStatus {
  readonly object: ObjectRef;
  /**
   * A merge patch for `status`. Lists are whole, so they already hold the entries of other controllers,
   * and a condition that has not flipped keeps its `lastTransitionTime`.
   */
  readonly status: Readonly<Fields>;
  /** If present, the status goes by server-side apply, a part for each field manager. `status` is then their sum. */
  readonly parts?: readonly { readonly fieldManager: string; readonly status: Readonly<Fields> }[];
}

export interface Diagnostic {
  readonly severity: "error" | "warning";
  readonly object: ObjectRef;
  readonly reason: string;
  readonly message: string;
  /** It is about an Ingress that is served in the shadow, so its own controller may serve it well. */
  readonly inShadow?: true;
}

/** Something that is no mistake, such as an annotation that changes nothing. It raises no Event. */
export type Note = Omit<Diagnostic, "severity">;

export interface Translation {
  readonly proxies: readonly RenderedProxy[];
  readonly statuses: readonly DesiredStatus[];
  readonly diagnostics: readonly Diagnostic[];
  /** Absent if there are none. */
  readonly notes?: readonly Note[];
  /** What this cluster offers to others. */
  readonly offers: Offers;
  /**
   * Sorted keys of the classes and parents that are served, of the targets of policies, and of each Service, Namespace
   * and ConfigMap that was looked up, found or not. `snapshot/relevance.ts` tells by them which changes matter.
   */
  readonly dependencies: readonly string[];
  /** The Services that need the routing label for the doorbell to hear of their pods. Absent if there are none. */
  readonly labelled?: readonly ObjectRef[];
  /** What waits for newer manifests, a short sentence for each cause. Absent if nothing does. */
  readonly awaitsUpgrade?: readonly string[];
}

/** What must be read, beyond the lists, before translating. It holds only references that are permitted. */
export interface References {
  /** Of the `REFERENCED_KINDS`. Their names are as users wrote them, so possibly invalid. */
  readonly objects: readonly ObjectRef[];
  /** All that are referred to, found or not. */
  readonly services: readonly ObjectRef[];
  /** Services whose EndpointSlices are needed. */
  readonly endpointServices: readonly ObjectRef[];
  /** Other clusters whose offers are needed. */
  readonly clusters: readonly string[];
}

/** All that this controller makes of a snapshot, valid or not. Configuration and statuses come from it, so they agree. */
export interface Model {
  readonly classes: readonly ServedClass[];
  /** The Gateways, oldest first, and then the IngressClasses that have a proxy. */
  readonly gateways: readonly Gateway[];
  readonly orphanedSets: readonly OrphanedSet[];
  /** Those that name a parent of ours, in no particular order. */
  readonly routes: readonly ResolvedRoute[];
  readonly ingressClasses: readonly ResolvedIngressClass[];
  /** Also those of other controllers, which may still show an address of ours. */
  readonly ingresses: readonly ResolvedIngress[];
  readonly staticRoutes: readonly ResolvedStaticRoute[];
  readonly exposures: readonly ResolvedExposure[];
  readonly exposureLinks: readonly ExposureLink[];
  readonly policies: readonly ResolvedPolicy[];
  /** The backends that get no traffic until they have a ready pod. */
  readonly awaited: readonly Upstream[];
  /** By the `namespace/name` of a Service that a route uses: its BackendTLSPolicies, each with its verdict there. */
  readonly tlsPolicies: ReadonlyMap<string, readonly ResolvedTlsPolicy[]>;
  /** By an object's key: its matches that an older object has too. */
  readonly lostMatches: ReadonlyMap<string, readonly Problem[]>;
  /** Those that do not depend on proxies or the time. */
  readonly diagnostics: readonly Diagnostic[];
  /** Warnings on the objects whose parent or class does not exist. They may be anyone's, so they raise no Event. */
  readonly strays: readonly Diagnostic[];
  readonly notes: readonly Note[];
  readonly dependencies: readonly string[];
}
