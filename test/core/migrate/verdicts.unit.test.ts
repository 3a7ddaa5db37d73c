import { expect, test } from "vitest";
import { keyPair } from "../../support/certificates.ts";
import { service } from "../../support/fixtures.ts";
import { secret, tls } from "../translate/inputs/ingress/fixtures.ts";
import { app, configMap, controller, planned } from "./fixtures.ts";

const web = service("web");
const classless = (name: string, options = {}) => app(name, { ingressClassName: undefined, ...options });
const legacy = (name: string, value: string) =>
  classless(name, { annotations: { "kubernetes.io/ingress.class": value } });

test("each Ingress has a verdict, and each problem tells what to do", async () => {
  const { verdicts, problemsOf, isSafe } = await planned([
    ...controller(),
    web,
    app("plain"),
    app("lookahead", { paths: { "ImplementationSpecific /(?!admin).*": "web" }, nginx: { "use-regex": "true" } }),
    app("odd", { nginx: { "proxy-body-size": "huge" } }),
    app("firewall", { nginx: { "enable-modsecurity": "true" } }),
    app("password", { nginx: { "auth-type": "basic", "auth-secret": "users" } }),
    app("secure", { tls: tls("certificate", "secure.test") }),
    app("theirs", { ingressClassName: "traefik" }),
    classless("none"),
    legacy("old", "nginx"),
  ]);
  expect(verdicts).toEqual({
    plain: "ready",
    lookahead: "refused",
    odd: "differs",
    firewall: "refused",
    password: "unchecked",
    secure: "unchecked",
    theirs: "skipped",
    none: "skipped",
    old: "ready",
  });
  expect(problemsOf("firewall")).toMatchObject([
    { message: expect.stringContaining("enable-modsecurity"), advice: expect.stringContaining("503") },
  ]);
  expect(isSafe).toBe(false);
});

test("without a controller the Ingresses are still judged, but nothing is safe", async () => {
  const { verdicts, outcomes, isSafe } = await planned([
    web,
    app("a"),
    classless("b"),
    app("c", { ingressClassName: "nginx-internal" }),
  ]);
  expect(verdicts).toEqual({ a: "ready", b: "ready", c: "ready" });
  expect([outcomes.controller, isSafe]).toEqual(["guard lost", false]);
});

test("a class of ingress-nginx's whose controller is not found fails, beside one that is", async () => {
  const { controllers, isSafe } = await planned([
    ...controller(),
    controller({}, { name: "inner" })[3],
    web,
    app("a", { ingressClassName: "inner" }),
  ]);
  expect(controllers.map(({ workload, classes }) => [workload, classes])).toEqual([
    ["Deployment/edge/nginx", ["nginx"]],
    [undefined, ["inner"]],
  ]);
  expect(isSafe).toBe(false);
});

test("each controller gets a class and settings of its own, in whatever order they are given", async () => {
  const objects = [
    ...controller({}, { args: ["--watch-ingress-without-class", "--v", "2"] }),
    ...controller({ "whitelist-source-range": "10.0.0.0/8" }, { name: "inner", kind: "DaemonSet" }),
    web,
    classless("none"),
    app("staff", { ingressClassName: "inner" }),
  ];
  const { all, verdicts, manifests, isSafe } = await planned(objects);
  expect(
    all("ProxyProfile").map(({ spec: { ingress } }) => [
      ingress.adopt,
      ingress.annotationDefaults["whitelist-source-range"],
    ]),
  ).toEqual([
    [{ class: "inner", mode: "Shadow", withoutClass: false }, "10.0.0.0/8"],
    [{ class: "nginx", mode: "Shadow", withoutClass: true }, undefined],
  ]);
  expect([verdicts, isSafe]).toEqual([{ none: "ready", staff: "ready" }, true]);
  expect((await planned(objects.toReversed())).manifests).toEqual(manifests);
});

test("two controllers with one class fail, since one's guards would go", async () => {
  const second = controller({ "whitelist-source-range": "10.0.0.0/8" }, { namespace: "other" }).slice(0, 3);
  const { outcomes, isSafe, all, profile } = await planned([...controller(), ...second]);
  expect([outcomes.class, isSafe, all("ProxyProfile").length]).toEqual(["guard lost", false, 1]);
  expect(profile.service.type).toBe("ClusterIP");
});

test("a controller is found behind a shell and under another image's name, and F5's is not", async () => {
  const script = 'exec /nginx-ingress-controller \\\n --configmap "$POD_NAMESPACE/nginx"';
  const container = { image: "mirror.example/edge:1", command: ["sh", "-ec"], args: [script] };
  expect((await planned(controller({ "keep-alive": "5" }, { container }))).profile.timeouts).toEqual({
    idleSeconds: 5,
  });
  const other = { image: "nginx/nginx-ingress:3.4.0", args: ["-nginx-configmaps=edge/nginx"] };
  expect((await planned(controller({}, { container: other }))).outcomes.controller).toBe("guard lost");
});

test.each([["--watch-namespace=shop"], ["--watch-namespace-selector=tier in (a, b),!closed"]])(
  "%s keeps other namespaces out",
  async (flag) => {
    const namespace = (name, labels) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
    const { verdicts, isSafe } = await planned([
      ...controller({}, { args: [flag] }),
      namespace("shop", { tier: "a" }),
      namespace("lab", { tier: "a", closed: "yes" }),
      web,
      app("in"),
      app("out", { namespace: "lab" }),
    ]);
    expect([verdicts, isSafe]).toEqual([{ in: "ready", out: "skipped" }, true]);
  },
);

test.each([
  [{}, "v1.15.0", "ignores the whole Ingress"],
  [{ "allow-snippet-annotations": "true" }, "v1.12.0", "ignores the whole Ingress"],
  [{}, "v1.11.3", "serves the Ingress without it"],
  [{}, "v1.8.1", undefined],
  [{ "allow-snippet-annotations": "true", "annotations-risk-level": "Critical" }, "v1.15.0", undefined],
])("with %j, %s tells whether a snippet was in force", async (settings, version, effect) => {
  const snippet = app("a", { nginx: { "configuration-snippet": 'more_set_headers "X-A: b";' } });
  const { problemsOf } = await planned([...controller(settings, { version }), web, snippet]);
  const told = problemsOf("a").find(({ reason }) => reason === "SnippetWasOff")?.message;
  expect(told).toEqual(effect && expect.stringContaining(effect));
});

test.each([
  ["a forbidden word", { "annotation-value-word-blocklist": "evil" }, [], { nginx: { "upstream-vhost": "evil.test" } }],
  [
    "a catch-all",
    {},
    ["--disable-catch-all"],
    { defaultBackend: { service: { name: "web", port: { number: 8080 } } } },
  ],
  [
    "passthrough that was off",
    { "whitelist-source-range": "10.0.0.0/8" },
    [],
    { nginx: { "ssl-passthrough": "true" } },
  ],
])("an Ingress with %s would be exposed", async (_name, settings, args, options) => {
  const { verdicts, isSafe } = await planned([...controller(settings, { args }), web, app("a", options)]);
  expect([verdicts.a, isSafe]).toEqual(["exposed", false]);
});

test("central sign-in Services and shared authorities are listed, but no metadata address", async () => {
  const { chain } = await keyPair("ca.test");
  const asking = (name, url) => app(name, { nginx: { "auth-url": url } });
  const objects = [
    web,
    service("sso", {}, { namespace: "auth" }),
    secret("ca", { "ca.crt": chain }, "pki"),
    asking("central", "http://sso.auth.svc.cluster.local:8080/check"),
    asking("short", "http://sso.auth:8080/check"),
    asking("outside", "https://id.example.com/check"),
    asking("metadata", "http://169.254.169.254/"),
    app("mutual", { tls: tls("own", "mutual.test"), nginx: { "auth-tls-secret": "pki/ca" } }),
  ];
  const { profile, verdicts } = await planned([
    ...controller({ "allow-cross-namespace-resources": "true" }),
    ...objects,
  ]);
  expect(profile.ingress.authHosts).toEqual(["id.example.com:443", "sso.auth.svc:8080"]);
  expect(profile.ingress.clientAuthorities).toEqual([{ namespace: "pki", name: "ca" }]);
  expect(verdicts).toMatchObject({ central: "ready", short: "ready", outside: "ready", metadata: "refused" });
  expect((await planned([...controller(), ...objects])).profile.ingress.clientAuthorities).toBeUndefined();
});

test("a header that cannot be set is kept from the client", async () => {
  const headers = configMap("headers", { "X-Country": "$geoip2_country_code", Host: "a.test" });
  const { profile, outcomes } = await planned([...controller({ "proxy-set-headers": "edge/headers" }), headers]);
  expect([profile.ingress.headers.request, outcomes["proxy-set-headers"]]).toEqual([{ "X-Country": "" }, "lost"]);
});
