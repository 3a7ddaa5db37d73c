import { ApiError, describeError, parseStatus } from "./errors.ts";
import { sleep } from "./sleep.ts";

export interface FetchInit {
  method: string;
  headers: Record<string, string>;
  body?: string | undefined;
  signal?: AbortSignal;
}

export interface FetchReply {
  status: number;
  headers: { get(name: string): string | null };
  body: AsyncIterable<Uint8Array> | null;
  text(): Promise<string>;
  /** With a 401: the credentials have been replaced since, so another attempt may pass. */
  isRenewed?: boolean;
}

/** The part of `fetch` in use. It adds the credentials, follows no redirect, and reuses no connection after a `silence`. */
export type Fetch = (url: string, init: FetchInit) => Promise<FetchReply>;

export interface Connection {
  /** May have a path prefix. */
  server: string;
  fetch: Fetch;
  /** Ends every request. */
  signal?: AbortSignal;
  /** Called just before each attempt at a write, which it prevents by throwing. */
  beforeWrite?: () => void;
}

export interface ApiRequest {
  method?: "GET" | "POST" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string | undefined;
  timeoutMs?: number;
  attempts?: number;
}

export const TIMEOUT_MS = 20_000;
const ATTEMPTS = 3;
const LONGEST_PAUSE_MS = 5_000;

/** The API server only relays these, so a missing answer says nothing of the connection to it. */
const RELAYED_PATH = /\/pods\/[^/]+\/proxy(\/|$)/;

/** The reason to abort a request with when the API server has not answered. `AbortSignal.timeout` gives the like. */
export function silence(): Error {
  return new DOMException("the API server did not answer", "TimeoutError");
}

export function isSilence(reason: unknown): boolean {
  return reason instanceof DOMException && reason.name === "TimeoutError";
}

function urlOf(server: string, { path, query = {} }: ApiRequest): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value !== undefined) search.set(name, value);
  return `${server.replace(/\/+$/, "")}${path}${search.size > 0 ? `?${search}` : ""}`;
}

export function open(connection: Connection, request: ApiRequest, signal: AbortSignal): Promise<FetchReply> {
  const { method = "GET", body, contentType = "application/json", accept = "application/json" } = request;
  signal.throwIfAborted();
  return connection.fetch(urlOf(connection.server, request), {
    method,
    headers: {
      accept,
      "user-agent": "wakegate",
      ...(body !== undefined && { "content-type": contentType }),
    },
    body: body === undefined ? undefined : JSON.stringify(body),
    signal,
  });
}

type Attempt = { value: unknown } | { error: Error; retryInMs?: number };

async function attempt(connection: Connection, request: ApiRequest): Promise<Attempt> {
  const { method = "GET", timeoutMs = TIMEOUT_MS } = request;
  const label = `${method} ${request.path}`;
  const isRead = method === "GET";
  if (!isRead) connection.beforeWrite?.();

  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(RELAYED_PATH.test(request.path) ? undefined : silence()), timeoutMs);
  try {
    const signal = connection.signal ? AbortSignal.any([connection.signal, timeout.signal]) : timeout.signal;
    const reply = await open(connection, request, signal);
    const text = await reply.text();
    if (reply.status < 300) return { value: parseBody(text) };
    const error = new ApiError(label, reply.status, parseStatus(text));
    if (reply.isRenewed) return { error, retryInMs: 0 };
    if (reply.status !== 429 && !(isRead && reply.status >= 500)) return { error };
    return { error, retryInMs: Number(reply.headers.get("retry-after")) * 1000 || 100 };
  } catch (cause) {
    connection.signal?.throwIfAborted();
    if (timeout.signal.aborted) return { error: new Error(`${label}: no answer within ${timeoutMs / 1000} s`) };
    const error = new Error(`${label}: ${describeError(cause)}`, { cause });
    // A thawed function often finds its kept connections dead.
    return isRead ? { error, retryInMs: 20 } : { error };
  } finally {
    clearTimeout(timer);
  }
}

function parseBody(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may be part of a Secret.
    throw new Error("the reply is not whole JSON");
  }
}

/** Sends a request and parses the reply. Reads are repeated after passing faults, writes only when they were refused unread. */
export async function send<T>(connection: Connection, request: ApiRequest): Promise<T> {
  for (let left = request.attempts ?? ATTEMPTS; ; left--) {
    const result = await attempt(connection, request);
    if ("value" in result) return result.value as T;
    if (result.retryInMs === undefined || left <= 1) throw result.error;
    await sleep(Math.min(result.retryInMs, LONGEST_PAUSE_MS), connection.signal);
  }
}
