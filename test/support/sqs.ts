import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { buildApp } from "fauxqs";
import { afterAll, beforeAll } from "vitest";
import { EMULATOR_CREDENTIALS } from "../../infra/local/embedded-store.ts";

export const REGION = "us-east-1";
const arnOf = (name) => `arn:aws:sqs:${REGION}:000000000000:${name}`;

/** The SQS emulator for one test file. It is built here because its own start function binds every interface. */
export function useSqs() {
  const app = buildApp({ logger: false });
  let endpoint;
  beforeAll(async () => {
    endpoint = await app.listen({ host: "127.0.0.1", port: 0 });
  });
  afterAll(() => {
    const closed = app.close();
    app.server.closeAllConnections();
    return closed;
  });

  async function newQueue(attributes = {}) {
    const name = crypto.randomUUID();
    const config = { endpoint, region: REGION, credentials: EMULATOR_CREDENTIALS, useQueueUrlAsEndpoint: false };
    const client = new SQSClient({ ...config, defaultsMode: "standard" });
    const { QueueUrl } = await client.send(new CreateQueueCommand({ QueueName: name, Attributes: attributes }));
    async function receive(WaitTimeSeconds = 0) {
      const request = { QueueUrl, WaitTimeSeconds, MaxNumberOfMessages: 10, MessageSystemAttributeNames: ["All"] };
      return (await client.send(new ReceiveMessageCommand(request))).Messages ?? [];
    }
    return { client, url: QueueUrl, arn: arnOf(name), receive };
  }

  return { endpoint: () => endpoint, newQueue };
}
