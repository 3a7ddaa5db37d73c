import { describeError } from "../../core/kube/errors.ts";
import { KeptViews } from "../../core/snapshot/kept-views.ts";
import { schedule } from "../schedule.ts";
import type { WorkerServices } from "../services/services.ts";
import { work } from "../worker.ts";
import { MemoryQueue } from "./memory-queue.ts";

export interface NodeFunctions {
  services: WorkerServices;
  /** `beforeTick` runs ahead of each reading of the registry. */
  startSchedule(beforeTick?: () => Promise<void>): void;
  /** Running passes record their progress and free their locks. Afterwards nothing uses the table. */
  stop(): Promise<void>;
}

const TICK_MS = 10_000;

/** Runs the schedule and the worker in this process. `services` has the queue in memory that joins them to the doorbell. */
export function startFunctions(given: Omit<WorkerServices, "queue">): NodeFunctions {
  const stopping = new AbortController();
  const queue = new MemoryQueue((job) => work(services, job, stopping.signal), given.logger);
  const services: WorkerServices = { views: new KeptViews(), ...given, queue };
  const ticking = new Set<Promise<void>>();
  let ticker: NodeJS.Timeout | undefined;

  function tick(scheduledTo: number, beforeTick?: () => Promise<void>): void {
    const now = services.now();
    // After a suspend, the resyncs that were missed are not made up for.
    const window = { from: Math.max(scheduledTo, now - TICK_MS), to: now + TICK_MS };
    const running: Promise<void> = Promise.resolve(beforeTick?.())
      .then(() => schedule(services, window))
      .catch((error: unknown) => services.logger.error({ error: describeError(error) }, "schedule failed"))
      .finally(() => ticking.delete(running));
    ticking.add(running);
    ticker = setTimeout(() => tick(window.to, beforeTick), TICK_MS);
  }

  return {
    services,
    startSchedule: (beforeTick): void => tick(services.now(), beforeTick),
    async stop(): Promise<void> {
      clearTimeout(ticker);
      stopping.abort();
      await Promise.all([queue.close(), ...ticking]);
    },
  };
}
