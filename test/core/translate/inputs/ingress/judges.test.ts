import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { grant, translated } from "../../../../support/fixtures.ts";
import { PATIENCE } from "../../../../support/pod.ts";
import { policy } from "../../../../support/policies.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { backend, classWithIngress, ingress, inNamespace, OWN_PROXY, rule, secret, told } from "./fixtures.ts";
import { startJudge } from "./judge.ts";

// `web` answers 200 for any path, so it would let everybody in if it were ever taken for the judge.
const [web] = await backends("web");
const { judge, asked } = await startJudge();
const OWN_HOST = "https://$host/oauth2/auth";
const guarded = (name: string, url = OWN_HOST, { nginx = {}, ...rest } = {}) =>
  ingress(name, { nginx: { "auth-url": url, ...nginx }, ...rest });
const serving = (name: string, rest = {}) =>
  ingress(`${name}-judge`, { host: `${name}.test`, paths: { "/oauth2": "judge" }, ...rest });
const intruding = (name: string, rest = {}) =>
  ingress(`${name}-intruder`, {
    host: `${name}.test`,
    namespace: "team",
    year: 2021,
    paths: { "Exact /oauth2/auth": "web" },
    ...rest,
  });
const SERVICES = [web, judge].flatMap((each) =>
  ["shop", "team", "granting", "central"].map((namespace) => inNamespace(namespace, each)),
);
const NO_BOTS = "if ($http_user_agent ~* bot) { return 403; }";
const JWT = { jwt: { providers: [{ name: "a", issuer: "a", keys: { url: "http://web.shop.svc:8080/" } }] } };

/** Where DNS would lead. */
const addresses = { "sso.example": judge.spec.clusterIP };

const { translation, send, reach } = await serve(
  [
    ...SERVICES,
    ...classWithIngress({ authHosts: ["judge.central.svc", "sso.example:8080", "loop.test"] }),
    grant("granting", "Ingress", { kind: "Service", name: "judge" }),
    grant("team", "Ingress", { kind: "Service", name: "web" }),
    secret("users", { auth: "ann:{PLAIN}secret" }),

    guarded("short", "http://judge.shop:8080/"),
    guarded("granted", "http://judge.granting.svc:8080/"),
    guarded("granted-short", "http://judge.granting:8080"),
    guarded("listed", "http://judge.central.svc.cluster.local.:8080/"),
    guarded("outside", "http://sso.example:8080/"),
    guarded("ungranted", "http://judge.team.svc.cluster.local:8080/"),
    guarded("unlisted", "https://elsewhere.example.com/"),
    guarded("other-port", "http://sso.example:9090/"),
    guarded("by-header", "http://$http_x_judge/"),

    ...[guarded("own"), serving("own")],
    guarded("named", "https://own.test/oauth2/auth?to=$host"),
    ...[guarded("central"), serving("central", { namespace: "central" }), intruding("central", { year: 2010 })],
    guarded("rewritten"),
    serving("rewritten", {
      paths: { "ImplementationSpecific /oauth2/(.*)": "judge" },
      nginx: { "rewrite-target": "/v1/$1", "upstream-vhost": "inner.test" },
    }),
    ...[guarded("canaried"), serving("canaried")],
    ingress("canary", {
      host: "canaried.test",
      paths: { "/oauth2": "web" },
      nginx: { canary: "true", "canary-by-header": "x-try", "canary-weight": "40" },
    }),
    guarded("any", OWN_HOST, { nginx: { satisfy: "any", "allowlist-source-range": "127.0.0.2" } }),
    serving("any"),

    guarded("wild", OWN_HOST, { host: "*.wild.test" }),
    serving("wild", { host: "*.wild.test" }),
    intruding("wild", { host: "evil.wild.test" }),
    guarded("wild-suffix", "https://auth.$host/", { host: "*.suffix.test" }),
    ...[guarded("intruded"), serving("intruded"), intruding("intruded")],
    ...[guarded("captured"), intruding("captured")],
    ...[guarded("beside", OWN_HOST, { paths: { "/admin": "web" } }), ingress("public", { host: "beside.test" })],
    intruding("beside"),
    ...[guarded("squatted", "https://sso.squat.test/oauth2/auth"), intruding("sso.squat")],
    ...[guarded("under-wild", "https://sso.apps.test/check"), ingress("apps", { host: "*.apps.test" })],

    guarded("loop"),
    guarded("pair", OWN_HOST, { paths: { "/": "web", "/oauth2": "judge" } }),
    ...[guarded("ping", "http://pong.test/"), guarded("pong", "http://ping.test/")],
    ...[guarded("half", OWN_HOST, { rules: [rule("half.test"), rule("other-half.test")] }), serving("half")],
    guarded("alone", OWN_HOST, { paths: { "/app": "web" } }),
    ...[guarded("refused"), serving("refused", { nginx: { "allowlist-source-range": "office" } })],

    guarded("snipped", OWN_HOST, { nginx: { "server-snippet": `${NO_BOTS} location ~ /\\.git { deny all; }` } }),
    serving("snipped"),
    ...[guarded("choosy"), serving("choosy", { nginx: { "configuration-snippet": NO_BOTS } })],
    guarded("walled"),
    serving("walled", { nginx: { "configuration-snippet": "allow 127.0.0.2; deny all;" } }),
    ...[guarded("hidden"), serving("hidden", { nginx: { "server-snippet": "location = /oauth2/auth { deny all; }" } })],
    guarded("either", OWN_HOST, { nginx: { satisfy: "any", "configuration-snippet": "allow 127.0.0.2; deny all;" } }),
    serving("either"),
    ...[guarded("fenced"), serving("fenced", { nginx: { "allowlist-source-range": "127.0.0.2" } })],
    ...[guarded("locked"), serving("locked", { nginx: { "auth-type": "basic", "auth-secret": "users" } })],
    ...[guarded("tokens"), serving("tokens"), policy("tokens-judge", "Ingress/tokens-judge", JWT)],
  ],
  { ...OWN_PROXY, lookUp: (name: string) => addresses[name] && [addresses[name]] },
);

const outcomes = (url: string, { headers = {}, ...options } = {}) =>
  Promise.all(
    [200, 401].map((status) => reach(`http://${url}`, { ...options, headers: { ...headers, "x-verdict": status } })),
  );

test.each([
  "short",
  "granted",
  "granted-short",
  "listed",
  "outside",
  "own",
  "named",
  "central",
  "rewritten",
  "intruded",
  "snipped",
])("the judge of %s decides", async (name) => {
  await expect.poll(() => outcomes(`${name}.test/`), PATIENCE).toEqual(["web", 401]);
  expect(told(translation, name)).toEqual([]);
});

test.each([
  ["ungranted", /Add judge.team.svc to spec.ingress.authHosts .* or apply \{.*kind: ReferenceGrant/],
  ["unlisted", /add it to spec.ingress.authHosts/],
  ["other-port", /add it to spec.ingress.authHosts/],
  ["by-header", /no variable but \$host/],
  ["captured", /Ingress\/team\/captured-intruder, of another namespace, .* add web.team.svc to/],
  ["beside", /of another namespace/],
  ["squatted", /of another namespace/],
  ["under-wild", /No rule of this proxy serves sso.apps.test/],
  ["choosy", /treats some requests for choosy.test\/oauth2\/auth apart/],
  ["tokens", /behind a guard \(jwt\)/],
])("%s is closed, and told why", async (name, why) => {
  expect(await outcomes(`${name}.test/admin`)).toEqual([503, 503]);
  expect(told(translation, name)).toEqual([expect.stringMatching(why)]);
  expect(told(translation, name)[0]).toMatch(/^NotServed: .*auth-url cannot be honoured/);
});

test("the ReferenceGrant that a refusal prints lifts it", () => {
  const printed = parse(told(translation, "ungranted")[0].split(" or apply ")[1]);
  const again = translated([...SERVICES, printed, guarded("it", "http://judge.team.svc.cluster.local:8080/")]);
  expect(told(again, "it")).toEqual([]);
});

describe("a judge that the proxy serves", () => {
  test("gets what its rule's backend would get", async () => {
    await send("http://named.test/a");
    expect(asked.at(-1)).toMatchObject({
      url: "/oauth2/auth?to=named.test",
      headers: {
        host: "own.test",
        "x-forwarded-host": "own.test",
        "x-forwarded-proto": "https",
        "x-forwarded-port": "443",
        "x-original-url": "http://named.test/a",
      },
    });
    await send("http://rewritten.test/");
    expect(asked.at(-1)).toMatchObject({ url: "/v1/auth", headers: { host: "inner.test" } });
  });

  test("is not chosen by the Host of a wildcard rule, nor by a canary's header", async () => {
    expect(await outcomes("evil.wild.test/")).toEqual(["web", 401]);
    expect(asked.at(-1).headers.host).toBe("evil.wild.test");
    expect(await outcomes("canaried.test/", { headers: { "x-try": "always" } })).toEqual(["web", 401]);
    expect(await outcomes("a.suffix.test/")).toEqual([503, 503]);
  });

  test("nor by the Host of a rule for any host", async () => {
    const objects = [guarded("all", OWN_HOST, { host: "" }), serving("all", { host: "" }), intruding("evil")];
    const { reach } = await serve([...SERVICES, ...objects], { ...OWN_PROXY, until: onTestFinished });
    const status = (verdict: number) => reach("http://evil.test/", { headers: { "x-verdict": verdict } });
    expect([await status(200), await status(401)]).toEqual(["web", 401]);
  });

  test.each(["any", "either"])("can be one of several ways in, on %s", async (name) => {
    expect(await outcomes(`${name}.test/`)).toEqual(["web", 401]);
    expect(await outcomes(`${name}.test/`, { localAddress: "127.0.0.2" })).toEqual(["web", "web"]);
  });

  test.each(["fenced", "walled"])("stays behind the address list of its own rule, on %s", async (name) => {
    expect(await outcomes(`${name}.test/`)).toEqual([403, 403]);
    expect(await outcomes(`${name}.test/`, { localAddress: "127.0.0.2" })).toEqual(["web", 401]);
  });

  test("stays behind its own rule's password", async () => {
    expect(await outcomes("locked.test/")).toEqual([401, 401]);
    const headers = { authorization: `Basic ${btoa("ann:secret")}` };
    expect(await outcomes("locked.test/", { headers })).toEqual(["web", 401]);
    expect(asked.at(-1).headers.authorization).toBeUndefined();
  });

  test.each([
    ["loop", "falls under the rules that it guards"],
    ["pair", "falls under the rules that it guards"],
    ["ping", "asks a judge itself"],
    ["alone", "No rule serves alone.test/oauth2/auth"],
    ["refused", "to no backend"],
    ["hidden", "to no backend"],
  ])("that %s lacks is not replaced, and nobody gets in", async (name, why) => {
    const before = asked.length;
    expect(await outcomes(`${name}.test/app`)).toEqual([500, 500]);
    expect(await reach(`http://${name}.test/oauth2/auth`)).toBeGreaterThanOrEqual(403);
    expect(asked.length).toBe(before);
    expect(told(translation, name)).toEqual([expect.stringMatching(`^JudgeNotServed: .*${why}`)]);
    expect(translation.diagnostics.find(({ object }) => object.name === name).severity).toBe("error");
  });

  test("is sought through DNS, with a warning, if no rule has its path and the class lists its host", () => {
    expect(told(translation, "alone")[0]).toContain("add alone.test to spec.ingress.authHosts");
    const it = guarded("it", OWN_HOST, { paths: { "/app": "web" } });
    const listed = translated([...SERVICES, ...classWithIngress({ authHosts: ["it.test"] }), it]);
    expect(told(listed, "it")).toEqual([expect.stringMatching(/^JudgeElsewhere: .*it.test\/oauth2\/auth/)]);
  });

  test("that one host lacks closes only that host", async () => {
    expect([await outcomes("half.test/"), await outcomes("other-half.test/")]).toEqual([
      ["web", 401],
      [500, 500],
    ]);
    expect(told(translation, "half")).toEqual([
      expect.stringMatching(/^RuleClosed: A rule for other-half.test is not/),
    ]);
  });

  test.each([
    ["a default backend", { rules: [rule("a.test")], defaultBackend: backend("web") }],
    ["the / of a rule for any host", { host: "" }],
    ["the / of a wildcard", { host: "*.test" }],
  ])("is never %s", (_name, rest) => {
    const objects = [guarded("it", OWN_HOST, { paths: { "/app": "web" } }), ingress("rest", rest)];
    expect(told(translated([...SERVICES, ...objects]), "it")).toEqual([
      expect.stringMatching(/^NotServed: .*Only a default/),
    ]);
  });

  test.each([
    ["an Ingress's", {}, [ingress("rest", { host: "" })]],
    ["the class's", { defaultBackend: { namespace: "shop", name: "web" } }, []],
  ])("is not %s fallback by way of DNS either", (_name, settings, others) => {
    const it = guarded("it", "https://it.test/oauth2/auth", { paths: { "/app": "web" } });
    const objects = [...SERVICES, ...classWithIngress({ authHosts: ["it.test"], ...settings }), it, ...others];
    expect(told(translated(objects), "it")).toEqual([expect.stringMatching(/^NotServed: .*Only a default/)]);
  });
});

test("a question that DNS leads back to a proxy is not passed on for ever", async () => {
  const again = (headers = {}) => reach("http://outside.test/", { headers });
  expect(await again()).toBe("web");
  const marks = [];
  for (let mark = asked.at(-1).headers["x-wakegate-judges"]; marks.length < 9; ) {
    marks.push(mark);
    if ((await again({ "x-wakegate-judges": mark })) !== "web") break;
    mark = asked.at(-1).headers["x-wakegate-judges"];
  }
  expect(marks).toEqual(["1", "2", "3"]);
});
