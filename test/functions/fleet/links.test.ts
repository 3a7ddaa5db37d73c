import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { readOffers } from "../../../core/store/offers.ts";
import { startNode } from "../../../infra/local/node/index.ts";
import { runCommand } from "../../support/command.ts";
import { startMember } from "../../support/fleet.ts";
import { serveFleet } from "../../support/functions.ts";
import { conditionOf, eventually, gateway, pathTo, slice } from "../../support/passes.ts";
import { itemsOf, useStore } from "../../support/store.ts";
import { connectNetworks, resyncUntil } from "./two-clusters.ts";

const store = useStore();
const OWN = "/apis/wakegate.dev/v1alpha1/namespaces/shop";
const own = (kind, name, spec) => ({
  apiVersion: "wakegate.dev/v1alpha1",
  kind,
  metadata: { namespace: "shop", name },
  spec,
});
const published = { mode: "ingress", gatewayRef: { name: "gw" } };
const link = own("ExposureLink", "to-west", { exposure: "api", consumers: [{ cluster: "west", namespace: "shop" }] });
const wildcard = (domain, more) =>
  gateway("shop", "gw", {
    listeners: [{ name: "http", protocol: "HTTP", port: 80, hostname: `*.${domain}` }],
    ...more,
  });

const stops = [];
let east;
let west;
let westNode;
let api;
let table;

const statusOf = async (member, name) => (await member.request("GET", `${OWN}/exposures/${name}`)).status;
const reasonOf = async (member, name) => conditionOf((await statusOf(member, name))?.conditions, "Ready")?.reason;

async function visitWest(host) {
  const [address, port] = westNode.addressOf({ namespace: "shop", name: "gw", port: 80 }).split(":");
  const [response] = await once(get({ host: address, port, headers: { host }, agent: false }), "response");
  const body = await text(response);
  return response.statusCode === 200 ? JSON.parse(body) : response.statusCode;
}

beforeAll(async () => {
  [east, west, table] = await Promise.all([startMember(), startMember(), store.newTable()]);
  stops.push(east.stop, west.stop);
  const nodes = await Promise.all([east, west].map((cluster) => startNode({ cluster })));
  westNode = nodes[1];
  const serving = await serveFleet(store, table);
  stops.push(...nodes.map(({ stop }) => stop), serving.stop);
  ({ api } = serving);

  await east.apply([
    // A loopback address is no backend, so this Gateway's address is its cluster IP.
    own("ProxyProfile", "internal", { service: { type: "ClusterIP" } }),
    wildcard("east.test", {
      infrastructure: { parametersRef: { group: "wakegate.dev", kind: "ProxyProfile", name: "internal" } },
    }),
    own("Exposure", "api", { ...published, serviceRef: { name: "web", port: 80 }, host: "api.east.test" }),
    slice("shop", "web", true),
  ]);
  await west.apply([
    wildcard("west.test"),
    own("Exposure", "remote", { ...published, exposureRef: { cluster: "east", name: "api" }, host: "api.west.test" }),
  ]);
  for (const [name, member] of Object.entries({ east, west })) {
    await api("POST", "/v1/clusters", { name, kubeconfig: member.kubeconfig(), group: "eu", resyncSeconds: 86_400 });
  }
  await resyncUntil(api, "east", async () => expect((await statusOf(east, "api"))?.phase).toBe("Ready"));
  await resyncUntil(api, "west", async () => {
    const { status } = await west.request("GET", pathTo("gateways", "shop", "gw"));
    expect(conditionOf(status.conditions, "Programmed").status).toBe("True");
  });
  stops.push((await connectNetworks({ east, west }, "gw", 80)).close);
});
afterAll(async () => {
  for (const stop of stops.toReversed()) await stop();
});

const crosses = () =>
  eventually(async () =>
    expect(await visitWest("api.west.test")).toMatchObject({ service: "shop/web", headers: { host: "api.east.test" } }),
  );
const isDenied = () =>
  eventually(async () =>
    expect([await reasonOf(west, "remote"), await visitWest("api.west.test")]).toEqual(["LinkDenied", 404]),
  );

test("an Exposure's status has two field managers, and neither erases the other", async () => {
  const { metadata, status } = await east.request("GET", `${OWN}/exposures/api`);
  const fieldsOf = (name) =>
    metadata.managedFields.find(({ manager, operation }) => manager === name && operation === "Apply").fieldsV1[
      "f:status"
    ];
  expect(status.ingress).toEqual({ host: "api.east.test", url: "http://api.east.test", subscriber: "Unreachable" });
  expect(fieldsOf("wakegate-subscriber")).toEqual({ "f:ingress": { "f:subscriber": {} } });
  expect(fieldsOf("wakegate")["f:ingress"]).toEqual({ "f:host": {}, "f:url": {} });
});

test("without a link nothing crosses", isDenied);

test("a link wakes the consumer's cluster, and a request crosses from its proxy to the other's", async () => {
  await east.apply(link);
  await api("POST", "/v1/clusters/east/resync");
  await crosses();
  await eventually(async () => expect((await statusOf(west, "remote")).phase).toBe("Ready"));

  const items = await itemsOf(table);
  const [{ pk, sk }] = items.filter(({ sk }) => sk.S.startsWith("offers#"));
  const offers = JSON.parse(await readOffers(table, pk.S.split("#")[1], sk.S.split("#")[1]));
  expect(offers.map(({ target }) => target)).toEqual([
    { address: expect.stringMatching(/^10\.96\./), host: "api.east.test", port: 80, tls: false },
  ]);
});

test("a pass without the table keeps the link's traffic", async () => {
  await eventually(async () => expect((await api.statusOf("west")).running).toBe(false));
  const { code, stdout } = await runCommand(["reconcile", "--kubeconfig", west.kubeconfigPath]);
  expect([code, stdout.includes("Secret/")]).toEqual([0, false]);
  await crosses();
});

test.each(["east", "west"])("when %s leaves the group the link stops, until it is back", async (name) => {
  await api("PATCH", `/v1/clusters/${name}`, { group: "us" });
  await isDenied();
  await api("PATCH", `/v1/clusters/${name}`, { group: "eu" });
  await crosses();
});

test("deleting the link stops the traffic", async () => {
  await east.request("DELETE", `${OWN}/exposurelinks/to-west`);
  await api("POST", "/v1/clusters/east/resync");
  await isDenied();
  expect((await statusOf(west, "remote")).address).toBeUndefined();
});
