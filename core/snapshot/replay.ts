import { ENDPOINT_SLICES } from "../kube/builtin.ts";
import type { Connection } from "../kube/http.ts";
import type { Resource } from "../kube/resource.ts";
import { sleep } from "../kube/sleep.ts";
import { type WatchEvent, type WatchOptions, watch } from "../kube/watch.ts";
import type { Collection } from "./collection.ts";

/** Ends a replay. It gives nothing if the API server no longer has all changes, or has more than are worth reading. */
export type Replay<T> = () => Promise<WatchEvent<T>[] | undefined>;

const MOST_LISTED = 25;
const MOST_EVENTS = 2_000;
const LULL_MS = 20;
const LULLS_AWAITED = 25;

/** Whether to replay it. A filtered watch hears of too little to keep its position within what the server remembers. */
export function isReplayed({ source, size }: Collection): boolean {
  return !source.labelSelector && source.resource !== ENDPOINT_SLICES && size > MOST_LISTED;
}

/**
 * Asks what has happened to a kind since a version, which costs next to nothing where nothing has. The API server sends
 * that first on a watch, and marks no end. So the caller ends the replay only once other requests, made after it began,
 * have been answered. An event that is later still is not lost: the next watch starts from the last one seen.
 */
export async function beginReplay<T>(
  connection: Connection,
  resource: Resource,
  { signal, ...options }: Pick<WatchOptions, "resourceVersion" | "form" | "signal">,
): Promise<Replay<T>> {
  const events: WatchEvent<T>[] = [];
  const ended = new AbortController();
  const opened = Promise.withResolvers<void>();
  let heardAt = Number.NEGATIVE_INFINITY;
  let isBroken = false;

  async function collect(): Promise<void> {
    const until = AbortSignal.any([signal, ended.signal]);
    for await (const event of watch<T>(connection, resource, { ...options, signal: until, onOpen: opened.resolve })) {
      heardAt = Date.now();
      if (events.push(event) > MOST_EVENTS) return;
    }
  }
  function giveUp(): void {
    isBroken = true;
    ended.abort();
    opened.resolve();
  }
  collect().then(giveUp, giveUp);
  await opened.promise;

  return async () => {
    for (let lulls = 0; !isBroken && Date.now() - heardAt < LULL_MS; lulls++) {
      if (lulls === LULLS_AWAITED) giveUp();
      await sleep(LULL_MS, signal);
    }
    ended.abort();
    return isBroken ? undefined : events;
  };
}
