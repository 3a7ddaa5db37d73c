import { Agent, type Dispatcher, interceptors, ProxyAgent } from "undici";
import { type Connection, type FetchInit, type FetchReply, isSilence } from "../../core/kube/http.ts";
import { findsOthers } from "./renewal.ts";
import type { CredentialSource, Credentials, Endpoint } from "./transport.ts";

interface Pool {
  cert: string | undefined;
  dispatcher: Dispatcher;
}

function dispatcherFor({ ca, serverName, insecure, proxyUrl }: Endpoint, { cert, key }: Credentials): Dispatcher {
  const tls = { ca, cert, key, rejectUnauthorized: !insecure, ...(serverName && { servername: serverName }) };
  // Every request and watch has a deadline of its own.
  const options = { bodyTimeout: 0, keepAliveTimeout: 50_000 };
  const agent = proxyUrl
    ? new ProxyAgent({ ...options, uri: proxyUrl, requestTls: tls })
    : new Agent({ ...options, connect: tls });
  return agent.compose(interceptors.decompress({ skipErrorResponses: false }));
}

/**
 * A connection for Node and Lambda, whose global `fetch` can neither trust a private CA nor present a certificate.
 * `node:https` loads sooner, but lacks HTTP/2, so each list and watch of a pass would need its own TLS handshake.
 */
export function nodeConnection(endpoint: Endpoint, credentials: CredentialSource): Connection {
  let pool: Pool | undefined;

  /** Whatever silenced one connection has likely silenced the idle ones too, and the watches that still wait on them. */
  function drop(silent: Pool): void {
    if (pool === silent) pool = undefined;
    const reason = new Error("the connection was dropped, since another request got no answer");
    silent.dispatcher.destroy(reason, () => undefined);
  }

  async function fetch(url: string, { method, headers, body, signal }: FetchInit): Promise<FetchReply> {
    const current = await credentials();
    // A slow credential plugin says nothing of the connection.
    signal?.throwIfAborted();
    if (!pool || pool.cert !== current.cert)
      pool = { cert: current.cert, dispatcher: dispatcherFor(endpoint, current) };
    const used = pool;
    const onAbort = (): void => {
      if (isSilence(signal?.reason)) drop(used);
    };
    const forget = (): void => signal?.removeEventListener("abort", onAbort);
    signal?.addEventListener("abort", onAbort);

    const { origin, pathname, search } = new URL(url);
    const options = {
      origin,
      path: pathname + search,
      method,
      headers: { ...headers, ...current.headers, "accept-encoding": "gzip" },
      body,
      signal,
    };
    const reply = await used.dispatcher.request(options).catch((error: unknown) => {
      forget();
      throw error;
    });
    reply.body.once("close", forget);
    return {
      status: reply.statusCode,
      headers: { get: (name: string): string | null => reply.headers[name]?.toString() ?? null },
      body: reply.body,
      text: (): Promise<string> => reply.body.text(),
      isRenewed: reply.statusCode === 401 && (await findsOthers(credentials, current)),
    };
  }

  return { server: endpoint.server, fetch };
}
