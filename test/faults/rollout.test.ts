import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { marking, policyDocument } from "../support/fleet-policies.ts";
import { addAgent, serveFleet } from "../support/functions.ts";
import { eventually } from "../support/passes.ts";
import { sized } from "../support/soak.ts";
import { useStore } from "../support/store.ts";
import { killingAtEveryWrite, killingOnce } from "./killers.ts";
import { NAMES, startFleet, startServingMember } from "./three-clusters.ts";

// Three real API servers, each with a real Envoy and a client. The tests follow on each other.

const store = useStore();
const SOAKS = [90, 45];
const WAVES = {
  waves: SOAKS.map((soakSeconds, wave) => ({ selector: `wave=${NAMES[wave]}`, soakSeconds })),
  soakSeconds: 0,
  // The clock jumps, and a busy machine's Envoy must not time out by it.
  timeoutSeconds: 86_400,
};
const REFUSED = {
  ...marking("refused"),
  profile: { patches: [{ type: "Cluster", operations: [{ op: "add", path: "/connect_timeout", value: "-1s" }] }] },
};
const FAILING = { enforced: { directResponse: { status: 503 } } };
const LONG = { timeout: sized(300_000, 7_200_000) };
let members = [];
let fleet;
/** What every client gets while nothing is on trial. */
let stable = 200;

const allGet = (got) => eventually(async () => expect(await fleet.visitAll()).toEqual([got, got, got]));
const gotBy = (seen) => seen.map((visits) => visits.map(({ got }) => got));

async function rollOut(spec, options) {
  expect((await fleet.api("PUT", "/baseline", policyDocument({ ...WAVES, ...spec }))).status).toBe(200);
  return fleet.settle(options);
}

async function expectToReachAllInWaves(mark, options) {
  const { status, seen } = await rollOut(marking(mark), options);
  expect(status).toMatchObject({ phase: "complete", stable: status.revision, counts: { current: 3 } });
  expect(gotBy(seen)).toEqual(NAMES.map(() => [stable, mark]));
  for (const [wave, seconds] of SOAKS.entries()) {
    const [[old], [, next]] = [seen[wave], seen[wave + 1]];
    expect(next.firstAt - old.lastAt).toBeGreaterThan(seconds * 1000);
  }
  stable = mark;
}

async function expectToHaltAtTheFirst(spec, reason, options) {
  const { status, seen } = await rollOut(spec, options);
  expect(status).toMatchObject({ phase: "halted", wave: 1, counts: { failed: 1 } });
  expect(status.reason).toMatch(reason);
  expect(status.clusters.map(({ holds }) => holds)).toEqual(NAMES.map(() => status.stable));
  expect(gotBy(seen).slice(1)).toEqual([[stable], [stable]]);
  await allGet(stable);
  return gotBy(seen)[0];
}

async function expectRefusal(options) {
  const reason =
    /halted in wave 1\. canary failed\. .*Envoy rejected the configuration.*(negative|positive|connect_timeout)/is;
  expect(await expectToHaltAtTheFirst(REFUSED, reason, options)).not.toContain(503);
}

async function expectRiseIn5xx(options) {
  const reason = /halted in wave 1\. canary failed\. The share of 5xx rose from [\d.]+% to [\d.]+%/;
  for (let n = 0; n < 50; n++) await fleet.visitAll();
  expect(await expectToHaltAtTheFirst(FAILING, reason, { visits: 5, ...options })).toContain(503);
}

beforeAll(async () => {
  members = await Promise.all(NAMES.map(startServingMember));
  fleet = await startFleet(store, members);
});
afterAll(() => Promise.all(members.map(({ stop }) => stop())));

test("a first revision that makes requests fail stops at the first cluster, and is removed", () => expectRiseIn5xx());

test("a good revision reaches all in waves, each after the soak of the one before", () =>
  expectToReachAllInWaves("v1"));

test("one that Envoy refuses stops at the first, which goes back to the stable one", () => expectRefusal());

describe("with a worker killed before and after every write", () => {
  const expectKillsAt = ({ kills }, ...writes) => {
    for (const write of writes) expect([...kills.keys()]).toContainEqual(expect.stringMatching(write));
  };

  test("a good revision reaches all in waves", LONG, async () => {
    const killer = killingAtEveryWrite();
    await expectToReachAllInWaves("v2", { killer });
    expectKillsAt(killer, /^step: table .*"complete"/, /^step: table .* clusters third/, /^step: queue/);
    expectKillsAt(
      killer,
      /^third .* cluster .*fleet-policies/,
      /^third .* cluster .*gw-wakegate/,
      /^third .*standings/,
    );
  });

  test("a bad one stops at the first, and is rolled back", LONG, async () => {
    const killer = killingAtEveryWrite();
    await expectRefusal({ killer });
    expectKillsAt(killer, /^step: table .*"halted"/, /^canary told to withdraw: cluster .*gw-wakegate/);
  });

  test("and so does one that makes requests fail", LONG, () => expectRiseIn5xx({ killer: killingAtEveryWrite() }));
});

test("with one worker killed and the queue lost, at each write in turn, both end the same", LONG, async () => {
  const ways = [(options, at) => expectToReachAllInWaves(`at-${at}`, options), expectRefusal];
  for (const expectOutcome of ways) {
    for (let at = sized(7, 0), writes = at + 1; at < writes; at += sized(1000, 1)) {
      const killer = killingOnce(at);
      await expectOutcome({ killer }, at);
      writes = killer.writes;
      expect(writes).toBeGreaterThan(20);
    }
  }
});

test("after the table is lost, `serve` shows what two clusters and an agent keep, replaces it and deletes it", async () => {
  const serving = await serveFleet(store, await store.newTable());
  onTestFinished(serving.stop);
  const { api } = serving;
  const path = "/v1/fleet/policies/baseline";
  const until = (fields) => eventually(async () => expect(await api("GET", path)).toMatchObject(fields));
  for (const { name, labels, kubeconfig } of members.slice(0, 2)) {
    expect((await api("POST", "/v1/clusters", { name, labels, kubeconfig: kubeconfig() })).status).toBe(201);
  }
  const { connection, name, labels } = members[2];
  await addAgent(serving, connection, { name, labels });
  await until({ body: { phase: "unknown", counts: { kept: 3 } } });
  await allGet(stable);

  const policy = policyDocument({ ...marking("served"), soakSeconds: 0 });
  const { body: diff } = await api("POST", "/v1/clusters/second/fleet-diff", { policy });
  expect(JSON.stringify(diff.traffic)).toContain("x-fleet");
  await api("PUT", path, policy);
  await until({ body: { phase: "complete", isSettled: true, counts: { current: 3 } } });
  await allGet("served");
  await api("DELETE", path);
  await allGet(200);
  await until({ status: 404 });
});
