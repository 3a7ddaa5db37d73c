import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { expect, onTestFinished, test } from "vitest";
import { PRIVATE_STATUS_PORT } from "../../core/delivery/status-port.ts";
import { prometheusMetrics } from "../../functions/node/prometheus.ts";
import { classWith, run } from "../core/translate/proxy/world.ts";
import { loopbackAddress } from "../support/backends.ts";
import { keyPair, tlsSecret } from "../support/certificates.ts";
import { gateway, HTTP, https, site, to } from "../support/fixtures.ts";
import { hurried, withBootstrap } from "../support/metrics.ts";
import { PATIENCE, startPod } from "../support/pod.ts";
import { policy } from "../support/policies.ts";
import { backends } from "../support/serve.ts";
import { deadService, grpcSite, listen, ref, startGrpcAnswer } from "../support/servers.ts";
import { shipped, startPrometheus } from "./prometheus.ts";

const [web] = await backends("web");
const slow = await listen("slow", (_, response) => setTimeout(() => response.end(), 1_200));
const rpc = await listen("rpc", (_, response) => startGrpcAnswer(response).end("x"), { h2c: true });

const ROUTES = [
  ...[web, slow, rpc, deadService("dead")],
  ...["fine", "denied"].map((name) => site(name, to("web"))),
  policy("denied", "denied", { addresses: { allow: [] } }),
  site("rarely", to("web"), to("missing", "/broken")),
  site("slow", to("slow")),
  site("down", to("dead")),
  grpcSite("calls", { backendRefs: [ref("rpc")] }),
  grpcSite("failing-calls", { backendRefs: [ref("missing")] }),
];

async function proxyWith(objects, edit = (script: string) => script, env = {}) {
  const { proxy, one } = run([...classWith({ metrics: { enabled: true } }), ...objects]);
  const pod = await startPod(
    env,
    withBootstrap(one("Deployment"), (script) => edit(hurried()(script))),
  );
  await pod.load(proxy.envoy);
  return pod;
}

/** As Kubernetes' discovery describes a proxy's pod. */
const discovered = (name: string, address: string, scrape = "true") => ({
  targets: [`${address}:${PRIVATE_STATUS_PORT}`],
  labels: {
    __meta_kubernetes_namespace: "shop",
    __meta_kubernetes_pod_name: name,
    __meta_kubernetes_pod_phase: "Running",
    __meta_kubernetes_pod_container_port_name: "status",
    __meta_kubernetes_pod_annotation_prometheus_io_scrape: scrape,
  },
});

function controller(cluster: string, isFailing: boolean) {
  const { metrics, route } = prometheusMetrics();
  const hostname = loopbackAddress();
  const server = serve({ fetch: route.fetch, hostname, port: 9080 });
  onTestFinished(() => void server.close());
  metrics.fleet({ clusters: 1, overdue: Number(isFailing), rejecting: Number(isFailing) });
  return {
    target: { targets: [`${hostname}:9080`], labels: { instance: cluster } },
    pass: () => metrics.pass({ cluster, result: "finished", durationMs: 80, writes: 1, failed: isFailing }),
  };
}

/** Calls `step` again and again until the test ends. */
function repeat(step: (round: number) => Promise<unknown>) {
  let isOver = false;
  const done = (async () => {
    for (let round = 0; !isOver; round++) await Promise.all([step(round), sleep(100)]);
  })();
  onTestFinished(() => {
    isOver = true;
    return done;
  });
}

test("every panel has data, and alerts fire for what is wrong and nothing else", async () => {
  const expiring = [gateway([https("secure", "a.test")]), tlsSecret("secure", await keyPair("a.test"))];
  const [healthy, starved] = await Promise.all([
    proxyWith([gateway([HTTP]), ...ROUTES]),
    proxyWith(expiring, (script) => script.replace("floor=$((32 << 20))", "floor=1000000"), { MEMORY_BYTES: "1" }),
  ]);
  const controllers = [controller("well", false), controller("ill", true)];
  const prometheus = await startPrometheus({
    "wakegate-proxies": [
      discovered("healthy", healthy.address),
      discovered("starved", starved.address),
      discovered("gone", loopbackAddress()),
      discovered("without-metrics", loopbackAddress(), "false"),
    ],
    "wakegate-controller": [
      ...controllers.map(({ target }) => target),
      { targets: [`${loopbackAddress()}:9080`], labels: { instance: "gone" } },
    ],
  });

  const ask = (name: string, path = "/", headers = {}) =>
    healthy.request(path, { headers: { host: `${name}.test`, ...headers } });
  repeat(() => Promise.all(Array.from({ length: 15 }, () => ask("slow"))));
  repeat((round) => {
    for (const each of controllers) each.pass();
    return Promise.all([
      ...["fine", "denied", "down", "unknown"].map((name) => ask(name)),
      ...["calls", "failing-calls"].map((name) => ask(name, "/a.B/C", { "content-type": "application/grpc" })),
      ...["/", "/", round % 15 === 0 ? "/broken" : "/"].map((path) => ask("rarely", path)),
    ]);
  });

  async function firing() {
    const { alerts } = await prometheus.api("alerts");
    const subjectOf = (labels) =>
      labels.route_name ?? labels.pod ?? labels.envoy_cluster_name ?? labels.cluster ?? labels.instance;
    return alerts.map(({ labels }) => `${labels.alertname} ${subjectOf(labels)}`).sort();
  }
  const expected = [
    "WakegateBackendUnreachable shop/dead/8080",
    "WakegateCertificateExpiring starved",
    "WakegateClustersOverdue ill",
    "WakegateConfigurationRejected ill",
    "WakegateControllerDown gone",
    "WakegateGrpcErrors failing-calls",
    "WakegatePassesFailing ill",
    "WakegateProxyDown gone",
    "WakegateProxyMemoryHigh starved",
    "WakegateProxySheddingLoad starved",
    "WakegateRouteErrors down",
    "WakegateRouteSlow slow",
  ];
  await expect.poll(firing, { ...PATIENCE, interval: 250 }).toEqual(expected);
  const names = (await shipped("alerts.yaml")).groups.flatMap(({ rules }) => rules.map(({ alert }) => alert));
  expect(expected.map((line) => line.split(" ")[0])).toEqual(names.sort());
  expect(JSON.stringify(await prometheus.api("alerts"))).not.toMatch(/<no value>|error expanding/);

  const { panels, templating } = await shipped("dashboard.json");
  const filled = (text: string) =>
    text.replaceAll("$__rate_interval", "1m").replace(/\$(gateway|namespace|route)/g, ".*");
  for (const { title, targets = [] } of panels) {
    for (const { expr, legendFormat } of targets) {
      const series = await prometheus.query(filled(expr));
      expect(
        series.filter(({ value }) => Number(value[1]) > 0),
        title,
      ).not.toEqual([]);
      for (const [, label] of legendFormat.matchAll(/\{\{(\w+)\}\}/g))
        expect(series[0].metric, title).toHaveProperty(label);
    }
  }
  for (const { query } of templating.list.filter(({ type }) => type === "query")) {
    const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(filled(query));
    expect(await prometheus.api(`label/${label}/values`, { "match[]": selector }), query).not.toEqual([]);
  }
});
