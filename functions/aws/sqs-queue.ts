import { SendMessageBatchCommand, type SendMessageBatchRequestEntry, SQSClient } from "@aws-sdk/client-sqs";
import * as z from "zod";
import { sleep } from "../../core/kube/sleep.ts";
import { type Environment, setting } from "../services/environment.ts";
import { type Message, type Queue, withInquiryQueue } from "../services/queue.ts";
import { delaySeconds, sendInBatches } from "../services/send-in-batches.ts";
import { clientConfigFrom } from "./clients.ts";

const BATCH_SIZE = 10;
const LONGEST_DELAY_SECONDS = 900;
const DEADLINE_MS = 5_000;
const ATTEMPTS = 3;
const PAUSE_MS = 50;

function entryOf(message: Message, position: number): SendMessageBatchRequestEntry {
  return {
    Id: String(position),
    MessageBody: JSON.stringify(message.job),
    DelaySeconds: delaySeconds(message, LONGEST_DELAY_SECONDS),
  };
}

export function sqsQueue(client: SQSClient, url: string): Queue {
  /** A batch can succeed while some of its entries fail, and the SDK repeats only whole requests. */
  async function sendBatch(messages: Message[]): Promise<void> {
    let entries = messages.map(entryOf);
    for (let attempt = 1; ; attempt++) {
      const command = new SendMessageBatchCommand({ QueueUrl: url, Entries: entries });
      const { Failed: failed = [] } = await client.send(command, { abortSignal: AbortSignal.timeout(DEADLINE_MS) });
      const [first] = failed;
      if (!first) return;
      if (attempt === ATTEMPTS) {
        throw new Error(`SQS refused ${failed.length} of ${messages.length} messages: ${first.Code} ${first.Message}`);
      }
      entries = entries.filter((entry) => failed.some(({ Id }) => Id === entry.Id));
      await sleep(PAUSE_MS * attempt);
    }
  }
  return { send: (messages: Message[]): Promise<void> => sendInBatches(messages, BATCH_SIZE, sendBatch) };
}

export function sqsQueueFrom(env: Environment): Queue {
  const client = new SQSClient({ ...clientConfigFrom(env, "WAKEGATE_SQS_ENDPOINT"), useQueueUrlAsEndpoint: false });
  const inquiries = setting(env, "WAKEGATE_INQUIRY_QUEUE_URL", z.url().optional());
  return withInquiryQueue(
    sqsQueue(client, setting(env, "WAKEGATE_QUEUE_URL", z.url())),
    inquiries === undefined ? undefined : sqsQueue(client, inquiries),
  );
}
