import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { filters, gateway, HTTP, https, rewrite, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { ingress } from "../features/fixtures.ts";
import { SHARING_EDGE, tls } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const FOLDER = "/.well-known/acme-challenge";
const TOKEN = `${FOLDER}/to-ken_1`;
const OFFICE = { addresses: { allow: ["192.0.2.0/24"] } };
const TOKENS = { jwt: { providers: [tokenIssuer("corp").provider()] } };
const EXEMPT = { exemptAcmeChallenges: true };

/** As cert-manager makes it. */
function solver(host: string, pathType: string) {
  const paths = [{ path: TOKEN, pathType, backend: { service: { name: "solver", port: { number: 8080 } } } }];
  const rules = [{ host: `${host}.test`, http: { paths } }];
  return ingress(`solver-${host}`, "solver", { "whitelist-source-range": "0.0.0.0/0,::/0" }, { rules });
}

const WORLD = [
  ...[gateway([HTTP, https("https", undefined)]), tlsSecret("https", await keyPair("bare.test")), SHARING_EDGE],
  ...(await backends("web", "solver")),
  ...[ingress("exact", "web"), solver("exact", "Exact")],
  ...[ingress("loose", "web"), solver("loose", "ImplementationSpecific")],
  ...[ingress("regex", "web", { "use-regex": "true" }), solver("regex", "ImplementationSpecific")],
  ingress("bare", "web", {}, { tls: tls("https", "bare.test") }),
  site("route", to("web"), to("solver", { path: { type: "Exact", value: TOKEN } })),
  site("folder", to("web"), to("solver", FOLDER)),
  site(
    "rewritten",
    to("web", FOLDER, filters(rewrite({ path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/" } }))),
  ),
];
const SOLVED = ["exact", "loose", "regex", "route", "folder"];

describe.each([
  ["a Gateway's address list", [policy("p", "Gateway/edge", { ...OFFICE, ...EXEMPT })], 403],
  ["a Gateway's token check", [policy("p", "Gateway/edge", { ...TOKENS, ...EXEMPT })], 401],
  ["what a class enforces", classWith({ policy: { enforced: { ...OFFICE, ...TOKENS, ...EXEMPT } } }), 403],
])("%s that exempts challenges", async (_name, guarding, refusal) => {
  const objects = [...WORLD, ...guarding];
  const { reach, translation } = await serve(objects);
  const ask = askerOf(objects);
  const explained = (url: string, method = "GET") => {
    const [{ status, backend }] = ask(url, { method, clientAddress: "127.0.0.1" }).answers[0].outcomes;
    return status ?? /\/(\w+):/.exec(backend)[1];
  };

  test.each(SOLVED)("lets the authority reach the solver of %s.test", async (host) => {
    const url = `http://${host}.test${TOKEN}`;
    expect([await reach(url), explained(url)]).toEqual(["solver", "solver"]);
  });

  test.each([
    ...SOLVED.flatMap((host) => [
      ["GET", `${host}.test/`],
      ["POST", `${host}.test${TOKEN}`],
      ["GET", `${host}.test${TOKEN}/../../../admin`],
    ]),
    ["GET", `loose.test${TOKEN}/more`],
    ["GET", `exact.test${FOLDER}/other`],
    ["GET", `bare.test${TOKEN}`],
    ["GET", `rewritten.test${FOLDER}/admin`],
  ])("still refuses %s %s", async (method, url) => {
    expect([await reach(`http://${url}`, { method }), explained(`http://${url}`, method)]).toEqual([refusal, refusal]);
  });

  test.each(["/..;/..;/admin", "/..%2f..%2fadmin", "/%2e%2e%2f%2e%2e%2fadmin"])("refuses the path %s", async (rest) => {
    expect([400, refusal]).toContain(await reach(`http://folder.test${FOLDER}${rest}`));
  });

  test("gives no warning", () => {
    expect(translation.diagnostics).toEqual([]);
  });
});

describe("a guard that does not exempt challenges", async () => {
  const { reach, translation } = await serve([
    ...WORLD,
    policy("office", "Gateway/edge", { ...OFFICE, ...EXEMPT }),
    policy("banned", "Gateway/edge/http", { addresses: { deny: ["127.3.0.1"] } }),
    policy("tokens", "route", TOKENS),
  ]);

  test("holds beside one that does", async () => {
    expect(await reach(`http://exact.test${TOKEN}`)).toBe("solver");
    expect(await reach(`http://exact.test${TOKEN}`, { localAddress: "127.3.0.1" })).toBe(403);
    expect(await reach(`http://route.test${TOKEN}`)).toBe(401);
    expect(translation.diagnostics).toMatchObject([{ object: { name: "route" }, reason: "ChallengeGuarded" }]);
  });

  test("is named to each solver", () => {
    const { diagnostics } = translated([...WORLD, policy("office", "Gateway/edge", OFFICE)]);
    expect(diagnostics.map(({ object }) => object.name.replace("solver-", "")).sort()).toEqual(SOLVED.toSorted());
    expect(diagnostics[0].message).toMatch(/^RoutePolicy\/shop\/office guards .* Set exemptAcmeChallenges/);
  });
});

describe("an exempt challenge", async () => {
  const provider = tokenIssuer("corp").provider({ claimsToHeaders: [{ claim: "sub", header: "x-user" }] });
  const objects = [
    ...WORLD,
    policy("office", "Gateway/edge", { ...OFFICE, jwt: { providers: [provider] }, ...EXEMPT }),
    policy("rewrite", "folder", { rewrite: { pattern: `${FOLDER}/(.*)`, replacement: "/$1" } }),
  ];
  const { send, reach } = await serve(objects);

  test("keeps its path, whatever a policy rewrites", async () => {
    expect((await send(`http://folder.test${FOLDER}/admin`)).received.url).toBe(`${FOLDER}/admin`);
  });

  test("carries no identity header of the client's", async () => {
    const { received } = await send(`http://route.test${TOKEN}`, { headers: { "x-user": "root" } });
    expect(received.headers).not.toHaveProperty("x-user");
  });

  test.each(["//admin", "/a%20b", "/a;b", `/${TOKEN}/x`])("lends nothing to the path %s", async (path) => {
    expect(await reach(`http://route.test${path}`)).toBe(403);
  });

  test("is not said by explain to meet the policy", () => {
    const [{ policies }] = askerOf(objects)(`http://route.test${TOKEN}`).answers;
    expect(policies).toMatchObject([{ object: "RoutePolicy/shop/office", fields: [] }]);
  });
});
