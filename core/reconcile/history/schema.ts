import * as z from "zod";

export const objectChangeSchema = z.object({
  object: z.string().describe("Such as `HTTPRoute/shop/cart`."),
  change: z
    .enum(["added", "changed", "removed"])
    .describe("An object also comes and goes as it enters and leaves use."),
  from: z.number().optional().describe("Its generation before, if its kind has one."),
  to: z.number().optional().describe("Its generation after. Labels and annotations change without a new one."),
});
export type ObjectChange = z.infer<typeof objectChangeSchema>;

export const revisionSchema = z.object({
  revision: z.number().describe("Rises with each entry. A number may be skipped."),
  at: z.iso.datetime().describe("When the pass ended."),
  trigger: z.string().describe("`schedule`, `ring`, `retry` or `standby`."),
  durationMs: z.number().describe("With the quiet time that a rung pass waits for."),
  result: z
    .enum(["succeeded", "incomplete", "failed", "handed-over"])
    .describe("`incomplete` if some writes failed, and `failed` if an error ended the pass."),
  writes: z.number().describe("How many writes it made to the cluster. A pod's nudges count as one."),
  written: z.array(z.object({ object: z.string(), outcome: z.string() })).describe("Up to 100 of them, statuses last."),
  errorCount: z.number(),
  errors: z.array(z.object({ object: z.string().optional(), message: z.string() })).describe("Up to 20 of them."),
  backendCount: z.number().optional().describe("How many backends lost their last ready pod, or have one again."),
  backends: z
    .array(z.object({ object: z.string(), isReady: z.boolean(), message: z.string() }))
    .optional()
    .describe("Up to 20 of them, the losses first."),
  causeCount: z.number().describe("How many of the users' objects changed since the entry before."),
  causes: z.array(objectChangeSchema).describe("Up to 100 of them."),
});
export type Revision = z.infer<typeof revisionSchema>;

/** What a pass can tell of itself. The rest follows from the entries before it. */
export const draftSchema = revisionSchema.omit({ revision: true, causeCount: true, causes: true });
export type Draft = z.infer<typeof draftSchema>;
