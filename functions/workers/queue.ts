import { sqsQueueFrom } from "../aws/sqs-queue.ts";
import type { Environment } from "../services/environment.ts";
import { type Job, type Message, type Queue, withInquiryQueue } from "../services/queue.ts";
import { delaySeconds, sendInBatches } from "../services/send-in-batches.ts";

interface QueueBinding {
  sendBatch(messages: { body: Job; delaySeconds: number }[]): Promise<unknown>;
}

export type Bindings = Environment & { QUEUE?: QueueBinding; INQUIRY_QUEUE?: QueueBinding };

const BATCH_SIZE = 100;
const LONGEST_DELAY_SECONDS = 12 * 3600;

function boundQueue(binding: QueueBinding): Queue {
  const sendBatch = (batch: Message[]): Promise<unknown> =>
    binding.sendBatch(
      batch.map((message) => ({ body: message.job, delaySeconds: delaySeconds(message, LONGEST_DELAY_SECONDS) })),
    );
  return { send: (messages: Message[]): Promise<void> => sendInBatches(messages, BATCH_SIZE, sendBatch) };
}

/** The queue decides where passes run: at the edge, or in the Lambda worker behind SQS. */
export function queueFrom(env: Bindings): Queue {
  if (Boolean(env.QUEUE) === Boolean(env.WAKEGATE_QUEUE_URL)) {
    throw new Error("the Worker needs either the queue binding QUEUE or WAKEGATE_QUEUE_URL, and not both");
  }
  if (!env.QUEUE) return sqsQueueFrom(env);
  return withInquiryQueue(boundQueue(env.QUEUE), env.INQUIRY_QUEUE && boundQueue(env.INQUIRY_QUEUE));
}
