import { randomBytes } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { startCollector } from "../../../support/collector.ts";
import { gateway, HTTP, route, service, to } from "../../../support/fixtures.ts";
import { PATIENCE } from "../../../support/pod.ts";
import { backends, serve } from "../../../support/serve.ts";
import { ingress, ingressClass, OWN_PROXY } from "../inputs/ingress/fixtures.ts";
import { hostsAt } from "../inputs/static-route/fixtures.ts";
import { classWith, gatewayWith, profile } from "../proxy/world.ts";

const [web] = await backends("web");
const collector = await startCollector();
afterAll(collector.stop);

const otel = (port = 4317, name = "otel") => ({ service: { name, port } });
const HOME = [web, collector.service, route("home", { rules: [to("web")] })];
const tracedBy = (tracing: object) => serve([...gatewayWith({ tracing }), ...HOME]);
const PARENT = "00f067aa0ba902b7";
const traceparent = (flags: string, id = randomBytes(16).toString("hex")) => ({
  traceparent: `00-${id}-${PARENT}-${flags}`,
});

/** The trace context that the backend got. */
async function context(proxy, url: string, headers = {}) {
  const [, traceId, id, flags] = (await proxy.send(url, { headers })).received.headers.traceparent.split("-");
  return { traceId, id, flags };
}

async function spanOf({ id }) {
  const find = () => collector.spans.find((span) => span.id === id);
  await expect.poll(find, PATIENCE).toBeDefined();
  return find();
}

describe("over gRPC", async () => {
  const attributes = { team: "%REQ(host)%" };
  const proxy = await tracedBy({ collector: otel(), serviceName: "front", attributes, requestHeaders: ["X-Tenant"] });

  test("a span names its route, continues the client's trace, and is the backend's parent", async () => {
    const traceId = "4bf92f3577b34da6a3ce929d0e0e4736";
    const sent = await context(proxy, "http://a.test/cart", { ...traceparent("00", traceId), "x-tenant": "acme" });
    expect(sent).toMatchObject({ traceId, flags: "01" });
    expect(await spanOf(sent)).toMatchObject({
      service: "front",
      name: "HTTPRoute/shop/home/rule/0",
      traceId,
      parentId: PARENT,
      attributes: {
        ...attributes,
        "http.request.header.x-tenant": "acme",
        "http.status_code": "200",
        "wakegate.gateway": "shop/edge",
        "wakegate.route.name": "home",
      },
    });
  });

  test("no span holds a query string", async () => {
    const sent = await Promise.all(
      [{}, { "content-type": "application/grpc" }].map((headers) =>
        context(proxy, "http://a.test/a?t=hunter2", headers),
      ),
    );
    const spans = await Promise.all(sent.map(spanOf));
    expect(spans.map((span) => span.attributes["http.url"])).toEqual(["http://a.test/a", "http://a.test/a"]);
    expect(JSON.stringify(spans)).not.toContain("hunter2");
  });
});

describe("for an IngressClass, over HTTP", async () => {
  const tracing = { collector: { ...otel(4318), protocol: "HTTP" }, samplingPercent: 50, includeQuery: true };
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "shop" };
  const proxy = await serve(
    [ingressClass("wakegate", { parameters }), profile({ tracing }), web, collector.service, ingress("old")],
    OWN_PROXY,
  );

  test("nothing that a client sends raises the share that is traced", async () => {
    const forcing = {
      ...traceparent("01", `${"0".repeat(31)}1`),
      "x-request-id": "00000000-0000-9000-8000-000000000000",
      "x-client-trace-id": "1",
      "x-envoy-force-trace": "true",
    };
    const all = [];
    for (let count = 0; count < 60; count++) all.push(await context(proxy, "http://old.test//a?page=2", forcing));
    const sampled = all.filter(({ flags }) => flags === "01");
    expect(sampled.length).toBeGreaterThan(8);
    expect(sampled.length).toBeLessThan(52);
    expect(await spanOf(sampled.at(-1))).toMatchObject({
      path: "/v1/traces",
      attributes: { "wakegate.route.kind": "Ingress", "http.url": expect.stringContaining("a?page=2") },
    });
    expect(collector.spans.filter(({ traceId }) => traceId === all[0].traceId)).toHaveLength(sampled.length);
  });
});

describe("to a host, trusting clients", async () => {
  const tracing = {
    collector: { url: "http://otel.example.test:4317" },
    samplingPercent: 0,
    trustClientSampling: true,
  };
  const proxy = await serve([...classWith({ tracing, allowHostUpstreams: true }), gateway([HTTP]), ...HOME], {
    adjust: hostsAt(() => collector.address),
  });

  test("a client's traceparent decides, and the share counts for the others", async () => {
    const [none, declined, asked] = await Promise.all(
      [{}, traceparent("00"), traceparent("01")].map((headers) => context(proxy, "http://a.test", headers)),
    );
    expect([none.flags, declined.flags, asked.flags]).toEqual(["00", "00", "01"]);
    expect(await spanOf(asked)).toMatchObject({ service: "edge.shop" });
  });
});

describe.each([
  ["is missing", otel(4317, "missing"), "upstream_cx_none_healthy"],
  ["refuses connections", otel(8080, "dead"), "upstream_cx_connect_fail"],
  ["never answers", otel(4319), "upstream_rq_active"],
])("a collector that %s", async (_, target, statistic) => {
  const proxy = await serve([...gatewayWith({ tracing: { collector: target } }), ...HOME, service("dead")]);

  test("harms no request", async () => {
    expect(await proxy.spread("http://a.test", 5)).toEqual({ web: 5 });
    await expect.poll(() => proxy.admin(`/stats?filter=tracing-collector.${statistic}$`), PATIENCE).toMatch(/: [1-9]/);
    expect(await context(proxy, "http://a.test")).toMatchObject({ flags: "01" });
  });
});
