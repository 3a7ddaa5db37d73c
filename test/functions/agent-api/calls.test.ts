import { gzipSync } from "node:zlib";
import { Hono } from "hono";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { startHttpServer } from "../../../cli/serve/http-server.ts";
import { createLogger } from "../../../cli/terminal/logger.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { updateCluster } from "../../../core/store/clusters.ts";
import { acquire, readLock } from "../../../core/store/lock.ts";
import { getStanding } from "../../../core/store/standings.ts";
import { CALLS, callPath, LIMITS } from "../../../functions/agent-api/protocol.ts";
import { createApp } from "../../../functions/app.ts";
import { hashSecret, newSecret } from "../../../functions/doorbell/secret.ts";
import { schedule } from "../../../functions/schedule.ts";
import { keyringFrom, tokensFrom } from "../../../functions/services/environment.ts";
import { ADMIN_TOKEN, fleetEnv, READ_TOKEN } from "../../support/fleet.ts";
import { eventually } from "../../support/passes.ts";
import { itemsOf, repeatEveryCommand, storeWrites, useStore } from "../../support/store.ts";
import { COUNTS, endedPass, testUplink, WRITE } from "../../support/uplink.ts";

const store = useStore();
const MINUTE = 60_000;
const OFFLINE = { settings: DEFAULT_SETTINGS, now: Date.now };
const OFFER = {
  namespace: "shop",
  name: "api",
  consumerNamespace: "shop",
  target: { address: "192.0.2.7", host: "api.example.com", port: 80, tls: false },
};
const RECORD = { lastPass: { at: 1, durationMs: 1, writes: 0, succeeded: true } };
/** The functions, over HTTP on loopback, with a table of the test's own and a clock that it moves. */
let fleet;

beforeEach(async () => {
  const [table, env, server] = [await store.newTable(), fleetEnv(), await startHttpServer("127.0.0.1", 0)];
  const [jobs, passes, measured, calls] = [[], [], [], []];
  fleet = { table, url: server.url, skewMs: 0, jobs, passes, measured, calls, outage: undefined };
  fleet.services = {
    table,
    queue: { send: async (messages) => void jobs.push(...messages.map(({ job }) => job)) },
    metrics: { pass: (pass) => passes.push(pass), fleet: (health) => measured.push(health) },
    logger: createLogger("silent"),
    now: () => Date.now() + fleet.skewMs,
    keyring: keyringFrom(env),
    tokens: tokensFrom(env),
    controllerName: DEFAULT_SETTINGS.controllerName,
  };
  const front = new Hono().use("/agent/*", (c, next) => {
    calls.push(c.req.path.split("/").at(-1));
    return fleet.outage ? fleet.outage(c, next) : next();
  });
  server.serve(front.route("/", createApp(fleet.services)));
  return server.close;
});

const DOWN = (c) => c.text("Bad Gateway", 502);

async function call(method, path, body?, token = ADMIN_TOKEN, headers = {}) {
  const reply = await fetch(fleet.url + path, {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  return { status: reply.status, body: await reply.json().catch(() => undefined) };
}

const info = async (name) => (await call("GET", `/v1/clusters/${name}`)).body;
const historyOf = async (name) => (await call("GET", `/v1/clusters/${name}/history`)).body.revisions;

/** Registers a cluster with an agent. Each `run` is a new process of that agent. */
async function add(name, { stay = false, ...settings } = {}) {
  const [id, token, kept] = [crypto.randomUUID(), newSecret(), { text: undefined, saves: 0 }];
  const agent = { clusterId: id, tokenHash: hashSecret(token), stay };
  expect(await call("POST", "/v1/clusters", { name, agent, ...settings })).toMatchObject({ status: 201 });
  return {
    id,
    token,
    kept,
    run: (options = {}) => testUplink({ url: fleet.url, clusterId: id, token, kept, ...options }),
    post: (what, body = {}, as = token) => call("POST", callPath(id, what), body, as),
    async newToken() {
      const next = newSecret();
      await call("PUT", `/v1/clusters/${name}/agent`, { ...agent, tokenHash: hashSecret(next) });
      return next;
    },
  };
}

describe("an agent's token", () => {
  test("opens its own cluster's calls, and no other cluster, id or admin route", async () => {
    const [east, west] = [await add("east"), await add("west")];
    expect((await east.post("check-in")).status).toBe(200);
    const before = await itemsOf(fleet.table);
    for (const what of CALLS) {
      const refusal = await west.post(what, {}, east.token);
      expect(refusal.status).toBe(401);
      expect(await call("POST", callPath(crypto.randomUUID(), what), {}, east.token)).toEqual(refusal);
      for (const other of [ADMIN_TOKEN, READ_TOKEN, hashSecret(east.token), ""])
        expect(await east.post(what, {}, other)).toEqual(refusal);
    }
    const { paths } = (await call("GET", "/v1/openapi.json")).body;
    expect(Object.keys(paths)).toContain("/v1/clusters/{name}/agent");
    for (const [path, methods] of Object.entries(paths)) {
      for (const method of Object.keys(methods)) {
        const reply = await call(method.toUpperCase(), path.replace(/\{\w+\}/g, "east"), undefined, east.token);
        expect([path, reply.status]).toEqual([path, 401]);
      }
    }
    expect(await itemsOf(fleet.table)).toEqual(before);
    expect(JSON.stringify(before)).toContain(hashSecret(east.token));
    expect(JSON.stringify(before)).not.toContain(east.token);
    expect(JSON.stringify(await info("east"))).not.toContain(hashSecret(east.token));
  });

  test("stays good after a rotation until the new one is used, also through rotations that failed", async () => {
    const east = await add("east");
    const statusWith = async (token) => (await east.post("check-in", {}, token)).status;
    await statusWith(east.token);
    const unused = [];
    for (let count = 0; count < 5; count++) unused.push(await east.newToken());
    expect([await statusWith(east.token), await statusWith(unused[0])]).toEqual([200, 401]);
    expect((await info("east")).agent.tokenUsedAt).toBeUndefined();
    expect(await statusWith(unused[4])).toBe(200);
    expect([await statusWith(east.token), await statusWith(unused[3])]).toEqual([401, 401]);
    expect((await info("east")).agent.tokenUsedAt).toBeDefined();
  });

  test("is not given to another cluster's id, nor with a credential or a doorbell", async () => {
    const east = await add("east");
    const agent = { clusterId: east.id, tokenHash: hashSecret("x"), stay: false };
    const other = { ...agent, clusterId: "other" };
    const refusals = [
      await call("PUT", "/v1/clusters/east/agent", other),
      await call("POST", "/v1/clusters", { name: "twin", agent }),
      await call("POST", "/v1/clusters", { name: "both", agent: other, kubeconfig: "{}" }),
      await call("POST", "/v1/clusters", { name: "neither" }),
      await call("POST", "/v1/clusters", { name: "odd", agent: { ...agent, clusterId: `${east.id}#lock` } }),
      await call("PATCH", "/v1/clusters/east", { doorbellHash: hashSecret("x") }),
      await call("PATCH", "/v1/clusters/east", { resyncSeconds: 5 }),
    ];
    expect(refusals.map(({ status }) => status)).toEqual([409, 409, 400, 400, 400, 400, 400]);
    expect((await call("GET", "/v1/clusters")).body.clusters).toHaveLength(1);
  });
});

describe("a report", () => {
  test("shows as a worker's pass does, by the functions' clock", async () => {
    const east = await add("east");
    expect(await info("east")).toMatchObject({ credentials: "none", resyncSeconds: 60, status: { health: "pending" } });
    const year = 365 * 86_400_000;
    const run = east.run({ now: () => Date.now() + year });
    const versions = { manifests: 2, envoy: ["v1.40.0"] };
    await run.report(endedPass({ changes: [WRITE], versions, awaitsUpgrade: ["A right."] }));
    const { status, agent } = await info("east");
    expect(status).toMatchObject({ health: "healthy", counts: COUNTS, versions, awaitsUpgrade: ["A right."] });
    for (const at of [status.lastPass.at, status.lastSuccessAt, agent.lastCallAt])
      expect(Date.parse(at)).toBeLessThanOrEqual(Date.now());

    for (const _ of [1, 2]) await east.run().report(endedPass({ counts: undefined }, { error: "GET /api: 503 away" }));
    expect((await info("east")).status).toMatchObject({
      health: "failing",
      counts: COUNTS,
      lastSuccessAt: status.lastSuccessAt,
      lastError: { message: "GET /api: 503 away" },
    });
    expect(await historyOf("east")).toMatchObject([
      { revision: 2, result: "failed" },
      { revision: 1, written: [WRITE] },
    ]);
    expect(fleet.passes.map(({ cluster, result, failed }) => [cluster, result, failed]).slice(0, 2)).toEqual([
      ["east", "finished", false],
      ["east", "failed", true],
    ]);
  });

  test("of an idle run costs two calls and two writes, and a poll two reads", async () => {
    const east = await add("east");
    async function visit() {
      const run = east.run();
      await run.checkIn();
      await run.fleet.orders();
      await run.links.publish(new Map());
      await run.report(endedPass());
      await run.answerQuestions(OFFLINE);
      return run;
    }
    await visit();
    fleet.skewMs = 2 * MINUTE;
    for (const list of [fleet.calls, fleet.table.commands]) list.length = 0;
    const run = await visit();
    expect([fleet.calls, storeWrites(fleet.table).length, east.kept.saves]).toEqual([["check-in", "report"], 2, 0]);
    fleet.table.commands.length = 0;
    await run.poll();
    expect(fleet.table.commands).toEqual(["GetItem", "GetItem"]);
  });

  const draft = { at: "2026-01-01T00:00:00Z", trigger: "ring", durationMs: 1, result: "succeeded", writes: 1 };
  const DRAFT = { ...draft, written: [WRITE], errorCount: 0, errors: [] };
  test.each([
    ["that is no JSON", "{", 400],
    ["without a pass", { record: {} }, 400],
    ["with a long error", { record: { ...RECORD, lastError: { at: 1, message: "x".repeat(9_000) } } }, 400],
    ["with too many entries", { drafts: Array(LIMITS.drafts + 1).fill(DRAFT) }, 400],
    ["with an entry of no time", { drafts: [{ ...DRAFT, at: "never" }] }, 400],
    ["with too many offers", { offers: [["west", Array(4_000).fill(OFFER)]] }, 400],
    ["that is too large", { padding: "x".repeat(LIMITS.bodyBytes) }, 413],
  ])("%s is refused, and nothing is stored", async (_name, change, status) => {
    const east = await add("east");
    await east.post("check-in");
    const before = await itemsOf(fleet.table);
    const body = typeof change === "string" ? change : { record: RECORD, drafts: [], ...change };
    expect(await east.post("report", body)).toEqual({ status, body: { message: expect.any(String) } });
    expect(await itemsOf(fleet.table)).toEqual(before);
  });

  test("cannot take the lock, spoil the list with a time, or unpack without end", async () => {
    const east = await add("east");
    const record = { lastPass: { ...RECORD.lastPass, at: 1e99 }, lastSuccessAt: 1e99, holder: "me", expiresAt: 1e15 };
    const content = gzipSync(Buffer.alloc(LIMITS.contentBytes + 1, " ")).toString("base64");
    expect((await east.post("report", { record, drafts: [DRAFT], content, later: "field" })).status).toBe(200);
    expect((await call("GET", "/v1/clusters")).body.clusters).toMatchObject([{ status: { running: false } }]);
    expect(await historyOf("east")).toMatchObject([{ revision: 1, causeCount: 0 }]);
  });

  test("in a version that the functions lack is told which they have", async () => {
    const { id, token } = await add("east");
    const { status, body } = await call("POST", `/agent/v2/clusters/${id}/report`, {}, token);
    expect([status, body.message]).toEqual([404, expect.stringContaining("speak v1")]);
  });
});

test("the schedule queues no pass for it, and calls it stale once it is silent", async () => {
  const east = await add("east", { stay: true, resyncSeconds: 86_400 });
  await east.run().report(endedPass());
  fleet.jobs.length = 0;
  const tick = () => schedule(fleet.services, { from: 0, to: 86_400_000 });
  await tick();
  fleet.skewMs = 5 * MINUTE;
  await tick();
  expect([fleet.jobs, fleet.measured.map(({ overdue }) => overdue)]).toEqual([[], [0, 1]]);
  expect((await info("east")).status.health).toBe("stale");
  const { checks } = (await call("GET", "/v1/clusters/east/doctor")).body;
  expect(checks).toContainEqual(
    expect.objectContaining({ status: "failed", message: expect.stringContaining("The agent has not called since") }),
  );
  await east.run().poll();
  expect((await info("east")).status.health).toBe("healthy");
});

test("it hears of a resync once, fetches its orders, and reports its standing", async () => {
  const east = await add("east", { stay: true, resyncSeconds: 7 });
  const run = east.run();
  expect(await run.checkIn()).toEqual({ isPaused: false, isRung: false, resyncMs: 7_000, pollInMs: 5_000 });
  await updateCluster(fleet.table, east.id, () => ({
    orders: { baseline: { kind: "remove", id: "", issuedAt: 5, writtenAt: 5 } },
  }));
  await call("POST", "/v1/clusters/east/resync");
  expect([(await run.poll()).isRung, (await run.poll()).isRung]).toEqual([true, false]);
  expect(await run.fleet.orders()).toEqual([{ kind: "remove", name: "baseline", issuedAt: 5 }]);
  await run.fleet.report({ at: Date.now(), policies: [{ name: "baseline", obeyed: 5 }] });
  await run.report(endedPass());
  expect((await getStanding(fleet.table, east.id)).policies).toEqual([{ name: "baseline", obeyed: 5 }]);
});

test("offers reach the named cluster of the group, ring it, and outlast the fleet", async () => {
  const [east, west] = [await add("east", { group: "eu" }), await add("west", { group: "eu" })];
  const [north, apart] = [await add("north", { group: "eu" }), await add("apart", { group: "us" })];
  const [provider, consumer] = [east.run(), west.run()];
  await consumer.checkIn();
  await provider.links.publish(new Map(["west", "apart"].map((name) => [name, [OFFER]])));
  await provider.report(endedPass());
  expect((await consumer.poll()).isRung).toBe(true);
  expect(await consumer.links.read("east")).toEqual([OFFER]);
  for (const other of [north, apart]) expect(await other.run().links.read("east")).not.toContainEqual(OFFER);

  fleet.calls.length = 0;
  const later = west.run();
  await later.checkIn();
  expect([await later.links.read("east"), fleet.calls]).toEqual([[OFFER], ["check-in"]]);
  fleet.outage = DOWN;
  expect(await west.run().links.read("east")).toEqual([OFFER]);
  fleet.outage = undefined;
  await call("DELETE", "/v1/clusters/west");
  expect(await west.run().links.read("east")).toEqual([OFFER]);
});

describe("without its fleet", () => {
  const TROUBLES = {
    down: () => Object.assign(fleet, { outage: DOWN }),
    "not Wakegate": () => Object.assign(fleet, { outage: (c) => c.json({ hello: "world" }) }),
    "without the cluster": () => call("DELETE", "/v1/clusters/east"),
  };

  test.each(Object.keys(TROUBLES).flatMap((trouble) => [true, false].map((paused) => [trouble, paused])))(
    "that is %s, an agent stays as it last heard (paused: %s)",
    async (trouble, paused) => {
      const east = await add("east");
      await call("PATCH", "/v1/clusters/east", { paused });
      await east.run().checkIn();
      await TROUBLES[trouble]();
      const run = east.run();
      expect([(await run.checkIn()).isPaused, await run.fleet.orders()]).toEqual([paused, []]);
      await run.report(endedPass());
      expect(run.logs).toHaveLength(1);
      expect(JSON.stringify([run.logs, east.kept])).not.toContain(east.token);
    },
  );

  test("a pass waits for one that hangs only once", async () => {
    const run = (await add("east")).run();
    const released = Promise.withResolvers();
    onTestFinished(() => released.resolve(new Response()));
    fleet.outage = () => released.promise;
    expect((await run.checkIn()).isPaused).toBe(false);
    await Promise.all([run.fleet.orders(), run.links.read("west"), run.links.read("north")]);
    expect(fleet.calls).toEqual(["check-in"]);
  });

  test("its history arrives later, and once, even if a reply is lost", async () => {
    const east = await add("east");
    const write = (object) => east.run().report(endedPass({ changes: [{ ...WRITE, object }] }));
    fleet.outage = DOWN;
    await write("first");
    fleet.outage = async (c, next) => {
      await next();
      c.res = DOWN(c);
    };
    await write("second");
    fleet.outage = undefined;
    repeatEveryCommand(fleet.table);
    await write("third");
    await east.run().report(endedPass());
    expect((await historyOf("east")).map(({ written }) => written[0].object)).toEqual(["third", "second", "first"]);
  });
});

test("a cluster with an agent is pausing until the agent has heard, and again after the next pause", async () => {
  const run = (await add("east", { stay: true })).run();
  const pause = async (paused) => (await call("PATCH", "/v1/clusters/east", { paused })).body.status.pausing;
  for (const _round of [1, 2]) {
    expect([await pause(false), await pause(true)]).toEqual([undefined, true]);
    fleet.skewMs += MINUTE;
    // A report's reply does not end the pass that follows it.
    await run.report(endedPass());
    fleet.skewMs += MINUTE;
    expect((await info("east")).status).toMatchObject({ health: "paused", pausing: true });
    await run.poll();
    fleet.skewMs += MINUTE;
    expect([(await info("east")).status.pausing, await pause(true)]).toEqual([undefined, undefined]);
  }
});

test("an agent that is too old to tell what waits still has its answer marked as perhaps not live", async () => {
  const east = await add("east");
  await call("PATCH", "/v1/clusters/east", { paused: true });
  const headers = { "wakegate-ticket": crypto.randomUUID() };
  const ask = () => call("GET", "/v1/clusters/east/topology", undefined, READ_TOKEN, headers);
  await ask();
  const [{ id }] = (await east.post("check-in")).body.questions;
  await east.post("answer", { id, reply: { answer: { gateways: [], routes: [], problems: [] } } });
  expect((await ask()).body.waiting).toEqual({
    message: expect.stringMatching(/may include changes that are not live/),
  });
});

test("an agent that relieves the workers waits until their last pass has ended", async () => {
  const east = await add("east");
  const holder = { clusterId: east.id, token: "worker", fence: 1 };
  await acquire(fleet.table, holder, await readLock(fleet.table, east.id), Date.now(), Date.now() + MINUTE);
  const run = east.run();
  expect((await run.checkIn()).isPaused).toBe(true);
  fleet.skewMs = 2 * MINUTE;
  expect(await run.poll()).toMatchObject({ isPaused: false, isRung: true });
});

describe("a question", () => {
  const newAsker = () => {
    const headers = { "wakegate-ticket": crypto.randomUUID() };
    return () => call("POST", "/v1/clusters/east/diff", { files: [] }, READ_TOKEN, headers);
  };
  const questions = async (cluster) => (await cluster.post("check-in")).body.questions;
  const NO_DIFF = { differs: false, traffic: [], problems: [], writes: [] };

  test("with a ticket is asked once, gets 202 until its answer is there, and leaves nothing", async () => {
    const east = await add("east");
    const ask = newAsker();
    const waiting = { status: 202, body: { waitingFor: "the agent of east, which calls once a minute" } };
    expect([await ask(), await ask(), await questions(east)]).toEqual([waiting, waiting, [expect.anything()]]);
    const run = east.run();
    expect((await run.checkIn()).pollInMs).toBe(1_000);
    await run.answerQuestions(OFFLINE);
    expect(await questions(east)).toEqual([]);
    // This agent has no cluster, and says so as a worker would.
    expect(await ask()).toEqual({ status: 422, body: { error: expect.stringContaining("compared with") } });
    expect(JSON.stringify(await itemsOf(fleet.table))).not.toContain("question#");
  });

  test("is answered only by its own cluster, and only in the API's form", async () => {
    const [east, west] = [await add("east"), await add("west")];
    const ask = newAsker();
    await ask();
    const [{ id }] = await questions(east);
    expect(await questions(west)).toEqual([]);
    await west.post("answer", { id, reply: { answer: NO_DIFF } });
    expect((await ask()).status).toBe(202);
    const huge = {
      ...NO_DIFF,
      writes: [{ object: Array.from({ length: 20_000 }, newSecret).join(), action: "create", fields: [] }],
    };
    expect((await east.post("answer", { id, reply: { answer: huge } })).status).toBe(413);
    await east.post("answer", { id, reply: { answer: { differs: "<b>" } } });
    expect(await ask()).toEqual({ status: 502, body: { error: expect.stringContaining("not of the form") } });
  });

  test("ends after three minutes, and only so many wait", async () => {
    const east = await add("east");
    const askers = Array.from({ length: 17 }, () => newAsker());
    const statuses = [];
    for (const ask of askers) statuses.push((await ask()).status);
    expect(statuses).toEqual([...Array(16).fill(202), 429]);
    fleet.skewMs = 3 * MINUTE + 1;
    expect(await questions(east)).toEqual([]);
    expect(await askers[0]()).toEqual({ status: 504, body: { error: expect.stringContaining("within 180 s") } });
    expect((await askers[16]()).status).toBe(202);
    expect(JSON.stringify(await itemsOf(fleet.table)).match(/question#/g)).toHaveLength(1);
  });

  test("without a ticket is answered if the agent calls in time, and is otherwise told why not", async () => {
    const east = await add("east");
    const ask = () => call("POST", "/v1/clusters/east/diff", { files: [] });
    const untilAsked = () => eventually(async () => expect(await questions(east)).toHaveLength(1));
    const answered = ask();
    await untilAsked();
    await east.post("answer", { id: (await questions(east))[0].id, reply: { answer: NO_DIFF } });
    expect(await answered).toMatchObject({ status: 200, body: NO_DIFF });
    const late = ask();
    await untilAsked();
    fleet.skewMs = MINUTE;
    expect(await late).toEqual({ status: 504, body: { error: expect.stringMatching(/once a minute; upgrade/) } });
  });
});
