import { DeleteItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connectAsServiceAccount } from "../../cli/install/service-account.ts";
import { connect } from "../../cli/options/connect.ts";
import { createLogger } from "../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { hasNewRings, readLock } from "../../core/store/lock.ts";
import { requestToken } from "../../functions/fleet/issuing.ts";
import { moveRollouts } from "../../functions/rollout/step.ts";
import { startNode } from "../../infra/local/node/index.ts";
import { startTestControlPlane } from "../support/control-plane.ts";
import { fleetEnv, kubeconfigOf } from "../support/fleet.ts";
import { marking, policyDocument } from "../support/fleet-policies.ts";
import { serveFleet } from "../support/functions.ts";
import { eventually, gateway, namespaceNamed, pathTo, route, service } from "../support/passes.ts";
import { itemsOf, useStore } from "../support/store.ts";
import { useLastRelease } from "./last-release.ts";
import { statusAt } from "./traffic.ts";

// A fleet policy on a cluster with the last release's manifests and rights, from the admin API to real Envoy.
// The tests follow on each other.

const IMAGE = "envoyproxy/envoy:v1.40.1";
const GUARDED = { profile: { image: IMAGE }, enforced: { addresses: { allow: ["192.0.2.0/24"] } } };
const POLICY = "/v1/fleet/policies/baseline";
const KEPT = pathTo("secrets", "wakegate-system", "wakegate-fleet-policies");

const release = useLastRelease();
const store = useStore();
const logger = createLogger("silent");
const env = fleetEnv();
let cluster, node, table, functions, api, kubeconfig, member, backup;

const soon = (check) => eventually(check, 120_000);
const status = () =>
  statusAt({ address: node.addressOf({ namespace: "shop", name: "gw", port: 80 }), host: "home.example.com" });
const deployment = () => cluster.request("GET", pathTo("deployments", "shop", "gw-wakegate"));
const image = async () => (await deployment()).spec.template.spec.containers[0].image;
const written = async () => [
  (await deployment()).metadata.generation,
  (await cluster.request("GET", pathTo("secrets", "shop", "gw-wakegate"))).data,
];

async function serve() {
  functions = await serveFleet(store, table, { env });
  ({ api } = functions);
}

async function register() {
  const body = { name: "prod", kubeconfig, labels: { env: "prod" }, resyncSeconds: 86_400 };
  const added = await api("POST", "/v1/clusters", body);
  expect(added.status).toBe(201);
  member = added.body;
}

async function replaceTable(replacement) {
  await functions.stop();
  const TableName = table.name;
  for (const { pk, sk } of await itemsOf(table))
    await table.client.send(new DeleteItemCommand({ TableName, Key: { pk, sk } }));
  for (const Item of replacement) await table.client.send(new PutItemCommand({ TableName, Item }));
  await serve();
}

/** A step of the rollout and then a pass, without waiting for the schedule. */
async function turn() {
  await moveRollouts({ table, logger, now: Date.now, queue: { send: async () => undefined } });
  await api("POST", "/v1/clusters/prod/resync");
  await soon(async () => {
    const lock = await readLock(table, member.id);
    expect([lock.holder, hasNewRings(lock)]).toEqual([undefined, false]);
  });
}

const until = (phase) =>
  soon(async () => {
    await turn();
    expect((await api("GET", POLICY)).body).toMatchObject({ phase });
  });

async function apply(spec) {
  const applied = await api("PUT", POLICY, policyDocument({ selector: "env=prod", soakSeconds: 0, ...spec }));
  expect(applied.status).toBe(200);
  await until("complete");
  await turn();
}

async function expectUntouchedBy(mishap) {
  const before = await written();
  await mishap();
  await turn();
  await turn();
  expect(await written()).toEqual(before);
  expect([await status(), await image()]).toEqual([403, IMAGE]);
}

beforeAll(async () => {
  [cluster, table] = await Promise.all([startTestControlPlane({ crds: "standard" }), store.newTable()]);
  const oldManifests = await release.run("manifests");
  // The profile among them is refused until its CRD is served.
  await eventually(() => cluster.apply(oldManifests));
  const shop = [namespaceNamed("shop"), service("shop", "web"), gateway("shop"), route("shop", "home")];
  await eventually(() => cluster.apply(shop));
  await release.run(`reconcile --kubeconfig ${cluster.kubeconfigPath}`);
  const user = await connect({ kubeconfig: cluster.kubeconfigPath });
  await connectAsServiceAccount(user);
  const { token } = await requestToken(user.connection, 3600);
  kubeconfig = kubeconfigOf({ server: cluster.server, "certificate-authority-data": btoa(cluster.ca) }, { token });
  node = await startNode({ cluster, report: () => undefined });
  await serve();
  await register();
  await soon(async () => expect(await status()).toBe(200));
});

afterAll(async () => {
  await functions?.stop();
  await node?.stop();
  await cluster?.stop();
});

test("a diff tells what a policy would do, and does none of it", async () => {
  await turn();
  const before = await written();
  const { body } = await api("POST", "/v1/clusters/prod/fleet-diff", { policy: policyDocument(GUARDED) });
  expect(body).toMatchObject({ problems: [], rolls: [{ image: { after: IMAGE } }] });
  expect(body.traffic).toMatchObject([{ text: "HTTP port 80 gains access: allow 192.0.2.0/24" }]);
  expect(await written()).toEqual(before);
  await expect(cluster.request("GET", KEPT)).rejects.toThrow("not found");
});

test("a policy needs no new right, and one without a profile rolls no pod", async () => {
  const [generation] = await written();
  await apply(marking("first"));
  expect((await written())[0]).toBe(generation);
  backup = await itemsOf(table);
  await apply(GUARDED);
  await soon(async () => expect([await status(), await image()]).toEqual([403, IMAGE]));
});

test("a deleted copy is stored again", async () => {
  await expectUntouchedBy(() => cluster.request("DELETE", KEPT));
  expect((await cluster.request("GET", KEPT)).data).toHaveProperty("baseline");
});

test("an older table changes nothing", async () => {
  await expectUntouchedBy(() => replaceTable(backup));
  await until("stale");
});

test("nor does an empty one, in which the cluster is registered again", async () => {
  await expectUntouchedBy(() => replaceTable([]).then(register));
  await until("unknown");
});

test("nor losing both the table and the copy, after which the policy can still be deleted", async () => {
  await expectUntouchedBy(async () => {
    await replaceTable([]);
    await cluster.request("DELETE", KEPT);
    await register();
  });
  await until("unknown");
  expect((await api("DELETE", POLICY)).status).toBe(202);
  await turn();
  await soon(async () => expect([await status(), await image()]).toEqual([200, DEFAULT_SETTINGS.proxyImage]));
});
