import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { endpointSlice, translated } from "../../../../support/fixtures.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { deadService, listen } from "../../../../support/servers.ts";
import { profile } from "../../proxy/world.ts";
import { backend, ingress, ingressClass, inNamespace, OWN_PROXY, tls, told } from "./fixtures.ts";

const [web, other] = await backends("web", "other");
const failing = await listen("failing", (request, response) => {
  const headers = { "set-cookie": "half=done", "www-authenticate": "Basic" };
  response.writeHead(Number(request.url.slice(1, 4)), headers).end(request.url.includes("empty") ? "" : "stack trace");
});
const errors = await listen("errors", ({ url, method, headers }, response) => {
  if (url.includes("away")) return response.writeHead(302, { location: "https://status.test/" }).end();
  response.setHeader("set-cookie", ["a=1", "b=2"]).setHeader("x-frame-options", "ALLOWALL");
  response.writeHead(url.includes("fine") ? 200 : Number(headers["x-code"] ?? 200), { "x-backend": "errors" });
  response.end(JSON.stringify({ url, method, headers }));
});
const copies = [];
const copier = await listen("copier", async (request, response) => {
  copies.push({ url: request.url, method: request.method, headers: request.headers, body: await text(request) });
  response.writeHead(500).end();
});
const sink = await listen("sink", async (request, response) => response.end(await text(request)));
const wordy = await listen("wordy", (_request, response) => {
  response.writeHead(200, { "x-one": "x".repeat(50_000), "x-two": "x".repeat(50_000) }).end();
});
const h2c = await listen("h2c", ({ httpVersion }, response) => response.end(httpVersion), { h2c: true });
const ports = await listen("ports", ({ socket }, response) => response.end(String(socket.remotePort)));

const custom = { "custom-http-errors": "401, 403,404,503", "default-backend": "errors" };
const to = (target: string, name: string, nginx: object) => ingress(name, { paths: { "/": target }, nginx });
const PERSISTENT = { affinity: "cookie", "affinity-mode": "persistent" };
const COPIER = "http://copier.shop.svc.cluster.local:8080";
const parameters = { apiGroup: "wakegate.dev", kind: "ProxyProfile", name: "own", namespace: "infra" };
const enforced = { responseHeaders: { set: [{ name: "X-Frame-Options", value: "DENY" }] } };

const { translation, proxy, open, send, reach } = await serve(
  [
    ingressClass("wakegate", { parameters: { ...parameters, scope: "Namespace" } }),
    profile({ policy: { enforced } }, "infra"),
    ...[web, failing, errors, copier, sink, wordy, ports, h2c],
    inNamespace("team", copier),
    deadService("dead"),
    deadService("podless"),
    endpointSlice("podless", "podless", [{ port: 8080 }], []),

    to("failing", "custom", custom),
    to("failing", "barred", { ...custom, "denylist-source-range": "0.0.0.0/0" }),
    to("failing", "own", { ...custom, "disable-proxy-intercept-errors": "true", "denylist-source-range": "127.0.0.2" }),
    to("failing", "unanswered", { ...custom, "default-backend": "dead" }),
    to("failing", "plain", { "custom-http-errors": "503" }),
    to("failing", "mistaken", { "custom-http-errors": "503,200", "default-backend": "team/errors" }),
    ...["web", "dead", "podless", "missing"].map((name) => to(name, `for-${name}`, { "default-backend": "errors" })),
    ...["podless", "missing"].flatMap((name) => [
      to(name, `grpc-${name}`, { "default-backend": "h2c", "backend-protocol": "GRPC" }),
      to(name, `tls-${name}`, { "default-backend": "web", "backend-protocol": "HTTPS" }),
    ]),

    to("web", "tried", { "default-backend": "errors" }),
    ingress("canary", {
      host: "tried.test",
      paths: { "/": "dead" },
      nginx: { canary: "true", "canary-weight": "100" },
    }),
    ...["pair", "podless"].map((name) => to(name, `sticky-${name}`, { ...PERSISTENT, "default-backend": "errors" })),
    deadService("pair"),
    endpointSlice(
      "pair",
      "pair",
      [{ port: 8080 }],
      [web, other].map(({ spec }) => ({ addresses: [spec.clusterIP] })),
    ),

    to("sink", "mirror", { "mirror-target": `${COPIER}$request_uri` }),
    to("sink", "prefixed", { "mirror-target": `${COPIER}/v%32$request_uri`, "mirror-host": "other.test" }),
    to("sink", "fixed", { "mirror-target": `${COPIER}/copy`, "mirror-request-body": "off" }),
    to("sink", "guarded", { "mirror-target": COPIER, "denylist-source-range": "127.0.0.2" }),
    to("web", "lost", { "mirror-target": "http://dead.shop.svc:8080$request_uri" }),
    to("web", "foreign", { "mirror-target": "http://copier.team.svc:8080$request_uri" }),
    to("web", "outside", { "mirror-target": "https://copies.invalid$request_uri" }),
    to("web", "variable", { "mirror-target": "http://$host$request_uri" }),

    to("wordy", "roomy", { "proxy-buffer-size": "128k" }),
    to("wordy", "tight", { "proxy-buffer-size": "16k" }),
    to("ports", "closing", { "connection-proxy-header": "close" }),
  ],
  OWN_PROXY,
);

async function exchange(url: string, options = {}, ...chunks: string[]) {
  const request = open(url, options);
  for (const chunk of chunks) request.write(chunk);
  const [response] = await once(request.end(), "response");
  return [response.statusCode, await text(response)];
}

describe("custom-http-errors", () => {
  test("the default backend is told of the error and its rule, and gets no credentials", async () => {
    const headers = { accept: "text/html", cookie: "a=b", authorization: "x", "x-request-id": "7", "x-namespace": "x" };
    const { status, received } = await send("http://custom.test/503/a?b=c", { method: "POST", headers });
    expect([status, received.method, received.url]).toEqual([503, "GET", "/?b=c"]);
    expect(received.headers).toMatchObject({
      host: "custom.test",
      "x-code": "503",
      "x-format": "text/html",
      "x-original-uri": "/503/a?b=c",
      "x-namespace": "shop",
      "x-ingress-name": "custom",
      "x-service-name": "failing",
      "x-service-port": "8080",
      "x-request-id": "7",
      "x-forwarded-for": "127.0.0.1",
    });
    expect([received.headers.cookie, received.headers.authorization]).toEqual([undefined, undefined]);
    expect(told(translation, "custom")).toEqual([]);
  });

  test.each(["/404", "/404/empty"])("its status and headers take the place of those of %s", async (path) => {
    const fine = await send(`http://custom.test${path}?fine`);
    expect([fine.status, fine.headers["set-cookie"], fine.received.url]).toEqual([200, ["a=1", "b=2"], "/?fine"]);
    const { status, headers } = await send(`http://custom.test${path}?away`);
    expect([status, headers.location, headers["set-cookie"]]).toEqual([302, "https://status.test/", undefined]);
    expect(await exchange(`http://custom.test${path}?away`)).toEqual([302, ""]);
    expect(await exchange(`http://custom.test${path}?fine`, { method: "HEAD" })).toEqual([200, ""]);
  });

  test("a challenge stays, and so does a header that the class enforces", async () => {
    const { headers } = await send("http://custom.test/401");
    expect(headers).toMatchObject({ "x-backend": "errors", "www-authenticate": "Basic", "x-frame-options": "DENY" });
  });

  test("other statuses pass, as do all while the default backend is down", async () => {
    expect(await exchange("http://custom.test/500")).toEqual([500, "stack trace"]);
    expect(await exchange("http://unanswered.test/503")).toEqual([503, "stack trace"]);
  });

  test("the proxy's own errors are replaced too, and with disable-proxy-intercept-errors only those", async () => {
    expect((await send("http://barred.test/200")).received.headers["x-code"]).toBe("403");
    expect(await reach("http://own.test/200", { localAddress: "127.0.0.2" })).toBe("errors");
    expect(await exchange("http://own.test/403")).toEqual([403, "stack trace"]);
    for (const path of ["/200", "/403"]) {
      expect(Object.keys((await send(`http://own.test${path}`)).headers).join()).not.toContain("wakegate");
    }
  });

  test("without a default backend they pass, with a warning", async () => {
    expect(await exchange("http://plain.test/503")).toEqual([503, "stack trace"]);
    expect(told(translation, "plain")).toEqual([expect.stringMatching("is ignored.*Name a Service")]);
  });

  test("a status that is no error, and another namespace's Service, are ignored with warnings", async () => {
    expect(await exchange("http://mistaken.test/503")).toEqual([503, "stack trace"]);
    expect(told(translation, "mistaken")).toEqual([
      expect.stringContaining("custom-http-errors is ignored"),
      expect.stringContaining("default-backend is ignored"),
    ]);
  });
});

describe("default-backend", () => {
  test.each(["dead", "podless", "missing"])("gets the very request for a %s backend", async (name) => {
    const { received } = await send(`http://for-${name}.test/a?b`, { method: "PUT", headers: { accept: "text/html" } });
    expect(received).toMatchObject({
      url: "/a?b",
      method: "PUT",
      headers: { "x-code": "503", "x-format": "text/html", "x-ingress-name": `for-${name}`, "x-service-name": name },
    });
  });

  test.each(["podless", "missing"])("is reached with the protocol of a %s backend, never with less", async (name) => {
    expect(await exchange(`http://grpc-${name}.test/`)).toEqual([200, "2.0"]);
    expect(await reach(`http://tls-${name}.test/`)).toBe(503);
  });

  test("leaves a persistent session with its pod, and stands in once there is none", async () => {
    const first = await send("http://sticky-pair.test/");
    const headers = { cookie: first.headers["set-cookie"][0].split(";")[0] };
    for (let count = 0; count < 8; count++) {
      expect(await reach("http://sticky-pair.test/", { headers })).toBe(first.headers["x-backend"]);
    }
    expect(await reach("http://sticky-podless.test/")).toBe("errors");
  });

  test("does not take the place of a canary's main backend", () => {
    const chooser = proxy.envoy.clusters.find(
      ({ name, cluster_type }) =>
        name.startsWith("shop/dead/") && JSON.stringify(cluster_type ?? "").includes("shop/web/"),
    );
    expect(JSON.stringify(chooser.cluster_type)).not.toContain("shop/errors/");
  });

  test("a backend that is up gets the request, and no word of an error", async () => {
    const { headers, received } = await send("http://for-web.test/", { headers: { accept: "text/html" } });
    expect(headers["x-backend"]).toBe("web");
    expect(Object.keys(received.headers).join()).not.toMatch(/x-(code|format|namespace|ingress|service)/);
  });
});

describe("the class's default backend", async () => {
  const under = (name: string) => [
    ingressClass("wakegate", { parameters: { ...parameters, scope: "Namespace" } }),
    profile({ ingress: { defaultBackend: { namespace: "edge", name } } }, "infra"),
    ...[web, failing, inNamespace("edge", errors), sink],
    to("failing", "custom", { "custom-http-errors": "503" }),
    to("failing", "own", { "custom-http-errors": "503", "default-backend": "sink" }),
    ingress("part", { paths: { "/part": "web" }, tls: tls("tls", "part.test") }),
    ingress("wide", { host: "*.wide.test", paths: { "/wide": "web" } }),
    ingress("narrow", { host: "a.wide.test", paths: { "/narrow": "failing" } }),
    certificate,
  ];
  const certificate = tlsSecret("tls", await keyPair("part.test"));
  const { reach } = await serve(under("errors"), OWN_PROXY);

  test.each([
    ["http://custom.test/503", "errors"],
    ["http://own.test/503", 200],
    ["http://nobody.test/", "errors"],
    ["https://part.test/other", "errors"],
    ["https://part.test/part", "web"],
    ["http://a.wide.test/wide", "web"],
  ])("%s goes to %s", async (url, outcome) => {
    expect(await reach(url)).toBe(outcome);
  });

  test("comes after an Ingress's", () => {
    const rulesWith = (...more) => {
      const [{ envoy }] = translated([...under("errors"), ...more]).proxies;
      const { routes } = envoy.routeTables.flatMap((table) => table.virtual_hosts).find(({ name }) => name === "*");
      return routes.flatMap(({ route }) => route?.cluster ?? []);
    };
    expect(rulesWith(ingress("rest", { rules: [], defaultBackend: backend("web") }))[0]).toMatch("shop/web");
  });

  test("one that is missing is told of", () => {
    expect(told(translated(under("gone")), "custom")).toEqual([
      expect.stringMatching("^BackendNotFound: The class's default backend is ignored"),
      expect.stringMatching("lacks the class's default backend. Service edge/gone does not exist"),
    ]);
  });
});

describe("mirror-target", () => {
  async function copyOf(name: string, headers = {}, ...chunks: string[]) {
    copies.length = 0;
    const answer = await exchange(`http://${name}.test/a?b`, { method: "POST", headers }, ...chunks);
    expect(answer).toEqual([200, chunks.join("")]);
    await expect.poll(() => copies, { timeout: 10_000 }).toHaveLength(1);
    return copies[0];
  }

  test("gets a copy under its own host, and its answer is dropped", async () => {
    const headers = { host: "copier.shop.svc.cluster.local" };
    expect(await copyOf("mirror", {}, "one")).toMatchObject({ url: "/a?b", method: "POST", headers, body: "one" });
  });

  test("its path goes before the request's, whatever the client says, and mirror-host sets the host", async () => {
    const copy = await copyOf("prefixed", { "x-wakegate-copy": "none query /forged" }, "one");
    expect(copy).toMatchObject({ url: "/v%32/a?b", headers: { host: "other.test" }, body: "one" });
    expect(copy.headers["x-wakegate-copy"]).toBeUndefined();
  });

  test.each([[{}], [{ "content-length": "200000" }]])(
    "mirror-request-body: off drops a body with %j",
    async (headers) => {
      const half = "x".repeat(100_000);
      expect(await copyOf("fixed", headers, half, half)).toMatchObject({ url: "/copy?b", body: "" });
    },
  );

  test("a request that a guard refuses is not copied", async () => {
    expect(await reach("http://guarded.test/refused", { localAddress: "127.0.0.2" })).toBe(403);
    expect((await copyOf("guarded")).url).toBe("/a?b");
  });

  test.each([
    ["lost", []],
    ["foreign", [expect.stringContaining("ReferenceGrant")]],
    ["outside", [expect.stringContaining("allowHostUpstreams")]],
    ["variable", [expect.stringContaining("only variable")]],
  ])("the Ingress is served in spite of a target that is %s", async (name, warnings) => {
    expect([await reach(`http://${name}.test/`), told(translation, name)]).toEqual(["web", warnings]);
  });
});

test("proxy-buffer-size makes room for large response headers, for its own Ingress only", async () => {
  const options = { maxHeaderSize: 200_000 };
  expect((await send("http://roomy.test/", options)).headers["x-two"]).toHaveLength(50_000);
  expect(await reach("http://tight.test/", options)).toBe(502);
});

test("connection-proxy-header: close gives each request a connection of its own", async () => {
  const seen = new Set();
  for (let count = 0; count < 10; count++) seen.add((await exchange("http://closing.test/"))[1]);
  expect(seen.size).toBe(10);
});
