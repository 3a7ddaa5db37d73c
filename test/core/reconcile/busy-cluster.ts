import pLimit from "p-limit";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import { namespaceNamed, service } from "../../support/passes.ts";

/** More than a resync lists. */
export const MANY = 30;

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function ingress(namespace, name, { metadata = {}, ...spec } = {}) {
  const host = `${name}.${namespace}.test`;
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name, port: { number: 80 } } } }];
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { namespace, name, ...metadata },
    spec: {
      ingressClassName: "wakegate",
      rules: [{ host, http: { paths } }],
      tls: [{ hosts: [host], secretName: name }],
      ...spec,
    },
  };
}

/** As kubectl applies it, with a copy of its data in an annotation. */
export async function certificate(namespace, name) {
  const pair = await keyPair(`${name}.${namespace}.test`);
  const secret = tlsSecret(name, pair, namespace);
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(secret) };
  return { pair, secret: { ...secret, metadata: { ...secret.metadata, annotations } } };
}

export const foreignIngress = (name, tick = 0) =>
  ingress("theirs", name, {
    ingressClassName: undefined,
    metadata: { annotations: { "kubernetes.io/ingress.class": "nginx", tick: String(tick) } },
  });

/** TLS Ingresses `app-N` in `ours`, among Services, Ingresses and namespaces of others. Returns the key pairs. */
export async function fill(cluster) {
  await cluster.apply(
    ["ours", "theirs", ...times(MANY, (index) => `empty-${index}`)].map((name) => namespaceNamed(name)),
  );
  const certificates = await Promise.all(times(MANY, (index) => certificate("ours", `app-${index}`)));
  const objects = [
    ...certificates.map(({ secret }) => secret),
    ...times(MANY, (index) => [service("ours", `app-${index}`), ingress("ours", `app-${index}`)]).flat(),
    ...times(MANY, (index) => service("theirs", `other-${index}`)),
    foreignIngress("legacy"),
  ];
  await pLimit(4).map(objects, (object) => cluster.apply(object));
  return certificates.map(({ pair }) => pair);
}
