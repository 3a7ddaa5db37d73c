import { answer } from "../../core/inspect/questions.ts";
import { QuestionError } from "../../core/inspect/subject.ts";
import { describeError } from "../../core/kube/errors.ts";
import { parseLastApplied } from "../../core/reconcile/plan/last-applied.ts";
import { getCluster } from "../../core/store/clusters.ts";
import { getPart, type Inquiry, putPart, TooLargeError } from "../../core/store/inquiries.ts";
import { readLock } from "../../core/store/lock.ts";
import { readLastApplied } from "../../core/store/state.ts";
import type { WorkerServices } from "../services.ts";
import { linksOf } from "./links.ts";

const ATTEMPT_MS = 20_000;

async function answerOf(services: WorkerServices, { cluster: id, topic, question }: Inquiry): Promise<object> {
  const { table, settings, now } = services;
  const [cluster, { state }] = await Promise.all([getCluster(table, id), readLock(table, id)]);
  const connection = cluster && services.connect(cluster);
  if (!connection) throw new Error("this worker has no credentials for it");
  const lastApplied = parseLastApplied(state && (await readLastApplied(table, id, state)));
  const signal = AbortSignal.timeout(ATTEMPT_MS);
  const subject = { settings, now, lastApplied, links: linksOf(services, id), connection: { ...connection, signal } };
  return answer(subject, topic, question);
}

/** It takes no lock, since it writes nothing to the cluster. */
export async function answerInquiry(services: WorkerServices, id: string): Promise<void> {
  const { table, now } = services;
  const inquiry = await getPart(table, id, "question");
  if (!inquiry) return;
  try {
    await putPart(table, id, "reply", { answer: await answerOf(services, inquiry) }, now());
  } catch (error) {
    const isMistake = error instanceof QuestionError || error instanceof TooLargeError;
    await putPart(table, id, "reply", { error: describeError(error), isMistake }, now());
  }
}
