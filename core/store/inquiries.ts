import { gunzipSync, gzipSync } from "node:zlib";
import { deleteItem, getItem, type Key, putItem, type Table } from "./table.ts";

/** The admin API's question about a cluster, which only a worker can reach. */
export interface Inquiry {
  cluster: string;
  topic: string;
  question: unknown;
}

export type Reply = { answer: unknown } | { error: string; isMistake: boolean };

interface Parts {
  question: Inquiry;
  reply: Reply;
}

export class TooLargeError extends Error {
  override name = "TooLargeError";
}

// An item holds 400 KB.
const MOST_BYTES = 390_000;
const LIFE_SECONDS = 3600;

const keyOf = (id: string, part: keyof Parts): Key => ({ pk: `inquiry#${id}`, sk: part });

export async function putPart<P extends keyof Parts>(
  table: Table,
  id: string,
  part: P,
  value: Parts[P],
  now: number,
): Promise<void> {
  const data = gzipSync(JSON.stringify(value));
  if (data.length > MOST_BYTES) {
    throw new TooLargeError(
      `the ${part} is larger than ${MOST_BYTES} bytes compressed; a command with --kubeconfig has no such limit`,
    );
  }
  // Whoever asked deletes it. The table's time to live covers one that died.
  await putItem(table, { ...keyOf(id, part), data, ttl: Math.round(now / 1000) + LIFE_SECONDS });
}

export async function getPart<P extends keyof Parts>(table: Table, id: string, part: P): Promise<Parts[P] | undefined> {
  const data = (await getItem(table, keyOf(id, part)))?.data;
  return data instanceof Uint8Array ? JSON.parse(gunzipSync(data).toString()) : undefined;
}

export async function deleteInquiry(table: Table, id: string): Promise<void> {
  await Promise.all([deleteItem(table, keyOf(id, "question")), deleteItem(table, keyOf(id, "reply"))]);
}
