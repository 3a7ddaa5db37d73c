import { append } from "./collections.ts";
import { type KubeObject, type ObjectRef, objectKey, refKey } from "./kube-object.ts";
import { GATEWAY_GROUP } from "./names.ts";
import type { Snapshot } from "./snapshot.ts";

/** The kinds that translate reads. Other groups reuse these names, such as Istio's Gateway and Knative's Service. */
const GROUPS = {
  GatewayClass: GATEWAY_GROUP,
  Gateway: GATEWAY_GROUP,
  HTTPRoute: GATEWAY_GROUP,
  ReferenceGrant: GATEWAY_GROUP,
  Namespace: "",
  Service: "",
  Secret: "",
  EndpointSlice: "discovery.k8s.io",
};
export type Kind = keyof typeof GROUPS;

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function isReadByTranslate({ kind, apiVersion }: Pick<KubeObject, "kind" | "apiVersion">): boolean {
  return GROUPS[kind as Kind] === groupOf(apiVersion);
}

export function namespaceOf(object: KubeObject): string {
  return object.metadata.namespace ?? "";
}

/** A snapshot's objects, found in constant time. Each kind is indexed when it is first asked for. */
export class ObjectIndex {
  readonly #byKind = new Map<string, KubeObject[]>();
  readonly #byKey = new Map<Kind, Map<string, KubeObject>>();
  readonly #unreadable: Map<string, string>;

  constructor(snapshot: Snapshot) {
    for (const object of snapshot.objects) if (isReadByTranslate(object)) append(this.#byKind, object.kind, object);
    this.#unreadable = new Map(snapshot.unreadable?.map((ref) => [refKey(ref), ref.message]));
  }

  /** In the snapshot's order, which means nothing. */
  list(kind: Kind): readonly KubeObject[] {
    return this.#byKind.get(kind) ?? [];
  }

  get(ref: ObjectRef & { kind: Kind }): KubeObject | undefined {
    let objects = this.#byKey.get(ref.kind);
    if (!objects) {
      objects = new Map(this.list(ref.kind).map((object) => [objectKey(object), object]));
      this.#byKey.set(ref.kind, objects);
    }
    return objects.get(refKey(ref));
  }

  whyUnreadable(ref: ObjectRef): string | undefined {
    return this.#unreadable.get(refKey(ref));
  }
}
