import type { KubeObject, ObjectRef } from "./kube-object.ts";

/** A referenced Secret or ConfigMap that could not be read for a reason other than not existing. */
export interface UnreadableReference extends ObjectRef {
  message: string;
}

/** What translate knows of a cluster. Objects are never mutated: a changed object is a new value. */
export interface Snapshot {
  /** In any order. Wakegate's own live objects are among them, and so is any that sits on a name it tried. */
  objects: readonly KubeObject[];
  unreadable?: readonly UnreadableReference[];
  /** The objects come from files, so statuses are those that a cluster would show once its proxies run. */
  offline?: boolean;
}
