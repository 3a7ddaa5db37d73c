import { describe, expect, test } from "vitest";
import { readHtpasswd } from "../../../../core/translate/values/htpasswd.ts";
import { gateway, service, site, to, translated } from "../../../support/fixtures.ts";
import { basic, HTPASSWD } from "../../../support/htpasswd.ts";
import { policy } from "../../../support/policies.ts";
import { ref } from "../../../support/servers.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { secret } from "../inputs/ingress/fixtures.ts";

const secretRefs = [{ name: "it" }];
const objectsWith = (spec: object, data = {}) => [
  gateway(),
  service("web"),
  site("shop", to("web")),
  secret("it", data),
  policy("it", "shop", spec),
];
const FILE = `ann:${HTPASSWD.B}\nzoë:${HTPASSWD.m}`;
const saved = (text: string, encoding: BufferEncoding = "utf8") => Buffer.from(text, encoding).toString("latin1");

describe("a file of passwords", () => {
  const envoyWith = (data: object) => translated(objectsWith({ basicAuth: { secretRefs } }, data)).proxies[0].envoy;
  const expected = envoyWith({ auth: saved(FILE) });

  test("reaches the proxy", () => expect(JSON.stringify(expected)).toContain(JSON.stringify(FILE)));

  test.each([
    ["with a byte order mark and CRLF", { auth: saved(`\ufeff${FILE.replace("\n", "\r\n")}\r\n`) }],
    ["by PowerShell", { auth: saved(`\ufeff${FILE.replace("\n", "\r\n\r\n")}\r\n`, "utf16le") }],
    ["in Windows-1252", { auth: saved(FILE, "latin1") }],
    ["with comments and spaces", { auth: saved(`# staff\n\n  ${FILE.replace("\n", ":Ann\n")} \n  # end`) }],
    ["with a locked user, and a name twice", { auth: saved(`bob:!${HTPASSWD.B}\n${FILE}\nann:x\nbob:${HTPASSWD.B}`) }],
    ["under Envoy Gateway's key", { ".htpasswd": saved(FILE), other: "" }],
    ["under its only key", { "users.txt": saved(FILE) }],
  ])("gives the same when saved %s", (_name, data) => {
    expect(envoyWith(data)).toEqual(expected);
  });

  test("can have hashes up to the highest cost", () => {
    const file = `a:${HTPASSWD.B.replace("$05$", "$12$")}\nb:${HTPASSWD["5-r1000"].replace("=1000", "=100000")}`;
    expect(readHtpasswd(file)).toEqual({ users: file.split("\n"), unusable: [] });
  });
});

const passwords = (auth: string, rest = {}) => [{ basicAuth: { secretRefs, ...rest } }, { auth }];
const keys = (data: object, rest = {}) => [{ apiKeys: { secretRefs, ...rest } }, data];
const limit = (rest: object, service = undefined) => [
  { rateLimit: { limits: [{ requests: 1, unit: "Hour", ...rest }], service } },
  {},
];

test.each([
  [
    "Secret shop/it: Line 3 has a bcrypt cost above 12",
    passwords(`${FILE}\nbob:${HTPASSWD.B.replace("$05$", "$13$")}`),
  ],
  ["Line 1 has more than 100000 rounds", passwords(`bob:${HTPASSWD["5-r1000"].replace("=1000", "=100001")}`)],
  ["Line 1 has no whole password hash", passwords(`bob:${HTPASSWD["5"].slice(0, -1)}\nann:secret`)],
  ["Line 1 is not of the form name:hash", passwords(HTPASSWD.B)],
  ["It has no users", passwords("# nobody")],
  ["Secret shop/it has no key other", passwords(FILE, { secretRefs: [{ name: "it", key: "other" }] })],
  ["basicAuth.realm: A realm is one line", passwords(FILE, { realm: "a\r\nb" })],
  ["basicAuth.userHeader: Authorization has another use", passwords(FILE, { userHeader: "Authorization" })],
  ["Entry 2, in order of name, is not a key", keys({ ann: "a", bob: "\n" })],
  ["Two clients have the same key", keys({ ann: "a", bob: "a\n" })],
  ["apiKeys.from[0]: It needs exactly one", keys({}, { from: [{ header: "a", query: "a" }] })],
  ["apiKeys.from[0]: Host has another use", keys({}, { from: [{ header: "Host" }] })],
  ["apiKeys.clientHeader: x_api_key holds the key", keys({}, { clientHeader: "X_Api_Key" })],
  ["limits[0]: `per: Header` and `header`", limit({ header: "x-a" })],
  ["limits[0]: `per: Claim` and `claim`", limit({ per: "Claim" })],
  ["limits[0]: A shared limit needs", limit({ shared: true })],
  ["limits[0]: A shared limit has no burst", limit({ burst: 2 }, ref("web"))],
  ["service.domain: Must hold only", limit({}, ref("web", { domain: "wakegate_route" }))],
  ["service.timeout: It must be between", limit({}, ref("web", { timeout: "0s" }))],
  ["ReferenceGrant", limit({}, ref("web", { namespace: "other" }))],
])("a mistake is named: %s", (message, [spec, data]) => {
  expect(translated(objectsWith(spec, data)).diagnostics).toMatchObject([
    { message: expect.stringContaining(message) },
  ]);
});

describe("explain", () => {
  const outcome = ([spec, data], path: string, headers = {}) =>
    askerOf(objectsWith(spec, data))(`http://shop.test${path}`, { headers: Object.entries(headers) }).answers[0]
      .outcomes[0];

  test("refuses a request without a password, and says the same of a right and a wrong one", () => {
    const [none, right, wrong] = [{}, basic("ann"), basic("ann", "x")].map((each) =>
      outcome(passwords(FILE), "/", each),
    );
    expect([none.status, right.checks[0].verdict]).toEqual([401, "unknown"]);
    expect(right).toEqual(wrong);
  });

  test("does the same for keys, and leaves them out of the backend's path", () => {
    const guard = keys({ ann: "right" }, { from: [{ query: "key" }, { cookie: "key" }] });
    expect(outcome(guard, "/?monkey=right", { cookie: "monkey=right" }).status).toBe(401);
    expect(outcome(guard, "/?a&k%65y=right")).toMatchObject({ path: "/?a", checks: [{ verdict: "unknown" }] });
    expect(outcome(guard, "/?key=right")).toEqual(outcome(guard, "/?key=wrong"));
    expect(outcome(guard, "/", { cookie: "a=1; key=right" })).toEqual(outcome(guard, "/?key=wrong"));
  });
});
