import { expect, test } from "vitest";
import { gateway, HTTP, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { listen, ref } from "../../../support/servers.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { secret } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const [corp, partner, loner] = ["corp", "partner", "loner"].map((name) => tokenIssuer(name));
const [web] = await backends("web");
let fetches = 0;
const keys = await listen("keys", (_, response) => {
  fetches++;
  response.end(corp.jwks);
});
/** Gives a request the header that chooses its rule. */
const mover = await listen("mover", ({ url }, response) => response.writeHead(200, { "x-to": url.slice(1) }).end());
const externalAuth = { protocol: "HTTP", backendRef: ref("mover"), http: { allowedResponseHeaders: ["x-to"] } };
const MOVING = { ...HTTP, name: "moving", port: 81, filters: { requests: [{ type: "ExternalAuth", externalAuth }] } };

const accepting = (...providers: object[]) => ({ jwt: { providers } });
const WIDE = accepting(corp.provider({ keys: { url: "http://keys.shop.svc:8080/" } }));
const ruleOf = (name: string) => ({
  ...to("web"),
  name,
  matches: [{ path: { value: `/by/${name}` } }, { headers: [{ name: "x-to", value: name }] }],
});
const sites = (count: number) => Array.from({ length: count }, (_, index) => site(`s${index}`, to("web")));

const { reach, proxy } = await serve([
  gateway([HTTP, MOVING]),
  web,
  keys,
  mover,
  ...sites(5),
  policy("wide", "Gateway/edge", { ...WIDE, rateLimit: { limits: [{ requests: 100, unit: "Hour" }] } }),
  ...["red", "blue"].flatMap((team) => [
    secret(team, { client: team.repeat(200) }),
    ...[1, 2, 3].flatMap((index) => [
      site(team + index, to("web")),
      policy(team + index, team + index, { ...accepting(), apiKeys: { secretRefs: [{ name: team }] } }),
    ]),
  ]),
  site("mixed", to("web"), ruleOf("open"), ruleOf("partner"), to("web", "/by/loner", { name: "loner" })),
  policy("open", "HTTPRoute/mixed/open", { ...accepting(), rateLimit: { limits: [] } }),
  policy("partner", "HTTPRoute/mixed/partner", accepting(partner.provider())),
  policy("loner", "HTTPRoute/mixed/loner", accepting(loner.provider())),
  ...["a", "b", "c"].flatMap((name) => [
    site(name, to("web")),
    policy(name, name, { rateLimit: { limits: [{ requests: 1, unit: "Hour" }] } }),
  ]),
]);

const tokens = [{}, await corp.bearing(), await partner.bearing(), await loner.bearing()];
/** For a request without a token, and with each issuer's. */
const results = (url: string) => Promise.all(tokens.map((options) => reach(url, options)));
const copies = (table: object, text: string) => JSON.stringify(table).split(text).length - 1;

test("routes with one policy fetch its keys once", async () => {
  const before = fetches;
  for (const index of [0, 1, 2, 3, 4]) expect(await results(`http://s${index}.test`)).toEqual([401, "web", 401, 401]);
  expect(fetches - before).toBeLessThanOrEqual(1);
});

test("a table holds each configuration once", () => {
  const [table] = proxy.envoy.routeTables;
  expect([copies(table, "remote_jwks"), copies(table, partner.jwk.x), copies(table, loner.jwk.x)]).toEqual([1, 1, 1]);
});

test.each([
  ["", ""],
  [", in an odd spelling", "/"],
])("each rule of a host meets its own guard and no other%s", async (_name, extra) => {
  const at = (path: string) => results(`http://mixed.test${extra}${path}`);
  expect(await at("/a")).toEqual([401, "web", 401, 401]);
  expect(await at("/by/open")).toEqual(["web", "web", "web", "web"]);
  expect(await at("/by/partner")).toEqual([401, 401, "web", 401]);
  expect(await at("/by/loner")).toEqual([401, 401, 401, "web"]);
});

test("a request that a listener's guard moves meets the guard of its last rule", async () => {
  expect(await results("http://mixed.test:81/open")).toEqual(["web", "web", "web", "web"]);
  expect(await results("http://mixed.test:81/partner")).toEqual([401, 401, "web", 401]);
  const leaving = (headers = {}) => reach("http://mixed.test:81/other", { headers: { ...headers, "x-to": "open" } });
  expect([await leaving(), await leaving(tokens[1].headers)]).toEqual([401, "web"]);
});

test("configurations that differ only in their secrets are shared apart", async () => {
  const withKey = (team: string) => ({ headers: { "x-api-key": team.repeat(200) } });
  const at = (host: string) => Promise.all(["red", "blue"].map((team) => reach(`http://${host}.test`, withKey(team))));
  expect([...(await at("red2")), ...(await at("blue2"))]).toEqual(["web", 401, 401, "web"]);
  expect(copies(proxy.envoy.routeTables[0], "red".repeat(200))).toBe(1);
});

test("equal rate limits still count apart", async () => {
  const answers = [];
  for (const name of ["a", "a", "b", "c", "b"]) answers.push(await reach(`http://${name}.test`, tokens[1]));
  expect(answers).toEqual(["web", 429, "web", "web", 429]);
});

test("sharing changes no listener, and turns nothing on for a route that has no part in it", () => {
  const targetRefs = ["s0", "s1", "s2"].map((name) => ({ kind: "HTTPRoute", name }));
  const envoyOf = (...more) => translated([gateway(), web, keys, ...sites(4), ...more]).proxies[0].envoy;
  const [plain, sharing] = [envoyOf(), envoyOf(policy("some", "s0", { ...WIDE, targetRefs }))];
  const hostOf = ({ routeTables: [table] }) => table.virtual_hosts.find(({ name }) => name === "s3.test");
  expect(sharing.listeners).toEqual(plain.listeners);
  expect(hostOf(sharing)).toEqual({
    ...hostOf(plain),
    typed_per_filter_config: { token: expect.objectContaining({ disabled: true }) },
  });
});

test("what a class enforces is shared too, and holds beside a route's own", async ({ onTestFinished }) => {
  const enforced = accepting(loner.provider({ tokenFrom: { headers: [{ name: "x-token" }] } }));
  const objects = [gateway(), web, ...sites(4), policy("wide", "Gateway/edge", accepting(corp.provider()))];
  const both = await serve([...classWith({ policy: { enforced } }), ...objects], { until: onTestFinished });
  expect(copies(both.proxy.envoy.routeTables[0], "local_jwks")).toBe(2);
  const extra = { "x-token": await loner.sign() };
  const requests = [tokens[1], { headers: extra }, await corp.bearing({}, extra)];
  expect(await Promise.all(requests.map((each) => both.reach("http://s2.test", each)))).toEqual([401, 401, "web"]);
});
