import { describe, expect, test } from "vitest";
import { explanationText } from "../../../cli/inspect/explanation-text.ts";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { checkRoutes } from "../../../core/inspect/doctor/routes.ts";
import { explainIn } from "../../../core/inspect/explain/explain.ts";
import { explainQuestionSchema } from "../../../core/inspect/explain/schema.ts";
import { readable, render, report, resolve } from "../../../core/translate/index.ts";
import {
  createdIn,
  endpointSlice,
  filters,
  gateway,
  gatewayClass,
  HTTP,
  https,
  NOW,
  route,
  service,
  site,
  streamRoute,
  to,
  translated,
} from "../../support/fixtures.ts";
import { policy } from "../../support/policies.ts";
import { ingress, ingressClass } from "../translate/inputs/ingress/fixtures.ts";
import { staticRoute, toService } from "../translate/inputs/static-route/fixtures.ts";

function inspect(objects, snapshot = {}) {
  const all = [gatewayClass(), ingressClass(), ...objects];
  const rendering = render(resolve({ objects: all, hasAllEndpoints: true, ...snapshot }, DEFAULT_SETTINGS));
  const inspected = { ...rendering, translation: report(rendering, { now: NOW }) };
  return {
    explain: (url, rest = {}) => explainIn(inspected, explainQuestionSchema.parse({ url, ...rest })),
    doctor: () => checkRoutes(inspected).map(({ status, message }) => `${status}: ${message}`),
  };
}

const pod = (ready) => ({ addresses: ["192.0.2.7"], conditions: { ready } });
const slice = (name, endpoints, ports = [{ port: 80 }]) => endpointSlice(name, name, ports, endpoints);
const healthy = (name) => [service(name, { selector: { app: name } }), slice(name, [pod(true)])];

describe("a backend with no ready pod", () => {
  const selector = { selector: { app: "wbe" } };
  const twoPorts = [
    { name: "http", port: 8080, targetPort: "htpp" },
    { name: "stats", port: 9090 },
  ];
  test.each([
    ["a typo in the selector", selector, [slice("web", null, null)], "No running pod matches its selector app=wbe."],
    ["failing probes", selector, [slice("web", [pod(false)])], "None of its pods is ready."],
    ["no selector", {}, [], "It has no selector, and no EndpointSlice lists an address for it."],
    [
      "a typo in one of its target ports",
      { ...selector, ports: twoPorts },
      [slice("web", [pod(true)], [{ name: "stats", port: 9090 }])],
      'No ready pod has a port named "htpp", which its port 8080 needs.',
    ],
    [
      "a typo in its only target port",
      { ...selector, ports: twoPorts.slice(0, 1) },
      [slice("web", [pod(true)], null)],
      'No ready pod has a port named "htpp", which its port 8080 needs.',
    ],
  ])("from %s is named by explain and doctor", (_name, spec, slices, cause) => {
    const { explain, doctor } = inspect([
      gateway(),
      site("a", to("web")),
      ingress("b"),
      service("web", spec),
      ...slices,
    ]);
    const message = `Service/shop/web is a backend, and has no ready endpoint. ${cause}`;
    for (const url of ["http://a.test/", "http://b.test/"]) {
      expect(explain(url).answers).toMatchObject([
        { outcomes: [{ status: 503, text: "503: shop/web:8080 has no ready pod" }], problems: [message] },
      ]);
    }
    expect(doctor()).toEqual([`warning: ${message}`]);
  });

  const down = [service("down", selector), slice("down", [])];
  const named = [expect.stringContaining("Service/shop/down")];

  test("fails only its own share", () => {
    const backendRefs = ["web", "down"].map((name) => ({ name, port: 8080 }));
    const { explain } = inspect([gateway(), site("a", { backendRefs }), ...healthy("web"), ...down]);
    expect(explain("http://a.test/").answers[0].outcomes).toMatchObject([
      { action: "forward", share: 0.5 },
      { status: 503, share: 0.5 },
    ]);
  });

  test("closes a TCP route's connections", () => {
    const tcp = { name: "tcp", port: 5432, protocol: "TCP" };
    const { explain } = inspect([gateway([tcp]), streamRoute("TCPRoute", "db", "tcp", { down: 1 }), ...down]);
    expect(explain("http://a.test:5432/").answers).toMatchObject([
      { outcomes: [{ action: "close" }], problems: named },
    ]);
  });

  test("is named when a guard asks it", () => {
    const asks = {
      type: "ExternalAuth",
      externalAuth: { protocol: "HTTP", backendRef: { name: "down", port: 8080 }, http: {} },
    };
    const { explain } = inspect([gateway(), site("a", to("web", "/", filters(asks))), ...healthy("web"), ...down]);
    expect(explain("http://a.test/").answers[0].problems).toEqual(named);
  });

  test("is not claimed of a Service that a question's files change, or where EndpointSlices cannot be read", () => {
    const objects = [gateway(), site("a", to("down"))];
    for (const { explain } of [
      inspect([...objects, ...down], { proposedServices: ["Service/shop/down"] }),
      inspect([...objects, service("down")], { hasAllEndpoints: false }),
    ]) {
      expect(explain("http://a.test/").answers).toMatchObject([{ outcomes: [{ action: "forward" }], problems: [] }]);
    }
  });
});

describe("doctor", () => {
  const doctor = (...objects) => inspect([...healthy("web"), ...objects]).doctor();
  const passwords = { basicAuth: { secretRefs: [{ name: "gone" }] } };

  test("counts routes and Ingresses, canaries too, when all are served", () => {
    const canary = ingress("c", { host: "b.test", nginx: { canary: "true", "canary-weight": "10" } });
    expect(doctor(gateway(), site("a", to("web")), ingress("b"), canary)).toEqual([
      "ok: Every route and Ingress is served, and every backend has a ready pod (1 route, 2 Ingresses).",
    ]);
  });

  test.each([
    [
      "a route under a broken policy",
      [gateway(), site("a", to("web")), policy("p", "a", passwords)],
      /HTTPRoute\/shop\/a is closed\. RoutePolicy\/shop\/p: .*gone/,
    ],
    [
      "a route under its Gateway's broken policy",
      [gateway(), site("a", to("web")), policy("p", "Gateway/edge", passwords)],
      /HTTPRoute\/shop\/a is closed\. RoutePolicy\/shop\/p: .*gone/,
    ],
    [
      "an Ingress whose passwords are missing",
      [ingress("b", { nginx: { "auth-type": "basic", "auth-secret": "gone" } })],
      /Ingress\/shop\/b is closed\. .*Secret shop\/gone does not exist/,
    ],
    [
      "an Ingress of a class that does not exist",
      [ingress("b", { ingressClassName: "wakegat" })],
      /Ingress\/shop\/b is not served\. It names IngressClass\/wakegat, which does not exist/,
    ],
    [
      "a Gateway of a class that does not exist",
      [gateway([HTTP], { gatewayClassName: "wakegat" })],
      /Gateway\/shop\/edge is not served\. It names GatewayClass\/wakegat/,
    ],
    [
      "a route whose Gateway does not exist",
      [site("a", to("web"))],
      /HTTPRoute\/shop\/a is not served\. It names Gateway\/shop\/edge, which does not exist/,
    ],
    [
      "a route that its Gateway refuses",
      [gateway([{ ...HTTP, hostname: "other.test" }]), site("a", to("web"))],
      /HTTPRoute\/shop\/a is not served\. No selected listener/,
    ],
    [
      "a route on a listener without its certificate",
      [gateway([https("tls", undefined)]), site("a", to("web"))],
      /HTTPRoute\/shop\/a is not served\. .*Listener tls: .*Secret shop\/tls/,
    ],
    [
      "a route on one sound listener and one without its certificate",
      [gateway([HTTP, https("tls", undefined)]), site("a", to("web"))],
      /HTTPRoute\/shop\/a is not fully served\. .*Listener tls: .*Secret shop\/tls/,
    ],
    [
      "a StaticRoute with a host that no listener serves",
      [
        gateway([{ ...HTTP, hostname: "a.test" }]),
        staticRoute("s", { hosts: ["a.test", "b.test"], ...toService("web") }),
      ],
      /StaticRoute\/shop\/s is not fully served\. No listener .* serves b\.test/,
    ],
    [
      "a canary whose share goes to a missing Service",
      [
        ingress("b"),
        ingress("c", { host: "b.test", paths: { "/": "gone" }, nginx: { canary: "true", "canary-weight": "10" } }),
      ],
      /Ingress\/shop\/c is not fully served\. .*Service shop\/gone does not exist/,
    ],
    [
      "an Ingress whose class has no proxy",
      [
        ingressClass("lost", {
          parameters: { apiGroup: "wakegate.dev", kind: "ProxyProfile", namespace: "shop", name: "gone" },
        }),
        ingress("b", { ingressClassName: "lost" }),
      ],
      /Ingress\/shop\/b is not served\. IngressClass\/lost is not accepted/,
    ],
    [
      "a route to a missing Service",
      [gateway(), site("a", to("gone"))],
      /HTTPRoute\/shop\/a is not fully served\. Service shop\/gone does not exist/,
    ],
    [
      "a route that an older one hides",
      [gateway(), route("old", { hostnames: ["a.test"], rules: [to("web")] }, createdIn(2020)), site("a", to("web"))],
      /HTTPRoute\/shop\/a is not fully served\. HTTPRoute\/shop\/old is older/,
    ],
    ["a rule without backends", [gateway(), site("a", {})], /shop\/a is not fully served\. A rule has no backend/],
    [
      "a TCP route whose port an older one has",
      [
        gateway([{ name: "tcp", port: 5432, protocol: "TCP" }]),
        streamRoute("TCPRoute", "old", "tcp", { web: 1 }, {}, createdIn(2020)),
        streamRoute("TCPRoute", "new", "tcp", { web: 1 }),
      ],
      /^warning: TCPRoute\/shop\/new is not served\. An older route has its port/,
    ],
    [
      "another controller's route that also names a Gateway that is gone",
      [
        gatewayClass("other", { controllerName: "example.com/other" }),
        gateway([HTTP], { gatewayClassName: "other" }),
        route("a", { parentRefs: [{ name: "edge" }, { name: "gone" }] }),
      ],
      /HTTPRoute\/shop\/a is not fully served\. It names Gateway\/shop\/gone/,
    ],
  ])("lists %s", (_name, objects, line) => {
    expect(doctor(...objects)).toEqual([expect.stringMatching(line)]);
  });

  test("lists the routes of a Gateway whose class does not exist", () => {
    expect(doctor(gateway([HTTP], { gatewayClassName: "wakegat" }), site("a", to("web"))).at(-1)).toMatch(
      /HTTPRoute\/shop\/a is not served\. Gateway\/shop\/edge: It names GatewayClass\/wakegat/,
    );
  });

  test("names every route of one cause, in one line", () => {
    const routes = Array.from({ length: 300 }, (_, at) => site(`r${at}`, to("web")));
    expect(doctor(...routes).map((line) => line.match(/HTTPRoute\//g).length)).toEqual([300]);
  });

  test("says nothing of another controller's routes", () => {
    const theirs = [
      gatewayClass("other", { controllerName: "example.com/other" }),
      gateway([HTTP], { gatewayClassName: "other" }),
    ];
    expect(doctor(...theirs, site("a", to("gone")))).toEqual([]);
  });
});

describe("explain", () => {
  const catchAll = [
    gateway([HTTP], {}, { name: "any" }),
    route("all", { parentRefs: [{ name: "any" }], rules: [to("web")] }),
  ];
  const results = ({ answers }) => answers.map(({ gateway, outcomes }) => [gateway, outcomes[0].status ?? "forward"]);

  test.each([
    ["a route", [gateway(), site("a", to("web", "/cart"))]],
    ["a listener", [gateway([{ ...HTTP, hostname: "a.test" }])]],
    ["a wildcard", [gateway([{ ...HTTP, hostname: "*.test" }])]],
  ])("puts the 404 of the Gateway that has the host through %s before another's catch-all", (_name, objects) => {
    const { explain } = inspect([...healthy("web"), ...catchAll, ...objects]);
    expect(results(explain("http://a.test/none"))).toEqual([
      ["Gateway/shop/edge", 404],
      ["Gateway/shop/any", "forward"],
    ]);
    expect(results(explain("http://elsewhere.example/"))).toEqual([["Gateway/shop/any", "forward"]]);
  });

  test("names the ports that have a listener", () => {
    const { explain } = inspect([...catchAll, gateway([{ ...HTTP, port: 8443 }])]);
    expect(explanationText(explain("http://a.test:81/"))).toContain(
      "No Gateway listens on port 81. Ports with a listener: 80, 8443.",
    );
    expect(explain("http://a.test/", { gateway: "shop/edge" }).listeningPorts).toEqual([8443]);
  });

  test("follows a port on this machine to the listener that `wakegate local` has behind it", () => {
    const { explain } = inspect([...healthy("web"), ...catchAll]);
    for (const host of ["127.0.0.1", "localhost"]) {
      expect(explain(`http://${host}:8080/`)).toMatchObject({
        request: { port: 80 },
        answers: [{ route: { object: "HTTPRoute/shop/all" }, notes: [expect.stringContaining("lead to 80")] }],
      });
    }
    expect([explain("http://a.test:8080/").answers, explain("http://127.0.0.1:9999/").answers]).toEqual([[], []]);
  });

  test("names a route whose Gateway does not exist, even one for every host", () => {
    const { explain } = inspect([gateway(), route("lost", { parentRefs: [{ name: "egde" }], rules: [to("web")] })]);
    expect(explain("http://a.test/").nearMisses).toEqual([
      {
        object: "HTTPRoute/shop/lost",
        reason: "not-served",
        text: "It names Gateway/shop/egde, which does not exist.",
      },
    ]);
  });
});

test("an IngressClass's proxy is keyed by its class", () => {
  const { envoy } = readable(translated([ingressClass(), ingress("b"), gateway(), service("web")]));
  expect(Object.keys(envoy).sort()).toEqual(["IngressClass/wakegate", "shop/edge"]);
});

test.each([
  ["ClusterTrustBundle", "", 'ClusterTrustBundle ca needs the group "certificates.k8s.io", not "".'],
  ["ConfigMap", "core", 'ConfigMap ca needs the group "", not "core".'],
])("a %s in the wrong group is told the right one", (kind, group, message) => {
  const validation = { hostname: "web.test", caCertificateRefs: [{ group, kind, name: "ca" }] };
  const tls = {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "BackendTLSPolicy",
    metadata: { namespace: "shop", name: "tls" },
    spec: { targetRefs: [{ group: "", kind: "Service", name: "web" }], validation },
  };
  const { diagnostics } = translated([gateway(), site("a", to("web")), service("web"), tls]);
  expect(diagnostics.map((each) => each.message)).toContain(message);
});

test("a backend in the wrong group is told the right one", () => {
  const backendRefs = [{ group: "core", kind: "Service", name: "web", port: 8080 }];
  const { diagnostics } = translated([gateway(), site("a", { backendRefs }), service("web")]);
  expect(diagnostics.map(({ message }) => message)).toEqual(['Service web needs the group "", not "core".']);
});

test("among files, the installed profile counts without the class that names it", () => {
  const profile = {
    apiVersion: "wakegate.dev/v1alpha1",
    kind: "ProxyProfile",
    metadata: { namespace: "wakegate-system", name: "wakegate" },
    spec: { image: "example.com/envoy:v1.40.0" },
  };
  const objects = [profile, gateway(), ingress("b"), service("web")];
  const { proxies } = report(render(resolve({ objects, offline: true }, DEFAULT_SETTINGS)), { now: NOW });
  expect(proxies.map((proxy) => JSON.stringify(proxy).includes(profile.spec.image))).toEqual([true, true]);
});
