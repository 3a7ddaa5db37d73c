import { append, memoize } from "../../common/collections.ts";
import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import { ACCESS_KINDS, isOwned, PART_LABEL, PROXY_LABEL, SITE_LABEL } from "../../common/names.ts";
import type { Placement } from "../../common/placement.ts";
import { SLOTS, slotPartNames } from "../../delivery/bundle.ts";
import type { Role } from "../model/proxies.ts";
import type { ObjectIndex } from "./object-index.ts";

export const SLOT_ROLES: Role[] = SLOTS.flatMap((slot) => slotPartNames(slot));

export const SECRET_ROLES: Role[] = ["head", ...SLOT_ROLES];

export const POD_ROLES: Role[] = ["deployment", "autoscaler", "budget"];

export const WORKLOAD_KINDS: Record<Role, string> = {
  deployment: "Deployment",
  service: "Service",
  autoscaler: "HorizontalPodAutoscaler",
  budget: "PodDisruptionBudget",
};

const WORKLOAD_ROLES = new Map(Object.entries(WORKLOAD_KINDS).map(([role, kind]) => [kind, role]));

function roleOf({ kind, metadata }: KubeObject): Role | undefined {
  if (kind !== "Secret") return WORKLOAD_ROLES.get(kind);
  const part = metadata.labels?.[PART_LABEL] ?? "";
  return SECRET_ROLES.includes(part) ? part : undefined;
}

/** The name breaks ties, because timestamps only resolve to the second. */
export function byAge(a: KubeObject, b: KubeObject): number {
  const rank = (object: KubeObject): string => `${object.metadata.creationTimestamp ?? "~"} ${objectKey(object)}`;
  return rank(a) < rank(b) ? -1 : 1;
}

/** The live objects of proxies, and whatever else holds a name that one could want. */
export class OwnObjects {
  readonly #controllerName: string;
  readonly #holders = new Map<string, KubeObject>();
  readonly #ours = new Map<string, KubeObject>();
  readonly #bySubject = new Map<string, KubeObject[]>();
  readonly #services = new Map<string, KubeObject[]>();

  constructor(objects: readonly KubeObject[], controllerName: string) {
    this.#controllerName = controllerName;
    for (const object of objects) {
      if (object.kind !== "Secret" && !WORKLOAD_ROLES.has(object.kind) && !ACCESS_KINDS.includes(object.kind)) continue;
      this.#holders.set(objectKey(object), object);
      const proxy = object.metadata.labels?.[PROXY_LABEL];
      if (proxy === undefined || !isOwned(object, controllerName)) continue;
      // A Service belongs to its Gateway, so it keeps its address when other pods take over.
      const id = object.metadata.labels?.[SITE_LABEL] ?? proxy;
      append(this.#bySubject, id, object);
      if (object.kind === "Service") append(this.#services, `${object.metadata.namespace}/${proxy}`, object);
      // The oldest wins, so a copy of one of our objects does not replace the original.
      const key = `${object.metadata.namespace}/${id}/${roleOf(object)}`;
      const rival = this.#ours.get(key);
      if (!rival || byAge(object, rival) < 0) this.#ours.set(key, object);
    }
  }

  /** What has our labels and this id in any namespace, oldest first. */
  objectsOf(id: string): KubeObject[] {
    return (this.#bySubject.get(id) ?? []).toSorted(byAge);
  }

  /** The object with that role of a proxy, or of a Gateway if it is a Service. One that is being deleted is none. */
  find(placement: Placement, role: Role): KubeObject | undefined {
    const object = this.inRole(placement, role);
    return object?.metadata.deletionTimestamp ? undefined : object;
  }

  /** The live Services that lead to a proxy's pods, whether or not their Gateways still exist. */
  servicesOf({ namespace, id }: Placement): KubeObject[] {
    return (this.#services.get(`${namespace}/${id}`) ?? []).toSorted(byAge);
  }

  /** Like `find`, but also one that is being deleted, since it still has its name. */
  inRole({ namespace, id }: Placement, role: Role): KubeObject | undefined {
    return this.#ours.get(`${namespace}/${id}/${role}`);
  }

  holderOf(key: string): KubeObject | undefined {
    return this.#holders.get(key);
  }

  /** An object of ours that only lost a label is repaired, not replaced: a new Service would get a new address. */
  isVacant(key: string): boolean {
    const holder = this.#holders.get(key);
    if (!holder) return true;
    const isPlaced = holder.metadata.labels?.[PROXY_LABEL] !== undefined && roleOf(holder) !== undefined;
    return isOwned(holder, this.#controllerName) && !isPlaced;
  }
}

export const ownObjectsIn = memoize(
  ({ snapshot, settings }: ObjectIndex) => new OwnObjects(snapshot.objects, settings.controllerName),
);
