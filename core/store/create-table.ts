import {
  CreateTableCommand,
  DescribeTableCommand,
  ResourceInUseException,
  ResourceNotFoundException,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import type { Table } from "./table.ts";

const WAIT_SECONDS = 120;

async function statusOf({ client, name }: Table): Promise<string | undefined> {
  try {
    const reply = await client.send(new DescribeTableCommand({ TableName: name }), {
      abortSignal: AbortSignal.timeout(10_000),
    });
    return reply.Table?.TableStatus;
  } catch (error) {
    if (error instanceof ResourceNotFoundException) return undefined;
    throw error;
  }
}

async function create({ client, name }: Table): Promise<void> {
  const command = new CreateTableCommand({
    TableName: name,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
  });
  try {
    await client.send(command);
  } catch (error) {
    // Another process was quicker.
    if (!(error instanceof ResourceInUseException)) throw error;
  }
}

export async function ensureTable(table: Table): Promise<void> {
  const status = await statusOf(table);
  if (status === undefined) await create(table);
  if (status === undefined || status === "CREATING") {
    const waiter = { client: table.client, maxWaitTime: WAIT_SECONDS, minDelay: 0.02, maxDelay: 2 };
    await waitUntilTableExists(waiter, { TableName: table.name });
  }
}
