import { ApiError, type ApiStatus, parseStatus } from "./errors.ts";
import { type Connection, open } from "./http.ts";
import { type ApiObject, pathOf, type Resource } from "./resource.ts";

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED";
  object: T;
}

export interface WatchOptions {
  resourceVersion: string;
  labelSelector?: string | undefined;
  signal: AbortSignal;
}

async function* lines(body: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of body) {
    const parts = decoder.decode(chunk, { stream: true }).split("\n");
    parts[0] = unfinished + parts[0];
    unfinished = parts.pop() ?? "";
    yield* parts;
  }
}

/** Yields changes across all namespaces until the server ends the stream. */
export async function* watch<T extends ApiObject>(
  connection: Connection,
  resource: Resource,
  { resourceVersion, labelSelector, signal }: WatchOptions,
): AsyncGenerator<WatchEvent<T>> {
  const path = pathOf(resource);
  const reply = await open(connection, { path, query: { watch: "true", resourceVersion, labelSelector } }, signal);
  if (reply.status >= 300 || !reply.body)
    throw new ApiError(`watch ${path}`, reply.status, parseStatus(await reply.text()));
  for await (const line of lines(reply.body)) {
    const event: WatchEvent<T> | { type: "ERROR"; object: ApiStatus } = JSON.parse(line);
    if (event.type === "ERROR") throw new ApiError(`watch ${path}`, event.object.code ?? 500, event.object);
    yield event;
  }
}
