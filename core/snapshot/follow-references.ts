import { SECRETS } from "../kube/builtin.ts";
import type { Connection } from "../kube/http.ts";
import { sleep } from "../kube/sleep.ts";
import { type Row, watch } from "../kube/watch.ts";
import type { ReferencedObjects } from "./referenced.ts";

interface Options {
  signal: AbortSignal;
  rereadMs: number;
  onChange(): void;
}

/**
 * Keeps referenced objects current until `signal` ends it. A watch names the Secrets that change. All else is reread
 * now and then, and so are the Secrets once that watch has failed.
 */
export async function followReferences(
  connection: Connection,
  referenced: ReferencedObjects,
  { signal, rereadMs, onChange }: Options,
): Promise<void> {
  let isWatching = true;
  async function watchSecrets(): Promise<void> {
    for (; ; await sleep(rereadMs / 4, signal)) {
      const options = { resourceVersion: referenced.position, form: "row" as const, signal };
      for await (const event of watch<Row>(connection, SECRETS, options))
        if (await referenced.hear([event])) onChange();
    }
  }
  watchSecrets().catch(() => {
    isWatching = false;
  });
  for (let tookMs = 0; ; ) {
    // With thousands of objects, rereading must not become all that the API server does.
    await sleep(Math.max(rereadMs, 4 * tookMs), signal);
    const startedAt = Date.now();
    if (await (isWatching ? referenced.rereadUnwatched() : referenced.reread())) onChange();
    tookMs = Date.now() - startedAt;
  }
}
