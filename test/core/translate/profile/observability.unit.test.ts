import { expect, test } from "vitest";
import { gateway, service } from "../../../support/fixtures.ts";
import { changesBetween } from "../../traffic/tables.ts";
import { ingress, ingressClass, told } from "../inputs/ingress/fixtures.ts";
import { serviceGrant } from "../inputs/static-route/fixtures.ts";
import { classWith, gatewayWith, profile, run, running } from "../proxy/world.ts";

const otel = (namespace?: string) => ({ collector: { service: { name: "otel", namespace, port: 8080 } } });
const COLLECTORS = [
  service("otel", { clusterIP: "10.0.0.1" }, { namespace: "infra" }),
  service("otel", { clusterIP: "10.0.0.2" }),
];
const collectorIn = ({ proxy }) =>
  proxy.envoy.clusters.find(({ name }) => name.endsWith("tracing-collector"))?.load_assignment.endpoints[0]
    ?.lb_endpoints[0].endpoint.address.socket_address.address;

test.each([
  ...["Authorization", "proxy-authorization", "Cookie", "X-Api-Key", "x_auth_token", "x-amz-security-token"].map(
    (name) => [{ accessLog: { requestHeaders: [name] } }, "can hold a credential"] as const,
  ),
  [{ accessLog: { responseHeaders: ["Set-Cookie"] } }, "can hold a credential"],
  [{ tracing: { requestHeaders: ["cookie"] } }, "can hold a credential"],
  [{ accessLog: { requestHeaders: ["a)%%REQ(b"] } }, "Must be a header name"],
  [{ accessLog: { requestHeaders: ["a?b"] } }, "Must be a header name"],
  [{ accessLog: { requestHeaders: ["Referer"] } }, "needs includeQuery"],
  [{ accessLog: { fields: ["%REQ(cookie)%"] } }, "accessLog.fields"],
  [{ accessLog: { filter: { minStatus: 500, maxStatus: 400 } } }, "minStatus exceeds maxStatus"],
  [{ tracing: { collector: { service: { name: "otel\n", port: 4317 } } } }, "Must be a Service's name"],
  [{ tracing: { collector: {} } }, "Set one of service and url"],
  [{ tracing: { collector: { url: "https://me:hunter2@otel.test" } } }, "without credentials"],
  [{ tracing: { ...otel(), declaredIn: "infra" } }, "declaredIn"],
])("%j is refused", (spec, message) => {
  const { status, translation } = run(gatewayWith(spec));
  expect(status().conditions[0]).toMatchObject({ status: "False", message: expect.stringContaining(message) });
  expect(JSON.stringify(translation)).not.toContain("hunter2");
});

test("a header that holds a URL goes when a Gateway takes the query back", () => {
  const ofClass = classWith({ accessLog: { enabled: true, includeQuery: true, requestHeaders: ["referer"] } });
  const logsReferer = (accessLog) =>
    JSON.stringify(run([...ofClass, ...gatewayWith({ accessLog })]).proxy.envoy).includes("referer");
  expect([logsReferer({}), logsReferer({ includeQuery: false })]).toEqual([true, false]);
});

test("a collector is looked up from the profile that names it", () => {
  const under = (tracing) =>
    collectorIn(run([...classWith({ tracing: otel() }), ...gatewayWith({ tracing }), ...COLLECTORS]));
  expect([under({ samplingPercent: 1 }), under(otel()), under({ enabled: false })]).toEqual([
    "10.0.0.1",
    "10.0.0.2",
    undefined,
  ]);
});

test.each([
  [otel("infra"), "RefNotPermitted"],
  [{ collector: { url: "http://otel.infra.svc:8080" } }, "RefNotPermitted"],
  [{ collector: { url: "https://otel.example.test" } }, "RefNotPermitted"],
  [{ collector: { service: { name: "gone", port: 1 } } }, "BackendNotFound"],
  [{ samplingPercent: 5 }, "BackendNotFound"],
])("a Gateway with %j is served, and says %s", (tracing, reason) => {
  const result = run([...gatewayWith({ tracing }), ...COLLECTORS]);
  expect(result.condition("Accepted").status).toBe("True");
  expect(result.condition("ResolvedRefs")).toMatchObject({
    reason,
    message: expect.stringMatching(/^tracing\.collector/),
  });
  expect(collectorIn(result)).toBeUndefined();
});

test("a grant brings the collector, and changes no listener", () => {
  const objects = [...gatewayWith({ tracing: otel("infra") }), ...COLLECTORS];
  const granted = run([...objects, serviceGrant("infra", "ProxyProfile")]);
  expect(collectorIn(granted)).toBe("10.0.0.1");
  expect(granted.proxy.envoy.listeners).toEqual(run(objects).proxy.envoy.listeners);
});

test("an IngressClass's missing collector shows on its Ingresses", () => {
  const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "shop" };
  const objects = [
    ingressClass("wakegate", { parameters }),
    profile({ tracing: otel() }),
    ingress("old"),
    service("web"),
  ];
  expect(told(run(objects).translation, "old")).toEqual([expect.stringContaining("Service shop/otel does not exist")]);
});

test("only the class traces on shared pods", () => {
  const { condition } = run([...classWith({ mode: "Shared" }), ...gatewayWith({ tracing: otel() })]);
  expect(condition("Accepted").message).toContain("may set tracing, because the pods are shared");
});

test.each(["PerGateway", "Shared"])("a %s proxy goes on as it was when its class's profile is deleted", (mode) => {
  const [gatewayClass, ofClass] = classWith({ mode, tracing: otel(), metrics: { enabled: true } });
  const before = run([gatewayClass, ofClass, gateway(), ...COLLECTORS]);
  const live = running(before.live);
  const { status } = run([gatewayClass, ofClass, gateway(), ...COLLECTORS, ...live]);
  const after = run([gatewayClass, { ...gateway(), status: status() }, ...COLLECTORS, ...live]);
  expect(after.condition("Accepted").status).toBe("False");
  expect([collectorIn(after), after.proxy.envoy]).toEqual(["10.0.0.1", before.proxy.envoy]);
});

test("an edited record does not lead into another namespace", () => {
  const [edge, own] = gatewayWith({ tracing: otel() });
  const live = running(run([edge, own, ...COLLECTORS]).live);
  const edited = JSON.parse(JSON.stringify(live).replace(/(declaredIn\\":\\")shop/, "$1infra"));
  const under = (objects) => collectorIn(run([edge, ...COLLECTORS, ...objects]));
  expect([under(live), under(edited)]).toEqual(["10.0.0.2", undefined]);
});

test("diff tells of each setting", () => {
  const after = {
    metrics: { enabled: true },
    tracing: otel(),
    accessLog: { enabled: true, filter: { minStatus: 500 } },
  };
  const text = changesBetween(gatewayWith({}), gatewayWith(after)).join("\n");
  for (const words of ["metrics", "name=otel", "minStatus=500"]) expect(text).toContain(words);
});
