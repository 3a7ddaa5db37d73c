import type { KubeObject } from "../../../../../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../../../../../core/common/settings.ts";
import type { Translation } from "../../../../../core/translate/model/translation.ts";

const apiVersion = "networking.k8s.io/v1";

export function ingressClass(name = "wakegate", spec = {}, metadata = {}): KubeObject {
  const controller = DEFAULT_SETTINGS.controllerName;
  return { apiVersion, kind: "IngressClass", metadata: { name, ...metadata }, spec: { controller, ...spec } };
}

/** The class `wakegate` and its profile, which has `ingress` and the other `fields`. */
export function classWithIngress(ingress: object, fields = {}): KubeObject[] {
  const metadata = { name: "class", namespace: "infra" };
  return [
    { apiVersion: "wakegate.dev/v1alpha1", kind: "ProxyProfile", metadata, spec: { ingress, ...fields } },
    ingressClass("wakegate", { parameters: { apiGroup: "wakegate.dev", kind: "ProxyProfile", ...metadata } }),
  ];
}

/** The class `wakegate`, on the Gateway `shop/edge`. */
export const SHARING_EDGE = ingressClass("wakegate", {
  parameters: {
    apiGroup: "gateway.networking.k8s.io",
    kind: "Gateway",
    name: "edge",
    namespace: "shop",
    scope: "Namespace",
  },
});

/** A Service's name, or `name:port` for a named port. */
export function backend(target: string) {
  const [name, port] = target.split(":");
  return { service: { name, port: port ? { name: port } : { number: 8080 } } };
}

/** `paths` gives a backend by `path` or `pathType path`. */
export function rule(host: string | undefined, paths: Record<string, string> = { "/": "web" }) {
  const all = Object.entries(paths).map(([key, target]) => {
    const [path, pathType = "Prefix"] = key.split(" ").reverse();
    return { path, pathType, backend: backend(target) };
  });
  return { host, http: { paths: all } };
}

/** For the host `<name>.test`, unless `host` or `rules` is given. `nginx` holds annotations without their prefix. */
export function ingress(
  name: string,
  {
    host = `${name}.test`,
    paths = undefined,
    nginx = {},
    namespace = "shop",
    year = 2020,
    annotations = {},
    ...spec
  } = {},
): KubeObject {
  const prefixed = Object.entries(nginx).map(([key, value]) => [`nginx.ingress.kubernetes.io/${key}`, value]);
  return {
    apiVersion,
    kind: "Ingress",
    metadata: {
      name,
      namespace,
      creationTimestamp: `${year}-01-01T00:00:00Z`,
      annotations: { ...annotations, ...Object.fromEntries(prefixed) },
    },
    spec: { ingressClassName: "wakegate", rules: [rule(host, paths)], ...spec },
  };
}

/** For an API server, which sets the age itself. Its backend is the port `http` of the Service `web`. */
export function stored(name: string, options = {}) {
  const object = ingress(name, { paths: { "/": "web:http" }, ...options });
  return { ...object, metadata: { ...object.metadata, creationTimestamp: undefined } };
}

export const canary = (name: string, nginx: object, rest = {}) =>
  ingress(`${name}-canary`, {
    host: `${name}.test`,
    paths: { "/": "next" },
    nginx: { canary: "true", ...nginx },
    ...rest,
  });

export const tls = (secretName: string | undefined, ...hosts: string[]) => [{ secretName, hosts }];

export function secret(name: string, values: Record<string, string>, namespace = "shop"): KubeObject {
  const data = Object.fromEntries(Object.entries(values).map(([key, value]) => [key, btoa(value)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name, namespace }, data };
}

export function configMap(name: string, data: object, namespace = "shop"): KubeObject {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace }, data };
}

export const inNamespace = (namespace: string, object: KubeObject) => ({
  ...object,
  metadata: { ...object.metadata, namespace },
});

/** An object's diagnostics, each as `reason: message`. */
export function told({ diagnostics }: Translation, name: string, kind = "Ingress") {
  return diagnostics
    .filter(({ object }) => object.kind === kind && object.name === name)
    .map(({ reason, message }) => `${reason}: ${message}`);
}

/** Has `serve` run the proxy of the class `wakegate`. */
export const OWN_PROXY = { gatewayName: "wakegate" };

/** The messages of an Ingress's notes. */
export function noted({ notes = [] }: Translation, name: string) {
  return notes.filter(({ object }) => object.name === name).map(({ message }) => message);
}
