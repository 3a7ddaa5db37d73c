import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { text } from "node:stream/consumers";
import { afterAll, describe, expect, test } from "vitest";
import { loopbackAddress, startBackend } from "../../../../support/backends.ts";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { endpointSlice, service } from "../../../../support/fixtures.ts";
import { policy } from "../../../../support/policies.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { listen, runServer } from "../../../../support/servers.ts";
import { canary, ingress, inNamespace, OWN_PROXY, tls, told } from "./fixtures.ts";

const services = await backends("web", "api", "next");
const h2c = await startBackend("h2c", { h2c: true });
afterAll(h2c.stop);

const { chain: cert, key } = await keyPair("unrelated.test");
const secure = createSecureServer({ cert, key, allowHTTP1: true }, (request, response) => {
  response.writeHead(200, { "x-backend": "secure" }).end(JSON.stringify({ version: request.httpVersion }));
});
const secureAddress = await runServer(secure);

const sink = await listen("sink", (request, response) => request.resume().on("end", () => response.end()));
const wordy = await listen("wordy", (_request, response) =>
  response.writeHead(200, { "x-big": "x".repeat(12_000) }).end(),
);
const pods = services.map(({ spec }) => ({ addresses: [spec.clusterIP], conditions: { ready: true } }));
const secured = (name: string, rest = {}) =>
  ingress(name, { host: `${name}.tls.test`, tls: tls("tls", `${name}.tls.test`), ...rest });
const withCanary = (name: string, nginx: object) => [ingress(name), canary(name, nginx)];

const { translation, proxy, open, send, reach, spread } = await serve(
  [
    ...services,
    ...services.map((each) => inNamespace("team", each)),
    sink,
    wordy,
    service("h2c", { clusterIP: h2c.address }),
    service("secure", { clusterIP: secureAddress }),
    service("pods", { clusterIP: loopbackAddress() }),
    endpointSlice("pods", "pods", [{ port: 8080 }], pods),
    tlsSecret("tls", await keyPair("*.tls.test")),

    ingress("rewrite", {
      paths: { "ImplementationSpecific /api(/|$)(.*)": "web" },
      nginx: { "rewrite-target": "/$2" },
    }),
    ingress("flatten", { paths: { "/app": "web" }, nginx: { "rewrite-target": "/" } }),
    ingress("regex", { paths: { "ImplementationSpecific /v[0-9]+": "api" }, nginx: { "use-regex": "true" } }),
    ingress("sibling", { host: "regex.test", paths: { "Exact /same": "web", "/v1/longer/path": "web" } }),
    ingress("stranger", { host: "regex.test", namespace: "team", paths: { "Exact /other": "next" } }),
    ingress("pcre", {
      paths: { "ImplementationSpecific /(?!a)": "api", "/ok": "web" },
      nginx: { "use-regex": "true" },
    }),

    secured("plain"),
    secured("stay", { nginx: { "ssl-redirect": "false" } }),
    secured("solved"),
    ingress("solver", {
      host: "solved.tls.test",
      year: 2021,
      paths: { "ImplementationSpecific /.well-known/acme-challenge/token": "api" },
    }),
    ingress("forced", { nginx: { "force-ssl-redirect": "true" } }),
    ingress("moved", { nginx: { "permanent-redirect": "https://new.test$request_uri" } }),
    ingress("coded", { nginx: { "permanent-redirect": "https://new.test/", "permanent-redirect-code": "308" } }),
    ingress("away", { nginx: { "temporal-redirect": "https://new.test/soon" } }),
    ingress("root", { nginx: { "app-root": "/app" } }),

    ingress("https", { paths: { "/": "secure" }, nginx: { "backend-protocol": "HTTPS" } }),
    ingress("grpcs", { paths: { "/": "secure" }, nginx: { "backend-protocol": "GRPCS" } }),
    ingress("grpc", { paths: { "/": "h2c" }, nginx: { "backend-protocol": "GRPC" } }),
    ingress("auto", { nginx: { "backend-protocol": "AUTO_HTTP" } }),
    ingress("vhost", { nginx: { "upstream-vhost": "inner.example" } }),
    ingress("small", { paths: { "/": "sink" }, nginx: { "proxy-body-size": "1k" } }),
    ingress("unlimited", { paths: { "/": "sink" }, nginx: { "proxy-body-size": "0" } }),
    ingress("usual", { paths: { "/": "sink" }, nginx: { "ssl-redirect": "false" } }),
    ingress("ruled", { paths: { "/": "sink" }, nginx: { "ssl-redirect": "false" } }),
    policy("ruled", "Ingress/ruled", { maxRequestBodyBytes: 10 }),
    policy("small", "Ingress/small", { maxRequestBodyBytes: 10 }),
    ingress("bare", { paths: { "/": "sink" } }),
    ingress("read", { nginx: { "proxy-read-timeout": "1" } }),
    ingress("send", { nginx: { "proxy-read-timeout": "1", "proxy-send-timeout": "90" } }),
    ingress("connect", { nginx: { "proxy-connect-timeout": "17" } }),
    ingress("buffer", { paths: { "/": "wordy" }, nginx: { "proxy-buffer-size": "16k", "proxy-buffering": "on" } }),

    ingress("cors", { nginx: { "enable-cors": "true" } }),
    ingress("origins", {
      nginx: {
        "enable-cors": "true",
        "cors-allow-origin": "https://a.example, https://*.b.example",
        "cors-allow-credentials": "false",
      },
    }),
    ingress("rpm", { nginx: { "limit-rpm": "1" } }),
    ingress("rps", { nginx: { "limit-rps": "1", "limit-burst-multiplier": "1" } }),
    ingress("sticky", { paths: { "/": "pods" }, nginx: { affinity: "cookie" } }),
    ingress("named", {
      paths: { "/": "pods" },
      nginx: { affinity: "cookie", "session-cookie-name": "route", "session-cookie-max-age": "60" },
    }),

    ...withCanary("chosen", { "canary-by-header": "X-Try", "canary-by-cookie": "try" }),
    ...withCanary("valued", { "canary-by-header": "x-try", "canary-by-header-value": "yes" }),
    ...withCanary("pattern", { "canary-by-header": "x-try", "canary-by-header-pattern": "^b.t" }),
    ...withCanary("half", { "canary-weight": "50" }),
    ...withCanary("all", { "canary-weight": "1000", "canary-weight-total": "1000", "canary-by-header": "x-try" }),
    ingress("alien"),
    canary("alien", { "canary-weight": "100" }, { namespace: "team", year: 2019 }),
  ],
  OWN_PROXY,
);

async function redirectOf(url: string, options = {}) {
  const { status, headers } = await send(url, options);
  return `${status} ${headers.location}`;
}

describe("rewrite-target and use-regex", () => {
  test.each([
    ["rewrite.test/api/a/b?q=1", "/a/b?q=1"],
    ["rewrite.test/API", "/"],
    ["flatten.test/app/deep", "/"],
  ])("%s arrives as %s", async (url, path) => {
    expect((await send(`http://${url}`)).received.url).toBe(path);
  });

  test.each([
    ["/V12x", "api"],
    ["/x/v1", 404],
    ["/v1/longer/path", "web"],
    ["/SAME/more", "web"],
    ["/other", "next"],
    ["/other/more", 404],
  ])("every path of the host is a regex, in its own namespace only: %s gives %s", async (path, outcome) => {
    expect(await reach(`http://regex.test${path}`)).toBe(outcome);
  });

  test("a pattern that RE2 lacks costs only its own rule", async () => {
    expect([await reach("http://pcre.test/ok"), await reach("http://pcre.test/b")]).toEqual(["web", 404]);
    expect(told(translation, "pcre")).toEqual([expect.stringContaining("paths[0]")]);
  });
});

describe("redirects", () => {
  test.each([
    ["plain.tls.test/a?b", "308 https://plain.tls.test/a?b"],
    ["forced.test/a", "308 https://forced.test/a"],
    ["moved.test/a?b", "301 https://new.test/a?b"],
    ["coded.test/a", "308 https://new.test/"],
    ["away.test/a", "302 https://new.test/soon"],
    ["root.test/", "302 http://root.test/app"],
  ])("%s gets %s", async (url, answer) => {
    expect(await redirectOf(`http://${url}`)).toBe(answer);
  });

  test.each([
    ["https://plain.tls.test/", "web"],
    ["http://stay.tls.test/", "web"],
    ["http://plain.tls.test/.well-known/acme-challenge/token", "web"],
    ["http://solved.tls.test/.well-known/acme-challenge/token", "api"],
    ["http://root.test/app", "web"],
  ])("%s is not redirected", async (url, name) => {
    expect(await reach(url)).toBe(name);
  });

  test("a client cannot claim to have used TLS", async () => {
    expect(await reach("http://forced.test/", { headers: { "x-forwarded-proto": "https" } })).toBe(308);
  });
});

describe("proxying", () => {
  test.each([
    ["https", "secure", "1.1"],
    ["grpcs", "secure", "2.0"],
    ["grpc", "h2c", "2.0"],
    ["auto", "web", "1.1"],
  ])("backend-protocol %s", async (name, backend, version) => {
    const { headers, received } = await send(`http://${name}.test/`);
    expect([headers["x-backend"], received?.version]).toEqual([backend, version]);
  });

  test("upstream-vhost", async () => {
    expect((await send("http://vhost.test/")).received.headers.host).toBe("inner.example");
    expect((await send("http://auto.test/")).received.headers.host).toBe("auto.test");
  });

  test.each([
    ["small", 1024, 200],
    ["small", 1025, 413],
    ["usual", 2 ** 20, 200],
    ["usual", 2 ** 20 + 1, 413],
    ["ruled", 11, 413],
    ["unlimited", 2 ** 21, 200],
    ["bare", 2 ** 21, 200],
  ])("proxy-body-size: %s answers %i bytes with %i", async (name, bytes, status) => {
    const request = open(`http://${name}.test/`, { method: "POST", headers: { connection: "keep-alive" } });
    const [response] = await once(request.end(Buffer.alloc(bytes)), "response");
    // A refusal may close the connection under the rest of the body.
    request.on("error", () => request.destroy());
    await text(response);
    expect(response.statusCode).toBe(status);
  });

  test("proxy-read-timeout ends a request that the backend leaves unanswered", async () => {
    expect(await reach("http://read.test/hang")).toBe(504);
  });

  test.each([
    ["send", "90s"],
    ["usual", "60s"],
  ])("the idle timeout of %s is %s", (name, idle) => {
    const [, timeout] = new RegExp(`"Ingress/shop/${name}/.*?"idle_timeout":"(.*?)"`).exec(JSON.stringify(proxy.envoy));
    expect(timeout).toBe(idle);
  });

  test("proxy-connect-timeout gives its backend a cluster of its own", async () => {
    expect(await reach("http://connect.test/")).toBe("web");
    expect(proxy.envoy.clusters.filter(({ connect_timeout }) => connect_timeout === "17s")).toHaveLength(1);
  });

  test("large response headers pass, and buffering is reported as ignored", async () => {
    expect((await send("http://buffer.test/")).headers["x-big"]).toHaveLength(12_000);
    expect(told(translation, "buffer")).toEqual([expect.stringContaining("proxy-buffering is ignored")]);
  });
});

describe("enable-cors", () => {
  const preflight = (name: string, origin: string) =>
    send(`http://${name}.test/`, { method: "OPTIONS", headers: { origin, "access-control-request-method": "PUT" } });

  test("has nginx's defaults", async () => {
    const { headers, status } = await preflight("cors", "https://any.example");
    expect(status).toBe(200);
    expect(headers).toMatchObject({
      "access-control-allow-origin": "https://any.example",
      "access-control-allow-credentials": "true",
      "access-control-max-age": "1728000",
      "access-control-allow-methods": expect.stringMatching(/^GET, ?PUT, ?POST, ?DELETE, ?PATCH, ?OPTIONS$/),
      "access-control-allow-headers": expect.stringMatching(/authorization/i),
    });
    expect(headers["x-backend"]).toBeUndefined();
    expect(await reach("http://cors.test/", { method: "OPTIONS" })).toBe("web");
    expect(told(translation, "cors")).toEqual([expect.stringContaining("every site read responses")]);
  });

  test.each([
    ["https://a.example", true],
    ["https://x.b.example", true],
    ["https://c.example", false],
  ])("cors-allow-origin and %s", async (origin, isAllowed) => {
    const { headers } = await send("http://origins.test/", { headers: { origin } });
    expect(headers["access-control-allow-origin"]).toBe(isAllowed ? origin : undefined);
    expect(headers["access-control-allow-credentials"]).toBeUndefined();
  });
});

describe("limits and affinity", () => {
  test("limit-rpm allows a client one request and a burst of five times the rate, then answers 503", async () => {
    expect(await spread("http://rpm.test/", 7)).toEqual({ web: 6, 503: 1 });
    expect(await reach("http://rpm.test/", { localAddress: "127.0.0.2" })).toBe("web");
    expect(told(translation, "rpm")).toEqual([]);
  });

  test("limit-rps", async () => {
    const outcomes = await Promise.all(Array.from({ length: 20 }, () => reach("http://rps.test/")));
    expect(new Set(outcomes)).toEqual(new Set(["web", 503]));
  });

  test.each([
    ["sticky", /^INGRESSCOOKIE=(?!.*Max-Age)/],
    ["named", /^route=.*Max-Age=60/],
  ])("affinity keeps a client of %s on one pod", async (name, shape) => {
    const { headers } = await send(`http://${name}.test/`);
    expect(headers["set-cookie"]).toEqual([expect.stringMatching(shape)]);
    const again = { headers: { cookie: headers["set-cookie"][0].split(";")[0] } };
    const reached = await Promise.all(Array.from({ length: 12 }, () => reach(`http://${name}.test/`, again)));
    expect(new Set(reached)).toEqual(new Set([headers["x-backend"]]));
  });
});

describe("canary", () => {
  test.each([
    ["chosen", {}, "web"],
    ["chosen", { "x-try": "always" }, "next"],
    ["chosen", { cookie: "a=b; try=always" }, "next"],
    ["chosen", { cookie: "retry=always" }, "web"],
    ["chosen", { "x-try": "never", cookie: "try=always" }, "web"],
    ["chosen", { "x-try": "other", cookie: "try=always" }, "next"],
    ["valued", { "x-try": "yes" }, "next"],
    ["valued", { "x-try": "always" }, "web"],
    ["pattern", { "x-try": "beta" }, "next"],
    ["pattern", { "x-try": "a beta" }, "web"],
    ["all", {}, "next"],
    ["all", { "x-try": "never" }, "web"],
  ])("%s with %j goes to %s", async (name, headers, backend) => {
    expect(await reach(`http://${name}.test/`, { headers })).toBe(backend);
  });

  test("a weight splits the traffic, and is no conflict", async () => {
    expect(Object.keys(await spread("http://half.test/", 40)).sort()).toEqual(["next", "web"]);
    expect([...told(translation, "half"), ...told(translation, "half-canary")]).toEqual([]);
  });

  test("it takes nothing from another namespace", async () => {
    expect(await reach("http://alien.test/")).toBe("web");
    expect(told(translation, "alien-canary")).toEqual([expect.stringMatching(/^NotServed: .*No Ingress of this/)]);
  });
});
