import { afterAll, beforeAll, expect, test } from "vitest";
import { SIDECAR_PORTS } from "../../core/translate/proxy/platform.ts";
import { startServeCommand } from "../support/command.ts";
import { conditionOf, gateway, pathTo, route } from "../support/passes.ts";
import { KUBECONFIG, soon, useCluster, visit } from "./cluster.ts";

const cluster = useCluster();
const { namespace } = cluster;
const STRATEGIC = "application/strategic-merge-patch+json";
const LOADED = "wakegate.dev/Loaded";
let serve;

const conditionIs = (name, type, expected) =>
  soon(async () =>
    expect(conditionOf((await cluster.get("gateways", name)).status.conditions, type)).toMatchObject(expected),
  );
const podsOf = async (name) =>
  (await cluster.get("pods")).items.filter(
    ({ metadata }) => metadata.labels["gateway.networking.k8s.io/gateway-name"] === name && !metadata.deletionTimestamp,
  );

/** Another container like the proxy's, since its image is the one that the cluster must have. */
function beside({ spec }, name, command) {
  const { image, securityContext } = spec.containers.find((container) => container.name === "envoy");
  return { name, image, securityContext, command };
}

beforeAll(async () => {
  // With a day between resyncs, only the doorbell can wake it.
  serve = await startServeCommand(["--kubeconfig", KUBECONFIG, "--resync-seconds", "86400"]);
});
afterAll(() => serve?.stop());

test("a stopped Envoy is restarted, and Loaded is not True meanwhile", async () => {
  await cluster.apply(gateway(namespace, "stopped"));
  const address = await cluster.addressOf("stopped");
  await conditionIs("stopped", LOADED, { status: "True" });
  const [pod] = await podsOf("stopped");
  const stop = 'for p in /proc/[0-9]*; do [[ $(<$p/comm) != envoy ]] || kill -STOP "$(basename "$p")"; done';
  const ephemeralContainers = [{ ...beside(pod, "stop", ["bash", "-c", stop]), targetContainerName: "envoy" }];
  const path = `${pathTo("pods", namespace, pod.metadata.name)}/ephemeralcontainers`;
  await cluster.call("PATCH", path, { spec: { ephemeralContainers } }, STRATEGIC);

  await conditionIs("stopped", LOADED, { status: "Unknown", reason: "NotReady" });
  await conditionIs("stopped", LOADED, { status: "True" });
  expect((await podsOf("stopped"))[0].status.containerStatuses).toMatchObject([{ restartCount: 1 }]);
  await soon(async () => expect(await visit(address, "any.example.com")).toBe(404));
});

test("a pod gets changes by its watch and no annotation, and through its volume once it may not watch", async () => {
  await cluster.apply(gateway(namespace, "watching"));
  const address = await cluster.addressOf("watching");
  const [{ metadata, spec }] = await podsOf("watching");
  const report = () => cluster.call("GET", `${pathTo("pods", namespace, metadata.name)}:15021/proxy/report`);
  const nudgeOf = async () => (await cluster.get("pods", metadata.name)).metadata.annotations?.["wakegate.dev/nudge"];
  async function serves(name) {
    await cluster.apply(route(namespace, name, "absent", { parentRefs: [{ name: "watching" }] }));
    await soon(async () => expect(await visit(address, `${name}.example.com`)).toBe(500));
    await conditionIs("watching", LOADED, {
      status: "True",
      message: expect.stringContaining((await report()).loaded),
    });
  }
  await soon(async () => expect((await report()).watching).toBe(true));
  for (const name of ["first", "second"]) await serves(name);
  expect(await nudgeOf()).toBeUndefined();

  // Without its labels the role is somebody else's, so no pass repairs it.
  const emptied = { metadata: { labels: null }, rules: [] };
  await cluster.call(
    "PATCH",
    pathTo("roles", namespace, spec.serviceAccountName),
    emptied,
    "application/merge-patch+json",
  );
  await serves("third");
  expect([(await report()).watching, await nudgeOf()]).toEqual([undefined, expect.any(String)]);
});

test("Programmed quotes a quota that refuses the pods, until it is lifted", async () => {
  const hard = { "limits.cpu": "4", "limits.memory": "4Gi" };
  const path = `/api/v1/namespaces/${namespace}/resourcequotas/q`;
  await cluster.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { namespace, name: "q" }, spec: { hard } });
  await soon(async () => expect((await cluster.call("GET", path)).status.used).toBeDefined());
  await cluster.apply(gateway(namespace, "refused"));
  const message = expect.stringContaining("failed quota: q: must specify limits.cpu");
  await conditionIs("refused", "Programmed", { status: "False", reason: "NoResources", message });
  await cluster.call("DELETE", path);
  await conditionIs("refused", "Programmed", { status: "True", message: "The proxy is running." });
});

test("a pod serves beside a sidecar on Istio's ports, as a user from OpenShift's range", async () => {
  // No mesh knows this revision, so the sidecar is the test's own in any cluster.
  const metadata = {
    labels: { "istio.io/rev": "wakegate-test" },
    annotations: { "openshift.io/sa.scc.uid-range": "1000680000/10000" },
  };
  await cluster.call("PATCH", `/api/v1/namespaces/${namespace}`, { metadata }, STRATEGIC);
  await cluster.apply(
    gateway(namespace, "meshed", {
      listeners: [80, 15001].map((port) => ({ name: `p${port}`, protocol: "HTTP", port })),
    }),
  );
  const address = await cluster.addressOf("meshed");

  const listeners = [...SIDECAR_PORTS].map((port_value) => ({
    address: { socket_address: { address: "0.0.0.0", port_value } },
    enable_reuse_port: false,
    filter_chains: [{ filters: [] }],
  }));
  const config = JSON.stringify({ static_resources: { listeners } });
  const sidecar = {
    ...beside((await podsOf("meshed"))[0], "sidecar", [
      "envoy",
      "--disable-hot-restart",
      "--concurrency",
      "1",
      "--config-yaml",
      config,
    ]),
    restartPolicy: "Always",
    startupProbe: { tcpSocket: { port: 15021 }, periodSeconds: 1, failureThreshold: 60 },
  };
  const patch = { spec: { template: { spec: { initContainers: [sidecar] } } } };
  await cluster.call("PATCH", pathTo("deployments", namespace, "meshed-wakegate"), patch, STRATEGIC);

  const running = { ready: true, restartCount: 0 };
  await soon(async () =>
    expect(await podsOf("meshed")).toMatchObject([
      { status: { initContainerStatuses: [running], containerStatuses: [running] } },
    ]),
  );
  await conditionIs("meshed", LOADED, { status: "True", message: expect.stringContaining("1 of 1") });
  await soon(async () => expect(await visit(address, "any.example.com")).toBe(404));
  const [{ spec }] = await podsOf("meshed");
  expect(Math.floor(spec.securityContext.runAsUser / 10_000)).toBe(100_068);
});
