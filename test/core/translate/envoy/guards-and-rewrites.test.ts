import { createHash } from "node:crypto";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { Problem } from "../../../../core/common/problem.ts";
import { renderEnvoy } from "../../../../core/translate/envoy/render.ts";
import { addresses } from "../../../../core/translate/features/addresses.ts";
import { bodyLimit } from "../../../../core/translate/features/body-limit.ts";
import { rateLimit } from "../../../../core/translate/features/rate-limit.ts";
import { questionOf, signInUrl } from "../../../../core/translate/guards/auth-request.ts";
import { clientCertificate } from "../../../../core/translate/guards/client-certificate.ts";
import { EVERY_REQUEST } from "../../../../core/translate/routing/handling.ts";
import { portsOf } from "../../../../core/translate/routing/ports.ts";
import { reachedFrom } from "../../../../core/translate/routing/reach.ts";
import { readHtpasswd } from "../../../../core/translate/values/htpasswd.ts";
import { captureRewrite, pathMatch } from "../../../../core/translate/values/paths.ts";
import { parseCidrs } from "../../../../core/translate/values/ranges.ts";
import { urlTemplate } from "../../../../core/translate/values/urls.ts";
import { ISSUER_CERTIFICATE, keyPair } from "../../../support/certificates.ts";
import { startEnvoy } from "../../../support/envoy.ts";
import { backends } from "../../../support/serve.ts";
import { deadService, listen } from "../../../support/servers.ts";

// These entries are built by hand, to test the rendering apart from any input.

function upstreamOf({ metadata: { name }, spec }) {
  const clusterIp = { address: spec.clusterIP, port: 8080 };
  return { name, service: `shop/${name}`, protocol: "http1", takesPolicy: false, clusterIp, pods: [] };
}

const asked = [];
const [web, other] = (await backends("web", "other")).map(upstreamOf);
const judge = upstreamOf(
  await listen("judge", ({ method, url, headers }, response) => {
    asked.push({ method, url, headers });
    const extra = { "x-user": ["ann", "admin"], "x-unlisted": "1", "set-cookie": ["a=1", "b=2"] };
    response.writeHead(Number(headers["x-verdict"] ?? 200), { ...extra, "www-authenticate": "Bearer" }).end();
  }),
);

function forward(upstream = web, rest = {}) {
  const backends = [{ kind: "upstream", weight: 1, upstream, changes: {} }];
  const timeouts = { requestMs: 0, backendMs: 0 };
  return { kind: "forward", backends, timeouts, mirrors: [], unresolvedStatus: 503, ...rest };
}

function entry({ action = forward(), guards = [], policy = undefined, ...match } = {}) {
  const handling = { action, changes: {}, guards };
  return { source: "test", name: "test", seniority: "", match: { ...EVERY_REQUEST, ...match }, handling, policy };
}

const sha = (password: string) => `{SHA}${createHash("sha1").update(password).digest("base64")}`;
const USERS = `# staff\r\nann:${sha("a")}:comment\r\nann:${sha("x")}\nbob:{PLAIN}b\ncat:$apr1$salt$hash\n\n`;
const basic = { kind: "basic-auth", users: readHtpasswd(USERS).users.join("\n") };
const signedIn = (credentials: string) => ({ authorization: `Basic ${btoa(credentials)}` });
const question = questionOf({ path: "/check?a=%5D]", returnedHeaders: ["X-User", "X-Role"] });
const ask = (rest = {}) => ({ kind: "auth-request", upstream: judge, host: "sso.test", ...question, ...rest });
const start = (pattern: string) => pathMatch("start-regex", pattern);
const toHttps = { kind: "redirect", status: 308, scheme: "https" };
const moved = (url: string) => ({ kind: "respond", status: 301, location: urlTemplate(url, "redirect") });
const certified = clientCertificate(ISSUER_CERTIFICATE, "^CN=(ann|bob)");
const allowing = (...ranges: string[]) => addresses.of({ allow: parseCidrs(ranges) });
const limit = { limits: [{ per: "client", requests: 1, periodSeconds: 3600, burst: 1 }], status: 429 };

const entries = new Map(
  Object.entries({
    "regex.test": [
      entry({ path: start("/a"), action: forward(other) }),
      entry({ path: start("/a/v[0-9]") }),
      entry({ path: pathMatch("prefix", "/another") }),
    ],
    "rewrite.test": [entry({ action: forward(web, { path: captureRewrite("/api(/|$)(.*)", "/v\\1/$20$7") }) })],
    "*.wild.test": [entry({ oneLabelOf: "*.wild.test" })],
    "*": [entry({ path: pathMatch("exact", "/fallback"), action: forward(other) })],
    "forwarded.test": [entry({ insecure: true, action: toHttps }), entry()],
    "idle.test": [entry({ action: forward(web, { timeouts: { requestMs: 0, backendMs: 0, idleMs: 200 } }) })],
    "moved.test": [entry({ action: moved("https://new.test/a%20b?c=%REQ(host)%") })],
    "www.test": [entry({ action: moved("$scheme://www.$host$request_uri") })],
    "basic.test": [entry({ guards: [basic] })],
    "auth.test": [entry({ guards: [ask()] })],
    "sign-in.test": [entry({ guards: [ask({ signIn: signInUrl("https://$host/start") })] })],
    "auth-down.test": [entry({ guards: [ask({ upstream: upstreamOf(deadService("down")) })] })],
    "certificate.test": [entry({ guards: [certified] })],
    "other-authority.test": [entry({ guards: [clientCertificate("another")] })],
    "closed.test": [entry({ guards: [basic, { kind: "closed", status: 503 }] })],
    "all.test": [
      entry({ guards: [certified, ask(), basic], policy: { ...allowing("127.0.0.0/8"), ...bodyLimit.of(9) } }),
    ],
    "too-many.test": [entry({ guards: [ask(), ask(), ask()] })],
    "listed.test": [entry({ policy: allowing("192.0.2.1", "2001:db8::/32") })],
    "limited.test": [entry({ policy: rateLimit.of(limit) })],
  }),
);

const { chain, key: privateKey } = await keyPair("edge.test");
const certificates = [{ source: "shop/edge", keyPair: { chain, privateKey } }];
const clients = { authorities: ISSUER_CERTIFICATE, required: false };
const listener = (port: number, rest = {}) => ({
  port,
  protocol: "HTTP",
  hostname: "*",
  certificates: [],
  guards: [],
  declaration: {},
  policies: { inherited: {} },
  entries,
  ...rest,
});
const siteOf = (clientAddress: object, ...listeners) => ({
  prefix: "",
  listeners,
  ports: portsOf(listeners),
  upstreams: reachedFrom(portsOf(listeners)),
  containerPort: ({ port }) => port,
  options: { clientAddress },
  http3: new Set(),
});
const [DIRECT, SECURE, BEHIND_HOP, BEHIND_PROXY] = [8000, 8443, 8001, 8002];
const envoy = await startEnvoy(
  renderEnvoy([
    siteOf({}, listener(DIRECT), listener(SECURE, { protocol: "HTTPS", certificates, clients })),
    siteOf({ trustedHops: 1 }, listener(BEHIND_HOP)),
    siteOf({ proxyProtocol: true }, listener(BEHIND_PROXY)),
  ]),
);
afterAll(envoy.stop);

async function send(host: string, path = "/", headers = {}, { port = DIRECT, body = undefined, ...options } = {}) {
  const target = { host: envoy.address, port, path, agent: false, rejectUnauthorized: false };
  const request = (port === SECURE ? httpsRequest : httpRequest)({
    ...target,
    headers: { host, ...headers },
    ...options,
  });
  const [response] = await once(request.end(body), "response");
  const content = await text(response);
  const backend = response.headers["x-backend"];
  return {
    outcome: backend ?? response.statusCode,
    headers: response.headers,
    received: backend && JSON.parse(content),
  };
}
const reach = async (...parts) => (await send(...parts)).outcome;

async function clientNamed(name: string, options = {}) {
  const { chain: cert, key } = await keyPair(name, { subject: `CN=${name}`, ...options });
  return { port: SECURE, cert, key };
}

test("a start-anchored regex ignores case, and the longest pattern or prefix wins", async () => {
  const paths = ["/A/V1/x", "/abc", "/another", "/x/a", "/a%ff"];
  expect(await Promise.all(paths.map((path) => reach("regex.test", path)))).toEqual([
    "web",
    "other",
    "web",
    404,
    "other",
  ]);
});

test("a rewrite replaces the whole path with captures and keeps the query", async () => {
  expect((await send("rewrite.test", "/API/a/b?q=1")).received.url).toBe("/v\\1/a/b0?q=1");
  expect((await send("rewrite.test", "/else/api/")).received.url).toBe("/else/api/");
});

test("a one-label wildcard leaves deeper hosts to wider rules", async () => {
  expect(await reach("A.wild.test:8000", "/fallback")).toBe("web");
  expect(await reach("a.b.wild.test", "/fallback")).toBe("other");
});

test("an entry for insecure requests believes only the connection or a trusted hop", async () => {
  const claim = { "x-forwarded-proto": "https" };
  expect(await send("forwarded.test", "/a?b", claim)).toMatchObject({
    outcome: 308,
    headers: { location: "https://forwarded.test/a?b" },
  });
  expect(await reach("forwarded.test", "/", {}, { port: SECURE })).toBe("web");
  expect(await reach("forwarded.test", "/", claim, { port: BEHIND_HOP })).toBe("web");
  expect(await reach("forwarded.test", "/", {}, { port: BEHIND_HOP })).toBe(308);
});

test("a silent backend runs into the idle timeout", async () => {
  expect(await reach("idle.test", "/hang")).toBe(504);
});

test("a redirect to a URL keeps its text and fills in its variables", async () => {
  const literal = { outcome: 301, headers: { location: "https://new.test/a%20b?c=%REQ(host)%" } };
  expect(await send("moved.test", "/x?y")).toMatchObject(literal);
  expect((await send("www.test:8000", "/x?y")).headers.location).toBe("http://www.www.test/x?y");
});

test("basic auth admits only the users whose passwords can be verified", async () => {
  const tries = ["ann:a", "bob:b", "ann:x", "cat:$apr1$salt$hash"].map((each) =>
    reach("basic.test", "/", signedIn(each)),
  );
  expect(await Promise.all(tries)).toEqual(["web", "web", 401, 401]);
  expect((await send("basic.test")).headers["www-authenticate"]).toMatch(/^Basic /);
  expect(readHtpasswd(USERS).unusable).toMatchObject([{ line: 5 }]);
});

test("an auth request is a bodiless GET that describes the original", async () => {
  const forged = { cookie: "s=1", "x-original-url": "/public", "x-forwarded-for": "192.0.2.9" };
  const options = { method: "POST", body: "data", localAddress: "127.1.0.1" };
  expect(await reach("auth.test", "/a?b", forged, options)).toBe("web");
  const headers = {
    host: "sso.test",
    cookie: "s=1",
    "x-original-url": "http://auth.test/a?b",
    "x-original-method": "POST",
    "x-forwarded-for": "127.1.0.1",
  };
  expect(asked.at(-1)).toMatchObject({ method: "GET", url: "/check?a=%5D]", headers });
  expect(asked.at(-1).headers["content-length"]).toBeUndefined();
});

test("only the auth service can set the listed headers, and its cookies reach the client", async () => {
  const { received, headers } = await send("auth.test", "/", { "x-user": "eve", "x-role": "root", x_role: "root" });
  const shown = Object.entries(received.headers).filter(([name]) => /user|role|unlisted/.test(name));
  expect(shown).toEqual([["x-user", "ann, admin"]]);
  expect(headers["set-cookie"]).toEqual(["a=1", "b=2"]);
});

test("2xx allows, 401 and 403 are returned, and anything else is an error", async () => {
  const outcomes = [204, 401, 403, 302, 404].map((verdict) => reach("auth.test", "/", { "x-verdict": verdict }));
  expect(await Promise.all(outcomes)).toEqual(["web", 401, 403, 500, 500]);
  expect((await send("auth.test", "/", { "x-verdict": 401 })).headers["www-authenticate"]).toBe("Bearer");
  expect(await reach("auth-down.test")).toBe(500);
});

test("a 401 sends the client to sign in, with the way back", async () => {
  const location = "https://sign-in.test/start?rd=http://sign-in.test:8000%2Fa%3Fb%3D1%26c";
  const answer = await send("sign-in.test:8000", "/a?b=1&c", { "x-verdict": 401 });
  expect(answer).toMatchObject({ outcome: 302, headers: { location } });
  expect(await reach("sign-in.test", "/", { "x-verdict": 403 })).toBe(403);
});

test("a client certificate must be verified by the guard's authorities and match the subject", async () => {
  const [ann, eve, expired] = await Promise.all([
    clientNamed("ann"),
    clientNamed("eve"),
    clientNamed("ann", { expired: true }),
  ]);
  const outcomes = [ann, eve, expired, { port: SECURE }, {}].map((client) =>
    reach("certificate.test", "/", {}, client),
  );
  expect(await Promise.all(outcomes)).toEqual(["web", 403, 400, 400, 400]);
  expect(await reach("other-authority.test", "/", {}, ann)).toBe(400);
});

test("each of several guards can refuse", async () => {
  const [ann, password] = [await clientNamed("ann"), signedIn("ann:a")];
  expect(await reach("all.test", "/", password, ann)).toBe("web");
  expect(await reach("all.test", "/", password, { port: SECURE })).toBe(400);
  expect(await reach("all.test", "/", { ...password, "x-verdict": 403 }, ann)).toBe(403);
  expect(await reach("all.test", "/", {}, ann)).toBe(401);
  expect(await reach("all.test", "/", password, { ...ann, method: "POST", body: "0123456789" })).toBe(413);
});

test("guards that cannot be checked close the route", async () => {
  expect(await reach("closed.test", "/", signedIn("ann:a"))).toBe(503);
  expect(await reach("too-many.test")).toBe(500);
});

test("behind a trusted hop, the client is the address that the hop added", async () => {
  const via = (host: string, addresses: string) =>
    reach(host, "/", { "x-forwarded-for": addresses }, { port: BEHIND_HOP });
  expect(await via("listed.test", "192.0.2.7, 192.0.2.1")).toBe("web");
  expect(await via("listed.test", "2001:db8::1")).toBe("web");
  expect(await via("listed.test", "192.0.2.1, 192.0.2.7")).toBe(403);
  expect(await via("limited.test", "192.0.2.1")).toBe("web");
  expect(await via("limited.test", "192.0.2.7, 192.0.2.1")).toBe(429);
  expect(await via("limited.test", "192.0.2.2")).toBe("web");
});

test("with the PROXY protocol, the client is the address in its header", async () => {
  const via = (address: string) => {
    const socket = connect(BEHIND_PROXY, envoy.address);
    socket.write(`PROXY TCP4 ${address} 192.0.2.200 1000 80\r\n`);
    const options = { agent: undefined, createConnection: () => socket };
    return reach("listed.test", "/", { "x-forwarded-for": "192.0.2.1" }, options);
  };
  expect([await via("192.0.2.1"), await via("192.0.2.7")]).toEqual(["web", 403]);
});

test.each([
  ["a pattern that leaves its group", () => start("/a)|(b")],
  ["a pattern that quotes its group's end", () => start("/a\\Q")],
  ["a rewrite with a variable", () => captureRewrite("/a", "/$uri")],
  ["a rewrite with a query", () => captureRewrite("/a", "/b?c")],
  ["a URL with a line break", () => urlTemplate("https://a.test/\r\nx: y", "redirect")],
  ["a URL with an unknown variable", () => urlTemplate("https://a.test/$geoip_city", "redirect")],
  ["copying Host from an auth service", () => questionOf({ path: "/check", returnedHeaders: ["Host"] })],
  ["an address with a leading zero", () => parseCidrs(["10.0.0.01"])],
])("%s is refused", (_name, check) => {
  expect(check()).toBeInstanceOf(Problem);
});
