import pLimit from "p-limit";
import { isHeld, type Lock, noteOfAgent, readLock } from "../../core/store/lock.ts";
import { listLetters } from "../../core/store/mailbox.ts";
import { type AgentCluster, QUESTION_MS, resyncSecondsOf } from "../fleet/agents.ts";
import { linksOf } from "../fleet/links.ts";
import { isAgentUntold } from "../fleet/pause.ts";
import { fleetOf } from "../rollout/fleet.ts";
import type { Services } from "../services/services.ts";
import type { CheckIn, Notice, Question } from "./protocol.ts";

const POLL_MS = 5_000;
/** Whoever has asked one question tends to ask another. */
const EAGER = { pollMs: 1_000, forMs: 60_000 };
/** Calls in between write nothing. It is under a minute, so each run of a CronJob is noted. */
const NOTE_CALL_MS = 50_000;
/** Each may be a megabyte, and Lambda answers with up to 6. */
const MOST_QUESTION_BYTES = 4_000_000;
const CONCURRENT_READS = 6;

async function questionsFor({ table, now }: Services, id: string, { askedAt = 0 }: Lock): Promise<Question[]> {
  if (now() - askedAt > QUESTION_MS) return [];
  let bytes = 0;
  return (await listLetters(table, id))
    .filter((letter) => !letter.reply && now() - letter.askedAt <= QUESTION_MS)
    .map(({ id, topic, question }) => ({ id, topic, question }))
    .filter((question) => {
      bytes += Buffer.byteLength(JSON.stringify(question));
      return bytes <= MOST_QUESTION_BYTES;
    });
}

export async function noticeFor(services: Services, cluster: AgentCluster, lock: Lock): Promise<Notice> {
  const now = services.now();
  // A worker's last pass is still ending.
  const isTaken = isHeld(lock, now);
  return {
    isPaused: cluster.paused || isTaken,
    rings: lock.rings,
    resyncMs: resyncSecondsOf(cluster) * 1000,
    pollInMs: isTaken || now - (lock.askedAt ?? 0) < EAGER.forMs ? EAGER.pollMs : POLL_MS,
    questions: await questionsFor(services, cluster.id, lock),
  };
}

export async function checkIn(services: Services, cluster: AgentCluster, { forPass }: CheckIn): Promise<Notice> {
  const { table, now } = services;
  const { id } = cluster;
  // First, so that whatever changes after the reads below shows as another ring.
  let lock = await readLock(table, id);
  if (now() - (lock.calledAt ?? 0) >= NOTE_CALL_MS) lock = await noteOfAgent(table, id, { calledAt: now() });
  if (isAgentUntold(cluster, lock)) {
    // Another function's clock stamped the pause.
    lock = await noteOfAgent(table, id, { toldOfPauseAt: Math.max(now(), cluster.pausedAt ?? 0) });
  }
  if (!forPass) return noticeFor(services, cluster, lock);

  const links = linksOf(services, id);
  const [notice, orders, offers] = await Promise.all([
    noticeFor(services, cluster, lock),
    // The record was read before the lock, so it may lack an order that a recent ring is for.
    fleetOf(services, id, now() - lock.rungAt > EAGER.forMs ? cluster : undefined).orders(),
    pLimit(CONCURRENT_READS).map(forPass.providers, async (name) => [name, await links.read(name)] as const),
  ]);
  return { ...notice, forPass: { orders, offers: offers.map((pair) => [...pair]) } };
}
