import type { Connection } from "../core/kube/http.ts";
import type { Logger, Timing } from "../core/reconcile/context.ts";
import { type PassResult, reconcile } from "../core/reconcile/reconcile.ts";
import { type Cluster, getCluster } from "../core/store/clusters.ts";
import { type Lock, noteStandby } from "../core/store/lock.ts";
import type { TranslateSettings } from "../core/translate/settings.ts";
import type { Job } from "./queue.ts";
import type { Services } from "./services.ts";

export interface WorkerServices extends Services {
  settings: TranslateSettings;
  timing: Timing;
  /** Nothing if only another process has the cluster's credentials. */
  connect(cluster: Cluster): Connection | undefined;
}

const STANDBY_MARGIN_MS = 50;

/** Leaves a message for the lock's expiry, in case its holder dies. One such message at a time is enough. */
async function standBy(
  { table, queue, now }: Services,
  cluster: string,
  lock: Lock,
  trigger: Job["trigger"],
): Promise<void> {
  // A message that arrives early by this clock may be the very one that the lock counts on.
  if (lock.standbyAt > now() && !(trigger === "standby" && lock.standbyAt - now() < 1_000)) return;
  const standbyAt = lock.expiresAt + STANDBY_MARGIN_MS;
  await queue.send([{ job: { cluster, trigger: "standby" }, delayMs: Math.max(0, standbyAt - now()) }]);
  await noteStandby(table, cluster, standbyAt);
}

function logResult(logger: Logger, result: PassResult, durationMs: number): void {
  if (!("report" in result)) {
    logger.debug({ result: result.kind }, "no pass");
    return;
  }
  const { changes, failures, waitingFor } = result.report;
  const fields = {
    result: result.kind,
    durationMs,
    writes: changes.length,
    failures: failures.length,
    waiting: waitingFor.length,
  };
  if (result.kind === "failed") logger.error({ ...fields, error: result.error }, "pass failed");
  else if (result.kind === "lock-lost" || failures.length > 0) logger.warn(fields, "pass incomplete");
  else logger[changes.length > 0 ? "info" : "debug"](fields, "pass ended");
}

/** Runs one job and queues what must follow it. If it rejects, the queue should deliver the job again. */
export async function work(services: WorkerServices, job: Job, handOver?: AbortSignal): Promise<PassResult> {
  const { table, queue, settings, timing, now } = services;
  const { cluster: clusterId, trigger } = job;
  const cluster = await getCluster(table, clusterId);
  const connection = cluster && services.connect(cluster);
  if (!connection) return { kind: "not-needed" };

  const logger = services.logger.child({ cluster: clusterId, pass: crypto.randomUUID().slice(0, 8), trigger });
  const startedAt = now();
  const result = await reconcile(
    { connection, settings, timing, logger, now },
    { table, clusterId, trigger, handOver },
  );
  logResult(logger, result, now() - startedAt);

  if (result.kind === "lock-held") await standBy(services, clusterId, result.lock, trigger);
  if (result.kind === "handed-over" || result.kind === "lock-lost")
    await queue.send([{ job: { cluster: clusterId, trigger: "ring" } }]);
  if ("retryInMs" in result && result.retryInMs !== undefined) {
    await queue.send([{ job: { cluster: clusterId, trigger: "retry" }, delayMs: result.retryInMs }]);
  }
  return result;
}
