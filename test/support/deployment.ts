import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Agent, request } from "undici";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { install } from "../../cli/install/install.ts";
import { awaitRights } from "../../cli/install/service-account.ts";
import { connect } from "../../cli/options/connect.ts";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { openSubject } from "../../core/inspect/subject/open.ts";
import { clusterIdOf } from "../../core/kube/discovery.ts";
import { hasNewRings, readLock } from "../../core/store/lock.ts";
import { FILES, PAGE } from "../../functions/console/assets.generated.ts";
import { doorbellPath } from "../../functions/doorbell/route.ts";
import { hashSecret, newSecret } from "../../functions/doorbell/secret.ts";
import { requestToken } from "../../functions/fleet/issuing.ts";
import { nodeConnection } from "../../functions/transport/node-connection.ts";
import { selfSigned } from "../../infra/certificates.ts";
import { EMULATOR_CREDENTIALS } from "../../infra/local/embedded-store.ts";
import { doorbellWebhook } from "../../infra/manifests/doorbell.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { startTestControlPlane } from "./control-plane.ts";
import { kubeconfigOf } from "./fleet.ts";
import { marking, policyDocument } from "./fleet-policies.ts";
import { eventually, gateway, namespaceNamed, pathTo, route, service } from "./passes.ts";
import { REGION, useSqs } from "./sqs.ts";
import { useStore } from "./store.ts";
import { endedPass, testUplink, WRITE } from "./uplink.ts";

export const ADMIN_TOKEN = newSecret();
const WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/wakegate-doorbell";

export const kubeconfigFor = ({ server, ca }, user) =>
  kubeconfigOf({ server, "certificate-authority-data": btoa(ca) }, user);

async function startCluster(name) {
  const plane = await startTestControlPlane({ crds: "standard" });
  const { connection, endpoint } = await connect({ kubeconfig: plane.kubeconfigPath });
  await install(connection, manifests(DEFAULT_SETTINGS));
  const { token } = await requestToken(connection, 3600);
  await awaitRights(nodeConnection(endpoint, async () => ({ headers: { authorization: `Bearer ${token}` } })));
  return { ...plane, name, token, id: await clusterIdOf(connection), secret: newSecret() };
}

/** What every deployment of one test file shares: real API servers, both emulators, and a certificate. */
export function useSurroundings(names = ["east", "west"]) {
  const world = { store: useStore(), sqs: useSqs(), clusters: [], folder: undefined, tls: undefined };
  beforeAll(async () => {
    world.folder = await mkdtemp(join(tmpdir(), "wakegate-deploy-"));
    world.tls = await selfSigned(["127.0.0.1"]);
    world.clusters = await Promise.all(names.map(startCluster));
  });
  afterAll(() => Promise.all([...world.clusters.map(({ stop }) => stop()), rm(world.folder, { recursive: true })]));
  return world;
}

/** The variables of a deployment on this table and, if it has one, this SQS queue. */
export function variablesFor({ store, sqs }, table, queue) {
  return {
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: EMULATOR_CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: EMULATOR_CREDENTIALS.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: "true",
    WAKEGATE_DEPLOYMENT: "test",
    WAKEGATE_TABLE: table.name,
    WAKEGATE_DYNAMODB_ENDPOINT: store.endpoint(),
    WAKEGATE_LOG_LEVEL: "debug",
    WAKEGATE_ADMIN_TOKENS: ADMIN_TOKEN,
    WAKEGATE_SEALING_KEYS: randomBytes(32).toString("base64"),
    ...(queue && { WAKEGATE_QUEUE_URL: queue.url, WAKEGATE_SQS_ENDPOINT: sqs.endpoint() }),
  };
}

export async function call({ tls }, { url }, method, path, body, token = ADMIN_TOKEN, headers = {}) {
  const reply = await request(url + path, {
    method,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
    body: body && JSON.stringify(body),
    dispatcher: new Agent({ connect: { ca: tls.cert }, pipelining: 0 }),
  });
  return { status: reply.statusCode, body: await reply.body.json() };
}

export const statusOf = async (cluster, plural, namespace, name) =>
  (await cluster.request("GET", pathTo(plural, namespace, name))).status;

export const untilAsleep = ({ table }, { id }) =>
  eventually(async () => {
    const lock = await readLock(table, id);
    expect([lock.holder, hasNewRings(lock), lock.unsettled]).toEqual([undefined, false, 0]);
  });

export const logsOf = (lines) => lines.map((line) => JSON.parse(line));

/**
 * What every kind of deployment must do, as tests that follow on each other. `deployment` has its `url`, its
 * `table`, a `namespace` of its own, `tick(dueAt)` to fire its schedule, and `lines()` for its output.
 */
export function testServesBothClusters(world, deployment) {
  const { namespace } = deployment;
  const api = (...args) => call(world, deployment, ...args);
  const inBoth = (step) => Promise.all(world.clusters.map(step));
  const isServed = async (cluster, name) =>
    expect((await statusOf(cluster, "httproutes", namespace, name))?.parents).toHaveLength(1);

  beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(deployment.lines().slice(-40).join("\n"))));

  test("the admin API refuses a wrong token", async () => {
    expect((await api("GET", "/v1/clusters", undefined, "wrong")).status).toBe(401);
  });

  test("two clusters are registered, and each gets its proxy", async () => {
    await inBoth(async (cluster) => {
      const { name, token, secret } = cluster;
      await cluster.apply([namespaceNamed(namespace), service(namespace, "web"), gateway(namespace)]);
      const kubeconfig = kubeconfigFor(cluster, { token });
      const added = await api("POST", "/v1/clusters", { name, kubeconfig, doorbellHash: hashSecret(secret) });
      expect(added).toMatchObject({ status: 201, body: { id: cluster.id } });
      await eventually(async () =>
        expect((await api("GET", `/v1/clusters/${name}`)).body.status).toMatchObject({ health: "healthy" }),
      );
      expect((await cluster.request("GET", pathTo("deployments", namespace))).items).toHaveLength(1);
    });
  });

  test("the console is served whole, and a worker gives it a topology", async () => {
    const dispatcher = new Agent({ connect: { ca: world.tls.cert }, pipelining: 0 });
    const textAt = async (path) => (await request(deployment.url + path, { dispatcher })).body.text();
    expect(await textAt("/console")).toBe(PAGE);
    for (const { name, text } of FILES) expect(await textAt(`/console/${name}`)).toBe(text);
    const { body } = await api("GET", `/v1/clusters/${world.clusters[0].name}/topology`);
    expect(body.gateways).toContainEqual(expect.objectContaining({ key: `Gateway/${namespace}/gw` }));
  });

  test("the schedule alone finds a change in each", async () => {
    await inBoth(async (cluster) => {
      await untilAsleep(deployment, cluster);
      await cluster.apply(route(namespace, "scheduled"));
      expect(await statusOf(cluster, "httproutes", namespace, "scheduled")).toBeUndefined();
    });
    // The minute that this tick plans is over, so its messages have no delay.
    await deployment.tick(Date.now() - 120_000);
    await inBoth((cluster) => eventually(() => isServed(cluster, "scheduled")));
  });

  test("the doorbell alone finds a change in each", async () => {
    const { doorbell } = (await api("GET", "/v1/installation")).body;
    await inBoth(async (cluster) => {
      await untilAsleep(deployment, cluster);
      const url = doorbell.url + doorbellPath(cluster.id, cluster.secret);
      await cluster.apply(doorbellWebhook({ url, caBundle: btoa(world.tls.cert) }));
      // An API server takes a moment to load a webhook, so the route changes until it is heard.
      await vi.waitFor(
        async () => {
          await cluster.apply(route(namespace, "rung", "web", { hostnames: [`${crypto.randomUUID()}.example.com`] }));
          expect((await api("GET", `/v1/clusters/${cluster.name}`)).body.status.doorbell).toBe("heard");
          await isServed(cluster, "rung");
        },
        { timeout: 40_000, interval: 1_000 },
      );
      await cluster.request("DELETE", WEBHOOKS);
      await untilAsleep(deployment, cluster);
    });
  });

  test("a fleet policy reaches the cluster that it selects, and is deleted", async () => {
    const path = "/v1/fleet/policies/baseline";
    const until = (reply) => eventually(async () => expect(await api("GET", path)).toMatchObject(reply));
    const holders = () =>
      inBoth(async (cluster) => {
        const { conditions } = await statusOf(cluster, "gateways", namespace, "gw");
        return JSON.stringify(conditions).includes("FleetPolicy baseline");
      });
    await api("PATCH", "/v1/clusters/east", { labels: { env: "prod" } });
    const policy = policyDocument({ ...marking("v1"), selector: "env=prod", soakSeconds: 0 });
    expect((await api("PUT", path, policy)).status).toBe(200);
    await until({ body: { phase: "complete" } });
    expect(await holders()).toEqual([true, false]);
    expect((await api("DELETE", path)).status).toBe(202);
    await until({ status: 404 });
    expect(await holders()).toEqual([false, false]);
  });

  test("an agent reports a pass with its history, and answers a question", async () => {
    const [cluster] = world.clusters;
    const [clusterId, token] = [crypto.randomUUID(), newSecret()];
    const agent = { clusterId, tokenHash: hashSecret(token), stay: true };
    expect((await api("POST", "/v1/clusters", { name: "private", agent })).status).toBe(201);
    const uplink = testUplink({ url: deployment.url, ca: world.tls.cert, clusterId, token });
    expect(await uplink.checkIn()).toMatchObject({ isPaused: false });
    const connection = nodeConnection(cluster, async () => ({ headers: { authorization: `Bearer ${cluster.token}` } }));
    const subject = { connection, settings: DEFAULT_SETTINGS, now: Date.now };
    const { translation, ...rendering } = await (await openSubject(subject))();
    await uplink.report({ ...endedPass({ changes: [WRITE] }), translated: { rendering, translation } });
    expect((await api("GET", "/v1/clusters/private")).body.status.health).toBe("healthy");
    const [{ causes }] = (await api("GET", "/v1/clusters/private/history")).body.revisions;
    expect(causes).toContainEqual(expect.objectContaining({ object: `Gateway/${namespace}/gw` }));

    const ticket = { "wakegate-ticket": crypto.randomUUID() };
    const ask = () => api("GET", "/v1/clusters/private/topology", undefined, ADMIN_TOKEN, ticket);
    expect((await ask()).status).toBe(202);
    await uplink.poll();
    await uplink.answerQuestions(subject);
    expect((await ask()).body.gateways).toContainEqual(expect.objectContaining({ key: `Gateway/${namespace}/gw` }));
    expect(uplink.logs).toEqual([]);
    expect(JSON.stringify(deployment.lines())).not.toContain(token);
  });

  test("logs are JSON, name the cluster and the pass, and hold no error and no secret", () => {
    const logs = logsOf(deployment.lines());
    for (const { name, secret, token } of world.clusters) {
      const pass = { level: "info", msg: "pass ended", cluster: name, pass: expect.any(String) };
      expect(logs).toContainEqual(expect.objectContaining(pass));
      for (const hidden of [secret, token, ADMIN_TOKEN]) expect(JSON.stringify(logs)).not.toContain(hidden);
    }
    expect(logs.filter(({ level }) => level === "error")).toEqual([]);
  });
}
