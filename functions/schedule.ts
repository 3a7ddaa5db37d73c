import { type Cluster, listClusters } from "../core/store/clusters.ts";
import { digest } from "../core/translate/digest.ts";
import type { Message } from "./queue.ts";
import type { Services } from "./services.ts";

/** Epoch milliseconds, without `to` itself. Consecutive ticks cover consecutive windows. */
export interface Window {
  from: number;
  to: number;
}

/** Each cluster keeps a phase of its own, which spreads a fleet's resyncs over the period. */
function resyncTimes({ id, resyncSeconds }: Cluster, { from, to }: Window): number[] {
  const period = resyncSeconds * 1000;
  const phase = Number.parseInt(digest(id, 10), 16) % period;
  const times: number[] = [];
  for (let time = Math.ceil((from - phase) / period) * period + phase; time < to; time += period) times.push(time);
  return times;
}

/** Queues a delayed message for every resync that falls in the window. */
export async function schedule({ table, queue, now }: Services, window: Window): Promise<void> {
  const messages: Message[] = [];
  for await (const cluster of listClusters(table)) {
    for (const time of resyncTimes(cluster, window)) {
      messages.push({ job: { cluster: cluster.id, trigger: "schedule" }, delayMs: Math.max(0, time - now()) });
    }
  }
  await queue.send(messages);
}
