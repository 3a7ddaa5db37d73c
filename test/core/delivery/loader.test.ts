import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { Agent, createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packVolume, renderBundle } from "../../../core/delivery/bundle.ts";
import { SUBSCRIPTION_BUDGET } from "../../../core/delivery/envoy-config.ts";
import { READY_PATH } from "../../../core/delivery/status-port.ts";
import { inotifyInstances, PATIENCE, startPod } from "../../support/pod.ts";
import {
  answer,
  bulky,
  cluster,
  EMPTY,
  listener,
  PORT,
  render,
  routeTable,
  serving,
} from "../translate/proxy/fixtures.ts";

async function startBackend(handler: RequestListener) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

function forwarding(name: string, port: number) {
  return { ...serving({ match: { prefix: "/" }, route: { cluster: name } }), clusters: [cluster(name, port)] };
}

function keepAliveAgent() {
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  return agent;
}

test("a pod is ready only once Envoy has accepted a whole configuration", async () => {
  const pod = await startPod();
  expect((await pod.status(READY_PATH)).status).toBe(503);

  const revision = pod.offer(serving(answer("never", { safe_regex: { regex: "(" } })));
  await expect.poll(pod.report, PATIENCE).toMatchObject({ loaded: "", rejected: { revision } });
  expect((await pod.status(READY_PATH)).status).toBe(503);

  await pod.load(serving(answer("hello")));
  expect((await pod.status(READY_PATH)).status).toBe(200);
  expect((await pod.request("/")).body).toBe("hello");
});

test("no request fails while routes move to new clusters, even when revisions are skipped", async () => {
  const pod = await startPod();
  const port = await startBackend((_, response) => response.end("ok"));
  await pod.load(forwarding("shop/web-0:80", port));

  const agent = keepAliveAgent();
  const outcomes = new Set();
  let changing = true;
  const clients = Array.from({ length: 4 }, async () => {
    while (changing) {
      const { status, headers } = await pod.request("/", { agent });
      outcomes.add(`${status} ${headers.connection ?? "kept open"}`);
    }
  });
  for (let change = 1; change <= 40; change++) {
    pod.offer(forwarding(`shop/skipped-${change}:80`, port));
    await pod.load(forwarding(`shop/web-${change}:80`, port));
  }
  const clusters = () => readFileSync(join(pod.work, "xds/clusters.json"), "utf8").match(/(?<=^\{"name":")[^"]+/gm);
  expect(clusters()).toContain("shop/web-39:80");
  await expect.poll(clusters, PATIENCE).toEqual(["shop/web-40:80"]);
  await pod.load(forwarding("shop/last:80", port));
  changing = false;
  await Promise.all(clients);

  expect([...outcomes]).toEqual(["200 kept open"]);
});

test("a cluster that keeps its name takes its new endpoints", async () => {
  const pod = await startPod();
  for (const text of ["first", "second", "third"]) {
    await pod.load(forwarding("web", await startBackend((_, response) => response.end(text))));
    expect((await pod.request("/")).body).toBe(text);
  }
});

test("only changed files move, and files that are no longer used are removed", async () => {
  const pod = await startPod();
  const secrets = [{ name: "old", generic_secret: { secret: { inline_string: "unused" } } }];
  await pod.load({ ...serving(answer("one")), secrets });
  const changedAt = (file: string) => statSync(join(pod.work, "xds", file), { bigint: true }).ctimeNs;
  const before = changedAt("listeners.json");
  expect(existsSync(join(pod.work, "xds/secret-old.json"))).toBe(true);

  await pod.load(serving(answer("two")));
  expect(changedAt("listeners.json")).toBe(before);
  expect(existsSync(join(pod.work, "xds/secret-old.json"))).toBe(false);
});

test("a head that arrives before its parts waits for them", async () => {
  const pod = await startPod();
  const [first, second] = [renderBundle(bulky("first", 2_100_000)), renderBundle(bulky("second", 2_100_000))];
  const [inSlotA, inSlotB] = [packVolume(first, "a"), packVolume(second, "b")];
  pod.mount(inSlotA);
  await pod.loaded(first.revision);

  pod.mount({ ...inSlotA, ...inSlotB, b2: inSlotA.a2 });
  await expect.poll(pod.log, PATIENCE).toContain(`waiting for the parts of revision ${second.revision}`);
  expect(await pod.report()).toEqual({ loaded: first.revision });
  expect((await pod.request("/")).body).toBe("first");

  pod.mount(inSlotB);
  await pod.loaded(second.revision);
  expect((await pod.request("/")).body).toBe("second");
});

test("a head in a newer format leaves the loaded configuration alone", async () => {
  const pod = await startPod();
  await pod.load(serving(answer("kept")));
  const volume = packVolume(renderBundle(serving(answer("newer"))));
  pod.mount({ ...volume, head: Buffer.from(String(volume.head).replace(/^1/, "2")) });
  await expect.poll(() => pod.log().split("loaded revision")[1], PATIENCE).toContain("not in format 1");
  expect((await pod.request("/")).body).toBe("kept");
});

test("a rejected revision is reported and undone, shows no key, and does not block the next", async () => {
  const pod = await startPod();
  const key = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
  const keyPair = { certificate_chain: { inline_string: "not a certificate" }, private_key: { inline_string: key } };
  const changed = serving(answer("changed"));
  const withKey = (secret: object) => ({
    ...changed,
    listeners: [listener("web"), listener("web", PORT + 1, "site")],
    secrets: [{ name: "site", ...secret }],
  });
  const faults = [
    [serving(answer("changed", { safe_regex: { regex: '("\\é' } })), /invalid escape/],
    [{ ...changed, clusters: [{ name: "slow", connect_timeout: "-1s" }] }, /duration/i],
    [{ ...changed, listeners: [{ ...listener("web"), no_such_field: 1 }] }, /no_such_field/],
    [withKey({ tls_certificate: keyPair }), /certificate/],
    [withKey({ tls_certificate: { ...keyPair, watched_directory: { path: "" } } }), /validation/],
  ] as const;

  for (const [index, [envoy, reason]] of faults.entries()) {
    const loaded = pod.offer(serving(answer(`good ${index}`)));
    await pod.loaded(loaded);
    const revision = pod.offer(envoy);
    await expect.poll(pod.report, PATIENCE).toMatchObject({ loaded, rejected: { revision } });
    const { rejected } = await pod.report();
    expect(rejected?.reason).toMatch(reason);
    expect(rejected?.reason + pod.log()).not.toContain(String(key).split("\n")[2].slice(0, 20));
    expect((await pod.request("/")).body).toBe(`good ${index}`);
    expect((await pod.status(READY_PATH)).status).toBe(200);
  }
  await pod.load(changed);
  expect((await pod.request("/")).body).toBe("changed");
});

/** Envoy names the faulty field only after it has quoted the whole table, at about ten lines a route. */
function invalidTable(name: string, length: number) {
  const routes = Array.from({ length }, (_, index) => answer("changed", { prefix: `/${index}` }));
  return routeTable(name, ...routes, { match: { prefix: "/" }, direct_response: { status: 1 } });
}

test("the reason names the faulty field, however much Envoy quotes before it", async () => {
  const pod = await startPod();
  await pod.load(serving(answer("good")));
  const revision = pod.offer({ ...serving(), routeTables: [invalidTable("web", 1000)] });
  await expect.poll(pod.report, PATIENCE).toMatchObject({ rejected: { revision } });
  expect((await pod.report()).rejected?.reason).toMatch(/^a resource is invalid: .*Routes\[1000\]/);
});

test("a second refusal of one revision is not blamed on the way back, or on the next revision", async () => {
  const pod = await startPod();
  const names = ["one", "two", "three"];
  const listeners = names.map((name, index) => listener(name, PORT + index));
  const withTables = (...routeTables: object[]) => ({ ...EMPTY, listeners, routeTables });
  const answering = (text: string) => names.map((name) => routeTable(name, answer(text)));
  await pod.load(withTables(...answering("good")));

  pod.offer(withTables(...names.map((name) => invalidTable(name, 80))));
  await expect.poll(pod.log, PATIENCE).toContain("was rejected");
  await pod.load(withTables(...answering("next")));
  expect((await pod.request("/")).body).toBe("next");
  expect(pod.log().match(/was rejected/g)).toHaveLength(1);
  expect(pod.log().split("was rejected")[1]).not.toContain("config update");
});

test("a user's text reaches Envoy unchanged, and a long regex is accepted", async () => {
  const pod = await startPod();
  const text = '$(echo run) `echo run` $HOME \\n & \'"address":"0.0.0.0" é\n{"resources":[\n';
  await pod.load(serving(answer(text, { safe_regex: { regex: "/[a-z]{1,200}" } })));
  expect((await pod.request("/page")).body).toBe(text);
});

test("the status port offers nothing else of the admin interface", async () => {
  const pod = await startPod();
  await pod.load(serving(answer("hello")));
  for (const path of ["/config_dump", "/stats", "/versions?filter=.", "/versions/../config_dump", "/connections?a"]) {
    expect([path, (await pod.status(path)).status]).toEqual([path, 404]);
  }
  expect((await pod.status("/quitquitquit", "POST")).status).toBe(404);
  expect((await pod.status("/versions", "POST")).status).toBe(404);
  expect((await pod.status("/versions")).body).toMatch(/^(\S+\.version_text: ".*"\n)+$/);
});

test("a full budget of subscriptions takes fewer than 32 inotify instances", async () => {
  const pod = await startPod();
  const names = Array.from({ length: SUBSCRIPTION_BUDGET }, (_, index) => `table-${index}`);
  await pod.load({
    ...EMPTY,
    listeners: names.map((name, index) => listener(name, PORT + index)),
    routeTables: names.map((name) => routeTable(name, answer(name))),
  });
  const instances = inotifyInstances(pod.envoyPid());
  expect(instances).toBeGreaterThan(SUBSCRIPTION_BUDGET);
  expect(instances).toBeLessThan(32);
});

test("a stopping pod that is asked to turns unready at once, keeps serving, closes kept connections and finishes its requests", async () => {
  const shutdown = { failReadiness: true, gracePeriodSeconds: 600 };
  const pod = await startPod({ DRAIN_DELAY_SECONDS: "4" }, render({ profile: { shutdown } }).deployment);
  const held = Promise.withResolvers<() => void>();
  const port = await startBackend((request, response) =>
    request.url === "/slow" ? held.resolve(() => response.end("finished")) : response.end("ok"),
  );
  await pod.load(forwarding("web", port));
  const agent = keepAliveAgent();
  await pod.request("/", { agent });
  const slow = pod.request("/slow");
  const finish = await held.promise;

  pod.terminate();
  await expect.poll(async () => (await pod.status(READY_PATH)).status, PATIENCE).toBe(503);
  expect((await pod.request("/")).body).toBe("ok");
  let reply = await pod.request("/", { agent });
  while (reply.headers.connection !== "close") reply = await pod.request("/", { agent });
  expect(reply.body).toBe("ok");

  finish();
  expect((await slow).body).toBe("finished");
  expect(await pod.exited).toBe(0);
});

test("a stopping pod stays ready and takes changes through the delay", async () => {
  const { deployment } = render({ profile: { shutdown: { delaySeconds: 600 } } });
  const pod = await startPod({}, deployment);
  await pod.load(serving(answer("before")));
  pod.terminate();
  await expect.poll(pod.log, PATIENCE).toContain("draining");
  await pod.load(serving(answer("after")));
  expect([(await pod.status(READY_PATH)).status, (await pod.request("/")).body]).toEqual([200, "after"]);
});

test("after the delay a stopping pod is unready, and still finishes its requests", async () => {
  const { deployment } = render({ profile: { shutdown: { delaySeconds: 1, gracePeriodSeconds: 600 } } });
  const pod = await startPod({}, deployment);
  const held = Promise.withResolvers<() => void>();
  await pod.load(forwarding("web", await startBackend((_, response) => held.resolve(() => response.end("finished")))));
  const slow = pod.request("/");
  const finish = await held.promise;
  pod.terminate();
  await expect.poll(async () => (await pod.status(READY_PATH)).status, PATIENCE).toBe(503);
  finish();
  expect([(await slow).body, await pod.exited]).toEqual(["finished", 0]);
});

test("a pod that has loaded nothing stops without the delay", async () => {
  const pod = await startPod({ DRAIN_DELAY_SECONDS: "600" });
  pod.terminate();
  expect(await pod.exited).toBe(0);
});

test("the profile sets the number of workers", async () => {
  const pod = await startPod({}, render({ profile: { workers: 3, metrics: { enabled: true } } }).deployment);
  expect((await pod.status("/metrics")).body).toMatch(/^envoy_server_concurrency\S* 3$/m);
});

test("a folder that is not the kubelet's is followed too", async () => {
  const pod = await startPod();
  for (const text of ["one", "two"]) {
    const bundle = renderBundle(serving(answer(text)));
    for (const [name, bytes] of Object.entries(packVolume(bundle))) writeFileSync(join(pod.config, name), bytes);
    await pod.loaded(bundle.revision);
  }
});

test("a request that never ends holds a stopping pod only until the deadline", async () => {
  const pod = await startPod({ DRAIN_DELAY_SECONDS: "0", DRAIN_DEADLINE_SECONDS: "2" });
  const arrived = Promise.withResolvers<void>();
  await pod.load(forwarding("web", await startBackend(() => arrived.resolve())));
  const cut = pod.request("/").catch((error) => error.code);
  await arrived.promise;
  pod.terminate();
  expect([await pod.exited, await cut]).toEqual([0, "ECONNRESET"]);
});

test("an idle connection does not hold a stopping pod until the deadline", async () => {
  const pod = await startPod({ DRAIN_DELAY_SECONDS: "0", DRAIN_DEADLINE_SECONDS: "600" });
  await pod.load(serving(answer("hello")));
  await pod.request("/", { agent: keepAliveAgent() });
  pod.terminate();
  expect(await pod.exited).toBe(0);
});

test("when Envoy dies the loader says so and fails", async () => {
  const pod = await startPod();
  process.kill(pod.envoyPid(), "SIGKILL");
  expect(await pod.exited).toBe(1);
  expect(pod.log()).toContain("Envoy exited unexpectedly with status 137");
});
