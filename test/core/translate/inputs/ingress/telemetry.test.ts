import { afterAll, expect, test } from "vitest";
import { startCollector } from "../../../../support/collector.ts";
import { translated } from "../../../../support/fixtures.ts";
import { PATIENCE, startPod } from "../../../../support/pod.ts";
import { backends } from "../../../../support/serve.ts";
import { profile, run } from "../../proxy/world.ts";
import { ingress, ingressClass, inNamespace, noted, told } from "./fixtures.ts";

const [web] = await backends("web");
const collector = await startCollector();
afterAll(collector.stop);

const parameters = {
  apiGroup: "wakegate.dev",
  kind: "ProxyProfile",
  name: "own",
  namespace: "infra",
  scope: "Namespace",
};
const tracing = { collector: { service: { name: "otel", port: 4317 } } };
const objectsUnder = (spec: object) => [
  ingressClass("wakegate", { parameters }),
  profile(spec, "infra"),
  inNamespace("infra", collector.service),
  web,
  ingress("quiet", { nginx: { "enable-access-log": "false", "enable-opentelemetry": "false" } }),
  ingress("named", {
    nginx: { "enable-access-log": "true", "enable-opentelemetry": "true", "opentelemetry-operation-name": "checkout" },
  }),
  ingress("usual"),
];

test("an Ingress leaves the log and the traces, or names its spans, and others stay as they are", async () => {
  const world = run(objectsUnder({ accessLog: { enabled: true }, tracing }));
  // One worker tells of requests in their order.
  const pod = await startPod({ WORKERS: "1" }, world.one("Deployment"));
  await pod.load(world.proxy.envoy);
  for (const name of ["quiet", "named", "nowhere", "usual"])
    await pod.request("/", { headers: { host: `${name}.test` } });
  const logged = () => pod.output().match(/\w+(?=\.test")/g);
  await expect.poll(logged, PATIENCE).toEqual(["named", "nowhere", "usual"]);
  await expect
    .poll(() => collector.spans.map(({ name }) => name), PATIENCE)
    .toEqual(["checkout", expect.not.stringContaining("Ingress/"), expect.stringContaining("Ingress/shop/usual/")]);
});

test("only a profile starts logs and traces", () => {
  const translation = translated(objectsUnder({}));
  expect([told(translation, "quiet"), noted(translation, "quiet").length]).toEqual([[], 2]);
  expect(told(translation, "named")).toEqual([
    expect.stringContaining("Set accessLog.enabled"),
    expect.stringContaining("Set tracing.collector"),
  ]);
});

test("a profile can refuse to let an Ingress leave the log", () => {
  const translation = translated(objectsUnder({ accessLog: { enabled: true, ignoreOptOut: true } }));
  expect(told(translation, "quiet")).toEqual([expect.stringContaining("logs every Ingress")]);
  expect(JSON.stringify(translation.proxies[0].envoy)).not.toContain("unlogged");
});
