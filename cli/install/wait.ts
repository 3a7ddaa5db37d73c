import { sleep } from "../../core/kube/sleep.ts";

const INTERVAL_MS = 100;

/** The first value that `look` gives, or nothing once the time is up. */
export async function waitFor<T>(limitMs: number, look: () => Promise<T | undefined | false>): Promise<T | undefined> {
  for (const deadline = Date.now() + limitMs; ; await sleep(INTERVAL_MS)) {
    const value = await look();
    if (value) return value;
    if (Date.now() >= deadline) return undefined;
  }
}
