// What nginx has no say in: namespaces, policies, and the guards of annotations. test/nginx/ compares the rest with it.
import { describe, expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { basic, HTPASSWD } from "../../../../support/htpasswd.ts";
import { from, policy } from "../../../../support/policies.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { backend, ingress, ingressClass, inNamespace, OWN_PROXY, secret, tls, told } from "./fixtures.ts";

const [web, api, other] = await backends("web", "api", "other");
const SERVER = "server-snippet";
const LOCATION = "configuration-snippet";
const PASSWORD = { "auth-type": "basic", "auth-secret": "users" };
const SIGNED_IN = { headers: basic("ann") };
const TO_API = "proxy_pass http://api.shop.svc.cluster.local:8080;";
const TOKEN = "/.well-known/acme-challenge/token";
const secure = (name: string, nginx, rest = {}) =>
  ingress(name, { host: `${name}.tls.test`, tls: tls("tls", "*.tls.test"), nginx, ...rest });
const beside = (name: string, host: string, paths, rest = {}) =>
  ingress(name, { host: `${host}.test`, paths, year: 2021, ...rest });
const theirs = (host: string) => beside(`${host}-theirs`, host, { "/theirs": "other" }, { namespace: "team" });

const { send, reach, translation } = await serve(
  [
    ingressClass(),
    ...[web, api, other, inNamespace("team", other)],
    secret("users", { auth: `ann:${Object.values(HTPASSWD)[0]}` }),
    secret("ca", { "ca.crt": ISSUER_CERTIFICATE }),
    tlsSecret("tls", await keyPair("*.tls.test")),

    ingress("moved", { paths: { "/docs/(.*)": "web" }, nginx: { "rewrite-target": "https://docs.test/v2/$1" } }),
    ingress("listed", {
      paths: { "/(.*)": "web" },
      nginx: { "rewrite-target": "https://docs.test/$1", "whitelist-source-range": "127.0.0.2" },
    }),
    ingress("root", { nginx: { "app-root": "/start$is_args$args" } }),
    ingress("old", { rules: [{ host: "old.test" }], nginx: { "permanent-redirect": "https://new.test/" } }),
    theirs("old"),
    ingress("bare", { rules: [{ host: "bare.test" }], nginx: { "app-root": "/start" } }),
    secure("empty", { "proxy-body-size": "2m" }, { rules: [{ host: "empty.tls.test" }] }),
    secure("slash", { "preserve-trailing-slash": "false" }),

    ingress("grab", {
      nginx: {
        [SERVER]: `rewrite ^/go$ /theirs last; location /theirs { ${TO_API} } location ~ \\.php$ { deny all; }`,
      },
    }),
    theirs("grab"),
    ingress("broken", { paths: { "/a": "web" }, nginx: { [SERVER]: "deny all;\ninclude extra.conf;" } }),
    beside("neighbour", "broken", { "/b": "api" }),
    beside("solver", "broken", { [`Exact ${TOKEN}`]: "api" }),
    theirs("broken"),
    ingress("half", {
      nginx: { [SERVER]: `location ~ ^/b/x { deny all; } location /c { ${TO_API} }`, "auth-type": "x" },
    }),
    beside("whole", "half", { "/b": "api" }),
    ingress("first", { nginx: { [SERVER]: "location /x { return 410; }" } }),
    beside("second", "first", { "/b": "api" }, { nginx: { [SERVER]: "deny all;" } }),
    beside("same", "first", { "/c": "api" }, { nginx: { [SERVER]: "location /x { return 410; }" } }),
    ingress("fallback", {
      paths: { "/app": "web" },
      defaultBackend: backend("api"),
      nginx: { [SERVER]: "location /private { deny all; }" },
    }),

    ingress("door", { nginx: { [LOCATION]: "rewrite ^/in/(.*) /p$1 last; rewrite ^/cut(.*) /public/$1 break;" } }),
    beside("password", "door", { "/password": "api" }, { nginx: PASSWORD }),
    beside("policed", "door", { "/policed": "api" }),
    policy("only-2", "Ingress/policed", { addresses: { allow: ["127.0.0.2"] } }),
    beside("refused", "door", { "/partly": "api" }, { nginx: { "auth-type": "x" } }),
    beside("page", "door", { "/page": "api" }),
    beside("exact", "door", { "Exact /page": "api" }, { nginx: PASSWORD, year: 2022 }),
    ingress("query", { nginx: { [LOCATION]: "rewrite ^/cut(.*) /public/$1?a=b break;" } }),
    ingress("spelled", { nginx: { [SERVER]: "location = /metrics { deny all; } location /a/b { return 404; }" } }),
    ingress("hides", {
      nginx: {
        [SERVER]: `rewrite ^/v1/a/b /hidden last; rewrite ^/v1/(.*) /$1 last; location /gate/x { ${TO_API} }
          location /away/x { return 302 $scheme://$http_host/login; }`,
      },
    }),
    ingress("chars", { paths: { "ImplementationSpecific /admin": "web" }, nginx: { [LOCATION]: "deny all;" } }),
    beside("rest", "chars", { "/": "web" }),
    ingress("both", {
      nginx: { ...PASSWORD, [LOCATION]: "if ($uri = /up) { return 204; } allow 127.0.0.2; deny all;" },
    }),
    ingress("either", { nginx: { ...PASSWORD, [LOCATION]: "satisfy any; allow 127.0.0.2; deny all;" } }),
    ingress("inherits", { nginx: { ...PASSWORD, satisfy: "any", [SERVER]: "allow 127.0.0.2; deny all;" } }),
    secure("mutual", { "auth-tls-secret": "ca", [SERVER]: `location /a { return 200 a; } location /b { ${TO_API} }` }),
    secure("order", { [LOCATION]: "if ($arg_a) { return 410; } if ($uri ~ ^/no) { rewrite ^ /yes break; }" }),

    ingress("main", { nginx: { [LOCATION]: "rewrite ^/old/(.*) /new/$1 break;" } }),
    beside("canary", "main", { "/": "api" }, { nginx: { canary: "true", "canary-by-header": "x-canary" } }),
    ingress("grouped", {
      paths: { "/(\\w+)/(.*)": "web" },
      nginx: {
        "rewrite-target": "/$2",
        "x-forwarded-prefix": "/$1",
        [LOCATION]: "if ($arg_a ~ ^x(.*)) { set $rest $1; } proxy_set_header X-Rest $rest;",
      },
    }),
    ingress("headed", {
      nginx: {
        [LOCATION]: `set $kind plain; if ($uri ~ ^/u/(\\w+)) { set $kind $1; rewrite ^ /user?a break; }
          proxy_set_header X-Kind $kind; proxy_set_header X-Was $request_uri; add_header X-Kind "$kind $uri";`,
      },
    }),
  ],
  OWN_PROXY,
);

async function redirect(url: string, options = {}) {
  const { status, headers } = await send(url, options);
  return `${status} ${headers.location}`;
}

describe("redirects", () => {
  test.each([
    ["http://moved.test/docs/a?x=1", "302 https://docs.test/v2/a?x=1"],
    ["http://root.test/?x=1", "302 http://root.test/start?x=1"],
    ["http://root.test/", "302 http://root.test/start"],
    ["http://old.test/", "301 https://new.test/"],
    ["http://old.test/a/b", "301 https://new.test/"],
    ["http://bare.test/", "302 http://bare.test/start"],
    ["http://empty.tls.test/a", "308 https://empty.tls.test/a"],
    ["http://slash.tls.test/a/", "308 https://slash.tls.test/a"],
    ["http://slash.tls.test/a/?b", "308 https://slash.tls.test/a/?b"],
  ])("%s gets %s", async (url, expected) => {
    expect(await redirect(url)).toBe(expected);
  });

  test("give no warning", () => {
    expect(["moved", "root", "old", "bare", "slash"].flatMap((name) => told(translation, name))).toEqual([]);
  });

  test("a host without paths leaves another namespace its paths", async () => {
    expect(await reach("http://old.test/theirs")).toBe("other");
  });

  test("an Ingress's guards come before its rewrite-target redirects", async () => {
    expect(await reach("http://listed.test/a")).toBe(403);
    expect(await redirect("http://listed.test/a", from("127.0.0.2"))).toBe("302 https://docs.test/a");
  });

  test("return comes before the redirect to HTTPS, which a rewritten request gets, and a challenge does not", async () => {
    expect(await reach("http://order.tls.test/?a=1")).toBe(410);
    expect(await redirect("http://order.tls.test/no")).toBe("308 https://order.tls.test/no");
    expect((await send("https://order.tls.test/no")).received.url).toBe("/yes");
    expect(await reach(`http://order.tls.test${TOKEN}`)).toBe("web");
  });
});

describe("a server-snippet", () => {
  test("takes no request from another namespace's rule, and sends none there", async () => {
    expect(await reach("http://grab.test/a.php")).toBe(403);
    expect(await reach("http://grab.test/theirs")).toBe("other");
    expect(await reach("http://grab.test/theirs/a.php")).toBe("other");
    expect(await reach("http://grab.test/go")).toBe("api");
  });

  test("that cannot be honoured closes its namespace's rules for the host, but for a challenge", async () => {
    const paths = ["/a", "/b", TOKEN, "/theirs"];
    expect(await Promise.all(paths.map((path) => reach(`http://broken.test${path}`)))).toEqual([
      503,
      503,
      "api",
      "other",
    ]);
    expect(told(translation, "neighbour")).toEqual([expect.stringMatching(/^HostClosed: .*Ingress\/shop\/broken/)]);
  });

  test("goes on guarding its neighbours while its own Ingress is not served", async () => {
    const paths = ["/", "/c", "/b", "/b/x"];
    expect(await Promise.all(paths.map((path) => reach(`http://half.test${path}`)))).toEqual([503, 503, "api", 503]);
  });

  test("of a younger Ingress closes it if it would have guarded, unless it is the same", async () => {
    expect([await reach("http://first.test/b"), await reach("http://first.test/c")]).toEqual([503, "api"]);
    expect(told(translation, "second")).toEqual([expect.stringContaining("Ingress/shop/first, which is older")]);
    expect(told(translation, "same")).toEqual([]);
  });

  test("guards its Ingress's default backend under any host", async () => {
    for (const host of ["fallback.test", "unknown.test"]) {
      expect([await reach(`http://${host}/x`), await reach(`http://${host}/private`)]).toEqual(["api", 403]);
    }
  });

  test("answers nobody who lacks the host's client certificate", async () => {
    for (const url of ["https://mutual.tls.test/a", "https://mutual.tls.test/b", "http://mutual.tls.test/b"]) {
      expect(await reach(url)).toBe(400);
    }
  });
});

describe("a rewrite meets the guards of the rule that it lands in", () => {
  test.each(["/in/assword", "/in/assword/a", "/in/age"])("a password, at %s", async (path) => {
    expect(await reach(`http://door.test${path}`)).toBe(401);
    expect(await reach(`http://door.test${path}`, SIGNED_IN)).toBe("api");
  });

  test.each(["/in/assword;a", "/in/assword%2Fa", "//in//assword", "/in/%61ssword"])("also as %s", async (path) => {
    expect([400, 401]).toContain(await reach(`http://door.test${path}`));
  });

  test("a RoutePolicy's", async () => {
    expect(await reach("http://door.test/in/oliced")).toBe(403);
    expect(await reach("http://door.test/in/oliced", from("127.0.0.2"))).toBe("api");
  });

  test("one that cannot be made", async () => {
    expect(await reach("http://door.test/in/artly")).toBe(503);
  });

  test.each(["door", "query"])("and a group cannot make a path climb, on %s", async (host) => {
    expect(await reach(`http://${host}.test/cutx`)).toBe("web");
    expect(await reach(`http://${host}.test/cut../password`)).toBe(403);
  });
});

test.each([
  ["/v1/a/b", "web /hidden"],
  ["/v1/a%2Fb", 400],
  ["/v1%2Fa/b", 400],
  ["/v1/group%2Fproject", "web /group%2Fproject"],
  ["/gate%2Fx", "api /gate%2Fx"],
  ["/gate;a/x", "api /gate;a/x"],
  ["/away%2Fx", 302],
  ["/gate%2Fy", "web /gate%2Fy"],
])("no spelling gets past a snippet that takes a path elsewhere: %s", async (path, expected) => {
  const { status, headers, received } = await send(`http://hides.test${path}`);
  expect(status === 200 ? `${headers["x-backend"]} ${received.url}` : status).toBe(expected);
});

describe("allow and deny", () => {
  test.each(["/metrics", "//metrics", "/%6Detrics", "/metrics;a", "/x/../metrics", "/metrics%3Fa"])(
    "close %s",
    async (path) => {
      expect(await reach(`http://spelled.test${path}`)).toBe(403);
    },
  );

  test("a location that answers takes an escaped slash too", async () => {
    expect([await reach("http://spelled.test/a%2Fb"), await reach("http://spelled.test/a%2Fc")]).toEqual([404, "web"]);
  });

  test("reach as far as nginx's prefix of characters", async () => {
    expect([await reach("http://chars.test/admin.php"), await reach("http://chars.test/a")]).toEqual([403, "web"]);
  });

  const outcomes = (host: string) =>
    Promise.all(
      [{}, SIGNED_IN, from("127.0.0.2"), from("127.0.0.2", SIGNED_IN.headers)].map((options) =>
        reach(`http://${host}.test/`, options),
      ),
    );

  test("apply beside a password, and return comes before both", async () => {
    expect(await outcomes("both")).toEqual([403, 403, 401, "web"]);
    expect(await reach("http://both.test/up")).toBe(204);
  });

  test.each(["either", "inherits"])("are one way in with satisfy any, on %s", async (host) => {
    expect(await outcomes(host)).toEqual([401, "web", "web", "web"]);
  });
});

test("a canary gets the path that its main Ingress's snippet makes", async () => {
  const { headers, received } = await send("http://main.test/old/a", { headers: { "x-canary": "always" } });
  expect([headers["x-backend"], received.url]).toEqual(["api", "/new/a"]);
});

test("a header has the variables as the request leaves them", async () => {
  const { headers, received } = await send("http://headed.test/u/ann/x?b");
  expect(received).toMatchObject({ url: "/user?a&b", headers: { "x-kind": "ann", "x-was": "/u/ann/x?b" } });
  expect(headers["x-kind"]).toBe("ann /user");
  expect((await send("http://headed.test/x")).headers["x-kind"]).toBe("plain /x");
});

test("a snippet's groups and those of x-forwarded-prefix reach one backend", async () => {
  const { received } = await send("http://grouped.test/shop/cart?a=xy");
  expect(received).toMatchObject({ url: "/cart?a=xy", headers: { "x-forwarded-prefix": "/shop", "x-rest": "y" } });
});
