import { createServer as createPlainServer, type RequestListener } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { bracketed } from "../../core/common/hostnames.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { KeyPair } from "../../infra/certificates.ts";
import { listen } from "../../infra/local/sockets.ts";
import { UsageError } from "../terminal/errors.ts";

export interface HttpServer {
  url: string;
  /** The app comes later than the port, because it tells clients its own address. */
  serve(app: Hono): void;
  close(): Promise<void>;
}

export async function startHttpServer(host: string, port: number, tls?: KeyPair): Promise<HttpServer> {
  let handle: RequestListener = (_request, response) => response.writeHead(503).end();
  const listener: RequestListener = (request, response) => {
    // The rest of a refused body is thrown away, or the connection's next request would wait behind it.
    response.once("finish", () => request.removeAllListeners("data").resume());
    handle(request, response);
  };
  const server = tls ? createTlsServer(tls, listener) : createPlainServer(listener);
  // Longer than an API server keeps an idle connection, so that it never sends on one that is closing.
  server.keepAliveTimeout = 120_000;
  const boundPort = await listen(server, host, port).catch((cause: unknown) => {
    throw new UsageError(`cannot listen on ${host}, port ${port}: ${describeError(cause)}`, { cause });
  });
  return {
    url: `${tls ? "https" : "http"}://${bracketed(host)}:${boundPort}`,
    serve(app: Hono): void {
      // The adapter's own cleanup closes the connection half a second later, under whatever request it then carries.
      handle = getRequestListener(app.fetch, { autoCleanupIncoming: false });
    },
    close: (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
