export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
}

/** An object as JSON, as the API server sends it. Whoever reads more than the metadata parses that part. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

export interface ObjectRef {
  kind: string;
  namespace?: string | undefined;
  name: string;
}

export function refOf(object: KubeObject): ObjectRef {
  const { namespace, name } = object.metadata;
  return namespace === undefined ? { kind: object.kind, name } : { kind: object.kind, namespace, name };
}

/** `Service/shop/web`, or `GatewayClass/wakegate` for a kind without a namespace. */
export function refKey(ref: ObjectRef): string {
  return ref.namespace ? `${ref.kind}/${ref.namespace}/${ref.name}` : `${ref.kind}/${ref.name}`;
}

export function objectKey(object: KubeObject): string {
  return refKey(refOf(object));
}

export function refOfKey(key: string): ObjectRef {
  const [kind = "", first = "", second] = key.split("/");
  return second === undefined ? { kind, name: first } : { kind, namespace: first, name: second };
}

/** A time as the API server writes it, to the second. */
export function timestampOf(time: Date | number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}
