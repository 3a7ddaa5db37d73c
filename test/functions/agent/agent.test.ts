import { describe, expect, onTestFinished, test } from "vitest";
import { startAgent } from "../../../functions/agent/agent.ts";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import { eventually, gateway, pathTo, reply, route, usePasses } from "../../support/passes.ts";
import { SYSTEM } from "./pod.ts";

const rig = usePasses({ crds: "standard" });
const STATE = `/api/v1/${SYSTEM}/secrets/wakegate-agent-state`;
const NEVER = new Promise(() => undefined);
let shop;

const isServed = (name) =>
  eventually(async () => expect((await rig.get("httproutes", shop, name)).status?.parents).toHaveLength(1));

function start({ stay = false, uplink, intercept, timing } = {}) {
  const [requests, logs] = [[], []];
  const log = (fields, msg) => logs.push({ ...fields, msg });
  const logger = { debug: () => undefined, info: log, warn: log, error: log };
  const stopping = new AbortController();
  const context = rig.context({ requests, intercept, logger, timing: { quietMs: 200, ...timing } });
  const agent = startAgent({ context, stay, stop: stopping.signal, openUplink: uplink && (() => uplink) });
  const stop = () => {
    stopping.abort();
    return agent.ended;
  };
  onTestFinished(() => stopping.abort());
  const passes = () => logs.filter(({ msg }) => msg === "pass ended");
  const watching = () => eventually(() => expect(passes().at(-1)).toMatchObject({ writes: 0 }));
  const writes = () => requests.filter(({ method }) => method !== "GET");
  return { ...agent, stop, logs, requests, passes, watching, writes };
}

/** A fleet that says what the test sets, and keeps what it is told. */
function scriptedFleet(said = {}) {
  const briefing = { isPaused: false, isRung: false, resyncMs: 60_000, pollInMs: 100, ...said };
  const brief = async () => {
    const current = { ...briefing };
    briefing.isRung = false;
    return current;
  };
  const uplink = {
    briefing,
    reports: [],
    checkIn: brief,
    poll: brief,
    report: async (pass) => void uplink.reports.push(pass),
    answerQuestions: async () => undefined,
  };
  return uplink;
}

describe("staying", () => {
  test("it serves what is there, and then each change without waiting for a resync", async () => {
    shop = await rig.newShop();
    const agent = start({ stay: true });
    expect(agent.isReady()).toBe(false);
    await agent.watching();
    await isServed("home");
    await rig.cluster.apply(route(shop, "later"));
    await isServed("later");
    await eventually(() => expect(agent.passes()).toContainEqual(expect.objectContaining({ trigger: "ring" })));
    await rig.cluster.request("DELETE", pathTo("services", shop, "gw-wakegate"));
    await eventually(() => rig.get("services", shop, "gw-wakegate"));
    expect([agent.isReady(), agent.isLive(), await agent.stop()]).toEqual([true, true, true]);
  });

  test("it finds its way back after the API server was away, and catches up", async () => {
    let isAway = false;
    const intercept = (_request, send) => (isAway ? reply(503, { message: "away" }) : send());
    const agent = start({ stay: true, intercept, uplink: scriptedFleet({ resyncMs: 300 }) });
    await agent.watching();
    isAway = true;
    await eventually(() => expect(agent.logs).toContainEqual(expect.objectContaining({ msg: "pass failed" })));
    await rig.cluster.apply(route(shop, "meanwhile"));
    expect(agent.isLive()).toBe(true);
    isAway = false;
    await isServed("meanwhile");
    expect(await agent.stop()).toBe(true);
  });

  test("a fleet that hangs holds up no pass, and then gets their writes in one report", async () => {
    const fleet = scriptedFleet();
    const { promise: recovered, resolve: recover } = Promise.withResolvers();
    const { report } = fleet;
    Object.assign(fleet, { poll: () => NEVER, report: (pass) => recovered.then(() => report(pass)) });
    const agent = start({ stay: true, uplink: fleet });
    for (const name of ["one", "two"]) {
      await agent.watching();
      const before = agent.passes().length;
      await rig.cluster.apply(route(shop, name));
      await isServed(name);
      await eventually(() => expect(agent.passes().length).toBeGreaterThan(before));
    }
    await agent.watching();
    recover();
    await agent.stop();
    expect(fleet.reports).toHaveLength(2);
    expect(fleet.reports[1].report.changes.map(({ object }) => object)).toEqual(
      expect.arrayContaining([`HTTPRoute/${shop}/one`, `HTTPRoute/${shop}/two`]),
    );
  });

  test("it obeys a pause, its end, and a ring", async () => {
    const fleet = scriptedFleet();
    const agent = start({ stay: true, uplink: fleet });
    // A second pass follows the first at once, and would log and write its state after a pause that interrupted it.
    await eventually(() => expect(agent.passes().length).toBeGreaterThan(1));
    await agent.watching();
    fleet.briefing.isPaused = true;
    await eventually(() => expect(agent.logs.at(-1).msg).toBe("paused by the fleet"));
    const sent = agent.requests.length;
    await rig.cluster.apply(route(shop, "held"));
    let polls = 0;
    fleet.answerQuestions = async () => void polls++;
    await eventually(() => expect(polls).toBeGreaterThan(3));
    expect(agent.requests).toHaveLength(sent);

    fleet.briefing.isPaused = false;
    await isServed("held");
    await eventually(() => expect(agent.passes().at(-2).writes).toBeGreaterThan(0));
    await agent.watching();
    fleet.briefing.isRung = true;
    await eventually(() => expect(agent.passes().at(-1)).toMatchObject({ trigger: "ring", writes: 0 }));
    await agent.stop();
  });
});

test("two agents and a pass from outside, all at once, leave what one would and then write nothing", async () => {
  const agents = [start({ stay: true }), start({ stay: true })];
  const names = ["a", "b", "c", "d"];
  for (const name of names) {
    await rig.cluster.apply([gateway(shop, name), route(shop, name, "web", { parentRefs: [{ name }] })]);
  }
  await Promise.all([rig.pass(), ...names.map(isServed)]);
  for (const name of names) await rig.cluster.request("DELETE", pathTo("gateways", shop, name));
  await rig.cluster.apply(route(shop, "last"));
  await isServed("last");
  const proxies = async () => (await rig.cluster.request("GET", `/apis/apps/v1/namespaces/${shop}/deployments`)).items;
  await eventually(async () => expect((await proxies()).map(({ metadata }) => metadata.name)).toEqual(["gw-wakegate"]));
  // An agent that is still at work has logged only its earlier passes.
  const parentsOf = async (name) => (await rig.get("httproutes", shop, name)).status.parents;
  await eventually(async () => expect(await Promise.all(names.map(parentsOf))).toEqual(names.map(() => [])));
  await Promise.all(agents.map((agent) => agent.watching()));
  await Promise.all(agents.map((agent) => agent.stop()));
  expect(agents.flatMap(({ logs }) => logs).filter(({ msg }) => msg === "pass failed")).toEqual([]);
  // It starts from whichever state was saved last.
  const next = start();
  await next.ended;
  expect(next.passes()).toMatchObject([{ writes: 0, failures: 0 }]);
});

describe("a run of the CronJob", () => {
  test("that has nothing to do writes nothing, and tells no Event again once that has expired", async () => {
    const { items } = await rig.cluster.request("GET", `/api/v1/namespaces/${shop}/events`);
    expect(items.map(({ reason }) => reason)).toContain("NoReadyEndpoints");
    await rig.cluster.request("DELETE", `/api/v1/namespaces/${shop}/events`);
    const agent = start({ timing: { endpointCheckMs: 1 } });
    expect(await agent.ended).toBe(true);
    expect([agent.passes().length, agent.writes()]).toEqual([1, []]);
  });

  test("replaces a state that was spoiled", async () => {
    await rig.cluster.request("PATCH", STATE, { data: { "json.gz": btoa("spoiled") } });
    expect(await start().ended).toBe(true);
    expect(atob((await rig.cluster.request("GET", STATE)).data["json.gz"])).not.toBe("spoiled");
  });

  test("waits for a Secret that a new change needs", async () => {
    const tls = { name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name: "cert" }] } };
    const { listeners } = gateway(shop).spec;
    await rig.cluster.apply(gateway(shop, "gw", { listeners: [...listeners, tls] }));
    const agent = start();
    await eventually(() => expect(agent.passes().at(-1)?.waitingFor).toEqual([`Secret/${shop}/cert`]));
    await rig.cluster.apply(tlsSecret("cert", await keyPair("shop.test"), shop));
    await eventually(() => expect(agent.passes().at(-1).waitingFor).toEqual([]));
    await agent.stop();
  });

  test("does not wait for a proxy or a Secret that an earlier run was already waiting for", async () => {
    await rig.cluster.request("DELETE", pathTo("secrets", shop, "cert"));
    const earlier = start();
    await earlier.watching();
    await earlier.stop();
    const agent = start();
    expect(await agent.ended).toBe(true);
    expect(agent.passes()).toMatchObject([{ writes: 0, waitingFor: [`Secret/${shop}/cert`] }]);
  });

  test("runs no pass while it is paused, and still answers questions", async () => {
    const fleet = scriptedFleet({ isPaused: true });
    const subjects = [];
    fleet.answerQuestions = async (subject) => void subjects.push(subject);
    await rig.cluster.apply(route(shop, "paused"));
    const agent = start({ uplink: fleet });
    expect([await agent.ended, agent.writes(), fleet.reports]).toEqual([true, [], []]);
    expect(subjects[0].lastApplied.objects.size).toBeGreaterThan(0);
  });

  test("fails if it cannot read the cluster, and tells the fleet why", async () => {
    const fleet = scriptedFleet();
    const intercept = ({ path }, send) => (path === "/api/v1/services" ? reply(403, { message: "no" }) : send());
    const agent = start({ uplink: fleet, intercept });
    await eventually(() => expect(fleet.reports[0]?.error).toMatch(/services.*403/));
    expect([await agent.stop(), agent.isReady(), agent.writes()]).toEqual([false, false, []]);
  });
});
