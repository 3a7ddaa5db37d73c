import { statusOf, verdicts } from "../../../support/fixtures.ts";

/** For the host `<name>.test`. The annotations are ingress-nginx's, without their prefix. */
export function ingress(name: string, backend: string, annotations = {}, spec = {}) {
  const prefixed = Object.entries(annotations).map(([key, value]) => [`nginx.ingress.kubernetes.io/${key}`, value]);
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: backend, port: { number: 8080 } } } }];
  return {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name, namespace: "shop", annotations: Object.fromEntries(prefixed) },
    spec: { ingressClassName: "wakegate", rules: [{ host: `${name}.test`, http: { paths } }], ...spec },
  };
}

export const ancestorsOf = (translation, name: string) => statusOf(translation, `RoutePolicy/shop/${name}`)?.ancestors;

/** The verdicts by ancestor, such as `Gateway/edge`. */
export const policyVerdicts = (translation, name: string) =>
  Object.fromEntries(
    ancestorsOf(translation, name).map((entry) => [
      `${entry.ancestorRef.kind}/${entry.ancestorRef.name}`,
      verdicts(entry),
    ]),
  );

export const ENFORCED = { Accepted: "True/Accepted", Enforced: "True/Enforced" };
