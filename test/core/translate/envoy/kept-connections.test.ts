import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { filters, gateway, requestHeaders, site, to } from "../../../support/fixtures.ts";
import { backends, serve } from "../../../support/serve.ts";
import { listen, ref } from "../../../support/servers.ts";
import { ingress, SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { staticRoute, toService } from "../inputs/static-route/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const arrivals = [];
const arrivalsAt = (path: string) => arrivals.filter(({ url }) => url === path);
const answered = new WeakSet();

/** As a keep-alive timeout looks when it crosses a request: a connection's second request closes it. */
async function closing(request, response) {
  const { url, headers, socket } = request;
  arrivals.push({ url, headers, size: (await buffer(request)).length });
  if (answered.has(socket) || url.startsWith("/fatal")) return socket.destroy();
  answered.add(socket);
  response.end();
}

const ids = new WeakMap();

/** Names its connection, and at `/stream` echoes the body. */
function naming(request, response) {
  const connection = request.stream?.session ?? request.socket;
  if (!ids.has(connection)) ids.set(connection, randomUUID());
  response.setHeader("x-connection", ids.get(connection));
  if (request.url === "/stream") request.pipe(response);
  else response.end();
}

const copies = [];
const h2c = await listen("h2c", naming, { h2c: true });
h2c.spec.ports = [{ port: 8080, appProtocol: "kubernetes.io/h2c" }];
const objects = [
  gateway(),
  h2c,
  await listen("http1", naming),
  await listen("closing", closing),
  await listen("copies", ({ headers }, response) => response.end(String(copies.push(headers)))),
  ...(await backends("chat")),
  ...["h2c", "http1", "chat", "closing"].map((name) => site(name, to(name))),
  site("asked", to("closing", "/", { retry: { codes: [500], attempts: 2 } })),
  site("never", to("closing", "/", { retry: { attempts: 0 } })),
  site("timed", to("closing", "/", { timeouts: { backendRequest: "30s" } })),
  site("stripped", to("closing", "/", filters(requestHeaders({ remove: ["X-Envoy-Retry-On"] })))),
  site("split", { backendRefs: [ref("closing"), ref("closing", { weight: 2 })] }),
  site(
    "mirrored",
    to("chat", "/", { filters: [{ type: "RequestMirror", requestMirror: { backendRef: ref("copies") } }] }),
  ),
  staticRoute("static", toService("closing")),
  SHARING_EDGE,
  ingress("ingress", { paths: { "/": "closing" } }),
];

async function ask({ open }, url: string, options = {}, body = undefined) {
  const [response] = await once(open(url, options).end(body), "response");
  await text(response);
  return { status: response.statusCode, connection: response.headers["x-connection"] };
}

/** Sends a request on a connection that is about to close, and gives its status and the bodies that arrived. */
async function cross(proxy, name: string, options = {}, body = undefined) {
  const path = `/${randomUUID()}`;
  let outcome;
  // On a busy machine the kept connection can expire first.
  await vi.waitUntil(
    async () => {
      arrivals.length = 0;
      await ask(proxy, "http://closing.test/");
      const { status } = await ask(proxy, `http://${name}.test${path}`, options, body);
      outcome = { status, sizes: arrivalsAt(path).map(({ size }) => size) };
      return status !== 200 || outcome.sizes.length > 1;
    },
    { timeout: 20_000 },
  );
  return outcome;
}

describe("when a kept connection closes under a request", async () => {
  const proxy = await serve(objects);
  const REPEATING = ["closing", "asked", "timed", "split", "stripped", "static", "ingress"];

  test("a run of GETs all succeed", async () => {
    for (let sent = 0; sent < 6; sent++) expect((await ask(proxy, "http://closing.test/")).status).toBe(200);
  });

  test.each(["GET", "HEAD", "OPTIONS", "PUT", "DELETE", "TRACE"])("a %s is repeated", async (method) => {
    for (const name of REPEATING) expect(await cross(proxy, name, { method })).toEqual({ status: 200, sizes: [0, 0] });
  });

  test.each(["POST", "PATCH", "LOCK"])("a %s is not", async (method) => {
    for (const name of REPEATING)
      expect(await cross(proxy, name, { method }, "x")).toEqual({ status: 503, sizes: [1] });
  });

  test("a PUT's body is sent again whole", async () => {
    const outcome = await cross(proxy, "closing", { method: "PUT" }, "x".repeat(100_000));
    expect(outcome).toEqual({ status: 200, sizes: [100_000, 100_000] });
  });

  test("a client cannot have its POST repeated", async () => {
    const headers = { "x-envoy-retry-on": "reset,5xx", "x-envoy-max-retries": "5" };
    expect(await cross(proxy, "closing", { method: "POST", headers })).toEqual({ status: 503, sizes: [0] });
  });

  test("a rule with zero attempts repeats nothing", async () => {
    expect(await cross(proxy, "never")).toEqual({ status: 503, sizes: [0] });
  });

  test.each([
    ["closing", 4],
    ["asked", 3],
  ])("a request that closes every connection of %s is tried %i times", async (name, count) => {
    expect((await ask(proxy, `http://${name}.test/fatal/${name}`)).status).toBe(503);
    expect(arrivalsAt(`/fatal/${name}`)).toHaveLength(count);
  });

  test("neither a backend nor a mirror sees how that is arranged", async () => {
    const { received } = await proxy.send("http://mirrored.test/");
    await vi.waitUntil(() => copies.length > 0, { timeout: 20_000 });
    expect(Object.keys({ ...received.headers, ...copies[0] }).filter((name) => name.includes("retry"))).toEqual([]);
  });
});

describe("a connection to a Service", async () => {
  const [usual, tuned] = await Promise.all([
    serve(objects),
    serve([...objects, ...classWith({ backends: { connectionLifetime: "60s", retries: 0 } })]),
  ]);

  /** The connections that carry a request every 100 ms for longer than one may take them. */
  async function connections(proxy, name: string) {
    const seen = [];
    for (let sent = 0; sent < 30; sent++, await sleep(100)) {
      seen.push((await ask(proxy, `http://${name}.test/`)).connection);
    }
    return seen;
  }

  test.concurrent.each(["http1", "h2c"])("over %s is reused, and replaced although it is busy", async (name) => {
    const seen = await connections(usual, name);
    expect(new Set(seen).size).toBeLessThan(seen.length);
    expect(seen.at(-1)).not.toBe(seen[0]);
  });

  test.concurrent.each(["http1", "h2c"])("over %s outlives that for a quiet stream", async (name) => {
    const request = usual.open(`http://${name}.test/stream`, { method: "POST" });
    request.write("one");
    const [response] = await once(request, "response");
    await sleep(3_000);
    request.end("two");
    expect(await text(response)).toBe("onetwo");
  });

  test.concurrent("outlives that for a quiet WebSocket", async () => {
    const headers = { connection: "upgrade", upgrade: "websocket", "sec-websocket-key": btoa("0123456789abcdef") };
    const [, socket] = await once(usual.open("http://chat.test/", { headers }).end(), "upgrade");
    await sleep(3_000);
    socket.write("ping");
    expect(String(await once(socket, "data"))).toBe("ping");
    socket.destroy();
  });

  test.concurrent("lasts as long as the class says", async () => {
    expect(new Set(await connections(tuned, "http1")).size).toBe(1);
  });

  test("is not tried again if the class says so", async () => {
    expect(await cross(tuned, "closing")).toEqual({ status: 503, sizes: [0] });
  });
});
