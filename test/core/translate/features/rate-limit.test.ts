import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { filters, gateway, redirect, site, to } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { rateLimitService } from "../../../support/rate-limit-service.ts";
import { backends, serve } from "../../../support/serve.ts";
import { deadService, listen, ref } from "../../../support/servers.ts";
import { tokenIssuer } from "../../../support/tokens.ts";

const [corp, forger] = [tokenIssuer("corp"), tokenIssuer("corp")];
const { service: counter, asked } = await rateLimitService("counter");
const hourly = (requests: number, rest = {}) => ({ requests, unit: "Hour", ...rest });
const byTenant = { per: "Header", header: "X-Tenant" };
const limited = (name: string, limits: object[], rest = {}, rule: object = to("web")) => [
  site(name, rule),
  policy(name, name, { rateLimit: { limits, ...rest } }),
];
const through = (name: string, rest = {}) => ({ service: ref(name, { timeout: "10s", ...rest }) });
const byClaim = (name: string, claim: string, rest = {}) => [
  ...limited(name, [hourly(1, { per: "Claim", claim })], rest),
  policy(`${name}-jwt`, name, { jwt: { providers: [corp.provider()], optional: true } }),
];

const OBJECTS = [
  gateway(),
  ...(await backends("web")),
  counter,
  deadService("dead"),
  await listen("silent", () => {}, { h2c: true }),
  ...["header", "without", "odd"].flatMap((name) => limited(name, [hourly(1, byTenant)])),
  ...limited("told", [hourly(9, { per: "Client" }), hourly(1, byTenant)], { responseHeaders: true }),
  ...byClaim("claim", "sub"),
  ...byClaim("nested", "org.id"),
  ...byClaim("claim-shared", "sub", through("counter")),
  ...limited("unverified", [hourly(1, { per: "Claim", claim: "sub" })]),
  ...limited("total", [hourly(3), hourly(3)], through("counter")),
  ...limited("twin", [hourly(3)], through("counter")),
  ...limited("each", [hourly(1, byTenant), { requests: 2, unit: "Day", per: "Client" }], {
    ...through("counter", { domain: "east" }),
    status: 503,
  }),
  ...limited("keyed", [hourly(9, { per: "Header", header: "x-api-key" })], through("counter")),
  ...limited("mixed", [hourly(1, { shared: false }), hourly(9)], through("counter")),
  ...limited("told-shared", [hourly(1)], { ...through("counter"), responseHeaders: true }),
  ...limited("redirect", [hourly(1)], through("counter"), filters(redirect({ hostname: "other.test" }))),
  ...["dead", "silent", "absent"].flatMap((name) => [
    ...limited(`${name}-open`, [hourly(1)], through(name, { timeout: "20ms" })),
    ...limited(`${name}-closed`, [hourly(1)], through(name, { timeout: "20ms", failClosed: true })),
  ]),
];
const [first, second] = await Promise.all([serve(OBJECTS), serve(OBJECTS)]);

/** Each request goes to the next of the replicas. */
async function inTurn(replicas, host: string, ...requests: object[]) {
  const results = [];
  for (const options of requests) {
    results.push(await replicas[results.length % replicas.length].reach(`http://${host}.test`, options));
  }
  return results;
}
const tenant = (value: string | string[], address = "127.0.0.1") => from(address, { "x-tenant": value });

describe("a limit by header", () => {
  test("counts a key as one, with or without `Bearer`", async () => {
    expect(await inTurn([first], "header", tenant("key"), tenant("Bearer key"))).toEqual(["web", 429]);
  });

  test("counts each value apart, whoever sends it", async () => {
    const results = await inTurn(
      [first],
      "header",
      tenant("a"),
      tenant("a", "127.1.0.1"),
      tenant(["a", "c"]),
      tenant("b"),
    );
    expect(results).toEqual(["web", 429, 429, "web"]);
  });

  test("counts the requests without a value together", async () => {
    expect(await inTurn([first], "without", {}, from("127.1.0.1"), tenant(""), tenant("a"))).toEqual([
      "web",
      429,
      429,
      "web",
    ]);
  });

  test("tells long values and those that are not text apart", async () => {
    const values = [`${"x".repeat(10_000)}a`, `${"x".repeat(10_000)}b`, "\xfe", "\xff"].map((value) => tenant(value));
    expect(await inTurn([first], "odd", ...values, ...values)).toEqual([
      ...Array(4).fill("web"),
      ...Array(4).fill(429),
    ]);
  });

  test("tells what is left only if asked to", async () => {
    const [passed, refused] = [await first.send("http://told.test"), await first.send("http://told.test")];
    expect(passed.headers).toMatchObject({ "x-ratelimit-limit": "1", "x-ratelimit-remaining": "0" });
    expect(Number(refused.headers["retry-after"])).toBeGreaterThan(3000);
    expect(Object.keys((await first.send("http://header.test")).headers).join()).not.toMatch(/ratelimit|retry/);
  });
});

describe("a limit by claim", () => {
  const tokens = (...claims: object[]) => Promise.all(claims.map((each) => corp.bearing(each)));

  test("counts each value apart, and a forged token spends nobody's", async () => {
    const requests = await tokens({ sub: "ann" }, { sub: "ann", jti: "another" }, { sub: "bob" });
    const results = await inTurn([first], "claim", await forger.bearing({ sub: "ann" }), ...requests);
    expect(results).toEqual([401, "web", 429, "web"]);
  });

  test("can be a nested number, and requests without a plain value are counted together", async () => {
    const requests = await tokens(
      ...[{ id: 1 }, { id: 1 }, { id: 2 }, {}, "text", { id: [3] }].map((org) => ({ org })),
    );
    expect(await inTurn([first], "nested", ...requests, {})).toEqual(["web", 429, "web", "web", 429, 429, 429]);
  });

  test("believes no token that was not verified", async () => {
    expect(await inTurn([first], "unverified", ...(await tokens({ sub: "ann" }, { sub: "bob" })))).toEqual([
      "web",
      429,
    ]);
  });

  test("can be shared", async () => {
    const requests = await tokens({ sub: "ann" }, { sub: "ann" }, { sub: "bob" });
    expect(await inTurn([first, second], "claim-shared", ...requests)).toEqual(["web", 429, "web"]);
  });
});

describe("a shared limit", () => {
  const both = [first, second];

  test("is one count for all replicas, and another for each route", async () => {
    expect(await inTurn(both, "total", {}, {}, {}, {}, {})).toEqual(["web", "web", "web", 429, 429]);
    expect(await inTurn(both, "twin", {})).toEqual(["web"]);
  });

  test("tells the service the route, the limit and the client", async () => {
    const results = await inTurn(both, "each", tenant("a", "127.1.0.1"), tenant("a", "127.1.0.2"), from("127.1.0.1"));
    expect(results).toEqual(["web", 503, "web"]);
    const route = "route=HTTPRoute/shop/each/rule/0";
    expect(asked.slice(-2)).toEqual([
      { domain: "east", entries: [route, "limit=1/Hour/header", "header:x-tenant=-"], requests: 1, unit: "Hour" },
      { domain: "east", entries: [route, "limit=2/Day/client", "remote_address=127.1.0.1"], requests: 2, unit: "Day" },
    ]);
  });

  test("keeps a credential from the service", async () => {
    await first.reach("http://keyed.test", { headers: { "x-api-key": "abc" } });
    expect(asked.at(-1).entries.at(-1)).toBe("header:x-api-key=a9993e364706816aba3e25717850c26c9cd0d89d");
  });

  test("is not asked about a request that a replica's own limit refuses", async () => {
    const before = asked.length;
    expect(await inTurn(both, "mixed", {}, {}, {})).toEqual(["web", "web", 429]);
    expect(asked).toHaveLength(before + 2);
  });

  test("passes on what the service says is left", async () => {
    expect((await first.send("http://told-shared.test")).headers["x-ratelimit-remaining"]).toBe("0");
    expect(await second.send("http://told-shared.test")).toMatchObject({
      status: 429,
      headers: { "retry-after": "42" },
    });
  });

  test("does not count a redirect", async () => {
    expect(await inTurn(both, "redirect", {}, {})).toEqual([302, 302]);
  });

  test("leaves a body whole while it waits", async () => {
    const request = first.open("http://keyed.test/stream", { method: "POST" }).end("x".repeat(300_000));
    expect(await text((await once(request, "response"))[0])).toHaveLength(300_000);
  });

  test.each([
    ["dead", 503],
    ["silent", 503],
    ["absent", 500],
  ])("lets requests pass when its service is %s, unless it fails closed", async (name, status) => {
    expect(await inTurn([first], `${name}-open`, {}, {})).toEqual(["web", "web"]);
    expect(await inTurn([first], `${name}-closed`, {})).toEqual([status]);
  });
});
