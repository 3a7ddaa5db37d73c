import { once } from "node:events";
import { createServer } from "node:tls";
import { decodeJwt } from "jose";
import { describe, expect, onTestFinished, test } from "vitest";
import { forward } from "../../../../infra/local/sockets.ts";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../support/certificates.ts";
import {
  filters,
  gateway,
  gatewayClass,
  HTTP,
  https,
  redirect,
  route,
  service,
  site,
  to,
} from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { CLIENT_SECRET, secretOf, startProvider } from "../../../support/provider.ts";
import { backends, serve } from "../../../support/serve.ts";
import { deadService, listen, runServer } from "../../../support/servers.ts";
import { PAGE, userAgent } from "../../../support/user-agent.ts";
import { serviceOf, startWorkloads } from "../../../support/workloads.ts";
import { profile, profileRef } from "../proxy/world.ts";

const HOSTS = [
  "app",
  "access",
  "id",
  "post",
  "down",
  "keyless",
  "stranger",
  "wrong",
  "both",
  "keyed",
  "once",
  "trusting",
  "doubting",
  "moving",
  "sticky",
];
const provider = await startProvider([
  ...HOSTS.map((name) => `http://${name}.test`),
  "http://parts.test/a",
  "http://parts.test/b",
  "https://secure.test",
  "https://wide.test:8443",
]);
const { issuer, settings, grants } = provider;

const signIn = (name: string, changes = {}, rest = {}, target = name) =>
  policy(name, target, { oidc: { ...provider.oidc, ...changes }, ...rest });
const guarded = (name: string, changes = {}, rest = {}) => [site(name, to("web")), signIn(name, changes, rest)];
const part = (name: string, ...rules: object[]) => route(name, { hostnames: ["parts.test"], rules });
const secure = (name: string, sectionName: string, rule: object) =>
  route(name, { parentRefs: [{ name: "edge", sectionName }], hostnames: ["secure.test"], rules: [rule] });

const counted = [];
const counter = await listen("counter", (request, response) => response.end(String(counted.push(request.url))));

const pair = await keyPair("sealed.shop.svc");
const sealed = createServer({ cert: pair.chain, key: pair.key }, (socket) =>
  forward(
    socket.on("error", () => socket.destroy()),
    new URL(issuer).hostname,
    8080,
  ),
);
const sealedAddress = await runServer(sealed);
const overTls = (name: string, authority: string) => [
  secretOf(name, { "ca.crt": authority }),
  ...guarded(name, {
    tokenEndpoint: "https://sealed.shop.svc:8080/token",
    keys: { url: "https://sealed.shop.svc:8080/jwks" },
    caCertificateRef: { kind: "Secret", name },
  }),
];

const common = [gateway(), ...(await backends("web", "other")), ...provider.objects];
const keyed = [
  secretOf("key", { "session-key": "0123456789abcdef".repeat(2) }),
  ...guarded("keyed", { sessionKey: { name: "key" } }),
];
const { open, send, reach } = await serve([
  ...common.slice(1),
  gateway([HTTP, https("tls", "secure.test")]),
  tlsSecret("tls", await keyPair("secure.test")),
  deadService("dead"),
  counter,
  await listen("mover", (_request, response) =>
    response.writeHead(302, { location: "https://far.test/", "set-cookie": "own=1;secure" }).end(),
  ),
  site("moving", to("mover")),
  signIn("moving"),
  ...serviceOf("pods", await startWorkloads(["a", "b"])),
  site("sticky", to("pods", "/", { sessionPersistence: { type: "Cookie", cookie: { name: "pod" } } })),
  signIn(
    "sticky",
    {},
    { authorization: { rules: [{ action: "Allow", claims: [{ name: "email", values: ["ann@example.test"] }] }] } },
  ),
  site("counted", to("counter")),
  signIn("counted"),
  service("sealed", { clusterIP: sealedAddress }),
  ...overTls("trusting", ISSUER_CERTIFICATE),
  ...overTls("doubting", (await keyPair("other.test")).chain.replace(ISSUER_CERTIFICATE, "")),
  site("plain", to("web")),
  site("app", to("web"), ...["health", "ann", "bob"].map((name) => to("web", `/${name}`, { name })), {
    name: "moved",
    matches: [{ path: { value: "/moved" } }],
    ...filters(redirect({ scheme: "https", hostname: "new.test" })),
  }),
  ...Object.entries({ ann: "ann", bob: "bob", moved: "ann" }).map(([name, user]) =>
    policy(name, `HTTPRoute/app/${name}`, {
      authorization: { rules: [{ action: "Allow", claims: [{ name: "email", values: [`${user}@example.test`] }] }] },
    }),
  ),
  signIn("app"),
  policy("health", "HTTPRoute/app/health", { oidc: { enabled: false } }),
  ...guarded("access", { forwardToken: "Access" }),
  ...guarded("id", { forwardToken: "ID", endSessionEndpoint: `${issuer}/session/end?ui_locales=en` }),
  ...guarded("post", { clientAuthentication: "Post", signedOutUrl: "http://post.test/bye?%REQ(cookie)%" }),
  ...guarded("once", { refresh: false, endSessionEndpoint: undefined, signedOutUrl: "https://bye.test/" }),
  ...guarded("down", { tokenEndpoint: "http://dead.shop.svc:8080/token" }),
  ...guarded("keyless", { keys: { url: "http://dead.shop.svc:8080/jwks" } }),
  ...guarded("stranger", { issuer: "https://elsewhere.test" }),
  secretOf("wrong", { "client-secret": "not it" }),
  ...guarded("wrong", { clientSecret: { name: "wrong" } }),
  ...guarded("missing", { clientSecret: { name: "missing" } }),
  ...guarded("both", {}, { jwt: { providers: [{ name: "api", keys: provider.oidc.keys }] } }),
  ...keyed,
  part("a", to("web", "/a"), to("web", "/a/deeper")),
  part("b", to("web", "/b")),
  part("exact", to("web", { path: { type: "Exact", value: "/exact" } })),
  part("rest", to("other")),
  ...["a", "b", "exact"].map((name) => signIn(name)),
  secure("secure", "tls", to("web")),
  secure("upgrade", "http", filters(redirect({ scheme: "https" }))),
  {
    ...signIn("secure"),
    spec: { oidc: provider.oidc, targetRefs: ["secure", "upgrade"].map((name) => ({ kind: "HTTPRoute", name })) },
  },
]);

async function signedIn(url: string, options = {}) {
  const agent = userAgent(open);
  return { ...agent, first: await agent.visit(url, options) };
}

function withSettings(changes: object) {
  const before = { ...settings };
  Object.assign(settings, changes);
  onTestFinished(() => void Object.assign(settings, before));
}

const queryOf = (url: string) => Object.fromEntries(new URL(url).searchParams);

describe("signing in", () => {
  test("a page request goes to the provider with PKCE", async () => {
    const { status, headers } = await send("http://app.test/", { headers: { ...PAGE, host: "app.test:8443" } });
    expect([status, headers.location.split("?")[0]]).toEqual([302, `${issuer}/auth`]);
    expect(queryOf(headers.location)).toMatchObject({
      client_id: "shop",
      code_challenge_method: "S256",
      redirect_uri: "http://app.test:8443/oauth2/callback",
      scope: "openid email groups",
    });
  });

  test.each(["app", "post"])("at %s.test it ends at the page that was asked for", async (name) => {
    const { first } = await signedIn(`http://${name}.test/cart?item=a%20b`);
    expect(first.received).toMatchObject({ url: "/cart?item=a%20b", headers: { "x-email": "ann@example.test" } });
  });

  test("the backend gets the claims and its own cookies, but no token and nothing forged", async () => {
    const agent = await signedIn("http://app.test/");
    const forged = { "x-email": "boss", x_email: "boss", authorization: "Bearer x", "x-wakegate-id-token": "x" };
    const headers = { ...forged, accept: "*/*", cookie: "theme=dark" };
    expect((await agent.send("http://app.test/", { headers })).received.headers).toEqual({
      ...(await send("http://plain.test/")).received.headers,
      host: "app.test",
      "x-request-id": expect.any(String),
      accept: "*/*",
      cookie: "theme=dark",
      "x-email": "ann@example.test",
    });
  });

  test("a rule that keeps a client with one pod still verifies its session", async () => {
    const agent = await signedIn("http://sticky.test/");
    expect(agent.first.status).toBe(200);
    expect(agent.cookiesFor("http://sticky.test/")).toContain("pod=");
  });

  test("authorization goes by the session's claims", async () => {
    const agent = await signedIn("http://app.test/");
    const statusAt = async (path: string) => (await agent.send(`http://app.test${path}`)).status;
    expect([await statusAt("/ann"), await statusAt("/bob")]).toEqual([200, 403]);
    expect((await agent.send("http://app.test/moved")).location).toBe("https://new.test/moved");
  });

  test("a claim's header cannot be forged where sign-in is lifted", async () => {
    const { received } = await send("http://app.test/health", { headers: { "x-email": "boss" } });
    expect(received.headers).not.toHaveProperty("x-email");
  });

  test("the backend can ask for either token", async () => {
    const tokenAt = async (url: string) => (await signedIn(url)).first.received.headers.authorization;
    expect(decodeJwt((await tokenAt("http://id.test/")).replace("Bearer ", ""))).toMatchObject({ sub: "ann" });
    const user = await fetch(`${issuer}/me`, { headers: { authorization: await tokenAt("http://access.test/") } });
    expect(await user.json()).toMatchObject({ sub: "ann" });
  });

  test.each([
    [302, "curl", { headers: { accept: "*/*" } }],
    [401, "an API client", { headers: { accept: "application/json" } }],
    [401, "a client with a token", { headers: { authorization: "Bearer x" } }],
    [401, "fetch()", { headers: { accept: "*/*", "sec-fetch-dest": "empty" } }],
    [401, "an older script", { headers: { ...PAGE, "x-requested-with": "XMLHttpRequest" } }],
    [401, "a POST", { method: "POST", headers: PAGE }],
    [401, "a WebSocket", { headers: { connection: "upgrade", upgrade: "websocket" } }],
  ])("without a session, %d is the answer to %s", async (status, _client, options) => {
    const { headers, ...answer } = await send("http://app.test/", options);
    expect([answer.status, "location" in headers, "set-cookie" in headers]).toEqual([
      status,
      status === 302,
      status === 302,
    ]);
  });

  test("a backend's own redirect and cookies reach a script as they are", async () => {
    const agent = await signedIn("http://moving.test/", { until: "far.test" });
    const { status, headers } = await agent.send("http://moving.test/", { method: "POST" });
    expect([status, headers.location, headers["set-cookie"]]).toEqual([302, "https://far.test/", ["own=1;secure"]]);
  });

  test("a WebSocket opens with a session", async () => {
    const { cookiesFor } = await signedIn("http://app.test/");
    const headers = { connection: "upgrade", upgrade: "websocket", cookie: cookiesFor("http://app.test/") };
    const [response, socket] = await once(open("http://app.test/", { headers }).end(), "upgrade");
    socket.destroy();
    expect(response.statusCode).toBe(101);
  });

  test("with TLS the cookies are Secure, and a redirect to HTTPS comes before the sign-in", async () => {
    expect((await send("http://secure.test/x")).headers.location).toBe("https://secure.test/x");
    const agent = userAgent(open);
    const { location } = await agent.visit("http://secure.test/x", { until: "/oauth2/callback" });
    const { headers } = await agent.send(location);
    const kept = headers["set-cookie"].filter((line) => !line.includes("=deleted"));
    expect(kept).toEqual(Array(4).fill(expect.stringMatching(/;secure;HttpOnly;SameSite=Lax$/)));
    expect(kept.filter((line) => /-(?:id|refresh)=gcm\./.test(line))).toHaveLength(2);
    expect(headers).toMatchObject({ location: "https://secure.test/x", "cache-control": "no-store" });
  });

  test("a callback leads to no other site, whatever its state says", async () => {
    const agent = userAgent(open);
    const callback = new URL((await agent.visit("http://app.test/", { until: "/oauth2/callback" })).location);
    const state = JSON.parse(Buffer.from(callback.searchParams.get("state"), "base64url").toString());
    const changed = JSON.stringify({ ...state, url: "http://app.test.evil.test/" });
    callback.searchParams.set("state", Buffer.from(changed).toString("base64url"));
    expect(await agent.send(callback.href)).toMatchObject({ status: 302, location: "http://app.test/" });
  });

  test("a callback from another browser is refused", async () => {
    const { location } = await userAgent(open).visit("http://app.test/", { until: "/oauth2/callback" });
    expect(await reach(location, { headers: PAGE })).toBe(401);
  });

  test.each([
    ["GET", "/", 302],
    ["POST", "/", 401],
    ["POST", "/oauth2/sign-out", 302],
    ["POST", "/oauth2/callback", 401],
  ])("the body of %s %s takes no request past the sign-in", async (method, path, status) => {
    const options = { method, body: "abc", headers: { "content-length": 3 } };
    expect((await userAgent(open).send(`http://counted.test${path}`, options)).status).toBe(status);
    await reach("http://plain.test/");
    expect(counted).toEqual([]);
  });

  test("the provider's certificate is verified", async () => {
    const answers = await Promise.all(["trusting", "doubting"].map((name) => signedIn(`http://${name}.test/`)));
    expect(answers.map(({ first }) => first.status)).toEqual([200, 401]);
  });

  test("a token check on the same route holds as well", async () => {
    expect((await signedIn("http://both.test/")).first.status).toBe(401);
  });
});

describe("a session", () => {
  test("is renewed without a redirect, also for a POST", async () => {
    const agent = await signedIn("http://app.test/");
    agent.expire();
    grants.length = 0;
    const body = "0123456789".repeat(30_000);
    expect((await agent.send("http://app.test/stream", { method: "POST", body })).content === body).toBe(true);
    expect((await agent.send("http://app.test/")).received.headers["x-email"]).toBe("ann@example.test");
    expect(grants).toEqual(["refresh_token"]);
  });

  test("is not renewed if the policy says so", async () => {
    const agent = await signedIn("http://once.test/");
    agent.expire();
    expect([agent.first.status, (await agent.send("http://once.test/")).status]).toEqual([200, 302]);
  });

  test("begins again if a renewal brings no ID token", async () => {
    withSettings({ omitsIdToken: true });
    const agent = await signedIn("http://app.test/");
    agent.expire();
    grants.length = 0;
    expect((await agent.visit("http://app.test/x?y")).received.url).toBe("/x?y");
    expect(grants).toEqual(["refresh_token", "authorization_code"]);
  });

  test("holds a token that is too large for a cookie, and then a smaller one", async () => {
    const agent = await signedIn("http://app.test/", { user: "large" });
    expect(agent.cookiesFor("http://app.test/").length).toBeGreaterThan(12_000);
    expect(agent.first.received.headers["x-email"]).toBe("large@example.test");
    withSettings({ groups: 1 });
    for (const [key, { name }] of agent.jar) if (name.endsWith("-hmac")) agent.jar.delete(key);
    grants.length = 0;
    for (const _ of [1, 2]) expect((await agent.send("http://app.test/")).status).toBe(200);
    expect(grants).toEqual(["refresh_token"]);
  });

  test("cannot be forged or put together from two", async () => {
    const [ann, bob] = await Promise.all(["ann", "bob"].map((user) => signedIn("http://once.test/", { user })));
    const own = ann.cookiesFor("http://once.test/");
    const cookies = [
      own,
      own.replace(/-id=[^;]*/, /-id=[^;]*/.exec(bob.cookiesFor("http://once.test/"))[0]),
      own.replace(/-expires=\d+/, "-expires=9999999999"),
      own.replace(/-hmac=[^;]*/, "-hmac="),
      own.replace(/=[^;]*/g, "=x"),
    ];
    const answers = await Promise.all(cookies.map((cookie) => reach("http://once.test/", { headers: { cookie } })));
    expect(answers).toEqual(["web", 302, 302, 302, 302]);
  });

  test("ends at the sign-out path, which leads to the provider's", async () => {
    const agent = await signedIn("http://id.test/", { user: "large" });
    const { location } = await agent.send("http://id.test/oauth2/sign-out");
    expect(queryOf(location)).toEqual({ ui_locales: "en", client_id: "shop", id_token_hint: expect.any(String) });
    expect((await agent.send(location)).status).toBe(200);
    expect((await agent.send("http://id.test/")).status).toBe(302);
  });

  test("need not exist for a sign-out, and the URL after it stays text", async () => {
    const { location } = (await send("http://post.test/oauth2/sign-out")).headers;
    expect(queryOf(location)).toEqual({
      client_id: "shop",
      post_logout_redirect_uri: "http://post.test/bye?%REQ(cookie)%",
    });
    expect((await send("http://once.test/oauth2/sign-out")).headers.location).toBe("https://bye.test/");
  });

  test("outlives a new client secret only if it has a key of its own", async () => {
    const urls = ["http://app.test/", "http://keyed.test/"];
    const agents = await Promise.all(urls.map((url) => signedIn(url)));
    const rotated = secretOf("client", { "client-secret": `${CLIENT_SECRET}2` });
    const objects = [...common.slice(0, -1), rotated, ...guarded("app"), ...keyed];
    const next = await serve(objects, { until: onTestFinished });
    const answers = urls.map((url, at) => next.reach(url, { headers: { cookie: agents[at].cookiesFor(url) } }));
    expect(await Promise.all(answers)).toEqual([302, "web"]);
  });
});

describe("on a shared host", () => {
  test("each policy has its own session, which no other backend sees", async () => {
    const agent = await signedIn("http://parts.test/a/deeper");
    const ofA = agent.cookiesFor("http://parts.test/a");
    expect((await agent.visit("http://parts.test/b")).received.url).toBe("/b");
    expect(agent.cookiesFor("http://parts.test/a")).toBe(ofA);
    expect((await agent.send("http://parts.test/")).received.headers.cookie).toBeUndefined();

    const [prefix] = /wakegate-\w+-/.exec(agent.cookiesFor("http://parts.test/b"));
    for (const cookie of [ofA, ofA.replace(/wakegate-\w+-/g, prefix)]) {
      expect(await reach("http://parts.test/b", { headers: { cookie } })).toBe(302);
    }
  });

  test("other routes keep their paths, and a rule that no callback can reach is closed", async () => {
    const paths = ["/oauth2/callback", "/exact/oauth2/callback", "/exact", "/a/oauth2/callback"];
    const answers = await Promise.all(paths.map((path) => reach(`http://parts.test${path}`)));
    expect(answers).toEqual(["other", "other", 500, 401]);
  });

  test.each(["/a;x", "//a", "/a%2Fb", "/%61"])("the spelling %s needs a session too", async (path) => {
    expect(await reach(`http://parts.test${path}`)).toBe(302);
  });

  test("a rule's policy can lift its route's", async () => {
    expect(await reach("http://app.test/health")).toBe("web");
  });
});

test.each([
  ["the token endpoint is down", "down", 401],
  ["the keys cannot be fetched", "keyless", 401],
  ["the ID token is another issuer's", "stranger", 401],
  ["the client's secret is wrong", "wrong", 401],
  ["the Secret is missing", "missing", 500],
])("if %s, nobody gets in there, and other routes serve", async (_cause, name, status) => {
  expect((await signedIn(`http://${name}.test/`)).first.status).toBe(status);
  expect(await reach("http://plain.test/")).toBe("web");
});

test("a class can enforce a sign-in behind a load balancer, and routes can go by its claims", async () => {
  const spec = { clientAddress: { trustedHops: 1 }, policy: { enforced: { oidc: provider.oidc } } };
  const team = (name: string) => ({ action: "Allow", claims: [{ name: "groups", values: [`the-team-of-${name}-0`] }] });
  const proxy = await serve(
    [
      ...common,
      gatewayClass("wakegate", { parametersRef: { ...profileRef(), namespace: "shop" } }),
      profile(spec),
      site("wide", to("web"), ...["ann", "bob", "open"].map((name) => ({ name, ...to("web", `/${name}`) }))),
      ...["ann", "bob"].map((name) =>
        policy(name, `HTTPRoute/wide/${name}`, { authorization: { rules: [team(name)] } }),
      ),
      policy("open", "HTTPRoute/wide/open", { oidc: { enabled: false } }),
    ],
    { until: onTestFinished },
  );
  const hop = { host: "wide.test:8443", "x-forwarded-for": "192.0.2.1", "x-forwarded-proto": "https,http" };
  const agent = userAgent((url, { headers, ...options }) =>
    proxy.open(url.replace("https://wide.test:8443", "http://wide.test"), {
      ...options,
      headers: { ...headers, ...hop },
    }),
  );
  expect((await agent.send("https://wide.test:8443/open")).status).toBe(302);
  expect(await agent.visit("https://wide.test:8443/ann")).toMatchObject({
    url: "https://wide.test:8443/ann",
    status: 200,
  });
  expect((await agent.send("https://wide.test:8443/bob")).status).toBe(403);
});
