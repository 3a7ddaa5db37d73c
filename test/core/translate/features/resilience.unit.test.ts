import { describe, expect, test } from "vitest";
import { gateway, grant, service, site, to, translated, virtualHostsOf } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { ref } from "../../../support/servers.ts";
import { serviceOf } from "../../../support/workloads.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { staticRoute, toService } from "../inputs/static-route/fixtures.ts";
import { classWith } from "../proxy/world.ts";
import { ingress } from "./fixtures.ts";

const pods = (count: number) => Array.from({ length: count }, (_, at) => ({ address: `127.0.${at >> 8}.${at & 255}` }));
const SPARE = { fallback: { service: ref("spare") } };
const TCP = { healthChecks: { active: { tcp: {}, interval: "1s" } } };

function world(spec: object, { count = 1, rule = {} } = {}) {
  const web = serviceOf("web", pods(count), { clusterIP: "127.0.0.9", selector: { app: "web" } });
  return [gateway(), ...web, service("spare"), site("web", to("web", "/", rule)), policy("it", "web", spec)];
}
const envoyOf = (objects) => translated(objects).proxies[0].envoy;
const actionOf = (objects) =>
  virtualHostsOf(translated(objects).proxies[0]).find(({ name }) => name === "web.test").routes[0].route;
const outcomeOf = (objects) => askerOf(objects)("http://web.test/").answers[0].outcomes[0];
const errorsOf = (objects) =>
  translated(objects).diagnostics.flatMap(({ object, message }) => (object.kind === "RoutePolicy" ? message : []));

test.each([
  [{ timeouts: { connect: "6m" } }, "spec.timeouts.connect: It must be from 0s to 5m."],
  [{ balancing: { type: "Hash" } }, "spec.balancing.hash: Set one of"],
  [{ balancing: { hash: { header: "a", query: "b" } } }, "spec.balancing.hash: Set one of"],
  [{ balancing: { hash: { cookie: "a b" } } }, "spec.balancing.hash.cookie"],
  [{ balancing: { hash: { header: "a" }, sameZoneFirst: true } }, "A hash alone decides"],
  [{ balancing: { type: "Random", hash: { header: "a" } } }, "Only the type Hash"],
  [{ balancing: { type: "Random", slowStart: "1m" } }, "spec.balancing.slowStart"],
  [{ balancing: { slowStart: "2h" } }, "from 1s to 1h"],
  [{ healthChecks: { active: {} } }, "Set one of http, grpc and tcp"],
  [{ healthChecks: { active: { tcp: {}, interval: "999ms" } } }, "spec.healthChecks.active.interval"],
  [{ healthChecks: { active: { tcp: {}, timeout: "0s" } } }, "spec.healthChecks.active.timeout"],
  [{ healthChecks: { active: { http: { path: "/a\r\nb" } } } }, "spec.healthChecks.active.http.path"],
  [{ healthChecks: { passive: { ejectionTime: "0s" } } }, "spec.healthChecks.passive.ejectionTime"],
  [{ circuitBreaker: { maxPendingRequests: 0 } }, "spec.circuitBreaker.maxPendingRequests"],
  [{ fallback: { service: ref("absent") } }, "spec.fallback.service: Service shop/absent does not exist."],
])("%j is named as a mistake, and changes nothing", (spec, message) => {
  expect(errorsOf(world(spec))).toEqual([expect.stringContaining(message)]);
  expect(envoyOf(world(spec))).toEqual(envoyOf(world({})));
});

test.each([
  [{ balancing: { type: "LeastRequest" } }, true],
  [TCP, true],
  [{ healthChecks: { passive: {} } }, true],
  [SPARE, true],
  [{ circuitBreaker: { maxConnections: 1 } }, false],
  [{ timeouts: { connect: "1s" } }, false],
])("%j has the Service labelled for the doorbell: %s", (spec, isLabelled) => {
  expect(translated(world(spec)).labelled?.map(({ name }) => name)).toEqual(isLabelled ? ["web"] : undefined);
});

test("a narrower policy lifts a Gateway's", () => {
  const wide = policy("wide", "Gateway/edge", {
    ...{ ...SPARE, ...TCP, balancing: { type: "Random" }, circuitBreaker: { maxConnections: 1 } },
    timeouts: { request: "1s", backendRequest: "1s", idle: "1s", connect: "1s" },
  });
  const lifted = {
    ...{ fallback: {}, healthChecks: {}, balancing: {}, circuitBreaker: {} },
    timeouts: { request: "0s", backendRequest: "0s", idle: "0s", connect: "0s" },
  };
  expect(envoyOf([...world({}), wide])).not.toEqual(envoyOf(world({})));
  expect(envoyOf([...world(lifted), wide])).toEqual(envoyOf(world({})));
});

describe("timeouts", () => {
  const spec = { timeouts: { request: "9s", idle: "8s", connect: "7s" } };

  test("of a rule win one by one", () => {
    const objects = world(spec, { rule: { timeouts: { request: "20s" } } });
    expect(actionOf(objects)).toMatchObject({ timeout: "20s", idle_timeout: "8s" });
    expect(envoyOf(objects).clusters).toMatchObject([{ connect_timeout: "7s" }]);
  });

  test("that a class enforces win over a rule's", () => {
    const objects = world({}, { rule: { timeouts: { request: "0s" } } });
    expect(actionOf([...classWith({ policy: { enforced: spec } }), ...objects]).timeout).toBe("9s");
  });

  test("of a StaticRoute and of an annotation win", () => {
    const base = [gateway(), SHARING_EDGE, service("web"), policy("it", "Gateway/edge", spec)];
    const fixed = staticRoute("web", { hosts: ["web.test"], ...toService("web"), timeouts: { request: "20s" } });
    expect(actionOf([...base, fixed]).timeout).toBe("20s");
    const annotated = [...base, ingress("web", "web", { "proxy-connect-timeout": "30" })];
    expect(envoyOf(annotated).clusters).toMatchObject([{ connect_timeout: "30s" }]);
    expect(actionOf(annotated)).toMatchObject({ timeout: "9s", idle_timeout: "8s" });
  });
});

test("one namespace's checks stay within a budget, and do not slow another's", () => {
  const others = [...serviceOf("web", pods(1)), site("other", to("web")), policy("it", "other", TCP)].map((object) => ({
    ...object,
    metadata: { ...object.metadata, namespace: "other" },
  }));
  const [, ...own] = world(TCP, { count: 399 });
  others[2].spec.parentRefs = [{ name: "edge", namespace: "shop" }];
  const edge = gateway([{ name: "http", port: 80, protocol: "HTTP", allowedRoutes: { namespaces: { from: "All" } } }]);
  const { clusters } = envoyOf([edge, ...own, ...others]);
  expect(clusters.map(({ health_checks }) => health_checks[0].interval)).toEqual(["1s", "8s"]);
});

test("a cluster with slow start stays the same as its pods change", () => {
  const [none, few, more] = [0, 2, 20].map((count) => envoyOf(world({ balancing: { slowStart: "1m" } }, { count })));
  expect([none.clusters, more.clusters]).toEqual([few.clusters, few.clusters]);
  expect(more.pods).not.toEqual(few.pods);
});

test("one namespace cannot take all of a proxy's files for slow start", () => {
  const spec = { balancing: { slowStart: "1m" }, circuitBreaker: { maxConnections: 1 } };
  const crowd = Array.from({ length: 130 }, (_, at) => site(`r${at}`, to("web")));
  const far = [
    service("web", {}, { namespace: "zoo" }),
    grant("zoo", "HTTPRoute", { kind: "Service" }),
    site("far", { backendRefs: [ref("web", { namespace: "zoo" })] }),
  ];
  const objects = [...world({}), ...crowd, ...far, policy("wide", "Gateway/edge", spec)];
  const { clusters, pods: files } = envoyOf(objects);
  expect(files).toHaveLength(128);
  expect(clusters.at(-1)).toMatchObject({ name: expect.stringMatching(/^zoo/), type: "EDS" });
  expect(clusters.filter(({ load_assignment }) => load_assignment)).toHaveLength(4);
  const warned = translated(objects).diagnostics.filter(({ reason }) => reason === "NoSlowStart");
  expect(warned).toMatchObject([{ object: { kind: "Service", namespace: "shop", name: "web" } }]);
  expect(askerOf(objects)("http://r1.test/").answers[0].problems).toEqual([expect.stringContaining("slow start")]);
});

test("the routes under one Gateway's circuit breaker are counted apart", () => {
  const wide = policy("wide", "Gateway/edge", { circuitBreaker: { maxConnections: 1 } });
  expect(envoyOf([...world({}), site("second", to("web")), wide]).clusters).toHaveLength(2);
});

test("a fallback in another namespace needs a grant", () => {
  const objects = [
    ...world({ fallback: { service: ref("spare", { namespace: "other" }) } }, { count: 0 }),
    service("spare", {}, { namespace: "other" }),
  ];
  expect(errorsOf(objects)).toEqual([expect.stringContaining("ReferenceGrant")]);
  const allowing = grant("other", "RoutePolicy", { kind: "Service" });
  allowing.spec.from[0].group = "wakegate.dev";
  expect(outcomeOf([...objects, allowing]).backend).toBe("other/spare:8080");
});

describe("explain", () => {
  test("names the fallback as the backend only while there is no ready pod", () => {
    expect(outcomeOf(world(SPARE))).toMatchObject({
      backend: "shop/web:8080",
      filters: ["fallback: shop/spare:8080 while no pod is ready and healthy"],
    });
    expect(outcomeOf(world(SPARE, { count: 0 }))).toMatchObject({
      backend: "shop/spare:8080",
      text: expect.stringContaining("the fallback, because shop/web:8080 has no ready pod"),
    });
  });

  test.each([
    [
      { timeouts: { idle: "2s", connect: "1s" } },
      ["backend connection: connect within 1000 ms", "timeouts: idle 2000 ms"],
    ],
    [
      { balancing: { slowStart: "1s", sameZoneFirst: true } },
      ["balancing: round robin, slow start over 1000 ms, same zone first"],
    ],
    [{ balancing: { hash: { query: "id" } } }, ["balancing: by a hash of the query parameter id"]],
    [{ balancing: { hash: { query: "id" } }, affinity: { type: "ClientAddress" } }, ["affinity: kind=address"]],
    [
      { healthChecks: { active: { grpc: {} } } },
      [expect.stringContaining("active health check: a TCP connection every")],
    ],
    [{ circuitBreaker: { maxConnections: 2 } }, ["circuit breaker: maxConnections=2"]],
    [{ fallback: { service: ref("web") } }, []],
  ])("tells what %j does", (spec, filters) => {
    expect(outcomeOf(world(spec)).filters).toEqual(filters);
  });
});
