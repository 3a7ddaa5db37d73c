import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { type Command, Option } from "commander";
import { describeError } from "../../core/kube/errors.ts";
import { ensureTable } from "../../core/store/create-table.ts";
import type { Table } from "../../core/store/table.ts";
import { emulatorClient, startEmbeddedStore } from "../../infra/local/embedded-store.ts";
import { isLoopback } from "../../infra/local/sockets.ts";
import { httpUrlSchema } from "../input/urls.ts";
import { UsageError } from "../terminal/errors.ts";
import { parsedBy } from "./parsed-by.ts";

export interface StoreOptions {
  table?: string | undefined;
  dynamodbEndpoint?: string | undefined;
}

export interface OpenStore {
  table: Table;
  close(): Promise<void>;
}

const DEFAULT_TABLE = "wakegate";

export function addStoreOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--table <name>", "the DynamoDB table that holds the shared lock and state").env("WAKEGATE_TABLE"),
    )
    .addOption(
      new Option(
        "--dynamodb-endpoint <url>",
        `DynamoDB's address, if not AWS's own; the table defaults to "${DEFAULT_TABLE}"`,
      )
        .env("WAKEGATE_DYNAMODB_ENDPOINT")
        .argParser(parsedBy(httpUrlSchema)),
    );
}

export function isShared({ table, dynamodbEndpoint }: StoreOptions): boolean {
  return Boolean(table || dynamodbEndpoint);
}

function clientFor(endpoint: string | undefined): DynamoDBClient {
  const isEmulator = endpoint !== undefined && isLoopback(new URL(endpoint).hostname) && !process.env.AWS_ACCESS_KEY_ID;
  if (isEmulator) return emulatorClient(endpoint);
  return new DynamoDBClient(endpoint ? { endpoint, region: process.env.AWS_REGION ?? "us-east-1" } : {});
}

/** The table that the options name, which may not exist. */
export function sharedStore({ table: name, dynamodbEndpoint }: StoreOptions): OpenStore {
  const table = { client: clientFor(dynamodbEndpoint), name: name || DEFAULT_TABLE };
  return { table, close: async (): Promise<void> => table.client.destroy() };
}

/** Opens the table that the options name, and creates it if it is missing. */
export async function openSharedStore(options: StoreOptions): Promise<OpenStore> {
  const { table, close } = sharedStore(options);
  await ensureTable(table).catch((cause: unknown) => {
    throw new Error(`cannot open the DynamoDB table "${table.name}": ${describeError(cause)}`, { cause });
  });
  return { table, close };
}

export async function openEmbeddedStore(stateDir: string | undefined): Promise<OpenStore> {
  const path = stateDir && join(stateDir, "store");
  const refuse = (cause: unknown): never => {
    throw new UsageError(`cannot keep state in ${stateDir}: ${describeError(cause)}`, { cause });
  };
  if (path) await mkdir(path, { recursive: true, mode: 0o700 }).catch(refuse);
  const store = await startEmbeddedStore(path).catch(refuse);
  const table = { client: emulatorClient(store.endpoint), name: DEFAULT_TABLE };
  await ensureTable(table);
  return {
    table,
    async close(): Promise<void> {
      table.client.destroy();
      await store.stop();
    },
  };
}
