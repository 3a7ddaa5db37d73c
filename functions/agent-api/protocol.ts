import * as z from "zod";
import { orderSchema, standingSchema } from "../../core/common/fleet-policies.ts";
import { offerSchema } from "../../core/common/offers.ts";
import { draftSchema } from "../../core/reconcile/history/schema.ts";
import { passRecordSchema } from "../../core/store/pass-record.ts";

// What an agent and the functions send each other. Agents lag behind, so both ends ignore a field that they do not
// know. Any other change needs a new version, beside this one.

export const PROTOCOL = "v1";

export const CALLS = ["check-in", "report", "answer"] as const;
export type Call = (typeof CALLS)[number];

/** The id is the one that the agent reads from its own cluster. */
export function callPath(clusterId: string, call: Call): string {
  return `/agent/${PROTOCOL}/clusters/${encodeURIComponent(clusterId)}/${call}`;
}

/** The answer to an agent whose cluster the workers have taken back. */
export const DISMISSED = 410;

export const LIMITS = {
  /** Lambda takes 6 MB, in base64. */
  bodyBytes: 4 * 1024 * 1024,
  /** A revision's content, as it is sent and as it unpacks. */
  packedBytes: 2 * 1024 * 1024,
  contentBytes: 16 * 1024 * 1024,
  /** Clusters that one cluster reads offers from, or makes offers to. */
  peers: 200,
  /** Entries of the history in one report. */
  drafts: 10,
  /** The reason why a question has no answer. */
  errorCharacters: 2_000,
};

function within<T extends z.ZodType>(length: number, schema: T): T {
  const fits = (value: unknown): boolean => JSON.stringify(value).length <= length;
  return schema.refine(fits, `It is longer than ${length} characters as JSON.`);
}

const peerSchema = z.string().min(1).max(253);

export const checkInSchema = z.object({
  /** Before a pass: it also wants its orders, and what these clusters offer to it. */
  forPass: z.object({ providers: z.array(peerSchema).max(LIMITS.peers) }).optional(),
});
export type CheckIn = z.infer<typeof checkInSchema>;

export const reportSchema = z.object({
  /** The lock holds it, and each write of that is billed by the kilobyte. */
  record: within(
    8_000,
    passRecordSchema.omit({ unsettled: true, history: true, rest: true }).required({ lastPass: true }),
  ),
  standing: within(200_000, standingSchema).optional(),
  /** By consumer. Without it, those that are stored stay. */
  offers: z
    .array(z.tuple([peerSchema, within(350_000, z.array(offerSchema))]))
    .max(LIMITS.peers)
    .optional(),
  /** Oldest first. More than one if reports were lost. */
  drafts: z.array(within(64_000, draftSchema)).max(LIMITS.drafts),
  /** What the last draft worked from, as gzipped JSON. */
  content: z.base64().max(LIMITS.packedBytes).optional(),
});
export type Report = z.infer<typeof reportSchema>;

export const answerSchema = z.object({
  id: z.string().regex(/^\w{1,64}$/),
  reply: z.union([
    z.object({ answer: z.record(z.string(), z.unknown()) }),
    z.object({ error: z.string().max(LIMITS.errorCharacters), isMistake: z.boolean() }),
  ]),
});
export type Answer = z.infer<typeof answerSchema>;

const questionSchema = z.object({ id: z.string(), topic: z.string(), question: z.unknown() });
export type Question = z.infer<typeof questionSchema>;

/** Leaves out what is of a kind that only a later release knows. */
function known<T>(schema: z.ZodType<T>): z.ZodType<T[]> {
  return z.array(z.unknown()).transform((all) => all.flatMap((each) => schema.safeParse(each).data ?? []));
}

/** The reply to a check-in or a report. */
export const noticeSchema = z.object({
  isPaused: z.boolean(),
  /** Changes whenever a pass is asked for. */
  rings: z.number(),
  resyncMs: z.number().min(1_000),
  pollInMs: z.number().min(100),
  questions: z.array(questionSchema),
  forPass: z
    .object({ orders: known(orderSchema), offers: z.array(z.tuple([z.string(), known(offerSchema)])) })
    .optional(),
});
export type Notice = z.infer<typeof noticeSchema>;
