import type { KeptPolicies } from "../../common/kept-policies.ts";
import type { KubeObject, ObjectRef } from "../../common/kube-object.ts";
import type { Offers } from "../../common/offers.ts";
import type { PodAnswer } from "../../delivery/status-port.ts";

/** A referenced Secret or ConfigMap that could not be read for a reason other than not existing. */
export interface UnreadableReference extends ObjectRef {
  readonly message: string;
}

/** A write to one of our objects that the API server refused, for instance over a quota. */
export interface RefusedWrite {
  /** Its key. */
  readonly object: string;
  readonly message: string;
}

/** What translate knows of a cluster. Objects are never mutated: a changed object is a new value. */
export interface Snapshot {
  /** In any order. Wakegate's own live objects are among them, and so is any that sits on a name it tried. */
  readonly objects: readonly KubeObject[];
  readonly unreadable?: readonly UnreadableReference[];
  /** The kinds that Wakegate may not list, sorted. `objects` has none of them, whatever the cluster holds. */
  readonly unlisted?: readonly string[] | undefined;
  /** One for each running proxy pod. */
  readonly pods?: readonly PodAnswer[];
  readonly refusedWrites?: readonly RefusedWrite[];
  /** What other clusters offer to this one. Absent where there is no registry to ask, so links are unknown. */
  readonly offers?: Offers | undefined;
  /** The FleetPolicies that a cluster holds are in a Secret among `objects`. These take the place of its entries. */
  readonly fleet?: KeptPolicies | undefined;
  /** `objects` holds the EndpointSlices of every Service in use, so one with none has no endpoint. */
  readonly hasAllEndpoints?: boolean;
  /** The keys of the Services that a question's files add or point at other pods. Their EndpointSlices tell nothing. */
  readonly proposedServices?: readonly string[];
  /** The objects come from files, so statuses are those that a cluster would show once its proxies run. */
  readonly offline?: boolean;
}
