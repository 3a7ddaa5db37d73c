import { expect, test } from "vitest";
import { addCluster } from "../../../core/store/clusters.ts";
import { hasNewRings, readLock, ring } from "../../../core/store/lock.ts";
import { runPassJob } from "../../../functions/worker.ts";
import { selfSigned } from "../../../infra/certificates.ts";
import { stoppedClock } from "../../support/clock.ts";
import {
  conditionOf,
  eventually,
  gateway,
  pathTo,
  QUICK,
  reply,
  route,
  service,
  slice,
  usePasses,
} from "../../support/passes.ts";
import { liftDeadlines } from "../../support/store.ts";

const rig = usePasses();
const ringNow = () => ring(rig.table, "test", Date.now());
const resolved = async (shop, name) =>
  conditionOf((await rig.get("httproutes", shop, name)).status?.parents[0].conditions, "ResolvedRefs")?.status;
const isWatch = ({ query }) => query.has("watch");

/** Runs `during` while a rung pass is watching. */
async function whileLingering(during, options = {}) {
  const [requests, done] = [[], new AbortController()];
  await ringNow();
  const passing = rig.pass({
    trigger: "ring",
    requests,
    handOver: done.signal,
    now: stoppedClock().now,
    ...options,
  });
  try {
    await eventually(() => expect(requests.some(isWatch)).toBe(true));
    await during(requests);
  } finally {
    done.abort();
  }
  expect((await passing).kind).toBe("handed-over");
  await rig.pass();
}

test("a rung pass sees what is stored after its lists: a route, its Service, then a Secret", async () => {
  const shop = await rig.newShop();
  await whileLingering(async () => {
    await rig.cluster.apply(route(shop, "late", "later"));
    await eventually(async () => expect(await resolved(shop, "late")).toBe("False"));
    await rig.cluster.apply(service(shop, "later"));
    await eventually(async () => expect(await resolved(shop, "late")).toBe("True"));

    const listeners = [{ name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name: "tls" }] } }];
    const listenerRefs = async () =>
      conditionOf((await rig.get("gateways", shop, "gw")).status.listeners[0].conditions, "ResolvedRefs").status;
    await rig.cluster.apply(gateway(shop, "gw", { listeners }));
    await eventually(async () => expect(await listenerRefs()).toBe("False"));
    const { cert, key } = await selfSigned(["home.example.com"]);
    const data = { "tls.crt": btoa(cert), "tls.key": btoa(key) };
    await rig.cluster.apply({
      apiVersion: "v1",
      kind: "Secret",
      type: "kubernetes.io/tls",
      metadata: { namespace: shop, name: "tls" },
      data,
    });
    await eventually(async () => expect(await listenerRefs()).toBe("True"));
  });
});

test("a headless Service's endpoints are followed once a route names it", async () => {
  const shop = await rig.newShop();
  const revision = async () => (await rig.get("secrets", shop, "gw-wakegate")).data.head;
  await rig.cluster.apply({
    ...service(shop, "pods"),
    spec: { clusterIP: "None", ports: [{ name: "http", port: 80 }] },
  });
  await whileLingering(async () => {
    await rig.cluster.apply(route(shop, "direct", "pods"));
    await eventually(async () => expect(await resolved(shop, "direct")).toBeDefined());
    const before = await revision();
    await rig.cluster.apply(slice(shop, "pods", true));
    await eventually(async () => expect(await revision()).not.toBe(before));
  });
});

test("when watches fail, lists take their place", async () => {
  const shop = await rig.newShop();
  const intercept = (request, send) => (isWatch(request) ? reply(410, { message: "too old" }) : send());
  const during = async () => {
    await rig.cluster.apply(route(shop, "late"));
    await eventually(async () => expect(await resolved(shop, "late")).toBe("True"));
    await rig.cluster.request("DELETE", pathTo("gateways", shop, "gw"));
    await eventually(async () => expect((await rig.get("deployments", shop)).items).toEqual([]));
  };
  await whileLingering(during, { intercept });
});

test("a scheduled pass lingers only if it is rung", async () => {
  await rig.pass();
  const clock = stoppedClock();
  expect((await rig.pass({ now: clock.now, isThorough: true })).requests.filter(isWatch)).toEqual([]);

  // A pass that is merely slow watches too, which it cannot be while the clock stands.
  const ringOnList = async (request, send) => {
    if (isWatch(request)) clock.start();
    else if (request.path === "/api/v1/namespaces") await ringNow();
    return send();
  };
  expect((await rig.pass({ now: clock.now, intercept: ringOnList, isThorough: true })).requests.some(isWatch)).toBe(
    true,
  );
  expect(hasNewRings(await readLock(rig.table, "test"))).toBe(false);
});

test("changes that need no write do not keep a pass awake", async ({ signal }) => {
  const shop = await rig.newShop();
  await rig.pass();
  await ringNow();
  const [clock, requests] = [stoppedClock(), []];
  let result;
  const options = { trigger: "ring", now: clock.now, requests, handOver: signal };
  const passing = rig.pass(options).then((value) => (result = value));
  await eventually(() => expect(requests.some(isWatch)).toBe(true));

  // Three quiet times go by, with ten changes in each. Then the clock stands and the changes go on, so a pass that
  // counted them would never end.
  for (let tick = 0; !result && !signal.aborted; tick++) {
    const metadata = { annotations: { tick: String(tick) } };
    await rig.cluster.request("PATCH", pathTo("services", shop, "web"), { metadata });
    if (tick < 30) clock.advance(QUICK.quietMs / 10);
  }
  expect(await passing).toMatchObject({ kind: "finished", writes: [] });
});

test("thirty racing workers give one holder at a time, and no ring is lost", async ({ signal }) => {
  liftDeadlines();
  const shop = await rig.newShop();
  await addCluster(rig.table, { id: "test", name: "test", resyncSeconds: 30, doorbellHash: "" }, 0);
  const clock = stoppedClock();
  const [holders, ended, standby] = [new Set(), [], []];
  const queue = { send: async (messages) => standby.push(...messages) };

  async function worker(i) {
    // As in a cluster, the ring comes before the write is stored.
    await ringNow();
    const stored = rig.cluster.apply(route(shop, `race-${i}`));
    const intercept = (_request, send) => {
      holders.add(i);
      return send();
    };
    const { connection, ...context } = rig.context({ intercept, now: clock.now });
    const services = { ...context, table: rig.table, queue, connect: () => connection };
    const [{ kind }] = await Promise.all([runPassJob(services, { cluster: "test", trigger: "ring" }, signal), stored]);
    ended.push(kind);
  }
  const wave = (first) => Promise.all(Array.from({ length: 15 }, (_, i) => worker(first + i)));

  // The first wave races for the free lock. Its winner lingers while the clock stands, and so meets the second.
  const firstWave = wave(0);
  await eventually(() => expect(ended).toHaveLength(14));
  await wave(15);
  await eventually(async () => {
    const { items } = await rig.get("httproutes", shop);
    expect(items.filter(({ status }) => status?.parents.length === 1)).toHaveLength(31);
  });
  expect(hasNewRings(await readLock(rig.table, "test"))).toBe(true);
  clock.start();
  await firstWave;

  expect(holders.size).toBe(1);
  expect(ended).toEqual([...Array(29).fill("lock-held"), "finished"]);
  expect(standby[0]).toEqual({ job: { cluster: "test", trigger: "standby" }, delayMs: expect.any(Number) });
  expect(hasNewRings(await readLock(rig.table, "test"))).toBe(false);
});
