import { describe, expect, test } from "vitest";
import { loopbackAddress } from "../../../../support/backends.ts";
import { endpointSlice, service, translated } from "../../../../support/fixtures.ts";
import { PATIENCE } from "../../../../support/pod.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { backend, canary, ingress, ingressClass, noted, OWN_PROXY, rule, told } from "./fixtures.ts";

const services = await backends("web", "next", "other");
const nextAddress = services[1].spec.clusterIP;
const podAt = (address: string, ready: boolean) => [{ addresses: [address], conditions: { ready } }];

const pair = (name: string, nginx: object, rest = {}) => [ingress(name), canary(name, nginx, rest)];
const ALL = { "canary-weight": "100" };
const BY_HEADER = { "canary-by-header": "x-try" };
const ASKING = { headers: { "x-try": "always" } };
const EVERY_WAY = { ...ALL, ...BY_HEADER };

const objects = [
  ingressClass(),
  ...services,
  service("unready", { clusterIP: nextAddress, selector: { app: "next" } }),
  endpointSlice("unready", "unready", [{ port: 8080 }], podAt(nextAddress, false)),
  service("gone", { clusterIP: loopbackAddress() }),
  endpointSlice("gone", "gone", [{ port: 8080 }], podAt(loopbackAddress(), true)),

  ...pair("extra", BY_HEADER, { paths: { "/": "next", "/reports": "next" } }),
  ...pair("alone", EVERY_WAY, { paths: { "/reports": "next" } }),
  ...pair("exact", EVERY_WAY, { paths: { "Exact /": "next" } }),
  ...pair("specific", ALL, { paths: { "ImplementationSpecific /": "next" } }),
  ingress("wild", { host: "*.wild.test" }),
  canary("a.wild", EVERY_WAY, { paths: { "/reports": "next" } }),
  ingress("sibling", { paths: { "/": "web", "/reports": "web" } }),
  canary("sibling", ALL),
  ...pair("missing", EVERY_WAY, { paths: { "/": "absent" } }),
  ...pair("portless", EVERY_WAY, { paths: { "/": "next:absent" } }),
  ...pair("unready", EVERY_WAY, { paths: { "/": "unready" } }),
  ...pair("gone", EVERY_WAY, { paths: { "/": "gone" } }),
  ingress("paged", { nginx: { "default-backend": "other" } }),
  canary("paged", ALL, { paths: { "/": "gone" } }),
  ...pair("older", BY_HEADER, { year: 2010 }),
  ...pair(
    "guarded",
    { ...EVERY_WAY, "denylist-source-range": "10.0.0.0/8" },
    { paths: { "/": "next", "/reports": "next" } },
  ),
  ...pair("unsure", { ...EVERY_WAY, canary: "yes" }, { paths: { "/": "next", "/reports": "next" }, year: 2010 }),
  ...pair(
    "unsure-guard",
    { ...ALL, canary: "yes", "allowlist-source-range": "10.0.0.0/8" },
    { paths: { "/admin": "next" } },
  ),
  ...pair("percent", { "canary-weight": "100%" }),
  ...pair("negative", { "canary-weight": "-1" }),
  ...pair("no-total", { ...ALL, "canary-weight-total": "1,000" }),
  ...pair("small-total", { "canary-weight": "2", "canary-weight-total": "2" }),
  ...pair("over", { "canary-weight": "150" }),
  ...pair("pattern", { ...EVERY_WAY, "canary-by-header-pattern": "(" }),
  ...pair("underscore", { "canary-by-header": "X_Try" }),
  ...pair("cookie", { "canary-by-cookie": "Try" }),
  ...pair("twice", BY_HEADER),
  ingress("twice-again", {
    host: "twice.test",
    paths: { "/": "other" },
    year: 2021,
    nginx: { canary: "true", ...ALL },
  }),
  ingress("inherits", { nginx: { "upstream-vhost": "main.internal" } }),
  canary("inherits", { ...ALL, "upstream-vhost": "canary.internal", affinity: "cookie", "load-balance": "ewma" }),
  ingress("aliased", { nginx: { "server-alias": "alias.test" } }),
  canary("aliased", ALL),
  ingress("default", { rules: [], defaultBackend: backend("web") }),
  canary("default", BY_HEADER, { rules: [], defaultBackend: backend("next"), year: 2010 }),
];
const { translation, send, reach, spread } = await serve(objects, OWN_PROXY);

describe("a canary takes none of production's requests", () => {
  test.each([
    ["alone", /^NotServed: .*host, path and path type of spec.rules\[0\].http.paths\[0\]/],
    ["exact", /^NotServed: .*host, path and path type/],
    ["a.wild", /^NotServed: .*host, path and path type/],
    ["missing", /^BackendNotFound: /],
    ["portless", /^BackendNotFound: /],
    ["guarded", /^NotServed: .*denylist-source-range/],
    ["unsure", /^NotServed: .*"yes" is not true or false/],
    ["percent", /canary-weight is ignored/],
    ["negative", /canary-weight is ignored/],
    ["no-total", /canary-weight-total cannot be read/],
  ])("as %s", async (name, why) => {
    for (const path of ["/", "/reports"]) expect(await reach(`http://${name}.test${path}`, ASKING)).toBe("web");
    expect(told(translation, `${name}-canary`)).toContainEqual(expect.stringMatching(why));
  });

  test("with a path that the main Ingress lacks, which leaves its other paths alone", async () => {
    expect(await reach("http://extra.test/reports")).toBe("web");
    expect(await reach("http://extra.test/", ASKING)).toBe("next");
    expect(told(translation, "extra-canary")).toEqual([expect.stringMatching(/^AnnotationIgnored: .*paths\[1\]/)]);
  });

  test("from another rule for the same Service", async () => {
    expect([await reach("http://sibling.test/"), await reach("http://sibling.test/reports")]).toEqual(["next", "web"]);
  });

  test("while it has no ready pod, of which the doorbell goes on hearing", async () => {
    expect([await reach("http://unready.test/"), await reach("http://unready.test/", ASKING)]).toEqual(["web", "web"]);
    expect(noted(translation, "unready-canary")).toEqual([expect.stringContaining("has no ready pod")]);
    expect(translation.labelled).toContainEqual(expect.objectContaining({ name: "unready" }));
  });

  test.each(["gone", "paged"])("of %s, when its pods have gone and no pass has told the proxy", async (name) => {
    await expect.poll(() => spread(`http://${name}.test/`, 5), PATIENCE).toEqual({ web: 5 });
  });

  test("by being older", async () => {
    expect([await reach("http://older.test/"), await reach("http://older.test/", ASKING)]).toEqual(["web", "next"]);
  });

  test("by a pattern that cannot be read", async () => {
    expect([await reach("http://pattern.test/", ASKING), await reach("http://pattern.test/")]).toEqual(["web", "next"]);
  });

  test("by a total under 100", async () => {
    expect((await spread("http://small-total.test/", 20)).web).toBeGreaterThan(12);
  });

  test("beside an older canary", async () => {
    expect([await reach("http://twice.test/"), await reach("http://twice.test/", ASKING)]).toEqual(["web", "next"]);
    expect(told(translation, "twice-again")).toEqual([expect.stringMatching(/^Conflicted: .*older canary/)]);
  });
});

test("an Ingress that may be no canary, and guards a path, keeps that path closed", async () => {
  expect([await reach("http://unsure-guard.test/admin"), await reach("http://unsure-guard.test/")]).toEqual([
    503,
    "web",
  ]);
});

test.each([
  ["specific", {}, "next"],
  ["over", {}, "next"],
  ["alias", {}, "next"],
  ["underscore", { "x-try": "always" }, "next"],
  ["cookie", { cookie: "a=\xff; TRY=always; b=c" }, "next"],
  ["cookie", { cookie: "Try=never; Try=always" }, "web"],
  ["cookie", { cookie: "Try=Always" }, "web"],
])("%s with %j reaches %s", async (name, headers, outcome) => {
  expect(await reach(`http://${name}.test/`, { headers })).toBe(outcome);
});

test("a canary has the main Ingress's annotations, and its own that differ give a note", async () => {
  const { headers, received } = await send("http://inherits.test/");
  expect([headers["x-backend"], received.headers.host, headers["set-cookie"]]).toEqual([
    "next",
    "main.internal",
    undefined,
  ]);
  expect(told(translation, "inherits-canary")).toEqual([]);
  expect(noted(translation, "inherits-canary")).toEqual(
    ["affinity", "upstream-vhost"].map((name) => expect.stringContaining(`/${name} has no effect`)),
  );
});

describe("a canary's default backend", () => {
  test("joins the class's", async () => {
    expect([await reach("http://any.test/"), await reach("http://any.test/", ASKING)]).toEqual(["web", "next"]);
  });

  test.each([
    ["there is none", []],
    ["it is another namespace's", [ingress("main", { namespace: "team", rules: [], defaultBackend: backend("web") })]],
    ["its Ingress has rules", [ingress("main", { rules: [rule("a.test")], defaultBackend: backend("web") })]],
  ])("serves nothing if %s", (_, others) => {
    const own = canary("own", ALL, { rules: [], defaultBackend: backend("next") });
    const result = translated([ingressClass(), ...services, ...others, own]);
    expect(told(result, "own-canary")).toEqual([expect.stringMatching(/^NotServed: .*spec.defaultBackend/)]);
    expect(JSON.stringify(result.proxies.map(({ envoy }) => envoy))).not.toContain("shop/next");
  });
});

test("the order of the objects changes nothing", () => {
  expect(translated(objects.toReversed())).toEqual(translation);
});
