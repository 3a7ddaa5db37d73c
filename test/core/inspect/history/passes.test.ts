import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { openEmbeddedStore } from "../../../../cli/options/store.ts";
import { startHttpServer } from "../../../../cli/serve/http-server.ts";
import { compareRevisions, readHistory } from "../../../../core/inspect/history/history.ts";
import { clusterIdOf } from "../../../../core/kube/discovery.ts";
import { reconcile } from "../../../../core/reconcile/pass/reconcile.ts";
import { addCluster } from "../../../../core/store/clusters.ts";
import { ring } from "../../../../core/store/lock.ts";
import { clusterPartition, queryItems } from "../../../../core/store/table.ts";
import { createApp } from "../../../../functions/app.ts";
import { tokensFrom } from "../../../../functions/services/environment.ts";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { runCommand } from "../../../support/command.ts";
import { fleetEnv, READ_TOKEN } from "../../../support/fleet.ts";
import { gateway, namespaceNamed, pathTo, reply, route, service, slice, usePasses } from "../../../support/passes.ts";

const rig = usePasses({ crds: "standard" });
const revisions = async (table = rig.table) => (await readHistory(table, "test")).revisions;
const newest = async () => (await revisions())[0];
const refusing = (matches, status) => (request, send) =>
  matches(request) ? reply(status, { message: `refused at ${Date.now()}` }) : send();

async function settledShop() {
  const shop = await rig.newShop();
  await rig.pass();
  return shop;
}

test("a first pass that cannot read the cluster is recorded, and has nothing to compare", async () => {
  await rig.pass({ intercept: refusing(() => true, 401) });
  expect(await revisions()).toMatchObject([{ revision: 1, result: "failed", writes: 0, errorCount: 1, causes: [] }]);
  await expect(compareRevisions(rig.table, "test", 1, 1)).rejects.toThrow("no pass up to it could read the cluster");
});

test("an entry names the trigger, the objects and generations behind it, and the writes", async () => {
  const shop = await settledShop();
  const before = await newest();
  await rig.cluster.apply([service(shop, "next"), slice(shop, "next", true), route(shop, "home", "next")]);
  await rig.cluster.apply([namespaceNamed("other"), service("other", "unused"), route("other", "foreign")]);
  await ring(rig.table, "test", Date.now());
  const { report } = await rig.pass({ trigger: "ring" });

  const after = await newest();
  expect(after).toMatchObject({ revision: before.revision + 1, trigger: "ring", result: "succeeded", errors: [] });
  expect(after.causes).toEqual([
    { object: `HTTPRoute/${shop}/home`, change: "changed", from: 1, to: 2 },
    { object: `Service/${shop}/next`, change: "added" },
    { object: `Service/${shop}/web`, change: "removed" },
  ]);
  expect(after.writes).toBe(report.changes.length);
  expect(after.written[0]).toEqual({ object: `Secret/${shop}/gw-wakegate`, outcome: "updated" });
  const { objects, traffic } = await compareRevisions(rig.table, "test", before.revision, after.revision);
  expect(objects).toEqual(after.causes);
  expect(traffic.map(({ text }) => text)).toEqual([expect.stringMatching(/home\.example\.com.*web.*next/)]);
});

test("an idle resync adds no entry, and makes no call for the history", async () => {
  await rig.pass();
  rig.table.commands.length = 0;
  // A slow pass would renew a shorter lock, which is one more call.
  await rig.pass({ timing: { lockMs: 120_000 } });
  expect(rig.table.commands).toEqual(["GetItem", "UpdateItem", "GetItem", "UpdateItem"]);
});

test("a repair has writes and no cause, and shares the content of the entry before", async () => {
  const shop = await settledShop();
  await rig.cluster.request("DELETE", pathTo("deployments", shop, "gw-wakegate"));
  await rig.pass();
  const { revision, causes, written } = await newest();
  expect([causes, written[0]]).toEqual([[], { object: `Deployment/${shop}/gw-wakegate`, outcome: "created" }]);
  expect(await compareRevisions(rig.table, "test", revision - 1, revision)).toMatchObject({ objects: [], traffic: [] });
});

test("a failure is recorded once, however it is worded, and again if it changes or comes back", async () => {
  const count = (await revisions()).length;
  const failAt = (plural, status) => rig.pass({ intercept: refusing(({ path }) => path === pathTo(plural), status) });
  await failAt("services", 403);
  await failAt("gateways", 403);
  await failAt("services", 400);
  await rig.pass();
  await failAt("services", 400);
  await rig.pass();
  const added = (await revisions()).slice(0, -count);
  expect(added.map(({ errors }) => /: (\d+) /.exec(errors[0].message)[1])).toEqual(["400", "400", "403"]);
});

test("a write that keeps failing is recorded once, with its object", async () => {
  const shop = await settledShop();
  await rig.cluster.request("DELETE", pathTo("deployments", shop, "gw-wakegate"));
  const intercept = refusing(({ method, path }) => method === "PATCH" && path.includes("/deployments/"), 500);
  await rig.pass({ intercept });
  const first = await newest();
  expect(first).toMatchObject({ result: "incomplete", errors: [{ object: `Deployment/${shop}/gw-wakegate` }] });
  await rig.pass({ intercept });
  expect(await newest()).toEqual(first);
  await rig.pass();
});

test("a pass that hands over records what it wrote", async () => {
  await rig.newShop();
  const deadline = new AbortController();
  const intercept = ({ path }, send) => {
    if (path.endsWith("/status")) deadline.abort();
    return send();
  };
  await rig.pass({ intercept, handOver: deadline.signal });
  expect(await newest()).toMatchObject({ result: "handed-over", writes: 6 });
  await rig.pass();
});

test("a history that cannot be written fails no pass, and the next one catches up", async () => {
  const shop = await settledShop();
  const before = await newest();
  const table = await rig.store.newTable(rig.table.name);
  table.client.middlewareStack.add(
    (next) => (args) => (args.input.Item?.sk.S.startsWith("revision") ? Promise.reject(new Error("full")) : next(args)),
    { step: "initialize" },
  );
  await rig.cluster.apply(route(shop, "more"));
  expect(await rig.pass({ table })).toMatchObject({ kind: "finished", retryInMs: undefined });
  expect(await newest()).toEqual(before);
  await rig.pass();
  expect(await newest()).toMatchObject({ writes: 0, causes: [{ object: `HTTPRoute/${shop}/more`, change: "added" }] });
});

test("a renewed certificate is a cause, and no key is stored", async () => {
  const shop = await rig.newShop();
  const pairs = [await keyPair("home.example.com"), await keyPair("home.example.com")];
  const listeners = [{ name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name: "tls" }] } }];
  for (const pair of pairs) {
    await rig.cluster.apply([tlsSecret("tls", pair, shop), gateway(shop, "gw", { listeners })]);
    await rig.pass();
  }
  expect((await newest()).causes).toEqual([{ object: `Secret/${shop}/tls`, change: "changed" }]);
  const items = await Array.fromAsync(queryItems(rig.table, { pk: clusterPartition("test"), prefix: "revision" }));
  const stored = items.map(({ data }) => gunzipSync(data).toString()).join();
  expect(stored).toContain(`${shop}/tls`);
  for (const { key } of pairs) for (const form of [key.split("\n")[2], btoa(key)]) expect(stored).not.toContain(form);
});

test("the command lists, shows and compares through the admin API, with a read token", async () => {
  await addCluster(rig.table, { id: "test", name: "east", resyncSeconds: 30 }, 0);
  const server = await startHttpServer("127.0.0.1", 0);
  onTestFinished(server.close);
  server.serve(createApp({ ...rig.context(), table: rig.table, tokens: tokensFrom(fleetEnv()) }));
  const env = { WAKEGATE_URL: server.url, WAKEGATE_TOKEN: READ_TOKEN };
  const lines = ["", "3", "2 3", "2 999"].map((args) => `history --cluster east ${args}`.trim().split(" "));
  const [list, one, diff, missing] = await Promise.all(lines.map((args) => runCommand(args, env)));

  expect(list.stdout).toMatch(
    /^3 +\d+\w ago +ring +[\d.]+s +succeeded +\d+ +HTTPRoute\/shop-1\/home changed, and 2 more$/m,
  );
  expect(one.stdout).toMatch(/changed +HTTPRoute\/shop-1\/home +generation 1 -> 2\n.*Writes\n +updated +Secret/s);
  expect(diff.stdout).toMatch(/^Traffic\n +home\.example\.com.*next.*\n\nObjects\n/);
  expect([missing.code, missing.stderr]).toEqual([
    2,
    expect.stringContaining("999 is not in the history, which runs from 1"),
  ]);
});

test("with a kubeconfig the cluster's id finds its history, and the store must be named", async () => {
  const stateDir = await mkdtemp(join(tmpdir(), "wakegate-history-"));
  onTestFinished(() => rm(stateDir, { recursive: true }));
  await rig.newShop();
  const { table, close } = await openEmbeddedStore(stateDir);
  await reconcile(rig.context(), { table, clusterId: await clusterIdOf(rig.connection), trigger: "schedule" });
  await close();

  const history = (...args) => runCommand(["history", "--kubeconfig", rig.cluster.kubeconfigPath, ...args]);
  const [found, unnamed, mistyped] = await Promise.all([
    history("--state-dir", stateDir, "-o", "json"),
    history(),
    history("--dynamodb-endpoint", rig.store.endpoint(), "--table", "typo"),
  ]);
  expect(JSON.parse(found.stdout).revisions).toMatchObject([{ revision: 1, trigger: "schedule" }]);
  expect([unnamed.code, unnamed.stderr]).toEqual([2, expect.stringContaining("--state-dir")]);
  expect([mistyped.code, mistyped.stderr]).toEqual([
    1,
    expect.stringContaining('cannot read the DynamoDB table "typo"'),
  ]);
});
