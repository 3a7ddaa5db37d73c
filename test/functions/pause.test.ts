import { afterAll, beforeAll, expect, test } from "vitest";
import { addCluster } from "../../core/store/clusters.ts";
import { acquire, noteOfAgent, readLock, release, ring } from "../../core/store/lock.ts";
import { runPassJob } from "../../functions/worker.ts";
import { startApp } from "../support/app.ts";
import { runCommand, startCommand } from "../support/command.ts";
import { ADMIN_TOKEN } from "../support/fleet.ts";
import { eventually, observed, pathTo, reply, route, service, usePasses } from "../support/passes.ts";

const rig = usePasses({ crds: "standard" });
const PATH = "/v1/clusters/prod";
let app;
let shop;
let refusesWrites = false;

const env = () => ({ WAKEGATE_URL: app.url, WAKEGATE_TOKEN: ADMIN_TOKEN });
const printed = async (line) => (await runCommand(line.split(" "), env())).stdout;
const pass = () =>
  runPassJob({ ...app.services, queue: { send: async () => {} } }, { cluster: "prod", trigger: "schedule" });
const waiting = async () => (await app.api("GET", `${PATH}/topology`)).body.waiting;

async function resume() {
  await app.api("PATCH", PATH, { paused: false });
  await eventually(async () =>
    expect([await waiting(), (await app.api.statusOf("prod")).running]).toEqual([undefined, false]),
  );
}

beforeAll(async () => {
  shop = await rig.newShop();
  await rig.cluster.apply(service(shop, "next"));
  const connection = observed(rig.connection, [], ({ method }, send) =>
    refusesWrites && method !== "GET" ? reply(403, { message: "refused" }) : send(),
  );
  app = await startApp(rig.table, () => connection);
  await addCluster(rig.table, { id: "prod", name: "prod", resyncSeconds: 3600 }, Date.now());
});
afterAll(() => app?.stop());

test("a change waits before the first pass, and for the resync where there is no doorbell", async () => {
  expect(await waiting()).toMatchObject({
    message: expect.stringMatching(/^No pass over prod has ended yet, so changes are waiting/),
    changes: { writes: expect.arrayContaining([`Deployment/${shop}/gw-wakegate`]) },
  });
  await pass();
  expect(await waiting()).toBeUndefined();
  await rig.cluster.apply(route(shop, "later"));
  expect((await waiting()).changes.objects).toMatchObject([{ object: `HTTPRoute/${shop}/later`, change: "added" }]);
  await pass();
});

test("a change whose writes were refused still waits, though the history has an entry for it", async () => {
  await rig.cluster.request("DELETE", pathTo("httproutes", shop, "later"));
  refusesWrites = true;
  await pass();
  refusesWrites = false;
  expect(await waiting()).toMatchObject({
    message: expect.stringMatching(/^The last pass over prod failed, so changes are waiting/),
    changes: { traffic: [{ scope: "host" }, { kind: "removed", source: `HTTPRoute/${shop}/later` }] },
  });
  await pass();
});

test("what a proxy has refused is not passed off as live", async () => {
  const { counts } = await readLock(rig.table, "prod");
  await noteOfAgent(rig.table, "prod", { counts: { ...counts, rejections: 1 } });
  expect((await waiting()).message).toMatch(/^A proxy has refused its configuration/);
  await noteOfAgent(rig.table, "prod", { counts });
});

test("the commands say pausing for as long as a pass holds the lock", async () => {
  const holder = { clusterId: "prod", token: "test", fence: (await readLock(rig.table, "prod")).fence + 1 };
  await acquire(rig.table, holder, await readLock(rig.table, "prod"), Date.now(), Date.now() + 600_000);
  const pausing = startCommand(["cluster", "pause", "prod"], env());
  await eventually(() => expect(pausing.output.stderr).toContain("Pausing prod"));
  expect(
    await Promise.all(["cluster list", "cluster status prod", "cluster pause prod --no-wait"].map(printed)),
  ).toEqual([
    expect.stringMatching(/prod +pausing/),
    expect.stringMatching(/Health: +pausing/),
    expect.stringMatching(/^Pausing prod\. Changes may still go out/),
  ]);
  expect(pausing.output.stdout).toBe("");
  await release(rig.table, holder, { unsettled: 0 });
  expect(await pausing.ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Paused prod/) });
});

test("on a paused cluster, explain and the topology list what waits, until it is resumed", async () => {
  expect(await waiting()).toMatchObject({ message: "prod is paused. No change is waiting.", changes: { writes: [] } });
  await rig.cluster.apply(route(shop, "home", "next"));
  expect((await waiting()).changes.traffic).toMatchObject([{ kind: "moved", source: `HTTPRoute/${shop}/home` }]);
  expect(await printed("explain http://home.example.com/ --cluster prod")).toMatch(
    /^prod is paused, so changes are waiting\..* not what the proxies do now\.\n {2}home\.example\.com.*web.*next/,
  );
  await resume();
});

test("a worker that read the registry just before a pause writes nothing after it", async () => {
  await rig.cluster.apply(route(shop, "crossed"));
  await ring(rig.table, "prod", Date.now());
  const requests = [];
  let paused;
  // The first thing that follows the worker's read of the registry is its read of the lock.
  const send = async (command, ...rest) => {
    if (JSON.stringify(command.input).includes('"lock"')) paused ??= await app.api("PATCH", PATH, { paused: true });
    return rig.table.client.send(command, ...rest);
  };
  const services = {
    ...app.services,
    table: { ...rig.table, client: { send } },
    connect: () => observed(rig.connection, requests),
  };
  const result = await runPassJob(services, { cluster: "prod", trigger: "ring" });
  expect(paused.body.status.pausing).toBeUndefined();
  expect([result.kind, requests.filter(({ method }) => method !== "GET")]).toEqual(["handed-over", []]);
  expect((await waiting()).changes.objects).toContainEqual({
    object: `HTTPRoute/${shop}/crossed`,
    change: "added",
    to: 1,
  });
});
