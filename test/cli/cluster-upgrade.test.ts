import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { startHttpServer } from "../../cli/serve/http-server.ts";
import { MANIFEST_VERSION, MANIFEST_VERSION_LABEL, UPGRADE_UNDER_WAY } from "../../core/common/manifest-version.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { parseManifests } from "../../infra/local/admin.ts";
import { startListener } from "../../infra/local/sockets.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { runCommand } from "../support/command.ts";
import { eventually, gateway, namespaceNamed, pathTo, service } from "../support/passes.ts";
import { exists, expectNewRouteServed, READ_TOKEN, SYSTEM, useFleet, WEBHOOK } from "./cluster-fleet.ts";

const CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/routepolicies.wakegate.dev";
const ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/wakegate";
const PROFILE = "/apis/wakegate.dev/v1alpha1/namespaces/wakegate-system/proxyprofiles/wakegate";
const INGRESS_CLASS = "/apis/networking.k8s.io/v1/ingressclasses/wakegate";
const PROXY = pathTo("deployments", "shop", "gw-wakegate");
const PINNED = "mirror.example.com/envoy:v1.39.9";
const LIMIT = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/maxRequestBodyBytes";

const silent = await startListener("127.0.0.1", 0, () => {});
afterAll(silent.close);

const fleet = useFleet(2);
const { run, json } = fleet;
const as = (index) => `--kubeconfig ${fleet.clusters[index].kubeconfigPath}`;
const failure = (code, message) => ({ code, stderr: expect.stringMatching(message) });
const versionOf = async (cluster) => (await cluster.request("GET", SYSTEM)).metadata.labels[MANIFEST_VERSION_LABEL];
const outcomes = ({ clusters }) => clusters.map(({ name, outcome }) => `${name} ${outcome}`);
const label = (cluster, path, version) =>
  cluster.request("PATCH", path, { metadata: { labels: { [MANIFEST_VERSION_LABEL]: version } } });
const doctor = async (...args) => (await runCommand(["doctor", ...args], fleet.env())).stdout;

/** Takes a cluster back to manifests without a version, a field, a right and a webhook's rule, as another manager. */
async function age(cluster, manager = "kubectl-client-side-apply") {
  const edit = (path, ...operations) =>
    cluster.request("PATCH", `${path}?fieldManager=${manager}`, operations, "application/json-patch+json");
  for (const path of [SYSTEM, CRD, ROLE, WEBHOOK]) await label(cluster, path, null);
  await edit(CRD, { op: "remove", path: LIMIT });
  const { rules } = await cluster.request("GET", ROLE);
  await edit(ROLE, {
    op: "replace",
    path: "/rules",
    value: rules.filter(({ resources }) => resources[0] !== "pods/proxy"),
  });
  await edit(WEBHOOK, { op: "remove", path: "/webhooks/0/rules/0" });
}

/** No controller runs here, so a test says how far a proxy has rolled. */
async function setRoll(cluster, status) {
  const observedGeneration = (await cluster.request("GET", PROXY)).metadata.generation;
  const ready = { observedGeneration, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  await cluster.request("PATCH", `${PROXY}/status`, { status: { ...ready, conditions: null, ...status } });
}

/** Contexts whose names mislead, beside one that never answers and one whose credential plugin hangs. */
async function kubeconfigOf(name, indexes) {
  const config = { clusters: [], users: [], contexts: [] };
  const add = (name, cluster, user) => {
    config.clusters.push({ name, cluster });
    config.users.push({ name, user });
    config.contexts.push({ name, context: { cluster: name, user: name } });
  };
  const nowhere = { server: `https://127.0.0.1:${silent.port}` };
  if (indexes.length > 1) {
    add("silent", nowhere, { token: "t" });
    // It ends with its parent.
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "cat" };
    add("hanging", { server: fleet.clusters[0].server }, { exec });
  }
  for (const index of indexes) {
    const { clusters, users } = parse(await readFile(fleet.clusters[index].kubeconfigPath, "utf8"));
    add(["two", "one"][index], clusters[0].cluster, users[0].user);
  }
  return `--kubeconfig ${await fleet.file(name, stringify(config))}`;
}

describe("upgrading a fleet", { timeout: 240_000 }, () => {
  let all;
  let hookBefore;

  beforeAll(async () => {
    const [one] = fleet.clusters;
    await one.apply([namespaceNamed("shop"), service("shop", "web"), gateway("shop")]);
    await Promise.all(
      ["one", "two"].map((name, index) => json(`add ${name} ${as(index)} --label env=prod --resync-seconds 86400`)),
    );
    all = await kubeconfigOf("all.yaml", [0, 1]);
    await one.request("PATCH", PROFILE, { spec: { image: PINNED } });
    await one.request("DELETE", INGRESS_CLASS);
    await eventually(async () => expect(JSON.stringify(await one.request("GET", PROXY))).toContain(PINNED));
    const { metadata, spec } = (await one.request("GET", PROXY)).spec.template;
    await one.apply([
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "shop", name: "default" } },
      { apiVersion: "v1", kind: "Pod", metadata: { ...metadata, namespace: "shop", name: "proxy" }, spec },
    ]);
    await one.request("PATCH", `${pathTo("pods", "shop", "proxy")}/status`, { status: { phase: "Running" } });
    await setRoll(one);
    hookBefore = (await one.request("GET", WEBHOOK)).webhooks[0];
  }, 240_000);

  test("rotate --selector finds each cluster by its id, whatever other contexts do", async () => {
    const { value } = await json(`rotate --selector env=prod --only credential ${all}`);
    expect(value.clusters).toEqual([
      { name: "one", context: "two", outcome: "rotated" },
      { name: "two", context: "one", outcome: "rotated" },
    ]);
    for (const cluster of fleet.clusters) expect(await exists(cluster, `${SYSTEM}/secrets/wakegate-token`)).toBe(false);
  });

  test("status, list and doctor show the versions, and what an older CRD has dropped", async () => {
    const [one, two] = fleet.clusters;
    await Promise.all([age(one), age(two, "argocd-controller")]);
    const spec = {
      targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "gw" }],
      maxRequestBodyBytes: 1e8,
    };
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ spec }) };
    const policy = {
      apiVersion: "wakegate.dev/v1alpha1",
      kind: "RoutePolicy",
      metadata: { name: "big", annotations },
      spec,
    };
    const policies = "/apis/wakegate.dev/v1alpha1/namespaces/shop/routepolicies";
    await eventually(async () =>
      expect((await one.request("POST", `${policies}?dryRun=All`, policy)).spec.maxRequestBodyBytes).toBeUndefined(),
    );
    await one.request("POST", policies, policy);

    await run("resync one --wait");
    expect((await json("status one")).value.status.versions).toEqual({
      manifests: 1,
      behind: true,
      envoy: ["v1.39.9"],
    });
    expect((await run("list")).stdout).toMatch(/^one .* 1 \(behind\) +v1\.39\.9 /m);
    const [asWorker, asAdministrator] = await Promise.all([doctor("--cluster", "one"), doctor(...as(0).split(" "))]);
    for (const lines of [asWorker, asAdministrator]) {
      expect(lines).toMatch(/warning +cluster +The manifests are version 1, behind/);
      expect(lines).toContain("The proxy pods run Envoy v1.39.9.");
      expect(lines).toContain("routepolicies.wakegate.dev lacks field spec.maxRequestBodyBytes.");
      expect(lines).toMatch(/failed +crds +RoutePolicy\/shop\/big was applied with spec.maxRequestBodyBytes/);
    }
    expect(asWorker).toContain("wakegate cluster upgrade one --kubeconfig");
    expect(asAdministrator).toContain("ClusterRole/wakegate lacks get pods/proxy.");
    expect(asAdministrator).toMatch(/wakegate-doorbell lacks .*CREATE gatewayclasses/);
  });

  test("a dry run shows the changes, needs no admin token, and writes nothing", async () => {
    const state = () => Promise.all([SYSTEM, CRD, ROLE, WEBHOOK].map((path) => fleet.clusters[0].request("GET", path)));
    const before = await state();
    const { code, stdout } = await run(`upgrade -l env=prod ${all} --dry-run`, { WAKEGATE_TOKEN: READ_TOKEN });
    expect(code).toBe(0);
    for (const line of [
      `one: from version 1 to ${MANIFEST_VERSION}`,
      "+ field spec.maxRequestBodyBytes",
      "+ get pods/proxy",
      `still pins the proxies to ${PINNED}`,
      "RoutePolicy/shop/big was applied with spec.maxRequestBodyBytes",
      "argocd-controller also applies these objects",
    ])
      expect(stdout).toContain(line);
    expect(await state()).toEqual(before);
  });

  test("another cluster, a newer object, older functions and a paused cluster are refused, and nothing changes", async () => {
    const [one] = fleet.clusters;
    expect(await run(`upgrade one ${as(1)}`)).toMatchObject(failure(2, /another cluster than one/));
    await label(one, ROLE, `${MANIFEST_VERSION + 1}`);
    expect(await run(`upgrade one ${as(0)}`)).toMatchObject(failure(1, /ClusterRole\/wakegate .* would take it back/));
    await label(one, ROLE, null);

    const answer = { role: "admin", controllerName: DEFAULT_SETTINGS.controllerName, doorbell: { url: "" } };
    const older = await startHttpServer("127.0.0.1", 0);
    older.serve(new Hono().get("*", (c) => c.json(answer)));
    onTestFinished(() => older.close());
    expect(await run(`upgrade one ${as(0)}`, { WAKEGATE_URL: older.url })).toMatchObject(
      failure(1, /functions know only version 1/),
    );

    await json("pause one");
    expect(await run(`upgrade one ${as(0)}`)).toMatchObject({ code: 1, stdout: expect.stringMatching(/one +paused/) });
    await json("resume one");
    expect(await versionOf(one)).toBeUndefined();
  });

  test("a write that fails leaves the namespace's version as it was", async () => {
    const [one] = fleet.clusters;
    const admission = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "frozen" } };
    const rule = {
      apiGroups: ["rbac.authorization.k8s.io"],
      apiVersions: ["v1"],
      resources: ["clusterroles"],
      operations: ["UPDATE"],
    };
    const validations = [{ expression: "request.?dryRun.orValue(false)", message: "roles are frozen" }];
    await one.apply([
      {
        ...admission,
        kind: "ValidatingAdmissionPolicy",
        spec: { matchConstraints: { resourceRules: [rule] }, validations },
      },
      {
        ...admission,
        kind: "ValidatingAdmissionPolicyBinding",
        spec: { policyName: "frozen", validationActions: ["Deny"] },
      },
    ]);
    const touch = () => one.request("PATCH", ROLE, { metadata: { annotations: { touched: `${Date.now()}` } } });
    await eventually(() => expect(touch()).rejects.toThrow("roles are frozen"));

    const { code, stdout } = await run(`upgrade one ${as(0)} -o json`);
    const [{ outcome, message, changes }] = JSON.parse(stdout).clusters;
    expect([code, outcome, message]).toEqual([1, "failed", expect.stringContaining("roles are frozen")]);
    expect(changes.map(({ object, applied }) => [object.split("/")[0], applied])).toEqual([
      ["CustomResourceDefinition", true],
      ["ClusterRole", false],
      ["ValidatingWebhookConfiguration", false],
      ["Namespace", false],
    ]);
    expect(await versionOf(one)).toBeUndefined();
    await one.request("DELETE", "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/frozen");
    await eventually(touch);
  });

  test("a proxy that does not roll stops the walk, also on a second run, when it has no ready pod left", async () => {
    const [one, two] = fleet.clusters;
    const conditions = [{ type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded" }];
    for (const status of [{ replicas: 2 }, { readyReplicas: 0, availableReplicas: 0 }]) {
      await setRoll(one, { ...status, conditions });
      const { code, stdout } = await run(`upgrade -l env=prod ${all} -o json`);
      const report = JSON.parse(stdout);
      expect([code, ...outcomes(report)]).toEqual([1, "one failed", "two not-tried"]);
      expect(report.clusters[0].message).toContain("Deployment/shop/gw-wakegate has not rolled");
    }
    expect(await versionOf(two)).toBeUndefined();
  });

  test("once it has rolled the walk goes on, and names the cluster without a context", async () => {
    const [one] = fleet.clusters;
    await setRoll(one);
    const partly = await run(`upgrade -l env=prod ${await kubeconfigOf("first.yaml", [0])} -o json`);
    expect(partly).toMatchObject(failure(1, /no context of .* leads to two/));
    expect(outcomes(JSON.parse(partly.stdout))).toEqual(["one upgraded", "two no-context"]);
    expect(outcomes((await json(`upgrade -l env=prod ${all}`)).value)).toEqual(["one current", "two upgraded"]);
    for (const { status } of (await json("list")).value)
      expect(status).toMatchObject({ health: "healthy", versions: { manifests: MANIFEST_VERSION, behind: false } });
    expect((await one.request("GET", SYSTEM)).metadata.annotations ?? {}).not.toHaveProperty([UPGRADE_UNDER_WAY]);
  });

  test("the administrator's settings have stayed, and doctor finds only the object to apply again", async () => {
    const [one] = fleet.clusters;
    expect((await one.request("GET", PROFILE)).spec.image).toBe(PINNED);
    expect(await exists(one, INGRESS_CLASS)).toBe(false);
    expect(await exists(one, `${SYSTEM}/secrets/wakegate-token`)).toBe(false);
    expect((await one.request("GET", WEBHOOK)).webhooks[0]).toEqual(hookBefore);
    await expectNewRouteServed(one, "after");
    expect((await doctor(...as(0).split(" "))).match(/^(warning|failed) +(cluster|crds|rbac|doorbell) .*/gm)).toEqual([
      expect.stringMatching(/^warning .*RoutePolicy\/shop\/big .* An older CRD dropped it/),
    ]);
  });

  test("manifests --kubeconfig keeps the pin and the revoked token's absence, and has no secret unless asked", async () => {
    const print = async (...flags) => {
      const env = { WAKEGATE_PROXY_IMAGE: "other:1" };
      const { stdout } = await runCommand(["manifests", ...as(0).split(" "), ...flags], env);
      return Object.fromEntries(parseManifests(stdout).map((object) => [object.kind, object]));
    };
    const [plain, chosen] = await Promise.all([print(), print("--doorbell", "--proxy-image", "envoy:new")]);
    expect([plain.ProxyProfile.spec.image, chosen.ProxyProfile.spec.image]).toEqual([PINNED, "envoy:new"]);
    expect([plain.Secret, plain.ValidatingWebhookConfiguration]).toEqual([undefined, undefined]);
    expect(chosen.ValidatingWebhookConfiguration.webhooks[0].clientConfig).toEqual(hookBefore.clientConfig);
  });

  test("an agent gets this version's code, keeps its settings, and loses its old code", async () => {
    const two = fleet.clusters[1];
    const agent = { image: "mirror.example.com/node:24", fleet: { url: "https://127.0.0.1:1", token: "agent-token" } };
    const wanted = manifests({ ...DEFAULT_SETTINGS, agent });
    const cronJob = structuredClone(wanted.at(-1));
    const code = wanted.find(({ kind }) => kind === "ConfigMap");
    const pod = cronJob.spec.jobTemplate.spec.template.spec;
    cronJob.spec.schedule = "*/2 * * * *";
    pod.tolerations = [{ key: "edge", operator: "Exists" }];
    pod.containers[0].resources = { requests: { memory: "1Gi" } };
    pod.volumes[0].projected.sources = [{ configMap: { name: "wakegate-agent-old-0" } }];
    const secret = wanted.find(({ kind }) => kind === "Secret");
    await two.apply([
      { ...code, metadata: { ...code.metadata, name: "wakegate-agent-old-0" }, binaryData: {} },
      secret,
      cronJob,
    ]);

    const { stdout, stderr, code: exit } = await run(`upgrade two ${as(1)}`);
    expect(exit, stderr).toBe(0);
    expect(stdout + stderr).not.toMatch(new RegExp(`agent-token|${btoa("agent-token")}`));
    const { spec } = await two.request("GET", "/apis/batch/v1/namespaces/wakegate-system/cronjobs/wakegate-agent");
    const after = spec.jobTemplate.spec.template.spec;
    expect(spec.schedule).toBe("*/2 * * * *");
    expect(after).toMatchObject({ tolerations: pod.tolerations, containers: [{ image: agent.image }] });
    expect(after.containers[0].resources).toEqual(pod.containers[0].resources);
    expect(after.volumes[0].projected.sources[0].configMap.name).toBe(code.metadata.name);
    expect((await two.request("GET", `${SYSTEM}/configmaps/${code.metadata.name}`)).binaryData).toEqual(
      code.binaryData,
    );
    expect((await two.request("GET", `${SYSTEM}/secrets/wakegate-agent`)).data).toEqual(secret.data);
    expect(await exists(two, `${SYSTEM}/configmaps/wakegate-agent-old-0`)).toBe(false);
  });

  test.concurrent.each([
    ["upgrade --kubeconfig f", 2, /either a cluster's name or --selector/],
    ["upgrade -l env=none --kubeconfig f", 1, /no cluster matches env=none/],
    ["rotate -l env=prod --kubeconfig f --server https://127.0.0.1:1", 2, /cannot be used with/],
    ["rotate -l env=prod --kubeconfig f --no-install", 2, /its own doorbell secret/],
  ])("%s is refused", async (line, code, message) => {
    expect(await run(line)).toMatchObject(failure(code, message));
  });
});
