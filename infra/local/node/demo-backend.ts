import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createHttp2Server, type Http2ServerRequest, type Http2ServerResponse } from "node:http2";
import type { Socket } from "node:net";
import { WebSocketServer } from "ws";

export type DemoIdentity = { service: string; port: number };

const webSockets = new WebSocketServer({ noServer: true, clientTracking: false });

/** Answers a connection's requests with who was asked and what, and echoes WebSocket messages. */
export function answerAsDemo(socket: Socket, identity: DemoIdentity, protocol: "http/1.1" | "h2c"): void {
  function answer(request: IncomingMessage | Http2ServerRequest, response: ServerResponse | Http2ServerResponse): void {
    const { method, url: path, headers } = request;
    request.resume();
    request.once("end", () => {
      response.setHeader("content-type", "application/json");
      response.end(`${JSON.stringify({ ...identity, method, path, headers }, null, 2)}\n`);
    });
  }

  if (protocol === "h2c") {
    createHttp2Server(answer).emit("connection", socket);
    return;
  }
  // Closing idle connections would race with Envoy reusing them.
  const server = createServer({ keepAliveTimeout: 0 }, answer);
  server.on("upgrade", (request, upgraded, head) => {
    webSockets.handleUpgrade(request, upgraded, head, (client) => {
      client.on("message", (data, binary) => client.send(data, { binary }));
      client.on("error", () => client.terminate());
    });
  });
  server.emit("connection", socket);
}
