export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
}

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly ownerReferences?: readonly OwnerReference[];
}

/** An object as JSON, as the API server sends it. Whoever reads more than the metadata parses that part. */
export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

export interface ObjectRef {
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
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

/**
 * Sorts older objects first. Timestamps only resolve to the second, so the name keeps tied objects from swapping
 * between passes. An object from a file has no timestamp yet, so it is the newest.
 */
export function seniority({ metadata }: KubeObject): string {
  return `${metadata.creationTimestamp ?? "~"} ${metadata.namespace}/${metadata.name}`;
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function namespaceOf(object: KubeObject): string {
  return object.metadata.namespace ?? "";
}

/** The objects in a list field of a live status, whatever shape that has. */
export function listIn(parent: unknown, field: string): Fields[] {
  const list = (parent as Fields | null | undefined)?.[field];
  return Array.isArray(list) ? list.filter((item) => typeof item === "object" && item !== null) : [];
}

export function conditionOf(status: unknown, type: string): Fields | undefined {
  return listIn(status, "conditions").find((condition) => condition.type === type);
}
