import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../../../core/common/settings.ts";
import { diff } from "../../../../../core/inspect/diff/diff.ts";
import { doctor } from "../../../../../core/inspect/doctor/doctor.ts";
import { explain } from "../../../../../core/inspect/explain/explain.ts";
import { explainQuestionSchema } from "../../../../../core/inspect/explain/schema.ts";
import { openSubject } from "../../../../../core/inspect/subject/open.ts";
import { topology } from "../../../../../core/inspect/topology/topology.ts";
import { isRelevant } from "../../../../../core/snapshot/relevance.ts";
import { endpointSlice } from "../../../../support/fixtures.ts";
import { bringUp, namespaceNamed, service, usePasses } from "../../../../support/passes.ts";
import { profile } from "../../proxy/world.ts";
import { ingressClass, stored } from "./fixtures.ts";

// One migration, step by step. Each test goes on from the one before.

const rig = usePasses({ crds: "none" });
const SYSTEM = "wakegate-system";
const INGRESSES = "/apis/networking.k8s.io/v1/namespaces/shop/ingresses";
const CLASSES = "/apis/networking.k8s.io/v1/ingressclasses";
const [THEIRS, OURS] = ["198.51.100.1", "192.0.2.1"];
const SERVED = ["annotated", "classless", "named"];
const parameters = {
  apiGroup: "wakegate.dev",
  kind: "ProxyProfile",
  scope: "Namespace",
  namespace: SYSTEM,
  name: "nginx",
};

const list = async (path: string) => (await rig.cluster.request("GET", path)).items;
const subject = () => ({ settings: DEFAULT_SETTINGS, now: Date.now, connection: rig.connection });
const adopting = (mode: string) =>
  profile({ ingress: { adopt: { class: "nginx", mode, aliases: ["public"], withoutClass: true } } }, SYSTEM, "nginx");
const events = async (reason: string) => list(`/api/v1/namespaces/shop/events?fieldSelector=reason=${reason}`);
const checks = async () =>
  (await doctor(subject(), { isWorker: false })).checks.map(({ status, message }) => `${status}: ${message}`);
const addresses = async () =>
  (await list(INGRESSES))
    .filter(({ metadata }) => SERVED.includes(metadata.name))
    .map(({ status }) => status.loadBalancer.ingress?.[0].ip);
const workload = async () =>
  [...(await rig.get("services", SYSTEM)).items, ...(await rig.get("deployments", SYSTEM)).items].map(
    ({ metadata }) => `${metadata.uid} ${metadata.resourceVersion}`,
  );

/** As ingress-nginx does each minute. The API server keeps the time of a write in whole seconds. */
async function nginxWrites(ingress = [{ ip: THEIRS }], names = SERVED) {
  await sleep(1_000);
  for (const name of names) {
    const path = `${INGRESSES}/${name}/status?fieldManager=nginx-ingress-controller`;
    await rig.cluster.request("PATCH", path, { status: { loadBalancer: { ingress } } });
  }
}

async function settle() {
  const { report, writes } = await rig.pass();
  expect(report.failures).toEqual([]);
  expect((await rig.pass()).writes).toEqual([]);
  return writes;
}

let proxy: string[];

test("the shadow gets an address, and of the users' objects it writes none", async () => {
  await rig.cluster.apply([
    namespaceNamed("shop"),
    service("shop", "web"),
    endpointSlice("web", "web", [{ name: "http", port: 8080 }], [{ addresses: ["192.0.2.7"] }]),
    ingressClass("nginx", { controller: "k8s.io/ingress-nginx" }),
    stored("named", { ingressClassName: "nginx" }),
    stored("annotated", { ingressClassName: undefined, annotations: { "kubernetes.io/ingress.class": "nginx" } }),
    stored("classless", { ingressClassName: undefined }),
    stored("closed", { ingressClassName: "nginx", nginx: { "auth-type": "basic", "auth-secret": "gone" } }),
    adopting("Shadow"),
    ingressClass("adopter", { parameters }),
  ]);
  await nginxWrites(undefined, [...SERVED, "closed"]);
  const writes = await settle();
  await bringUp({ ...rig, list: async (...where) => (await rig.get(...where)).items }, SYSTEM, OURS);
  writes.push(...(await settle()));
  expect(writes.filter(({ path }) => !path.includes(`/${SYSTEM}/`) && !path.endsWith("/events"))).toEqual([]);
  expect(await addresses()).toEqual([THEIRS, THEIRS, THEIRS]);
  expect(await events("NotServed")).toMatchObject([{ message: expect.stringMatching(/^In Wakegate's shadow: /) }]);
  const found = await list(`/api/v1/namespaces/${SYSTEM}/services?labelSelector=wakegate.dev/ingress-class=nginx`);
  expect(found).toMatchObject([{ status: { loadBalancer: { ingress: [{ ip: OURS }] } } }]);
  proxy = await workload();
});

test("the doorbell rings for the class and its aliases, and for no other", async () => {
  const { dependencies } = (await (await openSubject(subject()))()).translation;
  const rings = (ingressClassName) =>
    isRelevant([stored("new", { ingressClassName })], (key) => dependencies.includes(key));
  expect(["nginx", "public", undefined, "traefik"].map(rings)).toEqual([true, true, true, false]);
});

test("explain, doctor, the topology and diff tell of the shadow", async () => {
  const { answers } = await explain(subject(), explainQuestionSchema.parse({ url: "http://named.test/" }));
  expect(answers).toMatchObject([{ route: { object: "Ingress/shop/named" } }]);
  expect(answers[0].notes[0]).toMatch(/in the shadow: only clients that are sent to 192.0.2.1 /);
  expect(await checks()).toEqual(
    expect.arrayContaining([
      `ok: IngressClass/nginx is served in the shadow at ${OURS}. It has 4 Ingresses.`,
      "warning: IngressClass/nginx does not serve Ingress/shop/closed.",
    ]),
  );
  expect((await topology(subject())).gateways).toMatchObject([{ addresses: [OURS], shadows: ["nginx"] }]);
  const { writes, problems } = await diff(subject(), { files: [adopting("TakeOver")] });
  expect(problems).toEqual([]);
  expect(writes.filter(({ action }) => action === "status").map(({ object }) => object)).toEqual(
    SERVED.map((name) => `Ingress/shop/${name}`),
  );
});

test("the takeover writes addresses, and leaves the proxy as it is", async () => {
  await rig.cluster.apply(adopting("TakeOver"));
  await settle();
  expect([await addresses(), await workload()]).toEqual([[OURS, OURS, OURS], proxy]);
  expect((await rig.cluster.request("GET", `${INGRESSES}/closed`)).status.loadBalancer.ingress).toEqual([
    { ip: THEIRS },
  ]);
});

test("it gives way to an ingress-nginx that still writes, also without its table, until the profile is touched", async () => {
  await nginxWrites();
  await settle();
  expect((await rig.pass({ table: await rig.store.newTable() })).writes).toEqual([]);
  expect(await addresses()).toEqual([THEIRS, THEIRS, THEIRS]);
  const told = await events("StatusContested");
  expect(told).toHaveLength(SERVED.length);
  expect(told[0].message).toMatch(/^nginx-ingress-controller still writes .* --update-status=false/);
  expect(await checks()).toContainEqual(expect.stringMatching(/^warning: Another controller still writes/));

  const path = `/apis/wakegate.dev/v1alpha1/namespaces/${SYSTEM}/proxyprofiles/nginx`;
  await rig.cluster.request("PATCH", path, { metadata: { annotations: { retry: "1" } } });
  await settle();
  expect(await addresses()).toEqual([OURS, OURS, OURS]);
});

test("back in the shadow, ingress-nginx has the status to itself", async () => {
  await rig.cluster.apply(adopting("Shadow"));
  await settle();
  await nginxWrites();
  expect(await settle()).toEqual([]);
  await rig.cluster.apply(adopting("TakeOver"));
  await settle();
  expect(await addresses()).toEqual([OURS, OURS, OURS]);
});

test("when ingress-nginx clears the addresses and goes, and its class is made anew, the proxy stays", async () => {
  await nginxWrites([]);
  for (const step of [
    () => rig.cluster.request("DELETE", `${CLASSES}/nginx`),
    () => rig.cluster.apply(ingressClass("nginx", { parameters })),
    () => rig.cluster.request("DELETE", `${CLASSES}/adopter`),
  ]) {
    await step();
    await settle();
    expect([await addresses(), await workload()]).toEqual([[OURS, OURS, OURS], proxy]);
  }
});
