import { BatchWriteItemCommand } from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { beforeEach, describe, expect, test } from "vitest";
import { createLogger } from "../../../cli/terminal/logger.ts";
import { addCluster, getCluster } from "../../../core/store/clusters.ts";
import { readLock } from "../../../core/store/lock.ts";
import { hashSecret } from "../../../functions/doorbell/secret.ts";
import { fleetOf } from "../../../functions/rollout/fleet.ts";
import { moveRollouts } from "../../../functions/rollout/step.ts";
import { schedule } from "../../../functions/schedule.ts";
import { marking, policyApi, policyDocument } from "../../support/fleet-policies.ts";
import { itemsOf, liftDeadlines, storeWrites, useStore } from "../../support/store.ts";

// The admin API, the schedule and the worker's step on a table. The tests report in the clusters' place.

const store = useStore();
const PROD = { env: "prod" };
let services;
let api;
let queued;
let clock;

const documentOf = (mark, spec = {}, name = "baseline") =>
  policyDocument({ selector: "env=prod", soakSeconds: 0, ...marking(mark), ...spec }, name);
const apply = (...args) => api("PUT", `/${documentOf(...args).metadata.name}`, documentOf(...args));
const status = async () => (await api("GET", "/baseline")).body;
const refusal = (status, words) => ({ status, body: { error: expect.stringContaining(words) } });
const ordersOf = (id) => fleetOf(services, id).orders();

async function storedItems(prefix) {
  const items = await itemsOf(services.table);
  return items.map((item) => unmarshall(item)).filter(({ pk }) => pk.startsWith(prefix));
}

async function obey(id, faults = []) {
  const policies = (await ordersOf(id)).map(({ name, issuedAt, policy, isOnTrial }) => ({
    name,
    obeyed: issuedAt,
    holds: policy && { revision: policy.revision, id: policy.id },
    findings: isOnTrial ? { faults } : undefined,
  }));
  await fleetOf(services, id).report({ at: clock, policies }, () => {});
}

async function run(faults = []) {
  for (let steps = 0; steps < 3; steps++) {
    await moveRollouts(services);
    await obey("east", faults);
    clock += 10_000;
  }
}

async function rollOut(...args) {
  await apply(...args);
  await run();
}

/** Runs `between` once, at the next write of a rollout. With `isRepeated` that has been stored, and is sent again. */
function interpose(between, { isRepeated = false } = {}) {
  let isDone = false;
  const middleware = (next) => async (args) => {
    if (isDone || args.input.Item?.pk.S !== "policies") return next(args);
    isDone = true;
    if (isRepeated) await next(args);
    await between();
    return next(args);
  };
  services.table.client.middlewareStack.add(middleware, { step: "initialize" });
}

beforeEach(async () => {
  [queued, clock] = [[], Date.UTC(2030, 0, 1)];
  const queue = { send: async (messages) => void queued.push(...messages) };
  services = { table: await store.newTable(), queue, logger: createLogger("silent"), now: () => clock };
  api = policyApi(services);
  await addCluster(services.table, { id: "east", name: "east", labels: PROD, resyncSeconds: 60 }, 0);
  await addCluster(services.table, { id: "dev", name: "dev", resyncSeconds: 60 }, 0);
});

describe("a document", () => {
  const good = documentOf("v1");
  const withSpec = (spec) => documentOf("v1", spec);
  test.each([
    ["is no JSON", "{", "JSON"],
    ["is a list", [good], "body: Invalid input: expected object"],
    ["is of another kind", { ...good, kind: "RoutePolicy" }, 'kind: Invalid input: expected "FleetPolicy"'],
    ["has another name", documentOf("v1", {}, "other"), "named other, and the path says baseline"],
    ["has a namespace", { ...good, metadata: { name: "baseline", namespace: "a" } }, '"namespace"'],
    ["has a misspelt field", withSpec({ wave: [] }), 'spec: Unrecognized key: "wave"'],
    ["sets nothing", policyDocument({ enforced: {} }), "It sets nothing"],
    ["has a bad selector", withSpec({ selector: "env in (a)" }), "spec.selector: Use key=value"],
    ["has an empty selector", withSpec({ selector: "" }), "spec.selector: Use key=value"],
    ["has a wave of both sorts", withSpec({ waves: [{ selector: "a", percent: 5 }] }), "spec.waves.0: A wave has"],
    ["has a wave of 0%", withSpec({ waves: [{ percent: 0 }] }), "spec.waves.0.percent"],
    ["has 21 waves", withSpec({ waves: Array(21).fill({ percent: 1 }) }), "<=20"],
    ["has a soak in words", withSpec({ soakSeconds: "5m" }), "spec.soakSeconds"],
    ["has a misspelt guard", withSpec({ enforced: { adresses: {} } }), "adresses"],
    ["has a bad value", withSpec({ enforced: { addresses: { allow: ["office"] } } }), "spec.enforced.addresses"],
    ["would move proxies", withSpec({ profile: { mode: "Shared" } }), "spec.profile.mode: It would move proxies"],
    ["is too large", withSpec({ profile: { image: "x".repeat(64_000) } }), "under 64 KB"],
  ])("that %s is refused, and nothing is stored", async (_, body, words) => {
    expect(await api("PUT", "/baseline", body)).toEqual(refusal(400, words));
    expect(await api("POST", "/baseline/plan", body)).toEqual(refusal(400, words));
    expect([await storedItems("polic"), queued]).toEqual([[], []]);
  });

  test("is planned without a write, and applied once", async () => {
    const { body: plan } = await api("POST", "/baseline/plan", good, "read");
    expect(plan).toMatchObject({ isChange: true, revision: 1, waves: [{ clusters: ["east"] }] });
    expect(await storedItems("polic")).toEqual([]);
    expect((await apply("v1")).body).toMatchObject({ plan, status: { phase: "progressing", counts: { pending: 1 } } });
    expect((await apply("v1")).body.plan).toMatchObject({ isChange: false, revision: 1 });
    await run();
    expect((await api("GET", "")).body.policies).toMatchObject([{ name: "baseline", phase: "complete", stable: 1 }]);
    expect(await ordersOf("east")).toMatchObject([{ kind: "hold", policy: marking("v1"), isOnTrial: false }]);
    expect([await ordersOf("dev"), JSON.stringify(await status()).includes("x-fleet")]).toEqual([[], false]);
  });

  test("may be named like a property of every object", async () => {
    expect((await api("PATCH", "/v1/clusters/east", { labels: { constructor: "a" } })).status).toBe(200);
    await rollOut("v1", { selector: "constructor=a" }, "constructor");
    expect((await api("GET", "/constructor")).body.phase).toBe("complete");
  });

  test("is refused as a ninth policy, until one is deleted", async () => {
    for (let n = 1; n <= 8; n++) await apply("v1", {}, `p${n}`);
    expect(await apply("v1")).toEqual(refusal(409, "at most 8 policies"));
    expect((await apply("v2", {}, "p1")).status).toBe(200);
    await api("DELETE", "/p1");
    expect((await apply("v1")).status).toBe(200);
  });

  test("can still be changed when two applies at once have made it a ninth", async () => {
    for (let n = 1; n <= 7; n++) await apply("v1", {}, `p${n}`);
    interpose(() => apply("v1", {}, "p8"));
    await rollOut("v1");
    expect(await ordersOf("east")).toHaveLength(9);
    expect((await apply("v2")).status).toBe(200);
    expect(await apply("v1", {}, "p10")).toEqual(refusal(409, "at most 8 policies"));
  });
});

test("requests that make no sense say why", async () => {
  for (const [method, path] of [
    ["GET", "/baseline"],
    ["DELETE", "/baseline"],
    ["POST", "/baseline/rollback"],
  ]) {
    expect(await api(method, path)).toEqual(refusal(404, "no fleet policy is named baseline"));
  }
  expect(await api("GET", "/Base_line")).toEqual(refusal(400, "name: Use up to 63 lower-case"));
  expect(await api("POST", "/v1/clusters/east/fleet-diff", {})).toEqual(refusal(400, "either policy or remove"));
  expect(await api("POST", "/v1/clusters/none/fleet-diff", { remove: "a" })).toEqual(refusal(404, "no cluster"));
  await rollOut("v1");
  expect(await api("POST", "/baseline/rollback?revision=last")).toEqual(refusal(400, "revision: It must be a number"));
  expect(await api("POST", "/baseline/rollback?revision=2")).toEqual(
    refusal(409, "revision 1 of baseline is in force"),
  );
});

test("a read-only token changes nothing, and a limited one sees nothing", async () => {
  await rollOut("v1");
  const changes = [
    ["PUT", "/baseline", documentOf("v2")],
    ["DELETE", "/baseline"],
    ["POST", "/baseline/rollback"],
  ];
  for (const [method, path, body] of changes) {
    expect(await api(method, path, body, "read")).toEqual(refusal(403, "read-only"));
  }
  for (const [method, path, body] of [...changes, ["GET", ""], ["GET", "/baseline"]]) {
    expect(await api(method, path, body, "limited")).toEqual(refusal(403, "the whole fleet"));
  }
  expect((await api("GET", "/baseline", undefined, "read")).body).toMatchObject({ phase: "complete", revision: 1 });
});

describe("requests that cross", () => {
  test("different documents become revisions in turn, and the last is rolled out", async () => {
    const replies = await Promise.all(["a", "b", "c", "d"].map((mark) => apply(mark)));
    const numbers = replies.map(({ body }) => body.plan.revision);
    expect(numbers.toSorted()).toEqual([1, 2, 3, 4]);
    await run();
    const last = { revision: 4, ...marking("abcd"[numbers.indexOf(4)]) };
    expect(await ordersOf("east")).toMatchObject([{ policy: last }]);
    expect(await storedItems("policy#")).toHaveLength(4);
  });

  test("the same document becomes one", async () => {
    interpose(() => apply("v1"));
    expect((await apply("v1")).body.plan).toMatchObject({ isChange: false, revision: 1 });
    expect(await storedItems("policy#")).toHaveLength(1);
  });

  test("an apply whose write is repeated after another's does not undo that one", async () => {
    interpose(() => apply("v2"), { isRepeated: true });
    expect((await apply("v1")).body).toMatchObject({ plan: { isChange: true, revision: 1 }, status: { revision: 2 } });
  });

  test("two rollbacks take back one revision", async () => {
    for (const mark of ["v1", "v2"]) await rollOut(mark);
    interpose(() => api("POST", "/baseline/rollback"));
    expect(await api("POST", "/baseline/rollback")).toEqual(refusal(409, "revision 1 of baseline is in force"));
    expect((await status()).stable).toBe(1);
  });

  test("a step that an apply overtakes gives no order", async () => {
    await apply("v1");
    await moveRollouts(services);
    await obey("east");
    interpose(() => apply("v2"));
    await moveRollouts(services);
    expect(await ordersOf("east")).toMatchObject([{ isOnTrial: true }]);
    expect((await status()).history.map(({ outcome }) => outcome)).toEqual(["progressing", "superseded"]);
  });
});

test("a deleted policy leaves nothing in the table", async () => {
  for (const mark of ["v1", "v2"]) await rollOut(mark);
  expect(await api("DELETE", "/baseline")).toMatchObject({ status: 202, body: { phase: "deleting" } });
  await run();
  expect([await storedItems("polic"), (await getCluster(services.table, "east")).orders]).toEqual([[], undefined]);
  expect((await api("GET", "")).body).toEqual({ policies: [] });
});

test("a new cluster is registered with the stable revision, and an agent is rung without a message", async () => {
  await rollOut("v1");
  await apply("v2");
  const agent = { clusterId: crypto.randomUUID(), tokenHash: hashSecret("token"), stay: true };
  expect((await api("POST", "/v1/clusters", { name: "private", labels: PROD, agent })).status).toBe(201);
  expect(await ordersOf(agent.clusterId)).toMatchObject([{ policy: marking("v1"), isOnTrial: false }]);
  await obey(agent.clusterId);
  const { rings } = await readLock(services.table, agent.clusterId);
  queued.length = 0;
  await moveRollouts(services);
  expect(await ordersOf(agent.clusterId)).toMatchObject([{ policy: marking("v2"), isOnTrial: true }]);
  expect((await readLock(services.table, agent.clusterId)).rings).toBe(rings + 1);
  expect(queued).toEqual([{ job: { cluster: "east", trigger: "ring" } }]);
});

describe("the schedule", () => {
  /** The steps that it queues for the next minute. It has no right to write. */
  async function stepsQueued() {
    [queued.length, services.table.commands.length] = [0, 0];
    await schedule(services, { from: clock + 60_000, to: clock + 120_000 });
    expect(storeWrites(services.table)).toEqual([]);
    return queued.filter(({ job }) => job.rollouts).length;
  }

  test("queues steps while a revision is on trial, even if the admin API could not, and none at rest", async () => {
    expect(await stepsQueued()).toBe(0);
    const down = policyApi({ ...services, queue: { send: () => Promise.reject(new Error("down")) } });
    expect((await down("PUT", "/baseline", documentOf("v1"))).status).toBe(200);
    expect(await stepsQueued()).toBe(7);
    await run();
    expect(await stepsQueued()).toBe(0);
    await apply("bad");
    await run(["It broke."]);
    await apply("v1", { selector: "env=none" }, "waiting");
    expect([(await status()).phase, await stepsQueued()]).toEqual(["halted", 0]);
  });

  test("notices a change of labels", async () => {
    await rollOut("v1");
    await api("PATCH", "/v1/clusters/dev", { labels: PROD });
    expect(await stepsQueued()).toBe(7);
    await moveRollouts(services);
    await obey("dev");
    expect([(await status()).counts, await stepsQueued()]).toEqual([{ current: 2 }, 0]);
  });

  test("stops for a cluster that stays unreachable", async () => {
    await rollOut("v1");
    await api("DELETE", "/baseline");
    await moveRollouts(services);
    clock += 200_000;
    expect([(await status()).counts, await stepsQueued()]).toEqual([{ unreachable: 1 }, 0]);
  });
});

describe("DynamoDB's 400 KB for an item", () => {
  const longest = (text) => text.repeat(4096);

  test("holds a history of the longest documents", async () => {
    const selector = (n) => `env!=${n}`.padEnd(1024, "x");
    const waves = Array.from({ length: 20 }, (_, n) => ({ selector: selector(n) }));
    for (let n = 0; n < 22; n++) expect((await apply(`v${n}`, { selector: selector(n), waves })).status).toBe(200);
    await run(["€", "→", "≠", "∑"].map(longest));
    const { phase, history } = await status();
    expect([phase, history.length, (await storedItems("policy#")).length]).toEqual(["halted", 20, 20]);
  });

  test("holds the halt of 1,000 clusters that all fail", { timeout: 180_000 }, async () => {
    liftDeadlines();
    const { client, name } = services.table;
    await apply("v1");
    await moveRollouts(services);
    await obey("east", [longest("€")]);
    const originals = (await storedItems("")).filter(({ pk, sk }) => sk === "east" && pk !== "names");
    for (let n = 0; n < 999; n += 9) {
      const ids = Array.from({ length: 9 }, (_, more) => `c${n + more}`);
      const copies = ids.flatMap((id) => originals.map((item) => marshall({ ...item, sk: id, id, name: id })));
      await client.send(
        new BatchWriteItemCommand({ RequestItems: { [name]: copies.map((Item) => ({ PutRequest: { Item } })) } }),
      );
    }
    // A step that is frozen for this long leaves the orders to the next.
    interpose(() => (clock += 60_000));
    await moveRollouts(services);
    expect(await status()).toMatchObject({ phase: "halted", reason: expect.stringContaining("and 997 more failed") });
    expect(await ordersOf("c998")).toMatchObject([{ isOnTrial: true }]);
  });
});
