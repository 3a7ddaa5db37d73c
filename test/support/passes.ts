import { afterAll, beforeAll, vi } from "vitest";
import { install } from "../../cli/install/install.ts";
import { connectAsServiceAccount } from "../../cli/install/service-account.ts";
import { connect } from "../../cli/options/connect.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { DEFAULT_TIMING } from "../../core/reconcile/context.ts";
import { reconcile } from "../../core/reconcile/pass/reconcile.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { startTestControlPlane } from "./control-plane.ts";
import { useStore } from "./store.ts";

export const GATEWAY_API = "gateway.networking.k8s.io/v1";
export const QUICK = { ...DEFAULT_TIMING, quietMs: 600, rereadMs: 100, nudgeMs: 50 };

export const eventually = (check, timeout = 40_000) => vi.waitFor(check, { timeout, interval: 50 });

export const gateway = (namespace, name = "gw", spec = {}) => ({
  apiVersion: GATEWAY_API,
  kind: "Gateway",
  metadata: { namespace, name },
  spec: { gatewayClassName: "wakegate", listeners: [{ name: "http", protocol: "HTTP", port: 80 }], ...spec },
});

export const route = (namespace, name, backend = "web", spec = {}) => ({
  apiVersion: GATEWAY_API,
  kind: "HTTPRoute",
  metadata: { namespace, name },
  spec: {
    parentRefs: [{ name: "gw" }],
    hostnames: [`${name}.example.com`],
    rules: [{ backendRefs: [{ name: backend, port: 80 }] }],
    ...spec,
  },
});

export const service = (namespace, name) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { namespace, name },
  spec: { selector: { app: name }, ports: [{ name: "http", port: 80, targetPort: 8080 }] },
});

/** What the EndpointSlice controller makes for `service`, with a pod that is ready, is not, or is absent. */
export const slice = (namespace, name, ready?: boolean) => ({
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  metadata: { namespace, name, labels: { "kubernetes.io/service-name": name } },
  addressType: "IPv4",
  ports: [{ name: "http", port: 8080 }],
  endpoints: ready === undefined ? [] : [{ addresses: ["192.0.2.7"], conditions: { ready } }],
});

export const namespaceNamed = (name, labels = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels },
});

const GROUPS = {
  deployments: "apis/apps/v1",
  ...Object.fromEntries(["services", "secrets", "pods", "serviceaccounts"].map((plural) => [plural, "api/v1"])),
  ...Object.fromEntries(["roles", "rolebindings"].map((plural) => [plural, "apis/rbac.authorization.k8s.io/v1"])),
};

export function pathTo(plural, namespace, name = "") {
  const group = GROUPS[plural];
  return `/${group ?? `apis/${GATEWAY_API}`}${namespace ? `/namespaces/${namespace}` : ""}/${plural}${name && `/${name}`}`;
}

export const conditionOf = (conditions, type) => conditions?.find((condition) => condition.type === type);

export const reply = (status, body) => new Response(JSON.stringify(body), { status });

/** A connection whose requests are noted in `requests`, and pass through `intercept(request, send)` if given. */
export function observed(connection, requests, intercept = (_request, send) => send()) {
  const fetch = (url, init) => {
    const { pathname, searchParams } = new URL(url);
    const request = {
      method: init.method,
      path: pathname,
      query: searchParams,
      body: init.body && JSON.parse(init.body),
    };
    requests.push(request);
    return intercept(request, () => connection.fetch(url, init));
  };
  return { ...connection, fetch };
}

/** A real API server with Wakegate's manifests, and passes over it as Wakegate's service account. */
export function usePasses(options = {}) {
  const store = useStore();
  const rig = {
    cluster: undefined,
    connection: undefined,
    table: undefined,
    store,
    pass,
    context,
    newShop,
    addReadyPod,
    get,
  };
  let shops = 0;

  beforeAll(async () => {
    rig.cluster = await startTestControlPlane(options);
    rig.table = await store.newTable();
    const user = await connect({ kubeconfig: rig.cluster.kubeconfigPath });
    await install(user.connection, manifests(DEFAULT_SETTINGS));
    rig.connection = await connectAsServiceAccount(user);
  });
  afterAll(() => rig.cluster.stop());

  function context({ requests = [], intercept, timing, ...rest } = {}) {
    const connection = observed(rig.connection, requests, intercept);
    const logger = createLogger("silent");
    return { connection, settings: DEFAULT_SETTINGS, timing: { ...QUICK, ...timing }, logger, now: Date.now, ...rest };
  }

  async function pass({
    trigger = "schedule",
    table = rig.table,
    handOver,
    views,
    isThorough,
    requests = [],
    ...rest
  } = {}) {
    const result = await reconcile(context({ requests, ...rest }), {
      table,
      clusterId: "test",
      trigger,
      handOver,
      views,
      isThorough,
    });
    return { ...result, requests, writes: requests.filter(({ method }) => method !== "GET") };
  }

  /** A namespace of its own with a Gateway `gw` and a route `home` to the Service `web`. */
  async function newShop() {
    const name = `shop-${++shops}`;
    await rig.cluster.apply([namespaceNamed(name), service(name, "web"), gateway(name), route(name, "home")]);
    return name;
  }

  /** Gives a shop's proxy the ready pod `proxy`, which no node runs. */
  async function addReadyPod(shop) {
    const { template } = (await rig.get("deployments", shop, "gw-wakegate")).spec;
    await rig.cluster.apply([
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: shop, name: "default" } },
      {
        apiVersion: "v1",
        kind: "Pod",
        metadata: { ...template.metadata, namespace: shop, name: "proxy" },
        spec: template.spec,
      },
    ]);
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    await rig.cluster.request("PATCH", `${pathTo("pods", shop, "proxy")}/status`, { status });
  }

  function get(plural, namespace, name) {
    return rig.cluster.request("GET", pathTo(plural, namespace, name));
  }

  return rig;
}

/** Gives a namespace's Deployments ready pods, and its load balancers an address, as a cluster's controllers would. */
export async function bringUp(rig, namespace, ip, replicas = 1) {
  const setStatus = (plural, { metadata }, status) =>
    rig.cluster.request("PATCH", `${pathTo(plural, metadata.namespace, metadata.name)}/status`, { status });
  for (const each of await rig.list("deployments", namespace))
    await setStatus("deployments", each, { replicas, readyReplicas: replicas });
  for (const each of await rig.list("services", namespace))
    if (each.spec.type === "LoadBalancer") await setStatus("services", each, { loadBalancer: { ingress: [{ ip }] } });
}
