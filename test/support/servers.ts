import { once } from "node:events";
import { createServer } from "node:http";
import { connect, createServer as createHttp2Server } from "node:http2";
import type { Server } from "node:net";
import { afterAll } from "vitest";
import { loopbackAddress } from "./backends.ts";
import { route, service } from "./fixtures.ts";

/** Runs a server on an address of its own until the file's tests end, and gives that address. */
export async function runServer(server: Server, port = 8080) {
  const address = loopbackAddress();
  await once(server.listen(port, address), "listening");
  afterAll(() => void server.close());
  return address;
}

/** Runs a handler in the same way, and gives its Service. */
export async function listen(name: string, handler, { h2c = false } = {}) {
  return service(name, { clusterIP: await runServer(h2c ? createHttp2Server(handler) : createServer(handler)) });
}

/** Nothing listens at its address. */
export const deadService = (name: string) => service(name, { clusterIP: loopbackAddress() });

export const ref = (name: string, rest = {}) => ({ name, port: 8080, ...rest });

/** A GRPCRoute for the host `<name>.test`. */
export function grpcSite(name: string, ...rules: object[]) {
  return { ...route(name, { hostnames: [`${name}.test`], rules }), kind: "GRPCRoute" };
}

/** One gRPC message as it travels. */
export function frame(message: string | Buffer) {
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(Buffer.byteLength(message), 1);
  return Buffer.concat([prefix, Buffer.from(message)]);
}

/** Starts a gRPC answer, which ends with the status in its trailers. */
export function startGrpcAnswer(response, headers = {}, trailers = {}) {
  response.writeHead(200, { "content-type": "application/grpc", ...headers });
  response.addTrailers({ "grpc-status": "0", ...trailers });
  return response;
}

/** Gives a function that starts a gRPC call through the proxy that `open` reaches on port 80. */
export async function grpcClient(open) {
  const probe = open("http://probe.test/").end();
  const [response] = await once(probe, "response");
  const origin = `http://${response.socket.remoteAddress}:${response.socket.remotePort}`;
  response.resume();
  return (host: string, path: string, metadata = {}) => {
    const session = connect(origin);
    const stream = session.request({
      ":method": "POST",
      ":authority": host,
      ":path": path,
      "content-type": "application/grpc",
      te: "trailers",
      ...metadata,
    });
    // Headers and trailers together, since a refusal has its status in the headers.
    const fields = {};
    for (const event of ["response", "trailers"]) stream.on(event, (received) => Object.assign(fields, received));
    const done = once(stream, "close").then(() => fields);
    return { stream, done: done.finally(() => session.close()) };
  };
}
