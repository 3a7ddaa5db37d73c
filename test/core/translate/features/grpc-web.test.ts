import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { filters, gateway, service, site, to } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { deadService, frame, grpcClient, grpcSite, listen, ref, startGrpcAnswer } from "../../../support/servers.ts";
import { askerOf } from "../../inspect/explain/ask.ts";

let finishWatch: () => void;

/** Echoes the message. `Watch` adds another when the test says so, and `Fail` has only a status. */
async function answer(request, response) {
  const body = await buffer(request);
  if (request.headers["content-type"] !== "application/grpc") return response.writeHead(415).end();
  if (request.url.endsWith("/Fail")) {
    return request.stream.respond({ "content-type": "application/grpc", "grpc-status": "5" }, { endStream: true });
  }
  startGrpcAnswer(response, {}, { "x-last": "word" }).write(body);
  if (!request.url.endsWith("/Watch")) return response.end();
  finishWatch = () => response.end(frame("later"));
}

const rpc = await listen("rpc", answer, { h2c: true });
const ORIGIN = "https://app.test";
const grpcWeb = { cors: { allowOrigins: [ORIGIN] } };
const cart = { matches: [{ method: { service: "shop.Cart" }, headers: [{ name: "x-tier", value: "gold" }] }] };

const objects = [
  gateway(),
  rpc,
  service("h2c", { ...rpc.spec, ports: [{ port: 8080, appProtocol: "kubernetes.io/h2c" }] }),
  deadService("dead"),
  ...(await backends("web")),
  policy("all", "Gateway/edge", {
    grpcWeb,
    compression: { algorithms: ["Gzip"] },
    errorPages: [{ ranges: [{ from: 400, to: 599 }], body: "a page" }],
  }),
  grpcSite("grpc", { ...cart, backendRefs: [ref("rpc")] }),
  policy("grpc", "GRPCRoute/grpc", { addresses: { deny: ["127.3.0.1"] } }),
  site("http", to("h2c")),
  site("own-cors", to("h2c", "/", filters({ type: "CORS", cors: { allowOrigins: ["https://own.test"] } }))),
  grpcSite("mixed", { backendRefs: [ref("rpc")] }),
  site("mixed", to("web")),
  grpcSite("dead", { backendRefs: [ref("dead")] }),
  grpcSite("lifted", { backendRefs: [ref("rpc")] }),
  policy("lifted", "GRPCRoute/lifted", { grpcWeb: { enabled: false } }),
];
const { open, reach } = await serve(objects);

const FORMATS = {
  "application/grpc-web+proto": { encode: (bytes: Buffer) => bytes, decode: (bytes: Buffer) => bytes },
  "application/grpc-web-text": {
    encode: (bytes: Buffer) => bytes.toString("base64"),
    decode: (bytes: Buffer) =>
      Buffer.concat(
        String(bytes)
          .split(/(?<==)(?!=)/)
          .map((part) => Buffer.from(part, "base64")),
      ),
  },
};

async function call(url: string, type = "application/grpc-web+proto", { headers = {}, ...options } = {}) {
  const sent = {
    "content-type": type,
    accept: type,
    "accept-encoding": "gzip",
    "x-tier": "gold",
    origin: ORIGIN,
    ...headers,
  };
  const request = open(`http://${url}`, { method: "POST", headers: sent, ...options });
  return (await once(request.end(FORMATS[type].encode(frame("hello"))), "response"))[0];
}

const preflightHeaders = (origin: string, asked: string) => ({
  origin,
  "access-control-request-method": "POST",
  "access-control-request-headers": asked,
});

async function preflight(url: string, origin = ORIGIN, asked = "content-type,x-grpc-web,x-tier") {
  const headers = preflightHeaders(origin, asked);
  const [response] = await once(open(`http://${url}`, { method: "OPTIONS", headers }).end(), "response");
  return response.resume().headers;
}

describe.each(["grpc.test", "http.test"])("on %s", (host) => {
  test.each(Object.entries(FORMATS))(
    "a call in %s streams, and ends with its trailers in the body",
    async (type, { decode }) => {
      const response = await call(`${host}/shop.Cart/Watch`, type);
      expect(response.headers["content-type"]).toContain(type);
      const [first] = await once(response, "data");
      expect(decode(first)).toEqual(frame("hello"));
      const rest = buffer(response);
      finishWatch();
      const bytes = decode(await rest);
      const later = frame("later");
      expect(bytes.subarray(0, later.length + 1)).toEqual(Buffer.concat([later, Buffer.of(0x80)]));
      expect(
        String(bytes.subarray(later.length + 5))
          .trim()
          .split("\r\n")
          .sort(),
      ).toEqual(["grpc-status:0", "x-last:word"]);
    },
  );

  test("a page of an allowed origin may call, and read the status of a call that fails", async () => {
    expect(await preflight(`${host}/shop.Cart/Fail`)).toMatchObject({
      "access-control-allow-origin": ORIGIN,
      "access-control-allow-headers": "content-type,x-grpc-web,x-tier",
    });
    expect(await preflight(`${host}/shop.Cart/Fail`, "https://other.test")).not.toHaveProperty(
      "access-control-allow-origin",
    );
    expect((await call(`${host}/shop.Cart/Fail`)).resume().headers).toMatchObject({
      "grpc-status": "5",
      "access-control-allow-origin": ORIGIN,
      "access-control-expose-headers": expect.stringContaining("grpc-status"),
    });
  });

  test("plain gRPC still works", async () => {
    const { stream, done } = (await grpcClient(open))(host, "/shop.Cart/Add", { "x-tier": "gold" });
    stream.resume().end(frame("hello"));
    expect(await done).toMatchObject({ "grpc-status": "0", "content-type": "application/grpc" });
  });
});

test("the proxy's own refusals come as gRPC statuses", async () => {
  const refused = await call("grpc.test/shop.Cart/Add", undefined, from("127.3.0.1"));
  expect(refused.resume().headers).toMatchObject({ "grpc-status": "7", "access-control-allow-origin": ORIGIN });
  expect((await call("dead.test/shop.Cart/Add")).resume().headers).toMatchObject({ "grpc-status": "14" });
});

test("a rule's own CORS filter wins, and exposes the status too", async () => {
  expect(await preflight("own-cors.test/shop.Cart/Add")).not.toHaveProperty("access-control-allow-origin");
  const { headers } = (
    await call("own-cors.test/shop.Cart/Fail", undefined, { headers: { origin: "https://own.test" } })
  ).resume();
  expect(headers["access-control-expose-headers"]).toContain("grpc-status");
});

test("the host's other routes keep their requests and their preflights", async () => {
  expect(await preflight("mixed.test/shop.Cart/Add")).toMatchObject({ "access-control-allow-origin": ORIGIN });
  const other = await preflight("mixed.test/api", ORIGIN, "content-type");
  expect([other["x-backend"], other["access-control-allow-origin"]]).toEqual(["web", undefined]);
  expect(await reach("http://mixed.test/")).toBe("web");
});

test("a route that lifts it passes the call on as it came", async () => {
  expect((await call("lifted.test/shop.Cart/Add")).resume().statusCode).toBe(415);
});

test("explain tells who answers a preflight", () => {
  const outcomeOf = (asked: string) => {
    const headers = Object.entries(preflightHeaders(ORIGIN, asked));
    return askerOf(objects)("http://mixed.test/shop.Cart/Add", { method: "OPTIONS", headers }).answers[0].outcomes[0];
  };
  expect(outcomeOf("x-grpc-web").text).toBe("200: a CORS preflight, which allows the origin");
  expect(outcomeOf("content-type").backend).toBe("shop/web:8080");
});
