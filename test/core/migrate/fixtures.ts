import type { KubeObject } from "../../../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { migrate } from "../../../core/migrate/migrate.ts";
import { inventoryOf } from "../../../core/migrate/read/inventory.ts";
import { NOW } from "../../support/fixtures.ts";
import { ingress } from "../translate/inputs/ingress/fixtures.ts";

export const configMap = (name: string, data: object, namespace = "edge") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace },
  data,
});

export const WEB_PORTS = [
  { name: "http", port: 80, targetPort: "http" },
  { name: "https", port: 443, targetPort: "https" },
];

/** A controller as its chart installs it: the workload, its ConfigMap, its Service and its class. */
export function controller(
  settings = {},
  {
    name = "nginx",
    namespace = "edge",
    kind = "Deployment",
    version = "v1.15.0",
    args = [],
    container = {},
    pod = {},
    service = {},
    annotations = {},
  } = {},
): KubeObject[] {
  const labels = { app: name };
  const classFlags = name === "nginx" ? [] : [`--controller-class=k8s.io/${name}-nginx`, `--ingress-class=${name}`];
  const main = {
    name: "controller",
    image: `registry.example/ingress-nginx/controller:${version}`,
    args: ["/nginx-ingress-controller", `--configmap=$(POD_NAMESPACE)/${name}`, ...classFlags, ...args],
    env: [{ name: "POD_NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } }],
    ports: [
      { name: "http", containerPort: 80 },
      { name: "https", containerPort: 443 },
    ],
    ...container,
  };
  const template = { metadata: { labels }, spec: { containers: [main], ...pod } };
  const spec = { ...(kind === "Deployment" && { replicas: 3 }), selector: { matchLabels: labels }, template };
  return [
    { apiVersion: "apps/v1", kind, metadata: { name, namespace }, spec },
    configMap(name, settings, namespace),
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name, namespace, annotations },
      spec: { type: "LoadBalancer", selector: labels, ports: WEB_PORTS, ...service },
    },
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name },
      spec: { controller: name === "nginx" ? "k8s.io/ingress-nginx" : `k8s.io/${name}-nginx` },
    },
  ];
}

export const app = (name: string, options = {}) => ingress(name, { ingressClassName: "nginx", ...options });

export async function planned(objects: KubeObject[], options = {}) {
  const migration = await migrate(inventoryOf(objects), { settings: DEFAULT_SETTINGS, now: NOW, ...options });
  const all = (kind: string) => migration.manifests.filter((manifest) => manifest.kind === kind);
  const settings = migration.controllers.flatMap((each) => each.settings);
  return {
    ...migration,
    all,
    profile: all("ProxyProfile")[0].spec,
    outcomes: Object.fromEntries(settings.map(({ name, outcome }) => [name, outcome])),
    verdicts: Object.fromEntries(migration.ingresses.map(({ name, verdict }) => [name, verdict])),
    problemsOf: (name: string) => migration.ingresses.find((each) => each.name === name).problems,
  };
}
