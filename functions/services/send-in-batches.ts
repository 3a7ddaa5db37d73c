import pLimit from "p-limit";
import type { Message } from "./queue.ts";

// A Worker may have six requests under way.
const CONCURRENT_BATCHES = 5;

/** Rounded up, because a message that comes early finds nothing to do yet. */
export function delaySeconds({ delayMs = 0 }: Message, longest: number): number {
  return Math.min(Math.max(0, Math.ceil(delayMs / 1000)), longest);
}

/** Tries every batch before it reports a failure, since a function that has returned sends nothing more. */
export async function sendInBatches(
  messages: Message[],
  size: number,
  send: (batch: Message[]) => Promise<unknown>,
): Promise<void> {
  const limit = pLimit(CONCURRENT_BATCHES);
  const sends: Promise<unknown>[] = [];
  for (let start = 0; start < messages.length; start += size) {
    sends.push(limit(send, messages.slice(start, start + size)));
  }
  const failure = (await Promise.allSettled(sends)).find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}
