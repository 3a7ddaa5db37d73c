import { expect, test } from "vitest";
import { presentHistory, presentRevision } from "../../../cli/inspect/present-history.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { doctor } from "../../../core/inspect/doctor/doctor.ts";
import { explain } from "../../../core/inspect/explain/explain.ts";
import { explainQuestionSchema } from "../../../core/inspect/explain/schema.ts";
import { readHistory } from "../../../core/inspect/history/history.ts";
import { topology } from "../../../core/inspect/topology/topology.ts";
import { readLock, ring } from "../../../core/store/lock.ts";
import { namespaceNamed, service, slice, usePasses } from "../../support/passes.ts";
import { ingress } from "../reconcile/busy-cluster.ts";

const rig = usePasses({ crds: "standard" });
const subject = () => ({ connection: rig.connection, settings: DEFAULT_SETTINGS, now: Date.now });
const counts = async () => (await readLock(rig.table, "test")).counts;
const history = () => readHistory(rig.table, "test");
const ask = async (files) =>
  (await explain(subject(), explainQuestionSchema.parse({ url: "http://home.example.com/", files }))).answers[0];

/** Changes the selector, and the EndpointSlice as its controller would. */
async function select(shop, app) {
  const web = service(shop, "web");
  await rig.cluster.apply([
    { ...web, spec: { ...web.spec, selector: { app } } },
    slice(shop, "web", app === "web" || undefined),
  ]);
  await ring(rig.table, "test", Date.now());
  await rig.pass({ trigger: "ring" });
}

async function expectSameProblems() {
  const { problems } = await topology(subject());
  expect((await counts()).problems).toBe(problems.length);
  return problems.map(({ key, reason }) => `${key} ${reason}`);
}

test("a typo in a selector shows at once in explain, doctor, the history and the counts, and so does its repair", async () => {
  const shop = await rig.newShop();
  await select(shop, "web");
  expect((await ask()).outcomes).toMatchObject([{ action: "forward" }]);
  const problemsBefore = await expectSameProblems();

  await select(shop, "wbe");
  const message = `Service/${shop}/web is a backend, and has no ready endpoint. No running pod matches its selector app=wbe.`;
  expect(await ask()).toMatchObject({ outcomes: [{ status: 503 }], problems: [message] });
  expect((await ask([service(shop, "web")])).outcomes).toMatchObject([{ action: "forward" }]);
  expect((await doctor(subject(), { isWorker: true })).checks).toContainEqual(
    expect.objectContaining({ status: "warning", message }),
  );
  const broken = await history();
  expect(presentHistory(broken).split("\n")[1]).toContain(
    `Service/${shop}/web has no ready pod; Service/${shop}/web changed`,
  );
  expect(presentRevision(broken.revisions[0])).toContain(message);
  await ring(rig.table, "test", Date.now());
  await rig.pass({ trigger: "ring" });
  expect(await expectSameProblems()).toContain(`Service/${shop}/web NoReadyEndpoints`);
  await rig.pass({ isThorough: true, timing: { endpointCheckMs: 0 } });
  expect(await history()).toEqual(broken);

  await select(shop, "web");
  expect((await history()).revisions[0]).toMatchObject({
    writes: 0,
    backends: [{ object: `Service/${shop}/web`, isReady: true }],
  });
  expect(await expectSameProblems()).toEqual(problemsBefore);
});

test("the counts have Ingresses and their proxy", async () => {
  await rig.cluster.apply([namespaceNamed("ours"), ...["a", "b", "c"].map((name) => ingress("ours", name))]);
  await rig.pass();
  expect(await counts()).toMatchObject({ gateways: 1, routes: 1, ingresses: 3, proxies: 2 });
  await expectSameProblems();
});
