import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { gateway, HTTP, site, streamRoute, to } from "../../../support/fixtures.ts";
import { PATIENCE } from "../../../support/pod.ts";
import { exchange, message, OK, rawBackend } from "../../../support/raw-http.ts";
import { serve } from "../../../support/serve.ts";
import { frame, grpcClient, grpcSite, listen, ref, startGrpcAnswer } from "../../../support/servers.ts";
import { askerOf } from "../../inspect/explain/ask.ts";
import { ingress, SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const switching = ({ headers: { upgrade, "x-decline": declines } }) =>
  upgrade && !declines ? message("HTTP/1.1 101 OK", ["Connection: upgrade", `Upgrade: ${upgrade}`]) : OK;
const [web, other] = [await rawBackend("web", switching), await rawBackend("other", switching)];
const sites = [
  gateway([HTTP, { name: "raw", protocol: "TCP", port: 5000 }]),
  SHARING_EDGE,
  web.service,
  other.service,
  site("route", to("other", { headers: [{ name: "Upgrade", value: "DERP" }] }), to("web")),
  ingress("ingress"),
  streamRoute("TCPRoute", "raw", "raw", { web: 1 }),
];
const get = (host: string, ...headers: string[]) => message("GET / HTTP/1.1", [`Host: ${host}`, ...headers]);
const offer = (protocol: string) => ["Connection: Upgrade", `Upgrade: ${protocol}`];

describe.each(["route.test", "ingress.test"])("%s", async (host) => {
  const { target } = await serve(sites);

  test.each(["websocket", "SPDY/3.1", "tcp", "acme-sync/2"])("a connection can switch to %s", async (protocol) => {
    expect(await exchange(target(80), get(host, ...offer(protocol)), "bytes")).toMatchObject({
      status: 101,
      headers: { upgrade: [protocol] },
      body: "bytes",
    });
  });

  test.each(["TLS/1.2", "tls/1.0, TLS/1.3", "h2c", "HTTP/2.0"])("an offer of %s is ignored", async (protocol) => {
    expect(await exchange(target(80), get(host, ...offer(protocol)))).toMatchObject({ status: 200, body: "ok" });
  });

  test.each(["websocket", "tcp"])(
    "what follows an offer of %s that is declined never reaches the backend",
    async (protocol) => {
      const hidden = message("GET /hidden HTTP/1.1", [`Host: ${host}`]);
      const socket = connect(target(80));
      socket.write(get(host, ...offer(protocol), "X-Decline: 1") + hidden);
      expect(await text(socket)).toMatch(/^HTTP\/1.1 200/);
      expect(web.requests.map(({ line }) => line)).not.toContain("GET /hidden HTTP/1.1");
    },
  );

  test.each([
    ["HTTP/1.0", message("GET / HTTP/1.0", [`Host: ${host}`])],
    ["a method of WebDAV", message("PROPFIND / HTTP/1.1", [`Host: ${host}`])],
    ["a host that ends in a dot", get(`${host}.`)],
    ["500 headers", get(host, ...Array.from({ length: 500 }, (_, n) => `X-${n}: a`))],
  ])("a request with %s is served", async (_, request) => {
    expect(await exchange(target(80), request)).toMatchObject({ status: 200, body: "ok" });
  });
});

describe("a rule that matches on Upgrade", async () => {
  const { target } = await serve(sites);

  test("sees the protocol that the client named", async () => {
    await exchange(target(80), get("route.test", ...offer("tcp"), "X-Wakegate-Upgrade: DERP"));
    await exchange(target(80), get("route.test", "Upgrade: DERP"));
    expect(other.requests).toEqual([]);
    await exchange(target(80), get("route.test", ...offer("DERP")));
    expect(other.requests).toHaveLength(1);
  });
});

describe("a profile's settings", () => {
  const under = async (spec) => {
    const objects = [...classWith(spec), ...sites];
    const { target } = await serve(objects, { until: onTestFinished });
    /** The status, once explain has agreed. */
    const statusWith = async (...lines: string[]) => {
      const { status } = await exchange(target(80), get("route.test", ...lines));
      const headers = lines.map((line) => line.split(": "));
      const [said] = askerOf(objects)("http://route.test/", { headers }).answers[0].outcomes;
      expect(said.status).toBe(status >= 400 ? status : undefined);
      return status;
    };
    return { target, statusWith };
  };

  test("upgrades can be held to WebSockets", async () => {
    const { statusWith } = await under({ http: { upgrades: "WebSocket" } });
    expect(await statusWith(...offer("websocket"))).toBe(101);
    expect(await statusWith(...offer("tcp"))).toBe(403);
    expect(await statusWith(...offer("TLS/1.2"))).toBe(200);
  });

  test.each([
    [undefined, 200, ["1"]],
    ["Drop", 200, undefined],
    ["Reject", 400, undefined],
  ])("a header with an underscore, under %s", async (underscoreHeaders, status, seen) => {
    const { statusWith } = await under({ http: underscoreHeaders && { underscoreHeaders } });
    web.requests.length = 0;
    expect([await statusWith("Api_Key: 1"), web.requests[0]?.headers.api_key]).toEqual([status, seen]);
  });

  test.each([
    [undefined, 400],
    [true, 200],
  ])("a method that Envoy does not know, with customMethods %s", async (customMethods, status) => {
    const { target } = await under({ http: customMethods && { customMethods } });
    expect((await exchange(target(80), message("BAN / HTTP/1.1", ["Host: route.test"]))).status).toBe(status);
  });

  test("headers can be given less room", async () => {
    const { target } = await under({ limits: { requestHeadersKiB: 2 } });
    expect((await exchange(target(80), get("route.test", `X-A: ${"a".repeat(1000)}`))).status).toBe(200);
    expect((await exchange(target(80), get("route.test", `X-A: ${"a".repeat(3000)}`))).status).toBe(431);
  });

  test.each([
    [80, 5000],
    [5000, 80],
  ])("a flood on port %i leaves room on port %i", async (flooded, spared) => {
    const { target } = await under({ limits: { connectionsPerListener: 2 } });
    const held = [connect(target(flooded)), connect(target(flooded))];
    await Promise.all(held.map((socket) => socket.write(get("route.test")) && once(socket, "data")));
    expect((await exchange(target(flooded), get("route.test"))).status).toBe("closed");
    expect((await exchange(target(spared), get("route.test"))).status).toBe(200);
    for (const socket of held) socket.destroy();
    await expect.poll(async () => (await exchange(target(flooded), get("route.test"))).status, PATIENCE).toBe(200);
  });
});

describe.concurrent("with timeouts of 2 s", async () => {
  const QUIET_MS = 4500;
  const open = new Set();
  async function patient(request, response) {
    open.add(request.url);
    request.socket.once("close", () => open.delete(request.url));
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    if (request.url === "/flood") return void response.end(Buffer.alloc(64 * 2 ** 20));
    if (request.url === "/events") response.write("data: 1\n\n");
    if (request.url !== "/") await setTimeout(QUIET_MS);
    response.end(`got ${body}`);
  }
  const proxy = await serve([
    ...classWith({ timeouts: { idleSeconds: 2, headersSeconds: 2, uploadSeconds: 2, downloadSeconds: 2 } }),
    ...sites,
    await listen("patient", patient),
    await listen("rpc", (request, response) => request.resume().on("end", () => startGrpcAnswer(response).end()), {
      h2c: true,
    }),
    site("patient", to("patient"), to("patient", "/allowed", { timeouts: { request: "30s" } })),
    grpcSite("rpc", { backendRefs: [ref("rpc")] }),
  ]);
  const address = proxy.target(80);
  const upload = (path: string, framing: string, body: string, method = "POST") =>
    message(`${method} ${path} HTTP/1.1`, ["Host: patient.test", framing], body);

  test.each([
    ["says nothing", ""],
    ["stops within its headers", "GET / HTTP/1.1\r\nHost: rou"],
    ["says no more after a request", get("route.test")],
  ])("a client that %s is closed", async (_, bytes) => {
    const socket = connect(address).resume();
    socket.write(bytes);
    expect(await once(socket, "close")).toEqual([false]);
  });

  test.each([
    ["/small", "Content-Length: 10", "half", "POST"],
    ["/large", "Content-Length: 100000", "half", "PUT"],
    ["//odd", "Content-Length: 100000", "half", "POST"],
    ["/chunked", "Transfer-Encoding: chunked", "4\r\nhalf\r\n", "POST"],
    ["/get", "Transfer-Encoding: chunked", "4\r\nhalf\r\n", "GET"],
  ])("an upload that stalls gets 408, and frees its backend: %s", async (path, ...rest) => {
    expect((await exchange(address, upload(path, ...rest))).status).toBe(408);
    await vi.waitFor(() => expect(open).not.toContain(path), { timeout: 20_000 });
  });

  test("so does one over HTTP/2 that claims to be gRPC", async ({ onTestFinished }) => {
    const session = connectHttp2(`http://${address.host}:${address.port}`);
    onTestFinished(() => session.destroy());
    const stream = session.request({
      ":method": "POST",
      ":authority": "patient.test",
      "content-type": "application/grpc",
    });
    stream.write("half");
    expect((await once(stream, "response"))[0]["grpc-message"]).toBe("stream timeout");
  });

  test("a body over HTTP/2 that has no length arrives", async () => {
    const session = connectHttp2(`http://${address.host}:${address.port}`);
    const stream = session.request({ ":method": "POST", ":authority": "patient.test" }).end("whole");
    expect(await text(stream).finally(() => session.close())).toBe("got whole");
  });

  test.each([{}, { "content-length": 10 }])("an upload that is slow but steady goes through: %o", async (headers) => {
    const request = proxy.open("http://patient.test/", { method: "POST", headers });
    const answered = once(request, "response");
    for (const digit of "0123456789") await setTimeout(QUIET_MS / 10, request.write(digit));
    request.end();
    expect(await text((await answered)[0])).toBe("got 0123456789");
  });

  test.each([
    ["an event stream", "GET", "/events", ""],
    ["an event stream that a POST opens", "POST", "/events", "{}"],
    ["a long poll", "GET", "/poll", ""],
    ["the answer to a POST", "POST", "/report", "{}"],
    ["the answer to a large upload, under a rule's own timeout", "POST", "/allowed", "a".repeat(50_000)],
  ])("%s can be quiet", async (_, method, path, body) => {
    const [response] = await once(proxy.open(`http://patient.test${path}`, { method }).end(body), "response");
    expect(await text(response)).toContain(`got ${body}`);
  });

  test.each(["POST", "DELETE"])("the answer to a %s without a body or a length can be quiet", async (method) => {
    const session = connectHttp2(`http://${address.host}:${address.port}`);
    const stream = session.request(
      { ":method": method, ":authority": "patient.test", ":path": "/none" },
      { endStream: true },
    );
    const overHttp1 = exchange(address, upload("/none", "Accept: */*", "", method));
    expect([await text(stream).finally(() => session.close()), (await overHttp1).body]).toEqual(["got ", "got "]);
  });

  test.each(["websocket", "tcp"])("a switch to %s can be quiet", async (upgrade) => {
    const request = proxy.open("http://route.test/", { headers: { connection: "upgrade", upgrade } });
    const [, socket] = await once(request.end(), "upgrade");
    await setTimeout(QUIET_MS);
    socket.write("after");
    expect(String(await once(socket, "data"))).toBe("after");
    socket.destroy();
  });

  test("a gRPC client's stream can be quiet", async () => {
    const { stream, done } = (await grpcClient(proxy.open))("rpc.test", "/shop.Logs/Send");
    stream.resume().write(frame("a"));
    await setTimeout(QUIET_MS);
    stream.end();
    expect((await done)["grpc-status"]).toBe("0");
  });

  test("a client that does not read its response frees the backend", async ({ expect, onTestFinished }) => {
    const socket = connect(address).on("error", () => undefined);
    onTestFinished(() => socket.destroy());
    socket.write(upload("/flood", "Accept: */*", "", "GET"));
    await expect.poll(() => open.has("/flood"), { timeout: 20_000 }).toBe(true);
    await expect.poll(() => open.has("/flood"), { timeout: 20_000 }).toBe(false);
  });
});
