import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SERVICE_ACCOUNT_USER } from "../../core/common/names.ts";
import { clientPair, WEBHOOK } from "../cli/cluster-fleet.ts";
import { runCommand } from "../support/command.ts";
import { streamRoute } from "../support/fixtures.ts";
import { newKey, startMember } from "../support/fleet.ts";
import { serveFleet } from "../support/functions.ts";
import { eventually, gateway, pathTo } from "../support/passes.ts";
import { itemsOf, useStore } from "../support/store.ts";
import { keepingLogger } from "./logger.ts";
import { plantedObjects } from "./planted.ts";
import { plantedFleetPolicy } from "./planted-fleet-policy.ts";
import { Markers } from "./search.ts";

const markers = new Markers();
const store = useStore();
const env = {
  WAKEGATE_LOG_LEVEL: "debug",
  WAKEGATE_ADMIN_TOKENS: markers.plant("admin token"),
  WAKEGATE_READ_TOKENS: markers.plant("read token"),
  WAKEGATE_SEALING_KEYS: markers.plant("sealing key", newKey()),
};
let cluster;
let table;
let serve;
let url;
let client;

const api = (method, path, body?, token = env.WAKEGATE_ADMIN_TOKENS) => client(method, path, body, token);
const listed = async (path) => (await cluster.request("GET", path)).items;
/** It holds what its document says, unsealed. */
const isPolicyRevision = ({ pk }) => pk.S.startsWith("policy#");
const statusOf = (name) => cluster.request("GET", pathTo("gateways", "shop", name)).then(({ status }) => status);
const printed = [];
const { logger, logs } = keepingLogger();

async function run(line, code = 0) {
  const args = line.split(" ").map((word) => word.replace("@user", cluster.kubeconfigPath));
  const result = await runCommand(args, { ...env, WAKEGATE_URL: url, WAKEGATE_TOKEN: env.WAKEGATE_ADMIN_TOKENS });
  printed.push(result);
  expect(result.code, result.stderr).toBe(code);
}

async function plantDoorbellSecret() {
  const { webhooks } = await cluster.request("GET", WEBHOOK);
  markers.plant("doorbell secret", webhooks[0].clientConfig.url.split("/").at(-1));
  return new URL(webhooks[0].clientConfig.url).pathname;
}

/** Every place where no secret may be. Users' Secrets and Ingresses hold theirs, and the webhook the doorbell's. */
async function expectNoLeak() {
  const gateways = await listed(pathTo("gateways", ""));
  const others = [pathTo("httproutes", ""), pathTo("backendtlspolicies", ""), "/apis/networking.k8s.io/v1/ingresses"];
  const ours = (plural) => listed(`${pathTo(plural, "")}?labelSelector=app.kubernetes.io/managed-by=wakegate`);
  await api("GET", "/v1/clusters");
  const places = {
    table: (await itemsOf(table)).filter((item) => !isPolicyRevision(item)),
    logs,
    events: await listed("/api/v1/events"),
    statuses: [...gateways, ...(await Promise.all(others.map(listed))).flat()].map(({ status }) => status),
    objects: [await ours("deployments"), await ours("services"), (await ours("secrets")).map((each) => each.metadata)],
    replies: client.replies.splice(0),
    metrics: await (await fetch(`${url}/metrics`)).text(),
    commands: printed.splice(0),
  };
  const leaks = Object.entries(places).flatMap(([place, content]) =>
    markers.foundIn(content).map((name) => `${name} in ${place}`),
  );
  expect(leaks).toEqual([]);
}

beforeAll(async () => {
  [cluster, table] = await Promise.all([startMember(), store.newTable()]);
  // Every token of this API server starts with the same header, so this also finds those that the commands ask for.
  markers.plant("cluster token", cluster.token.split(".")[0]);
  markers.plant("cluster token", cluster.token.split(".")[2]);
  const [, userKey] = /client-key-data"?: "?([\w+/=]+)/.exec(await readFile(cluster.kubeconfigPath, "utf8"));
  markers.plant("user's key", atob(userKey));
  await cluster.apply(await plantedObjects(markers));
  serve = await serveFleet(store, table, { env, logger });
  ({ apiUrl: url, api: client } = serve);
});
afterAll(() => Promise.all([serve?.stop(), cluster?.stop()]));

describe("no secret leaks", { timeout: 180_000 }, () => {
  test("when a cluster is added and served", async () => {
    await run("cluster add one --kubeconfig @user --resync-seconds 86400");
    await plantDoorbellSecret();
    await eventually(async () => expect(JSON.stringify(await listed("/api/v1/events"))).toContain("shop/swapped"));
    await Promise.all(["cluster status one", "cluster list -o json"].map((line) => run(line)));
    await expectNoLeak();
  });

  test("but for those that a proxy needs, which are in its Secret", async () => {
    const secrets = await listed(`${pathTo("secrets", "")}?labelSelector=wakegate.dev/proxy`);
    expect(markers.foundIn(secrets)).toEqual([
      "API key",
      "bcrypt hash",
      "client key",
      "client secret",
      "combined key",
      "cookie key",
      "credential in a patch",
      "digest of the users",
      "hop's secret",
      "key for a judge",
      "password's hash",
      "served key",
      "stored hash",
      "symmetric token key",
    ]);
  });

  test("and the search does see into the table's compressed state", async () => {
    const control = new Markers();
    control.plant("an object's key", "Deployment/shop/edge-wakegate");
    expect(control.foundIn((await itemsOf(table)).flatMap(Object.values).flatMap(({ B }) => B ?? []))).toHaveLength(1);
  });

  test("when an admission policy quotes the Secret that it refuses", async () => {
    const admission = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "quotes" } };
    const rule = { apiGroups: [""], apiVersions: ["v1"], resources: ["secrets"], operations: ["CREATE"] };
    const validation = { expression: "false", messageExpression: "'not allowed: ' + object.data['part-0']" };
    await cluster.apply([
      {
        ...admission,
        kind: "ValidatingAdmissionPolicy",
        spec: { matchConstraints: { resourceRules: [rule] }, validations: [validation] },
      },
      {
        ...admission,
        kind: "ValidatingAdmissionPolicyBinding",
        spec: { policyName: "quotes", validationActions: ["Deny"] },
      },
    ]);
    const probe = () =>
      cluster.request("POST", `${pathTo("secrets", "shop")}?dryRun=All`, {
        metadata: { name: "a" },
        data: { "part-0": "" },
      });
    await eventually(() => expect(probe()).rejects.toThrow("not allowed"));

    // The API server quotes at most 5 KiB. That holds a TLS listener's configuration with its key, but no HTTPS one's.
    const listeners = [{ name: "tls", protocol: "TLS", port: 443, tls: { certificateRefs: [{ name: "served" }] } }];
    const stream = streamRoute("TCPRoute", "refused", "tls", { api: 1 }, { parentRefs: [{ name: "refused" }] });
    await cluster.apply([stream, gateway("shop", "refused", { listeners })]);
    await eventually(async () => expect(JSON.stringify(await statusOf("refused"))).toContain("not allowed"));
    await run("reconcile --kubeconfig @user", 1);
    await expectNoLeak();
    await cluster.request("DELETE", pathTo("gateways", "shop", "refused"));
    await cluster.request("DELETE", `/apis/${admission.apiVersion}/validatingadmissionpolicybindings/quotes`);
    // A rotation creates a Secret, so the refusals must have ended.
    await eventually(probe);
  });

  test("when requests to the admin API and the doorbell are refused", async () => {
    const wrong = markers.plant("wrong token");
    const { cert, key } = await clientPair(cluster, [{ CN: [SERVICE_ACCOUNT_USER] }]);
    markers.plant("refused key", key);
    const kubeconfigs = [
      cluster.kubeconfig(cluster.server, { token: wrong }),
      cluster.kubeconfig(cluster.server, { token: `${wrong} ${wrong}` }),
      cluster.kubeconfig(cluster.server, { password: wrong }),
      cluster.kubeconfig(cluster.server, { "client-certificate-data": btoa(key), "client-key-data": btoa(cert) }),
      cluster.kubeconfig(cluster.server.replace("//", `//ann:${wrong}@`)),
      cluster.kubeconfig().slice(0, -10),
      `users:\n- user:\n    token: *${wrong}`,
      { token: wrong },
    ];
    const replies = await Promise.all([
      ...kubeconfigs.map((kubeconfig) => api("PUT", "/v1/clusters/one/credentials", { kubeconfig })),
      api("POST", "/v1/clusters", { name: "twice", kubeconfig: cluster.kubeconfig() }),
      api("PATCH", "/v1/clusters/one", { doorbellHash: wrong }),
      api("GET", "/v1/clusters", undefined, wrong),
      api("DELETE", "/v1/clusters/one", undefined, env.WAKEGATE_READ_TOKENS),
      api("POST", await plantDoorbellSecret(), { request: wrong }),
    ]);
    expect(replies.filter(({ status }) => status < 400)).toEqual([]);
    await expectNoLeak();
  });

  test("when credentials are rotated and replaced", async () => {
    await run("cluster rotate one --kubeconfig @user");
    await plantDoorbellSecret();
    await expectNoLeak();

    const { cert, key } = await clientPair(cluster, [{ CN: [SERVICE_ACCOUNT_USER] }]);
    const user = { "client-certificate-data": btoa(cert), "client-key-data": btoa(markers.plant("worker's key", key)) };
    const kubeconfig = cluster.kubeconfig(cluster.server, user);
    expect((await api("PUT", "/v1/clusters/one/credentials", { kubeconfig })).status).toBe(200);
    expect((await api("POST", "/v1/reseal")).status).toBe(200);
    await expectNoLeak();
  });

  test("when a fleet policy is compared, rolled out and halted", async () => {
    const { policy, secret } = plantedFleetPolicy(markers);
    await cluster.apply(secret);
    const diff = await api("POST", "/v1/clusters/one/fleet-diff", { policy }, env.WAKEGATE_READ_TOKENS);
    expect(diff.body.traffic).not.toEqual([]);
    const mistaken = { ...policy, spec: { ...policy.spec, profile: { ...policy.spec.profile, replicas: "two" } } };
    expect((await api("PUT", "/v1/fleet/policies/baseline", mistaken)).status).toBe(400);
    expect((await api("PUT", "/v1/fleet/policies/baseline", policy)).status).toBe(200);
    // Gateways in `shop` may not have the Secret, so the revision halts with words that name it.
    await eventually(async () => expect((await api("GET", "/v1/fleet/policies/baseline")).body.phase).toBe("halted"));
    const lines = ["fleet status baseline -o json", "history --cluster one -o json", "cluster status one"];
    await Promise.all(lines.map((line) => run(line)));
    await expectNoLeak();
    const inline = ["credential in a fleet's patch", "fleet's token key"];
    expect(markers.foundIn((await itemsOf(table)).filter(isPolicyRevision))).toEqual(inline);
  });

  test("when the cluster is removed", async () => {
    await run("cluster remove one --uninstall --kubeconfig @user");
    expect(logs.join()).toContain("pass ended");
    await expectNoLeak();
  });
});
