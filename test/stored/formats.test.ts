import { readdirSync } from "node:fs";
import { cp, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { describe, expect, onTestFinished, test } from "vitest";
import { openEmbeddedStore } from "../../cli/options/store.ts";
import { unpackVolume } from "../../core/delivery/bundle.ts";
import { compareRevisions, readHistory } from "../../core/inspect/history/history.ts";
import { parseLastApplied } from "../../core/reconcile/plan/last-applied.ts";
import { decodeInterest } from "../../core/snapshot/relevance.ts";
import { forgetPasses, getClusterByName, listClusters, updateCluster } from "../../core/store/clusters.ts";
import { doorbellIdentity } from "../../core/store/doorbell-identity.ts";
import { readLock, ring } from "../../core/store/lock.ts";
import { Keyring } from "../../core/store/sealing.ts";
import { readInterest, readLastApplied } from "../../core/store/state.ts";
import { deleteItem, FORMAT, putItem } from "../../core/store/table.ts";
import { openAccess } from "../../functions/fleet/access.ts";
import { itemsOf, useStore } from "../support/store.ts";
import { FIXTURE_KEY, FIXTURES } from "./fixture.ts";

const store = useStore();
const keyring = new Keyring([FIXTURE_KEY]);
const read = async (fixture, file) => JSON.parse(await readFile(join(FIXTURES, fixture, file), "utf8"));

async function tableOf(items) {
  const table = await store.newTable();
  for (const item of items) {
    const fields = Object.entries(item).map(([name, value]) => [
      name,
      value.B ? { B: Buffer.from(value.B, "base64") } : value,
    ]);
    await table.client.send(new PutItemCommand({ TableName: table.name, Item: Object.fromEntries(fields) }));
  }
  return table;
}

async function expectWhole(table) {
  const cluster = await getClusterByName(table, "east");
  expect(cluster).toMatchObject({ group: "shops", labels: { region: "east" }, resyncSeconds: 30 });
  expect(openAccess(keyring, cluster.id, cluster.access).auth.token).toMatch(/^eyJ/);
  const lock = await readLock(table, cluster.id);
  expect(lock).toMatchObject({ counts: { gateways: 1, routes: 1 }, lastPass: { succeeded: true } });
  const { objects } = parseLastApplied(await readLastApplied(table, cluster.id, lock.state));
  expect([...objects.keys()]).toEqual(["Deployment", "Secret", "Service"].map((kind) => `${kind}/shop/gw-wakegate`));
  expect(decodeInterest(await readInterest(table, cluster.id, lock.state))("Service/shop/web")).toBe(true);
  const [last, first] = (await readHistory(table, cluster.id)).revisions;
  expect(last.causes).toEqual([{ object: "HTTPRoute/shop/home", change: "changed", from: 1, to: 2 }]);
  const { traffic } = await compareRevisions(table, cluster.id, first.revision, last.revision);
  expect(traffic).toContainEqual(expect.objectContaining({ host: "www.example.com" }));
  const identity = await doorbellIdentity(table, keyring, "127.0.0.1", () => expect.unreachable());
  expect(identity.key).toContain("PRIVATE KEY");
}

describe.each(readdirSync(FIXTURES))("what was stored as %s", (fixture) => {
  test("opens whole from a table, where every item has a format", async () => {
    const items = await read(fixture, "table.json");
    expect(items.filter(({ format }) => !format?.N)).toEqual([]);
    await expectWhole(await tableOf(items));
  });

  test("opens whole from a state folder", async () => {
    const copy = await mkdtemp(join(tmpdir(), "wakegate-state-"));
    await cp(join(FIXTURES, fixture, "state"), copy, { recursive: true });
    const { table, close } = await openEmbeddedStore(copy);
    onTestFinished(() => close().then(() => rm(copy, { recursive: true })));
    await expectWhole(table);
  });

  test("opens whole from a proxy's Secret", async () => {
    const { data } = await read(fixture, "proxy-secret.json");
    const volume = Object.fromEntries(Object.entries(data).map(([name, text]) => [name, Buffer.from(text, "base64")]));
    expect(Object.values(unpackVolume(volume).files).join("")).toContain("home.example.com");
  });
});

test("a table from a newer version is refused by name, and left as it is", async () => {
  const items = (await read("format-1", "table.json")).map((item) => ({ ...item, format: { N: String(FORMAT + 1) } }));
  const table = await tableOf(items);
  const id = items.find(({ pk }) => pk.S === "clusters").sk.S;
  const before = await itemsOf(table);
  const attempts = [
    () => Array.fromAsync(listClusters(table)),
    () => updateCluster(table, id, () => ({ paused: true })),
    () => ring(table, id, 1),
    () => forgetPasses(table, id),
    () => putItem(table, { pk: "names", sk: "east" }),
    () => deleteItem(table, { pk: "clusters", sk: id }),
  ];
  for (const attempt of attempts)
    await expect(attempt()).rejects.toThrow(`has format ${FORMAT + 1}, and this Wakegate reads up to ${FORMAT}`);
  expect(await itemsOf(table)).toEqual(before);
});
