import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { deadService, listen } from "../../../../support/servers.ts";
import { streamBackend, tlsGreeting } from "../../../../support/streams.ts";
import { backend, ingress, ingressClass, inNamespace, OWN_PROXY, secret, tls, told } from "./fixtures.ts";

const services = await backends("web", "api");
const asked = [];
const judge = await listen("judge", ({ url, headers }, response) => {
  asked.push({ url, headers });
  response.writeHead(Number(headers["x-verdict"] ?? 200), { "x-user": "ann" }).end();
});
const JUDGE = "http://judge.shop.svc.cluster.local:8080/check";
const SHA = `{SHA}${createHash("sha1").update("secret").digest("base64")}`;
const basic = (name: string, rest = {}) => ({ "auth-type": "basic", "auth-secret": name, ...rest });
const signedIn = (credentials: string) => ({ headers: { authorization: `Basic ${btoa(credentials)}` } });
const mutual = (name: string, nginx = {}) =>
  ingress(name, {
    host: `${name}.tls.test`,
    tls: tls("tls", "*.tls.test"),
    nginx: { "auth-tls-secret": "shop/ca", ...nginx },
  });
const ONLY_2 = { "whitelist-source-range": "127.0.0.2" };

/** Each with the annotation that its refusal must name first. */
const UNHONOURED = [
  { "whitelist-source-range": "10.0.0.0/33" },
  { "allowlist-source-range": "" },
  { "denylist-source-range": "office" },
  { "whitelist-source-range": "127.0.0.0/8", "allowlist-source-range": "10.0.0.0/8" },
  { "configuration-snippet": "include extra.conf;" },
  { "server-snippet": "include extra.conf;" },
  { "auth-snippet": "return 403;" },
  { "enable-modsecurity": "true" },
  { "modsecurity-snippet": "SecRuleEngine On" },
  { "proxy-ssl-verify": "on" },
  { "auth-type": "digest", "auth-secret": "users" },
  { "auth-type": "basic" },
  { "auth-secret": "users" },
  { "auth-secret": "absent", "auth-type": "basic" },
  { "auth-secret": "team/users", "auth-type": "basic" },
  { "auth-secret": "bcrypt", "auth-type": "basic" },
  { "auth-url": "not a URL" },
  { "auth-url": "http://$host/check" },
  { "auth-url": "http://absent.shop.svc.cluster.local/" },
  { "auth-url": "http://judge.team.svc.cluster.local:8080/" },
  { "auth-method": "CONNECT", "auth-url": JUDGE },
  { "auth-tls-secret": "shop/absent" },
  { "auth-tls-secret": "shop/ca" },
  { "auth-tls-verify-client": "perhaps", "auth-tls-secret": "shop/ca" },
  { "ssl-passthrough": "yes please" },
  { "backend-protocol": "FCGI" },
  { "rewrite-target": "/$nope" },
  { "permanent-redirect": "elsewhere" },
  { "enable-cors": "true", "cors-allow-origin": "not an origin" },
  { canary: "perhaps" },
].map((nginx, position) => ({ nginx, name: `closed${position}` }));

const FOREIGN_GUARDS = [
  "ingress.kubernetes.io/whitelist-source-range",
  "nginx.org/basic-auth-secret",
  "traefik.ingress.kubernetes.io/router.middlewares",
  "alb.ingress.kubernetes.io/inbound-cidrs",
  "konghq.com/plugins",
].map((key, position) => ({ key, name: `foreign${position}` }));

const { translation, target, send, reach } = await serve(
  [
    ...services,
    ...[...services, judge].map((each) => inNamespace("team", each)),
    judge,
    deadService("down"),
    await streamBackend("vault", { tls: true }),
    tlsSecret("tls", await keyPair("*.tls.test")),
    secret("ca", { "ca.crt": ISSUER_CERTIFICATE }),
    secret("users", { auth: `ann:${SHA}\nbob:$apr1$salt$hash\n` }),
    secret("users", { auth: `ann:${SHA}\n` }, "team"),
    secret("map", { ann: SHA }),
    secret("bcrypt", { auth: "ann:$2y$05$hash" }),
    ingress("wide", { host: "", year: 2019, defaultBackend: backend("web") }),

    ingress("allow", {
      nginx: { "allowlist-source-range": "127.0.0.2/31, ::1", "denylist-source-range": "127.0.0.3" },
    }),
    ingress("deny", { nginx: { "denylist-source-range": "127.0.0.2" } }),
    ingress("admin", { paths: { "ImplementationSpecific /admin": "api" }, nginx: ONLY_2 }),
    ingress("public", { host: "admin.test" }),
    ingress("pcre", {
      paths: { "ImplementationSpecific /admin/(?!open)": "api" },
      nginx: { ...ONLY_2, "use-regex": "true" },
    }),
    ingress("basic", { nginx: basic("users") }),
    ingress("basic-canary", {
      host: "basic.test",
      paths: { "/": "api" },
      nginx: { canary: "true", "canary-by-header": "x-try" },
    }),
    ingress("map", { nginx: basic("shop/map", { "auth-secret-type": "auth-map" }) }),
    ingress("asking", { nginx: { "auth-url": JUDGE, "auth-response-headers": "X-User" } }),
    ingress("sign-in", { nginx: { "auth-url": JUDGE, "auth-signin": "https://sso.test/start" } }),
    ingress("down", { nginx: { "auth-url": "http://down.shop.svc:8080/" } }),
    mutual("mutual"),
    mutual("named", { "auth-tls-match-cn": "CN=ann" }),
    mutual("off", { "auth-tls-verify-client": "off", "auth-tls-verify-depth": "2" }),
    mutual("lost", { "auth-tls-secret": "shop/absent" }),
    ingress("sibling", { host: "mutual.tls.test", paths: { "/sibling": "api" } }),
    ingress("lost-sibling", { host: "lost.tls.test", paths: { "/sibling": "api" } }),
    ingress("stranger", { host: "mutual.tls.test", namespace: "team", paths: { "/stranger": "api" } }),
    ingress("vault", { paths: { "/": "vault" }, nginx: { "ssl-passthrough": "true", "backend-protocol": "HTTPS" } }),
    ingress("listed-vault", { paths: { "/": "vault" }, nginx: { "ssl-passthrough": "true", ...ONLY_2 } }),

    ...UNHONOURED.map(({ name, nginx }) => ingress(name, { nginx, paths: { "/private": "api" } })),
    ...FOREIGN_GUARDS.map(({ name, key }) => ingress(name, { annotations: { [key]: "x" } })),
    ingress("harmless", {
      nginx: { "server-alias": "~^b", "enable-rewrite-log": "true", "proxy-read-timeout": "soon" },
      annotations: { "haproxy.org/timeout-server": "5s", "cert-manager.io/cluster-issuer": "auth" },
    }),
    ingress("twice", { nginx: ONLY_2, annotations: { "ingress.kubernetes.io/whitelist-source-range": "127.0.0.2" } }),
  ],
  OWN_PROXY,
);

describe("address lists", () => {
  test.each([
    ["allow", "127.0.0.1", 403],
    ["allow", "127.0.0.2", "web"],
    ["allow", "127.0.0.3", 403],
    ["deny", "127.0.0.1", "web"],
    ["deny", "127.0.0.2", 403],
    ["twice", "127.0.0.2", "web"],
  ])("%s from %s gives %s, whatever X-Forwarded-For says", async (name, localAddress, outcome) => {
    const headers = { "x-forwarded-for": "127.0.0.2" };
    expect(await reach(`http://${name}.test/`, { localAddress, headers })).toBe(outcome);
  });

  test.each(["/admin", "/admin/x", "/admin.php", "//admin", "/x/../admin", "/%61dmin"])(
    "%s is guarded beside an open rule for /",
    async (path) => {
      expect([await reach(`http://admin.test${path}`), await reach("http://admin.test/")]).toEqual([403, "web"]);
    },
  );

  test("a guarded pattern that RE2 lacks closes all that it could match", async () => {
    expect(await reach("http://pcre.test/admin/x", { localAddress: "127.0.0.2" })).toBe(503);
    expect(await reach("http://pcre.test/else")).toBe("web");
  });
});

describe("basic auth", () => {
  test.each(["basic", "map"])("%s lets in only a user with the password", async (name) => {
    const attempts = [{}, signedIn("ann:wrong"), signedIn("bob:hash"), signedIn("ann:secret")];
    const outcomes = await Promise.all(attempts.map((options) => reach(`http://${name}.test/`, options)));
    expect(outcomes).toEqual([401, 401, 401, "web"]);
  });

  test("users whose hash cannot be verified are counted, and not named", () => {
    expect(told(translation, "basic")).toEqual([expect.stringContaining("users who cannot sign in (1)")]);
  });

  test("a canary inherits it", async () => {
    const headers = { "x-try": "always" };
    expect(await reach("http://basic.test/", { headers })).toBe(401);
    expect(await reach("http://basic.test/", { headers: { ...headers, ...signedIn("ann:secret").headers } })).toBe(
      "api",
    );
  });
});

describe("auth-url", () => {
  test("the service is told of the request, and its listed headers replace the client's", async () => {
    const { received } = await send("http://asking.test/a?b", { method: "DELETE", headers: { "x-user": "root" } });
    expect(received.headers["x-user"]).toBe("ann");
    expect(asked.at(-1)).toMatchObject({
      url: "/check",
      headers: { "x-original-url": "http://asking.test/a?b", "x-original-method": "DELETE" },
    });
  });

  test.each([
    ["asking", 204, "web"],
    ["asking", 401, 401],
    ["asking", 403, 403],
    ["asking", 302, 500],
    ["down", 200, 500],
  ])("%s with the verdict %i gives %s", async (name, verdict, outcome) => {
    expect(await reach(`http://${name}.test/`, { headers: { "x-verdict": verdict } })).toBe(outcome);
  });

  test("auth-signin sends a 401 to the sign-in page", async () => {
    const { status, headers } = await send("http://sign-in.test/a", { headers: { "x-verdict": 401 } });
    expect([status, headers.location]).toEqual([302, "https://sso.test/start?rd=http://sign-in.test%2Fa"]);
  });
});

describe("auth-tls-secret", async () => {
  const client = (name: string, options = {}) =>
    keyPair(name, options).then(({ chain, key }) => ({ cert: chain, key }));
  const clients = {
    nobody: {},
    ann: await client("ann"),
    bob: await client("bob"),
    expired: await client("ann", { expired: true }),
  };

  test.each([
    ["mutual.tls.test/", "ann", "web"],
    ["mutual.tls.test/", "nobody", 400],
    ["mutual.tls.test/", "expired", 400],
    ["mutual.tls.test/sibling", "nobody", 400],
    ["mutual.tls.test/sibling", "ann", "api"],
    ["mutual.tls.test/stranger", "nobody", "api"],
    ["named.tls.test/", "ann", "web"],
    ["named.tls.test/", "bob", 403],
    ["off.tls.test/", "nobody", "web"],
    ["lost.tls.test/sibling", "ann", 503],
  ])("%s for %s gives %s", async (url, who, outcome) => {
    expect(await reach(`https://${url}`, clients[who])).toBe(outcome);
  });

  test("neither another host's connection nor plain HTTP gets around it", async () => {
    expect(await reach("https://mutual.tls.test/", { servername: "off.tls.test" })).toBe(421);
    expect(await reach("http://mutual.tls.test/.well-known/acme-challenge/x")).toBe(400);
  });

  test("a client cannot send the headers that nginx would set", async () => {
    const { received } = await send("https://mutual.tls.test/", {
      ...clients.bob,
      headers: { "ssl-client-subject-dn": "CN=ann" },
    });
    expect(received.headers["ssl-client-subject-dn"]).toBe("CN=bob");
    expect(received.headers["x-forwarded-client-cert"]).toContain(encodeURIComponent(clients.bob.cert.split("\n")[1]));
  });

  test("an Ingress that is closed by another's check is told", () => {
    expect(told(translation, "lost-sibling")).toEqual([expect.stringMatching(/^HostClosed: .*Ingress\/shop\/lost /)]);
  });
});

describe("ssl-passthrough", () => {
  test("the backend ends the TLS, and HTTP is redirected", async () => {
    expect(await tlsGreeting(target(443), "vault.test")).toBe("vault as vault.backend.test");
    expect(await reach("http://vault.test/")).toBe(308);
    expect(told(translation, "vault")).toEqual([]);
  });

  test("with a guard that would be void, nothing is served", async () => {
    expect(await tlsGreeting(target(443), "listed-vault.test")).toBe("closed");
    expect(await reach("http://listed-vault.test/")).toBe(503);
  });
});

describe("failing closed", () => {
  test.each(UNHONOURED)("$nginx closes the paths, which do not fall through", async ({ name, nginx }) => {
    const outcomes = [await reach(`http://${name}.test/private/x`), await reach(`http://${name}.test/else`)];
    expect(outcomes).toEqual([503, "web"]);
    expect(told(translation, name)).toContainEqual(
      expect.stringMatching(`^NotServed: .*/${Object.keys(nginx)[0]} cannot be honoured`),
    );
  });

  test.each(FOREIGN_GUARDS)("so does another controller's $key", async ({ name, key }) => {
    expect(await reach(`http://${name}.test/`)).toBe(503);
    expect(told(translation, name)).toEqual([expect.stringMatching(`^NotServed: .*${key} `)]);
  });

  test("an unknown or unreadable annotation that guards nothing gets a warning", async () => {
    expect(await reach("http://harmless.test/")).toBe("web");
    expect(told(translation, "harmless")).toEqual(
      ["timeout-server", "enable-rewrite-log", "proxy-read-timeout", "server-alias"].map((name) =>
        expect.stringMatching(`^AnnotationIgnored: .*/${name} is ignored`),
      ),
    );
  });
});

describe("under a profile that trusts a load balancer and allows host upstreams", async () => {
  const metadata = { name: "behind", namespace: "shop" };
  const spec = { clientAddress: { trustedHops: 1 }, allowHostUpstreams: true };
  const inPlaceOfDns = ({ clusters }) => ({
    clusters: JSON.parse(
      JSON.stringify(clusters).replaceAll('"address":"judge.example"', `"address":"${judge.spec.clusterIP}"`),
    ),
  });
  const behind = await serve(
    [
      ...services,
      { apiVersion: "wakegate.dev/v1alpha1", kind: "ProxyProfile", metadata, spec },
      ingressClass("wakegate", { parameters: { apiGroup: "wakegate.dev", kind: "ProxyProfile", ...metadata } }),
      ingress("listed", { nginx: ONLY_2 }),
      ingress("forced", { nginx: { "force-ssl-redirect": "true" } }),
      ingress("asking", { nginx: { "auth-url": "http://judge.example:8080/check" } }),
      ingress("local", { nginx: { "auth-url": `http://${judge.spec.clusterIP}:8080/check` } }),
    ],
    { ...OWN_PROXY, adjust: inPlaceOfDns },
  );

  test.each([
    ["listed", { "x-forwarded-for": "127.0.0.2" }, "web"],
    ["listed", { "x-forwarded-for": "127.0.0.2, 127.0.0.3" }, 403],
    ["forced", { "x-forwarded-proto": "https" }, "web"],
    ["forced", { "x-forwarded-proto": "http" }, 308],
    ["asking", {}, "web"],
    ["asking", { "x-verdict": 403 }, 403],
    ["local", {}, 503],
  ])("%s with %j gives %s", async (name, headers, outcome) => {
    expect(await behind.reach(`http://${name}.test/`, { headers })).toBe(outcome);
  });
});
