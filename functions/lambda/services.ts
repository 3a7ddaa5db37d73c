import * as z from "zod";
import { servicesFrom } from "../aws/services.ts";
import { sqsQueueFrom } from "../aws/sqs-queue.ts";
import { type Environment, setting } from "../services/environment.ts";
import type { WriteLine } from "../services/json-logger.ts";
import type { FleetMeasurement, Metrics, PassMeasurement, Services } from "../services/services.ts";

const NAMESPACE = "Wakegate";

/**
 * Metrics as log lines in CloudWatch's embedded format. Each metric is billed for each value of a dimension, so
 * there are few, and the cluster is only a field to search the log by.
 */
export function emfMetrics(deployment: string, write: WriteLine, now: () => number): Metrics {
  function emit(values: Record<string, number>, fields: object): void {
    const metrics = Object.keys(values).map((Name) => ({ Name }));
    const directive = { Namespace: NAMESPACE, Dimensions: [["Deployment"]], Metrics: metrics };
    const _aws = { Timestamp: now(), CloudWatchMetrics: [directive] };
    write(JSON.stringify({ _aws, Deployment: deployment, ...values, ...fields }));
  }
  return {
    pass({ cluster, result, durationMs, writes, failed }: PassMeasurement): void {
      emit({ PassMilliseconds: durationMs, Writes: writes, FailedPasses: Number(failed) }, { cluster, result });
    },
    fleet({ clusters, overdue, rejecting, halted }: FleetMeasurement): void {
      const rollouts = halted === undefined ? undefined : { HaltedRollouts: halted };
      emit({ OverdueClusters: overdue, RejectingClusters: rejecting, ...rollouts }, { clusters });
    },
  };
}

// Lambda's `console` puts text in front of each line, which then is no longer JSON.
function write(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function lambdaServices(env: Environment): Services {
  const services = servicesFrom(env, sqsQueueFrom(env), write);
  const deployment = setting(env, "WAKEGATE_DEPLOYMENT", z.string().default("wakegate"));
  return { ...services, metrics: emfMetrics(deployment, write, services.now) };
}
