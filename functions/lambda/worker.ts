import { KeptViews } from "../../core/snapshot/kept-views.ts";
import { workerServicesFrom } from "../aws/worker-services.ts";
import { runBatch } from "../batch.ts";
import { nodeConnection } from "../transport/node-connection.ts";
import { lambdaServices } from "./services.ts";

interface SqsEvent {
  Records: { messageId: string; body: string }[];
}

interface BatchResponse {
  batchItemFailures: { itemIdentifier: string }[];
}

// Handing over takes four calls in a row to the store and the queue, each with a deadline of 5 s.
const HAND_OVER_MS = 20_000;

const services = {
  ...workerServicesFrom(process.env, lambdaServices(process.env), nodeConnection),
  views: new KeptViews(),
};

export async function handler(
  { Records }: SqsEvent,
  context: { getRemainingTimeInMillis(): number },
): Promise<BatchResponse> {
  const remainingMs = context.getRemainingTimeInMillis();
  const messages = Records.map(({ messageId, body }) => ({ id: messageId, body }));
  const failed = await runBatch(services, messages, Math.max(remainingMs - HAND_OVER_MS, remainingMs / 2));
  return { batchItemFailures: failed.map(({ id }) => ({ itemIdentifier: id })) };
}
