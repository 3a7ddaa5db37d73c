import { describe, expect, test } from "vitest";
import { translated } from "../../../../support/fixtures.ts";
import { exchange, message, rawBackend } from "../../../../support/raw-http.ts";
import { serve } from "../../../../support/serve.ts";
import { configMap, ingress, ingressClass, noted, OWN_PROXY, told } from "./fixtures.ts";

let returned = [];
const web = await rawBackend("web", () => message("HTTP/1.1 200 OK", ["Content-Length: 0", ...returned]));
const TENANTS = { "ImplementationSpecific /(t\\d+)/(.*)": "web" };

const objects = [
  ingressClass(),
  web.service,
  configMap("headers", { "X-Frame-Options": "DENY", "X-Price": "$5 or 100% of %REQ(host)%\n" }),
  configMap("theirs", { "X-A": "b" }, "other"),
  configMap("framing", { "Content-Length": "5" }),
  configMap("lines", { "X-A": "b\r\nX-B: c" }),
  ingress("custom", { nginx: { "custom-headers": "shop/headers" } }),
  ingress("custom-closed", { nginx: { "custom-headers": "headers", "allowlist-source-range": "192.0.2.0/24" } }),
  ingress("custom-moved", { nginx: { "custom-headers": "headers", "permanent-redirect": "https://a.test/" } }),
  ...["missing", "other/theirs", "framing", "lines"].map((name, at) =>
    ingress(`bad-${at}`, { nginx: { "custom-headers": name } }),
  ),
  ingress("mesh", { nginx: { "upstream-vhost": "$service_name.$namespace.svc.cluster.local:$service_port" } }),
  ingress("portless", { nginx: { "upstream-vhost": "$host" } }),
  ingress("chosen", { nginx: { "upstream-vhost": "$http_x_site.inner" } }),
  ingress("groups", { paths: TENANTS, nginx: { "rewrite-target": "/$2", "x-forwarded-prefix": "/$1/$2$3" } }),
  ingress("named", { nginx: { "rewrite-target": "/x", "x-forwarded-prefix": "/$host" } }),
  ingress("moves", { nginx: { "proxy-redirect-from": "http://web:8080/", "proxy-redirect-to": "https://$host/app/" } }),
  ingress("cookies", {
    nginx: { "proxy-cookie-domain": "inner.test shop.test", "proxy-cookie-path": '/ "/app/"', affinity: "cookie" },
  }),
  ingress("origins", {
    nginx: { "enable-cors": "true", "cors-allow-origin": "capacitor://localhost, null, https://*.a.test, b.test," },
  }),
];
const { target, translation } = await serve(objects, OWN_PROXY);

async function send(host: string, { path = "/", sent = [], answer = [] } = {}) {
  returned = answer;
  const { status, headers } = await exchange(target(80), message(`GET ${path} HTTP/1.1`, [`Host: ${host}`, ...sent]));
  return { status, headers, received: web.requests.splice(0).at(-1) };
}

describe("custom-headers", () => {
  test.each([
    ["custom.test", 200],
    ["custom-closed.test", 403],
    ["custom-moved.test", 301],
  ])("sets the ConfigMap's text on the answer for %s", async (host, status) => {
    expect(await send(host, { answer: ["X-Frame-Options: ALLOWALL"] })).toMatchObject({
      status,
      headers: { "x-frame-options": ["DENY"], "x-price": ["$5 or 100% of %REQ(host)%"] },
    });
  });

  test.each([
    [0, "shop/missing"],
    [1, "of the Ingress's namespace"],
    [2, "Only the proxy can change Content-Length"],
    [3, "line break"],
  ])("closes the Ingress for a ConfigMap that it cannot use (%i)", async (at, why) => {
    expect((await send(`bad-${at}.test`)).status).toBe(503);
    expect(told(translation, `bad-${at}`)).toEqual([expect.stringContaining(why)]);
  });

  test("depends on the ConfigMap, even while it is missing", () => {
    expect(translation.dependencies).toEqual(
      expect.arrayContaining(["ConfigMap/shop/headers", "ConfigMap/shop/missing"]),
    );
  });
});

describe("upstream-vhost", () => {
  test.each([
    ["mesh.test", [], "web.shop.svc.cluster.local:8080"],
    ["Portless.test:80", [], "portless.test"],
    ["chosen.test", ["X-Site: blue"], "blue.inner"],
  ])("fills in variables for %s", async (host, sent, expected) => {
    expect((await send(host, { sent })).received.headers).toMatchObject({
      host: [expected],
      "x-forwarded-host": [host],
    });
  });

  test("refuses a request that makes it no host name", async () => {
    expect(await send("chosen.test", { sent: ["X-Site: a/b@c"] })).toMatchObject({ status: 400, received: undefined });
  });
});

describe("x-forwarded-prefix", () => {
  test.each(["/T7/a/b?c=d", "/T7//a/b?c=d"])("takes captures from the path of %s", async (path) => {
    const { received } = await send("groups.test", { path, sent: ["X-Forwarded-Prefix: /forged"] });
    expect(received.line).toBe("GET /a/b?c=d HTTP/1.1");
    expect(received.headers["x-forwarded-prefix"]).toEqual(["/T7/a/b"]);
    expect(received.names.filter((name) => name.includes("wakegate"))).toEqual([]);
  });

  test("fills in variables", async () => {
    expect((await send("named.test")).received.headers["x-forwarded-prefix"]).toEqual(["/named.test"]);
  });
});

test.each([
  ["Location", "http://web:8080/a?b", "https://moves.test/app/a?b"],
  ["Location", "http://other/http://web:8080/", "http://other/http://web:8080/"],
  ["Refresh", "5; url=http://web:8080/a", "5; url=https://moves.test/app/a"],
])("proxy-redirect-from and %s: %s", async (name, value, expected) => {
  const { headers } = await send("moves.test", { answer: [`${name}: ${value}`] });
  expect(headers[name.toLowerCase()]).toEqual([expected]);
});

test("proxy-cookie-domain and -path change the backend's cookies, and leave the one for affinity", async () => {
  const answer = ["Set-Cookie: a=/; Domain=.Inner.test; Path=/x", "Set-Cookie: path=/; domain=x.inner.test; Secure"];
  const cookies = (await send("cookies.test", { answer })).headers["set-cookie"];
  expect(cookies.filter((cookie) => !cookie.startsWith("INGRESSCOOKIE"))).toEqual([
    "a=/; Domain=.shop.test; Path=/app/x",
    "path=/; domain=x.inner.test; Secure",
  ]);
  expect(cookies.find((cookie) => cookie.startsWith("INGRESSCOOKIE"))).toMatch(/Path=\/(?:;|$)/);
});

test.each([
  ["capacitor://localhost", true],
  ["null", true],
  ["https://x.a.test", true],
  ["https://x.y.a.test", false],
  ["https://b.test", false],
])("cors-allow-origin and the origin %s", async (origin, isAllowed) => {
  const { headers } = await send("origins.test", { sent: [`Origin: ${origin}`] });
  expect(headers["access-control-allow-origin"]).toEqual(isAllowed ? [origin] : undefined);
});

test.each([
  [{ "connection-proxy-header": "keep-alive" }, [], ["needs nothing"]],
  [{ "connection-proxy-header": "close" }, [], []],
  [{ "proxy-redirect-from": "default", "proxy-cookie-path": "off" }, [], []],
  [{ "proxy-redirect-to": "https://a.test" }, [], ["has no effect without"]],
  [{ "proxy-redirect-from": "~^http://(.*)", "proxy-redirect-to": "/" }, ["regular expression"], []],
  [{ "proxy-cookie-domain": "one" }, ["It takes the text to replace"], []],
  [{ "upstream-vhost": "$geoip_city" }, ["$geoip_city is not supported"], []],
  [{ "x-forwarded-prefix": "/a" }, [], ["without rewrite-target"]],
  [{ "enable-cors": "true", "cors-allow-origin": "b.test" }, [], ["lacks a scheme"]],
])("what is told of %j", (nginx, warnings, notes) => {
  const result = translated([ingressClass(), web.service, ingress("one", { nginx })]);
  expect(told(result, "one")).toEqual(warnings.map((text) => expect.stringContaining(text)));
  expect(noted(result, "one")).toEqual(notes.map((text) => expect.stringContaining(text)));
});
