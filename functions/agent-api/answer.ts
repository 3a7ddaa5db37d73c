import type * as z from "zod";
import { diffSchema, fleetDiffSchema } from "../../core/inspect/diff/schema.ts";
import { diagnosisSchema } from "../../core/inspect/doctor/schema.ts";
import { explanationSchema } from "../../core/inspect/explain/schema.ts";
import type { Topic } from "../../core/inspect/questions.ts";
import { topologySchema } from "../../core/inspect/topology/schema.ts";
import type { Reply } from "../../core/store/inquiries.ts";
import { getLetter, putLetterReply } from "../../core/store/mailbox.ts";
import type { Services } from "../services/services.ts";
import type { Answer } from "./protocol.ts";

const ANSWERS: Record<Topic, z.ZodType> = {
  explain: explanationSchema,
  diff: diffSchema,
  "fleet-diff": fleetDiffSchema,
  doctor: diagnosisSchema,
  topology: topologySchema,
};

/** The admin API hands an answer on as its own, so it must be of the form that the API promises. */
function checked(topic: Topic, reply: Answer["reply"]): Reply {
  if (!("answer" in reply)) return reply;
  const { data: answer } = ANSWERS[topic].safeParse(reply.answer);
  const error = "its answer is not of the form that the admin API knows; run `wakegate cluster upgrade`";
  return answer ? { answer } : { error, isMistake: false };
}

/** An answer that nobody waits for is dropped. */
export async function takeAnswer({ table }: Services, clusterId: string, { id, reply }: Answer): Promise<void> {
  const letter = await getLetter(table, clusterId, id);
  if (!letter) return;
  await putLetterReply(table, clusterId, id, checked(letter.topic as Topic, reply));
}
