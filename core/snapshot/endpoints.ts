import { digest } from "../common/digest.ts";
import { type KubeObject, type ObjectRef, refKey } from "../common/kube-object.ts";
import { SERVICE_NAME_LABEL } from "../common/names.ts";
import { ENDPOINT_SLICES } from "../kube/builtin.ts";
import type { Connection } from "../kube/http.ts";
import { list } from "../kube/list.ts";
import { readyPorts } from "../translate/index.ts";
import type { Source } from "./sources.ts";
import { trim } from "./trim.ts";

// Some proxies refuse a request line of 8 KB.
const LONGEST_SELECTOR = 6_000;
const COMMA_IN_URL = 3;
const MOST_SELECTORS = 8;

/** Label selectors that together cover the EndpointSlices of these Services, and of their namesakes. */
function selectorsFor(services: readonly ObjectRef[]): string[] {
  // No other name can be a label's value, or a Service's.
  const names = [...new Set(services.map(({ name }) => name))].filter((name) =>
    /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name),
  );
  let length = 0;
  const groups = Map.groupBy(names.sort(), (name) => {
    length += name.length + COMMA_IN_URL;
    return Math.floor(length / LONGEST_SELECTOR);
  });
  return [...groups.values()].map((group) => `${SERVICE_NAME_LABEL} in (${group.join(",")})`);
}

/** A watch has one selector, so past what fits in that it takes all. */
export function endpointSource(services: readonly ObjectRef[]): Source | undefined {
  const [first, ...more] = selectorsFor(services);
  return first ? { resource: ENDPOINT_SLICES, labelSelector: more.length > 0 ? undefined : first } : undefined;
}

export function serviceOf({ metadata }: KubeObject): string {
  return refKey({ kind: "Service", namespace: metadata.namespace, name: metadata.labels?.[SERVICE_NAME_LABEL] ?? "" });
}

export function slicesOf(services: readonly ObjectRef[], slices: readonly KubeObject[]): KubeObject[] {
  const keys = new Set(services.map(refKey));
  return slices.filter((slice) => keys.has(serviceOf(slice)));
}

export async function listSlices(connection: Connection, services: readonly ObjectRef[]): Promise<KubeObject[]> {
  const selectors = selectorsFor(services);
  const lists = (selectors.length > MOST_SELECTORS ? [undefined] : selectors).map((labelSelector) =>
    list<KubeObject>(connection, ENDPOINT_SLICES, { labelSelector, keep: trim }),
  );
  return slicesOf(
    services,
    (await Promise.all(lists)).flatMap(({ items }) => items),
  );
}

/** A digest of which ports of which Services have a ready endpoint among these slices. */
export function readinessOf(slices: readonly KubeObject[]): string {
  const ports = slices.flatMap((slice) => readyPorts(slice).map((name) => `${serviceOf(slice)}:${name}`));
  return digest([...new Set(ports)].sort().join(" "), 8);
}
