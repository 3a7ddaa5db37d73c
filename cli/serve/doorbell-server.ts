import { createServer, type Server } from "node:https";
import { isIPv6 } from "node:net";
import { createAdaptorServer } from "@hono/node-server";
import type { Hono } from "hono";
import { describeError } from "../../core/kube/errors.ts";
import { selfSigned } from "../../infra/certificates.ts";
import { listen } from "../../infra/local/sockets.ts";
import { UsageError } from "../errors.ts";

export interface DoorbellOptions {
  host?: string | undefined;
  port?: number | undefined;
  /** The address at which the API server reaches this process. */
  doorbellUrl?: string | undefined;
}

export interface DoorbellServer {
  url: string;
  /** The server's own certificate, for the API server to trust. */
  cert: string;
  close(): Promise<void>;
}

/** Serves the app over TLS, with a certificate made for this run. */
export async function startDoorbellServer(
  app: Hono,
  { host = "127.0.0.1", port = 0, doorbellUrl }: DoorbellOptions,
): Promise<DoorbellServer> {
  if (!doorbellUrl && (host === "0.0.0.0" || host === "::")) {
    throw new UsageError(
      `with --host ${host}, give --doorbell-url: the address at which the API server reaches this machine`,
    );
  }
  const publicHost = doorbellUrl ? new URL(doorbellUrl).hostname.replace(/^\[|\]$/g, "") : host;
  const { cert, key } = await selfSigned([publicHost]);
  const server = createAdaptorServer({
    fetch: app.fetch,
    createServer,
    serverOptions: { cert, key },
    overrideGlobalObjects: false,
  }) as Server;
  // Longer than the API server keeps an idle connection, so that it never sends on one that is closing.
  server.keepAliveTimeout = 120_000;
  const boundPort = await listen(server, host, port).catch((cause: unknown) => {
    throw new UsageError(`cannot listen on ${host}, port ${port}: ${describeError(cause)}`, { cause });
  });
  return {
    url: doorbellUrl?.replace(/\/+$/, "") ?? `https://${isIPv6(host) ? `[${host}]` : host}:${boundPort}`,
    cert,
    close: (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
