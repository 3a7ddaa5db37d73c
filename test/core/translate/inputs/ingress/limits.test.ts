import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { service } from "../../../../support/fixtures.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { runServer } from "../../../../support/servers.ts";
import { classWithIngress, ingress, noted, OWN_PROXY, rule, told } from "./fixtures.ts";

/** `/held` sends its headers and waits, and `/N` answers with N bytes. */
const held = [];
const files = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  if (request.url !== "/held") return void response.end("x".repeat(Number(request.url.slice(1))));
  held.push(response);
  response.flushHeaders();
});
const filesAddress = await runServer(files);

const ONCE_MORE = { "limit-rpm": "1", "limit-burst-multiplier": "3" };
const FILES = { paths: { "/": "files" } };
const SLOW = { "limit-rate": "1", "proxy-buffering": "on" };

const { translation, open, send, reach, spread } = await serve(
  [
    ...classWithIngress({ limitStatus: { connections: 429 } }),
    ...(await backends("web", "next")),
    service("files", { clusterIP: filesAddress }),
    ingress("wide", { nginx: ONCE_MORE, rules: [rule("a.test", { "/": "web", "/b": "web" }), rule("b.test")] }),
    ingress("wide-canary", {
      host: "a.test",
      paths: { "/": "next" },
      nginx: { canary: "true", "canary-by-header": "x-try" },
    }),
    ingress("alike", { host: "a.test", paths: { "/alike": "web", "/too": "web" }, nginx: ONCE_MORE }),
    ingress("free", { host: "a.test", paths: { "/free": "web" } }),
    ingress("allowlist", { nginx: { ...ONCE_MORE, "limit-allowlist": "10.0.0.0/8, 127.0.0.2" } }),
    ingress("whitelist", { nginx: { ...ONCE_MORE, "limit-whitelist": "127.0.0.2/31" } }),
    ingress("bad-list", { nginx: { ...ONCE_MORE, "limit-whitelist": "everybody" } }),
    ingress("two", {
      nginx: { "limit-connections": "2", "limit-allowlist": "127.0.0.3" },
      rules: [rule("two.test", FILES.paths), rule("too.test", FILES.paths)],
    }),
    ingress("one", { ...FILES, nginx: { "limit-connections": "1" } }),
    ingress("slow", { ...FILES, nginx: SLOW }),
    ingress("after", { ...FILES, nginx: { ...SLOW, "limit-rate-after": "500" } }),
    ingress("unbuffered", { ...FILES, nginx: { "limit-rate": "1" } }),
  ],
  OWN_PROXY,
);

const from = (last: number) => ({ localAddress: `127.0.0.${last}` });

describe("limit-rpm", () => {
  test("counts all hosts, paths and canaries of an Ingress together, and other Ingresses apart", async () => {
    const all = [["a.test/"], ["a.test/b"], ["b.test/"], ["a.test/", { headers: { "x-try": "always" } }]];
    const round = () => Promise.all(all.map(([url, options]) => reach(`http://${url}`, options)));
    expect(await round()).toEqual(["web", "web", "web", "next"]);
    expect(await round()).toEqual([503, 503, 503, 503]);
    expect([await reach("http://a.test//b"), await reach("http://a.test/b;c")]).toEqual([503, 503]);
    expect(await spread("http://a.test/alike", 5)).toEqual({ web: 4, 503: 1 });
    expect([await reach("http://a.test/free"), await reach("http://a.test/", from(2))]).toEqual(["web", "web"]);
  });

  test.each(["allowlist", "whitelist"])("spares the clients of limit-%s, and no others", async (name) => {
    for (let sent = 0; sent < 8; sent++) expect(await reach(`http://${name}.test/`, from(2))).toBe("web");
    expect(await spread(`http://${name}.test/`, 5)).toEqual({ web: 4, 503: 1 });
    expect(await reach(`http://${name}.test/`, { headers: { "x-forwarded-for": "127.0.0.2" } })).toBe(503);
  });

  test("holds for everybody if the list cannot be read", async () => {
    expect(await spread("http://bad-list.test/", 5)).toEqual({ web: 4, 503: 1 });
    expect(told(translation, "bad-list")).toEqual([expect.stringContaining("limit-whitelist is ignored")]);
  });
});

describe("limit-connections", () => {
  // Many requests would have Lua collect its garbage, which could free a count that had leaked.
  const FEW_TRIES = { timeout: 10_000, interval: 500 };

  async function hold(host: string, options = {}) {
    const [response] = await once(open(`http://${host}/held`, options).end(), "response");
    expect(response.statusCode).toBe(200);
    return { client: response, backend: held.at(-1) };
  }
  const status = async (host: string, options = {}) => (await send(`http://${host}/0`, options)).status;

  test("counts a client's requests to the Ingress until their answers end", async () => {
    const [first, second] = [await hold("two.test"), await hold("too.test")];
    const others = [await status("two.test", from(2)), await status("one.test")];
    expect([await status("two.test"), await status("too.test"), ...others]).toEqual([429, 429, 200, 200]);
    first.backend.end();
    await text(first.client);
    await expect.poll(() => status("two.test"), FEW_TRIES).toBe(200);
    second.client.destroy();
  });

  test("spares the clients of limit-allowlist", async () => {
    const all = [await hold("two.test", from(3)), await hold("two.test", from(3)), await hold("two.test", from(3))];
    for (const { client } of all) client.destroy();
  });

  test.each(["client", "backend"])("leaks no count when the %s disconnects", async (who) => {
    for (let round = 0; round < 3; round++) {
      const request = await hold("one.test", from(4));
      request.client.on("error", () => {});
      expect(await status("one.test", from(4))).toBe(429);
      request[who].destroy();
      await expect.poll(() => status("one.test", from(4)), FEW_TRIES).toBe(200);
    }
  });

  test("refuses none of the requests that come one after another", async () => {
    expect(await spread("http://one.test/0", 50)).toEqual({ 200: 50 });
  });
});

describe("limit-connections with two workers", async () => {
  const limited = ingress("two", { ...FILES, nginx: { "limit-connections": "2" } });
  const objects = [...classWithIngress({}), service("files", { clusterIP: filesAddress }), limited];
  const { open, spread } = await serve(objects, { ...OWN_PROXY, workers: 2 });

  test("admits the limit at least, and at most once for each worker, and forgets what has ended", async () => {
    const responses = [];
    for (let sent = 0; sent < 12; sent++)
      responses.push((await once(open("http://two.test/held").end(), "response"))[0]);
    const statuses = responses.map(({ statusCode }) => statusCode);
    expect(statuses.slice(0, 2)).toEqual([200, 200]);
    expect(statuses.filter((status) => status === 503).length).toBeGreaterThanOrEqual(8);
    for (const response of responses) response.destroy();
    await expect.poll(() => spread("http://two.test/0", 12), { timeout: 10_000 }).toEqual({ 200: 12 });
  });
});

describe("limit-rate", () => {
  /** At 1 KiB a second, a piece holds a second's worth at most. */
  async function isSlowed(url: string) {
    const [response] = await once(open(url).end(), "response");
    const [piece] = await once(response, "data");
    response.destroy();
    return piece.length <= 1024;
  }

  test.each([
    ["slow.test/512000", true],
    ["after.test/512001", true],
    ["after.test/512000", false],
    ["after.test/99999", false],
    ["unbuffered.test/512000", false],
  ])("slows %s: %s", async (url, expected) => {
    expect(await isSlowed(`http://${url}`)).toBe(expected);
  });

  test("delivers the whole response", async () => {
    expect(await text((await once(open("http://slow.test/200").end(), "response"))[0])).toHaveLength(200);
  });

  test("gives a note without buffering", () => {
    expect(noted(translation, "unbuffered")).toEqual([expect.stringContaining("without proxy-buffering")]);
  });
});
