import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { uninstall } from "../../../cli/install/uninstall.ts";
import { connect } from "../../../cli/options/connect.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { readHead } from "../../../core/delivery/bundle.ts";
import { fleetDiffSchema } from "../../../core/inspect/diff/schema.ts";
import { answer } from "../../../core/inspect/questions.ts";
import { reconcileWithoutStore } from "../../../core/reconcile/pass/reconcile.ts";
import { keptCopy, revisionOf } from "../../support/fleet-policies.ts";
import { conditionOf, gateway, pathTo, reply, route, usePasses } from "../../support/passes.ts";
import { startPod } from "../../support/pod.ts";

// A real API server under Wakegate's own role. No controller runs, so the tests play the Deployment's and the pod's part.

const rig = usePasses();
const KEPT = pathTo("secrets", "wakegate-system", "wakegate-fleet-policies");
const OFFICE = { enforced: { addresses: { allow: ["192.0.2.0/24"] } } };
const IMAGE = "envoyproxy/envoy:v1.40.1";

let shop: string;
let clock = 0;
let revisions = 0;
const pod = { loaded: "", rejects: false, isBehind: false, counts: undefined };
const fleet = {
  pending: [],
  reports: [],
  orders: async () => fleet.pending,
  report: async (standing) => void fleet.reports.push(standing),
};

const hold = (fields, isOnTrial = false) => {
  const policy = revisionOf("base", fields, ++revisions);
  return { kind: "hold", name: "base", issuedAt: ++clock, policy, isOnTrial };
};
const withdraw = ({ policy }) => ({ kind: "withdraw", name: "base", issuedAt: ++clock, id: policy.id });
const remove = () => ({ kind: "remove", name: "base", issuedAt: ++clock });

/** The pod loads what it is nudged for. */
function asPod({ path, body }, send) {
  const nudged = body?.metadata?.annotations?.["wakegate.dev/nudge"]?.split("/")[0];
  if (nudged && !pod.isBehind) pod.loaded = nudged;
  if (path.endsWith("/proxy/report")) {
    const rejected = { revision: pod.loaded, reason: "unknown field" };
    return reply(200, pod.rejects ? { loaded: "", rejected } : { loaded: pod.loaded });
  }
  if (!path.endsWith("/proxy/requests")) return send();
  if (!pod.counts) return reply(404, {});
  const stats = ["completed", "5xx"].map((name, at) => ({
    name: `http.80.downstream_rq_${name}`,
    value: pod.counts[at],
  }));
  return reply(200, { stats });
}

async function pass(orders = fleet.pending, options = {}) {
  fleet.pending = orders;
  const result = await rig.pass({ fleet, intercept: asPod, ...options });
  const position = fleet.reports.at(-1)?.policies[0];
  return { ...result, position, findings: position?.findings };
}

const deployment = () => rig.get("deployments", shop, "gw-wakegate");
const image = async () => (await deployment()).spec.template.spec.containers[0].image;
const stored = async () => (await rig.get("secrets", shop, "gw-wakegate")).data;
const condition = async (type) => conditionOf((await rig.get("gateways", shop, "gw")).status.conditions, type);
const setStatus = (plural, name, status) =>
  rig.cluster.request("PATCH", `${pathTo(plural, shop, name)}/status`, { status });

async function roll(status = {}) {
  const { generation } = (await deployment()).metadata;
  const whole = { observedGeneration: generation, replicas: 1, updatedReplicas: 1, readyReplicas: 1 };
  await setStatus("deployments", "gw-wakegate", { ...whole, ...status });
}

function setPod({ waiting = undefined, restartCount = 0, image = IMAGE } = {}) {
  const state = waiting ? { waiting: { reason: waiting } } : { running: {} };
  return setStatus("pods", "proxy", {
    conditions: [{ type: "Ready", status: waiting ? "False" : "True" }],
    containerStatuses: [{ name: "envoy", image, imageID: "", ready: !waiting, restartCount, state }],
  });
}

const ask = (topic, question, more = {}) => answer({ ...rig.context(), ...more }, topic, question);
const explained = async (more = {}) => JSON.stringify(await ask("explain", { url: "http://home.example.com/" }, more));

beforeAll(async () => {
  shop = await rig.newShop();
  await rig.pass();
  await rig.addReadyPod(shop);
  await roll();
  await pass([]);
});

afterEach(async ({ task }) => {
  if (!task.suite) return;
  Object.assign(pod, { rejects: false, isBehind: false, counts: undefined });
  await setPod();
  await pass([remove()]);
  await roll();
});

test("a cluster without orders gets no copy, and reports nothing", async () => {
  const { writes } = await pass([]);
  expect([writes, fleet.reports]).toEqual([[], []]);
});

describe("orders", () => {
  test("are stored before anything else is written, and cost an idle pass no request", async () => {
    const idle = await pass([]);
    const order = hold({ profile: { image: IMAGE }, ...OFFICE });
    const { writes, position } = await pass([order]);
    expect(writes[0].path).toBe(KEPT);
    expect(await image()).toBe(IMAGE);
    expect(position).toEqual({ name: "base", obeyed: order.issuedAt, holds: { revision: 1, id: order.policy.id } });
    expect((await condition("wakegate.dev/FleetPolicy")).message).toBe(
      "FleetPolicy base (revision 1) sets profile.image, enforced.addresses.",
    );
    const again = await pass();
    expect(again.writes).toEqual([]);
    expect(again.requests).toHaveLength(idle.requests.length);
  });

  test("that cannot be stored change nothing", async () => {
    const refusing = (request, send) =>
      request.path === KEPT && request.method === "PATCH" ? reply(403, { message: "quota" }) : asPod(request, send);
    const order = hold({ profile: { image: IMAGE } });
    const { report, position } = await pass([order], { intercept: refusing });
    expect(report.failures).toMatchObject([{ object: "Secret/wakegate-system/wakegate-fleet-policies" }]);
    expect(await image()).toBe(DEFAULT_SETTINGS.proxyImage);
    expect(position.obeyed).toBeLessThan(order.issuedAt);
  });

  test("outlast the table, an unreachable fleet and a restored table's older orders", async () => {
    const older = [remove(), hold({})];
    await pass([hold({ profile: { image: IMAGE }, ...OFFICE })]);
    const before = await stored();
    const down = { orders: () => Promise.reject(new Error("down")), report: () => Promise.reject(new Error("down")) };
    expect(await pass([], { table: await rig.store.newTable() })).toMatchObject({ kind: "finished", writes: [] });
    expect(await pass([], { fleet: down })).toMatchObject({ kind: "finished", writes: [] });
    for (const order of older) expect((await pass([order])).writes).toEqual([]);
    expect((await reconcileWithoutStore(rig.context({ intercept: asPod }))).changes).toEqual([]);
    expect([await image(), await stored()]).toEqual([IMAGE, before]);
    expect(await explained()).toContain("FleetPolicy/base");
  });

  test("a withdrawal goes back one revision, once, and a first revision goes altogether", async () => {
    const [first, second] = [hold({ profile: { image: IMAGE } }), hold({ profile: { image: "bad" } })];
    await pass([first]);
    await pass([second]);
    await pass([withdraw(second)]);
    expect((await pass()).position.holds.id).toBe(first.policy.id);
    expect(await image()).toBe(IMAGE);
    expect((await pass([withdraw(first)])).position.holds).toBeUndefined();
    expect(await image()).toBe(DEFAULT_SETTINGS.proxyImage);
    expect(await condition("wakegate.dev/FleetPolicy")).toBeUndefined();
  });

  test.each([
    ["deleted", () => rig.cluster.request("DELETE", KEPT)],
    ["emptied of its fields", () => rig.cluster.request("PATCH", KEPT, { stringData: { base: "{}" } })],
    ["unreadable", () => rig.cluster.request("PATCH", KEPT, { stringData: { base: "{" } })],
  ])("restore a copy that is %s, and until then proxies stay as they are", async (_, spoil) => {
    const order = hold({ profile: { image: IMAGE }, ...OFFICE });
    await pass([order]);
    const before = await stored();
    await spoil();
    expect((await pass([])).position.holds).toEqual({ revision: 0, id: "lost" });
    const withdrawal = withdraw(order);
    for (const orders of [[], [withdrawal]]) {
      const { report } = await pass(orders);
      expect(report.failures[0].message).toContain("has lost FleetPolicy base");
      expect([await image(), await stored()]).toEqual([IMAGE, before]);
    }
    expect(await condition("Programmed")).toMatchObject({ status: "False", reason: "FleetPolicyLost" });
    expect(await explained()).toContain("has lost FleetPolicy base");
    // The fleet sends nothing more until its withdrawal is obeyed.
    expect((await pass()).position).toEqual({ name: "base", obeyed: withdrawal.issuedAt });
    expect((await pass([{ ...order, issuedAt: ++clock }])).report.failures).toEqual([]);
    expect([await image(), await stored()]).toEqual([IMAGE, before]);
  });

  test("cannot change a copy that has lost its labels, which lifts nothing either", async () => {
    await pass([hold({ profile: { image: IMAGE }, ...OFFICE })]);
    const before = await stored();
    await rig.cluster.request("PATCH", KEPT, { metadata: { labels: null } });
    expect((await pass([])).report.failures[0].message).toContain("has lost FleetPolicy base");
    const { report } = await pass([remove()]);
    expect(report.failures[0].message).toContain("may write only to objects labelled");
    expect([await image(), await stored()]).toEqual([IMAGE, before]);
    await rig.cluster.request("DELETE", KEPT);
    expect((await pass()).report.failures).toEqual([]);
  });

  test("are not read from a tenant's copy, and a tenant's proxy cannot stop a withdrawal", async () => {
    await rig.cluster.request("DELETE", KEPT);
    const forged = keptCopy({ base: { profile: { image: "own" } } });
    await rig.cluster.apply({ ...forged, metadata: { ...forged.metadata, namespace: shop } });
    const annotations = { "wakegate.dev/fleet-policies": "base" };
    await rig.cluster.request("PATCH", pathTo("secrets", shop, "gw-wakegate"), { metadata: { annotations } });
    const order = hold({ profile: { image: IMAGE } });
    await pass([order]);
    expect(await image()).toBe(IMAGE);
    expect((await pass([withdraw(order)])).report.failures).toEqual([]);
    expect(await image()).toBe(DEFAULT_SETTINGS.proxyImage);
  });

  test("that the copy has no room for hold up no other", async () => {
    await pass([hold({ profile: { image: IMAGE } })]);
    const large = { ...hold({}), name: "large", policy: revisionOf("large", { defaults: { a: "a".repeat(2 ** 20) } }) };
    await pass([remove(), large]);
    expect(await image()).toBe(DEFAULT_SETTINGS.proxyImage);
    const { failures } = (await pass()).report;
    expect(failures).toMatchObject([{ object: expect.stringContaining("wakegate-fleet-policies") }]);
  });
});

describe("questions", () => {
  test("fleet-diff tells of traffic, problems and pods, and writes nothing", async () => {
    const requests = [];
    const policy = revisionOf("base", { profile: { image: IMAGE }, ...OFFICE, defaults: { webSockets: "no" } });
    const diff = fleetDiffSchema.parse(await ask("fleet-diff", { policy }, rig.context({ requests })));
    expect(diff.rolls).toEqual([
      { object: `Deployment/${shop}/gw-wakegate`, image: { before: DEFAULT_SETTINGS.proxyImage, after: IMAGE } },
    ]);
    expect(JSON.stringify(diff.traffic)).toContain("192.0.2.0/24");
    expect(diff.problems).toMatchObject([{ change: "new", object: "FleetPolicy/base" }]);
    expect(requests.filter(({ method }) => method !== "GET")).toEqual([]);
    expect(await ask("fleet-diff", { remove: "base" })).toMatchObject({ differs: false, rolls: [] });
  });

  test("fleet-diff finds no difference in what is held, and tells of a guard that would go", async () => {
    await pass([hold(OFFICE)]);
    const same = await ask("fleet-diff", { policy: revisionOf("base", OFFICE, 0) });
    expect(same).toMatchObject({ differs: false, writes: [] });
    const lifted = await ask("fleet-diff", { policy: revisionOf("base", {}, 0) });
    expect(JSON.stringify(lifted.traffic)).toContain("192.0.2.0/24");
  });

  test("see an order that no pass has obeyed yet", async () => {
    fleet.pending = [hold(OFFICE)];
    expect(await explained()).not.toContain("FleetPolicy/base");
    expect(await explained({ fleet })).toContain("FleetPolicy/base");
    expect((await ask("fleet-diff", { remove: "base" }, { fleet })).traffic).not.toEqual([]);
  });
});

describe("a revision on trial", () => {
  test("waits for the roll, and then for nothing", async () => {
    const { findings } = await pass([hold({ profile: { image: IMAGE } }, true)]);
    expect(findings).toEqual({ waitingFor: `Deployment/${shop}/gw-wakegate has not begun to roll`, faults: [] });
    await roll({ replicas: 2, readyReplicas: 2 });
    expect((await pass()).findings.waitingFor).toContain("still has old pods");
    await roll();
    expect((await pass()).findings).toEqual({ faults: [] });
  });

  test("waits for pods to load it, and tells of Envoy's rejection", async () => {
    pod.isBehind = true;
    expect((await pass([hold(OFFICE, true)])).findings.waitingFor).toContain("1 of 1 pods without the configuration");
    const nudged = (await rig.get("pods", shop, "proxy")).metadata.annotations["wakegate.dev/nudge"];
    Object.assign(pod, { loaded: nudged.split("/")[0], rejects: true });
    expect((await pass()).findings.faults).toEqual([
      expect.stringContaining("Envoy rejected the configuration: unknown field"),
    ]);
  });

  test("is at fault for its own problems, and not for a tenant's", async () => {
    const order = hold(OFFICE, true);
    await pass([order]);
    await rig.cluster.apply([route(shop, "typo", "missing")]);
    const { report, findings } = await pass();
    expect(report.diagnostics).toContainEqual(expect.objectContaining({ reason: "BackendNotFound" }));
    expect(findings).toEqual({ faults: [] });
    const lacking = hold({ enforced: { basicAuth: { secretRefs: [{ name: "staff" }] } } }, true);
    expect((await pass([lacking])).findings.faults).toEqual([expect.stringMatching(/^FleetPolicy\/base: .*staff/)]);
    await rig.cluster.request("DELETE", pathTo("httproutes", shop, "typo"));
  });

  test("is never served if translate foresees its fault, and the next one is judged anew", async () => {
    const lacking = { profile: { image: IMAGE }, enforced: { basicAuth: { secretRefs: [{ name: "staff" }] } } };
    await pass([hold(OFFICE)]);
    const before = await stored();
    const order = hold(lacking, true);
    for (const table of [undefined, await rig.store.newTable()]) {
      const { findings } = await pass([order], table ? { table } : {});
      expect(findings.faults).toEqual([expect.stringMatching(/^FleetPolicy\/base: .*staff/)]);
      expect([await image(), await stored()]).toEqual([DEFAULT_SETTINGS.proxyImage, before]);
    }
    const mended = hold({ profile: { image: IMAGE } }, true);
    expect((await pass([mended])).findings.faults).toEqual([]);
    expect(await image()).toBe(IMAGE);
    await pass([withdraw(mended)]);
    expect([await image(), await stored()]).toEqual([
      DEFAULT_SETTINGS.proxyImage,
      { ...before, follows: expect.any(String) },
    ]);
  });

  test("is at fault for a write that the API server refuses", async () => {
    const { findings } = await pass([hold({ profile: { podSecurityContext: { runAsUser: -1 } } }, true)]);
    expect(findings.faults).toEqual([expect.stringMatching(/^The API server refused Deployment.*runAsUser/)]);
    expect(findings.waitingFor).toContain("is not written yet");
  });

  test("is at fault for pods that cannot start, even after a failed revision with the same image", async () => {
    await pass([hold({ profile: { image: "nowhere" } }, true)]);
    await setPod({ waiting: "ImagePullBackOff", image: "nowhere" });
    const faults = [`Deployment/${shop}/gw-wakegate: A pod with the image nowhere cannot start: ImagePullBackOff.`];
    expect((await pass()).findings.faults).toEqual(faults);
    const again = hold({ profile: { image: "nowhere" } }, true);
    expect((await pass([again])).findings.faults).toEqual(faults);
    await pass([withdraw(again)]);
    expect(await image()).toBe(DEFAULT_SETTINGS.proxyImage);
  });

  test("neither waits for nor answers for a proxy that was broken before, or is new", async () => {
    await setPod({ waiting: "CrashLoopBackOff", restartCount: 3 });
    await pass([hold(OFFICE, true)]);
    await rig.cluster.apply([gateway(shop, "new")]);
    expect((await pass()).findings).toEqual({ faults: [], isUnused: true });
    await rig.cluster.request("DELETE", pathTo("gateways", shop, "new"));
  });

  test("proves nothing if it changes no proxy", async () => {
    const same = hold({ profile: { image: DEFAULT_SETTINGS.proxyImage } }, true);
    expect((await pass([same])).findings).toEqual({ faults: [], isUnused: true });
  });

  test("still answers for its pods after the copy was deleted", async () => {
    await pass([hold({ profile: { image: "nowhere" } }, true)]);
    await setPod({ waiting: "ErrImagePull", image: "nowhere" });
    await rig.cluster.request("DELETE", KEPT);
    expect((await pass()).findings.faults).toEqual([expect.stringContaining("cannot start: ErrImagePull")]);
  });

  test("counts what real Envoy answers its clients, and not its probes", async () => {
    const live = await startPod({}, await deployment());
    const mountSecret = async () => {
      const volume = Object.fromEntries(
        Object.entries(await stored()).map(([key, part]) => [key, Buffer.from(part, "base64")]),
      );
      live.mount(volume);
      await live.loaded(readHead(volume).revision);
    };
    const intercept = async ({ path }, send) => {
      const [, asked] = path.split(/:\d+\/proxy/);
      return asked ? new Response((await live.status(asked)).body) : send();
    };
    const { targetPort: port } = (await rig.get("services", shop, "gw-wakegate")).spec.ports[0];
    const visit = async (host) => (await live.request("/", { port, headers: { host } })).status;
    await mountSecret();
    expect([await visit("unknown.test"), await visit("unknown.test")]).toEqual([404, 404]);
    await pass([hold({ enforced: { directResponse: { status: 503 } } }, true)], { intercept });
    await mountSecret();
    await live.status("/ready");
    expect([await visit("home.example.com"), await visit("unknown.test")]).toEqual([503, 404]);
    expect((await pass(fleet.pending, { intercept })).findings).toEqual({
      faults: [],
      requests: { before: { total: 2, failed: 0 }, since: { total: 2, failed: 1 } },
    });
  });

  test("counts requests across a restart and a replacement, without the table", async () => {
    const since = async () =>
      (await pass(fleet.pending, { table: await rig.store.newTable() })).findings.requests.since;
    pod.counts = [1000, 10];
    const { findings } = await pass([hold(OFFICE, true)]);
    expect(findings.requests).toEqual({ before: { total: 1000, failed: 10 }, since: { total: 0, failed: 0 } });
    pod.counts = [1100, 15];
    expect(await since()).toEqual({ total: 100, failed: 5 });
    pod.counts = [2000, 20];
    await setPod({ restartCount: 1 });
    expect(await since()).toEqual({ total: 2100, failed: 25 });
    await rig.cluster.request("DELETE", pathTo("pods", shop, "proxy"));
    await rig.addReadyPod(shop);
    pod.counts = [7, 1];
    expect(await since()).toEqual({ total: 2107, failed: 26 });
    expect((await pass([{ ...fleet.pending[0], isOnTrial: false }])).findings).toBeUndefined();
    expect((await pass()).writes).toEqual([]);
  });

  test("is reported by a pass that hands over", async () => {
    const stop = new AbortController();
    const intercept = (request, send) => {
      if (request.path.endsWith("/gateways/gw/status")) stop.abort();
      return asPod(request, send);
    };
    const order = hold({ profile: { image: IMAGE } }, true);
    const { kind, position } = await pass([order], { intercept, handOver: stop.signal });
    expect(kind).toBe("handed-over");
    expect(position).toMatchObject({
      obeyed: order.issuedAt,
      findings: { waitingFor: expect.stringContaining("roll") },
    });
  });
});

test("a cluster without a proxy has nothing to wait for, and proves nothing", async () => {
  await rig.cluster.request("DELETE", pathTo("gateways", shop, "gw"));
  await pass([]);
  const { findings } = await pass([hold({ profile: { image: "nowhere" } }, true)]);
  expect(findings).toEqual({ faults: [], isUnused: true });
});

test("uninstalling removes the copy, and every trace that would make it count as lost", async () => {
  await pass([hold(OFFICE)]);
  const { connection } = await connect({ kubeconfig: rig.cluster.kubeconfigPath });
  expect(await uninstall(connection, DEFAULT_SETTINGS.controllerName)).toContainEqual({
    object: "Secret/wakegate-system/wakegate-fleet-policies",
    outcome: "deleted",
  });
  expect(JSON.stringify(await rig.get("gatewayclasses"))).not.toContain("FleetPolicy base");
});
