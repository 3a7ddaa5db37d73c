import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { afterAll } from "vitest";
import { loopbackAddress } from "./backends.ts";
import { endpointSlice, service } from "./fixtures.ts";
import { frame, startGrpcAnswer } from "./servers.ts";

/**
 * A backend's pod, until the file's tests end. It answers with `status`, and its checks with `health`. It keeps
 * requests for `/hang` in `held`.
 */
export async function startWorkload(name: string, { h2c = false, zone = undefined } = {}) {
  const sockets = new Set();
  const pod = {
    zone,
    address: loopbackAddress(),
    status: 200,
    health: 200,
    held: [],
    checks: [],
    start: () => once(server.listen(8080, pod.address), "listening"),
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
    release() {
      for (const response of pod.held.splice(0)) response.end("{}");
    },
  };
  function answer(request, response) {
    if (request.url.startsWith("/grpc.health")) {
      // Field 1 is the status: SERVING or NOT_SERVING.
      return startGrpcAnswer(response).end(frame(Buffer.from([8, pod.health === 200 ? 1 : 2])));
    }
    if (request.url.startsWith("/healthz")) {
      pod.checks.push(`${request.headers.host ?? request.authority}${request.url}`);
      return response.writeHead(pod.health).end();
    }
    response.statusCode = pod.status;
    response.setHeader("x-backend", name);
    if (request.url === "/hang") return pod.held.push(response);
    return response.end(JSON.stringify({ version: request.httpVersion }));
  }
  const server = h2c ? createHttp2Server(answer) : createServer({ keepAliveTimeout: 0 }, answer);
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await pod.start();
  afterAll(pod.stop);
  return pod;
}

export const startWorkloads = (names: string[], options = {}) =>
  Promise.all(names.map((name) => startWorkload(name, options)));

/** A Service and its EndpointSlice. Nothing listens at its cluster IP, unless `spec` gives one. */
export function serviceOf(name: string, pods: { address: string; zone?: string }[], spec = {}) {
  const endpoints = pods.map(({ address, zone }) => ({ addresses: [address], zone }));
  return [
    service(name, { clusterIP: loopbackAddress(), ...spec }),
    endpointSlice(name, name, [{ port: 8080 }], endpoints),
  ];
}

export const H2C = { ports: [{ port: 8080, appProtocol: "kubernetes.io/h2c" }] };
