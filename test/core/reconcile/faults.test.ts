import { expect, test } from "vitest";
import { DEFAULT_TIMING } from "../../../core/reconcile/context.ts";
import { hasNewRings, readLock } from "../../../core/store/lock.ts";
import { conditionOf, gateway, pathTo, reply, route, usePasses } from "../../support/passes.ts";

const rig = usePasses();
const failing =
  (matches, status = 500) =>
  (request, send) =>
    matches(request) ? reply(status, { message: "injected" }) : send();

/** Runs `action` just before the first request that matches. */
function before(matches, action) {
  let done = false;
  return async (request, send) => {
    if (!done && matches(request)) {
      done = true;
      await action();
    }
    return send();
  };
}

const theirEntry = (name) => ({
  parentRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name },
  controllerName: "example.com/other",
  conditions: [
    { type: "Accepted", status: "True", reason: "Accepted", message: name, lastTransitionTime: "2026-01-01T00:00:00Z" },
  ],
});

test.each([
  ["a list", pathTo("gateways"), 500],
  ["a list that is forbidden", pathTo("services"), 403],
  ["a list of a kind that was just discovered", pathTo("gateways"), 404],
  ["discovery", "/apis/gateway.networking.k8s.io/v1", 503],
])("when %s fails, the pass fails and writes nothing", async (_name, path, status) => {
  await rig.newShop();
  const { kind, error, writes } = await rig.pass({ intercept: failing((request) => request.path === path, status) });
  expect([kind, error, writes]).toEqual(["failed", `GET ${path}: ${status} injected`, []]);
  expect((await rig.pass()).kind).toBe("finished");
});

test("a failing pass is retried five times with backoff, and a success starts the count anew", async () => {
  const intercept = failing(() => true, 401);
  const delays = [(await rig.pass({ intercept })).retryInMs];
  for (let i = 0; i < 5; i++) delays.push((await rig.pass({ intercept, trigger: "retry" })).retryInMs);
  delays.push((await rig.pass({ intercept })).retryInMs);
  expect(delays).toEqual([1000, 2000, 4000, 8000, 16_000, undefined, undefined]);

  await rig.pass();
  expect((await rig.pass({ trigger: "retry" })).kind).toBe("not-needed");
  expect((await rig.pass({ intercept })).retryInMs).toBe(1000);
  await rig.pass();
});

test("one write that fails stops no other", async () => {
  const [broken, healthy] = [await rig.newShop(), await rig.newShop()];
  const { report, retryInMs } = await rig.pass({
    intercept: failing(({ path }) => path === pathTo("secrets", broken, "gw-wakegate"), 403),
  });
  expect(report.failures).toEqual([
    { object: `Secret/${broken}/gw-wakegate`, message: expect.stringContaining("403 injected") },
  ]);
  expect(retryInMs).toBe(1000);
  expect((await rig.get("deployments", healthy)).items).toHaveLength(1);
  expect((await rig.get("httproutes", broken, "home")).status.parents).toHaveLength(1);
  expect((await rig.pass({ trigger: "retry" })).report.failures).toEqual([]);
});

test("a status that another controller writes during the pass survives, in its place", async () => {
  const shop = await rig.newShop();
  const path = `${pathTo("httproutes", shop, "home")}/status`;
  const stale = { ...theirEntry("retired"), controllerName: "wakegate.dev/controller" };
  const write = () =>
    rig.cluster.request("PATCH", path, { status: { parents: [theirEntry("a"), stale, theirEntry("b")] } });
  const { report } = await rig.pass({ intercept: before((request) => request.path === path, write) });

  const { parents } = (await rig.get("httproutes", shop, "home")).status;
  expect(report.failures).toEqual([]);
  expect(parents.filter(({ controllerName }) => controllerName === "example.com/other")).toEqual([
    theirEntry("a"),
    theirEntry("b"),
  ]);
  expect(parents.map(({ parentRef }) => parentRef.name).sort()).toEqual(["a", "b", "gw"]);
  expect((await rig.pass()).writes).toEqual([]);
});

test("a write that was frozen in flight does not bring back what a later pass deleted", async () => {
  const shop = await rig.newShop();
  await rig.pass();
  await rig.cluster.apply(route(shop, "more"));
  let frozenFor = 0;
  const freeze = async () => {
    frozenFor = 2 * DEFAULT_TIMING.lockMs;
    await rig.cluster.request("DELETE", pathTo("gateways", shop, "gw"));
    expect((await rig.pass({ now: () => Date.now() + frozenFor })).kind).toBe("finished");
  };
  const intercept = before(({ method, path }) => method === "PATCH" && path.includes("/secrets/"), freeze);
  const { kind, writes } = await rig.pass({ intercept, now: () => Date.now() + frozenFor });

  expect([kind, writes.length]).toEqual(["lock-lost", 1]);
  expect((await rig.get("secrets", shop)).items).toEqual([]);
  expect(hasNewRings(await readLock(rig.table, "test"))).toBe(true);
  await rig.pass();
});

test("near its deadline a pass hands over, and the next one finishes", async () => {
  const shop = await rig.newShop();
  const deadline = new AbortController();
  const intercept = before(
    ({ path }) => path.endsWith("/status"),
    () => deadline.abort(),
  );
  expect((await rig.pass({ intercept, handOver: deadline.signal })).kind).toBe("handed-over");

  const { kind, writes } = await rig.pass({ trigger: "ring" });
  expect(kind).toBe("finished");
  expect(writes.filter(({ path }) => !path.endsWith("/status")).map(({ body }) => body.reason)).toEqual([
    "NoReadyEndpoints",
  ]);
  expect((await rig.get("httproutes", shop, "home")).status.parents).toHaveLength(1);
});

test("a list of several pages is read whole, even if its continue token expires", async () => {
  const shop = await rig.newShop();
  const routes = Array.from({ length: 501 }, (_, i) =>
    route(shop, `r${i}`, "web", { parentRefs: [{ name: i < 500 ? "other" : "gw" }] }),
  );
  routes[500].metadata.name = "zz-last";
  await Promise.all([0, 1, 2, 3].map((lane) => rig.cluster.apply(routes.filter((_, i) => i % 4 === lane))));
  let expired = 0;
  await rig.pass({
    isThorough: true,
    intercept: failing(({ query }) => query.has("continue") && expired++ === 0, 410),
  });
  expect(expired).toBe(2);
  expect((await rig.get("httproutes", shop, "zz-last")).status.parents).toHaveLength(1);
  await rig.cluster.request("DELETE", pathTo("httproutes", shop));
});

test("users' Secrets are never listed, and a bad reference is that listener's error alone", async () => {
  const shop = await rig.newShop();
  const names = ["missing", "forbidden", "../../kube-system/secrets/x", "a%2Fb", ".."];
  const listeners = names.map((name, i) => ({
    name: `l${i}`,
    protocol: "HTTPS",
    port: 443 + i,
    tls: { certificateRefs: [{ name }] },
  }));
  await rig.cluster.apply(
    gateway(shop, "gw", { listeners: [...listeners, { name: "http", protocol: "HTTP", port: 80 }] }),
  );
  const { report, requests, retryInMs } = await rig.pass({
    intercept: failing(({ path }) => path.endsWith("/forbidden"), 403),
  });

  const reads = requests.filter(({ method, path }) => method === "GET" && path.includes("secrets"));
  const [lists, gets] = [true, false].map((isList) =>
    reads.filter(({ path }) => (path === "/api/v1/secrets") === isList),
  );
  const isOfNames = (query) => query.has("watch") && query.get("includeObject") === "None";
  expect(
    lists.filter(({ query }) => !isOfNames(query) && !query.get("labelSelector")?.includes("managed-by=wakegate")),
  ).toEqual([]);
  expect(new Set(gets.map(({ path }) => path))).toEqual(
    new Set(names.slice(0, 2).map((name) => pathTo("secrets", shop, name))),
  );
  const { status } = await rig.get("gateways", shop, "gw");
  expect(status.listeners.map(({ conditions }) => conditionOf(conditions, "ResolvedRefs").reason)).toEqual([
    ...names.map(() => "InvalidCertificateRef"),
    "ResolvedRefs",
  ]);
  expect([report.failures, report.waitingFor.length, retryInMs]).toEqual([[], 2, 1000]);
});
