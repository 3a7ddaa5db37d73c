import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PODS_FROM_FILES } from "../../../../core/delivery/pod-files.ts";
import { gateway, site, to, translated } from "../../../support/fixtures.ts";
import { PATIENCE, startPod } from "../../../support/pod.ts";
import { policy } from "../../../support/policies.ts";
import { serviceOf, startWorkload } from "../../../support/workloads.ts";
import { render } from "../proxy/fixtures.ts";

// These depend on the loader, so they run the pod's own command.

const [a, b, c, d] = await Promise.all(
  ["east.1", "east.1", "east-1", undefined].map((zone, at) => startWorkload("abcd"[at], { zone })),
);
const [far] = serviceOf("web", []);

function proxyWith(balancing: object, pods: object[], spec = far.spec) {
  const objects = [
    gateway(),
    site("web", to("web")),
    ...serviceOf("web", pods, spec),
    policy("it", "web", { balancing }),
  ];
  return translated(objects).proxies[0];
}

/** How many of the requests each backend got. */
async function spread(pod, count: number) {
  const counts = {};
  for (let sent = 0; sent < count; sent++) {
    const { status, headers } = await pod.request("/", { headers: { host: "web.test" } });
    const name = headers["x-backend"] ?? status;
    counts[name] = (counts[name] ?? 0) + 1;
  }
  return counts;
}

const reached = async (pod) => Object.keys(await spread(pod, 24)).sort();

test("slow start holds back only the pod that is new, and follows pods that leave", { timeout: 120_000 }, async () => {
  const pod = await startPod({ WORKERS: "1" });
  const slowly = (...pods) => proxyWith({ slowStart: "30s" }, pods).envoy;
  await pod.load(proxyWith({ slowStart: "1s" }, [a]).envoy);
  await pod.load(slowly(a));
  // The first cluster's file goes with it, after 5 s. By then this pod is a sixth through its slow start.
  const files = () => readdirSync(join(pod.work, "xds")).filter((name) => name.startsWith("pods-"));
  await expect.poll(files, PATIENCE).toHaveLength(1);

  await pod.load(slowly(a, b));
  await expect.poll(() => spread(pod, 1), PATIENCE).toEqual({ b: 1 });
  const early = await spread(pod, 60);
  expect(early.a + early.b).toBe(60);
  expect(early.a).toBeGreaterThan(early.b + 4);

  await pod.load(slowly(b));
  await expect.poll(() => reached(pod), PATIENCE).toEqual(["b"]);
  expect(pod.log()).not.toMatch(/rejected|failure/);
});

test("a loader that knows no files of pods, like earlier ones, serves a backend with slow start", async () => {
  const { deployment } = render();
  const [container] = deployment.spec.template.spec.containers;
  container.command = container.command.map((word) =>
    word.replace("install_changed 'pods-*' && ", "").replace(`${PODS_FROM_FILES};`, ""),
  );
  const pod = await startPod({ WORKERS: "1" }, deployment);
  for (const only of [a, b]) {
    await pod.load(proxyWith({ slowStart: "30s" }, [only]).envoy);
    expect(await reached(pod)).toEqual([only === a ? "a" : "b"]);
  }
  expect(readdirSync(join(pod.work, "xds")).join()).not.toContain("pods-");
});

test("a fallback follows its backend's pods through changes", async () => {
  const pod = await startPod({ WORKERS: "1" });
  const spare = serviceOf("spare", [], { clusterIP: d.address });
  const spec = { fallback: { service: { name: "spare", port: 8080 } } };
  for (const [pods, expected] of [
    [[a], "a"],
    [[], "d"],
    [[b], "b"],
  ]) {
    const web = [site("web", to("web")), ...serviceOf("web", pods, far.spec), policy("it", "web", spec)];
    await pod.load(translated([gateway(), ...spare, ...web]).proxies[0].envoy);
    expect(await reached(pod)).toEqual([expected]);
  }
});

test.each([
  ["in a zone with pods stays in it", "east.1", {}, ["a", "b"]],
  ["does so with slow start too", "east-1", { slowStart: "1s" }, ["c"]],
  ["in a zone without pods uses all", "west", {}, ["a", "b", "c", "d"]],
  ["that does not know its zone uses all", "", {}, ["a", "b", "c", "d"]],
])("with the same zone first, a proxy %s", async (_name, zone, more, pods) => {
  const pod = await startPod({ ZONE: zone, WORKERS: "1" });
  await pod.load(proxyWith({ sameZoneFirst: true, ...more }, [a, b, c, d]).envoy);
  await expect.poll(() => reached(pod), PATIENCE).toEqual(pods);
});

test("a zone whose pods are gone spills over, and gets its traffic back", async () => {
  const pod = await startPod({ ZONE: "east-1", WORKERS: "1" });
  await pod.load(proxyWith({ sameZoneFirst: true }, [a, b, c]).envoy);
  await expect.poll(() => reached(pod), PATIENCE).toEqual(["c"]);
  c.stop();
  expect(await reached(pod)).toEqual(["a", "b"]);
  await c.start();
  await expect.poll(() => reached(pod), PATIENCE).toEqual(["c"]);
});

test("neither rolls the proxy's pods", () => {
  const { workload } = proxyWith({ sameZoneFirst: true, slowStart: "1m" }, [a]);
  expect(workload).toEqual(proxyWith({}, [a]).workload);
});
