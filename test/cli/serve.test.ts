import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { getCluster, listClusters, removeCluster } from "../../core/store/clusters.ts";
import { readLock } from "../../core/store/lock.ts";
import { runCommand, startServeCommand } from "../support/command.ts";
import { startTestControlPlane } from "../support/control-plane.ts";
import { fleetEnv } from "../support/fleet.ts";
import { eventually, gateway, namespaceNamed, pathTo, route, service } from "../support/passes.ts";
import { useStore } from "../support/store.ts";

const store = useStore();
let cluster;
let folder;
let kubeconfig;

beforeAll(async () => {
  cluster = await startTestControlPlane();
  folder = await mkdtemp(join(tmpdir(), "wakegate-serve-"));
  kubeconfig = ["--kubeconfig", cluster.kubeconfigPath];
  await cluster.apply([namespaceNamed("shop"), service("shop", "web"), gateway("shop")]);
});
afterAll(() => Promise.all([cluster.stop(), rm(folder, { recursive: true })]));

const hasStatus = async (name) =>
  expect((await cluster.request("GET", pathTo("httproutes", "shop", name))).status?.parents).toHaveLength(1);

async function serving(...args) {
  // A pass that finds nothing to write is logged only at this level.
  const serve = await startServeCommand([...kubeconfig, ...args], { WAKEGATE_LOG_LEVEL: "debug" });
  onTestFinished(() => serve.stop());
  await serve.logged("pass ended");
  return serve;
}

describe("serve", () => {
  test("leaves the cluster of KUBECONFIG alone as a fleet's server, and otherwise takes it", async () => {
    const env = { KUBECONFIG: cluster.kubeconfigPath };
    const ports = ["--port", "0", "--api-port", "0"];
    const fleet = await startServeCommand(["--state-dir", join(folder, "fleet"), ...ports], { ...env, ...fleetEnv() });
    await fleet.stop();
    await expect(cluster.request("GET", "/api/v1/namespaces/wakegate-system")).rejects.toMatchObject({ status: 404 });

    const serve = await startServeCommand([], env);
    onTestFinished(() => serve.stop());
    expect(await serve.logged("serving")).toMatchObject({ server: cluster.server });
  });

  test("is woken from sleep by the doorbell, keeps its state folder to itself, and stops cleanly", async () => {
    const state = ["--state-dir", join(folder, "state")];
    const serve = await serving("--resync-seconds", "86400", ...state);
    await cluster.apply(route("shop", "rung"));
    await eventually(() => hasStatus("rung"));

    const second = await runCommand(["serve", ...kubeconfig, ...state]);
    expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining("another process is using it") });

    const { webhooks } = await cluster.request(
      "GET",
      "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/wakegate-doorbell",
    );
    const { code, stderr } = await serve.stop();
    expect(code).toBe(0);
    expect(webhooks[0].clientConfig.url).toMatch(/^https:\/\/127\.0\.0\.1:/);
    expect(stderr).not.toContain(webhooks[0].clientConfig.url.split("/").at(-1));
  });

  test("works by schedule when the doorbell cannot be reached", async () => {
    await serving(
      "--resync-seconds",
      "1",
      "--doorbell-url",
      "https://127.0.0.1:1",
      "--dynamodb-endpoint",
      store.endpoint(),
    );
    await cluster.apply(route("shop", "scheduled"));
    await eventually(() => hasStatus("scheduled"));
  });

  test("registers its cluster again when the table is wiped", async () => {
    const table = await store.newTable();
    await serving("--dynamodb-endpoint", store.endpoint(), "--table", table.name);
    const [registered] = await Array.fromAsync(listClusters(table));
    await removeCluster(table, registered);
    await eventually(async () =>
      expect(await getCluster(table, registered.id)).toMatchObject({ doorbellHash: registered.doorbellHash }),
    );
    await cluster.apply(route("shop", "restored"));
    await eventually(() => hasStatus("restored"));
  });
});

describe("reconcile", () => {
  test("without a table says that it holds no shared lock, and writes only what changed", async () => {
    await cluster.apply(route("shop", "cron"));
    const first = await runCommand(["reconcile", ...kubeconfig]);
    expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining("holds no shared lock") });
    expect(first.stdout).toContain("status   HTTPRoute/shop/cron");
    expect((await runCommand(["reconcile", ...kubeconfig])).stdout).toBe("0 written, 0 failed\n");
  });

  test("takes the lock when a table is set", async () => {
    const table = await store.newTable();
    const result = await runCommand(["reconcile", ...kubeconfig, "--table", table.name], {
      WAKEGATE_DYNAMODB_ENDPOINT: store.endpoint(),
    });
    expect(result).toEqual({
      code: 0,
      stdout: "0 written, 0 failed\n",
      stderr:
        "warning: Service/shop/web: NoReadyEndpoints: Service/shop/web is a backend, and has no ready endpoint. No running pod matches its selector app=web.\n",
    });
    const { metadata } = await cluster.request("GET", "/api/v1/namespaces/kube-system");
    expect((await readLock(table, metadata.uid)).fence).toBe(1);
  });

  test("exits with 1 and names the object when a write fails", async () => {
    const quota = {
      apiVersion: "v1",
      kind: "ResourceQuota",
      metadata: { namespace: "full", name: "none" },
      spec: { hard: { secrets: "0" } },
    };
    await cluster.apply([namespaceNamed("full"), quota, gateway("full")]);
    await cluster.request("PATCH", "/api/v1/namespaces/full/resourcequotas/none/status", {
      status: { hard: { secrets: "0" }, used: { secrets: "0" } },
    });
    const { code, stderr } = await runCommand(["reconcile", ...kubeconfig]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/failed: Secret\/full\/gw-wakegate: .*exceeded quota/);
    await cluster.request("DELETE", pathTo("gateways", "full", "gw"));
  });

  test.each([
    [
      "saved by PowerShell",
      (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
      0,
      /no shared lock/,
    ],
    ["with broken YAML", () => "clusters:\n  - a: [\nusers: {", 2, /^wakegate: .*config:3: /],
    ["that is something else", () => "kind: Service", 2, /is not a kubeconfig/],
    ["for a server that is down", (text) => text.replace(cluster.server, "https://127.0.0.1:1"), 1, /ECONNREFUSED/],
  ])("a kubeconfig %s", async (_name, change, code, message) => {
    const path = join(folder, "config");
    await writeFile(path, change(await readFile(cluster.kubeconfigPath, "utf8")));
    const result = await runCommand(["reconcile", "--kubeconfig", path]);
    expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toMatch(/\n\s+at /);
  });
});
