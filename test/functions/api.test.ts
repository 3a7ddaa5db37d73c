import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createLogger } from "../../cli/terminal/logger.ts";
import { addCluster, getClusterByName, updateCluster } from "../../core/store/clusters.ts";
import { createApp } from "../../functions/app.ts";
import { ADMIN_TOKEN, fleetEnv, kubeconfigOf, newKey, READ_TOKEN, startMember } from "../support/fleet.ts";
import { serveFleet } from "../support/functions.ts";
import { eventually, pathTo, route } from "../support/passes.ts";
import { itemsOf, useStore } from "../support/store.ts";

const store = useStore();
const firstKey = newKey();
let member;
let table;
let serving;
let api;

async function restart(keys) {
  await serving?.stop();
  serving = await serveFleet(store, table, { env: fleetEnv(keys) });
  ({ api } = serving);
}

async function statusAfterResync(name) {
  const asked = Date.now();
  await api("POST", `/v1/clusters/${name}/resync`);
  return eventually(async () => {
    const status = await api.statusOf(name);
    expect(Date.parse(status.lastPass?.at)).toBeGreaterThan(asked);
    return status;
  });
}

beforeAll(async () => {
  [member, table] = await Promise.all([startMember(), store.newTable()]);
  await restart(firstKey);
});
afterAll(async () => {
  await serving.stop();
  await member.stop();
});

describe("tokens", () => {
  test.each([
    ["no token", "", "GET", 401],
    ["a wrong token", `${ADMIN_TOKEN}x`, "GET", 401],
    ["a read-only token", READ_TOKEN, "GET", 200],
    ["a read-only token", READ_TOKEN, "POST", 403],
  ])("with %s (%s), %s gives %i", async (_name, token, method, status) => {
    expect((await api(method, "/v1/clusters", undefined, token)).status).toBe(status);
  });

  test("without a configured token everything is refused", async () => {
    const app = createApp({ table, tokens: { admin: [], read: [] }, logger: createLogger("silent") });
    for (const path of ["/v1/clusters", "/v1/openapi.json", "/v1/installation"]) {
      for (const authorization of ["", "Bearer ", "Bearer undefined"]) {
        expect((await app.request(path, { headers: { authorization } })).status).toBe(401);
      }
    }
  });
});

describe("registering", () => {
  const server = "https://127.0.0.1:1";
  test.each([
    ["a command", { server }, { exec: { command: "touch" } }, '"exec" names a command'],
    ["an auth provider", { server }, { "auth-provider": { name: "gcp" } }, '"auth-provider" names a command'],
    ["a token file", { server }, { tokenFile: "token" }, '"tokenFile" names a local file'],
    ["a key file", { server }, { token: "t", "client-key": "key" }, '"client-key" names a local file'],
    ["a CA file", { server, "certificate-authority": "ca" }, { token: "t" }, "names a local file"],
    ["no verification", { server, "insecure-skip-tls-verify": true }, { token: "t" }, "unverified server"],
    ["a proxy", { server, "proxy-url": "http://127.0.0.1:1" }, { token: "t" }, '"proxy-url" is not supported'],
    ["plain HTTP", { server: "http://127.0.0.1:1" }, { token: "t" }, "must be an https URL"],
    ["no credentials", { server }, {}, "neither a token nor a client certificate"],
  ])("a kubeconfig with %s is refused", async (_name, cluster, user, error) => {
    const reply = await api("POST", "/v1/clusters", { name: "bad", kubeconfig: kubeconfigOf(cluster, user) });
    expect(reply).toEqual({ status: 400, body: { error: expect.stringContaining(error) } });
  });

  test.each([
    ["is down", () => member.kubeconfig(server), /ECONNREFUSED/],
    ["refuses the token", () => member.kubeconfig(member.server, { token: "wrong" }), /401 Unauthorized/],
    [
      "has an unknown CA",
      () => kubeconfigOf({ server: member.server }, { token: member.token }),
      /self-signed certificate/,
    ],
  ])("a cluster that %s is refused with the reason, and nothing is kept", async (_name, kubeconfig, error) => {
    const reply = await api("POST", "/v1/clusters", { name: "bad", kubeconfig: kubeconfig() });
    expect(reply).toEqual({ status: 422, body: { error: expect.stringMatching(error) } });
    const items = await itemsOf(table);
    expect(items.map(({ pk }) => pk.S)).toEqual(["doorbells"]);
  });

  test("a field that is wrong or unknown is named", async () => {
    const { body } = await api("POST", "/v1/clusters", { name: "Not Valid", kubeconfig: "", resync: 5 });
    expect(body.error).toMatch(/name: Use up to 63.*"resync"/);
  });

  test("a cluster is reconciled at once, and its status has the counts", async () => {
    await member.apply([route("shop", "good"), route("shop", "bad", "missing")]);
    const added = await api("POST", "/v1/clusters", {
      name: "east",
      kubeconfig: member.kubeconfig(),
      labels: { tier: "prod" },
      group: "eu",
    });
    expect(added).toMatchObject({
      status: 201,
      body: { labels: { tier: "prod" }, group: "eu", resyncSeconds: 30, credentials: "token" },
    });
    await eventually(async () => expect((await api.statusOf("east")).health).toBe("healthy"));
    expect(await api.statusOf("east")).toMatchObject({
      doorbell: "none",
      counts: { gateways: 1, routes: 2, ingresses: 0, proxies: 1, problems: 3, rejections: 0 },
    });
    const { problems } = (await api("GET", "/v1/clusters/east/topology")).body;
    expect(problems.map(({ key }) => key.split("/")[0])).toEqual(["HTTPRoute", "Gateway", "Service"]);
  });

  test("the same cluster is refused under another name and address, and the name stays free", async () => {
    const again = await api("POST", "/v1/clusters", {
      name: "west",
      kubeconfig: member.kubeconfig(`${member.server}/`),
    });
    expect(again).toEqual({ status: 409, body: { error: "this cluster is already registered, as east" } });
    await addCluster(table, { id: "other", name: "west", resyncSeconds: 30 }, Date.now());
    await expect(addCluster(table, { id: "third", name: "west", resyncSeconds: 30 }, Date.now())).rejects.toThrow(
      "named west",
    );
  });

  test("no reply and no item holds the token", async () => {
    await api("GET", "/v1/clusters");
    const items = await itemsOf(table);
    expect(JSON.stringify([api.replies, items])).not.toContain(member.token.split(".")[2]);
    expect(api.replies.join()).not.toContain((await getClusterByName(table, "east")).access.auth.sealed);
  });
});

test("pages cover every cluster once", async () => {
  for (let i = 0; i < 7; i++) await addCluster(table, { id: `id-${i}`, name: `n${i}`, resyncSeconds: 30 }, Date.now());
  const pages = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await api("GET", `/v1/clusters?limit=4${cursor && `&cursor=${cursor}`}`);
    pages.push(body.clusters.map(({ name }) => name));
    cursor = body.next;
  }
  expect(pages.map(({ length }) => length)).toEqual([4, 4, 1]);
  expect(new Set(pages.flat()).size).toBe(9);
});

test("a paused cluster gets no pass until it is resumed", async () => {
  await api("PATCH", "/v1/clusters/east", { paused: true, resyncSeconds: 1 });
  await eventually(async () => expect(await api.statusOf("east")).toMatchObject({ health: "paused", running: false }));
  await member.apply(route("shop", "waiting"));
  await restart(firstKey);
  expect((await api("POST", "/v1/clusters/east/resync")).status).toBe(409);
  await new Promise((resolve) => setTimeout(resolve, 2_500));
  const statusOfRoute = async () => (await member.request("GET", pathTo("httproutes", "shop", "waiting"))).status;
  expect(await statusOfRoute()).toBeUndefined();

  await api("PATCH", "/v1/clusters/east", { paused: false, resyncSeconds: 3600 });
  await eventually(async () => expect(await statusOfRoute()).toBeDefined());
});

test("credentials do not open for another server", async () => {
  const { id, access } = await getClusterByName(table, "east");
  await updateCluster(table, id, () => ({ access: { ...access, server: "https://127.0.0.1:1" } }));
  await eventually(async () =>
    expect((await statusAfterResync("east")).lastError?.message).toContain("belong to another cluster or server"),
  );
  expect((await api("PUT", "/v1/clusters/east/credentials", { kubeconfig: member.kubeconfig() })).status).toBe(200);
  await eventually(async () => expect((await statusAfterResync("east")).health).toBe("healthy"));
});

test("another cluster's credentials are refused", async () => {
  const reply = await api("PUT", "/v1/clusters/west/credentials", { kubeconfig: member.kubeconfig() });
  expect(reply).toEqual({ status: 409, body: { error: "these credentials lead to another cluster than west" } });
});

test("the sealing key is rotated with no outage, and the doorbell keeps its certificate", async () => {
  const { ca } = (await api("GET", "/v1/installation")).body.doorbell;
  const nextKey = newKey();
  await restart(`${nextKey},${firstKey}`);
  expect((await statusAfterResync("east")).health).toBe("healthy");
  expect((await api("POST", "/v1/reseal")).body).toEqual({ resealed: ["east"], failed: [] });
  await restart(nextKey);
  expect((await statusAfterResync("east")).health).toBe("healthy");
  expect((await api("GET", "/v1/installation")).body.doorbell.ca).toBe(ca);
});

test("/metrics counts passes by cluster", async () => {
  // A pass is counted a moment after its status shows.
  await eventually(async () => {
    const text = await (await fetch(`${serving.apiUrl}/metrics`)).text();
    expect(text).toMatch(/^wakegate_passes_total\{cluster="east",result="finished"\} [1-9]/m);
    expect(text).toMatch(/^wakegate_clusters 9$/m);
  });
});

test("the OpenAPI document comes from the schemas", async () => {
  const { paths, components } = (await api("GET", "/v1/openapi.json", undefined, READ_TOKEN)).body;
  expect(Object.keys(paths["/v1/clusters/{name}"])).toEqual(["get", "patch", "delete"]);
  // A cluster with an agent has no kubeconfig.
  expect(paths["/v1/clusters"].post.requestBody.content["application/json"].schema).toMatchObject({
    required: ["name"],
    properties: { kubeconfig: { type: "string" }, agent: { type: "object" } },
  });
  expect(components.schemas.Cluster.properties.credentials.enum).toContain("eks");
});

test("a removed cluster leaves no item", async () => {
  const { id } = await getClusterByName(table, "east");
  expect((await api("DELETE", "/v1/clusters/east")).status).toBe(204);
  expect((await api("GET", "/v1/clusters/east")).status).toBe(404);
  await eventually(async () => {
    expect(JSON.stringify(await itemsOf(table))).not.toContain(id);
  });
});
