import { connect } from "node:net";
import { describe, expect, test } from "vitest";
import { filters, gateway, HTTP, responseHeaders, site, to } from "../../../support/fixtures.ts";
import { keptCopy } from "../../../support/fleet-policies.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { greeting, streamBackend } from "../../../support/streams.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { ingress } from "../features/fixtures.ts";
import { exposure, TCP, WILDCARD } from "../inputs/exposure/fixtures.ts";
import { classWithIngress, OWN_PROXY, SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { staticRoute, toService } from "../inputs/static-route/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const [web] = await backends("web");
const shell = await streamBackend("shell");
const STRANGER = "127.2.0.1";
const set = (name: string, value: string) => ({ responseHeaders: { set: [{ name, value }] } });
const under = (name: string, spec: object) => [site(name, to("web")), policy(name, name, spec)];

/** Every way to publish a Service on the Gateway. The TCP listener is an Exposure's. */
const EVERY_INPUT = [
  ...[gateway([HTTP, { ...WILDCARD, name: "apps" }, TCP]), SHARING_EDGE, web, shell],
  ...[site("route", to("web")), ingress("ingress", "web"), staticRoute("static", toService("web"))],
  exposure("web", { host: "exposed.apps.test" }),
  exposure("shell", { serviceRef: { name: "shell", port: 8080 }, protocol: "ssh" }),
];
const HOSTS = ["route.test", "ingress.test", "static.test", "exposed.apps.test"];

describe("the layers of two fleet policies and a class", async () => {
  const path = (level: string) => ({ rewrite: { pattern: "/(.*)", replacement: `/${level}/$1` } });
  const asks = (level: string) => ({ requestHeaders: { set: [{ name: "x-default", value: level }] } });
  const objects = [
    keptCopy({
      b: {
        defaults: { ...set("x-default", "b"), ...asks("b") },
        enforced: { ...path("b"), responseHeaders: { set: [{ name: "x-b", value: "1" }], remove: ["x-enforced"] } },
      },
      a: {
        defaults: { ...set("x-default", "a"), ...asks("a") },
        enforced: { ...set("x-enforced", "a"), ...path("a"), addresses: { deny: [STRANGER] } },
      },
    }),
    ...classWith({
      policy: { defaults: asks("class"), enforced: { ...set("x-enforced", "class"), ...path("class") } },
    }),
    ...EVERY_INPUT,
    ...under("own", { ...set("x-default", "route"), ...asks("route") }),
    ...under("lifted", { addresses: { deny: [] }, responseHeaders: { remove: ["x-enforced"] }, ...path("route") }),
    ingress("annotated", "web", { "allowlist-source-range": STRANGER, "rewrite-target": "/own" }),
    site("filtered", to("web", "/", filters(responseHeaders({ set: [{ name: "x-enforced", value: "route" }] })))),
  ];
  const { send, reach, target } = await serve(objects);

  test.each(HOSTS)("add up for %s", async (host) => {
    const { headers, received } = await send(`http://${host}/page`);
    expect(headers).toMatchObject({ "x-default": "a", "x-enforced": "a", "x-b": "1" });
    expect(received).toMatchObject({ url: "/a/page", headers: { "x-default": "class" } });
    expect(await reach(`http://${host}/`, from(STRANGER))).toBe(403);
  });

  test("guard an Exposure's port by address", async () => {
    const hello = (localAddress: string) => greeting(connect({ ...target(TCP.port), localAddress }));
    expect(await hello("127.1.0.1")).toBe("shell");
    expect(await hello(STRANGER)).not.toBe("shell");
  });

  test("let a route override the defaults", async () => {
    const { headers, received } = await send("http://own.test/");
    expect([headers["x-default"], received.headers["x-default"]]).toEqual(["route", "route"]);
  });

  test.each(["lifted", "annotated", "filtered"])("leave %s.test no way to undo what is enforced", async (host) => {
    expect(await reach(`http://${host}.test/`, from(STRANGER))).toBe(403);
    const { headers, received } = await send(`http://${host}.test/page`);
    expect(headers["x-enforced"]).toBe("a");
    // The annotation admits only the stranger.
    expect(received?.url).toBe(host === "annotated" ? undefined : "/a/page");
  });

  test("put the enforced headers on the proxy's own answers", async () => {
    expect(await send("http://unknown.test/")).toMatchObject({
      status: 404,
      headers: { "x-enforced": "a", "x-b": "1" },
    });
  });

  test("are named by explain, with what each has lost", () => {
    const [{ policies }] = askerOf(objects)("http://route.test/").answers;
    const told = policies.map(({ object, target, overridden }) => [object, target, overridden.toSorted().join()]);
    expect(told).toEqual([
      ["FleetPolicy/b", "GatewayClass/wakegate defaults", "requestHeaders,responseHeaders"],
      ["FleetPolicy/a", "GatewayClass/wakegate defaults", "requestHeaders"],
      ["ProxyProfile/infra/own", "GatewayClass/wakegate defaults", ""],
      ["FleetPolicy/a", "GatewayClass/wakegate enforced", ""],
      ["FleetPolicy/b", "GatewayClass/wakegate enforced", "rewrite"],
      ["ProxyProfile/infra/own", "GatewayClass/wakegate enforced", "rewrite"],
    ]);
  });
});

describe("guards of two fleet policies, a class and a route", async () => {
  const issuers = Object.fromEntries(["a", "b", "class", "route"].map((name) => [name, tokenIssuer(name)]));
  const jwt = (name: string) => ({
    jwt: { providers: [issuers[name].provider({ tokenFrom: { headers: [{ name: `x-${name}` }] } })] },
  });
  const authorization = { rules: [{ action: "Allow", claims: [{ name: "role", values: ["staff"] }] }] };
  const { reach, target } = await serve([
    keptCopy({ a: { enforced: { ...jwt("a"), authorization } }, b: { enforced: jwt("b") } }),
    ...classWith({ policy: { enforced: jwt("class") } }),
    ...EVERY_INPUT,
    ...under("own", jwt("route")),
    ...under("lifted", { jwt: { providers: [] } }),
  ]);
  const signed = Object.entries(issuers).map(async ([name, { sign }]) => [`x-${name}`, await sign({ role: "staff" })]);
  const headers = Object.fromEntries(await Promise.all(signed));
  const without = (name: string) => ({ headers: { ...headers, [`x-${name}`]: "" } });

  test.each([...HOSTS, "lifted.test", "own.test"])("must all be passed for %s", async (host) => {
    const answers = await Promise.all(Object.keys(issuers).map((name) => reach(`http://${host}/`, without(name))));
    expect(answers).toEqual([401, 401, 401, host === "own.test" ? 401 : "web"]);
    expect(await reach(`http://${host}/`, { headers })).toBe("web");
  });

  test("go by no claim that another layer has verified", async () => {
    expect(await reach("http://own.test/", { headers: { ...headers, "x-a": await issuers.a.sign() } })).toBe(403);
  });

  test("close an Exposure's port, where they cannot be checked", async () => {
    expect(await greeting(connect(target(TCP.port)))).not.toBe("shell");
  });
});

test.for([
  ["an enforced guard that is wrong", { enforced: { addresses: { allow: ["typo"] } } }],
  ["a default guard whose Secret is missing", { defaults: { basicAuth: { secretRefs: [{ name: "absent" }] } } }],
  ["a field of a later version", { enforced: { passkeys: {} } }],
])("%s serves nobody", async ([, fields], { onTestFinished }) => {
  const objects = [keptCopy({ base: fields }), ...EVERY_INPUT, ...under("lifted", { addresses: { deny: [] } })];
  const { reach, target } = await serve(objects, { until: onTestFinished });
  for (const host of [...HOSTS, "lifted.test"]) expect(await reach(`http://${host}/`), host).toBe(500);
  expect(await greeting(connect(target(TCP.port)))).not.toBe("shell");
});

describe("on an IngressClass's own proxy", async () => {
  const body = (bytes: number) => ({ method: "POST", headers: { "content-length": bytes } });
  const post = async ({ open }, host: string, bytes: number) =>
    new Promise((resolve, reject) => {
      const request = open(`http://${host}.test/stream`, body(bytes)).on("error", reject);
      request.on("response", (response) => resolve(response.resume().statusCode)).end("x".repeat(bytes));
    });
  const base = { defaults: { maxRequestBodyBytes: 10 }, enforced: { addresses: { deny: [STRANGER] } } };
  const common = [keptCopy({ base }), web, ingress("plain", "web"), ingress("own", "web", { "proxy-body-size": "30" })];
  const [bare, classed] = await Promise.all([
    serve(common, OWN_PROXY),
    serve([...common, ...classWithIngress({ annotationDefaults: { "proxy-body-size": "20" } })], OWN_PROXY),
  ]);

  test("a default replaces nginx's own, and gives way to the class's and to an annotation", async () => {
    expect([await post(bare, "plain", 10), await post(bare, "plain", 11)]).toEqual([200, 413]);
    expect([await post(classed, "plain", 20), await post(classed, "plain", 21)]).toEqual([200, 413]);
    expect([await post(classed, "own", 30), await post(classed, "own", 31)]).toEqual([200, 413]);
  });

  test("what is enforced holds without any class object", async () => {
    expect(await bare.reach("http://plain.test/", from(STRANGER))).toBe(403);
  });
});
