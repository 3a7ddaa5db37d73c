import { pack, type Reply, ttlOf, unpack } from "./inquiries.ts";
import {
  clusterPartition,
  deleteItem,
  getItem,
  type Item,
  type Key,
  putItem,
  queryItems,
  type Table,
  updateItem,
} from "./table.ts";

/** An inquiry that waits for a cluster's agent. It is in the cluster's own partition, so no other agent can reach it. */
export interface Letter {
  id: string;
  askedAt: number;
  topic: string;
  /** The reply takes its place. */
  question?: unknown;
  reply?: Reply | undefined;
}

const PREFIX = "question#";

const keyOf = (clusterId: string, id: string): Key => ({ pk: clusterPartition(clusterId), sk: PREFIX + id });

function letterOf({ sk, askedAt, topic, question, reply }: Item): Letter {
  const id = String(sk).slice(PREFIX.length);
  return { id, askedAt: Number(askedAt), topic: String(topic), question: unpack(question), reply: unpack(reply) };
}

export async function putLetter(
  table: Table,
  clusterId: string,
  { id, askedAt, topic, question }: Letter & { question: object },
): Promise<void> {
  const ttl = ttlOf(askedAt);
  await putItem(table, { ...keyOf(clusterId, id), askedAt, topic, question: pack("question", question), ttl });
}

export async function getLetter(table: Table, clusterId: string, id: string): Promise<Letter | undefined> {
  const item = await getItem(table, keyOf(clusterId, id));
  return item && letterOf(item);
}

/** Oldest first. */
export async function listLetters(table: Table, clusterId: string): Promise<Letter[]> {
  const items = await Array.fromAsync(queryItems(table, { pk: clusterPartition(clusterId), prefix: PREFIX }));
  return items.map(letterOf).sort((a, b) => a.askedAt - b.askedAt);
}

/** It is dropped if the letter is gone, or has its reply. */
export async function putLetterReply(table: Table, clusterId: string, id: string, reply: Reply): Promise<void> {
  await updateItem(table, keyOf(clusterId, id), {
    set: ["#reply = :reply"],
    remove: ["#question"],
    condition: "attribute_exists(#question)",
    values: { reply: pack("answer", reply) },
  });
}

export function deleteLetter(table: Table, clusterId: string, id: string): Promise<void> {
  return deleteItem(table, keyOf(clusterId, id));
}
