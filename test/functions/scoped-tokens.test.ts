import { beforeAll, expect, test } from "vitest";
import { createLogger } from "../../cli/terminal/logger.ts";
import { addCluster, getClusterByName } from "../../core/store/clusters.ts";
import { listLetters, putLetterReply } from "../../core/store/mailbox.ts";
import { listRollouts, putRollout } from "../../core/store/rollouts.ts";
import { TICKET_HEADER } from "../../functions/api/schemas.ts";
import { createApp } from "../../functions/app.ts";
import { tokensFrom } from "../../functions/services/environment.ts";
import { ADMIN_TOKEN } from "../support/fleet.ts";
import { policyDocument } from "../support/fleet-policies.ts";
import { useStore } from "../support/store.ts";

const TEAM = "the-token-of-team-a";
const store = useStore();
let table;
let app;

async function call(method, path, body, token = TEAM) {
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    [TICKET_HEADER]: "the-same-ticket-each-time",
  };
  const reply = await app.request(`/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
  return { status: reply.status, body: await reply.json().catch(() => undefined) };
}

beforeAll(async () => {
  table = await store.newTable();
  const clusters = [
    { id: "1", name: "theirs", labels: { team: "b" }, group: "shared" },
    { id: "2", name: "ours", labels: { team: "a" }, group: "own" },
    { id: "3", name: "ours-prod", labels: { team: "a", env: "prod" } },
    { id: "4", name: "ours-too", labels: { team: "a" } },
  ];
  for (const cluster of clusters) await addCluster(table, { ...cluster, resyncSeconds: 30 }, 0);
  const tokens = tokensFrom({
    WAKEGATE_ADMIN_TOKENS: ADMIN_TOKEN,
    WAKEGATE_SCOPED_TOKENS: `${TEAM}@team=a, env!=prod;\n another-teams-token@team=b\r\n`,
  });
  app = createApp({ table, tokens, queue: { send: async () => {} }, logger: createLogger("silent"), now: Date.now });
});

test("a limited token lists only its clusters, page by page", async () => {
  expect((await call("GET", "/token")).body).toEqual({ role: "admin", selector: "team=a, env!=prod" });
  const first = (await call("GET", "/clusters?limit=1")).body;
  const second = (await call("GET", `/clusters?limit=1&cursor=${first.next}`)).body;
  expect([first, second]).toMatchObject([{ clusters: [{ name: "ours" }] }, { clusters: [{ name: "ours-too" }] }]);
  expect(second.next).toBeUndefined();
  expect((await call("GET", "/clusters", undefined, ADMIN_TOKEN)).body.clusters).toHaveLength(4);
});

test("on every route, another's cluster does not exist and the whole fleet is refused", async () => {
  const { paths } = (await call("GET", "/openapi.json")).body;
  const open = ["get /v1/token", "get /v1/installation", "get /v1/clusters"];
  const routes = Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((verb) => [verb, path]));
  expect(routes.length).toBeGreaterThan(15);
  for (const [verb, path] of routes.filter((route) => !open.includes(route.join(" ")))) {
    for (const name of ["theirs", "ours-prod", "%74heirs"]) {
      const filled = path
        .slice(3)
        .replace("{name}", name)
        .replace(/\{\w+\}/g, "1");
      const { status, body } = await call(verb.toUpperCase(), filled, verb === "get" ? undefined : {});
      expect([verb, path, status, body.error]).toEqual(
        path.startsWith("/v1/clusters/{name}")
          ? [verb, path, 404, `no cluster is named ${decodeURIComponent(name)}`]
          : [verb, path, 403, expect.stringContaining("limited to clusters with team=a")],
      );
    }
  }
  expect(await getClusterByName(table, "theirs")).toMatchObject({ paused: false, labels: { team: "b" } });
});

test.each([
  ["PATCH", "/clusters/ours", { labels: { team: "b" } }, "labels must match"],
  ["PATCH", "/clusters/ours", { labels: { team: "a", env: "prod" } }, "labels must match"],
  ["PATCH", "/clusters/ours", { group: "shared" }, "the group shared has others"],
  ["PUT", "/clusters/ours/credentials", { kubeconfig: "", eks: { clusterName: "b", region: "eu-west-1" } }, "IAM role"],
  ["POST", "/clusters", { name: "new", kubeconfig: "" }, "labels must match"],
  ["POST", "/clusters", { name: "new", kubeconfig: "", labels: { team: "a" }, group: "shared" }, "has others"],
  ["POST", "/clusters", { name: "new", kubeconfig: "", labels: { team: "a" }, eks: {} }, "IAM role"],
])("%s %s with %j would reach past the selector", async (method, path, body, reason) => {
  expect(await call(method, path, body)).toEqual({ status: 403, body: { error: expect.stringContaining(reason) } });
});

test("it cannot relabel a cluster out of a fleet policy, into one, or into another wave", async () => {
  const relabel = (labels, token) => call("PATCH", "/clusters/ours", { labels: { team: "a", ...labels } }, token);
  const spec = { selector: "zone=eu", waves: [{ selector: "tier=canary" }], enforced: { maxRequestBodyBytes: 1000 } };
  const policy = policyDocument(spec, "guard");
  const refused = { status: 403, body: { error: expect.stringContaining("which fleet policies reach") } };
  expect(await call("PUT", "/fleet/policies/guard", policy, ADMIN_TOKEN)).toMatchObject({ status: 200 });
  expect(await relabel({ zone: "eu" })).toEqual(refused);
  expect((await relabel({ tier: "canary" })).status).toBe(200);
  expect((await relabel({ zone: "eu" }, ADMIN_TOKEN)).status).toBe(200);
  for (const labels of [{}, { zone: "us" }, { zone: "eu", tier: "canary" }])
    expect(await relabel(labels)).toEqual(refused);
  expect((await relabel({ zone: "eu", note: "free" })).status).toBe(200);

  // The stable revision holds until the one on trial has passed.
  const [rollout] = await listRollouts(table);
  const history = [
    { ...rollout.history[0], selector: "zone=ap" },
    { ...rollout.history[0], outcome: "complete" },
  ];
  await putRollout(table, { ...rollout, history });
  expect(await relabel({})).toEqual(refused);
});

test("an agent's id does not take another's cluster, or tell its name", async () => {
  const before = await getClusterByName(table, "theirs");
  const agent = { clusterId: before.id, tokenHash: "0".repeat(64), stay: true };
  for (const reply of [
    await call("POST", "/clusters", { name: "new", labels: { team: "a" }, agent }),
    await call("PUT", "/clusters/ours/agent", agent),
  ])
    expect(reply).toEqual({ status: 409, body: { error: expect.not.stringContaining("theirs") } });
  expect(await getClusterByName(table, "theirs")).toEqual(before);
});

test("a ticket does not fetch the answer of another's agent", async () => {
  for (const team of ["a", "b"]) {
    const agent = { clusterId: `agent-${team}`, tokenHash: "0".repeat(64), stay: true };
    await call("POST", "/clusters", { name: `edge-${team}`, labels: { team }, agent }, ADMIN_TOKEN);
  }
  const ask = (name, token) => call("GET", `/clusters/${name}/topology`, undefined, token);
  expect((await ask("edge-b", ADMIN_TOKEN)).status).toBe(202);
  const [letter] = await listLetters(table, "agent-b");
  await putLetterReply(table, "agent-b", letter.id, { answer: { gateways: ["theirs"] } });
  expect([(await ask("edge-b")).status, (await ask("edge-a")).status]).toEqual([404, 202]);
  const waiting = { message: expect.stringContaining("No pass over edge-b has ended yet") };
  expect((await ask("edge-b", ADMIN_TOKEN)).body).toEqual({ gateways: ["theirs"], waiting });
});

test("within its selector it is an admin", async () => {
  const change = { paused: true, group: "own", labels: { team: "a", env: "test" } };
  expect(await call("PATCH", "/clusters/ours-too", change)).toMatchObject({ status: 200, body: change });
  const adding = await call("POST", "/clusters", { name: "new", kubeconfig: "", labels: { team: "a" } });
  expect(adding).toMatchObject({ status: 400, body: { error: expect.stringContaining("the kubeconfig is refused") } });
  expect((await call("DELETE", "/clusters/ours-too")).status).toBe(204);
});

test.each([
  [TEAM, "TOKEN@SELECTOR"],
  [`${TEAM}@a=b,${TEAM}x@a=c`, "TOKEN@SELECTOR"],
  [`${TEAM}@`, "key=value"],
  [`${TEAM}@team in (a)`, "key=value"],
  ["short@team=a", "at least 16"],
  [`${TEAM}@a=b;${TEAM}@a=c`, "only once"],
  [`${ADMIN_TOKEN}@team=a`, "no other list"],
])("the setting %s is refused, and not quoted", (value, cause) => {
  const read = () => tokensFrom({ WAKEGATE_ADMIN_TOKENS: ADMIN_TOKEN, WAKEGATE_SCOPED_TOKENS: value });
  expect(read).toThrow(cause);
  expect(read).not.toThrow(value);
});
