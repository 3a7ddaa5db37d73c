import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { selfSigned } from "../../../infra/certificates.ts";
import { startTestControlPlane } from "../../support/control-plane.ts";
import { namespaceNamed, pathTo } from "../../support/passes.ts";
import { PATIENCE, startPod } from "../../support/pod.ts";
import { answer, bulky, gateway, mounted, render, serving } from "../translate/proxy/fixtures.ts";

let cluster;
let count = 0;
beforeAll(async () => {
  cluster = await startTestControlPlane({ crds: "none" });
  await cluster.apply(namespaceNamed("shop"));
});
afterAll(() => cluster.stop());

/** The API server, behind a door that a test can close: `door.answer` then takes each request. */
async function startDoor(names = ["127.0.0.1"]) {
  const certificate = await selfSigned(names);
  const door = { answer: undefined, calls: [], open: new Set(), ca: certificate.cert };
  const server = createServer(certificate, (incoming, outgoing) => {
    door.calls.push({ url: incoming.url, at: performance.now(), authorization: incoming.headers.authorization });
    if (door.answer) return door.answer(outgoing);
    const { accept, authorization } = incoming.headers;
    const sent = forward(
      cluster.server + incoming.url,
      { ca: cluster.ca, headers: { accept, authorization } },
      (reply) => {
        const stream = { reply, outgoing };
        door.open.add(stream);
        outgoing
          .on("close", () => door.open.delete(stream))
          .writeHead(reply.statusCode)
          .flushHeaders();
        reply.on("error", () => outgoing.destroy()).pipe(outgoing);
      },
    );
    outgoing.on("close", () => sent.destroy());
    sent.on("error", () => outgoing.destroy()).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  function close(answer = (outgoing) => outgoing.destroy()) {
    door.answer = answer;
    for (const { outgoing } of door.open) outgoing.destroy();
  }
  return Object.assign(door, { port: server.address().port, close });
}

/** A proxy with its account in the cluster, and the means to store its Secrets as a pass does. */
async function newProxy() {
  const owner = gateway(`edge-${++count}`);
  const { proxy, deployment, head } = render({ owner });
  const headPath = pathTo("secrets", "shop", head.metadata.name);
  await cluster.apply(proxy.access);
  const folder = mkdtempSync(join(tmpdir(), "wakegate-account-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  let live = [];

  async function renewToken() {
    const path = `/api/v1/namespaces/shop/serviceaccounts/${proxy.access[0].metadata.name}/token`;
    const { token } = (await cluster.request("POST", path, { spec: {} })).status;
    writeFileSync(join(folder, "token"), token);
    return token;
  }

  async function store(envoy) {
    const { secrets, revision } = render({ owner, envoy, live }).proxy;
    const listed = await cluster.request("GET", pathTo("secrets", "shop"));
    const { metadata } = listed.items.find((each) => each.metadata.name === head.metadata.name) ?? listed;
    live = [
      ...secrets.slots,
      { ...secrets.head, data: { ...secrets.head.data, follows: btoa(`${metadata.resourceVersion}\n`) } },
    ];
    for (const secret of live) await cluster.apply(secret);
    const renamed = live.map((each) => ({ ...each, metadata: { name: each.metadata.name.replace(/-\d+/, "") } }));
    return { revision, volume: mounted(renamed) };
  }

  function start({ port, ca }, env = {}) {
    writeFileSync(join(folder, "ca.crt"), ca);
    const where = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(port) };
    return startPod({ ACCOUNT_DIR: folder, ...where, ...env }, deployment, { isEmpty: false });
  }
  await renewToken();
  return { store, start, renewToken, headPath, access: proxy.access };
}

const direct = () => ({ port: new URL(cluster.server).port, ca: cluster.ca });
const saying = (text) => serving(answer(text));
const watches = (pod, { revision }) => expect.poll(pod.report, PATIENCE).toEqual({ loaded: revision, watching: true });
const bodyOf = async (pod) => (await pod.request("/")).body;

test("a pod loads each change from the API server, slots too, though its volume never changes", async () => {
  const proxy = await newProxy();
  const pod = await proxy.start(direct());
  const large = [bulky("in slot a", 2_100_000), bulky("in slot b", 2_100_000)];
  for (const envoy of [saying("one"), ...large, saying("two"), saying("one")]) {
    await watches(pod, await proxy.store(envoy));
    expect(await bodyOf(pod)).toBe(envoy.routeTables[0].virtual_hosts[0].routes[0].direct_response.body.inline_string);
  }
  expect(pod.log()).not.toContain("eyJ");
});

test("annotations that are named like the Secret's fields are not taken for them", async () => {
  const proxy = await newProxy();
  const stored = await proxy.store(saying("real"));
  const annotations = { head: "eA==", "part-0": "eA==", resourceVersion: "1", other: '",{"head":"eA==' };
  await cluster.request("PATCH", proxy.headPath, { metadata: { annotations } });
  await watches(await proxy.start(direct()), stored);
});

test("a volume that lags takes no pod back, and one that is ahead of a blocked watch is followed", async () => {
  const [proxy, door] = [await newProxy(), await startDoor()];
  const first = await proxy.store(saying("first"));
  const pod = await proxy.start(door);
  pod.mount(first.volume);
  await watches(pod, first);
  const [second, third] = [await proxy.store(saying("second")), await proxy.store(saying("third"))];
  await watches(pod, third);

  door.close();
  pod.mount(second.volume);
  const calls = door.calls.length;
  await expect.poll(() => door.calls.length, PATIENCE).toBeGreaterThan(calls + 1);
  expect([await pod.report(), await bodyOf(pod)]).toEqual([{ loaded: third.revision }, "third"]);

  const fourth = await proxy.store(saying("fourth"));
  pod.mount(fourth.volume);
  await pod.loaded(fourth.revision);
  await expect.poll(() => existsSync(join(pod.work, "fetched")), PATIENCE).toBe(false);
  expect(pod.log().split(`loaded revision ${third.revision}`)[1]).not.toContain(second.revision);

  door.answer = undefined;
  await watches(pod, await proxy.store(saying("fifth")));
});

test("a container that restarts while the API server is away starts from what it had fetched", async () => {
  const [proxy, door] = [await newProxy(), await startDoor()];
  const [old, fresh] = [await proxy.store(saying("old")), await proxy.store(saying("fresh"))];
  const pod = await proxy.start(door);
  pod.mount(old.volume);
  await watches(pod, fresh);
  door.close();
  process.kill(pod.envoyPid(), "SIGKILL");
  await pod.exited;

  const again = await proxy.start(door, { WORK_DIR: pod.work, CONFIG_DIR: pod.config });
  await again.loaded(fresh.revision);
  expect(again.log()).not.toContain(old.revision);
});

test("a Secret that is deleted leaves the pod as it is, and is followed when it is back", async () => {
  const proxy = await newProxy();
  const pod = await proxy.start(direct());
  await watches(pod, await proxy.store(saying("before")));
  await cluster.request("DELETE", proxy.headPath);
  expect(await bodyOf(pod)).toBe("before");
  await watches(pod, await proxy.store(saying("after")));
});

test("a pod takes up a new token when its own is refused", async () => {
  const [proxy, door] = [await newProxy(), await startDoor()];
  const pod = await proxy.start(door, { WATCH_SECONDS: "2" });
  await watches(pod, await proxy.store(saying("before")));
  const [account] = proxy.access;
  await cluster.request("DELETE", `/api/v1/namespaces/shop/serviceaccounts/${account.metadata.name}`);
  door.close((outgoing) => outgoing.writeHead(401).end());
  await expect.poll(pod.report, PATIENCE).not.toHaveProperty("watching");

  await cluster.apply(account);
  const token = await proxy.renewToken();
  door.answer = undefined;
  await watches(pod, await proxy.store(saying("after")));
  expect(door.calls.at(-1).authorization).toBe(`Bearer ${token}`);
});

test("a watch that ends on time is renewed without a gap", async () => {
  const [proxy, door] = [await newProxy(), await startDoor()];
  const stored = await proxy.store(saying("steady"));
  const pod = await proxy.start(door, { WATCH_SECONDS: "1" });
  await watches(pod, stored);
  const before = door.calls.length;
  await expect.poll(() => door.calls.length, PATIENCE).toBeGreaterThan(before + 2);
  expect(door.calls.slice(before).filter(({ url }) => !url.includes("watch=true"))).toEqual([]);
  expect(pod.log().split("watching Secret")[1]).not.toContain("cannot watch");
});

test.each([
  ["is too old", ({ outgoing }) => outgoing.write('{"type":"ERROR","object":{"code":410,"reason":"Expired"}}\n')],
  ["falls silent", () => undefined],
])("a watch that %s is replaced, and the change that it missed is loaded", async (_name, spoil) => {
  const [proxy, door] = [await newProxy(), await startDoor()];
  const first = await proxy.store(saying("before"));
  const pod = await proxy.start(door, { WATCH_SECONDS: "4", ANSWER_SECONDS: "3" });
  await watches(pod, first);
  await expect.poll(() => door.open.size, PATIENCE).toBe(1);
  const [stream] = door.open;
  stream.reply.unpipe(stream.outgoing);
  const missed = await proxy.store(saying("after"));
  spoil(stream);
  await watches(pod, missed);
  expect(pod.log()).toContain("cannot watch");
});

test("pods that are refused call ever more seldom, and each at times of its own", async () => {
  const gaps = await Promise.all(
    [1, 2].map(async () => {
      const [proxy, door] = [await newProxy(), await startDoor()];
      door.close((outgoing) => outgoing.writeHead(403).end());
      const pod = await proxy.start(door);
      const stored = await proxy.store(saying("mounted"));
      pod.mount(stored.volume);
      await pod.loaded(stored.revision);
      await expect.poll(() => door.calls.length, PATIENCE).toBeGreaterThan(4);
      expect(pod.log().match(/cannot watch.*/g)).toEqual([expect.stringContaining("(403)")]);
      return door.calls.slice(1, 5).map(({ at }, index) => Math.round((at - door.calls[index].at) / 20) * 20);
    }),
  );
  for (const each of gaps) expect(each.map((gap, index) => gap >= 240 * 2 ** index)).toEqual([true, true, true, true]);
  expect(gaps[0]).not.toEqual(gaps[1]);
});

test.each([
  ["another authority's", async (door) => ({ ...door, ca: (await selfSigned(["127.0.0.1"])).cert }), ["127.0.0.1"]],
  ["another host's", async (door) => door, ["kubelet.test"]],
])("a server with %s certificate gets no token", async (_name, trusting, names) => {
  const [proxy, door] = [await newProxy(), await startDoor(names)];
  await proxy.store(saying("unseen"));
  const pod = await proxy.start(await trusting(door));
  await expect.poll(pod.log, PATIENCE).toContain("cannot watch");
  expect([door.calls, await pod.report()]).toEqual([[], { loaded: "" }]);
});

test("an API server that is given by name is watched, and one whose name is unknown holds up no start", async () => {
  const [proxy, door] = [await newProxy(), await startDoor(["localhost"])];
  const stored = await proxy.store(saying("named"));
  await watches(await proxy.start(door, { KUBERNETES_SERVICE_HOST: "localhost" }), stored);

  const lost = await proxy.start(door, { KUBERNETES_SERVICE_HOST: "api.invalid" });
  lost.mount(stored.volume);
  await lost.loaded(stored.revision);
});

test("an open watch does not hold a stopping pod", async () => {
  const proxy = await newProxy();
  const pod = await proxy.start(direct(), { DRAIN_DELAY_SECONDS: "0", DRAIN_DEADLINE_SECONDS: "600" });
  await watches(pod, await proxy.store(saying("hello")));
  pod.terminate();
  expect(await pod.exited).toBe(0);
});
