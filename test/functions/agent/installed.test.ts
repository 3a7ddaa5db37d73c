import { once } from "node:events";
import { copyFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { installAgent as replaceAgent } from "../../../cli/cluster/agent/objects.ts";
import { agentLeftovers, installedAgent } from "../../../cli/install/agent.ts";
import { manifestsAsInstalled } from "../../../cli/install/as-installed.ts";
import { install } from "../../../cli/install/install.ts";
import { removeInstalled, uninstall } from "../../../cli/install/uninstall.ts";
import { connect } from "../../../cli/options/connect.ts";
import { objectKey } from "../../../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { clusterIdOf } from "../../../core/kube/discovery.ts";
import { send } from "../../../core/kube/http.ts";
import { HEALTH_PORT } from "../../../functions/agent/installation.ts";
import { inClusterConnection } from "../../../functions/transport/in-cluster.ts";
import { selfSigned } from "../../../infra/certificates.ts";
import { manifests } from "../../../infra/manifests/index.ts";
import { runCommand } from "../../support/command.ts";
import { conditionOf, eventually, pathTo, route, usePasses } from "../../support/passes.ts";
import { CRON_JOB, DEPLOYMENT, podSurroundings, SYSTEM, startAgentPod } from "./pod.ts";

const rig = usePasses({ crds: "standard" });
const TOKEN = "the-agents-own-token";
let admin;
let shop;

const withAgent = (agent) => manifests({ ...DEFAULT_SETTINGS, agent });
const request = (...args) => rig.cluster.request(...args);

async function installAgent(agent) {
  await install(admin, withAgent(agent));
  return (await removeInstalled(admin, await agentLeftovers(admin, withAgent(agent)))).map(({ object }) => object);
}

beforeAll(async () => {
  ({ connection: admin } = await connect({ kubeconfig: rig.cluster.kubeconfigPath }));
  await installAgent({});
});

test("each object leaves room for the copy that kubectl apply keeps in an annotation", async () => {
  const code = withAgent({}).filter(({ kind }) => kind === "ConfigMap");
  expect(code.length).toBeGreaterThan(1);
  for (const object of code) {
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(object) };
    const path = `/api/v1/${SYSTEM}/configmaps/${object.metadata.name}?dryRun=All`;
    expect(await request("PATCH", path, { metadata: { annotations } })).toMatchObject({ immutable: true });
  }
});

test.each([false, true])("its pod is admitted under the restricted level (stay: %s)", async (stay) => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await request("PATCH", `/api/v1/${SYSTEM}`, { metadata: { labels } });
  const { spec } = withAgent({ stay }).at(-1);
  const pod = { metadata: { name: "tried" }, spec: (spec.jobTemplate?.spec ?? spec).template.spec };
  const unconfined = { ...pod, spec: { ...pod.spec, securityContext: {} } };
  const admit = (tried) => request("POST", `/api/v1/${SYSTEM}/pods?dryRun=All`, tried);
  // Admission takes a moment to see the namespace's label.
  await eventually(() => expect(admit(unconfined)).rejects.toThrow("restricted"));
  await admit(pod);
});

test("one run of the CronJob sees a new proxy through to Programmed, and then ends", async () => {
  shop = await rig.newShop();
  const pod = await startAgentPod(rig.cluster, CRON_JOB);
  const programmed = async () =>
    conditionOf((await rig.get("gateways", shop, "gw")).status.conditions, "Programmed").status;
  await eventually(() => expect(pod.logs()).toContainEqual(expect.objectContaining({ msg: "pass ended", writes: 0 })));
  expect(await programmed()).toBe("False");

  const setStatus = (plural, status) => request("PATCH", `${pathTo(plural, shop, "gw-wakegate")}/status`, { status });
  const { generation } = (await rig.get("deployments", shop, "gw-wakegate")).metadata;
  const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await setStatus("deployments", { ...counts, observedGeneration: generation });
  await setStatus("services", { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } });
  expect(await pod.ended).toBe(0);
  expect(await programmed()).toBe("True");
});

test("with --stay it serves while its fleet is out of reach behind a proxy, answers probes, and stops cleanly", async () => {
  const tunnels = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const { cert: ca } = await selfSigned(["127.0.0.1"]);
  const fleet = { url: "https://127.0.0.1:1", token: TOKEN, ca, proxy: `http://127.0.0.1:${proxy.address().port}` };
  const agent = { stay: true, image: "mirror.test/node:24", proxyReplicas: 2, fleet };
  expect(await installAgent(agent)).toEqual(["CronJob/wakegate-system/wakegate-agent"]);
  expect(withAgent(await installedAgent(admin)).at(-1).spec.template.spec).toEqual({
    ...withAgent(agent).at(-1).spec.template.spec,
    dnsPolicy: "ClusterFirst",
  });

  const pod = await startAgentPod(rig.cluster, DEPLOYMENT);
  const probe = async (path) => (await fetch(`http://${pod.address}:${HEALTH_PORT}${path}`)).status;
  await eventually(async () => expect([await probe("/livez"), await probe("/readyz")]).toEqual([200, 200]));
  await rig.cluster.apply(route(shop, "watched"));
  await eventually(async () => expect((await rig.get("httproutes", shop, "watched")).status.parents).toHaveLength(1));
  expect(await pod.stop()).toBe(0);
  expect(new Set(tunnels)).toEqual(new Set(["127.0.0.1:1"]));
  expect(pod.logs().at(-1).msg).toBe("stopped; the proxies keep serving");
  expect(pod.output()).not.toContain(TOKEN);
  // Its own objects have outlived its passes.
  expect(await installedAgent(admin)).toMatchObject({ stay: true, fleet: { token: TOKEN } });
});

test("a reinstall with the options that were read back changes nothing", async () => {
  const { metadata } = await request("GET", DEPLOYMENT);
  expect(await installAgent(await installedAgent(admin))).toEqual([]);
  expect((await request("GET", DEPLOYMENT)).metadata.generation).toBe(metadata.generation);
});

test("an administrator's adjustments outlast a reinstall, a change of kind, and printing the manifests", async () => {
  const fleet = { url: "https://127.0.0.1:1", token: TOKEN };
  const reinstall = async (change) =>
    replaceAgent(admin, withAgent({ ...(await installedAgent(admin)), fleet, ...change }));
  await reinstall({ stay: false });
  const pod = {
    nodeSelector: { pool: "edge" },
    tolerations: [{ key: "edge", operator: "Exists" }],
    priorityClassName: "system-cluster-critical",
    hostAliases: [{ ip: "127.0.0.1", hostnames: ["fleet.test"] }],
  };
  const resources = { requests: { cpu: "1", memory: "1Gi" } };
  const env = [
    { name: "WAKEGATE_PROXY_IMAGE", value: "mirror.test/envoy:1" },
    { name: "WAKEGATE_LOG_LEVEL", value: "debug" },
  ];
  const metadata = { labels: { "sidecar.istio.io/inject": "false" } };
  const securityContext = { runAsUser: null, runAsGroup: null };
  const template = { metadata, spec: { ...pod, securityContext, containers: [{ name: "agent", resources, env }] } };
  const spec = { schedule: "*/2 * * * *", jobTemplate: { spec: { template } } };
  await request("PATCH", CRON_JOB, { spec }, "application/strategic-merge-patch+json");

  function expectAdjusted(template, stay) {
    const containers = [
      { resources, env: expect.arrayContaining(env), envFrom: [{ secretRef: { name: "wakegate-agent" } }] },
    ];
    expect(template).toMatchObject({ metadata, spec: { ...pod, containers } });
    expect(template.spec.securityContext).toEqual({ runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } });
    expect(template.spec.containers[0].env.some(({ name }) => name === "WAKEGATE_AGENT_STAY")).toBe(stay);
  }
  const printed = async (agent) => (await manifestsAsInstalled(admin, { agent, withDoorbell: false })).objects.at(-1);
  await reinstall({});
  for (const cronJob of [await request("GET", CRON_JOB), await printed()]) {
    expect(cronJob.spec.schedule).toBe(spec.schedule);
    expectAdjusted(cronJob.spec.jobTemplate.spec.template, false);
  }
  expectAdjusted((await printed({ stay: true })).spec.template, true);
  await reinstall({ stay: true });
  expectAdjusted((await request("GET", DEPLOYMENT)).spec.template, true);
  await reinstall({ stay: false });
  expectAdjusted((await request("GET", CRON_JOB)).spec.jobTemplate.spec.template, false);
  await reinstall({ stay: true });
});

test("the role cannot change the agent's code, workload or token", async () => {
  const asRole = (method, path, body) =>
    send(rig.connection, {
      method,
      path,
      body,
      ...(method === "PATCH" && { contentType: "application/merge-patch+json" }),
    });
  const [code] = withAgent({}).filter(({ kind }) => kind === "ConfigMap");
  const touch = { metadata: { annotations: { touched: "yes" } } };
  for (const path of [DEPLOYMENT, `/api/v1/${SYSTEM}/secrets/wakegate-agent`]) {
    await expect(asRole("PATCH", path, touch)).rejects.toThrow(/403/);
    await expect(asRole("DELETE", path)).rejects.toThrow("its own agent");
  }
  for (const path of [CRON_JOB, `/api/v1/${SYSTEM}/configmaps/${code.metadata.name}`]) {
    await expect(asRole("PATCH", path, touch)).rejects.toThrow(/403/);
    await expect(asRole("DELETE", path)).rejects.toThrow(/403/);
  }
  const autoscaler = (name) =>
    asRole("POST", `/apis/autoscaling/v2/${SYSTEM}/horizontalpodautoscalers?dryRun=All`, {
      metadata: { name: "scaler", labels: { "app.kubernetes.io/managed-by": "wakegate" } },
      spec: { maxReplicas: 9, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name } },
    });
  await expect(autoscaler("wakegate-agent")).rejects.toThrow("its own agent");
  await autoscaler("gw-wakegate");
});

test("an upgrade removes the code of an earlier release, and keeps the state", async () => {
  const [code] = withAgent({}).filter(({ kind }) => kind === "ConfigMap");
  const old = { ...code, metadata: { ...code.metadata, name: "wakegate-agent-000000000000-0" } };
  await rig.cluster.apply(old);
  expect(await installAgent(await installedAgent(admin))).toEqual([objectKey(old)]);
  await request("GET", `/api/v1/${SYSTEM}/secrets/wakegate-agent-state`);
});

describe("in-cluster credentials", () => {
  test("are read again once they are refused", async () => {
    const [{ folder, env }, other] = [await podSurroundings(rig.cluster), await podSurroundings(rig.cluster)];
    let time = 0;
    await writeFile(join(folder, "token"), "expired");
    const { connection } = inClusterConnection(env, () => time);
    await expect(clusterIdOf(connection)).rejects.toThrow(/401/);
    await copyFile(join(other.folder, "token"), join(folder, "token"));
    time += 2_000;
    expect(await clusterIdOf(connection)).toBe(await clusterIdOf(admin));
  });

  test("serve `reconcile` in a pod", async () => {
    await rig.cluster.apply(route(shop, "from-a-pod"));
    const { code, stdout } = await runCommand(["reconcile"], (await podSurroundings(rig.cluster)).env);
    expect([code, stdout]).toEqual([0, expect.stringContaining(`HTTPRoute/${shop}/from-a-pod`)]);
  });
});

test("uninstalling takes the agent and its rights first, and leaves nothing of it", async () => {
  const removals = await uninstall(admin, DEFAULT_SETTINGS.controllerName);
  expect(removals.slice(0, 2).map(({ object }) => object)).toEqual([
    "Deployment/wakegate-system/wakegate-agent",
    "ClusterRoleBinding/wakegate",
  ]);
  expect(removals.filter(({ outcome }) => outcome === "kept")).toEqual([]);
  for (const plural of ["secrets", "configmaps"])
    expect((await request("GET", `/api/v1/${SYSTEM}/${plural}`)).items).toEqual([]);
});
