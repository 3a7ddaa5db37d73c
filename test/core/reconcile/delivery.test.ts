import { expect, test, vi } from "vitest";
import { readHead } from "../../../core/delivery/bundle.ts";
import { ring } from "../../../core/store/lock.ts";
import { renderEnvoy } from "../../../core/translate/envoy/render.ts";
import { conditionOf, eventually, pathTo, reply, route, usePasses } from "../../support/passes.ts";

vi.mock("../../../core/translate/envoy/render.ts", { spy: true });

const rig = usePasses();
const nudgesIn = ({ writes }) => writes.filter(({ path }) => path.includes("/pods/"));
const nudgesSoFar = (requests) => nudgesIn({ writes: requests.filter(({ method }) => method === "PATCH") }).length;
const revisionOf = async (shop) => atob((await rig.get("secrets", shop, "gw-wakegate")).data.head).split(" ")[1];

/** A shop whose proxy has one ready pod. No node runs it, so each test says what its status port answers. */
async function shopWithPod() {
  await rig.cluster
    .request("GET", pathTo("pods"))
    .then(({ items }) =>
      Promise.all(
        items.map(({ metadata }) => rig.cluster.request("DELETE", pathTo("pods", metadata.namespace, metadata.name))),
      ),
    );
  const shop = await rig.newShop();
  await rig.pass();
  await rig.addReadyPod(shop);
  return shop;
}

const answering = (answer) => async (request, send) =>
  request.path.endsWith(":15021/proxy/report") ? answer() : send();

test("a pod is annotated again until it has the revision, and then left in peace", async () => {
  const shop = await shopWithPod();
  await rig.cluster.apply(route(shop, "more"));
  const requests = [];
  const intercept = answering(async () =>
    reply(200, {
      loaded: nudgesSoFar(requests) < 2 ? "old" : await revisionOf(shop),
    }),
  );
  expect(nudgesIn(await rig.pass({ intercept, requests }))).toHaveLength(2);

  const idle = await rig.pass({ intercept });
  expect(idle.requests.filter(({ path }) => path.includes("/pods/"))).toEqual([]);
});

test.each([
  ["is not annotated", () => true, 0],
  ["is annotated if that brings nothing", (nudges) => nudges > 0, 1],
])("a pod that says it watches its Secret %s", async (_name, catchesUp, nudges) => {
  const shop = await shopWithPod();
  await rig.cluster.apply(route(shop, "more"));
  const requests = [];
  let asked = 0;
  const intercept = answering(async () => {
    const hasIt = asked++ > 0 && catchesUp(nudgesSoFar(requests));
    return reply(200, { loaded: hasIt ? await revisionOf(shop) : "old", watching: true });
  });
  expect(nudgesIn(await rig.pass({ intercept, requests, timing: { nudgeMs: 1_500 } }))).toHaveLength(nudges);
});

// After a change is undone, the pod's volume may still hold that change, which the pod is about to load or has refused.
test.each([
  ["is annotated once", { writes: true, rejectsFor: 0 }, 1],
  ["is annotated until it has dropped its refusal", { writes: true, rejectsFor: 2 }, 2],
  ["is annotated for a refusal that an earlier pass left", { writes: false, rejectsFor: 1 }, 1],
  ["counts as loaded even if its refusal stays", { writes: true, rejectsFor: 99 }, 8],
])("a pod that follows its volume, and runs the wanted revision already, %s", async (_name, given, nudges) => {
  const shop = await shopWithPod();
  if (given.writes) await rig.cluster.apply(route(shop, "more"));
  const requests = [];
  const intercept = answering(async () => {
    const rejected = nudgesSoFar(requests) < given.rejectsFor ? { revision: "undone", reason: "bad" } : undefined;
    return reply(200, { loaded: await revisionOf(shop), rejected });
  });
  expect(nudgesIn(await rig.pass({ intercept, requests }))).toHaveLength(nudges);
  const { conditions } = (await rig.get("gateways", shop, "gw")).status;
  expect(conditionOf(conditions, "wakegate.dev/Loaded").status).toBe("True");
});

test("a new route is rendered once, and the write of its bundle is not read back", async () => {
  const shop = await rig.newShop();
  await rig.pass();
  await rig.cluster.apply(route(shop, "more"));
  const proxies = (await rig.get("deployments")).items.length;
  const before = renderEnvoy.mock.calls.length;
  let rendered;
  await rig.pass({
    intercept({ path }, send) {
      if (path.includes("endpointslices")) rendered ??= renderEnvoy.mock.calls.length - before;
      return send();
    },
  });
  expect(rendered).toBe(proxies);
});

test("each write of the Secret names a version that no earlier content had", async () => {
  const shop = await rig.newShop();
  await rig.pass();
  const head = () => rig.get("secrets", shop, "gw-wakegate");
  for (const change of [
    () => rig.cluster.apply(route(shop, "more")),
    () => rig.cluster.request("DELETE", pathTo("secrets", shop, "gw-wakegate")),
  ]) {
    const before = Number((await head()).metadata.resourceVersion);
    await change();
    await rig.pass();
    const { data, metadata } = await head();
    expect(Number(atob(data.follows))).toBeGreaterThanOrEqual(before);
    expect(Number(atob(data.follows))).toBeLessThan(Number(metadata.resourceVersion));
  }
});

test("a new pod that has the revision is not annotated", async () => {
  const shop = await shopWithPod();
  const { writes } = await rig.pass({
    intercept: answering(async () => reply(200, { loaded: await revisionOf(shop) })),
  });
  expect(nudgesIn({ writes })).toEqual([]);
});

test("a pod's answer reaches the Gateway's status, and nothing is rendered for it", async () => {
  const shop = await shopWithPod();
  const loaded = async () =>
    conditionOf((await rig.get("gateways", shop, "gw")).status.conditions, "wakegate.dev/Loaded");
  let [renderedBefore, renderedAfter] = [];
  await rig.pass({
    async intercept({ path }, send) {
      // Once it has settled, a pass checks endpoints in a round of its own.
      if (path.includes("endpointslices")) renderedAfter ??= renderEnvoy.mock.calls.length;
      if (!path.endsWith(":15021/proxy/report")) return send();
      renderedBefore ??= renderEnvoy.mock.calls.length;
      // The first answer has the pass write a status, which the last must be merged into.
      return reply(200, { loaded: (await loaded()).reason === "Pending" ? await revisionOf(shop) : "old" });
    },
  });
  expect(await loaded()).toMatchObject({ status: "True" });
  expect(renderedBefore).toBeGreaterThan(0);
  expect(renderedAfter).toBe(renderedBefore);
});

test("a pod that cannot be asked is annotated three times, blocks nothing, and no later pass adds to that", async () => {
  const shop = await shopWithPod();
  await rig.cluster.apply(route(shop, "more"));
  const intercept = answering(() => reply(503, { message: "no route to host" }));
  const first = await rig.pass({ intercept });
  expect([nudgesIn(first).length, first.report.failures, first.retryInMs]).toEqual([3, [], undefined]);
  expect((await rig.pass({ intercept, table: await rig.store.newTable() })).writes).toEqual([]);
});

test("a pod that never catches up is annotated a bounded number of times", async () => {
  await shopWithPod();
  const intercept = answering(() => reply(200, { loaded: "old" }));
  expect(nudgesIn(await rig.pass({ intercept }))).toHaveLength(8);
  expect((await rig.pass({ intercept })).writes).toEqual([]);
});

test("while Envoy rejects a revision, the Secret keeps the last accepted one for new pods", async () => {
  const shop = await shopWithPod();
  const loaded = await revisionOf(shop);
  const intercept = answering(async () => {
    const revision = await revisionOf(shop);
    return reply(200, { loaded, ...(revision !== loaded && { rejected: { revision, reason: "bad" } }) });
  });
  await rig.pass({ intercept });
  for (const name of ["bad", "worse"]) {
    await rig.cluster.apply(route(shop, name));
    await rig.pass({ intercept });
    const { data } = await rig.get("secrets", shop, "gw-wakegate");
    expect(readHead({ head: Buffer.from(data.head, "base64") }).fallback.revision).toBe(loaded);
  }
});

test("a spare slot is deleted even while the Deployment cannot be written", async () => {
  const shop = await rig.newShop();
  await rig.pass();
  const { metadata } = await rig.get("secrets", shop, "gw-wakegate");
  const labels = { ...metadata.labels, "wakegate.dev/part": "b1" };
  await rig.cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: shop, name: "gw-wakegate-b1", labels },
    data: { part: btoa("old key") },
  });
  await rig.cluster.request("DELETE", pathTo("deployments", shop, "gw-wakegate"));
  const intercept = ({ method, path }, send) =>
    method === "PATCH" && path.includes("/deployments/") ? reply(403, { message: "quota" }) : send();
  expect((await rig.pass({ intercept })).report.failures).toMatchObject([{ object: `Deployment/${shop}/gw-wakegate` }]);
  expect((await rig.get("secrets", shop)).items.map((secret) => secret.metadata.name)).toEqual(["gw-wakegate"]);
  await rig.pass();
});

test.each([
  ["True", (revision) => reply(200, { loaded: revision }), (revision) => revision],
  [
    "False",
    (revision) => reply(200, { loaded: "old", rejected: { revision, reason: "bad regex" } }),
    () => "bad regex",
  ],
  ["Unknown", () => reply(503, { message: "no route to host" }), (revision) => revision],
])("the Gateway's Loaded condition is %s, and stays so without stored state", async (status, answer, message) => {
  const shop = await shopWithPod();
  await rig.cluster.apply(route(shop, "more"));
  const intercept = answering(async () => answer(await revisionOf(shop)));
  await rig.pass({ intercept });
  const { conditions } = (await rig.get("gateways", shop, "gw")).status;
  expect(conditionOf(conditions, "wakegate.dev/Loaded")).toMatchObject({
    status,
    message: expect.stringContaining(message(await revisionOf(shop))),
  });
  expect((await rig.pass({ intercept, table: await rig.store.newTable() })).writes).toEqual([]);
});

test.each([
  [{}, 15021],
  [{ "sidecar.istio.io/status": "{}" }, 61021],
  [{ "wakegate.dev/status-port": "61021" }, 61021],
])("a pod with the annotations %j is asked on port %i, which the write policy admits", async (annotations, port) => {
  const shop = await shopWithPod();
  await rig.cluster.request("PATCH", pathTo("pods", shop, "proxy"), { metadata: { annotations } });
  const asked = new Set();
  const intercept = async ({ path }, send) => {
    if (!path.endsWith("/proxy/report")) return send();
    // The pod has no address, so a request that is admitted gets 400.
    asked.add(`${path.split("/").at(-3)} ${(await send()).status}`);
    return reply(200, { loaded: await revisionOf(shop) });
  };
  await rig.pass({ intercept });
  expect([...asked]).toEqual([`proxy:${port} 400`]);
});

test("Loaded is not True while a pod that has loaded the revision is not ready", async () => {
  const shop = await shopWithPod();
  const intercept = answering(async () => reply(200, { loaded: await revisionOf(shop) }));
  const loaded = async () =>
    conditionOf((await rig.get("gateways", shop, "gw")).status.conditions, "wakegate.dev/Loaded");
  const setReady = (status) =>
    rig.cluster.request("PATCH", `${pathTo("pods", shop, "proxy")}/status`, {
      status: { conditions: [{ type: "Ready", status }] },
    });
  await rig.pass({ intercept });
  await setReady("False");

  await rig.pass({ intercept });
  expect(await loaded()).toMatchObject({ status: "Unknown", reason: "NotReady" });

  // No Deployment's status changes here, as none of ours does for self-managed pods.
  const [requests, done] = [[], new AbortController()];
  await ring(rig.table, "test", Date.now());
  const timing = { quietMs: 120_000 };
  const lingering = rig.pass({ intercept, trigger: "ring", requests, handOver: done.signal, timing });
  try {
    await eventually(() => expect(requests.some(({ query }) => query.has("watch"))).toBe(true));
    for (const [ready, status] of [
      ["True", "True"],
      ["False", "Unknown"],
    ]) {
      await setReady(ready);
      await eventually(async () => expect((await loaded()).status).toBe(status));
    }
  } finally {
    done.abort();
    await lingering;
  }
});
