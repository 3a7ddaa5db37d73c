import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connect } from "../../../cli/options/connect.ts";
import { signedCheck } from "../../../core/translate/envoy/hop-scripts.ts";
import { hopSecret } from "../../../core/translate/routing/hops.ts";
import { startNode } from "../../../infra/local/node/index.ts";
import { startListener } from "../../../infra/local/sockets.ts";
import { BASICS, exposureRef, KEY, offering, remote } from "../../core/translate/inputs/exposure/hop-fixtures.ts";
import { profile, profileRef } from "../../core/translate/proxy/world.ts";
import { Markers } from "../../leaks/search.ts";
import { runCommand } from "../../support/command.ts";
import { endpointSlice, site, to } from "../../support/fixtures.ts";
import { startMember } from "../../support/fleet.ts";
import { addAgent, serveFleet } from "../../support/functions.ts";
import { conditionOf, eventually, pathTo } from "../../support/passes.ts";
import { policy } from "../../support/policies.ts";
import { itemsOf, useStore } from "../../support/store.ts";
import { connectNetworks, resyncUntil } from "./two-clusters.ts";

const store = useStore();
const EXPOSURES = "/apis/wakegate.dev/v1alpha1/namespaces/shop/exposures";
const HOSTS = ["standby.test", "shared.test"];
const stops = [];
const members = {};
const nodes = {};
let functions;

/** The demo backend tells which Service it answers for. */
const SERVICES = { east: "in-east", west: "in-west" };
const service = (name: string) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { namespace: "shop", name },
  spec: { ports: [{ name: "http", port: 8080 }] },
});
const pods = (name: string, addresses: string[]) =>
  endpointSlice(
    name,
    name,
    [{ name: "http", port: 8080 }],
    addresses.map((address) => ({ addresses: [address] })),
  );
const kill = (cluster: string) => members[cluster].apply(pods(SERVICES[cluster], []));
const revive = (cluster: string) => members[cluster].apply(pods(SERVICES[cluster], ["192.0.2.7"]));

async function startFunctions() {
  const table = await store.newTable();
  const { api, apiUrl, stop } = await serveFleet(store, table);
  const register = (name: string) =>
    api("POST", "/v1/clusters", { name, kubeconfig: members[name].kubeconfig(), group: "eu", resyncSeconds: 86_400 });
  functions = { table, apiUrl, api, register, stop };
}

async function stopFunctions() {
  await functions?.stop();
  functions = undefined;
}

async function linkReason() {
  const { status } = await members.west.request("GET", `${EXPOSURES}/web-east`);
  return conditionOf(status?.conditions, "Ready")?.reason;
}

/** The cluster that answered a request to the west's proxy, or else the status. */
async function visit(host: string, signal?: AbortSignal) {
  const [address, port] = nodes.west.addressOf({ namespace: "shop", name: "edge", port: 80 }).split(":");
  const [response] = await once(
    request({ host: address, port, headers: { host }, agent: false, signal }).end(),
    "response",
  );
  const body = await text(response);
  if (response.statusCode !== 200) return response.statusCode;
  const { service, headers } = JSON.parse(body);
  return headers.host === host ? service.replace("shop/in-", "") : `asked for ${headers.host}`;
}

/** Requests back to back, whose answerers are kept in order. */
function steadyTraffic(host: string, patienceMs = 60_000) {
  const answers = [];
  let isStopped = false;
  const sending = (async () => {
    while (!isStopped) answers.push(await visit(host, AbortSignal.timeout(patienceMs)).catch(String));
  })();
  return {
    async settlesOn(...expected) {
      const from = answers.length;
      await eventually(() => {
        expect(answers.length).toBeGreaterThan(from + 30);
        expect([...new Set(answers.slice(-30))].sort()).toEqual(expected);
      });
    },
    async failures() {
      isStopped = true;
      await sending;
      return answers.filter((answer) => !(answer in SERVICES));
    },
  };
}

beforeAll(async () => {
  [members.east, members.west] = await Promise.all([startMember(), startMember(), startFunctions()]);
  const { east, west } = members;
  [nodes.east, nodes.west] = await Promise.all([east, west].map((cluster) => startNode({ cluster })));
  stops.push(east.stop, west.stop, nodes.east.stop, nodes.west.stop, stopFunctions);

  const [edge, ...rest] = BASICS;
  await east.apply([
    // A loopback address is no backend, so this Gateway's address is its cluster IP.
    profile({ service: { type: "ClusterIP" } }),
    { ...edge, spec: { ...edge.spec, infrastructure: { parametersRef: profileRef() } } },
    ...rest,
    service(SERVICES.east),
    ...offering("web", "west", { serviceRef: { name: SERVICES.east } }),
  ]);
  await revive("east");
  await Promise.all(["east", "west"].map(functions.register));
  await resyncUntil(functions.api, "east", async () => {
    const { status } = await east.request("GET", `${EXPOSURES}/web`);
    expect(status?.phase, JSON.stringify(status)).toBe("Ready");
  });
  stops.push((await connectNetworks(members, "edge", 8443)).close);

  await west.apply([
    ...BASICS,
    service(SERVICES.west),
    remote("web", "east"),
    site("standby", to(SERVICES.west)),
    policy("standby", "standby", { fallback: { exposures: [{ name: "web-east" }] } }),
    site("shared", { backendRefs: [{ name: SERVICES.west, port: 8080 }, exposureRef("web-east")] }),
  ]);
  await revive("west");
  await resyncUntil(functions.api, "west", async () =>
    expect([await linkReason(), await visit("shared.test")]).toEqual(["Ready", "east"]),
  );
});
afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

async function ask(path: string, question?: object) {
  const { status, body } = await functions.api(question ? "POST" : "GET", `/v1/clusters/${path}`, question);
  expect(status).toBe(200);
  return JSON.stringify(body);
}

test("explain and the topology tell of the other cluster, and the key shows nowhere", async () => {
  const { table } = functions;
  const told = await Promise.all([ask("west/explain", { url: "http://standby.test/" }), ask("west/topology")]);
  for (const text of told) expect(text).toContain("Exposure east/shop/web");

  const markers = new Markers();
  markers.plant("key", KEY);
  const secret = markers.plant("secret", hopSecret(Buffer.from(KEY), "shop/web"));
  markers.plant("check", signedCheck(secret));
  const items = await itemsOf(table);
  const listed = (path: string) => Promise.all([members.east, members.west].map((each) => each.request("GET", path)));
  const places = [told, items, await listed(EXPOSURES), await listed("/api/v1/events")];
  expect(markers.foundIn([places, await ask("east/history"), await ask("west/history")])).toEqual([]);
  const inProxies = await listed(`${pathTo("secrets", "shop")}?labelSelector=wakegate.dev/proxy`);
  expect(inProxies.map((each) => markers.foundIn(each))).toEqual([["secret"], ["check", "secret"]]);
});

test("with the functions down, traffic leaves a cluster whose backends are killed, and comes back", async () => {
  await stopFunctions();
  const [standby, shared] = HOSTS.map((host) => steadyTraffic(host));
  const settle = (first: string, ...second: string[]) =>
    Promise.all([standby.settlesOn(first), shared.settlesOn(...second)]);
  await settle("west", "east", "west");
  await kill("west");
  await settle("east", "east");
  await revive("west");
  await settle("west", "east", "west");
  await kill("east");
  await settle("west", "west");
  await revive("east");
  await settle("west", "east", "west");
  expect([await standby.failures(), await shared.failures()]).toEqual([[], []]);
});

test("and likewise one whose backends accept connections and answer none", async () => {
  const silent = await startListener("127.0.0.1", 0, (socket) => socket.resume());
  stops.push(silent.close);
  const setPort = (cluster: string, port: string | null) =>
    members[cluster].request("PATCH", pathTo("services", "shop", SERVICES[cluster]), {
      metadata: { annotations: { "wakegate.dev/local-port": port } },
    });
  const [standby, shared] = HOSTS.map((host) => steadyTraffic(host, 2_000));
  for (const [cluster, other] of [
    ["west", "east"],
    ["east", "west"],
  ]) {
    await setPort(cluster, String(silent.port));
    await Promise.all([standby.settlesOn(other), shared.settlesOn(other)]);
    await setPort(cluster, null);
    await Promise.all([standby.settlesOn("west"), shared.settlesOn("east", "west")]);
  }
  await Promise.all([standby.failures(), shared.failures()]);
});

test("a pass without the table changes no proxy", async () => {
  const { code, stdout } = await runCommand(["reconcile", "--kubeconfig", members.west.kubeconfigPath]);
  expect([code, stdout.includes("Secret/"), await linkReason()]).toEqual([0, false, "Ready"]);
});

test("after the table is lost the link holds while clusters come back, and ends when the other is removed", async () => {
  await stopFunctions();
  await startFunctions();
  const { api, register } = functions;
  const revisions = async () =>
    (await members.west.request("GET", pathTo("secrets", "shop"))).items.map(({ data }) => data);
  const before = await revisions();
  for (const name of ["west", "east"]) {
    await register(name);
    await eventually(async () =>
      expect(await api.statusOf(name)).toMatchObject({ running: false, lastPass: { succeeded: true } }),
    );
    expect([await linkReason(), await revisions()]).toEqual(["Ready", before]);
  }
  await api("DELETE", "/v1/clusters/east");
  await eventually(async () => expect(await linkReason()).toBe("LinkDenied"));
  const shared = steadyTraffic("shared.test");
  await shared.settlesOn("west");
  expect(await shared.failures()).toEqual([]);
});

test("clusters that agents serve make and follow offers", async () => {
  await functions.api("DELETE", "/v1/clusters/west");
  for (const name of ["east", "west"]) {
    const { connection } = await connect({ kubeconfig: members[name].kubeconfigPath });
    await addAgent(functions, connection, { name, group: "eu" });
  }
  await eventually(async () => expect([await linkReason(), await visit("shared.test")]).toEqual(["Ready", "east"]));
  await members.east.request("DELETE", `${EXPOSURES.replace("exposures", "exposurelinks")}/web`);
  await eventually(async () => expect(await linkReason()).toBe("LinkDenied"));
}, 120_000);
