import { describe, expect, test } from "vitest";
import { translated } from "../../../../support/fixtures.ts";
import { policy } from "../../../../support/policies.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { listen } from "../../../../support/servers.ts";
import { classWithIngress, configMap, ingress, inNamespace, noted, OWN_PROXY, secret, told } from "./fixtures.ts";
import { startJudge } from "./judge.ts";

const services = await backends("web");
const { judge, asked } = await startJudge();
const failing = await listen("failing", (_request, response) => response.writeHead(404).end());
const JUDGE = "http://judge.shop.svc.cluster.local:8080/check";
const asking = (name: string, nginx = {}, rest = {}) =>
  ingress(name, { nginx: { "auth-url": JUDGE, ...nginx }, ...rest });
const verdict = (status: number, headers = {}) => ({ headers: { "x-verdict": status, ...headers } });

/** The password bar, as `htpasswd -c auth foo` wrote it for ingress-nginx's own example. */
const HTPASSWD = "foo:$apr1$OFG3Xybp$ckL0FHDAkoXYIlH9.cysT0\n";
const BASIC = { "auth-type": "basic", "auth-secret": "users", "auth-realm": "Authentication Required - foo" };
const [RIGHT, WRONG] = ["foo:bar", "foo:baz"].map((text) => ({ authorization: `Basic ${btoa(text)}` }));
const ANY = { satisfy: "any", "allowlist-source-range": "127.0.0.2/31", "denylist-source-range": "127.0.0.3" };

const BACK = "rd=http://HOST%2Fa%3Fb%3D1";
const SIGN_INS = [
  ["https://sso.test/in", `https://sso.test/in?${BACK}`],
  ["https://sso.test?rm=$request_method", `https://sso.test?rm=GET&${BACK}`],
  ["https://$host/in?rd=$escaped_request_uri", "https://HOST/in?rd=%2Fa%3Fb%3D1"],
  ["https://$host/in?url=$scheme://$http_host$request_uri", `https://HOST/in?url=http://HOST/a?b=1&${BACK}`],
  ["https://sso.test/in?rd=", `https://sso.test/in?rd=&${BACK}`],
  ["https://sso.test/in?word=1", `https://sso.test/in?word=1&${BACK}`],
  ["/in?rd=$pass_access_scheme://$best_http_host$uri$is_args$args", "/in?rd=http://HOST/a?b=1"],
  ["https://sso.test/$namespace/$service_name?rd=$server_name&b=$arg_b", "https://sso.test/shop/web?rd=HOST&b=1"],
  ["https://sso.test/in?rd=x", "https://sso.test/in?rd=x&next=http://HOST%2Fa%3Fb%3D1", "next"],
].map(([url, location, parameter], at) => ({ url, location, parameter, name: `sign-in${at}` }));

const SNIPPET = `
  proxy_set_header X-Forwarded-Host $http_host;
  proxy_set_header X-Both $both; # nginx assigns first
  set $both "$request_method of $service_name";
  proxy_set_header Cookie "";
  proxy_set_header Content-Length "";
  proxy_http_version 1.1;
  if ($request_method = OPTIONS) { return 200; }
  if ( $http_x_banned ) { return 403; }`;

const { translation, send, reach } = await serve(
  [
    ...services,
    judge,
    failing,
    secret("users", { auth: HTPASSWD }),
    configMap("more", { "X-Tenant": "a 100% 'b'", "X-Path": "$uri" }),
    ...classWithIngress({ noAuthLocations: ["/open"] }),
    asking("exact"),
    asking("method", {
      "auth-method": "POST",
      "auth-request-redirect": "https://back.test/",
      "auth-proxy-set-headers": "shop/more",
    }),
    asking("variables", { "auth-url": `${JUDGE}/$host/$arg_to?u=$request_uri&n=$namespace&a=$http_x_a` }),
    asking("snippet", { "auth-snippet": SNIPPET }),
    asking("returning", { "auth-response-headers": "Set-Cookie, X-User, X-Absent" }),
    asking("cookies", {}, { paths: { "/": "web", "/missing": "failing" } }),
    asking("always", { "auth-always-set-cookie": "true" }, { paths: { "/": "web", "/missing": "failing" } }),
    asking(
      "cached",
      {
        "auth-cache-key": "$http_x_token",
        "auth-cache-duration": "200 10m, 401 1h",
        "auth-response-headers": "X-User",
      },
      { paths: { "/": "web", "/other": "web" } },
    ),
    asking("kept", { "auth-keepalive": "10", "auth-keepalive-timeout": "60" }),
    ...SIGN_INS.map(({ name, url, parameter = "" }) =>
      asking(name, { "auth-signin": url, "auth-signin-redirect-param": parameter }),
    ),

    ingress("basic", { nginx: BASIC, paths: { "/": "web", "/open/now": "web" } }),
    ingress("passed-on", {
      nginx: { ...BASIC, "configuration-snippet": "proxy_set_header Authorization $http_authorization;" },
    }),
    ingress("named", { nginx: { ...BASIC, "configuration-snippet": "proxy_set_header X-User $remote_user;" } }),
    asking("both", BASIC),
    asking("token", { ...BASIC, "auth-response-headers": "Authorization" }),
    ingress("any-password", { nginx: { ...ANY, ...BASIC }, paths: { "/": "web", "/open": "web" } }),
    asking("any-judge", { ...ANY, "auth-response-headers": "X-User" }),
    asking("any-all", { ...ANY, ...BASIC }),
    asking("any-sign-in", { satisfy: "any", ...BASIC, "auth-signin": "https://sso.test/" }),
    ingress("any-denied", { nginx: { satisfy: "any", "denylist-source-range": "127.0.0.3", ...BASIC } }),
    ingress("any-snippet", {
      nginx: { satisfy: "any", ...BASIC, "configuration-snippet": "deny 127.0.0.3; allow 127.0.0.2/31; deny all;" },
      paths: { "/": "web", "/open": "web" },
    }),
    ingress("any-alone", { nginx: ANY }),
    ingress("any-policy", { nginx: { ...ANY, ...BASIC } }),
    policy("any-policy", "Ingress/any-policy", { addresses: { allow: ["127.0.0.1"] } }),
    ingress("any-part", { nginx: { ...ANY, ...BASIC }, paths: { "/admin": "web" } }),
    ingress("any-rest", { host: "any-part.test" }),
  ],
  OWN_PROXY,
);

describe("the judge", () => {
  const withoutEnvoys = ({ headers }) =>
    Object.fromEntries(Object.entries(headers).filter(([name]) => !name.startsWith("x-envoy-")));

  test("gets the client's headers and ingress-nginx's, and none that a client forged", async () => {
    const forged = ["x-forwarded-host", "x-forwarded-uri", "x-original-uri", "x-original-url", "x_original_method"];
    const headers = { cookie: "s=1", ...Object.fromEntries(forged.map((name) => [name, "/public"])) };
    const { received } = await send("http://exact.test/a?b", { method: "PUT", headers });
    expect(asked.at(-1).method).toBe("GET");
    expect(withoutEnvoys(asked.at(-1))).toEqual({
      host: "judge.shop.svc.cluster.local",
      cookie: "s=1",
      "x-request-id": received.headers["x-request-id"],
      "x-original-url": "http://exact.test/a?b",
      "x-original-method": "PUT",
      "x-sent-from": "nginx-ingress-controller",
      "x-real-ip": "127.0.0.1",
      "x-forwarded-for": "127.0.0.1",
      "x-auth-request-redirect": "/a?b",
    });
  });

  test("is asked with auth-method, auth-request-redirect and the headers of a ConfigMap", async () => {
    expect(await reach("http://method.test/a?b")).toBe("web");
    expect(asked.at(-1)).toMatchObject({
      method: "POST",
      headers: {
        "x-original-uri": "/a?b",
        "x-scheme": "http",
        "x-auth-request-redirect": "https://back.test/",
        "x-tenant": "a 100% 'b'",
        "x-path": "/a",
      },
    });
  });

  test("has variables in its path and query filled in", async () => {
    expect(await reach("http://variables.test/a?to=b", { headers: { "x-a": "1 #2" } })).toBe("web");
    expect(asked.at(-1).url).toBe("/check/variables.test/b?u=/a?to=b&n=shop&a=1%20%232");
  });

  test.each(["../../ping", "..", "%2e%2E%2Fping", "..;/ping", "..?"])(
    "is not asked at another path by %s",
    async (to) => {
      const before = asked.length;
      expect(await reach(`http://variables.test/?to=${to}`)).toBe(500);
      expect(asked.length).toBe(before);
    },
  );

  test("gives the listed headers to the backend, Set-Cookie too, and a client none of them", async () => {
    const { received, headers } = await send(
      "http://returning.test/",
      verdict(200, { "x-absent": "1", "x-sets": "1" }),
    );
    expect(received.headers).toMatchObject({ "x-user": "ann", "set-cookie": ["a=1", "b=2"] });
    expect(received.headers["x-absent"]).toBeUndefined();
    expect(headers["set-cookie"]).toEqual(["a=1", "b=2"]);
  });

  test.each([
    ["cookies.test/", 200, true],
    ["cookies.test/missing", 200, false],
    ["cookies.test/", 401, false],
    ["sign-in0.test/", 401, true],
    ["always.test/missing", 200, true],
    ["always.test/", 401, true],
    ["always.test/", 403, true],
  ])("at %s with the verdict %i sets cookies: %s", async (url, status, isSet) => {
    const { headers } = await send(`http://${url}`, verdict(status, { "x-sets": "1" }));
    expect(headers["set-cookie"]).toEqual(isSet ? ["a=1", "b=2"] : undefined);
  });

  test("is not missed by the annotations that only go with it", () => {
    const nginx = { "auth-response-headers": "X-User", "auth-signin": "/in", "auth-snippet": "proxy_set_header A b;" };
    const result = translated([...services, ingress("it", { nginx })]);
    expect([told(result, "it"), noted(result, "it").length]).toEqual([[], 3]);
  });

  test("keeps its connections without being told", () => {
    expect([told(translation, "kept"), noted(translation, "kept").length]).toEqual([[], 2]);
  });
});

test.each(SIGN_INS)("auth-signin $url leads to $location", async ({ name, location }) => {
  const { status, headers } = await send(`http://${name}.test/a?b=1`, verdict(401));
  expect([status, headers.location]).toEqual([302, location.replaceAll("HOST", `${name}.test`)]);
});

describe("auth-cache-key", () => {
  const visit = (token: string, status: number, headers = {}, path = "/") =>
    reach(`http://cached.test${path}`, verdict(status, { "x-token": token, ...headers }));

  test("keeps a verdict and its headers for one key and one rule", async () => {
    expect([await visit("a", 200), await visit("a", 401), await visit("b", 401)]).toEqual(["web", "web", 401]);
    expect([await visit("b", 200), await visit("a", 401, {}, "/other")]).toEqual([401, 401]);
    const { received } = await send("http://cached.test/", verdict(401, { "x-token": "a", "x-user": "root" }));
    expect(received.headers["x-user"]).toBe("ann");
  });

  test.each([
    ["a status that is not listed", 204, {}],
    ["an answer with a cookie", 200, { "x-sets": "1" }],
    ["no-store", 200, { "x-control": "no-store" }],
    ["an answer whose time is over", 200, { "x-control": "max-age=0" }],
  ])("does not keep %s", async (token, status, headers) => {
    expect([await visit(token, status, headers), await visit(token, 403)]).toEqual(["web", 403]);
  });
});

describe("auth-snippet", () => {
  test("sets and removes the judge's headers, and not the backend's", async () => {
    const { received } = await send("http://snippet.test/", { headers: { cookie: "s=1" } });
    expect(asked.at(-1).headers).toMatchObject({ "x-forwarded-host": "snippet.test", "x-both": "GET of web" });
    expect([asked.at(-1).headers.cookie, received.headers.cookie]).toEqual([undefined, "s=1"]);
    expect(received.headers["x-both"]).toBeUndefined();
  });

  test.each([
    [{ method: "OPTIONS", ...verdict(401) }, "web"],
    [verdict(401), 401],
    [verdict(200, { "x-banned": "1" }), 403],
    [verdict(200, { "x-banned": "0" }), "web"],
  ])("answers %j with %s", async (options, outcome) => {
    expect(await reach("http://snippet.test/", options)).toBe(outcome);
  });

  test.each([
    ["\nproxy_set_header A b;\nproxy_pass http://else;", 'Line 3, "proxy_pass"'],
    ["proxy_set_header A $unknown;", 'Line 1, "proxy_set_header": The variable $unknown'],
    [String.raw`proxy_set_header A "b\nC: d";`, 'Line 1, "proxy_set_header"'],
    ["proxy_set_header X-Envoy-Max-Retries 99;", 'Line 1, "proxy_set_header"'],
    ["proxy_set_header Content-Length 5;", 'Line 1, "proxy_set_header"'],
    ["proxy_pass_request_body on;", 'Line 1, "proxy_pass_request_body"'],
    ["set $args a;", 'Line 1, "set"'],
    ["if ($uri ~ ^/a) { return 200; }", 'Line 1, "if"'],
    ["if ($uri = /a) {\n set $a b;\n}", 'Line 2, "set"'],
    ["proxy_set_header A b", 'Line 1, "proxy_set_header"'],
  ])("%j closes the Ingress", (snippet, place) => {
    const [message] = told(translated([...services, judge, asking("it", { "auth-snippet": snippet })]), "it");
    expect(message).toMatch(/^NotServed: .*auth-snippet cannot be honoured/);
    expect(message).toContain(place);
  });
});

describe("basic authentication", () => {
  test("takes the file of ingress-nginx's example, names the realm, and keeps the password from the backend", async () => {
    const refused = await send("http://basic.test/", { headers: WRONG });
    expect(refused.status).toBe(401);
    expect(refused.headers["www-authenticate"]).toContain('Basic realm="Authentication Required - foo"');
    const { status, received } = await send("http://basic.test/", { headers: RIGHT });
    expect([status, received.headers.authorization, told(translation, "basic")]).toEqual([200, undefined, []]);
  });

  test("beside a judge needs both, and only the judge sees the password", async () => {
    expect(await reach("http://both.test/")).toBe(401);
    expect(await reach("http://both.test/", verdict(403, RIGHT))).toBe(403);
    const { received } = await send("http://both.test/", { headers: RIGHT });
    expect([asked.at(-1).headers.authorization, received.headers.authorization]).toEqual([
      RIGHT.authorization,
      undefined,
    ]);
  });

  test("leaves the password to a snippet, which can pass it on or name its user", async () => {
    const [passed, named] = await Promise.all(
      ["passed-on", "named"].map(
        async (name) => (await send(`http://${name}.test/`, { headers: RIGHT })).received.headers,
      ),
    );
    expect([passed.authorization, named.authorization, named["x-user"]]).toEqual([
      RIGHT.authorization,
      undefined,
      "foo",
    ]);
  });

  test("lets the judge's own Authorization through", async () => {
    const { received } = await send("http://token.test/", { headers: RIGHT });
    expect(received.headers.authorization).toBe("Bearer of-ann");
  });

  test("spares a rule under noAuthLocations, and not the paths that a wider rule takes", async () => {
    const paths = ["/open/now", "/open", "/open/now/../../a", "/open/now/..%2F..%2Fa"];
    expect(await Promise.all(paths.map((path) => reach(`http://basic.test${path}`)))).toEqual(["web", 401, 401, 400]);
  });
});

describe("satisfy: any", () => {
  const [STRANGER, ALLOWED, DENIED] = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];

  test.each([
    ["any-password.test", ALLOWED, WRONG, "web"],
    ["any-password.test", STRANGER, RIGHT, "web"],
    ["any-password.test", STRANGER, { "x-forwarded-for": ALLOWED }, 401],
    ["any-password.test", DENIED, {}, 401],
    ["any-password.test", DENIED, RIGHT, "web"],
    ["any-password.test/open", STRANGER, RIGHT, 403],
    ["any-password.test/open", ALLOWED, {}, "web"],
    ["any-judge.test", ALLOWED, { "x-verdict": 500 }, "web"],
    ["any-judge.test", STRANGER, {}, "web"],
    ["any-judge.test", STRANGER, { "x-verdict": 401 }, 401],
    ["any-judge.test", DENIED, { "x-verdict": 403 }, 403],
    ["any-all.test", ALLOWED, { "x-verdict": 403 }, "web"],
    ["any-all.test", STRANGER, { ...RIGHT, "x-verdict": 403 }, "web"],
    ["any-all.test", STRANGER, WRONG, "web"],
    ["any-all.test", STRANGER, { ...WRONG, "x-verdict": 403 }, 401],
    ["any-all.test", STRANGER, { ...WRONG, "x-verdict": 502 }, 500],
    ["any-sign-in.test", STRANGER, { "x-verdict": 403 }, 302],
    ["any-sign-in.test", STRANGER, { ...RIGHT, "x-verdict": 401 }, "web"],
    ["any-denied.test", STRANGER, {}, 401],
    ["any-denied.test", DENIED, RIGHT, "web"],
    ["any-snippet.test", ALLOWED, {}, "web"],
    ["any-snippet.test", DENIED, {}, 401],
    ["any-snippet.test", STRANGER, RIGHT, "web"],
    ["any-snippet.test/open", STRANGER, RIGHT, 403],
    ["any-alone.test", STRANGER, {}, 403],
    ["any-alone.test", DENIED, {}, 403],
    ["any-alone.test", ALLOWED, {}, "web"],
    ["any-policy.test", ALLOWED, RIGHT, 403],
    ["any-policy.test", STRANGER, {}, 401],
    ["any-policy.test", STRANGER, RIGHT, "web"],
    ["any-part.test/admin;x", STRANGER, {}, 401],
    ["any-part.test/else", STRANGER, {}, "web"],
  ])("%s from %s with %j gives %s", async (url, localAddress, headers, outcome) => {
    expect(await reach(`http://${url}`, { localAddress, headers })).toBe(outcome);
  });

  test("a client that is let in by its address cannot name itself as the judge would", async () => {
    const { received } = await send("http://any-judge.test/", { localAddress: ALLOWED, headers: { "x-user": "root" } });
    expect(received.headers["x-user"]).toBeUndefined();
  });

  test("keeps Authorization from the backend, whichever way the client came in", async () => {
    const { received } = await send("http://any-password.test/", { localAddress: ALLOWED, headers: WRONG });
    expect(received.headers.authorization).toBeUndefined();
  });

  test("a refusal offers both the password's challenge and the judge's", async () => {
    const { headers } = await send("http://any-all.test/", verdict(401));
    expect(headers["www-authenticate"]).toMatch(/^Basic realm=.*Bearer$/);
  });

  test("a deny list that keeps nobody out is noted", () => {
    expect(noted(translation, "any-denied")).toEqual([expect.stringContaining("denylist-source-range has no effect")]);
  });
});

describe("a class's sign-in", async () => {
  const globalAuth = {
    url: "http://judge.auth.svc.cluster.local:8080/global",
    signIn: "https://sso.test/in",
    signInRedirectParam: "back",
    responseHeaders: ["X-User"],
    snippet: "proxy_set_header X-Namespace $namespace;",
  };
  const common = [...services, judge, inNamespace("auth", judge), secret("users", { auth: HTPASSWD })];
  const { send, reach } = await serve(
    [
      ...common,
      ...classWithIngress({ globalAuth, noAuthLocations: ["/healthz"] }),
      ingress("plain", { paths: { "/": "web", "/healthz": "web" } }),
      ingress("exempt", { nginx: { "enable-global-auth": "false" } }),
      ingress("unclear", { nginx: { "enable-global-auth": "no" } }),
      ingress("office", { nginx: ANY }),
      ingress("password", { nginx: BASIC }),
      asking("own"),
    ],
    OWN_PROXY,
  );

  test("guards an Ingress without annotations", async () => {
    const { status, headers } = await send("http://plain.test/a", verdict(401));
    expect([status, headers.location]).toEqual([302, "https://sso.test/in?back=http://plain.test%2Fa"]);
    expect((await send("http://plain.test/")).received.headers["x-user"]).toBe("ann");
    expect(asked.at(-1)).toMatchObject({ url: "/global", headers: { "x-namespace": "shop" } });
  });

  test.each([
    ["plain.test/healthz", {}, "web"],
    ["exempt.test", {}, "web"],
    ["unclear.test", {}, 403],
    ["office.test", {}, 403],
    ["office.test", { localAddress: "127.0.0.2" }, "web"],
    ["password.test", verdict(403, RIGHT), 403],
  ])("%s with %j gives %s if the judge refuses", async (url, options, outcome) => {
    expect(await reach(`http://${url}`, { ...verdict(403), ...options })).toBe(outcome);
  });

  test("gives way to an Ingress's own", async () => {
    expect([await reach("http://own.test/", verdict(401)), asked.at(-1).url]).toEqual([401, "/check"]);
  });

  test("with a mistake closes the Ingresses that it would guard, and names the field", () => {
    const broken = classWithIngress({ globalAuth: { ...globalAuth, snippet: "deny all;" } });
    const result = translated([...common, ...broken, ingress("plain"), asking("own")]);
    expect(told(result, "plain")).toEqual([expect.stringMatching(/^NotServed: .*globalAuth\.snippet .*"deny"/)]);
    expect(told(result, "own")).toEqual([]);
  });

  test("warns of connections that it cannot see into", () => {
    const through = ingress("through", { nginx: { "ssl-passthrough": "true" } });
    const result = translated([...common, ...classWithIngress({ globalAuth }), through]);
    expect(told(result, "through")).toEqual([expect.stringMatching(/^SignInSkipped: /)]);
  });
});
