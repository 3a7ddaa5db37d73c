import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { installedAgent } from "../../cli/install/agent.ts";
import { connect } from "../../cli/options/connect.ts";
import { MANIFEST_VERSION_LABEL } from "../../core/common/manifest-version.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { startAgent } from "../../functions/agent/agent.ts";
import { openUplink } from "../../functions/agent/client.ts";
import { callPath } from "../../functions/agent-api/protocol.ts";
import { translateSettingsFrom } from "../../functions/services/environment.ts";
import { CRON_JOB, DEPLOYMENT } from "../functions/agent/pod.ts";
import { keepingLogger } from "../leaks/logger.ts";
import { plantedObjects } from "../leaks/planted.ts";
import { Markers } from "../leaks/search.ts";
import { startCommand } from "../support/command.ts";
import { useFiles } from "../support/files.ts";
import { route, to } from "../support/fixtures.ts";
import { ADMIN_TOKEN, fleetEnv } from "../support/fleet.ts";
import { policyDocument } from "../support/fleet-policies.ts";
import { serveFleet } from "../support/functions.ts";
import { eventually, namespaceNamed, pathTo, usePasses } from "../support/passes.ts";
import { itemsOf } from "../support/store.ts";
import { exists, SYSTEM, WEBHOOK } from "./cluster-fleet.ts";

// One cluster's life with an agent. No node runs its pods, so the test starts what the command has installed.

const rig = usePasses({ crds: "standard" });
const markers = new Markers();
const env = fleetEnv();
const [printed, stops] = [[], []];
const { logger, logs } = keepingLogger();
const { save } = useFiles();
let admin;
let serving;
let table;
let api;

const record = async () => (await itemsOf(table)).find(({ pk }) => pk.S === "clusters");
const info = async () => (await api("GET", "/v1/clusters/one")).body;
const routeAt = (name) => route(name, { rules: [to("api", `/${name}`)] });
const isServed = async (name) => (await rig.get("httproutes", "shop", name)).status !== undefined;
const tokenSecrets = async () =>
  (await rig.cluster.request("GET", `${SYSTEM}/secrets`)).items.filter(({ type }) => type !== "Opaque");

const doorbellUrl = async () => (await api("GET", "/v1/installation")).body.doorbell.url;
const renewals = async () => {
  const lists = [
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
    "/apis/rbac.authorization.k8s.io/v1/roles",
    "/apis/rbac.authorization.k8s.io/v1/rolebindings",
  ].map(async (path) => (await rig.cluster.request("GET", path)).items);
  return (await Promise.all(lists)).flat().filter(({ metadata }) => /^wakegate.*renewal/.test(metadata.name));
};

/** Functions that start again have a new table and the old address, or with `hasMoved` the reverse. */
async function startFleet({ hasMoved = false } = {}) {
  const port = serving && !hasMoved ? Number(new URL(await doorbellUrl()).port) : 0;
  await serving?.stop();
  if (!hasMoved) table = await rig.store.newTable();
  const settings = { ...DEFAULT_SETTINGS, proxyReplicas: 2 };
  serving = await serveFleet(rig.store, table, { port, env, logger, settings });
  ({ api } = serving);
}

function start(line) {
  const args = line.split(" ").map((word) => word.replace("@user", rig.cluster.kubeconfigPath));
  const command = startCommand(args, { WAKEGATE_URL: serving.apiUrl, WAKEGATE_TOKEN: ADMIN_TOKEN });
  const ended = command.ended.then((result) => printed.push(result) && result);
  stops.push(() => command.stop());
  return {
    says: (text) => eventually(() => expect(command.output.stderr).toContain(text), 120_000),
    async ends(code = 0) {
      const result = await ended;
      expect(result.code, result.stderr).toBe(code);
      return result;
    },
  };
}

const run = (line, code = 0) => start(line).ends(code);

/** Starts the installed agent as a pod would, with its variables, and the address and token in its Secret. */
async function startPod(change = {}) {
  const { stay, fleet, running } = await installedAgent(admin);
  const variables = running.template.spec.containers[0].env.map(({ name, value }) => [name, value]);
  const settings = translateSettingsFrom(Object.fromEntries(variables));
  markers.plant("agent's token", fleet.token);
  const [stopping, requests] = [new AbortController(), []];
  const context = rig.context({ logger, requests, settings, timing: { quietMs: 200 } });
  const toFleet = (cluster) =>
    openUplink({ ...context, ...fleet, ...cluster, token: async () => fleet.token, ...change });
  const { ended } = startAgent({ context, stay, openUplink: toFleet, stop: stopping.signal });
  const stop = () => {
    stopping.abort();
    return ended;
  };
  stops.push(stop);
  return { ended, stop, requests, token: fleet.token };
}

/** Asks as the console does: with a ticket, again and again until the agent has answered. */
function ask(method, path, body) {
  const headers = {
    authorization: `Bearer ${ADMIN_TOKEN}`,
    "content-type": "application/json",
    "wakegate-ticket": crypto.randomUUID(),
  };
  return eventually(async () => {
    const reply = await fetch(serving.apiUrl + path, { method, headers, body: JSON.stringify(body) });
    const answer = await reply.json();
    api.replies.push(answer);
    expect(reply.status, JSON.stringify(answer)).toBe(200);
    return { body: answer };
  }, 180_000);
}

const runJob = async () => expect(await (await startPod()).ended).toBe(true);
const statusWith = async (token) => (await api("POST", callPath((await info()).id, "check-in"), {}, token)).status;

beforeAll(async () => {
  ({ connection: admin } = await connect({ kubeconfig: rig.cluster.kubeconfigPath }));
  await rig.cluster.apply([namespaceNamed("shop"), ...(await plantedObjects(markers))]);
  await startFleet();
});
afterAll(async () => {
  await Promise.all(stops.map((stop) => stop()));
  await serving.stop();
});

describe("a cluster with an agent", { timeout: 240_000 }, () => {
  let pod;

  test("is not added with flags that make no sense, and nothing is changed", async () => {
    const mistakes = {
      "--stay": "--stay goes with --agent",
      "--agent --credentials token": "cannot be used with",
      "--agent --fleet-url http://192.0.2.1": "over plain http",
      "--agent --no-install": "has no agent",
    };
    const attempt = async ([flags, text]) =>
      expect((await run(`cluster add one --kubeconfig @user ${flags}`, 2)).stderr).toContain(text);
    await Promise.all(Object.entries(mistakes).map(attempt));
    expect([await record(), await installedAgent(admin)]).toEqual([undefined, undefined]);
  });

  test("is added with no credential, and the command waits for its first report", async () => {
    const adding = start("cluster add one --kubeconfig @user --agent --stay --label env=prod");
    await adding.says("Waiting for the agent");
    expect((await info()).status.health).toBe("pending");
    pod = await startPod();
    const { stdout } = await adding.ends();
    expect(stdout).toMatch(/Credentials: +none\n.*Health: +healthy\n.*Agent: +Deployment, last called/s);
    expect(Object.keys(await record())).not.toContain("access");
    expect([await tokenSecrets(), await isServed("home")]).toEqual([[], true]);
    const [{ env }] = (await rig.cluster.request("GET", DEPLOYMENT)).spec.template.spec.containers;
    expect(env).toContainEqual({ name: "WAKEGATE_PROXY_REPLICAS", value: "2" });
  });

  test("answers every question, and has a history with causes", async () => {
    await rig.cluster.apply(routeAt("later"));
    const history = async () => (await api("GET", "/v1/clusters/one/history")).body.revisions;
    await eventually(async () =>
      expect((await history()).flatMap(({ causes }) => causes).map(({ object }) => object)).toContain(
        "HTTPRoute/shop/later",
      ),
    );
    const [explained, diagnosed, topology, diff, fleetDiff] = await Promise.all([
      run("explain https://served.test/ --cluster one"),
      run("doctor --cluster one -o json", 1),
      ask("GET", "/v1/clusters/one/topology"),
      ask("POST", "/v1/clusters/one/diff", { files: [routeAt("new")] }),
      ask("POST", "/v1/clusters/one/fleet-diff", { remove: "baseline" }),
    ]);
    expect(explained.stdout).toContain("shop/home");
    expect(topology.body.gateways.length).toBeGreaterThan(0);
    expect([diff.body.differs, fleetDiff.body.rolls]).toEqual([true, []]);
    // Only what follows from the lack of a node, and the planted mistakes, may be amiss.
    const { checks } = JSON.parse(diagnosed.stdout);
    const amiss = checks.filter(({ status, area }) => status !== "ok" && !["proxies", "certificates"].includes(area));
    expect(amiss).toEqual([]);
    expect(checks.map(({ message }) => message).join()).toMatch(/agent last called.*needs no doorbell.*No credential/s);
  });

  test("obeys a fleet policy, and keeps it when the fleet is out of reach", async () => {
    const spec = { selector: "env=prod", profile: { image: "mirror.test/envoy:fleet" } };
    const file = save("baseline.json", JSON.stringify(policyDocument(spec)));
    const images = async () => {
      const { items } = await rig.cluster.request(
        "GET",
        "/apis/apps/v1/deployments?labelSelector=wakegate.dev/controller",
      );
      return [...new Set(items.map(({ spec }) => spec.template.spec.containers[0].image))];
    };
    const before = await images();
    await run(`fleet apply -f ${file}`);
    await eventually(async () => expect(await images()).toEqual([spec.profile.image]));

    await pod.stop();
    await rig.cluster.apply(routeAt("cut-off"));
    pod = await startPod({ url: "https://127.0.0.1:1" });
    await eventually(async () => expect(await isServed("cut-off")).toBe(true));
    await pod.stop();
    expect(await images()).toEqual([spec.profile.image]);

    pod = await startPod();
    await run("fleet delete baseline --wait");
    expect(await images()).toEqual(before);
  });

  test("gets a new token without a gap, and its pod is replaced", async () => {
    const template = async () => (await rig.cluster.request("GET", DEPLOYMENT)).spec.template;
    const [before, old] = [await template(), pod];
    const rotating = start("cluster rotate one --kubeconfig @user");
    await rotating.says("Waiting for the agent");
    expect(await statusWith(old.token)).toBe(200);
    const after = await template();
    expect(after.metadata.annotations).not.toEqual(before.metadata.annotations);
    expect(after.spec).toEqual(before.spec);
    await old.stop();
    pod = await startPod();
    await rotating.ends();
    expect([await statusWith(old.token), await statusWith(pod.token)]).toEqual([401, 200]);
  });

  test("is not said to have a new token when its Secret has none", async () => {
    const line = "cluster rotate --selector env=prod --kubeconfig @user --no-install --only credential";
    const { stdout, stderr } = await run(line);
    expect(stdout).toMatch(/one +skipped/);
    expect(stderr).toContain("already uses the token in its Secret");
    expect(await statusWith(pod.token)).toBe(200);
  });

  test("follows the functions to a new address by a rotation", async () => {
    const old = await doorbellUrl();
    await startFleet({ hasMoved: true });
    expect(await doorbellUrl()).not.toBe(old);
    const rotating = start("cluster rotate one --kubeconfig @user");
    await rotating.says("Waiting for the agent");
    await pod.stop();
    pod = await startPod();
    await rotating.ends();
    expect(await installedAgent(admin)).toMatchObject({ stay: true, fleet: { url: await doorbellUrl() } });
  });

  test("is upgraded once its new pod has run a pass, and keeps its token", async () => {
    const before = await installedAgent(admin);
    await rig.cluster.request("PATCH", SYSTEM, { metadata: { labels: { [MANIFEST_VERSION_LABEL]: null } } });
    await eventually(async () => expect((await info()).status.versions.behind).toBe(true));
    const upgrading = start("cluster upgrade one --kubeconfig @user");
    await upgrading.says("waiting for Deployments to roll");
    for (const { metadata, spec } of (await rig.cluster.request("GET", "/apis/apps/v1/deployments")).items) {
      const { replicas } = spec;
      const counts = { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
      const status = { observedGeneration: metadata.generation, ...counts };
      await rig.cluster.request("PATCH", `${pathTo("deployments", metadata.namespace, metadata.name)}/status`, {
        status,
      });
    }
    expect((await upgrading.ends()).stdout).toMatch(/one +upgraded +version 1 to/);
    expect([await installedAgent(admin), await tokenSecrets()]).toEqual([before, []]);
    expect((await info()).status.versions.behind).toBe(false);
  });

  test("goes to the workers, and an agent that lingers runs no pass", async () => {
    await pod.stop();
    const { fleet } = await installedAgent(admin);
    await run("cluster rotate one --kubeconfig @user --credentials token");
    expect(await info()).toMatchObject({ credentials: "token", status: { health: "healthy", doorbell: "heard" } });
    expect([(await info()).agent, await installedAgent(admin)]).toEqual([undefined, undefined]);
    const memory = { load: async () => undefined, save: async () => undefined };
    const options = {
      ...rig.context(),
      ...fleet,
      clusterId: (await info()).id,
      token: async () => fleet.token,
      memory,
    };
    expect((await openUplink(options).checkIn()).isPaused).toBe(true);
  });

  test("stays with the workers until an agent has called, and then loses their credential and doorbell", async () => {
    expect(await renewals()).toHaveLength(4);
    const mistake = await run(`cluster rotate one --kubeconfig @user --fleet-url ${serving.apiUrl}`, 2);
    expect(mistake.stderr).toContain("one has no agent");
    await rig.cluster.request("PATCH", SYSTEM, { metadata: { labels: { [MANIFEST_VERSION_LABEL]: null } } });
    const moving = start("cluster rotate one --kubeconfig @user --agent");
    await moving.says("Waiting for the agent");
    const cutOff = await startPod({ url: "https://127.0.0.1:1" });
    await cutOff.ended;
    expect(cutOff.requests.filter(({ path }) => path.includes("httproutes"))).toEqual([]);
    expect((await info()).credentials).toBe("token");
    await eventually(async () => expect((await info()).status.running).toBe(false));
    await runJob();
    expect((await moving.ends()).stderr).toContain("one stays at version 1");
    expect((await info()).status.versions.behind).toBe(true);
    expect(await info()).toMatchObject({ credentials: "none", agent: { stay: false }, status: { doorbell: "none" } });
    expect(Object.keys(await record())).not.toContain("access");
    expect([await tokenSecrets(), await exists(rig.cluster, WEBHOOK), await renewals()]).toEqual([[], false, []]);
  });

  test("with a CronJob, a question and a resync wait for its next run, which a pause leaves idle", async () => {
    await api("PATCH", "/v1/clusters/one", { paused: true });
    await rig.cluster.apply(routeAt("held"));
    const asking = start("diff --cluster one");
    await asking.says("Waiting for the agent of one, which calls once a minute");
    await runJob();
    expect([(await asking.ends(1)).stdout, await isServed("held")]).toEqual([expect.stringContaining("held"), false]);

    await api("PATCH", "/v1/clusters/one", { paused: false });
    const rings = async () => (await itemsOf(table)).find(({ sk }) => sk.S === "lock").rings.N;
    const before = await rings();
    const resyncing = start("cluster resync one --wait");
    await eventually(async () => expect(await rings()).not.toBe(before));
    await runJob();
    await resyncing.ends();
    expect(await isServed("held")).toBe(true);
  });

  test("is checked by doctor from outside, which tells of a suspended CronJob", async () => {
    await rig.cluster.request("PATCH", CRON_JOB, { spec: { suspend: true } });
    const { checks } = JSON.parse((await run("doctor --kubeconfig @user -o json", 1)).stdout);
    expect(checks.filter(({ area }) => area === "doorbell")).toMatchObject([
      { status: "failed", message: expect.stringContaining("is suspended") },
    ]);
  });

  test("has leaked no secret", async () => {
    const { data } = await rig.cluster.request("GET", `${SYSTEM}/secrets/wakegate-agent-uplink`);
    const places = { table: await itemsOf(table), logs, printed, replies: api.replies, memory: data };
    expect(Object.entries(places).flatMap(([place, all]) => markers.foundIn(all).map((name) => [place, name]))).toEqual(
      [],
    );
    expect(markers.foundIn(await installedAgent(admin))).toEqual(["agent's token"]);
  });

  test("goes on when the table is lost, and is added again, but not for workers beside the agent", async () => {
    await startFleet();
    await rig.cluster.apply(routeAt("alone"));
    await runJob();
    expect(await isServed("alone")).toBe(true);
    expect((await run("cluster add one --kubeconfig @user", 1)).stderr).toContain("an agent runs in this cluster");
    const adding = start("cluster add one --kubeconfig @user --agent");
    await adding.says("Waiting for the agent");
    await runJob();
    await adding.ends();
    expect((await info()).status).toMatchObject({ health: "healthy", versions: { behind: true } });
  });

  test("is uninstalled, the agent first", async () => {
    const { objects } = JSON.parse((await run("cluster remove one --uninstall --kubeconfig @user -o json")).stdout);
    expect(objects[0]).toEqual({ object: "CronJob/wakegate-system/wakegate-agent", outcome: "deleted" });
    expect((await itemsOf(table)).filter(({ pk }) => /^(cluster|names)/.test(pk.S))).toEqual([]);
  });
});
