import { beforeEach, describe, expect, test } from "vitest";
import { Simulation } from "./simulation.ts";

const PROD = { env: "prod" };
const WAVES = { selector: "env=prod", waves: [{ selector: "tier=canary", soakSeconds: 300 }, { percent: 25 }] };
const findings = (tag) => (tag.startsWith("bad") ? { faults: ["Envoy refused it."] } : {});
const everywhere = (tag) => ({ canary: tag, a: tag, b: tag, c: tag, dev: undefined });
let fleet;
const cluster = (name) => fleet.clusters.get(name);
const holders = (tag) => [...fleet.clusters.values()].filter(({ ever }) => ever.includes(tag)).map(({ name }) => name);

function rollOut(tag, spec = WAVES) {
  fleet.apply(tag, spec);
  return fleet.finish();
}

beforeEach(() => {
  fleet = new Simulation();
  fleet.add("canary", { ...PROD, tier: "canary" }, { findings });
  for (const name of ["a", "b", "c"]) fleet.add(name, PROD, { findings });
  fleet.add("dev", { env: "dev" }, { findings });
  fleet.run(10);
});

describe("waves", () => {
  test("a good revision goes wave by wave, each after the soak of the one before, and then costs no write", () => {
    const { waves } = fleet.apply("v1", WAVES);
    expect(waves.map(({ clusters }) => clusters.length)).toEqual([1, 1, 2]);
    fleet.run(300);
    expect(holders("v1")).toEqual(["canary"]);
    expect(fleet.status()).toMatchObject({ wave: 1, reason: "Waiting for canary.", counts: { soaking: 1, queued: 3 } });
    fleet.run(60);
    expect(holders("v1")).toEqual(["canary", ...waves[1].clusters]);
    expect(fleet.finish()).toMatchObject({ phase: "complete", isSettled: true, stable: 1, counts: { current: 4 } });
    expect(fleet.tags()).toEqual(everywhere("v1"));
    const { writes } = fleet;
    fleet.run(3600);
    expect(fleet.writes).toBe(writes);
  });

  test("a percent leaves a later selector's clusters alone", () => {
    const { waves } = fleet.apply("v1", { selector: "env=prod", waves: [{ percent: 100 }, { selector: "tier" }] });
    expect(waves.map(({ clusters }) => clusters)).toEqual([["a", "b", "c"], ["canary"], []]);
  });

  test.each([
    ["a fault", () => ({ faults: ["Envoy refused it."] }), "canary failed. Envoy refused it."],
    ["a fault that only one report tells", (ms) => ({ faults: ms === 0 ? ["Once."] : [] }), "Once."],
    ["proxies that never get ready", () => ({ waitingFor: "0 of 2 pods." }), "not ready within 600 s: 0 of 2 pods."],
    ["proxies that crash in the soak", (ms) => (ms > 100_000 ? { waitingFor: "Down." } : {}), "not ready within"],
    [
      "more 5xx",
      () => ({ requests: { before: { total: 900, failed: 0 }, since: { total: 40, failed: 10 } } }),
      "rose from 0% to 25%",
    ],
  ])("%s halts it in the first wave, and the stable revision comes back", (_, fare, reason) => {
    rollOut("v1");
    cluster("canary").findings = (_tag, ms) => fare(ms);
    const status = rollOut("v2");
    expect(status).toMatchObject({ phase: "halted", wave: 1, revision: 2, stable: 1, isSettled: true });
    expect(status.reason).toContain(reason);
    expect(status.waves.map(({ state }) => state)).toEqual(["stopped", "queued", "queued"]);
    expect(status.counts).toEqual({ failed: 1, current: 3 });
    expect([holders("v2"), fleet.tags()]).toEqual([["canary"], everywhere("v1")]);
  });

  test("a late fault in the first wave halts a later one, and a first revision is removed everywhere", () => {
    cluster("canary").findings = (_tag, ms) => ({ faults: ms > 340_000 ? ["Late."] : [] });
    expect(rollOut("v1")).toMatchObject({ phase: "halted", stable: undefined });
    expect(holders("v1").length).toBeGreaterThan(1);
    expect(fleet.tags()).toEqual(everywhere(undefined));
  });

  test("after a halt, only clusters that had the first revision read as removed", () => {
    cluster("canary").findings = (_tag, ms) => ({ faults: ms > 400_000 ? ["Late."] : [] });
    const { waves, counts } = rollOut("v1", { ...WAVES, soakSeconds: 600 });
    expect(holders("v1")).toEqual(["canary", ...waves[1].clusters]);
    expect(counts).toEqual({ failed: 1, removed: 1, untouched: 2 });
    expect(waves[2].clusters.map((name) => fleet.stateOf(name))).toEqual(["untouched", "untouched"]);
  });

  test("time in which the functions were down passes no wave and fails no cluster", () => {
    fleet.apply("v1", WAVES);
    fleet.run(30);
    fleet.now += 7_200_000;
    Array.from(fleet.startWorker());
    expect(fleet.status()).toMatchObject({ phase: "progressing", wave: 1 });
    expect(fleet.finish().phase).toBe("complete");
  });
});

describe("a wave that cannot judge", () => {
  test.each([
    ["paused", () => fleet.change("canary", { paused: true }), "paused or unreachable"],
    ["unreachable", () => Object.assign(cluster("canary"), { isDown: true }), "paused or unreachable"],
    ["removed", () => fleet.unregister("canary"), "No cluster is in the wave"],
  ])("whose cluster is %s halts, and lets nothing through", (_, disable, reason) => {
    disable();
    expect(rollOut("bad")).toMatchObject({ phase: "halted", wave: 1, reason: expect.stringContaining(reason) });
    expect(holders("bad")).toEqual([]);
  });

  test("goes on if its cluster is resumed in time", () => {
    fleet.change("canary", { paused: true });
    fleet.apply("v1", WAVES);
    fleet.run(400);
    fleet.change("canary", { paused: false });
    expect(fleet.finish().phase).toBe("complete");
  });

  test("whose cluster has no proxy takes in one more, and not the rest", () => {
    cluster("canary").findings = () => ({ isUnused: true });
    expect(rollOut("bad", { ...WAVES, waves: WAVES.waves.slice(0, 1) })).toMatchObject({ phase: "halted", wave: 1 });
    expect(holders("bad")).toHaveLength(2);
  });

  test("is no obstacle in a fleet that has no proxy at all", () => {
    for (const each of fleet.clusters.values()) each.findings = () => ({ isUnused: true });
    expect(rollOut("v1").phase).toBe("complete");
  });

  test("is skipped if it is empty and an earlier one has passed", () => {
    const spec = { ...WAVES, waves: [WAVES.waves[0], { selector: "region=moon" }] };
    expect(fleet.apply("v1", spec).warnings).toEqual(["Wave 2 (region=moon) has no cluster, and is skipped."]);
    expect(fleet.finish().phase).toBe("complete");
  });

  test("a policy that selects nothing waits, and is tried on the first cluster that comes", () => {
    fleet.apply("bad", { selector: "env=new" });
    fleet.run(3600);
    expect(fleet.status()).toMatchObject({ phase: "progressing", reason: expect.stringContaining("No cluster") });
    fleet.add("new", { env: "new" }, { findings });
    expect(fleet.finish().reason).toContain("new failed");
  });
});

describe("clusters that come and go", () => {
  test("paused and unreachable ones hold nothing up, and catch up when they are back", () => {
    const [, , { clusters: last }] = fleet.apply("v1", WAVES).waves;
    fleet.change(last[0], { paused: true });
    cluster(last[1]).isDown = true;
    fleet.finish();
    fleet.run(200);
    expect(fleet.status()).toMatchObject({ phase: "complete", isSettled: true });
    expect(last.map((name) => fleet.stateOf(name))).toEqual(["paused", "unreachable"]);
    fleet.change(last[0], { paused: false });
    cluster(last[1]).isDown = false;
    fleet.run(70);
    expect(fleet.tags()).toEqual(everywhere("v1"));
  });

  test("one that falls silent on trial halts the rollout, and is rolled back when it returns", () => {
    fleet.apply("v1", WAVES);
    fleet.run(30);
    cluster("canary").isDown = true;
    expect(fleet.finish().reason).toContain("did not report for 600 s");
    cluster("canary").isDown = false;
    fleet.run(70);
    expect(fleet.tags()).toEqual(everywhere(undefined));
  });

  test("pausing a cluster does not hide its fault", () => {
    fleet.apply("bad", { selector: "env=prod" });
    fleet.tick();
    for (const name of ["canary", "a", "b", "c"]) fleet.change(name, { paused: true });
    fleet.tick();
    expect(fleet.status().reason).toContain("Envoy refused it.");
  });

  test("labels give and take the stable revision, as often as they change", () => {
    rollOut("v1");
    for (const env of ["prod", "dev", "prod", "dev"]) {
      fleet.change("dev", { labels: { env } });
      fleet.tick();
      expect(cluster("dev").tag).toBe(env === "prod" ? "v1" : undefined);
    }
    expect(fleet.status().phase).toBe("complete");
  });

  test("one that matches during a rollout gets the stable revision until its wave comes", () => {
    rollOut("v1");
    fleet.apply("v2", WAVES);
    fleet.change("dev", { labels: PROD });
    fleet.finish();
    expect(cluster("dev").ever).toEqual(["v1", "v2"]);
  });

  test("one that joins a wave gets the stable revision first, so a halt leaves it with that", () => {
    rollOut("v1");
    fleet.apply("v2", WAVES);
    fleet.change("dev", { labels: { ...PROD, tier: "canary" } });
    cluster("dev").findings = () => ({ faults: ["It broke."] });
    expect(fleet.finish().reason).toContain("dev failed");
    expect(cluster("dev").ever).toEqual(["v1", "v2", "v1"]);
  });

  test("one that is removed keeps what it holds, also when it comes back without its labels", () => {
    rollOut("v1");
    fleet.unregister("a");
    fleet.run(60);
    fleet.register("a", {});
    fleet.run(120);
    expect([cluster("a").tag, fleet.stateOf("a")]).toEqual(["v1", "kept"]);
    fleet.change("a", { labels: PROD });
    fleet.run(20);
    expect(fleet.stateOf("a")).toBe("current");
  });
});

describe("an administrator", () => {
  test("changes nothing with the same document, unless it has halted", () => {
    fleet.apply("v1", WAVES);
    expect(fleet.apply("v1", { waves: WAVES.waves, selector: WAVES.selector })).toMatchObject({ isChange: false });
    fleet.finish();
    expect(fleet.apply("v1", WAVES)).toMatchObject({ isChange: false, revision: 1 });
    rollOut("bad");
    expect(fleet.apply("bad", WAVES)).toMatchObject({ isChange: true, revision: 3 });
  });

  test("applies during a rollout, and the revision on trial is taken back first", () => {
    rollOut("v1");
    fleet.apply("v2", WAVES);
    fleet.run(360);
    expect(fleet.apply("bad", WAVES, -3_600_000).warnings).toEqual([expect.stringContaining("Revision 2 is still")]);
    expect(fleet.finish().history.map(({ outcome }) => outcome)).toEqual(["halted", "superseded", "complete"]);
    expect(cluster("canary").ever).toEqual(["v1", "v2", "v1", "bad", "v1"]);
    expect(fleet.tags()).toEqual(everywhere("v1"));
  });

  test("narrows the selector, and clusters lose the policy only once the revision has passed", () => {
    rollOut("v1");
    expect(fleet.apply("bad", { selector: "tier" }).losing).toEqual(["a", "b", "c"]);
    fleet.finish();
    expect(cluster("a").ever).toEqual(["v1"]);
    rollOut("v2", { selector: "tier" });
    expect(fleet.tags()).toEqual({ ...everywhere(undefined), canary: "v2" });
    fleet.rollBack();
    fleet.run(20);
    expect(fleet.tags()).toEqual(everywhere("v1"));
  });

  test("rolls back revision by revision, down to nothing", () => {
    for (const tag of ["v1", "v2"]) rollOut(tag);
    fleet.apply("v3", WAVES);
    fleet.run(30);
    for (const tag of ["v2", "v1", undefined]) {
      fleet.rollBack();
      fleet.run(30);
      expect(fleet.tags()).toEqual(everywhere(tag));
      expect(fleet.status()).toMatchObject({ phase: "rolled-back", isSettled: true });
    }
    expect(cluster("a").ever).toEqual(["v1", "v2", "v1", undefined]);
    expect(() => fleet.rollBack()).toThrow("no revision in force");
  });

  test("must name the good revision to roll it back after a halt", () => {
    for (const tag of ["v1", "v2", "bad"]) rollOut(tag);
    expect(() => fleet.rollBack()).toThrow("already back at revision 2");
    expect(() => fleet.rollBack(3)).toThrow("revision 2 of baseline is in force");
    fleet.rollBack(2);
    fleet.run(20);
    expect(fleet.tags()).toEqual(everywhere("v1"));
  });

  test("keeps the stable revision however many halt, and cannot roll back past what is kept", () => {
    const quick = { selector: "env=prod", soakSeconds: 0 };
    for (let n = 1; n <= 6; n++) rollOut(`v${n}`, quick);
    for (let n = 1; n <= 25; n++) rollOut(`bad${n}`, quick);
    expect(fleet.status().history).toHaveLength(25);
    for (const revision of [6, 5, 4, 3]) fleet.rollBack(revision);
    expect(() => fleet.rollBack()).toThrow("no longer kept");
    fleet.run(30);
    expect(fleet.tags()).toEqual(everywhere("v2"));
  });

  test("applies right after a rollback, and a halt does not bring back what was rolled back", () => {
    for (const tag of ["v1", "v2"]) rollOut(tag);
    fleet.rollBack();
    rollOut("bad");
    expect(cluster("canary").ever).toEqual(["v1", "v2", "v1", "bad", "v1"]);
  });

  test("deletes it, and it is gone once the last cluster has obeyed", () => {
    rollOut("v1");
    fleet.change("a", { paused: true });
    fleet.delete();
    fleet.run(60);
    expect(fleet.status()).toMatchObject({ phase: "deleting", isSettled: true, reason: "Waiting for a." });
    fleet.change("a", { paused: false });
    fleet.run(60);
    expect([fleet.status(), fleet.tags()]).toEqual([undefined, everywhere(undefined)]);
    expect([...fleet.table.clusters.values()].filter(({ orders }) => orders)).toEqual([]);
    expect(rollOut("v2", { selector: "env=prod" }).phase).toBe("complete");
  });

  test("applies it again before the deletion has reached anyone, and the old revision does not come back", () => {
    rollOut("v1");
    fleet.delete();
    rollOut("bad");
    expect(fleet.tags()).toEqual(everywhere(undefined));
  });
});

describe("a lost table", () => {
  beforeEach(() => {
    for (const tag of ["v1", "v2"]) rollOut(tag);
    fleet.loseTable();
    for (const name of fleet.clusters.keys()) fleet.register(name);
    fleet.run(600);
  });

  test("lifts nothing, shows what clusters hold, and can still delete it", () => {
    expect(fleet.tags()).toEqual(everywhere("v2"));
    expect(fleet.status()).toMatchObject({ phase: "unknown", counts: { kept: 4 } });
    expect(() => fleet.rollBack()).toThrow("does not know");
    fleet.delete();
    fleet.run(60);
    expect([fleet.status(), fleet.tags()]).toEqual([undefined, everywhere(undefined)]);
  });

  test("a revision that halts, or is rolled back, gives way to the one from before the loss", () => {
    expect(rollOut("bad")).toMatchObject({ phase: "halted", revision: 3 });
    expect(fleet.tags()).toEqual(everywhere("v2"));
    rollOut("v3");
    fleet.rollBack();
    fleet.run(120);
    expect(fleet.tags()).toEqual(everywhere("v2"));
  });

  test("an apply takes over, also by a clock that is hours behind, and removes it where it no longer selects", () => {
    fleet.change("a", { activeSince: 0 });
    expect(fleet.apply("v3", { selector: "tier" }, -7_200_000).losing).toEqual(["a", "b", "c"]);
    expect(fleet.finish().phase).toBe("complete");
    expect(fleet.tags()).toMatchObject({ canary: "v3", a: undefined });
  });
});

test("a table that is restored from any moment changes no cluster, until the policy is applied again", () => {
  const backups = [];
  for (const tag of ["v1", "bad", "v2"]) {
    fleet.apply(tag, { ...WAVES, waves: [{ selector: "tier" }] });
    fleet.finish(() => {
      backups.push(structuredClone(fleet.table));
      Array.from(fleet.startWorker());
    });
  }
  const pasts = () => [...fleet.clusters.values()].map(({ ever }) => [...ever]);
  const before = pasts();
  for (const backup of backups) {
    fleet.table = backup;
    fleet.run(900);
    expect(pasts()).toEqual(before);
  }
  fleet.table = backups[2];
  expect(fleet.status()).toMatchObject({ phase: "stale", reason: expect.stringContaining("Apply the policy again") });
  expect(rollOut("bad").phase).toBe("halted");
  expect(fleet.tags()).toEqual(everywhere("v2"));
  expect(rollOut("v3")).toMatchObject({ phase: "complete", counts: { current: 4 } });
});

test("a restored table lifts nothing from a cluster that got its labels after the backup", () => {
  rollOut("v1");
  const backup = structuredClone(fleet.table);
  fleet.change("dev", { labels: PROD });
  fleet.tick();
  fleet.table = backup;
  fleet.run(900);
  expect(cluster("dev").tag).toBe("v1");
  rollOut("v2");
  fleet.run(70);
  expect(cluster("dev").tag).toBeUndefined();
});

test("one cluster's impossible report neither stops the policy nor moves its stamps", () => {
  rollOut("v1");
  cluster("dev").obeyed = 1e300;
  cluster("dev").held = cluster("a").held;
  fleet.run(70);
  expect(rollOut("v2").phase).toBe("complete");
  expect(fleet.table.rollout.stamp).toBeLessThan(fleet.now);
});
