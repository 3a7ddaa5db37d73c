import { expect, test } from "vitest";
import { createLogger } from "../../cli/terminal/logger.ts";
import { digest } from "../../core/common/digest.ts";
import { controllerKey, ownershipLabels, PROXY_LABEL } from "../../core/common/names.ts";
import { decodeInterest, encodeInterest } from "../../core/snapshot/relevance.ts";
import { addCluster } from "../../core/store/clusters.ts";
import { acquire, readLock, release } from "../../core/store/lock.ts";
import { writeState } from "../../core/store/state.ts";
import { doorbell, doorbellPath } from "../../functions/doorbell/route.ts";
import { hashSecret } from "../../functions/doorbell/secret.ts";
import { gateway, route, service } from "../support/passes.ts";
import { storeWrites, useStore } from "../support/store.ts";

const store = useStore();
const ALLOWED = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: { uid: "u", allowed: true } };

async function newDoorbell({ dependencies, send } = {}) {
  const table = await store.newTable();
  await addCluster(table, { id: "c", name: "c", resyncSeconds: 30, doorbellHash: hashSecret("right") }, 0);
  if (dependencies) {
    const holder = { clusterId: "c", token: "token", fence: 1 };
    await acquire(table, holder, await readLock(table, "c"), 0, 1);
    await writeState(table, holder, 0, { lastApplied: "{}", interest: encodeInterest(dependencies) });
    await release(table, holder, { unsettled: 0 });
  }
  table.commands.length = 0;
  const [sent, clock] = [[], { now: 1_000_000 }];
  const queue = { send: send ?? (async (messages) => sent.push(...messages)) };
  const app = doorbell({ table, queue, logger: createLogger("silent"), now: () => clock.now });
  async function call(request = {}, path = doorbellPath("c", "right")) {
    const body = JSON.stringify({ request: { uid: "u", object: gateway("shop"), oldObject: null, ...request } });
    return (await app.request(`${path}?timeout=2s`, { method: "POST", body })).json();
  }
  return { app, table, sent, clock, call };
}

test("a review is allowed, and rings", async () => {
  const { call, sent, table } = await newDoorbell();
  expect(await call()).toEqual(ALLOWED);
  expect(sent).toEqual([{ job: { cluster: "c", trigger: "ring" } }]);
  expect((await readLock(table, "c")).rings).toBe(1);
});

test.each([
  ["a dry run", { dryRun: true }],
  ["Wakegate's own write", { userInfo: { username: "system:serviceaccount:wakegate-system:wakegate" } }],
  ["a wrong secret", {}, doorbellPath("c", "wrong")],
  ["an unknown cluster", {}, doorbellPath("other", "right")],
])("%s is allowed, and does not ring", async (_name, request, path) => {
  const { call, sent, table } = await newDoorbell();
  expect(await call(request, path)).toEqual(ALLOWED);
  expect([sent, storeWrites(table)]).toEqual([[], []]);
});

const named = (kind, metadata = {}, spec = {}) => ({
  kind,
  metadata: { namespace: "shop", name: "x", ...metadata },
  spec,
});
const ofClass = (name) => ({ annotations: { "kubernetes.io/ingress.class": name } });
const tlsPolicyFor = (name) => named("BackendTLSPolicy", {}, { targetRefs: [{ kind: "Service", name }] });
const proxyOf = (controller) => named("Deployment", { labels: { ...ownershipLabels(controller), [PROXY_LABEL]: "1" } });

test.each([
  ["a Service in use", { object: service("shop", "web") }, 1],
  ["an unused Service", { object: service("shop", "other") }, 0],
  ["a deleted Service that was in use", { object: null, oldObject: service("shop", "web") }, 1],
  ["a route of ours", { object: route("shop", "r") }, 1],
  ["another controller's route", { object: route("elsewhere", "r") }, 0],
  [
    "a route that leaves us",
    { oldObject: route("shop", "r"), object: route("shop", "r", "web", { parentRefs: [] }) },
    1,
  ],
  ["another controller's Gateway", { object: gateway("shop", "g", { gatewayClassName: "other" }) }, 0],
  ["a Gateway of a class of ours", { object: gateway("shop", "g", { gatewayClassName: "internal" }) }, 1],
  ["another controller's Ingress", { object: named("Ingress", {}, { ingressClassName: "nginx" }) }, 0],
  ["the same by the class annotation", { object: named("Ingress", ofClass("nginx")) }, 0],
  ["an Ingress of ours by the class annotation", { object: named("Ingress", ofClass("wakegate")) }, 1],
  ["an Ingress without a class, where the default is not ours", { object: named("Ingress") }, 0],
  ["another controller's class", { object: named("GatewayClass", {}, { controllerName: "istio.io/a" }) }, 0],
  ["a new class of ours", { object: named("IngressClass", {}, { controller: "wakegate.dev/controller" }) }, 1],
  ["a grant that no reference needs", { object: named("ReferenceGrant") }, 0],
  ["a TLS policy for an unused Service", { object: tlsPolicyFor("other") }, 0],
  ["a TLS policy for a backend", { object: tlsPolicyFor("web") }, 1],
  ["an unused namespace", { object: { kind: "Namespace", metadata: { name: "elsewhere" } } }, 0],
  ["a namespace in use", { object: { kind: "Namespace", metadata: { name: "shop" } } }, 1],
  ["a proxy of ours", { object: proxyOf("wakegate.dev/controller") }, 1],
  ["another installation's proxy", { object: proxyOf("example.com/other") }, 0],
  ["an object that makes no sense", { object: { kind: 7 } }, 1],
])("whether %s rings depends on what the last pass used", async (_name, request, rings) => {
  const { call, sent } = await newDoorbell({
    dependencies: [
      "Gateway/shop/gw",
      "GatewayClass/internal",
      "Service/shop/web",
      "IngressClass/wakegate",
      "Namespace/shop",
      controllerKey(digest("wakegate.dev/controller")),
    ],
  });
  await call(request);
  expect(sent).toHaveLength(rings);
});

test("a ring that is waiting covers later calls, until its message seems lost", async () => {
  const { call, sent, clock } = await newDoorbell();
  for (let i = 0; i < 5; i++) await call();
  expect(sent).toHaveLength(1);
  clock.now += 5_000;
  await call();
  expect(sent).toHaveLength(2);
});

test("a burst of calls reads the table a few times a second, and a change that matters is still heard at once", async () => {
  const { call, sent, table, clock } = await newDoorbell({ dependencies: ["Service/shop/web"] });
  for (let i = 0; i < 50; i++, clock.now += 10) await call({ object: service("shop", "other") });
  expect([table.commands.length, sent]).toEqual([5, []]);
  for (let i = 0; i < 50; i++, clock.now += 10) await call({ object: service("shop", "web") });
  expect([table.commands.length < 15, sent.length]).toEqual([true, 1]);
});

test("what an earlier release stored of its interest lets every change ring", () => {
  const earlier = digest("Service/shop/web", 8);
  expect([earlier, encodeInterest([])].map((stored) => decodeInterest(stored)("Namespace/shop"))).toEqual([
    true,
    false,
  ]);
});

test.each([
  ["fails", () => Promise.reject(new Error("down"))],
  ["hangs", () => new Promise(() => {})],
])("a review is allowed when the queue %s", async (_name, send) => {
  expect(await (await newDoorbell({ send })).call()).toEqual(ALLOWED);
});

test("a body that is no review is refused", async () => {
  const { app } = await newDoorbell();
  expect((await app.request(doorbellPath("c", "right"), { method: "POST", body: "<" })).status).toBe(400);
});

test("a ring that never ends does not silence later calls", async () => {
  let sends = 0;
  const { call, clock } = await newDoorbell({ send: () => (++sends === 1 ? new Promise(() => {}) : undefined) });
  await call();
  clock.now += 5_000;
  await call();
  expect(sends).toBe(2);
});
