import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { openSubject } from "../../../core/inspect/subject/open.ts";
import { topologySchema } from "../../../core/inspect/topology/schema.ts";
import { topologyOf } from "../../../core/inspect/topology/topology.ts";
import { parseManifests } from "../../../infra/local/admin.ts";
import {
  filters,
  gateway,
  gatewayClass,
  HTTP,
  listenerSet,
  NOW,
  passthrough,
  route,
  service,
  site,
  streamRoute,
  to,
} from "../../support/fixtures.ts";
import { ingress, ingressClass } from "../translate/inputs/ingress/fixtures.ts";

const EDGE = "Gateway/shop/edge";
const SERVICES = [service("a"), service("b"), service("dns", { ports: [{ port: 8080, protocol: "UDP" }] })];
const backend = (name, rest = {}) => ({ kind: "service", name: `shop/${name}`, port: 8080, ...rest });
const split = (...refs) => ({ backendRefs: refs.map(([name, weight]) => ({ name, port: 8080, weight })) });

async function topologyFrom(objects) {
  const read = await openSubject({ settings: DEFAULT_SETTINGS, now: () => NOW.getTime() });
  const all = [gatewayClass(), ...SERVICES, ...objects];
  const topology = topologySchema.parse(topologyOf(await read(all)));
  expect(topologyOf(await read(all.toReversed()))).toEqual(topology);
  return { ...topology, byKey: Object.fromEntries(topology.routes.map((each) => [each.key, each])) };
}

const mirror = filters({ type: "RequestMirror", requestMirror: { backendRef: { name: "b", port: 8080 } } });

test.each([
  ["weights", [split(["a", 3], ["b", 1])], [backend("a", { share: 0.75 }), backend("b", { share: 0.25 })]],
  ["a backend named twice, and one without weight", [split(["a", 1], ["a", 1], ["b", 0])], [backend("a")]],
  ["rules that disagree", [split(["a", 1], ["b", 1]), to("a", "/a")], [backend("a"), backend("b", { share: 0.5 })]],
  [
    "a missing Service",
    [split(["a", 1], ["absent", 1])],
    [backend("a", { share: 0.5 }), backend("absent", { kind: "unresolved", share: 0.5 })],
  ],
  [
    "only missing Services, and one that gets nothing",
    [split(["idle", 0], ["gone", 1], ["lost", 3])],
    [backend("gone", { kind: "unresolved", share: 0.25 }), backend("lost", { kind: "unresolved", share: 0.75 })],
  ],
  ["a mirror", [to("a", "/", mirror)], [backend("a"), backend("b", { mirror: true })]],
])("the backends of a route with %s", async (_name, rules, backends) => {
  const { routes } = await topologyFrom([gateway(), site("one", ...rules)]);
  expect(routes.map((each) => each.backends)).toEqual([backends]);
});

test("each rule pairs its matches with its backends, which keep their weights there", async () => {
  const secret = { path: { type: "Exact", value: "/a" }, headers: [{ name: "x-api-key", value: "hunter2" }] };
  const rules = [split(["a", 9], ["b", 1]), { matches: [secret], ...split(["a", 1], ["b", 1]) }, to("b", "/b")];
  const { routes } = await topologyFrom([gateway(), site("one", ...rules)]);
  expect(routes[0].rules.map(({ rule, paths, backends }) => [rule, paths, backends])).toEqual([
    ["spec.rules[0]", ["/"], [backend("a", { share: 0.9 }), backend("b", { share: 0.1 })]],
    ["spec.rules[1]", ["/a"], [backend("a", { share: 0.5 }), backend("b", { share: 0.5 })]],
    ["spec.rules[2]", ["/b"], [backend("b")]],
  ]);
  expect(routes[0].rules[1].matches).toEqual([expect.stringMatching(/^path \/a, header x-api-key/)]);
  expect(JSON.stringify(routes)).not.toContain("hunter2");
  expect(routes[0].asked).toBeUndefined();
});

test("a route that is not served tells what it asked for", async () => {
  const parentRefs = [{ name: "edge", sectionName: "htps" }];
  const rules = [{ matches: [{ path: { type: "PathPrefix", value: "/blog" } }], ...split(["a", 3], ["gone", 1]) }];
  const { routes } = await topologyFrom([gateway(), route("blog", { parentRefs, hostnames: ["blog.test"], rules })]);
  expect(routes[0]).toMatchObject({ gateways: [], rules: [] });
  expect(routes[0].asked).toEqual({
    parents: [`${EDGE}, listener htps`],
    rules: [
      {
        rule: "spec.rules[0]",
        hostnames: ["blog.test"],
        paths: ["/blog"],
        matches: ["PathPrefix /blog"],
        backends: [backend("a", { share: 0.75 }), backend("gone", { share: 0.25 })],
      },
    ],
  });
});

test("a missing Service is named for every kind of route", async () => {
  const gone = { name: "gone", port: 8080 };
  const own = (kind, spec) => ({
    apiVersion: "wakegate.dev/v1alpha1",
    kind,
    metadata: { namespace: "shop", name: "x" },
    spec,
  });
  const defaultBackend = { service: { name: "gone", port: { number: 8080 } } };
  const { routes } = await topologyFrom([
    gateway([HTTP, { name: "tcp", port: 53, protocol: "TCP" }]),
    ingressClass(),
    ingress("default", { paths: {}, defaultBackend }),
    ingress("paths", { paths: { "/": "gone:http" } }),
    streamRoute("TCPRoute", "x", "tcp", { gone: 1 }),
    own("StaticRoute", { fleet: { name: "edge" }, hosts: ["static.test"], upstream: { service: gone } }),
    own("Exposure", { gatewayRef: { name: "edge" }, mode: "ingress", protocol: "http", serviceRef: gone }),
  ]);
  const namesIn = (rules) => [...new Set(rules.flatMap(({ backends }) => backends.map(({ name }) => name)))];
  expect(routes.map(({ key, asked, rules }) => [key, asked.parents, namesIn(asked.rules), namesIn(rules)])).toEqual([
    ["Exposure/shop/x", [EDGE], ["shop/gone"], []],
    ["Ingress/shop/default", ["IngressClass/wakegate"], ["shop/gone"], ["shop/gone"]],
    ["Ingress/shop/paths", ["IngressClass/wakegate"], ["shop/gone"], ["shop/gone"]],
    ["StaticRoute/shop/x", [EDGE], ["shop/gone"], ["500"]],
    ["TCPRoute/shop/x", [`${EDGE}, listener tcp`], ["shop/gone"], ["shop/gone"]],
  ]);
});

test("stream routes of one name are told apart, and a ListenerSet's routes belong to its Gateway", async () => {
  const listeners = [
    passthrough("tls", "db.test"),
    ...["TCP", "UDP"].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol })),
  ];
  const { routes } = await topologyFrom([
    gateway(listeners, { allowedListeners: { namespaces: { from: "Same" } } }),
    listenerSet("more", [HTTP]),
    route("same", { parentRefs: [{ kind: "ListenerSet", name: "more" }], rules: [to("a")] }),
    streamRoute("TCPRoute", "same", "tcp", { a: 1 }),
    streamRoute("TLSRoute", "same", "tls", { b: 1 }),
    streamRoute("UDPRoute", "same", "udp", { dns: 1 }),
  ]);
  expect(routes).toMatchObject([
    { key: "HTTPRoute/shop/same", gateways: [EDGE], refusedBy: [], backends: [backend("a")] },
    { key: "TCPRoute/shop/same", gateways: [EDGE], backends: [backend("a")] },
    { key: "TLSRoute/shop/same", hostnames: ["db.test"], backends: [backend("b")] },
    { key: "UDPRoute/shop/same", backends: [backend("dns")] },
  ]);
});

test("what is refused is shown with its problem, and another controller's objects are not", async () => {
  const { gateways, routes, problems } = await topologyFrom([
    gatewayClass("rival", { controllerName: "example.net/rival" }),
    gateway([HTTP], { gatewayClassName: "rival" }, { name: "theirs" }),
    route("theirs", { parentRefs: [{ name: "theirs" }], rules: [to("a")] }),
    gateway([{ ...HTTP, protocol: "SCTP" }]),
    site("ours", to("a")),
  ]);
  expect(gateways).toMatchObject([{ key: EDGE, listeners: [{ name: "http", served: false }] }]);
  expect(routes).toMatchObject([{ key: "HTTPRoute/shop/ours", gateways: [], refusedBy: [EDGE], backends: [] }]);
  expect(new Set(problems.map(({ key }) => key))).toEqual(new Set([EDGE, "HTTPRoute/shop/ours"]));
});

test("a proxy that is not programmed is a problem of its Gateway", async () => {
  const conditions = [{ type: "Programmed", status: "False", reason: "NoResources", message: "No pod is ready." }];
  const { gateways, problems } = await topologyFrom([
    { ...gateway(), status: { addresses: [{ value: "192.0.2.7" }], conditions } },
  ]);
  expect(gateways[0].addresses).toEqual(["192.0.2.7"]);
  expect(problems).toEqual([{ key: EDGE, severity: "warning", reason: "NoResources", message: "No pod is ready." }]);
});

test("Ingresses, StaticRoutes and Exposures are routes too", async () => {
  const files = ["gateway", "backends", "more/ingress", "more/static-route", "more/exposure"];
  const text = (file) => readFileSync(new URL(`../../../examples/${file}.yaml`, import.meta.url), "utf8");
  const { byKey } = await topologyFrom(files.flatMap((file) => parseManifests(text(file))));
  const [demo, shop] = ["Gateway/default/demo", { kind: "service", name: "default/shop", port: 80 }];
  expect(byKey).toMatchObject({
    "Ingress/default/shop": { gateways: ["IngressClass/wakegate"], hostnames: ["shop.example.com"], backends: [shop] },
    "StaticRoute/default/store": { gateways: [demo], backends: [shop] },
    "StaticRoute/default/old-store": { backends: [{ kind: "answer", name: "301" }] },
    "Exposure/default/hello": { gateways: [demo], hostnames: ["exposed.example.com"] },
  });
});
