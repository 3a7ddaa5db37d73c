import type { KubeObject, ObjectRef } from "../../common/kube-object.ts";
import type { Problem } from "../../common/problem.ts";
import type { Upstream } from "./upstreams.ts";

/** The smallest part of a policy that wins or loses as a whole: a feature's value, or one field of it. */
export interface Setting {
  /** The feature's field in a RoutePolicy. */
  readonly feature: string;
  /** Its path in a RoutePolicy's spec, such as `rateLimit` or `addresses.allow`. */
  readonly path: string;
  readonly value: unknown;
  /** Present if the feature can keep requests out: whether this value does. */
  readonly restricts?: boolean | undefined;
  /** The services that it has the proxy ask. */
  readonly upstreams?: readonly Upstream[] | undefined;
  /** Absent if no RoutePolicy set it, but the route's own object or a default. */
  readonly origin?: PolicyOrigin | undefined;
}

/** Settings by their path. A feature reads its own value with `in`. */
export type Policy = Readonly<Record<string, Setting>>;

export interface PolicyOrigin {
  /** The key of a RoutePolicy. */
  readonly policy: string;
  /** The key of one of its targets, and after a space the section. */
  readonly target: string;
}

/** A RoutePolicy on one of its targets. It is the origin of its settings, which others may have overridden. */
export interface PolicyAttachment {
  readonly origin: PolicyOrigin;
  readonly settings: readonly Setting[];
}

/** How a RoutePolicy fares on one target under one ancestor. */
export interface PolicyFinding {
  readonly ancestor: ObjectRef & { readonly group: string; readonly sectionName?: string | undefined };
  /** Why it has no effect there. */
  readonly rejected?: Problem | undefined;
  /** Why it has only a part of its effect. */
  readonly gaps: readonly Problem[];
}

export interface ResolvedPolicy {
  readonly object: KubeObject;
  readonly invalid?: Problem | undefined;
  /** Whether any of its `targetRefs` can be read. */
  readonly hasTargets: boolean;
  /** None for a target that is another controller's. */
  readonly findings: readonly PolicyFinding[];
}
