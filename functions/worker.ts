import { anySignal } from "../core/common/signals.ts";
import { sleep } from "../core/kube/sleep.ts";
import type { Logger } from "../core/reconcile/context.ts";
import { type PassResult, reconcile } from "../core/reconcile/pass/reconcile.ts";
import { forgetPasses, getCluster } from "../core/store/clusters.ts";
import { type Lock, noteStandby } from "../core/store/lock.ts";
import { linksOf } from "./fleet/links.ts";
import { fleetOf } from "./rollout/fleet.ts";
import type { Job, PassJob } from "./services/queue.ts";
import type { Services, WorkerServices } from "./services/services.ts";

const STANDBY_MARGIN_MS = 50;
const REGISTRY_CHECK_MS = 5_000;

/** Leaves a message for the lock's expiry, in case its holder dies. One such message at a time is enough. */
async function standBy({ table, queue, now }: Services, cluster: string, lock: Lock): Promise<void> {
  if (lock.standbyAt > now()) return;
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

/** Aborts if the cluster is paused, removed or left to an agent. */
async function checkRegistry({ table }: Services, id: string, stop: AbortController): Promise<void> {
  const isActive = await getCluster(table, id).then(
    (cluster) => cluster?.paused === false && !cluster.agent,
    () => true,
  );
  if (!isActive) stop.abort();
}

/** A busy pass could go on for long. */
async function watchRegistry(services: Services, id: string, stop: AbortController): Promise<void> {
  while (!stop.signal.aborted) {
    await sleep(REGISTRY_CHECK_MS, stop.signal);
    await checkRegistry(services, id, stop);
  }
}

async function queueFollowUp(services: Services, { cluster }: PassJob, result: PassResult): Promise<void> {
  if (result.kind === "lock-held") await standBy(services, cluster, result.lock);
  if (result.kind === "handed-over" || result.kind === "lock-lost") {
    // Its last writes have brought back the items of a cluster that was removed meanwhile.
    if (await getCluster(services.table, cluster)) await services.queue.send([{ job: { cluster, trigger: "ring" } }]);
    else await forgetPasses(services.table, cluster);
  }
  if ("retryInMs" in result && result.retryInMs !== undefined) {
    await services.queue.send([{ job: { cluster, trigger: "retry" }, delayMs: result.retryInMs }]);
  }
}

export async function runPassJob(services: WorkerServices, job: PassJob, handOver?: AbortSignal): Promise<PassResult> {
  const { table, settings, timing, metrics, now } = services;
  const { cluster: clusterId, trigger } = job;
  const cluster = await getCluster(table, clusterId);
  // A ring or a pass may have crossed with the cluster's removal.
  if (!cluster) await forgetPasses(table, clusterId);
  const connection = cluster && !cluster.paused && !cluster.agent && services.connect(cluster);
  if (!connection) return { kind: "not-needed" };

  // It may have come early, by this clock or the queue's, and nobody may count on it any longer.
  if (trigger === "standby") await noteStandby(table, clusterId, 0);

  const logger = services.logger.child({ cluster: cluster.name, pass: crypto.randomUUID().slice(0, 8), trigger });
  const startedAt = now();
  const stop = new AbortController();
  // It rejects only when it is told to stop.
  watchRegistry(services, clusterId, stop).catch(() => {});
  const request = {
    table,
    clusterId,
    trigger,
    views: services.views,
    // A pause that came before the lock was taken has found no pass running, and already counts as complete.
    beforeWrites: (): Promise<void> => checkRegistry(services, clusterId, stop),
    handOver: anySignal(handOver, stop.signal),
  };
  // A ring may be for an order that came after the record was read.
  const fleet = fleetOf(services, clusterId, trigger === "schedule" ? cluster : undefined);
  const result = await reconcile(
    { connection, settings, timing, logger, now, links: linksOf(services, clusterId), fleet },
    request,
  ).finally(() => stop.abort());

  const durationMs = now() - startedAt;
  logResult(logger, result, durationMs);
  if ("report" in result) {
    const { changes, failures } = result.report;
    const failed = result.kind === "failed" || failures.length > 0;
    metrics?.pass({ cluster: cluster.name, result: result.kind, durationMs, writes: changes.length, failed });
  }
  await queueFollowUp(services, job, result);
  return result;
}

/**
 * Runs one job and queues what must follow it. A cluster's own trouble goes into its status, so this rejects only
 * if the store or the queue fails, and the job should then be run again.
 */
export async function work(services: WorkerServices, job: Job, handOver?: AbortSignal): Promise<void> {
  if ("cluster" in job) await runPassJob(services, job, handOver);
  // The others are loaded on first use, to keep them out of a pass's cold start.
  else if ("renew" in job) await (await import("./fleet/renew-credential.ts")).renewCredential(services, job.renew);
  else if ("rollouts" in job) await (await import("./rollout/step.ts")).moveRollouts(services);
  else await (await import("./fleet/answer-inquiry.ts")).answerInquiry(services, job);
}
