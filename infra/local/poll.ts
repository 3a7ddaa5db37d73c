import { setTimeout as sleep } from "node:timers/promises";

const INTERVAL_MS = 50;
const LIMIT_MS = 120_000;

/** Repeats a check until it stops throwing. At the limit, or once aborted, it throws. */
export async function poll<T>(what: string, check: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  const deadline = Date.now() + LIMIT_MS;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await check();
    } catch (cause) {
      if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}: ${cause}`, { cause });
    }
    await sleep(INTERVAL_MS);
  }
}
