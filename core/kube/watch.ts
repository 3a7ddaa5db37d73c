import { ApiError, type ApiStatus, parseStatus } from "./errors.ts";
import { type Connection, open, silence, TIMEOUT_MS } from "./http.ts";
import { pathOf, type Resource } from "./resource.ts";

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: T;
}

/** An object as the line that kubectl would print. Unlike a Secret's metadata, it cannot hold that Secret's data. */
export interface Row {
  metadata: { resourceVersion: string };
  rows: { cells: unknown[] }[];
}

export const nameIn = ({ rows }: Row): string => String(rows[0]?.cells[0]);

export interface WatchOptions {
  resourceVersion: string;
  labelSelector?: string | undefined;
  form?: "row" | undefined;
  signal: AbortSignal;
  /** Called once the server has accepted the watch. */
  onOpen?: () => void;
  /** How long the server may say nothing. It is asked to end the watch before that. */
  timeoutMs?: number;
}

const SERVER_SHARE = 0.75;
const AS_ROW = "application/json;as=Table;g=meta.k8s.io;v=v1";

async function* lines(body: AsyncIterable<Uint8Array>, onChunk: () => void): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of body) {
    onChunk();
    const parts = decoder.decode(chunk, { stream: true }).split("\n");
    parts[0] = unfinished + parts[0];
    unfinished = parts.pop() ?? "";
    yield* parts;
  }
}

/** Yields changes across all namespaces until the server ends the stream. Only that end tells a quiet watch from a dead one. */
export async function* watch<T>(
  connection: Connection,
  resource: Resource,
  { resourceVersion, labelSelector, form, signal, onOpen, timeoutMs = TIMEOUT_MS }: WatchOptions,
): AsyncGenerator<WatchEvent<T>> {
  const path = pathOf(resource);
  const timeoutSeconds = String(Math.max(1, Math.floor((timeoutMs * SERVER_SHARE) / 1000)));
  const timeout = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const restartTimer = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => timeout.abort(silence()), timeoutMs);
  };
  restartTimer();
  try {
    const query = { watch: "true", resourceVersion, labelSelector, timeoutSeconds, includeObject: form && "None" };
    const reply = await open(
      connection,
      { path, query, accept: form && AS_ROW },
      AbortSignal.any([signal, timeout.signal]),
    );
    if (reply.status >= 300 || !reply.body)
      throw new ApiError(`watch ${path}`, reply.status, parseStatus(await reply.text()));
    onOpen?.();
    for await (const line of lines(reply.body, restartTimer)) {
      const event: WatchEvent<T> | { type: "ERROR"; object: ApiStatus } = JSON.parse(line);
      if (event.type === "ERROR") throw new ApiError(`watch ${path}`, event.object.code ?? 500, event.object);
      yield event;
    }
  } finally {
    clearTimeout(timer);
  }
}
