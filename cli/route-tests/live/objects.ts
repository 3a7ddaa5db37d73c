import { sortedBy } from "../../../core/common/collections.ts";
import { type Fields, fieldsOf, type KubeObject, listIn, seniority } from "../../../core/common/kube-object.ts";
import { readySlice } from "../../../infra/local/node/slices.ts";

/** What others refer to comes first, so that the proxies get few configurations on the way. */
const FIRST = ["Namespace", "Secret", "ConfigMap", "Service", "EndpointSlice", "ProxyProfile", "ReferenceGrant"];

function without(fields: unknown, ...names: string[]): Fields {
  return Object.fromEntries(Object.entries(fieldsOf(fields)).filter(([name]) => !names.includes(name)));
}

/** Each is left with what bears on routing, and loses what ties it to its own cluster. */
const SPECS: Record<string, (spec: Fields) => Fields> = {
  Gateway: (spec) => without(spec, "addresses"),
  ProxyProfile: (spec) => ({
    ...without(spec, "replicas", "autoscaling", "service"),
    ...(spec.clientAddress !== undefined && { clientAddress: without(spec.clientAddress, "proxyProtocolSources") }),
  }),
  Service(spec): Fields {
    if (spec.type === "ExternalName") return spec;
    // A stand-in then knows the Service's port, whether it is reached by cluster IP or as a pod.
    const ports = listIn(spec, "ports").map((port) => without(port, "targetPort", "nodePort"));
    return { sessionAffinity: spec.sessionAffinity, ...(ports.length > 0 ? { ports } : { clusterIP: "None" }) };
  },
};

function portable({ status: _status, metadata, ...object }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations } = metadata;
  const spec = SPECS[object.kind]?.(fieldsOf(object.spec));
  return { ...object, metadata: { name, namespace, labels, annotations }, ...(spec && { spec }) } as KubeObject;
}

/** What to apply to the emulation so that it routes as these objects would, in order. */
export function forEmulation(given: readonly KubeObject[]): KubeObject[] {
  // The oldest route wins a tie, and then the first by name.
  const objects = sortedBy(given, seniority).map(portable);
  const services = objects.filter(({ kind, spec }) => kind === "Service" && fieldsOf(spec).type !== "ExternalName");
  const used = objects.flatMap(({ kind, metadata, spec }) => [
    metadata.namespace,
    kind === "ProxyProfile" && fieldsOf(spec).namespace,
  ]);
  const namespaces = [...new Set(used)]
    .filter((name) => typeof name === "string")
    .map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } }));
  const rank = ({ kind }: KubeObject): number => (FIRST.includes(kind) ? FIRST.indexOf(kind) : FIRST.length);
  return [...namespaces, ...objects, ...services.map(readySlice)].sort((a, b) => rank(a) - rank(b));
}
