import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { removeAgentObjects } from "../../cli/cluster/agent/objects.ts";
import { installedAgent } from "../../cli/install/agent.ts";
import { listClusters } from "../../core/store/clusters.ts";
import { CRON_JOB, SYSTEM } from "../functions/agent/pod.ts";
import { Markers } from "../leaks/search.ts";
import { runCommand, startServeCommand } from "../support/command.ts";
import { ADMIN_TOKEN, fleetEnv } from "../support/fleet.ts";
import { conditionOf, gateway, route } from "../support/passes.ts";
import { itemsOf, useStore } from "../support/store.ts";
import { backend, IMAGE, KUBECONFIG, NODE_IMAGE, soon, useCluster, visit } from "./cluster.ts";

const cluster = useCluster();
const store = useStore();
const { namespace, call } = cluster;
const MERGE = "application/merge-patch+json";
const AGENT = ["--kubeconfig", KUBECONFIG, "--agent", "--agent-image", NODE_IMAGE];
const env = fleetEnv();
let table;
let host;
let serve;
let urls;
let address;

async function startFleet() {
  const port = process.env.WAKEGATE_PORT ?? (urls ? new URL(urls.doorbell).port : "0");
  const where = ["--host", host, "--port", port, "--api-port", "0"];
  serve = await startServeCommand([...where, "--dynamodb-endpoint", store.endpoint(), "--table", table.name], env);
  urls = await serve.logged("serving");
}

async function wakegate(...args) {
  const { code, stdout, stderr } = await runCommand(args, { WAKEGATE_URL: urls.api, WAKEGATE_TOKEN: ADMIN_TOKEN });
  expect(code, stderr).toBe(0);
  return stdout;
}

const inFleet = async () => JSON.parse(await wakegate("cluster", "status", "inside", "-o", "json"));
const serves = (name) => soon(async () => expect(await visit(address, "home.example.com")).toBe(name));
const agentPods = async () =>
  (await call("GET", `/api/v1/${SYSTEM}/pods?labelSelector=app.kubernetes.io/name=wakegate-agent`)).items;

/** Runs the CronJob's Job to its end, without waiting for the minute. */
async function runJob() {
  const { metadata, spec } = await soon(() => call("PATCH", CRON_JOB, { spec: { suspend: true } }, MERGE));
  const owner = { apiVersion: "batch/v1", kind: "CronJob", name: metadata.name, uid: metadata.uid };
  const jobs = `/apis/batch/v1/${SYSTEM}/jobs`;
  const job = await call("POST", jobs, {
    metadata: { generateName: "by-hand-", ownerReferences: [owner] },
    spec: spec.jobTemplate.spec,
  });
  await soon(async () => expect((await call("GET", `${jobs}/${job.metadata.name}`)).status.succeeded).toBe(1));
}

beforeAll(async () => {
  const [{ status }] = (await call("GET", "/api/v1/nodes")).items;
  // Pods must reach the functions, so loopback will not do.
  host = process.env.WAKEGATE_HOST ?? status.addresses.find(({ type }) => type === "InternalIP").address;
  table = await store.newTable();
  await cluster.apply([...backend(namespace, "blue"), ...backend(namespace, "green")]);
  await startFleet();
});
// The other files run `serve` on this cluster.
afterAll(() => Promise.all([serve?.stop(), removeAgentObjects(cluster.connection())]));
beforeEach(({ onTestFailed }) =>
  onTestFailed(async () => {
    const connection = cluster.connection();
    for (const { metadata, status } of await agentPods()) {
      const url = `${connection.server}/api/v1/${SYSTEM}/pods/${metadata.name}/log`;
      console.error(status, await (await connection.fetch(url, { method: "GET", headers: {} })).text());
    }
  }),
);

test("with no fleet, what kubectl applies of `manifests --agent` serves a route", async () => {
  const kubectl = (input, ...args) => execFileSync("kubectl", args, { input, stdio: "pipe" });
  const crds = await wakegate("manifests", "--crds");
  kubectl(crds, "apply", "-f", "-");
  kubectl(crds, "wait", "--for=condition=Established", "-f", "-");
  await cluster.apply([gateway(namespace), route(namespace, "home", "green")]);
  kubectl(
    await wakegate("manifests", "--agent", "--agent-image", NODE_IMAGE, "--proxy-image", IMAGE),
    "apply",
    "-f",
    "-",
  );
  await runJob();

  // That one run has seen the proxy through.
  const { status } = await cluster.get("gateways", "gw");
  expect(conditionOf(status.conditions, "Programmed").status).toBe("True");
  address = status.addresses[0].value;
  await serves("green");
});

test("an agent serves a route and shows in the fleet, with no credential in the table", async () => {
  await cluster.apply(route(namespace, "home", "blue"));
  const adding = wakegate("cluster", "add", "inside", ...AGENT);
  await soon(async () =>
    expect((await call("GET", CRON_JOB)).spec.jobTemplate.spec.template.spec.containers[0].envFrom).toBeDefined(),
  );
  await Promise.all([adding, runJob()]);
  await serves("blue");
  const shown = await inFleet();
  expect(shown).toMatchObject({ credentials: "none", agent: { stay: false }, status: { health: "healthy" } });
  expect(shown.status.counts.routes).toBeGreaterThan(0);

  const markers = new Markers();
  markers.plant("the agent's token", (await installedAgent(cluster.connection())).fleet.token);
  markers.plant("the route", `HTTPRoute/${namespace}/home`);
  const items = await itemsOf(table);
  // The history is compressed, so finding the route shows that the search reads all of the table.
  expect(markers.foundIn(items)).toEqual(["the route"]);
  expect((await Array.fromAsync(listClusters(table))).map(({ access }) => access)).toEqual([undefined]);
  const tokens = await call("GET", `/api/v1/${SYSTEM}/secrets?fieldSelector=type=kubernetes.io/service-account-token`);
  expect(tokens.items).toEqual([]);
});

test("it goes on while the functions are down, and tells them of that once they return", async () => {
  await serve.stop("SIGKILL");
  await cluster.apply(route(namespace, "home", "green"));
  const stoppedAt = Date.now();
  await runJob();
  await serves("green");

  const returnedAt = Date.now();
  await startFleet();
  await runJob();
  const { revisions } = JSON.parse(await wakegate("history", "--cluster", "inside", "-o", "json"));
  const times = revisions.map(({ at }) => new Date(at).getTime());
  expect(times.filter((at) => at > stoppedAt && at < returnedAt)).not.toEqual([]);
  expect(Date.parse((await inFleet()).status.lastPass.at)).toBeGreaterThan(returnedAt);
});

test("with --stay it follows changes and answers questions, and goes on without the functions", async () => {
  await wakegate("cluster", "rotate", "inside", ...AGENT, "--stay");
  await expect(call("GET", CRON_JOB)).rejects.toThrow(/404/);
  await cluster.apply(route(namespace, "home", "blue"));
  await serves("blue");
  expect(await wakegate("explain", "http://home.example.com/", "--cluster", "inside")).toContain(`${namespace}/blue`);
  expect(await inFleet()).toMatchObject({ agent: { stay: true }, status: { health: "healthy" } });

  await serve.stop("SIGKILL");
  await cluster.apply(route(namespace, "home", "green"));
  await serves("green");
  await soon(async () =>
    expect((await agentPods()).flatMap(({ status }) => status.containerStatuses)).toMatchObject([
      { ready: true, restartCount: 0 },
    ]),
  );
});
