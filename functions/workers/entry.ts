import type { Hono } from "hono";
import { createApp } from "../app.ts";
import { apiServicesFrom, servicesFrom } from "../aws/services.ts";
import { workerServicesFrom } from "../aws/worker-services.ts";
import { type ReceivedMessage, runBatch } from "../batch.ts";
import type { Runtime } from "../doorbell/route.ts";
import { minuteAfter, schedule } from "../schedule.ts";
import type { FleetMeasurement, Services } from "../services/services.ts";
import { fetchTransport } from "../transport/fetch-connection.ts";
import { type Bindings, queueFrom } from "./queue.ts";

interface QueueMessage extends ReceivedMessage {
  retry(options: { delaySeconds: number }): void;
}

// An invocation may last 15 minutes, but a busy pass would use up its CPU time and subrequests long before.
const HAND_OVER_AFTER_MS = 60_000;
const RETRY_SECONDS = 5;

// An app outlives its request, which workerd allows only because it keeps no connection and no pending I/O.
const apps = new WeakMap<Bindings, Hono>();

function edgeServices(env: Bindings): Services {
  return servicesFrom(env, queueFrom(env), (line) => console.log(line));
}

export default {
  async fetch(request: Request, env: Bindings, context: Required<Runtime>): Promise<Response> {
    const app = apps.get(env) ?? createApp(apiServicesFrom(env, edgeServices(env)));
    apps.set(env, app);
    return app.fetch(request, context);
  },

  async scheduled({ scheduledTime }: { scheduledTime: number }, env: Bindings): Promise<void> {
    const services = edgeServices(env);
    // Workers have no metrics to raise an alarm on, so the log has to tell.
    const fleet = (health: FleetMeasurement): void => {
      if (health.overdue + health.rejecting > 0) services.logger.warn(health, "clusters need attention");
    };
    await schedule({ ...services, metrics: { fleet, pass: (): void => {} } }, minuteAfter(scheduledTime));
  },

  async queue({ messages }: { messages: readonly QueueMessage[] }, env: Bindings): Promise<void> {
    const services = workerServicesFrom(env, edgeServices(env), fetchTransport());
    const failed = await runBatch(services, messages, HAND_OVER_AFTER_MS);
    for (const message of failed) message.retry({ delaySeconds: RETRY_SECONDS });
  },
};
