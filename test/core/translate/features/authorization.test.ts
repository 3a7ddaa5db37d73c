import { expect, test } from "vitest";
import { gateway, site, to } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { classWith } from "../proxy/world.ts";

const corp = tokenIssuer("corp");
const jwt = { providers: [corp.provider({ claimsToHeaders: [{ claim: "sub", header: "x-user" }] })], optional: true };
const under = (name: string, authorization: object, rest: object = { jwt }) => [
  site(name, to("web")),
  policy(name, name, { authorization, ...rest }),
];
const allow = (conditions = {}) => ({ action: "Allow", ...conditions });
const deny = (conditions = {}) => ({ action: "Deny", ...conditions });
const allowing = (conditions: object) => ({ rules: [allow(conditions)] });
const denying = (conditions: object) => ({ rules: [deny(conditions)], defaultAction: "Allow" });
const claim = (name: string, ...values: string[]) => ({ claims: [{ name, values }] });
const header = (name: string, ...values: string[]) => ({ headers: [{ name, values }] });

const objects = [
  ...classWith({ clientAddress: { trustedHops: 1 } }),
  gateway(),
  ...(await backends("web")),
  ...under("nobody", {}),
  ...under("group", allowing(claim("groups", "admin", "o.s"))),
  ...under(
    "nested",
    allowing({ claims: [...claim("realm.roles", "a").claims, ...claim("https://c.test/ok", "true").claims] }),
  ),
  ...under("level", allowing(claim("level", "3"))),
  ...under("banned", denying(claim("sub", "eve"))),
  ...under("unverified", allowing(claim("sub", "ann")), {}),
  ...under("scopes", allowing({ scopes: ["cart:read", "a.b"] })),
  ...under("team", allowing(header("X-Team", "red", "b.ue"))),
  ...under("not-team", denying(header("x-team", "red"))),
  ...under("user", allowing(header("x-user", "ann"))),
  ...under("keyed", allowing(header("x-key", "opensesame"))),
  ...under("host", allowing(header("Host", "host.test"))),
  ...under("not-host", denying(header("host", "not-host.test"))),
  ...under("ordered", {
    rules: [
      deny({ name: "guests", addresses: ["127.1.9.0/24"] }),
      allow({ methods: ["GET", "HEAD"] }),
      allow({ methods: ["POST"], addresses: ["127.1.0.0/16", "2001:db8::/32"] }),
      deny(),
      allow(),
    ],
  }),
  ...under("typo", denying({ addresses: ["127.0.0.0/33"] })),
  ...under("limited", allowing({ methods: ["GET"] }), {
    jwt,
    rateLimit: { limits: [{ requests: 1, unit: "Hour", per: "Claim", claim: "sub" }] },
  }),
  site("lifted", to("web", "/", { name: "all" })),
  policy("lifted", "lifted", { jwt, authorization: allowing(header("x-user", "ann")) }),
  policy("all", "HTTPRoute/lifted/all", { jwt: { providers: [] } }),
  site("parts", to("web"), to("web", "/open", { name: "open" })),
  policy("parts", "parts", { authorization: {} }),
  policy("open", "HTTPRoute/parts/open", { authorization: { defaultAction: "Allow" } }),
];
const { reach } = await serve(objects);
const ask = askerOf(objects);

test.each([
  ["group", { groups: "admin" }, "web"],
  ["group", { groups: ["dev", "o.s"] }, "web"],
  ["group", { groups: ["ops", "Admin", "admin2", ["admin"]] }, 403],
  ["group", { groups: { admin: true } }, 403],
  ["group", { groups: null }, 403],
  ["group", {}, 403],
  ["nested", { realm: { roles: ["a"] }, "https://c.test/ok": true }, "web"],
  ["nested", { realm: { roles: ["a"] }, "https://c.test/ok": false }, 403],
  ["nested", { realm: "a", "https://c.test/ok": "true" }, 403],
  ["level", { level: 3 }, "web"],
  ["level", { level: 30 }, 403],
  ["banned", { sub: "eve" }, 403],
  ["banned", { sub: undefined }, "web"],
  ["unverified", {}, 403],
  ["scopes", { scope: "a.b other cart:read" }, "web"],
  ["scopes", { scp: ["cart:read", "a.b"] }, "web"],
  ["scopes", { scp: "cart:read a.b" }, "web"],
  ["scopes", { scope: "cart:read" }, 403],
  ["scopes", { scope: "cart:read axb" }, 403],
  ["scopes", { scope: "cart:readonly a.b" }, 403],
  ["user", {}, "web"],
  ["user", { sub: "bob" }, 403],
])("%s, with the claims %j: %s", async (host, claims, result) => {
  expect(await reach(`http://${host}.test`, await corp.bearing(claims))).toBe(result);
});

const team = (...values: string[]) => values.map((value) => ["x-team", value]);

test.each([
  ["nobody", "GET", "127.0.0.1", [], 403],
  ["group", "GET", "127.0.0.1", [], 403],
  ["banned", "GET", "127.0.0.1", [], "web"],
  ["user", "GET", "127.0.0.1", [["x-user", "ann"]], 403],
  ["lifted", "GET", "127.0.0.1", [["x-user", "ann"]], 403],
  ["host", "GET", "127.0.0.1", [], "web"],
  ["team", "GET", "127.0.0.1", team("b.ue"), "web"],
  ["team", "GET", "127.0.0.1", team("blue"), 403],
  ["team", "GET", "127.0.0.1", team("red", "green"), 403],
  ["team", "GET", "127.0.0.1", [], 403],
  ["not-team", "GET", "127.0.0.1", team("green", "red"), 403],
  ["not-team", "GET", "127.0.0.1", team("red , green"), 403],
  ["not-team", "GET", "127.0.0.1", team("infrared"), "web"],
  ["not-team", "GET", "127.0.0.1", [], "web"],
  ["ordered", "GET", "127.2.0.1", [], "web"],
  ["ordered", "GET", "127.1.9.1", [], 403],
  ["ordered", "POST", "127.1.0.1", [], "web"],
  ["ordered", "POST", "127.2.0.1", [], 403],
  ["ordered", "PUT", "127.1.0.1", [], 403],
  ["ordered", "POST", "127.2.0.1", [["x-forwarded-for", "2001:db8::1"]], "web"],
  ["ordered", "POST", "127.1.0.1", [["x-forwarded-for", "127.1.0.1, 127.2.0.1"]], 403],
  ["typo", "GET", "127.0.0.1", [], 500],
])("%s, for %s from %s with %j: %s, as explain says", async (host, method, client, headers, result) => {
  const url = `http://${host}.test`;
  const rawHeaders = ["host", `${host}.test`, ...headers.flat()];
  expect(await reach(url, { ...from(client), method, rawHeaders })).toBe(result);
  const [{ status = "web", checks }] = ask(url, { method, headers, clientAddress: client }).answers[0].outcomes;
  expect([status, checks.filter(({ verdict }) => verdict === "unknown")]).toEqual([result, []]);
});

test.each([
  ["HOST.test:80", "web"],
  ["Not-Host.test", 403],
  ["not-host.test:80", 403],
  ["not-host.test.", 403],
])("a rule on Host takes %s as routing does: %s", async (host, result) => {
  expect(await reach("http://any.test", { headers: { host } })).toBe(result);
  const [{ status = "web" }] = ask(`http://${host}`, { headers: [["host", host]] }).answers[0].outcomes;
  expect(status).toBe(result);
});

test.each([
  ["a claim", "group", [["authorization", "Bearer a.b.c"]], "rule 1 or the default decides"],
  ["a claim's header", "user", [["authorization", "Bearer a.b.c"]], "rule 1 or the default decides"],
  ["a credential", "keyed", [["x-key", "opensesame"]], "header x-key=[redacted]"],
  ["an address that is not given", "ordered", [], "rule guests or rule 2 decides"],
])("explain leaves open what depends on %s", (_name, host, headers, words) => {
  const [{ checks }] = ask(`http://${host}.test`, { headers }).answers[0].outcomes;
  expect(checks.at(-1)).toEqual({ verdict: "unknown", text: expect.stringContaining(words) });
});

test("a refused request uses up none of its claim's limit", async () => {
  const ann = await corp.bearing();
  const results = [];
  for (const method of ["POST", "GET", "GET"]) results.push(await reach("http://limited.test", { ...ann, method }));
  expect(results).toEqual([403, "web", 429]);
});

test("a narrower policy lifts it", async () => {
  expect([await reach("http://parts.test/open"), await reach("http://parts.test/")]).toEqual(["web", 403]);
});
