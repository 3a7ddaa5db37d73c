import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Agent, fetch } from "undici";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { isOwned } from "../../core/common/names.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { selfSigned } from "../../infra/certificates.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { bulky, gateway, render } from "../core/translate/proxy/fixtures.ts";
import { startTestControlPlane, type TestControlPlane } from "../support/control-plane.ts";

const { controllerName } = DEFAULT_SETTINGS;
const PATIENCE = { timeout: 30_000 };
const OURS = { "app.kubernetes.io/managed-by": "wakegate" };
const SHOP = "/api/v1/namespaces/shop";
const COLLECTIONS = {
  ConfigMap: `${SHOP}/configmaps`,
  Secret: `${SHOP}/secrets`,
  Service: `${SHOP}/services`,
  ServiceAccount: `${SHOP}/serviceaccounts`,
  Role: "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles",
  RoleBinding: "/apis/rbac.authorization.k8s.io/v1/namespaces/shop/rolebindings",
  Pod: `${SHOP}/pods`,
  Deployment: "/apis/apps/v1/namespaces/shop/deployments",
};

const rings: string[] = [];
const proxy = render({ owner: gateway("edge", { uid: crypto.randomUUID() }) });
let cluster: TestControlPlane;
let doorbell: ReturnType<typeof createServer>;
let dispatcher: Agent;
let token: string;

function object(kind: string, name: string, fields = {}, labels = {}) {
  return { apiVersion: "v1", kind, metadata: { name, namespace: "shop", labels }, ...fields };
}

function pathOf({ kind, metadata }) {
  return `${COLLECTIONS[kind]}/${metadata.name}`;
}

function podOf({ spec: { template } }, name: string, labels = template.metadata.labels) {
  return object("Pod", name, { spec: template.spec }, labels);
}

async function asWakegate(method: string, path: string, body?: object, type = "merge-patch+json") {
  const response = await fetch(cluster.server + path, {
    dispatcher,
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": `application/${method === "PATCH" ? type : "json"}` },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  return response.ok ? answer : `${response.status} ${answer.message}`;
}

function applyAsWakegate(desired) {
  const query = "fieldManager=wakegate&force=true&fieldValidation=Strict";
  return asWakegate("PATCH", `${pathOf(desired)}?${query}`, desired, "apply-patch+yaml");
}

beforeAll(async () => {
  cluster = await startTestControlPlane();
  const certificate = await selfSigned(["127.0.0.1"]);
  doorbell = createServer(certificate, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    rings.push([request.operation, request.name, request.subResource].join(" ").trim());
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: true } }));
  }).listen(0, "127.0.0.1");
  await once(doorbell, "listening");
  const url = `https://127.0.0.1:${(doorbell.address() as AddressInfo).port}/ring`;
  const objects = manifests({ controllerName, doorbell: { url, caBundle: btoa(certificate.cert) } });
  // The profile among them is refused until its CRD is served.
  await vi.waitFor(() => cluster.apply(objects), PATIENCE);

  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels } });
  const account = "/api/v1/namespaces/wakegate-system/serviceaccounts/wakegate";
  token = (await cluster.request("POST", `${account}/token`, { spec: {} })).status.token;
  dispatcher = new Agent({ connect: { ca: cluster.ca } });

  // The API server starts to use a policy and a webhook a moment after it stores them.
  const probe = () => asWakegate("POST", `${COLLECTIONS.Secret}?dryRun=All`, object("Secret", "probe"));
  await vi.waitFor(async () => expect(await probe()).toMatch("only to objects labelled"), PATIENCE);
  const ring = () => cluster.apply(object("ConfigMap", "probe", { data: { "ca.crt": crypto.randomUUID() } }));
  await vi.waitUntil(() => ring().then(() => rings.length > 0), PATIENCE);
});

afterAll(async () => {
  await dispatcher?.destroy();
  await cluster?.stop();
  doorbell?.close();
});

test("a pass would not take the installed objects for its own", () => {
  expect(manifests({ controllerName }).filter((installed) => isOwned(installed, controllerName))).toEqual([]);
});

describe("a proxy's objects", () => {
  test.each([
    ["a plain Gateway", proxy],
    ["a Gateway with no accepted port", render({ owner: gateway("portless"), ports: [] })],
    ["a name that starts with a digit and has dots", render({ owner: gateway("4.shop.example") })],
    ["the longest name", render({ owner: gateway(`${"n".repeat(53)}.${"m".repeat(199)}`) })],
    ["a configuration that fills Secrets", render({ owner: gateway("large"), envoy: bulky("large", 2_100_000) })],
  ])("are accepted from the service account, and stored as written, for %s", async (_, { objects }) => {
    for (const desired of objects) expect(await applyAsWakegate(desired)).toMatchObject(desired);
  });

  test("give pods that meet the restricted Pod Security standard", async () => {
    const pod = podOf(proxy.deployment, "restricted");
    await cluster.apply(pod);
    const lax = { ...podOf(proxy.deployment, "lax"), spec: { ...pod.spec, securityContext: {} } };
    await expect(cluster.apply(lax)).rejects.toThrow("violates PodSecurity");
  });
});

describe("the service account", () => {
  test("cannot change, label or delete what is not Wakegate's", async () => {
    for (const original of [...proxy.objects, podOf(proxy.deployment, "pod")]) {
      const theirs = { ...original, metadata: { name: "theirs", namespace: "shop" } };
      await cluster.apply(theirs);
      const refused = /^403 .*only to objects labelled/;
      expect(await asWakegate("PATCH", pathOf(theirs), { metadata: { annotations: { a: "b" } } })).toMatch(refused);
      expect(await asWakegate("PATCH", pathOf(theirs), { metadata: { labels: OURS } })).toMatch(refused);
      expect(await asWakegate("DELETE", pathOf(theirs))).toMatch(/^403/);
    }
  });

  test("can delete its own objects, but not unlabel them", async () => {
    const { objects } = render({ owner: gateway("brief") });
    for (const own of objects) await applyAsWakegate(own);
    for (const own of objects.toReversed()) {
      expect(await asWakegate("PATCH", pathOf(own), { metadata: { labels: null } })).toMatch(/^403/);
      expect(await asWakegate("DELETE", pathOf(own))).toHaveProperty("kind");
    }
  });

  test("can only annotate its pods, and reach only their status port", async () => {
    const pod = podOf(proxy.deployment, "own");
    await cluster.apply(pod);
    const annotated = { metadata: { annotations: { a: "b" } } };
    expect(await asWakegate("PATCH", pathOf(pod), annotated)).toMatchObject(annotated);
    const image = { spec: { containers: [{ name: "envoy", image: "other" }] } };
    for (const change of [image, { metadata: { labels: { app: "web" } } }]) {
      expect(await asWakegate("PATCH", pathOf(pod), change, "strategic-merge-patch+json")).toMatch("annotations");
    }
    // The pod has no address, so a request that is admitted goes nowhere.
    expect(await asWakegate("GET", `${pathOf(pod)}:8080/proxy/`)).toMatch(/^403 .*status port/);
    expect(await asWakegate("GET", `${pathOf(pod)}:15021/proxy/report`)).toMatch(/^400/);
  });

  test("cannot ask for a token or touch its own", async () => {
    const secret = object("Secret", "token", { type: "kubernetes.io/service-account-token" }, OURS);
    secret.metadata.annotations = { "kubernetes.io/service-account.name": "default" };
    expect(await applyAsWakegate(secret)).toMatch("token Secret");
    const own = "/api/v1/namespaces/wakegate-system/secrets/wakegate-token";
    expect(await asWakegate("DELETE", own)).toMatch("token Secret");
  });

  const container = (fields: object) => ({ containers: [{ name: "c", image: "i", ...fields }] });
  const confined = { allowPrivilegeEscalation: false };
  test.each([
    [{ serviceAccountName: "other" }, "service account"],
    [{ serviceAccount: "other" }, "service account"],
    [{ automountServiceAccountToken: true }, "service account"],
    [{ volumes: [{ name: "v", projected: { sources: [{ serviceAccountToken: { path: "t" } }] } }] }, "no token but"],
    [{ hostNetwork: true }, "host's"],
    [{ hostPID: true }, "host's"],
    [{ hostIPC: true }, "host's"],
    [{ volumes: [{ name: "v", hostPath: { path: "/data" } }] }, "host's"],
    [container({ securityContext: confined, ports: [{ containerPort: 80, hostPort: 80 }] }), "host's"],
    [container({ securityContext: { allowPrivilegeEscalation: true } }), "privileged"],
    [container({ securityContext: { ...confined, capabilities: { add: ["NET_ADMIN"] } } }), "privileged"],
    [{ initContainers: [{ name: "init", image: "i" }] }, "privileged"],
  ])("cannot make a Deployment with %j", async (fields, message) => {
    const { deployment } = render({ owner: gateway("overreaching"), profile: { watchSecret: false } });
    Object.assign(deployment.spec.template.spec, container({ securityContext: confined }), fields);
    expect(await applyAsWakegate(deployment)).toMatch(new RegExp(`^403 .*${message}`));
  });

  test("cannot set externalIPs, and is not blocked by an administrator's", async () => {
    const { service } = render({ owner: gateway("external") });
    await applyAsWakegate(service);
    const change = { spec: { externalIPs: ["192.0.2.1"] } };
    expect(await asWakegate("PATCH", pathOf(service), change)).toMatch(/^403 .*externalIPs/);
    await cluster.request("PATCH", pathOf(service), change);
    expect(await applyAsWakegate(render({ owner: gateway("external"), ports: [443] }).service)).toMatchObject(change);
  });

  test("cannot edit a class or read webhooks", async () => {
    const gatewayClass = "/apis/gateway.networking.k8s.io/v1/gatewayclasses/wakegate";
    expect(await asWakegate("PATCH", gatewayClass, { spec: { description: "d" } })).toMatch(/^403/);
    expect(await asWakegate("PATCH", `${gatewayClass}/status`, { status: {} })).toHaveProperty("kind");
    const webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    expect(await asWakegate("GET", webhooks)).toMatch(/^403/);
  });
});

describe("the doorbell", () => {
  /** The API server waits for a webhook, so a write's rings have all arrived when it returns. */
  async function ringsOf(write: () => Promise<unknown>) {
    rings.length = 0;
    await write();
    return [...rings];
  }
  /** A write starts from the API server's cached copy, and goes through admission again if that was stale. */
  async function ringsAt(path: string, write: () => Promise<unknown>) {
    const whole = path.replace(/\/status$|\?.*/, "");
    const { metadata } = await cluster.request("GET", whole);
    await cluster.request("GET", `${whole}?resourceVersion=${metadata.resourceVersion}`);
    return ringsOf(write);
  }
  const create = (created: object) => ringsOf(() => cluster.apply(created));
  const replace = (changed: object) => ringsAt(pathOf(changed), () => cluster.apply(changed));
  const patch = (path: string, body: object) => ringsAt(path, () => cluster.request("PATCH", path, body));
  const remove = (path: string) => ringsAt(path, () => cluster.request("DELETE", path));

  test("hears a route come, change and go, but not its status or a dry run", async () => {
    const path = "/apis/gateway.networking.k8s.io/v1/namespaces/shop/httproutes/web";
    const route = { ...object("HTTPRoute", "web", { spec: {} }), apiVersion: "gateway.networking.k8s.io/v1" };
    expect(await create(route)).toEqual(["CREATE web"]);
    expect(await patch(path, { spec: { hostnames: ["a.example"] } })).toEqual(["UPDATE web"]);
    expect(await patch(`${path}?dryRun=All`, { spec: { hostnames: ["b.example"] } })).toEqual([]);
    expect(await patch(`${path}/status`, { status: { parents: [] } })).toEqual([]);
    expect(await remove(path)).toEqual(["DELETE web"]);
  });

  test("hears others' changes to a proxy, and never a Secret or Wakegate's own writes", async () => {
    const { objects, head, deployment, service } = render({ owner: gateway("rung") });
    for (const own of objects) expect(await ringsOf(() => applyAsWakegate(own))).toEqual([]);
    for (const own of objects.filter(({ metadata }) => metadata.name.startsWith("wakegate-proxy-"))) {
      expect(await remove(pathOf(own))).toEqual([`DELETE ${own.metadata.name}`]);
    }
    expect(await patch(pathOf(head), { data: { head: "" } })).toEqual([]);
    expect(await patch(pathOf(deployment), { metadata: { labels: null } })).toEqual(["UPDATE rung-wakegate"]);
    expect(await patch(`${pathOf(deployment)}/status`, { status: { replicas: 1 } })).toEqual([]);
    await cluster.apply(deployment);
    for (const own of [deployment, service]) {
      expect(await patch(`${pathOf(own)}/status`, { status: {} })).toEqual(["UPDATE rung-wakegate status"]);
    }
  });

  test("hears any Service but not its status, and a ConfigMap only if it holds a ca.crt", async () => {
    const service = object("Service", "web", { spec: { ports: [{ port: 80 }] } });
    expect(await create(service)).toEqual(["CREATE web"]);
    expect(await patch(`${pathOf(service)}/status`, { status: {} })).toEqual([]);
    expect(await create(object("ConfigMap", "roots"))).toEqual([]);
    expect(await replace(object("ConfigMap", "roots", { data: { "ca.crt": "c" } }))).toEqual(["UPDATE roots"]);
    expect(await replace(object("ConfigMap", "roots"))).toEqual(["UPDATE roots"]);
  });

  test("hears a Namespace only when its labels change", async () => {
    expect(await patch(SHOP, { metadata: { annotations: { a: "b" } } })).toEqual([]);
    expect(await patch(SHOP, { metadata: { labels: { team: "web" } } })).toEqual(["UPDATE shop"]);
  });

  const managed = { "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io" };
  test.each([
    ["ordinary", managed, false],
    ["headless", { ...managed, "service.kubernetes.io/headless": "" }, true],
    ["direct", { ...managed, "wakegate.dev/routing": "endpoints" }, true],
    ["manual", {}, true],
  ])("hears an EndpointSlice only if proxies may use it: %s", async (name, labels, heard) => {
    const slice = {
      ...object("EndpointSlice", name, { addressType: "IPv4" }, labels),
      apiVersion: "discovery.k8s.io/v1",
    };
    expect(await create(slice)).toEqual(heard ? [`CREATE ${name}`] : []);
    const path = `/apis/discovery.k8s.io/v1/namespaces/shop/endpointslices/${name}`;
    expect(await remove(path)).toEqual(heard ? [`DELETE ${name}`] : []);
  });
});
