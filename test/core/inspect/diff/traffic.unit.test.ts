import { X509Certificate } from "node:crypto";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readObjects } from "../../../../cli/input/read-objects.ts";
import { DEFAULT_SETTINGS } from "../../../../core/common/settings.ts";
import { diffFiles } from "../../../../core/inspect/diff/diff.ts";
import { compareTraffic } from "../../../../core/traffic/compare.ts";
import { trafficChangeSchema, trafficTableSchema } from "../../../../core/traffic/schema.ts";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import {
  createdIn,
  filters,
  gateway,
  HTTP,
  https,
  passthrough,
  regexPath,
  requestHeaders,
  route,
  service,
  site,
  streamRoute,
  to,
} from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { SEED } from "../../../support/soak.ts";
import { tableOf } from "../../traffic/tables.ts";
import { classWith } from "../../translate/proxy/world.ts";

const SERVICES = ["web", "cart-v1", "cart-v2"].map((name) => service(name));
const EDGE = gateway();
const [first, second] = await Promise.all([keyPair("shop.test"), keyPair("shop.test")]);

const changes = (before, after, common = [EDGE]) =>
  compareTraffic(...[before, after].map((objects) => tableOf([...common, ...SERVICES, ...objects])));
const sentences = (...sides) => changes(...sides).map(({ text }) => text);
const onHost = (host, name, rules, metadata = {}) => route(name, { hostnames: [host], rules }, metadata);
const split = (weights) =>
  site("shop", { backendRefs: Object.entries(weights).map(([name, weight]) => ({ name, port: 8080, weight })) });

describe("requests", () => {
  test("a path moves to another backend", () => {
    const [change, ...others] = changes([site("shop", to("cart-v1", "/cart"))], [site("shop", to("cart-v2", "/cart"))]);
    expect([trafficChangeSchema.parse(change), ...others]).toEqual([
      {
        kind: "moved",
        scope: "rule",
        gateway: "Gateway/shop/edge",
        ports: [80],
        host: "shop.test",
        source: "HTTPRoute/shop/shop",
        before: "shop/cart-v1:8080",
        after: "shop/cart-v2:8080",
        text: "shop.test/cart moves from shop/cart-v1:8080 to shop/cart-v2:8080",
      },
    ]);
  });

  test.each([
    ["a new host", [], [site("shop", to("web"))], ["shop.test is a new host", "shop.test/ now goes to shop/web:8080"]],
    [
      "a lost host",
      [site("shop", to("web"))],
      [],
      ["shop.test has no route of its own any more", "shop.test/ now gets 404; it went to shop/web:8080"],
    ],
    [
      "a removed rule, whose requests fall to a shorter prefix",
      [site("shop", to("web"), to("cart-v1", "/cart/items"), to("cart-v2", "/car"))],
      [site("shop", to("web"), to("cart-v2", "/car"))],
      [
        "shop.test/cart/items moves from shop/cart-v1:8080 to shop/web:8080: it falls to shop.test/ of HTTPRoute/shop/shop",
      ],
    ],
    [
      "a removed host, whose requests fall to a wildcard",
      [site("shop", to("cart-v1")), onHost("*.test", "any", [to("web")])],
      [onHost("*.test", "any", [to("web")])],
      [
        "shop.test has no route of its own any more",
        "shop.test/ moves from shop/cart-v1:8080 to shop/web:8080: it falls to *.test/ of HTTPRoute/shop/any",
      ],
    ],
    [
      "a new host that takes requests from a wildcard's rule",
      [onHost("*.test", "any", [to("cart-v1", "/cart")])],
      [onHost("*.test", "any", [to("cart-v1", "/cart")]), site("shop", to("web"))],
      [
        "shop.test is a new host",
        "shop.test/ now goes to shop/web:8080",
        "shop.test/cart moves from shop/cart-v1:8080 to shop/web:8080",
      ],
    ],
    [
      "a rule for a header, which takes part of a path",
      [site("shop", to("cart-v1"))],
      [site("shop", to("cart-v1"), to("cart-v2", { method: "GET", headers: [{ name: "X-Beta", value: "1" }] }))],
      ["shop.test/ (header x-beta=1, method GET) moves from shop/cart-v1:8080 to shop/cart-v2:8080"],
    ],
    [
      "an exact path that falls to a pattern",
      [site("shop", to("web", regexPath("/c[a-z]+")), to("cart-v1", { path: { type: "Exact", value: "/cart" } }))],
      [site("shop", to("web", regexPath("/c[a-z]+")))],
      [
        "shop.test/cart (exactly) moves from shop/cart-v1:8080 to shop/web:8080: it falls to shop.test ~ /c[a-z]+ of HTTPRoute/shop/shop",
      ],
    ],
    [
      "new weights",
      [split({ "cart-v1": 1, "cart-v2": 0 })],
      [split({ "cart-v1": 9, "cart-v2": 1 })],
      ["shop.test/ moves from shop/cart-v1:8080 to shop/cart-v1:8080 (90%) + shop/cart-v2:8080 (10%)"],
    ],
    [
      "a backend that does not exist",
      [site("shop", to("web"))],
      [site("shop", to("wbe"))],
      ["shop.test/ moves from shop/web:8080 to a 500 response"],
    ],
    [
      "a policy",
      [site("shop", to("web"))],
      [site("shop", to("web")), policy("small", "shop", { maxRequestBodyBytes: 1024 })],
      ["shop.test/ gains body limit: 1024 bytes"],
    ],
    ["equal shares in other numbers", [split({ web: 1, "cart-v1": 1 })], [split({ "cart-v1": 50, web: 50 })], []],
    ["a renamed route", [onHost("shop.test", "a", [to("web")])], [onHost("shop.test", "b", [to("web")])], []],
    ["a rule that repeats a wider one", [site("shop", to("web"))], [site("shop", to("web"), to("web", "/a"))], []],
  ])("%s", (_name, before, after, expected) => {
    expect(sentences(before, after)).toEqual(expected);
  });

  test("a rule without a backend has none of a backend's settings", () => {
    const rewrite = {
      type: "URLRewrite",
      urlRewrite: { hostname: "inner.test", path: { type: "ReplaceFullPath", replaceFullPath: "/x" } },
    };
    const [before, after] = ["web", "wbe"].map((name) => site("shop", to(name, "/", filters(rewrite))));
    expect(sentences([before], [after])).toEqual(["shop.test/ moves from shop/web:8080 to a 500 response"]);
    expect(sentences([after], [before])[0]).toContain("with host rewrite: inner.test; path rewrite: path to /x");
  });

  test("a route is shadowed by an older one, and serves once that goes", () => {
    const older = onHost("shop.test", "old", [to("cart-v1", "/cart")], createdIn(2020));
    const newer = onHost("shop.test", "new", [to("cart-v2", "/cart")], createdIn(2024));
    expect(sentences([older], [older, newer])).toEqual([
      "HTTPRoute/shop/new is now shadowed on shop.test/cart by HTTPRoute/shop/old",
    ]);
    expect(sentences([older, newer], [newer])).toEqual([
      "shop.test/cart moves from shop/cart-v1:8080 to shop/cart-v2:8080",
      "HTTPRoute/shop/new is no longer shadowed on shop.test/cart by HTTPRoute/shop/old",
    ]);
  });

  test("a pattern that takes all of a prefix shadows it", () => {
    const cart = site("shop", to("cart-v1", "/api/cart"));
    expect(sentences([cart], [cart, onHost("shop.test", "api", [to("web", regexPath("/api/.*"))])])).toEqual([
      "shop.test/api/cart moves from shop/cart-v1:8080 to shop/web:8080",
      "shop.test ~ /api/.* now goes to shop/web:8080",
      "HTTPRoute/shop/shop is now shadowed on shop.test/api/cart by HTTPRoute/shop/api",
    ]);
  });

  test("a new listener without routes takes its host from a wider one", () => {
    const any = route("any", { parentRefs: [{ name: "edge", sectionName: "http" }], rules: [to("web")] });
    const narrow = { ...HTTP, name: "shop", hostname: "shop.test" };
    expect(sentences([EDGE], [gateway([HTTP, narrow])], [any])).toEqual([
      "HTTP port 80 for shop.test opens",
      "shop.test/ now gets 404; it went to shop/web:8080",
    ]);
  });

  test("a change on every port is told once, and one on a single port names it", () => {
    const common = [gateway([HTTP, https("tls", undefined)]), tlsSecret("tls", first)];
    const [before, after] = [site("shop", to("cart-v1")), site("shop", to("cart-v2"))];
    expect(changes([before], [after], common)).toMatchObject([{ kind: "moved", ports: [80, 443] }]);
    const secureOnly = { ...before, spec: { ...before.spec, parentRefs: [{ name: "edge", sectionName: "tls" }] } };
    expect(sentences([before], [secureOnly], common)).toContain(
      "shop.test/ now gets 404; it went to shop/cart-v1:8080 (port 80)",
    );
  });
});

test.each([
  ["TCPRoute", { name: "in", port: 5432, protocol: "TCP" }, {}, "TCP port 5432"],
  ["UDPRoute", { name: "in", port: 53, protocol: "UDP" }, {}, "UDP port 53"],
  ["TLSRoute", passthrough("in", undefined), { hostnames: ["db.test"] }, "TLS port 443 for db.test"],
])("a %s moves, and goes", (kind, listener, spec, name) => {
  const ports = [{ port: 8080, protocol: kind === "UDPRoute" ? "UDP" : "TCP" }];
  const common = [gateway([listener]), service("a", { ports }), service("b", { ports })];
  const [a, b] = ["a", "b"].map((backend) => streamRoute(kind, "db", "in", { [backend]: 1 }, spec));
  expect(sentences([a], [b], common)).toEqual([`${name} moves from shop/a:8080 to shop/b:8080`]);
  expect(sentences([a], [], common).at(-1)).toBe(`${name} is no longer served; it went to shop/a:8080`);
});

describe("secrets", () => {
  const annotations = {
    "nginx.ingress.kubernetes.io/auth-type": "basic",
    "nginx.ingress.kubernetes.io/auth-secret": "users",
  };
  const backend = { service: { name: "web", port: { number: 8080 } } };
  const ingress = (metadata) => ({
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { namespace: "shop", name: "admin", ...metadata },
    spec: {
      ingressClassName: "wakegate",
      rules: [{ host: "admin.test", http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }],
    },
  });
  const users = (hash) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: "shop", name: "users" },
    data: { auth: btoa(`ann:{SHA}${hash.repeat(27)}=`) },
  });
  const bearer = (value) =>
    site("shop", to("web", "/", filters(requestHeaders({ set: [{ name: "Authorization", value }] }))));

  test("a rotated certificate shows by its fingerprint", () => {
    const [a, b] = [first, second].map(({ chain }) =>
      new X509Certificate(chain).fingerprint256.replaceAll(":", "").toLowerCase().slice(0, 16),
    );
    expect(
      sentences([tlsSecret("tls", first)], [tlsSecret("tls", second)], [gateway([https("tls", undefined)])]),
    ).toEqual([`HTTPS port 443 changes certificate from "shop/tls sha256:${a}" to "shop/tls sha256:${b}"`]);
  });

  test("a guard that goes, a new password and a new token all show", () => {
    expect(sentences([ingress({ annotations })], [ingress()], [users("a")])).toEqual([
      "admin.test/ loses access: basic authentication of 1 user",
      // The defaults of nginx go with the last of its annotations.
      "admin.test/ loses body limit: 1048576 bytes",
      "admin.test/ loses request headers: remove authorization",
      "admin.test/ loses timeouts: idle 60000 ms",
    ]);
    expect(sentences([users("a")], [users("b")], [ingress({ annotations })])).toEqual([
      "admin.test/ changes access in a part that is not shown: basic authentication of 1 user",
    ]);
    expect(sentences([bearer("one")], [bearer("two")])).toEqual([
      "shop.test/ changes request headers in a part that is not shown: set Authorization=[redacted]",
    ]);
  });

  const setting = (value, verb = "set") =>
    site("shop", to("web", "/", filters(requestHeaders({ [verb]: [{ name: "X-Origin-Verify", value }] }))));
  const nginx = (all) =>
    ingress({
      annotations: Object.fromEntries(
        Object.entries(all).map(([key, text]) => [`nginx.ingress.kubernetes.io/${key}`, text]),
      ),
    });
  const signIn = (url) => nginx({ "auth-url": "http://web.shop.svc:8080/check", "auth-signin": url });
  const matching = (match) => site("shop", to("web", match));
  const namespace = (name, uid) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, uid } });
  const offline = (before, after) => diffFiles({ settings: DEFAULT_SETTINGS, now: Date.now }, before, after);

  test.each([
    ["a header that is set", setting],
    ["a header that is added", (value) => setting(value, "add")],
    ["a sign-in URL's query", (value) => signIn(`https://login.test/start?client=${value}`)],
    ["a matched cookie", (value) => matching({ headers: [{ name: "Cookie", value }] })],
    ["a password", (value) => [ingress({ annotations }), users(value.at(-1))]],
  ])("%s changes unseen, under a digest that only the cluster can make", async (_name, make) => {
    const objects = (value, uid) =>
      [namespace("default", "stored"), namespace("kube-public", uid), EDGE, ...SERVICES, make(value)].flat();
    const digests = (uid) => JSON.stringify(tableOf(objects("hush1", uid))).match(/(?<=",")[\da-f]{8}(?="\])/g);
    const [stored, guessed] = [digests("in-the-cluster"), digests(undefined)];
    expect(stored).toEqual(digests("in-the-cluster"));
    expect(stored.filter((each) => guessed.includes(each))).toEqual([]);

    const result = await offline(objects("hush1", "exported"), objects("hush2"));
    expect(result.traffic).not.toEqual([]);
    expect(JSON.stringify([result, tableOf(objects("hush1", "in-the-cluster"))])).not.toMatch(/hush|in-the-cluster/);
    for (const each of guessed) expect(JSON.stringify(result)).not.toContain(each);
    expect((await offline(objects("hush1", "exported"), objects("hush1"))).differs).toBe(false);
  });

  const broken = (name) => [{ name, type: "RegularExpression", value: "(hush" }];
  test.each([
    ["a header's pattern", matching({ headers: broken("X-Signature") }), "for X-Signature is not usable"],
    ["a parameter's pattern", matching({ queryParams: broken("token") }), "for token is not usable"],
    [
      "a canary's pattern",
      nginx({ canary: "true", "canary-by-header": "X-Key", "canary-by-header-pattern": "(hush" }),
      "for x-key is not usable",
    ],
    ["a sign-in URL", signIn("login.test/start?client=hush"), "is neither an HTTP URL nor a path"],
  ])("the problem with %s does not quote it", async (_name, object, message) => {
    const text = JSON.stringify(await offline([EDGE, ...SERVICES], [EDGE, ...SERVICES, object]));
    expect(text).toContain(message);
    expect(text).not.toContain("hush");
  });

  test("neither a table nor a diff holds a key, a password's hash or a token", async () => {
    const objects = (pair, hash) => [
      ...SERVICES,
      gateway([https("tls", undefined)]),
      tlsSecret("tls", pair),
      ingress({ annotations }),
      users(hash),
      bearer(`token-${hash}`),
    ];
    const [before, after] = [objects(first, "a"), objects(second, "b")];
    const result = await diffFiles({ settings: DEFAULT_SETTINGS, now: Date.now }, before, after);
    const data = result.writes.filter(({ object }) => object.startsWith("Secret/")).flatMap(({ fields }) => fields);
    expect(new Set(data.flatMap(({ before, after }) => [before, after]))).toEqual(new Set(["[redacted]"]));
    const text = JSON.stringify([tableOf(before), result]);
    for (const secret of [first.key.split("\n")[1], "PRIVATE", "a".repeat(27), "token-"])
      expect(text).not.toContain(secret);
  });
});

describe("tables", () => {
  test("one covers every front end, survives JSON, and is the same in any order", async () => {
    const objects = await readObjects([new URL("../../../../examples", import.meta.url).pathname]);
    const table = tableOf(objects);
    const stored = trafficTableSchema.parse(JSON.parse(JSON.stringify(table)));
    expect(compareTraffic(stored, table)).toEqual([]);
    const kinds = compareTraffic({ gateways: [] }, stored).flatMap(({ source }) => source?.split("/")[0] ?? []);
    expect(new Set(kinds)).toEqual(new Set(["HTTPRoute", "Ingress", "StaticRoute", "Exposure"]));
    const shuffled = fc.shuffledSubarray(objects, { minLength: objects.length });
    await fc.assert(
      fc.property(shuffled, (order) => JSON.stringify(tableOf(order)) === JSON.stringify(table)),
      { seed: SEED, numRuns: 10 },
    );
  });

  test("5,000 routes take under 60 KB compressed, and one change among them is one sentence", () => {
    const routes = Array.from({ length: 5000 }, (_, n) =>
      onHost(`h${n % 2 ? n : 0}.test`, `r${n}`, [to("web", `/p${n}`)]),
    );
    const before = tableOf([EDGE, ...SERVICES, ...routes]);
    const after = tableOf([EDGE, ...SERVICES, ...routes.with(0, onHost("h0.test", "r0", [to("cart-v2", "/p0")]))]);
    expect(gzipSync(JSON.stringify(before)).length).toBeLessThan(60_000);
    expect(compareTraffic(before, after).map(({ text }) => text)).toEqual([
      "h0.test/p0 moves from shop/web:8080 to shop/cart-v2:8080",
    ]);
  });
});

test.each([
  [{ clientAddress: { header: "x-client" } }, { trustedSources: [] }, "trustedSources=none"],
  [{ tls: { minVersion: "1.2" } }, { alpn: [] }, "alpn=none"],
])("an empty list in a profile differs from its default: %j", (spec, emptied, text) => {
  const [[group, fields]] = Object.entries(spec);
  expect(sentences(classWith(spec), classWith({ [group]: { ...fields, ...emptied } }))).toEqual([
    expect.stringContaining(text),
  ]);
});
