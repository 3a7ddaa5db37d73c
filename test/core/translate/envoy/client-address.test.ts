import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, gatewayVerdicts, HTTP, https, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { classWith, gatewayWith } from "../proxy/world.ts";

const objects = [
  ...(await backends("web")),
  tlsSecret("edge", await keyPair("open.test")),
  gateway([HTTP, https("edge", undefined)]),
  ...["open", "office", "limited"].map((name) => site(name, to("web"))),
  policy("office", "office", { addresses: { allow: ["203.0.113.0/24", "2001:db8::/32"] } }),
  policy("limited", "limited", { rateLimit: { limits: [{ requests: 1, unit: "Hour", per: "Client" }] } }),
];
const [HOP, DIRECT] = ["127.0.1.1", "127.0.2.1"];
const behind = (more: object) =>
  serve([
    ...classWith({ clientAddress: { header: "CF-Connecting-IP", trustedSources: ["127.0.1.0/24", "::1"], ...more } }),
    ...objects,
  ]);
const from = (localAddress: string, named?: string | string[], more = {}) => ({
  localAddress,
  headers: { ...(named && { "cf-connecting-ip": named }), ...more },
});

describe("with the client's address in a header", async () => {
  const { send, reach } = await behind({ forwardingHeaders: "Replace" });
  const seen = async (options: object) => (await send("http://open.test", options)).received.headers;

  test.each(["http", "https"])("address lists believe only a trusted source, over %s", async (scheme) => {
    const requests = [
      from(HOP, "203.0.113.7"),
      from(HOP, "2001:db8::7"),
      from(HOP, "192.0.2.1"),
      from(DIRECT, "203.0.113.7"),
    ];
    const answers = await Promise.all(requests.map((each) => reach(`${scheme}://office.test`, each)));
    expect(answers).toEqual(["web", "web", 403, 403]);
  });

  test("rates are counted for each named client", async () => {
    const answers = [];
    for (const named of ["192.0.2.1", "192.0.2.2", "192.0.2.1"])
      answers.push(await reach("http://limited.test", from(HOP, named)));
    expect(answers).toEqual(["web", "web", 429]);
  });

  test("the backend learns the client's address and scheme", async () => {
    const sent = { "x-forwarded-for": "10.0.0.1", "x-forwarded-proto": "https", "x-forwarded-host": "forged" };
    expect(await seen(from(HOP, "203.0.113.7", sent))).toMatchObject({
      "x-forwarded-for": "203.0.113.7",
      "x-real-ip": "203.0.113.7",
      "x-forwarded-proto": "https",
      "x-forwarded-port": "443",
      "x-forwarded-host": "open.test",
    });
  });

  test("nothing that a direct client claims reaches the backend", async () => {
    const headers = await seen(
      from(DIRECT, "203.0.113.7", { cf_connecting_ip: "203.0.113.7", "x-forwarded-proto": "https" }),
    );
    expect(headers).toMatchObject({ "x-real-ip": DIRECT, "x-forwarded-proto": "http" });
    expect(JSON.stringify(headers)).not.toContain("203.0.113.7");
  });

  test.each([
    [undefined, HOP],
    ["unknown", HOP],
    ["203.0.113.7:443", HOP],
    ["203.0.113.7, 192.0.2.1", "192.0.2.1"],
    [["203.0.113.7", "192.0.2.1"], "192.0.2.1"],
  ])("the value %j makes the client %s, whatever X-Forwarded-For says", async (named, client) => {
    expect((await seen(from(HOP, named, { "x-forwarded-for": "203.0.113.9" })))["x-real-ip"]).toBe(client);
  });
});

describe("with requireHeader", async () => {
  const { reach } = await behind({ requireHeader: true });

  test.each([
    [HOP, "203.0.113.7", "web"],
    [HOP, "2001:db8::7", "web"],
    [HOP, undefined, 403],
    [HOP, "203.0.113.256", 403],
    [HOP, ["203.0.113.7", "192.0.2.1"], 403],
    [DIRECT, "203.0.113.7", 403],
  ])("%s naming %j gets %s", async (peer, named, expected) => {
    expect(await reach("http://open.test", from(peer, named))).toBe(expected);
    expect(await reach("https://open.test", { ...from(peer, named), method: "POST" })).toBe(expected);
  });
});

test("trusted sources confine trusted hops too", async ({ onTestFinished }) => {
  const clientAddress = { trustedHops: 1, trustedSources: [HOP] };
  const { reach } = await serve([...classWith({ clientAddress }), ...objects], { until: onTestFinished });
  const ask = (peer: string) =>
    reach("http://office.test", from(peer, undefined, { "x-forwarded-for": "203.0.113.7" }));
  expect([await ask(HOP), await ask(DIRECT)]).toEqual(["web", 403]);
});

test.each([{ header: "a)%" }, { header: "X-Forwarded-For" }, { trustedSources: ["10.0.0.0/33"] }])(
  "%j is refused",
  (clientAddress) => {
    expect(gatewayVerdicts(translated(gatewayWith({ clientAddress }))).Accepted).toBe("False/InvalidParameters");
  },
);

test("under a class that enforces an address list, a Gateway cannot say who names the client", () => {
  const enforcing = classWith({ policy: { enforced: { addresses: { allow: ["10.0.0.0/8"] } } } });
  const verdict = (clientAddress: object) =>
    gatewayVerdicts(translated([...enforcing, ...gatewayWith({ clientAddress })])).Accepted;
  expect([{ header: "x-client" }, { trustedHops: 1 }].map(verdict)).toEqual(Array(2).fill("False/InvalidParameters"));
  expect(verdict({ forwardingHeaders: "Replace" })).toBe("True/Accepted");
});
