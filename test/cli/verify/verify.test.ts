import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, test } from "vitest";
import { presentVerification } from "../../../cli/verify/present.ts";
import { FOREIGN_ORIGIN } from "../../../cli/verify/probes.ts";
import { verify } from "../../../cli/verify/verify.ts";
import { ingress, tls } from "../../core/translate/inputs/ingress/fixtures.ts";
import { loopbackAddress } from "../../support/backends.ts";
import { keyPair } from "../../support/certificates.ts";
import { runCommand } from "../../support/command.ts";
import { useFiles } from "../../support/files.ts";

const SECRET = "hunter2";
const [first, second] = [await keyPair("app.test"), await keyPair("app.test")];
const placeholder = await keyPair("ingress.local", { subject: "CN=Kubernetes Ingress Controller Fake Certificate" });
const { save } = useFiles();
const servers = [];
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
});

/** `answer` gives a status and headers, or handles the request itself. Without a key pair, handshakes fail. */
async function side(answer, pair = first) {
  const host = loopbackAddress();
  const handle = async (request, response) => {
    const given = typeof answer === "function" ? await answer(request, response) : answer;
    if (given) response.writeHead(...given).end();
  };
  const both = [createServer(handle), createHttpsServer(pair ? { cert: pair.chain, key: pair.key } : {}, handle)];
  servers.push(...both);
  await Promise.all(both.map((server, at) => once(server.listen(8080 + at, host), "listening")));
  return { host, ports: { http: 8080, https: 8081 } };
}

const app = (more = {}) => ingress("app", { paths: { "Exact /": "web" }, tls: tls("app"), ...more });
const run = (old, now, more = {}, ingresses = [app()]) =>
  verify(ingresses, { old, new: now, schemes: ["https"], concurrency: 4, timeoutMs: 20_000, ...more });
const told = ({ findings }) => findings.map(({ kind, aspect, old, new: now }) => `${kind} ${aspect}: ${old} -> ${now}`);
const ok = (headers = {}) => [200, headers];
const to = (location: string, status = 302) => [status, { location }];
const hangUp = (request) => void request.socket.destroy();

describe.concurrent("what differs on every request, or means the same, is no difference", () => {
  test.each([
    ["other headers", ok({ server: "nginx", etag: "1" }), ok({ server: "envoy", "x-request-id": "2" })],
    ["a relative Location", to("/next"), to("https://app.test:443/next")],
    ["a state", ...Array(2).fill(() => to(`https://id.test/s/${randomUUID()}?client_id=a&state=${randomUUID()}`))],
    [
      "a cookie's value and date",
      ok({ "set-cookie": "a=1; Expires=Fri, 01 Jan 2100 00:00:00 GMT; secure; Path=/" }),
      ok({ "set-cookie": "a=2; path=/; Secure; expires=Sat, 02 Jan 2100 00:00:00 GMT" }),
    ],
    ["a cookie's random name", ...Array(2).fill(() => ok({ "set-cookie": `csrf_${randomUUID().slice(0, 8)}=1` }))],
    [
      "a policy's nonce",
      ok({ "content-security-policy": "script-src 'nonce-a'" }),
      ok({ "content-security-policy": "script-src 'nonce-b';" }),
    ],
    [
      "a challenge's nonce",
      [401, { "www-authenticate": 'Digest realm="a, b", nonce="1"' }],
      [401, { "www-authenticate": 'digest nonce="2", realm="a, b"' }],
    ],
    [
      "spelling",
      ok({ "strict-transport-security": "max-age=1; includeSubDomains" }),
      ok({ "strict-transport-security": "includesubdomains;max-age=1" }),
    ],
  ])("%s", async (_name, old, now) => {
    expect(await run(await side(old), await side(now))).toMatchObject({ verdict: "same", agreed: 1, findings: [] });
  });
});

describe.concurrent("a difference that matters is told", () => {
  test.each([
    [ok(), [404], ["difference status: 200 -> 404"]],
    [[401], ok(), ["guard status: 401 -> 200"]],
    [[403], [404], ["guard status: 403 -> 404"]],
    [[400], ok(), ["guard status: 400 -> 200"]],
    [hangUp, ok(), ["guard status: closed without an answer -> 200"]],
    [[401], [503], ["difference status: 401 -> 503"]],
    [[401], [403], ["difference status: 401 -> 403"]],
    [ok(), [401], ["difference status: 200 -> 401"]],
    [
      to("/oauth2/start"),
      to("/home"),
      ["guard status: 302 -> 302", "difference location: https://app.test/oauth2/start -> https://app.test/home"],
    ],
    [to("/docs"), ok(), ["difference status: 302 -> 200", "difference location: https://app.test/docs -> none"]],
    [
      () => to(`https://a.test/?state=${randomUUID()}&rd=/a`),
      () => to(`https://a.test/?state=${randomUUID()}&rd=/b`),
      ["difference location: https://a.test/?state=[redacted]&rd=/a -> https://a.test/?state=[redacted]&rd=/b"],
    ],
    [
      [401, { "www-authenticate": 'Basic realm="a"' }],
      [401, { "www-authenticate": 'Basic realm="b"' }],
      ['difference www-authenticate: basic realm="a" -> basic realm="b"'],
    ],
    [ok({ "x-frame-options": "DENY" }), ok(), ["difference x-frame-options: DENY -> none"]],
    [
      ok({ "access-control-allow-origin": "*", "access-control-allow-credentials": "true" }),
      ok({ "access-control-allow-origin": FOREIGN_ORIGIN, "access-control-allow-credentials": "true" }),
      ["difference access-control-allow-credentials: none -> true"],
    ],
    [ok(), ok({ "access-control-allow-origin": "*" }), ["difference access-control-allow-origin: none -> *"]],
    [
      ok({ "set-cookie": "a=1; Secure; SameSite=Lax" }),
      ok({ "set-cookie": "a=1" }),
      ["difference cookie a: SameSite=lax; Secure -> no attributes"],
    ],
  ])("%j and %j", async (old, now, expected) => {
    const result = await run(await side(old), await side(now));
    expect([result.verdict, told(result)]).toEqual(["different", expected]);
  });

  test("a redirect to HTTPS is a guard", async () => {
    const result = await run(await side(to("https://app.test", 308)), await side(ok()), { schemes: ["http"] });
    expect(result.findings[0]).toMatchObject({ kind: "guard", remark: expect.stringContaining("redirect to HTTPS") });
  });

  test("another certificate, or none", async () => {
    const old = await side(ok());
    expect(told(await run(old, await side(ok(), second)))).toEqual([
      expect.stringMatching(/^difference certificate: app.test, until /),
    ]);
    expect(told(await run(old, await side(ok(), null)))).toEqual(["difference status: 200 -> no TLS handshake"]);
  });
});

test("ingress-nginx's placeholder certificate is only noted, unless nothing else was compared", async () => {
  const sides = [await side(ok(), placeholder), await side(ok(), null)];
  const result = await run(...sides, { schemes: ["http", "https"] }, [app({ tls: [] })]);
  expect([result.verdict, result.agreed, told(result)]).toEqual([
    "same",
    1,
    ["note certificate: no valid one -> none"],
  ]);
  expect((await run(...sides, {}, [app({ tls: [] })])).verdict).toBe("incomplete");
});

describe.concurrent("failing alike is never agreement", () => {
  const nobody = async () => ({ host: loopbackAddress(), ports: { http: 8080, https: 8081 } });
  test.each([
    ["nothing listens", nobody, /^Not compared\n {2}cannot reach the old address 127\S+:8081: ECONNREFUSED\n/],
    ["handshakes fail", () => side(ok(), null), /no TLS handshake -> no TLS handshake/],
    ["connections are closed", () => side(hangUp), /closed without an answer -> closed/],
    ["nothing answers", () => side(() => undefined), /no (answer|connection) in 1 s/, { timeoutMs: 1_000 }],
    ["the port is not for TLS", async () => ({ ...(await side(ok())), ports: { https: 8080 } }), /is not HTTPS/],
  ])("%s", async (_name, start, text, more = {}) => {
    const result = await run(await start(), await start(), more);
    expect(result).toMatchObject({ verdict: "incomplete", agreed: 0 });
    expect(presentVerification(result)).toMatch(text);
  });
});

test("requests are safe, few at a time, and carry their host as the server name", async () => {
  const seen = [];
  let [open, most] = [0, 0];
  const old = await side(async (request, response) => {
    const { method, url, headers, socket } = request;
    seen.push({ method, url, name: socket.servername, ...headers });
    most = Math.max(most, ++open);
    await sleep(20);
    open--;
    // A body that never ends.
    response.writeHead(302, { location: "/followed" }).write("x");
  });
  const ingresses = [..."abcdef"].map((name) => ingress(name, { tls: tls(name) }));
  const result = await run(old, await side(to("/followed")), { concurrency: 2 }, ingresses);
  expect([result.verdict, result.requests, most <= 2]).toEqual(["same", 12, true]);
  for (const { method, url, name, host, ...headers } of seen) {
    expect([method, url === "/followed", name]).toEqual(["GET", false, host]);
    expect(Object.keys(headers).sort()).toEqual(["accept", "connection", "origin", "user-agent"]);
  }
});

describe("the command", () => {
  const address = ({ host }) => `${host}:8080,8081`;
  function command(old: string, now: string, ...flags: string[]) {
    const items = [app({ ingressClassName: "nginx" }), ingress("other", { ingressClassName: "traefik" })];
    const file = save(`${randomUUID()}.json`, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    return runCommand(["migrate", "verify", "--old", old, "--new", now, "-f", file, ...flags]);
  }

  test("exits with 0 if all is alike, and names the classes that it left out", async () => {
    expect(await command(address(await side(ok())), address(await side(ok())))).toMatchObject({
      code: 0,
      stdout: "2 requests for 1 Ingress: 2 alike, 0 different.\n",
      stderr: expect.stringContaining("traefik"),
    });
  });

  test("exits with 1 on a difference, and prints no credential in either format", async () => {
    const token = "ab12".repeat(8);
    const old = await side([
      302,
      {
        location: `https://ann:${SECRET}@id.test/${token};sid=${SECRET}?code=${SECRET}&${SECRET}&rd=${encodeURIComponent(`/?k=${SECRET}`)}#${SECRET}`,
        "set-cookie": [`session=${SECRET}; Secure; ${SECRET}`, SECRET],
        "www-authenticate": `Negotiate ${SECRET}, Bearer error_description="${SECRET}"`,
        "content-security-policy": `report-uri https://${SECRET}@report.test/?key=${SECRET}`,
      },
    ]);
    const sides = [address(old), address(await side(to("https://id.test/auth")))];
    const [text, json] = await Promise.all([command(...sides), command(...sides, "-o", "json")]);
    expect([text.code, json.code]).toEqual([1, 1]);
    expect(text.stdout).toContain("cookie session: Secure -> none\n    GET http://app.test/  Ingress/shop/app");
    expect(JSON.parse(json.stdout)).toMatchObject({ verdict: "different", requests: 2, agreed: 0 });
    expect(JSON.stringify([text, json])).not.toMatch(new RegExp(`${SECRET}|${token}`));
  });

  test("exits with 2 if an address is unreachable, or both are one", async () => {
    const old = address(await side(ok()));
    const [down, same] = await Promise.all([command(old, address({ host: loopbackAddress() })), command(old, old)]);
    expect(down).toMatchObject({ code: 2, stdout: expect.stringContaining("cannot reach the new address") });
    expect(same).toMatchObject({ code: 2, stderr: expect.stringContaining("the same address") });
  });
});
