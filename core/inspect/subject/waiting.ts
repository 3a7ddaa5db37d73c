import * as z from "zod";
import { contentSchema } from "../../reconcile/history/content.ts";
import { objectChangeSchema } from "../../reconcile/history/schema.ts";
import { trafficChangeSchema } from "../../traffic/schema.ts";

/** What the admin API adds to a question, to be told which changes the proxies have yet to get. */
export const waitingQuestionSchema = z.object({
  waitingSince: z.object({ revision: z.number(), content: contentSchema }).partial().optional(),
});
export type Baseline = NonNullable<z.infer<typeof waitingQuestionSchema>["waitingSince"]>;

const changesSchema = z.object({
  writes: z.array(z.string()).describe("The proxies' objects that the next pass would write. Empty if none waits."),
  revision: z
    .number()
    .optional()
    .describe("What `traffic` and `objects` are compared with. Without it they are empty."),
  traffic: z.array(trafficChangeSchema).describe("What the writes would do to traffic."),
  objects: z.array(objectChangeSchema).describe("The users' objects that have changed."),
  omitted: z.number().describe("How many changes are left out, since each list holds at most 1,000."),
});
export type WaitingChanges = z.infer<typeof changesSchema>;

export const waitingSchema = z
  .object({
    message: z.string().describe("Why changes wait, and what that means for this answer."),
    changes: changesSchema
      .optional()
      .describe("Absent if they cannot be told, as when the cluster's agent is too old."),
  })
  .optional()
  .describe("Present if the cluster is paused, or the answer includes changes that the proxies have yet to get.");
export type Waiting = NonNullable<z.infer<typeof waitingSchema>>;
