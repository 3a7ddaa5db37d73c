import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { Level } from "level";
import { listen } from "./sockets.ts";

export interface EmbeddedStore {
  endpoint: string;
  stop(): Promise<void>;
}

/** An emulator checks no signature, and without these the SDK would ask a metadata address for some. */
export const EMULATOR_CREDENTIALS = { accessKeyId: "local", secretAccessKey: "local" };

export function emulatorClient(endpoint: string): DynamoDBClient {
  return new DynamoDBClient({
    endpoint,
    region: "us-east-1",
    credentials: EMULATOR_CREDENTIALS,
    defaultsMode: "standard",
  });
}

/** dynalite opens its folder lazily, and ends the process if it cannot. */
async function assertOpens(path: string): Promise<void> {
  const database = new Level(path);
  try {
    await database.open();
  } catch (error) {
    const isLocked = (error as { cause?: { code?: string } }).cause?.code === "LEVEL_LOCKED";
    throw isLocked ? new Error("another process is using it") : error;
  }
  await database.close();
}

/** DynamoDB's API on a loopback port, kept in `path` or else in memory. */
export async function startEmbeddedStore(path?: string): Promise<EmbeddedStore> {
  if (path) await assertOpens(path);
  const server = dynalite({ path, createTableMs: 0 });
  const port = await listen(server, "127.0.0.1", 0);
  return {
    endpoint: `http://127.0.0.1:${port}`,
    stop: (): Promise<void> =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
