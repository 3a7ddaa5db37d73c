import { diff } from "./diff/diff.ts";
import { fleetDiff } from "./diff/fleet-diff.ts";
import { diffQuestionSchema, fleetDiffQuestionSchema } from "./diff/schema.ts";
import { waitingChanges } from "./diff/waiting.ts";
import { doctor } from "./doctor/doctor.ts";
import { doctorQuestionSchema } from "./doctor/schema.ts";
import { explain } from "./explain/explain.ts";
import { explainQuestionSchema } from "./explain/schema.ts";
import type { Subject } from "./subject/subject.ts";
import { waitingQuestionSchema } from "./subject/waiting.ts";
import { topology } from "./topology/topology.ts";

const ANSWERERS = {
  explain: (subject: Subject, question: unknown) => explain(subject, explainQuestionSchema.parse(question)),
  diff: (subject: Subject, question: unknown) => diff(subject, diffQuestionSchema.parse(question)),
  "fleet-diff": (subject: Subject, question: unknown) => fleetDiff(subject, fleetDiffQuestionSchema.parse(question)),
  doctor: (subject: Subject, question: unknown) => doctor(subject, doctorQuestionSchema.parse(question)),
  topology: (subject: Subject) => topology(subject),
};

export type Topic = keyof typeof ANSWERERS;

/** Answers a question that came as JSON. */
export async function answer(subject: Subject, topic: string, question: unknown): Promise<object> {
  if (!Object.hasOwn(ANSWERERS, topic)) throw new Error(`this worker does not know "${topic}"; upgrade it`);
  const answered = await ANSWERERS[topic as Topic](subject, question);
  const { waitingSince } = waitingQuestionSchema.safeParse(question).data ?? {};
  // Afterwards, so that no change is in the answer and missing from the list.
  return waitingSince ? { ...answered, waitingChanges: await waitingChanges(subject, waitingSince) } : answered;
}
