import { gunzipSync, gzipSync } from "node:zlib";
import { deleteItem, getItem, type Key, putItem, type Table, updateItem } from "./table.ts";

/** The admin API's question about a cluster, which only a worker can reach. */
export interface Inquiry {
  /** The cluster's id. Credentials have yet to tell theirs, so the inquiry's own id stands in. */
  cluster: string;
  topic: string;
  question: unknown;
}

/** Which cluster do these credentials lead to? The question is an `Access`, sealed under the inquiry's id. */
export const CREDENTIALS_TOPIC = "credentials";

export interface CredentialsAnswer {
  clusterId: string;
}

export type Reply = { answer: unknown } | { error: string; isMistake: boolean };

export class TooLargeError extends Error {
  override name = "TooLargeError";
}

// An item holds 400 KB.
const MOST_BYTES = 390_000;
const LIFE_SECONDS = 3600;

const keyOf = (id: string): Key => ({ pk: `inquiry#${id}`, sk: "inquiry" });

/** Whoever asked deletes the item. The table's time to live covers one that died. */
export const ttlOf = (askedAt: number): number => Math.round(askedAt / 1000) + LIFE_SECONDS;

export function pack(what: string, value: object): Uint8Array {
  const data = gzipSync(JSON.stringify(value));
  if (data.length <= MOST_BYTES) return data;
  throw new TooLargeError(
    `the ${what} is larger than ${MOST_BYTES} bytes compressed; a command with --kubeconfig has no such limit`,
  );
}

export function unpack<T>(data: unknown): T | undefined {
  return data instanceof Uint8Array ? JSON.parse(gunzipSync(data).toString()) : undefined;
}

async function read<T>(table: Table, id: string, field: string): Promise<T | undefined> {
  return unpack((await getItem(table, keyOf(id)))?.[field]);
}

export async function putInquiry(table: Table, id: string, inquiry: Inquiry, now: number): Promise<void> {
  await putItem(table, {
    ...keyOf(id),
    question: pack("question", inquiry),
    ttl: ttlOf(now),
  });
}

export function getInquiry(table: Table, id: string): Promise<Inquiry | undefined> {
  return read(table, id, "question");
}

/** It takes the question's place, and is dropped if nobody waits for it any longer. */
export async function putReply(table: Table, id: string, reply: Reply): Promise<void> {
  await updateItem(table, keyOf(id), {
    set: ["#reply = :reply"],
    remove: ["#question"],
    condition: "attribute_exists(#pk)",
    values: { reply: pack("answer", reply) },
  });
}

export function getReply(table: Table, id: string): Promise<Reply | undefined> {
  return read(table, id, "reply");
}

export function deleteInquiry(table: Table, id: string): Promise<void> {
  return deleteItem(table, keyOf(id));
}
