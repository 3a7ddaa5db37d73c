import type { Dispatcher } from "undici";
// The package's index also loads fetch, WebSocket, caches and mocks, which adds 50 ms to a cold start.
import request from "undici/lib/api/api-request.js";
import Agent from "undici/lib/dispatcher/agent.js";
import type { Connection, FetchInit, FetchReply } from "../../core/kube/http.ts";
import type { Credentials, Endpoint } from "./transport.ts";

async function dispatcherFor(
  { ca, serverName, insecure, proxyUrl }: Endpoint,
  { cert, key }: Credentials,
): Promise<Dispatcher> {
  const tls = { ca, cert, key, rejectUnauthorized: !insecure, ...(serverName && { servername: serverName }) };
  // A watch may be silent for long. Every other request has a deadline of its own.
  const options = { bodyTimeout: 0, keepAliveTimeout: 50_000 };
  return proxyUrl
    ? new (await import("undici")).ProxyAgent({ ...options, uri: proxyUrl, requestTls: tls })
    : new Agent({ ...options, connect: tls });
}

/** A connection for Node and Lambda, whose global `fetch` can neither trust a private CA nor present a certificate. */
export function nodeConnection(endpoint: Endpoint, credentials: () => Promise<Credentials>): Connection {
  let pool: { cert: string | undefined; dispatcher: Promise<Dispatcher> } | undefined;

  async function fetch(url: string, { method, headers, body, signal }: FetchInit): Promise<FetchReply> {
    const current = await credentials();
    if (!pool || pool.cert !== current.cert)
      pool = { cert: current.cert, dispatcher: dispatcherFor(endpoint, current) };
    const { origin, pathname, search } = new URL(url);
    const reply = await request.call(await pool.dispatcher, {
      origin,
      path: pathname + search,
      method,
      headers: { ...headers, ...current.headers },
      body,
      signal,
    });
    return {
      status: reply.statusCode,
      headers: { get: (name: string): string | null => reply.headers[name]?.toString() ?? null },
      body: reply.body,
      text: (): Promise<string> => reply.body.text(),
    };
  }

  return { server: endpoint.server, fetch };
}
