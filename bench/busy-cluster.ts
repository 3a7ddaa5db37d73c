import { LAST_APPLIED_BY_KUBECTL } from "../core/common/dropped-fields.ts";
import type { KubeObject } from "../core/common/kube-object.ts";
import { DEFAULT_CLASS, NETWORKING_GROUP, SERVICE_NAME_LABEL } from "../core/common/names.ts";
import { selfSigned } from "../infra/certificates.ts";
import { times } from "./workload.ts";

export const OUR_INGRESSES = 200;
export const OTHER_SERVICES = 2_000;
const OTHER_INGRESSES = 100;
/** Ours and the others are spread over all of them. */
const NAMESPACES = 100;

const metadataOf = (name: string, index: number): KubeObject["metadata"] => ({
  namespace: `team-${index % NAMESPACES}`,
  name,
});

/** With the EndpointSlice that Kubernetes would give it. */
export function service(name: string, index: number): KubeObject[] {
  const metadata = metadataOf(name, index);
  const spec = { selector: { app: name }, ports: [{ name: "http", port: 80, targetPort: 8080 }] };
  return [
    { apiVersion: "v1", kind: "Service", metadata, spec },
    {
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata: { ...metadata, labels: { [SERVICE_NAME_LABEL]: name } },
      addressType: "IPv4",
      ports: [{ name: "http", port: 8080 }],
      endpoints: times(2, (pod) => ({ addresses: [`10.${pod}.${index >> 8}.${index & 255}`] })),
    },
  ];
}

function ingress(name: string, index: number, backend: string, annotations: Record<string, string>): KubeObject {
  const host = `${name}.example.com`;
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: backend, port: { number: 80 } } } }];
  return {
    apiVersion: `${NETWORKING_GROUP}/v1`,
    kind: "Ingress",
    metadata: { ...metadataOf(name, index), annotations },
    spec: { tls: [{ hosts: [host], secretName: name }], rules: [{ host, http: { paths } }] },
  };
}

export function ourIngress(index: number, backend = `app-${index}`): KubeObject {
  return ingress(`app-${index}`, index, backend, { "kubernetes.io/ingress.class": DEFAULT_CLASS });
}

/** As kubectl applies it, with a copy of its data in an annotation. */
async function certificate(name: string, index: number): Promise<KubeObject> {
  const { cert, key } = await selfSigned([`${name}.example.com`]);
  const data = { "tls.crt": btoa(cert), "tls.key": btoa(key) };
  const annotations = { [LAST_APPLIED_BY_KUBECTL]: JSON.stringify({ data }) };
  const metadata = { ...metadataOf(name, index), annotations };
  return { apiVersion: "v1", kind: "Secret", type: "kubernetes.io/tls", metadata, data };
}

/** An Ingress of another controller with its certificate, both new each time. */
export async function othersChange(index: number): Promise<KubeObject[]> {
  const annotations = { "kubernetes.io/ingress.class": "nginx", deployed: crypto.randomUUID() };
  const name = `legacy-${index % OTHER_INGRESSES}`;
  return [ingress(name, index, `other-${index}`, annotations), await certificate(name, index)];
}

/** A cluster in the middle of a migration, in the order in which it can be applied. */
export async function busyCluster(): Promise<KubeObject[][]> {
  return [
    times(NAMESPACES, (index) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name: `team-${index}` } })),
    [
      ...times(OTHER_SERVICES, (index) => service(`other-${index}`, index)).flat(),
      ...(await Promise.all(times(OTHER_INGRESSES, othersChange))).flat(),
      ...times(OUR_INGRESSES, (index) => [...service(`app-${index}`, index), ourIngress(index)]).flat(),
      ...(await Promise.all(times(OUR_INGRESSES, (index) => certificate(`app-${index}`, index)))),
    ],
  ];
}
