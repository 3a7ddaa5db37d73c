import { anySignal } from "../../../../core/common/signals.ts";
import { currentToken, signOut } from "./session.ts";

export const clusterPath = (name: string): string => `clusters/${encodeURIComponent(name)}`;

interface Call {
  method?: string;
  body?: object | undefined;
  signal?: AbortSignal;
  timeoutMs?: number;
}

const TIMEOUT_MS = 15_000;

/** `randomUUID` is missing on a page that is served over plain http. */
const newTicket = (): string => crypto.getRandomValues(new Uint32Array(8)).join("-");

/** The status and the whole body, within the time. What stands in front of the API may answer with other than JSON. */
async function exchange(path: string, init: RequestInit, timeoutMs: number): Promise<[Response, unknown]> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), timeoutMs);
  try {
    const signal = anySignal(init.signal ?? undefined, late.signal);
    const reply = await fetch(`v1/${path}`, { ...init, signal });
    const isJson = reply.headers.get("content-type")?.includes("json");
    return [reply, isJson ? await reply.json() : undefined];
  } catch (cause) {
    const what = late.signal.aborted ? `did not answer within ${timeoutMs / 1000} s` : "cannot be reached";
    throw new Error(`The admin API ${what}.`, { cause });
  } finally {
    clearTimeout(timer);
  }
}

/** Calls the admin API, again for as long as an agent has yet to answer. `path` is what follows `/v1/`. */
export async function call<T>(path: string, options: Call = {}, ticket: string = newTicket()): Promise<T> {
  const { method, body, signal, timeoutMs = TIMEOUT_MS } = options;
  const token = currentToken();
  const headers = {
    authorization: `Bearer ${token}`,
    "wakegate-ticket": ticket,
    ...(body && { "content-type": "application/json" }),
  };
  const [reply, answer] = await exchange(path, { method, headers, signal, body: JSON.stringify(body) }, timeoutMs);
  const retrySeconds = reply.status === 202 && Number(reply.headers.get("retry-after"));
  if (retrySeconds) {
    await new Promise((resolve) => setTimeout(resolve, retrySeconds * 1000));
    return call(path, options, ticket);
  }
  if (reply.ok && answer) return answer as T;
  const { error = `The admin API answered ${reply.status}${reply.ok ? " without JSON" : ""}.` } = Object(answer);
  if (reply.status === 401 && token === currentToken()) signOut(`The token was refused: ${error}.`);
  throw new Error(error);
}
