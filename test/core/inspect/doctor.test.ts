import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { install } from "../../../cli/install/install.ts";
import { connect } from "../../../cli/options/connect.ts";
import { startHttpServer } from "../../../cli/serve/http-server.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { doctor } from "../../../core/inspect/doctor/doctor.ts";
import { clusterIdOf } from "../../../core/kube/discovery.ts";
import { reconcile } from "../../../core/reconcile/pass/reconcile.ts";
import { addCluster, getCluster, updateCluster } from "../../../core/store/clusters.ts";
import { ring } from "../../../core/store/lock.ts";
import { Keyring } from "../../../core/store/sealing.ts";
import { createApp } from "../../../functions/app.ts";
import { sealAccess } from "../../../functions/fleet/access.ts";
import { checkCredentials } from "../../../functions/fleet/check-credentials.ts";
import { checkRecords } from "../../../functions/fleet/check-records.ts";
import { requestToken } from "../../../functions/fleet/issuing.ts";
import { tokensFrom } from "../../../functions/services/environment.ts";
import { nodeConnection } from "../../../functions/transport/node-connection.ts";
import { work } from "../../../functions/worker.ts";
import { selfSigned } from "../../../infra/certificates.ts";
import { startListener } from "../../../infra/local/sockets.ts";
import { doorbellWebhook } from "../../../infra/manifests/doorbell.ts";
import { comparedManifests, manifests } from "../../../infra/manifests/index.ts";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import { runCommand } from "../../support/command.ts";
import { fleetEnv, newKey, READ_TOKEN } from "../../support/fleet.ts";
import { eventually, gateway, observed, pathTo, reply, route, slice, usePasses } from "../../support/passes.ts";

const rig = usePasses({ crds: "standard" });
const DAY = 86_400_000;
const ADMISSION = "/apis/admissionregistration.k8s.io/v1";
const DOORBELL_SECRET = "secret-in-the-doorbell-url";
const keyring = new Keyring([newKey()]);
const hangingUp = await startListener("127.0.0.1", 0, (socket) => socket.destroy());
afterAll(hangingUp.close);
const DEAD = `https://127.0.0.1:${hangingUp.port}`;
let user;
let id;
let shop;
let doorbell;

/** No node runs the pod, so each test says what its status port answers. */
const answering = (answer) => async (request, send) =>
  request.path.endsWith(":15021/proxy/report") ? answer() : send();
const revision = async () => atob((await rig.get("secrets", shop, "gw-wakegate")).data.head).split(" ")[1];
const loaded = answering(async () => reply(200, { loaded: await revision() }));
const pass = (trigger = "schedule", intercept = loaded) =>
  reconcile(rig.context({ intercept }), { table: rig.table, clusterId: id, trigger });
const reinstall = () => install(user.connection, manifests({ ...DEFAULT_SETTINGS, doorbell }));
const connectWith = (token) =>
  nodeConnection(user.endpoint, async () => ({ headers: { authorization: `Bearer ${token}` } }));

/** The checks as lines. Every one that is not ok must have a fix. */
function linesOf(checks) {
  expect(checks.filter(({ status, fix }) => status !== "ok" && !fix)).toEqual([]);
  return checks.map(({ status, area, message }) => `${status} ${area}: ${message}`).join("\n");
}

async function examine({ as = user.connection, isWorker = false, intercept = loaded, aheadMs = 0, ...rest } = {}) {
  const subject = { connection: observed(as, [], intercept), settings: DEFAULT_SETTINGS, ...rest };
  const installs = isWorker ? [] : comparedManifests(DEFAULT_SETTINGS.controllerName);
  return linesOf((await doctor({ ...subject, now: () => Date.now() + aheadMs }, { isWorker }, installs)).checks);
}
const asWorker = (options) => examine({ as: rig.connection, isWorker: true, ...options });

beforeAll(async () => {
  user = await connect({ kubeconfig: rig.cluster.kubeconfigPath });
  id = await clusterIdOf(user.connection);
  doorbell = {
    url: `${DEAD}/doorbell/${id}/${DOORBELL_SECRET}`,
    caBundle: btoa((await selfSigned(["127.0.0.1"])).cert),
  };
  shop = await rig.newShop();
});

describe("in the cluster", () => {
  test("a missing webhook, and a proxy that no pass has made, fail", async () => {
    const lines = await examine();
    expect(lines).toContain("failed doorbell: The webhook wakegate-doorbell is missing");
    expect(lines).toContain(`failed proxies: The proxy of Gateway/${shop}/gw has no configuration`);
  });

  test("a proxy without a ready pod or an address fails", async () => {
    await pass();
    const lines = await examine();
    expect(lines).toMatch(/failed proxies: .* has no ready pod/);
    expect(lines).toMatch(/failed proxies: .* has no address yet/);
  });

  test("a sound cluster passes every check, is not written to, and the doorbell's secret is not shown", async () => {
    await rig.addReadyPod(shop);
    await rig.cluster.apply([doorbellWebhook(doorbell), slice(shop, "web", true)]);
    await rig.cluster.request("PATCH", `${pathTo("services", shop, "gw-wakegate")}/status`, {
      status: { loadBalancer: { ingress: [{ ip: "127.0.0.9" }] } },
    });

    const requests = [];
    const lines = await examine({ as: observed(user.connection, requests) });
    expect(lines).not.toMatch(/^(?!ok )/m);
    expect(new Set(lines.match(/(?<=^ok )\w+/gm))).toEqual(
      new Set(["cluster", "crds", "rbac", "doorbell", "proxies", "certificates"]),
    );
    expect(lines).not.toContain(DOORBELL_SECRET);
    expect(requests.filter(({ method, path }) => method !== "GET" && !path.endsWith("reviews"))).toEqual([]);
  });

  test("the service account tries the write policy, and says that it may not read the webhook", async () => {
    // The API server loads a new policy a moment after it is stored.
    await eventually(async () => expect(await asWorker()).toContain("ok rbac: The write policy confines"));
    expect((await asWorker()).match(/^(?!ok ).*/gm)).toEqual([
      "unknown doorbell: These credentials may not read the webhook and its CA.",
    ]);
  });

  test("credentials without rights pass no check that they cannot make", async () => {
    const path = `/api/v1/namespaces/${shop}/serviceaccounts/default/token`;
    const { status } = await rig.cluster.request("POST", path, { spec: {} });
    const lines = await examine({ as: connectWith(status.token) });
    for (const area of ["rbac", "doorbell", "proxies", "certificates"]) {
      expect(lines).toContain(`unknown ${area}:`);
      expect(lines).not.toContain(`ok ${area}:`);
    }
  });

  test("passes that act as someone else are outside the write policy", async () => {
    expect(await examine({ isWorker: true })).toMatch(/warning rbac: Passes act as/);
  });

  test("refused credentials and a dead API server are findings", async () => {
    expect(await examine({ as: connectWith("wrong") })).toContain(
      "failed cluster: The API server refuses the credentials",
    );
    const lines = await examine({ as: { ...user.connection, server: DEAD } });
    expect(lines).toMatch(/^failed cluster: Cannot reach the API server/);
    expect(lines).not.toMatch(/^ok/m);
  });

  test.each([
    [
      "has rejected its configuration",
      async () => reply(200, { loaded: "", rejected: { revision: await revision(), reason: "bad regex" } }),
      /failed proxies: .*bad regex/,
    ],
    ["is behind", () => reply(200, { loaded: "old" }), /warning proxies: .*1 of 1 pods have not loaded/],
    ["cannot be asked", () => reply(503, { message: "no route" }), /unknown proxies: Cannot ask .*\/proxy/],
  ])("a pod that %s does not pass", async (_name, answer, finding) => {
    const lines = await examine({ intercept: answering(answer) });
    expect(lines).toMatch(finding);
    expect(lines).not.toContain("ok proxies");
  });

  test("a pod that is not ready warns, and a Gateway that is not accepted fails", async () => {
    const { metadata, spec } = (await rig.get("deployments", shop, "gw-wakegate")).spec.template;
    const parametersRef = { group: "wakegate.dev", kind: "ProxyProfile", name: "missing" };
    await rig.cluster.apply([
      { apiVersion: "v1", kind: "Pod", metadata: { ...metadata, namespace: shop, name: "pending" }, spec },
      gateway(shop, "refused", { infrastructure: { parametersRef } }),
    ]);
    const lines = await examine();
    await rig.cluster.request("DELETE", pathTo("pods", shop, "pending"));
    await rig.cluster.request("DELETE", pathTo("gateways", shop, "refused"));
    expect(lines).toMatch(/warning proxies: .* has 1 of 2 pods ready/);
    expect(lines).toContain(`failed proxies: Gateway/${shop}/refused has no proxy`);
  });

  test("a listener's certificate fails if it is missing or expired, and warns before", async () => {
    const https = { name: "https", protocol: "HTTPS", port: 443, tls: { certificateRefs: [{ name: "tls" }] } };
    await rig.cluster.apply(gateway(shop, "gw", { listeners: [https] }));
    onTestFinished(() => rig.cluster.apply(gateway(shop)));
    expect(await examine()).toMatch(/failed certificates: Gateway.*Listener https/);
    await rig.cluster.apply(tlsSecret("tls", await keyPair("home.example.com"), shop));
    expect(await examine({ aheadMs: -20 * DAY })).toContain("ok certificates: Listeners use 1 certificate.");
    expect(await examine()).toContain(`warning certificates: The certificate in Secret ${shop}/tls expires`);
    const lines = await examine({ aheadMs: 4000 * DAY });
    expect(lines).toContain(`failed certificates: The certificate in Secret ${shop}/tls expired`);
    expect(lines).toContain("failed certificates: The CA in the doorbell's webhook expired");
  });

  test("a missing CRD, right or policy binding fails, and so does a webhook that blocks; the fix mends them", async () => {
    const { request } = rig.cluster;
    const role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/wakegate";
    const rules = (await request("GET", role)).rules.filter(({ resources }) => !resources.includes("pods/proxy"));
    await request("PATCH", role, { rules });
    await request("DELETE", `${ADMISSION}/validatingadmissionpolicybindings/wakegate-writes`);
    await request("DELETE", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/staticroutes.wakegate.dev");
    const blocking = [{ op: "replace", path: "/webhooks/2/failurePolicy", value: "Fail" }];
    await request(
      "PATCH",
      `${ADMISSION}/validatingwebhookconfigurations/wakegate-doorbell`,
      blocking,
      "application/json-patch+json",
    );

    await eventually(async () => {
      const [administrator, worker] = [await examine(), await asWorker()];
      for (const lines of [administrator, worker]) {
        expect(lines).toContain("failed crds: Wakegate's CRDs lack StaticRoute.");
        expect(lines).toContain("failed rbac: Wakegate may not get pods/proxy.");
        expect(lines).toMatch(/failed rbac: .*only RBAC limits/);
      }
      expect(administrator).toContain("failed doorbell: The webhook blocks");
    });
    await reinstall();
    await eventually(async () => expect(`${await examine()}\n${await asWorker()}`).not.toContain("failed"));
  });

  test("a controller name that no class has fails", async () => {
    const settings = { ...DEFAULT_SETTINGS, controllerName: "example.com/typo" };
    expect(await examine({ settings })).toContain("failed crds: No GatewayClass or IngressClass names");
  });
});

describe("for a registered cluster", () => {
  let token;
  const accessWith = (auth) => sealAccess(keyring, id, { server: rig.cluster.server, ca: rig.cluster.ca, auth });
  const records = async (change, aheadMs = 0) =>
    linesOf(await checkRecords(rig.table, { ...(await getCluster(rig.table, id)), ...change }, Date.now() + aheadMs));

  function appWith(change = {}) {
    const { connection, ...context } = rig.context({ intercept: loaded });
    const queue = { send: ([{ job }]) => work(services, job) };
    const tokens = tokensFrom(fleetEnv());
    const services = { ...context, table: rig.table, queue, keyring, tokens, connect: () => connection, ...change };
    return createApp(services);
  }

  async function ask(change) {
    const headers = { authorization: `Bearer ${READ_TOKEN}` };
    const answer = await appWith(change).request("/v1/clusters/east/doctor", { headers });
    expect(answer.status).toBe(200);
    return linesOf((await answer.json()).checks);
  }

  beforeAll(async () => {
    ({ token } = await requestToken(user.connection, (60 * DAY) / 1000));
    const fields = {
      id,
      name: "east",
      resyncSeconds: 30,
      doorbellHash: "0",
      access: accessWith({ kind: "token", token }),
    };
    await addCluster(rig.table, fields, Date.now());
    await pass();
  });

  test("a doorbell warns until it is heard, and again once the schedule finds a change first", async () => {
    expect(await records({ doorbellHash: undefined })).toContain("warning doorbell: The cluster has no doorbell");
    expect(await records()).toContain("warning doorbell: The doorbell has not been heard");
    const rungChange = async (name) => {
      await ring(rig.table, id, Date.now(), true);
      await rig.cluster.apply(route(shop, name));
      await pass("ring");
      expect(await records()).toContain("ok doorbell");
    };
    await rungChange("rung");
    await rig.cluster.apply(route(shop, "missed"));
    await pass();
    expect(await records()).toContain(`did not ring for the last change, to HTTPRoute/${shop}/missed.`);
    await rungChange("rung-again");
  });

  test("a pause warns, and a failed or overdue pass fails", async () => {
    expect(await records({ paused: true })).toContain("warning cluster: The cluster is paused");
    expect(await records({}, DAY)).toContain("failed queue: No pass has ended since");
    await pass("schedule", () => reply(401, {}));
    expect(await records()).toMatch(/failed cluster: The last pass failed: .*401/);
    await pass();
  });

  test("each kind of credential tells its expiry, or that it has none or cannot tell", async () => {
    const check = (auth, aheadMs = 0, keys = keyring) =>
      linesOf(checkCredentials(keys, { id, access: accessWith(auth) }, Date.now() + aheadMs));
    const { chain, key } = await keyPair("user");
    const lasting = `e30.${Buffer.from('{"sub":"s"}').toString("base64url")}.x`;
    expect(check({ kind: "token", token })).toMatch(/^ok .*token is valid until/);
    expect(check({ kind: "token", token }, 50 * DAY)).toMatch(/^warning .*token expires/);
    expect(check({ kind: "token", token }, 4000 * DAY)).toMatch(/^failed .*token expired.*\nfailed .*CA expired/);
    expect(check({ kind: "token", token: lasting })).toMatch(/^ok .*does not expire/);
    expect(check({ kind: "token", token: "opaque" })).toMatch(/^unknown/);
    expect(check({ kind: "certificate", cert: chain, key }, 2 * DAY)).toMatch(/^failed .*client certificate expired/);
    expect(check({ kind: "token", token }, 0, new Keyring([newKey()]))).toMatch(/^failed .*Cannot open/);
  });

  test("a dead worker, queue or table, a worker without credentials and an expired CA are findings", async () => {
    let time = Date.now();
    const silent = { queue: { send: async () => {} }, now: () => (time += 10_000) };
    expect(await ask(silent)).toMatch(/unknown rbac.*failed queue: .*no worker answered/s);
    const refusing = await ask({ queue: { send: () => Promise.reject(new Error("arn:aws:sqs")) } });
    expect(refusing).toMatch(/failed queue: .*refused a message/);
    expect(refusing).not.toContain("arn:aws");
    expect(await ask({ table: { ...rig.table, name: "missing" } })).toContain("failed store");

    const ca = (await keyPair("doorbell", { expired: true })).chain.split(/(?<=END CERTIFICATE-----)/)[0];
    const lines = await ask({ connect: () => undefined, doorbell: { url: DEAD, ca } });
    expect(lines).toMatch(
      /failed cluster: .*no credentials.*ok queue.*failed certificates: The doorbell's CA expired/s,
    );
  });

  test("the command exits with 0 or 1, through the admin API or a kubeconfig", async () => {
    const server = await startHttpServer("127.0.0.1", 0);
    onTestFinished(server.close);
    server.serve(appWith());
    await updateCluster(rig.table, id, () => ({ resyncSeconds: 600 }));
    const direct = ["doctor", "--kubeconfig", rig.cluster.kubeconfigPath, "--dynamodb-endpoint", rig.store.endpoint()];
    const [api, stored, mistyped] = await Promise.all([
      runCommand(["doctor", "--cluster", "east"], { WAKEGATE_URL: server.url, WAKEGATE_TOKEN: READ_TOKEN }),
      runCommand([...direct, "--table", rig.table.name, "-o", "json"]),
      runCommand([...direct, "--table", "typo"]),
    ]);
    expect([api.code, stored.code, mistyped.code], api.stdout + api.stderr + stored.stdout).toEqual([0, 0, 1]);
    expect(api.stdout).toMatch(/^ok +queue +A worker took.*\d+ ok, 0 warning, 0 failed, 1 unknown\n$/ms);
    expect(api.stdout).not.toContain(token);
    expect(linesOf(JSON.parse(stored.stdout).checks)).toMatch(/ok store.*unknown queue/s);
    expect(mistyped.stdout).toMatch(/^failed +store +Cannot read the table "typo".*\n +Fix: /m);
  });
});

// Last, since it takes the routes with it.
test("a Gateway API with a core CRD missing fails, and none at all warns", async () => {
  const remove = (plural) =>
    rig.cluster.request(
      "DELETE",
      `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${plural}.gateway.networking.k8s.io`,
    );
  await remove("httproutes");
  await eventually(async () =>
    expect(await examine()).toContain("failed crds: The Gateway API lacks the CRDs of HTTPRoute."),
  );
  for (const plural of ["referencegrants", "gateways", "gatewayclasses"]) await remove(plural);
  await eventually(async () =>
    expect(await examine()).toContain("warning crds: The Gateway API's CRDs are not installed"),
  );
});
