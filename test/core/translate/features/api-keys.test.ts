import { expect, onTestFinished, test } from "vitest";
import { filters, gateway, grant, rewrite, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { secret } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const [web] = await backends("web");
const secretRefs = [{ name: "keys" }];
const guarded = (name: string, apiKeys: object, rest = {}, rule = to("web")) => [
  site(name, rule),
  policy(name, name, { apiKeys: { secretRefs, ...apiKeys }, ...rest }),
];
const EVERYWHERE = [{ header: "Authorization" }, { query: "key" }, { cookie: "key" }];
const hourly = (header: string) => ({ rateLimit: { limits: [{ requests: 1, unit: "Hour", per: "Header", header }] } });
const moved = filters(rewrite({ path: { type: "ReplacePrefixMatch", replacePrefixMatch: "/v2" } }));

const { send, reach } = await serve([
  gateway(),
  web,
  secret("keys", { ann: "a-key\n", bob: Buffer.from("\ufeffb/key=\r\n", "utf16le").toString("latin1") }),
  secret("next", { ann: "a-new", bob: "b/key=" }),
  secret("empty", {}),
  ...guarded("plain", {}),
  ...guarded("named", { from: EVERYWHERE, clientHeader: "X-Client" }),
  ...guarded("shown", { from: EVERYWHERE, hideCredentials: false }),
  ...guarded("moved", { from: EVERYWHERE }, {}, to("web", "/api", moved)),
  ...guarded(
    "rotating",
    { secretRefs: [...secretRefs, { name: "next" }], clientHeader: "x-client" },
    hourly("x-client"),
  ),
  ...guarded("limited", {}, hourly("x-api-key")),
  ...guarded("empty", { secretRefs: [{ name: "empty" }] }),
  ...guarded("absent", { secretRefs: [...secretRefs, { name: "absent" }] }),
  site("partly", to("web", "/admin"), to("web", "/", { name: "public" })),
  policy("partly", "partly", { apiKeys: { secretRefs, clientHeader: "x-client" } }),
  policy("public", "HTTPRoute/partly/public", { apiKeys: { secretRefs: [] } }),
]);

async function withKeys(host: string, ...keys: string[]) {
  const results = [];
  for (const key of keys) results.push(await reach(`http://${host}.test`, { headers: { "x-api-key": key } }));
  return results;
}
const received = async (url: string, headers = {}) => (await send(url, { headers })).received;

test("only a known key passes, however its Secret was saved", async () => {
  expect(await withKeys("plain", "a-key", "b/key=", "a-ke", "A-KEY", "ann", "")).toEqual([
    "web",
    "web",
    401,
    401,
    401,
    401,
  ]);
  expect(await reach("http://plain.test/?x-api-key=a-key")).toBe(401);
});

test("a key comes from the first place that has one, and names its client", async () => {
  const client = async (path: string, headers = {}) =>
    (await received(`http://named.test${path}`, headers))?.headers["x-client"];
  expect(await client("/?key=b%2Fkey%3D", { authorization: "Bearer a-key" })).toBe("ann");
  expect(await client("/?key=b%2Fkey%3D")).toBe("bob");
  expect(await client("/", { cookie: "a=1; key=a-key" })).toBe("ann");
  expect(await reach("http://named.test/?key=a-key", { headers: { authorization: "wrong" } })).toBe(401);
});

test("a client cannot name itself", async () => {
  const { headers } = await received("http://named.test/?key=a-key", { "x-client": "bob", x_client: "bob" });
  expect(Object.entries(headers).filter(([name]) => name.includes("client"))).toEqual([["x-client", "ann"]]);
});

test("the key is kept from the backend, and the rest of the request is left as it was", async () => {
  const sent = { authorization: "a-key", cookie: "key=a-key; z=1; monkey=2" };
  const query = "?z=a%26b&k%65y=a-key&flag&a=%20+&key=again";
  const hidden = await received(`http://named.test/p${query}`, sent);
  expect(hidden).toMatchObject({ url: "/p?z=a%26b&flag&a=%20+", headers: { cookie: "z=1; monkey=2" } });
  expect(JSON.stringify(hidden)).not.toContain("a-key");
  expect(await received(`http://shown.test/p${query}`, sent)).toMatchObject({ url: `/p${query}`, headers: sent });
  expect((await received("http://plain.test", { "x-api-key": "a-key" })).headers).not.toHaveProperty("x-api-key");
  expect((await received("http://named.test", { cookie: "key=a-key" })).headers).not.toHaveProperty("cookie");
  expect((await received("http://moved.test/api/x?key=a-key")).url).toBe("/v2/x");
});

test("a client can have two keys, and one limit for both", async () => {
  expect(await withKeys("rotating", "a-new", "a-key", "b/key=")).toEqual(["web", 429, "web"]);
});

test("a limit can go by a key that is hidden", async () => {
  expect(await withKeys("limited", "wrong", "wrong", "a-key", "a-key", "b/key=")).toEqual([
    401,
    401,
    "web",
    429,
    "web",
  ]);
});

test("an empty Secret lets nobody in, and a missing one closes its target", async () => {
  expect([...(await withKeys("empty", "a-key", "")), ...(await withKeys("absent", "a-key"))]).toEqual([401, 401, 500]);
});

test("a rule can lift the guard, but not for other spellings of a guarded path", async () => {
  const results = await Promise.all(["/", "/admin", "/admin;x"].map((path) => reach(`http://partly.test${path}`)));
  expect(results).toEqual(["web", 401, 401]);
  expect((await received("http://partly.test", { "x-client": "ann" })).headers).not.toHaveProperty("x-client");
});

test("a key that the class enforces is asked for beside the route's own, and hidden too", async () => {
  const { send } = await serve(
    [
      ...classWith({ policy: { enforced: { apiKeys: { secretRefs } } } }),
      gateway(),
      web,
      secret("keys", { ann: "both", bob: "class" }, "infra"),
      grant("infra", "Gateway", { group: "", kind: "Secret" }),
      secret("keys", { ann: "both", bob: "route" }),
      ...guarded("own", { hideCredentials: false }),
    ],
    { until: onTestFinished },
  );
  const answers = await Promise.all(
    ["both", "class", "route"].map((key) => send("http://own.test", { headers: { "x-api-key": key } })),
  );
  expect(answers.map(({ status }) => status)).toEqual([200, 401, 401]);
  expect(answers[0].received.headers).not.toHaveProperty("x-api-key");
});
