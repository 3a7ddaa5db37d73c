import { describeError } from "../core/kube/errors.ts";
import { type Job, jobSchema } from "./services/queue.ts";
import type { WorkerServices } from "./services/services.ts";
import { work } from "./worker.ts";

export interface ReceivedMessage {
  id: string;
  /** A job, or its JSON. */
  body: unknown;
}

function jobOf(body: unknown): Job | undefined {
  try {
    return jobSchema.parse(typeof body === "string" ? JSON.parse(body) : body);
  } catch {
    return undefined;
  }
}

async function succeeds(
  services: WorkerServices,
  { id, body }: ReceivedMessage,
  handOver: AbortSignal,
): Promise<boolean> {
  const job = jobOf(body);
  if (!job) {
    services.logger.error({ messageId: id }, "the message is not a job");
    return false;
  }
  try {
    await work(services, job, handOver);
    return true;
  } catch (error) {
    services.logger.error({ messageId: id, ...job, error: describeError(error) }, "job failed");
    return false;
  }
}

/**
 * Runs a batch's jobs side by side, so that a slow cluster delays no other, and waits for them all. It gives the
 * messages that failed, which the queue repeats and in the end keeps as dead letters.
 */
export async function runBatch<T extends ReceivedMessage>(
  services: WorkerServices,
  messages: readonly T[],
  handOverInMs: number,
): Promise<T[]> {
  const handOver = new AbortController();
  const timer = setTimeout(() => handOver.abort(), handOverInMs);
  const succeeded = await Promise.all(messages.map((message) => succeeds(services, message, handOver.signal)));
  clearTimeout(timer);
  return messages.filter((_, position) => !succeeded[position]);
}
