import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { filters, gateway, HTTP, https, service, site, to, translated } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { deadService, grpcClient, grpcSite, listen, ref } from "../../../support/servers.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { configMap, SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { ingress } from "./fixtures.ts";

const LARGE = `<!doctype html><p>Gleich zurück: 100%REQ(host)% ]]${"-".repeat(250_000)}`;
const fromLarge = { bodyFrom: { configMap: { name: "large" } } };
const CORS = filters({ type: "CORS", cors: { allowOrigins: ["https://app.test"], allowMethods: ["PUT"] } });
const ORIGIN = { origin: "https://app.test" };

const BODIES = { none: "", small: "the backend's own", huge: "x".repeat(2_000_000) };
const ERROR_HEADERS = { "www-authenticate": "Bearer", "retry-after": "7", "set-cookie": ["a=1", "b=2"], etag: '"own"' };

/** `/STATUS/BODY`. `slow` comes in parts, and `packed` is compressed. */
function fail(request, response) {
  const [, status, kind = "small"] = request.url.split(/[/?]/);
  if (status === "hang") return;
  response.statusCode = Number(status);
  for (const [name, value] of Object.entries(ERROR_HEADERS)) response.setHeader(name, value);
  if (kind === "packed") return response.setHeader("content-encoding", "gzip").end(gzipSync(BODIES.small));
  if (kind === "trailers") {
    response.addTrailers({ "x-last": "word" });
    return response.writeHead(Number(status)).end();
  }
  if (kind !== "slow") return response.end(BODIES[kind]);
  response.write("one");
  setTimeout(() => response.end("two"), 100);
}

const asked = [];
const pageService = await listen("pages", ({ method, url, headers }, response) => {
  asked.push({ method, url, headers });
  const status = { "text/plain": 200, "text/broken": 500 }[headers["x-format"]] ?? Number(headers["x-code"]);
  response.writeHead(status, { "content-type": "text/fetched" }).end(`${headers["x-code"]}\0${LARGE}`);
});
const h2c = await listen("h2c", fail, { h2c: true });

const under = (name: string, spec: object, ...rules: object[]) => [site(name, ...rules), policy(name, name, spec)];
const closed = { directResponse: { status: 503, body: "Back soon" } };
const everyError = (source: object) => ({ errorPages: [{ ranges: [{ from: 400, to: 599 }], ...source }] });
const failing = [
  to("failing"),
  to("dead", "/dead"),
  to("missing", "/missing"),
  to("failing", "/hang", { timeouts: { request: "50ms" } }),
  to("h2c", { headers: [{ name: "x-h2c", value: "1" }] }),
].map((rule) => ({ ...rule, ...CORS }));

const served = [
  gateway([HTTP, https("secure", "app.test"), ...[81, 82].map((port) => ({ ...HTTP, name: `port-${port}`, port }))]),
  SHARING_EDGE,
  tlsSecret("secure", await keyPair("app.test")),
  ...(await backends("web")),
  await listen("failing", fail),
  service("h2c", { ...h2c.spec, ports: [{ port: 8080, appProtocol: "kubernetes.io/h2c" }] }),
  pageService,
  deadService("dead"),
  configMap("large", { "index.html": LARGE }),

  policy("maintenance", "Gateway/edge/port-81", { ...closed, exemptAcmeChallenges: true }),
  site("solver", to("web", "/.well-known/acme-challenge/token")),
  site("plain", to("web", "/shop")),
  ...under("lifted", { directResponse: {} }, to("web")),
  ...under("large", { directResponse: { status: 200, ...fromLarge } }, to("missing"), {
    matches: [{ path: { value: "/bare" } }],
  }),
  ...under("typed", { directResponse: { status: 299, body: "a,b", contentType: "text/csv" } }, to("dead")),
  ...under(
    "retyped",
    { ...closed, responseHeaders: { set: [{ name: "Content-Type", value: "text/csv" }] } },
    to("web"),
  ),
  ...under("empty", { directResponse: { status: 204 } }, to("web")),
  ...under(
    "guarded",
    { ...closed, addresses: { deny: ["127.3.0.1"] }, responseHeaders: { set: [{ name: "retry-after", value: "60" }] } },
    to("web", "/", CORS),
  ),
  ...under(
    "shut",
    closed,
    to("web", "/", filters({ type: "ExtensionRef", extensionRef: { group: "a.test", kind: "A", name: "a" } })),
  ),
  ...under("lost", { directResponse: { status: 403, bodyFrom: { configMap: { name: "lost" } } } }, to("web")),
  site("blocked", to("web"), to("web", "/admin", { name: "admin" })),
  policy("blocked", "HTTPRoute/blocked/admin", { directResponse: { status: 403 } }),
  ingress("app", "web", { "force-ssl-redirect": "true" }),
  policy("app", "Ingress/app", closed),
  grpcSite("rpc", { backendRefs: [ref("dead")] }),
  policy("rpc", "GRPCRoute/rpc", everyError(fromLarge)),
  grpcSite("rpc-closed", { backendRefs: [ref("dead")] }),
  policy("rpc-closed", "GRPCRoute/rpc-closed", { directResponse: { status: 503, ...fromLarge } }),

  ...under("inline", everyError(fromLarge), ...failing),
  ...under("fetched", everyError({ service: ref("pages") }), ...failing),
  ...under("unreachable", everyError({ service: ref("dead") }), ...failing),
  ...under(
    "rewritten",
    everyError({ service: ref("pages") }),
    to(
      "failing",
      "/old",
      filters({
        type: "URLRewrite",
        urlRewrite: { hostname: "b.test", path: { type: "ReplaceFullPath", replaceFullPath: "/404" } },
      }),
    ),
  ),
  ...under(
    "some",
    {
      errorPages: [
        { statuses: [404, 429], body: '{"error": 1}' },
        { ranges: [{ from: 403, to: 405 }], body: "second" },
      ],
      rateLimit: { limits: [{ requests: 1, unit: "Hour", per: "Client" }] },
      addresses: { deny: ["127.3.0.1"] },
    },
    to("failing"),
  ),
  ...under("bodiless", { directResponse: { status: 403 }, ...everyError(fromLarge) }, to("web", "/a"), to("web")),
  ingress("asks", "web", { "auth-url": "http://failing.shop.svc.cluster.local:8080/401" }),
  policy("asks", "Ingress/asks", everyError(fromLarge)),
  ingress("idle", "failing", { "proxy-read-timeout": "1" }),
  policy("idle", "Ingress/idle", everyError({ service: ref("pages") })),
  policy("wide", "Gateway/edge/port-82", { ...everyError({ body: "wide" }), addresses: { deny: ["127.3.0.1"] } }),
  ...under("bare", { errorPages: [] }, to("failing")),
  ...under("own", closed, to("web")),
];
const { open, reach } = await serve(served);
const ask = askerOf(served);

async function get(url: string, options = {}) {
  const [response] = await once(open(url.includes("://") ? url : `http://${url}`, options).end(), "response");
  const body = (await text(response)).replace(LARGE, "LARGE");
  return { status: response.statusCode, type: response.headers["content-type"], body, headers: response.headers };
}

describe("a direct response", () => {
  test("on a listener answers for its routes, unless one lifts it, and leaves other listeners alone", async () => {
    expect(await get("plain.test:81/shop")).toMatchObject({
      status: 503,
      body: "Back soon",
      type: "text/plain; charset=utf-8",
    });
    expect(await reach("http://lifted.test:81/")).toBe("web");
    expect(await reach("http://solver.test:81/.well-known/acme-challenge/token")).toBe("web");
    expect(await reach("http://plain.test/shop")).toBe("web");
  });

  test.each(["/", "/bare", "/a//b%20c"])(
    "needs no backend at %s, and can be a large page from a ConfigMap",
    async (path) => {
      expect(await get(`large.test${path}`)).toMatchObject({
        status: 200,
        body: "LARGE",
        type: "text/html; charset=utf-8",
      });
    },
  );

  test("has the type that it is given, and no body where none belongs", async () => {
    expect(await get("typed.test/")).toMatchObject({ status: 299, body: "a,b", type: "text/csv" });
    expect(await get("typed.test/", { method: "HEAD" })).toMatchObject({ status: 299, body: "", type: "text/csv" });
    expect(await get("retyped.test/")).toMatchObject({ body: "Back soon", type: "text/csv" });
    expect(await get("empty.test/")).toMatchObject({ status: 204, body: "" });
  });

  test("comes after the guards, with the response headers and CORS", async () => {
    const allowed = { "access-control-allow-origin": ORIGIN.origin };
    expect(await get("guarded.test/", { headers: ORIGIN })).toMatchObject({
      status: 503,
      headers: { ...allowed, "retry-after": "60" },
    });
    const preflight = { method: "OPTIONS", headers: { ...ORIGIN, "access-control-request-method": "PUT" } };
    expect(await get("guarded.test/", preflight)).toMatchObject({ status: 200, headers: allowed });
    expect(await reach("http://guarded.test/", from("127.3.0.1"))).toBe(403);
  });

  test("leaves a closed rule closed, and closes its own if its page is missing", async () => {
    expect(await get("shut.test/")).toMatchObject({ status: 500, body: "" });
    expect(await reach("http://lost.test/")).toBe(500);
  });

  test("takes every spelling of its path", async () => {
    const paths = ["/admin", "//admin", "/admin;x", "/admin%2Fusers", "/other%2Fadmin"];
    expect(await Promise.all(paths.map((path) => reach(`http://blocked.test${path}`)))).toEqual([
      403,
      403,
      403,
      403,
      "web",
    ]);
  });

  test("comes after an Ingress's redirect to HTTPS", async () => {
    expect(await get("app.test/")).toMatchObject({ status: 308, headers: { location: "https://app.test/" } });
    expect(await get("https://app.test/")).toMatchObject({ status: 503, body: "Back soon" });
  });
});

test.each(["rpc.test", "rpc-closed.test"])("a gRPC call to %s gets a status and no page", async (host) => {
  const { stream, done } = (await grpcClient(open))(host, "/shop.Cart/Add");
  stream.resume().end();
  const fields = await done;
  expect(fields).toMatchObject({ "grpc-status": "14", "content-type": "application/grpc" });
  expect(JSON.stringify(fields)).not.toContain("doctype");
});

describe.each([
  ["inline", () => ({ body: "LARGE", type: "text/html; charset=utf-8" })],
  ["fetched", (status: number) => ({ body: `${status}\0LARGE`, type: "text/fetched" })],
])("an error page that is %s", (name, pageFor) => {
  const kinds = ["small", "none", "huge", "slow", "packed"];

  test.each([...kinds.map((kind) => [kind, {}]), ...["none", "huge"].map((kind) => [kind, { "x-h2c": "1" }])])(
    "replaces a backend's body that is %s %j, and keeps the status and the other headers",
    async (kind, extra) => {
      const { headers, ...answer } = await get(`${name}.test/401/${kind}`, { headers: { ...ORIGIN, ...extra } });
      expect(answer).toEqual({ status: 401, ...pageFor(401) });
      expect(headers).toMatchObject({ "www-authenticate": "Bearer", "retry-after": "7", "set-cookie": ["a=1", "b=2"] });
      expect(headers["access-control-allow-origin"]).toBe(ORIGIN.origin);
      expect([headers.etag, headers["content-encoding"]]).toEqual([undefined, undefined]);
    },
  );

  test("ends an error that has only headers and trailers", async () => {
    expect(await get(`${name}.test/401/trailers`, { headers: { "x-h2c": "1" } })).toMatchObject({ status: 401 });
  });

  test.each([
    ["//missing/a%20b", 500],
    ["/dead", 503],
    ["/missing", 500],
    ["/hang", 504],
  ])("replaces the proxy's own answer to %s", async (path, status) => {
    expect(await get(`${name}.test${path}`)).toMatchObject({ status, ...pageFor(status) });
  });

  test("leaves a success alone, and gives HEAD no body", async () => {
    expect(await get(`${name}.test/200`)).toMatchObject({ status: 200, body: BODIES.small });
    expect(await get(`${name}.test/404`, { method: "HEAD" })).toMatchObject({ status: 404, ...pageFor(404), body: "" });
  });
});

describe("error pages", () => {
  test("go by the first that has the status, for guards' refusals too", async () => {
    expect(await get("some.test/404", from("127.4.0.1"))).toMatchObject({ status: 404, type: "application/json" });
    expect(await get("some.test/200", from("127.4.0.1"))).toMatchObject({ status: 429, body: '{"error": 1}' });
    expect(await get("some.test/200", from("127.3.0.1"))).toMatchObject({ status: 403, body: "second" });
    expect(await get("some.test/406", from("127.4.0.2"))).toMatchObject({ status: 406, body: BODIES.small });
  });

  test("on a listener cover its own refusals and requests that match no rule", async () => {
    expect(await get("plain.test:82/shop", from("127.3.0.1"))).toMatchObject({ status: 403, body: "wide" });
    for (const host of ["plain.test", "unknown.test"]) {
      expect(await get(`${host}:82/`)).toMatchObject({ status: 404, body: "wide" });
      expect(await get(`${host}/`)).toMatchObject({ status: 404, body: "" });
    }
  });

  test("of any size replace a filter's refusal that has no body", async () => {
    for (const path of ["/", "//a%20b"]) {
      expect(await get(`bodiless.test${path}`)).toMatchObject({ status: 403, body: "LARGE" });
      expect(await get(`asks.test${path}`)).toMatchObject({ status: 401, body: "LARGE" });
    }
    expect(await get("asks.test/401")).toMatchObject({ headers: { "www-authenticate": "Bearer" } });
  });

  test("can be lifted, and replace a direct response only if it has no body", async () => {
    expect(await get("bare.test:82/404")).toMatchObject({ body: BODIES.small });
    expect(await get("own.test:82/")).toMatchObject({ status: 503, body: "Back soon" });
    expect(await get("blocked.test:82/admin")).toMatchObject({ status: 403, body: "wide" });
  });

  test.each([
    ["some.test/200", "127.3.0.1", "403-405 get 6 bytes"],
    ["plain.test:82/shop", "127.3.0.1", "400-599 get 4 bytes"],
    ["unknown.test:82/", "127.0.0.1", "400-599 get 4 bytes"],
    ["blocked.test:82/admin", "127.0.0.1", "400-599 get 4 bytes"],
    ["fetched.test/missing", "127.0.0.1", "400-599 get a page of shop/pages:8080"],
    ["own.test:82/", "127.0.0.1", undefined],
    ["lost.test:82/", "127.0.0.1", undefined],
  ])("show in explain for the proxy's own answer to %s from %s as %s", (url, clientAddress, page) => {
    const [outcome] = ask(`http://${url}`, { clientAddress }).answers[0].outcomes;
    const told = outcome.filters.filter((line) => line.startsWith("error pages"));
    expect(told).toEqual(page ? [expect.stringContaining(page)] : []);
  });

  test("tell a service the status, the format and the URL as the client sent it, but no credentials", async () => {
    const headers = { accept: "text/plain", cookie: "s=1", authorization: "Bearer x", "x-code": "200" };
    expect(await get("rewritten.test/old?a=1", { method: "DELETE", headers })).toMatchObject({
      status: 404,
      type: "text/fetched",
    });
    const told = { host: "rewritten.test", "x-code": "404", "x-format": "text/plain", "x-original-uri": "/old?a=1" };
    expect(asked.at(-1)).toMatchObject({ method: "GET", url: "/", headers: told });
    expect(JSON.stringify(asked.at(-1))).not.toMatch(/cookie|authorization/);
  });

  test("from a service follow a backend's silence too", async () => {
    expect(await get("idle.test/hang")).toMatchObject({ status: 504, type: "text/fetched" });
  });

  test("leave the error as it is if their service fails", async () => {
    expect(await get("unreachable.test/503")).toMatchObject({ status: 503, body: BODIES.small });
    expect((await get("unreachable.test/404/huge")).body).toHaveLength(BODIES.huge.length);
    expect(await get("unreachable.test/missing")).toMatchObject({ status: 500, body: " " });
    expect(await get("fetched.test/404", { headers: { accept: "text/broken" } })).toMatchObject({
      status: 404,
      body: BODIES.small,
    });
  });
});

test("a Gateway's page is in the configuration once, however many routes have it", () => {
  const routes = Array.from({ length: 20 }, (_, index) => site(`site-${index}`, to("web")));
  const spec = { directResponse: { status: 503, body: "one page" }, ...everyError({ body: "one page" }) };
  const [{ envoy }] = translated([gateway(), ...routes, policy("all", "Gateway/edge", spec)]).proxies;
  expect(JSON.stringify(envoy).match(/one page/g)).toHaveLength(1);
});

test.each([
  [{ directResponse: { body: "a" } }, "directResponse.status: A body needs a status"],
  [{ directResponse: { status: 204, body: "a" } }, "directResponse: A 204 response has no body"],
  [{ directResponse: { status: 200, body: "é".repeat(140_000) } }, "directResponse.body: It has 280000 bytes"],
  [{ directResponse: { status: 200, body: "\ud800" } }, "directResponse.body: It must be text"],
  [{ directResponse: { status: 200, body: "a", ...fromLarge } }, "only one of body and bodyFrom"],
  [{ directResponse: { status: 200, body: "a", contentType: "a/b\r\nc: d" } }, "directResponse.contentType"],
  [{ directResponse: { status: 200, ...fromLarge } }, "directResponse.bodyFrom: ConfigMap large has 2 keys"],
  [{ errorPages: [{ body: "a" }] }, "errorPages[0]: It needs statuses or ranges"],
  [{ errorPages: [{ ranges: [{ from: 500, to: 400 }], body: "a" }] }, "errorPages[0].ranges"],
  [everyError({}), "errorPages[0]: It needs exactly one of"],
  [everyError({ service: ref("web", { namespace: "other" }) }), "errorPages[0].service"],
])("mistake %# is named", (spec, message) => {
  const objects = [gateway(), service("web"), configMap("large", { a: "", b: "" }), ...under("it", spec, to("web"))];
  expect(translated(objects).diagnostics.map((each) => each.message)).toEqual([expect.stringContaining(message)]);
});

test("the example puts the example's routes into maintenance", async () => {
  const files = ["gateway", "route", "backends", "more/maintenance"].map((name) => `examples/${name}.yaml`);
  const objects = files.flatMap((file) => parseAllDocuments(readFileSync(file, "utf8")).map((each) => each.toJS()));
  expect(translated(objects).diagnostics).toEqual([]);
  expect(askerOf(objects)("http://demo.test/shop/cart").answers[0].outcomes).toMatchObject([
    {
      status: 503,
      filters: expect.arrayContaining([expect.stringMatching(/^direct response: \d+ bytes of text\/html$/)]),
    },
  ]);
});
