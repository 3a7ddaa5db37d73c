import { minuteAfter, schedule } from "../schedule.ts";
import { lambdaServices } from "./services.ts";

const services = lambdaServices(process.env);

/** `scheduledTime` is the ISO time at which EventBridge Scheduler was due. The call may come up to a minute later. */
export async function handler(event: { scheduledTime?: string } | null): Promise<void> {
  let dueAt = Date.parse(event?.scheduledTime ?? "");
  if (Number.isNaN(dueAt)) {
    // Refusing would stop every resync, while this at worst repeats or skips a minute's.
    services.logger.warn({ scheduledTime: event?.scheduledTime }, "the event has no valid scheduledTime; using now");
    dueAt = services.now();
  }
  await schedule(services, minuteAfter(dueAt));
}
