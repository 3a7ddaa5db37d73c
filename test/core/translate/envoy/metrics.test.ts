import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { filters, gateway, HTTP, https, redirect, site, to, translated } from "../../../support/fixtures.ts";
import { hurried, samplesOf, withBootstrap } from "../../../support/metrics.ts";
import { PATIENCE, startPod } from "../../../support/pod.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { deadService, frame, grpcSite, listen, ref, startGrpcAnswer } from "../../../support/servers.ts";
import { ingress, SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { hostsAt, staticRoute } from "../inputs/static-route/fixtures.ts";
import { classWith, run } from "../proxy/world.ts";

const REQUESTS = "envoy_wakegate_requests_total";
const [web, canary] = await backends("web", "canary");
const rpc = await listen("rpc", (_, response) => startGrpcAnswer(response).end(frame("x")), { h2c: true });
const odd = await listen("odd", ({ url }, response) => {
  const status = { "grpc-status": Buffer.from(url.slice(1), "hex").toString("latin1") };
  response.writeHead(200, { "content-type": "application/grpc", ...status }).end();
});
const COUNTING = classWith({ metrics: { enabled: true }, allowHostUpstreams: true, timeouts: { uploadSeconds: 1 } });
const weighted = (...names: string[]) => ({ backendRefs: names.map((name) => ({ name, port: 8080 })) });

describe("on one proxy", async () => {
  const proxy = await serve(
    [
      ...COUNTING,
      gateway([HTTP, https("secure", "dotted.name.test", "dotted.key")]),
      tlsSecret("dotted.key", await keyPair("dotted.name.test")),
      SHARING_EDGE,
      ...[web, canary, deadService("dead")],
      site("paths", to("web"), to("web", "/other")),
      site("split", weighted("web", "canary")),
      site("dotted.name", to("web")),
      site("moved", filters(redirect({ hostname: "paths.test" }))),
      site("down", to("dead")),
      site("broken", to("missing")),
      site("stalled", to("web")),
      ...["denied", "limited"].map((name) => site(name, to("web"))),
      policy("denied", "denied", { addresses: { allow: [] } }),
      policy("limited", "limited", { rateLimit: { limits: [{ requests: 1, unit: "Hour" }] } }),
      rpc,
      grpcSite("browsers", { backendRefs: [ref("rpc")] }),
      grpcSite("calls", { backendRefs: [ref("rpc")] }),
      policy("browsers", "GRPCRoute/browsers", { grpcWeb: {} }),
      ...[odd, site("odd", to("odd"))],
      ...[site("page", to("web")), policy("page", "page", { directResponse: { status: 503, body: "Closed" } })],
      ingress("old"),
      ingress("tried"),
      ingress("trial", {
        host: "tried.test",
        paths: { "/": "canary" },
        nginx: { canary: "true", "canary-weight": "100" },
      }),
      ingress("locked", { nginx: { "whitelist-source-range": "192.0.2.0/24" } }),
      staticRoute("outside", { upstream: { host: "dotted.example.test", port: 8080 } }),
    ],
    { adjust: hostsAt(() => web.spec.clusterIP) },
  );
  const scrape = () => proxy.admin("/stats/prometheus?usedonly");
  const counted = (name: string | undefined) =>
    expect.poll(async () => samplesOf(await scrape(), REQUESTS).filter((each) => each.route_name === name), PATIENCE);
  const ROUTE = { gateway: "shop/edge", route_kind: "HTTPRoute", route_namespace: "shop" };
  const TO_WEB = { backend_namespace: "shop", backend_service: "web" };

  test("a route has one series, whatever the rule, path, spelling, method or port", async () => {
    for (const path of ["/", "/other", "/a?b=c", "//a/%2e%2e/b"]) await proxy.send(`http://paths.test${path}`);
    await proxy.send("http://paths.test/", { method: "POST" });
    await counted("paths").toEqual([{ ...ROUTE, ...TO_WEB, route_name: "paths", code: "200", value: 5 }]);
  });

  test("weighted backends are told apart", async () => {
    const reached = await proxy.spread("http://split.test", 40);
    const byService = (name: string) => expect.objectContaining({ backend_service: name, value: reached[name] });
    await counted("split").toEqual(expect.arrayContaining([byService("web"), byService("canary")]));
  });

  test.each([
    ["moved", "HTTPRoute", 302, undefined],
    ["down", "HTTPRoute", 503, "dead"],
    ["broken", "HTTPRoute", 500, undefined],
    ["denied", "HTTPRoute", 403, "web"],
    ["limited", "HTTPRoute", 429, "web"],
    ["page", "HTTPRoute", 503, undefined],
    ["old", "Ingress", 200, "web"],
    ["tried", "Ingress", 200, "canary"],
    ["locked", "Ingress", 403, "web"],
    ["outside", "StaticRoute", 200, "dotted.example.test"],
  ])("the answer for %s counts for its %s, as %i", async (name, route_kind, status, service) => {
    await proxy.send(`http://${name}.test`);
    expect((await proxy.send(`http://${name}.test`)).status).toBe(status);
    const labels = { route_kind, code: String(status), ...(service && { backend_service: service }) };
    await counted(name).toContainEqual(expect.objectContaining(labels));
  });

  test("an upload that stalls counts for its route", async () => {
    const request = proxy.open("http://stalled.test", { method: "POST", headers: { "content-length": 9 } });
    request.on("error", () => {}).write("a");
    expect((await once(request, "response"))[0].statusCode).toBe(408);
    await counted("stalled").toMatchObject([{ code: "408", value: 1 }]);
  });

  test("requests that match nothing share one series", async () => {
    for (const host of ["a.invalid", "b.invalid", "c.invalid"]) await proxy.send(`http://${host}/${host}`);
    await counted(undefined).toEqual([{ gateway: "shop/edge", code: "404", value: 3 }]);
  });

  test("a gRPC call counts by its status, the backend's or the proxy's", async () => {
    const headers = { "content-type": "application/grpc" };
    for (const name of ["calls", "down"]) await proxy.send(`http://${name}.test/a.B/C`, { method: "POST", headers });
    await counted("calls").toMatchObject([{ route_kind: "GRPCRoute", code: "200", grpc_status: "0" }]);
    await counted("down").toContainEqual(expect.objectContaining({ code: "200", grpc_status: "14" }));
  });

  test("a backend's text gets into no label, where one byte that is not UTF-8 would fail every scrape", async () => {
    for (const headers of [{}, { "content-type": "application/grpc" }]) {
      for (const hex of ["ff", "6162", "3939", "3136"]) await proxy.send(`http://odd.test/${hex}`, { headers });
    }
    await counted("odd").toSatisfy((all) => all.reduce((sum, { value }) => sum + value, 0) === 8);
    const series = samplesOf(await scrape(), REQUESTS).filter(({ route_name }) => route_name === "odd");
    const byStatus = Object.fromEntries(series.map(({ grpc_status = "none", value }) => [grpc_status, value]));
    expect(byStatus).toEqual({ none: 4, 2: 3, 16: 1 });
  });

  test("a gRPC-Web call that succeeds is no error, and its path makes no statistic", async () => {
    const headers = { "content-type": "application/grpc-web" };
    await proxy.send("http://browsers.test/invented.Service/Method", { method: "POST", headers });
    await counted("browsers").toEqual([expect.not.objectContaining({ grpc_status: expect.anything() })]);
    expect(await proxy.admin("/stats")).not.toContain("invented");
  });

  test("no name with dots gets into a metric's name", async () => {
    await proxy.send("https://dotted.name.test");
    await counted("dotted.name").toMatchObject([{ value: 1 }]);
    const all = await proxy.admin("/stats/prometheus");
    const names = [...all.matchAll(/^# TYPE (\S+)/gm)].map(([, name]) => name);
    expect(names.filter((name) => /dotted|example|_test|shop|port_\d/.test(name))).toEqual([]);
    const clusters = samplesOf(all, "envoy_cluster_upstream_rq_total").map((each) => each.envoy_cluster_name);
    expect(clusters).toEqual(expect.arrayContaining(["shop/web/8080", "host_dotted_example_test/8080/http1"]));
  });
});

test("routes change no listener, and a proxy without metrics has nothing of them", () => {
  const envoyOf = (...objects) => translated([gateway(), web, ...objects]).proxies[0].envoy;
  expect(envoyOf(...COUNTING, site("a", to("web"))).listeners).toEqual(envoyOf(...COUNTING).listeners);
  expect(JSON.stringify(envoyOf(site("a", to("web"))))).not.toMatch(/access_log|wakegate\.labels|tracing/);
});

async function countingPod(edit: (script: string) => string) {
  const world = (names: string[], profile = {}) =>
    run([
      ...classWith({ metrics: { enabled: true }, ...profile }),
      gateway(),
      web,
      ...names.map((name) => site(name, to("web"))),
    ]);
  const pod = await startPod({ DRAIN_DELAY_SECONDS: "0" }, withBootstrap(world([]).one("Deployment"), edit));
  const series = async (metric = REQUESTS) => samplesOf((await pod.status("/metrics")).body, metric);
  return {
    ...pod,
    load: (names: string[], profile = {}) => pod.load(world(names, profile).proxy.envoy),
    ask: (name: string) => pod.request("/", { headers: { host: `${name}.test` } }),
    series,
  };
}

test("counters outlive a new route table and a new listener, also under the bootstrap of earlier pods", async () => {
  const pod = await countingPod((script) =>
    script.replace(/"stats_config":.*?"stats_eviction_interval":"\w+"/, '"stats_flush_interval":"0.1s"'),
  );
  await pod.load(["a"]);
  await pod.ask("a");
  await pod.load(["a", "b"]);
  await pod.ask("a");
  await pod.load(["a"], { limits: { requestHeadersKiB: 80 } });
  await pod.ask("a");
  await expect.poll(() => pod.series(), PATIENCE).toMatchObject([{ route_name: "a", value: 3 }]);
  await expect
    .poll(() => pod.series("envoy_wakegate_request_duration_milliseconds_count"), PATIENCE)
    .toMatchObject([{ route_name: "a", value: 3 }]);
});

test("a pod outlives the end of a drain that takes its counters along", async () => {
  const pod = await countingPod((script) => script.replace("--disable-hot-restart", "$& --drain-time-s 0"));
  await pod.load(["a"]);
  const envoy = pod.envoyPid();
  const hanging = pod.request("/hang", { headers: { host: "a.test" } }).catch(() => "cut");
  await pod.ask("a");
  await pod.load(["a"], { metrics: { enabled: false } });
  expect(await hanging).toBe("cut");
  await pod.load(["a"]);
  await pod.ask("a");
  await expect.poll(() => pod.series(), PATIENCE).toContainEqual(expect.objectContaining({ code: "200" }));
  expect([pod.envoyPid(), /critical/.test(pod.log())]).toEqual([envoy, false]);
});

test("the series of a deleted route go away, and the pod stops cleanly", async () => {
  const pod = await countingPod(hurried(1));
  const namesAfter = (name: string) => async () => {
    await pod.ask(name);
    const all = [...(await pod.series()), ...(await pod.series("envoy_wakegate_request_duration_milliseconds_count"))];
    return all.map(({ route_name }) => route_name);
  };
  await pod.load(["gone", "kept"]);
  await expect.poll(namesAfter("gone"), PATIENCE).toEqual(["gone", "gone"]);
  await pod.load(["kept"]);
  await expect.poll(namesAfter("kept"), PATIENCE).toEqual(["kept", "kept"]);
  pod.terminate();
  await pod.exited;
  expect(pod.log()).toMatch(/loader: stopped/);
  expect(pod.log()).not.toMatch(/critical/);
});
