import { describe, expect, test } from "vitest";
import { DEFAULT_SETTINGS } from "../../../core/common/settings.ts";
import { resolve, translate } from "../../../core/translate/translate.ts";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import {
  gateway,
  gatewayClass,
  gatewayVerdicts,
  grant,
  HEALTHY,
  HTTP,
  https,
  listenerStatus,
  NOW,
  route,
  routeVerdicts,
  service,
  site,
  statusOf,
  to,
  translated,
  verdicts,
} from "../../support/fixtures.ts";

const pair = await keyPair("shop.test");

describe("classes", () => {
  test("class wakegate is served without its object", () => {
    expect(gatewayVerdicts(translated([gateway()]))).toEqual(HEALTHY);
  });

  test("the controller name decides which classes are served", () => {
    const objects = [
      gatewayClass(),
      gatewayClass("mine", { controllerName: "example.com/mine" }),
      gateway(),
      gateway([HTTP], { gatewayClassName: "mine" }, { name: "other" }),
    ];
    const { proxies, statuses } = translate(
      { objects },
      { ...DEFAULT_SETTINGS, controllerName: "example.com/mine" },
      NOW,
    );
    expect(statuses.map(({ object }) => object.name)).toEqual(["mine", "other"]);
    expect(proxies.map(({ gateways }) => gateways[0].name)).toEqual(["other"]);
  });

  test.each([
    ["is being deleted", gateway([HTTP], {}, { deletionTimestamp: "2026-01-01T00:00:00Z" })],
    ["belongs to another API group", { ...gateway(), apiVersion: "networking.istio.io/v1" }],
    ["has an unknown class", gateway([HTTP], { gatewayClassName: "other" })],
  ])("a Gateway that %s is left alone", (_name, object) => {
    expect(translated([object, site("a", to("web"))])).toMatchObject({ proxies: [], statuses: [] });
  });

  test("older API versions are read", () => {
    expect(translated([{ ...gateway(), apiVersion: "gateway.networking.k8s.io/v1beta1" }]).proxies).toHaveLength(1);
  });
});

describe("rejected Gateways", () => {
  const parametersRef = { group: "example.com", kind: "Tuning", name: "fast" };

  test.each([
    ["InvalidParameters", [gateway([HTTP], { infrastructure: { parametersRef } })]],
    ["InvalidParameters", [gatewayClass("wakegate", { parametersRef }), gateway()]],
    ["UnsupportedAddress", [gateway([HTTP], { addresses: [{ type: "example.com/pool", value: "a" }] })]],
    ["ListenersNotValid", [gateway([{ ...HTTP, protocol: "constructor" }])]],
    ["Invalid", [gateway([{ ...HTTP, port: "eighty" }])]],
    ["Invalid", [gateway([HTTP, { ...HTTP, port: 81 }])]],
  ])("%s gives no proxy, and a diagnostic", (reason, objects) => {
    const translation = translated(objects);
    expect(gatewayVerdicts(translation)).toMatchObject({ Accepted: `False/${reason}`, Programmed: "False/Invalid" });
    expect(translation.proxies).toEqual([]);
    expect(translation.diagnostics).toContainEqual(expect.objectContaining({ severity: "error", reason }));
  });
});

describe("listeners", () => {
  const spare = { ...HTTP, name: "spare", port: 81 };
  const secret = tlsSecret("tls", pair);

  test.each([
    ["ProtocolConflict", [HTTP, https("tls", "a.test", "tls", 80)]],
    ["HostnameConflict", [HTTP, { ...HTTP, name: "tls" }]],
  ])("a %s has no winner and spares other ports", (reason, listeners) => {
    const translation = translated([gateway([...listeners, spare]), secret]);
    for (const name of ["http", "tls"]) {
      expect(listenerStatus(translation, name)).toMatchObject({
        Accepted: `False/${reason}`,
        Conflicted: `True/${reason}`,
        Programmed: "False/Invalid",
      });
    }
    expect(gatewayVerdicts(translation).Accepted).toBe("True/ListenersNotValid");
    expect(translation.proxies[0].envoy.listeners.map(({ name }) => name)).toEqual(["port-81"]);
  });

  test("a port that asks for client certificates is not served without them", () => {
    const frontend = { default: { validation: { caCertificateRefs: [] } }, perPort: [{ port: 8443, tls: {} }] };
    const translation = translated([
      gateway([https("tls", "a.test"), https("open", "a.test", "tls", 8443)], { tls: { frontend } }),
      secret,
    ]);
    expect(listenerStatus(translation, "tls").Accepted).toBe("False/NoValidCACertificate");
    expect(translation.proxies[0].envoy.listeners.map(({ name }) => name)).toEqual(["port-8443"]);
  });

  test("unsupported route kinds are reported and the rest are kept", () => {
    const translation = translated([
      gateway([{ ...HTTP, allowedRoutes: { kinds: [{ kind: "MailRoute" }, { kind: "HTTPRoute" }] } }]),
    ]);
    expect(listenerStatus(translation, "http").ResolvedRefs).toBe("False/InvalidRouteKinds");
    expect(statusOf(translation, "Gateway/shop/edge").listeners[0].supportedKinds).toEqual([
      { group: "gateway.networking.k8s.io", kind: "HTTPRoute" },
    ]);
  });

  test("a Secret that could not be read is reported with the cause", () => {
    const unreadable = [{ kind: "Secret", namespace: "shop", name: "tls", message: "403 Forbidden" }];
    const { diagnostics } = translate(
      { objects: [gateway([https("tls", "a.test")])], unreadable },
      DEFAULT_SETTINGS,
      NOW,
    );
    expect(diagnostics).toMatchObject([
      { reason: "InvalidCertificateRef", message: expect.stringContaining("403 Forbidden") },
    ]);
  });

  test("changing routes or rotating a certificate changes no Envoy listener", async () => {
    const edge = gateway([HTTP, https("tls", "*.test")]);
    const [before] = translated([edge, secret]).proxies;
    const [after] = translated([
      edge,
      tlsSecret("tls", await keyPair("a.test")),
      service("web"),
      site("a", to("web")),
    ]).proxies;
    expect(after.envoy.listeners).toEqual(before.envoy.listeners);
    expect(after.revision).not.toBe(before.revision);
  });

  test("a listener without a usable certificate leaves the proxy and its port in place", () => {
    const [{ services, envoy }] = translated([gateway([https("tls", "a.test")])]).proxies;
    expect(services[0].spec.ports).toMatchObject([{ port: 443 }]);
    expect(envoy.listeners).toEqual([]);
  });
});

describe("attachment", () => {
  const team = { apiVersion: "v1", kind: "Namespace", metadata: { name: "team", labels: { tier: "web" } } };
  const selector = (value) => ({ from: "Selector", selector: value });
  const expression = (key, operator, ...values) => selector({ matchExpressions: [{ key, operator, values }] });

  test.each([
    [{}, false],
    [{ from: "All" }, true],
    [{ from: "Selector" }, false],
    [selector({}), true],
    [selector({ matchLabels: { tier: "web" } }), true],
    [selector({ matchLabels: { tier: "db" } }), false],
    [selector({ matchLabels: { "kubernetes.io/metadata.name": "team" } }), true],
    [expression("tier", "In", "db", "web"), true],
    [expression("tier", "NotIn", "web"), false],
    [expression("zone", "NotIn", "a"), true],
    [expression("constructor", "Exists"), false],
    [expression("zone", "DoesNotExist"), true],
    [expression("tier", "Like", "web"), false],
  ])("allowedRoutes %j admits another namespace: %s", (namespaces, admitted) => {
    const visitor = route("a", { parentRefs: [{ name: "edge", namespace: "shop" }] }, { namespace: "team" });
    const translation = translated([gateway([{ ...HTTP, allowedRoutes: { namespaces } }]), team, visitor]);
    expect(routeVerdicts(translation, "a", "team").Accepted).toBe(
      admitted ? "True/Accepted" : "False/NotAllowedByListeners",
    );
    expect(listenerStatus(translation, "http").attachedRoutes).toBe(admitted ? 1 : 0);
  });

  test.each([
    [{ sectionName: "other" }, [], "False/NoMatchingParent"],
    [{ sectionName: "http", port: 81 }, [], "False/NoMatchingParent"],
    [{ port: 80 }, [], "True/Accepted"],
    [{}, ["shop.test"], "False/NoMatchingListenerHostname"],
    [{}, ["myshop.test"], "False/NoMatchingListenerHostname"],
    [{}, ["other.test", "a.b.shop.test"], "True/Accepted"],
    [{}, ["*.test"], "True/Accepted"],
  ])("parent %j with hostnames %j is %s", (parent, hostnames, expected) => {
    const objects = [
      gateway([{ ...HTTP, hostname: "*.shop.test" }]),
      route("a", { parentRefs: [{ name: "edge", ...parent }], hostnames }),
    ];
    expect(routeVerdicts(translated(objects), "a").Accepted).toBe(expected);
  });

  test("a route that names a listener twice has two statuses and attaches once", () => {
    const translation = translated([
      gateway(),
      route("a", { parentRefs: [{ name: "edge" }, { name: "edge", namespace: "shop", port: 80 }] }),
    ]);
    expect(statusOf(translation, "HTTPRoute/shop/a").parents.map((parent) => verdicts(parent).Accepted)).toEqual([
      "True/Accepted",
      "True/Accepted",
    ]);
    expect(listenerStatus(translation, "http").attachedRoutes).toBe(1);
    expect(translation.proxies[0].envoy.routeTables[0].virtual_hosts[0].routes).toHaveLength(1);
  });
});

describe("references", () => {
  const edge = gateway([
    { ...https("tls", "a.test"), tls: { certificateRefs: [{ name: "tls", namespace: "certs" }] } },
  ]);

  test.each([
    ["for all Secrets", grant("certs", "Gateway", { kind: "Secret" }), true],
    ["for this Secret", grant("certs", "Gateway", { kind: "Secret", name: "tls" }), true],
    ["for another Secret", grant("certs", "Gateway", { kind: "Secret", name: "other" }), false],
    ["for Services", grant("certs", "Gateway", { kind: "Service" }), false],
    ["for another group", grant("certs", "Gateway", { group: "example.com", kind: "Secret" }), false],
    ["to routes", grant("certs", "HTTPRoute", { kind: "Secret" }), false],
    ["to another namespace", grant("certs", "Gateway", { kind: "Secret" }, "team"), false],
    ["in the Gateway's namespace", grant("shop", "Gateway", { kind: "Secret" }), false],
  ])("a grant %s decides whether the Secret is read and used", (_name, permission, permitted) => {
    const objects = [edge, permission, tlsSecret("tls", pair, "certs")];
    const translation = translated(objects);
    expect(resolve({ objects }, DEFAULT_SETTINGS).references.objects).toEqual(
      permitted ? [{ kind: "Secret", namespace: "certs", name: "tls" }] : [],
    );
    expect(listenerStatus(translation, "tls").ResolvedRefs).toBe(
      permitted ? "True/ResolvedRefs" : "False/RefNotPermitted",
    );
    expect(translation.proxies[0].envoy.secrets).toHaveLength(permitted ? 1 : 0);
  });

  test("endpoints are read, and changes matter, only for Services that our routes use", () => {
    const headless = (name) => service(name, { clusterIP: "None" });
    const objects = [
      gateway(),
      ...["used", "unused", "theirs"].map(headless),
      service("plain"),
      site("a", to("used"), to("plain"), to("absent")),
      route("b", { parentRefs: [{ name: "other" }], rules: [to("theirs")] }),
    ];
    expect(resolve({ objects }, DEFAULT_SETTINGS).references.endpointServices).toEqual([
      { kind: "Service", namespace: "shop", name: "used" },
    ]);
    expect(translated(objects).dependencies).toEqual([
      expect.stringMatching(/^Controller\//),
      "Gateway/shop/edge",
      "GatewayClass/wakegate",
      "IngressClass/wakegate",
      "Namespace/shop",
      "Namespace/wakegate-system",
      "Service/shop/absent",
      "Service/shop/plain",
      "Service/shop/used",
    ]);
  });
});

test("an object of any shape gives a diagnostic or is ignored, and never throws", () => {
  const valid = [
    gatewayClass(),
    gateway(),
    service("web"),
    site("a", to("web")),
    grant("shop", "Gateway", { kind: "Secret" }),
  ];
  for (const [position, object] of valid.entries()) {
    for (const junk of [
      undefined,
      null,
      7,
      "text",
      [],
      { listeners: [null], rules: [7], parents: [null], ports: {} },
    ]) {
      const objects = valid.with(position, { ...object, spec: junk, status: junk });
      expect(() => resolve({ objects }, DEFAULT_SETTINGS).references).not.toThrow();
      expect(translated(objects).proxies).toHaveLength(position < 2 ? 0 : 1);
    }
  }
});
