import * as z from "zod";

/** The `conditions` of our own kinds. */
export const conditionsSchema = z
  .array(
    z.object({
      type: z.string().describe("What the condition is about."),
      status: z.enum(["True", "False", "Unknown"]).describe("Whether it holds."),
      reason: z.string().describe("Why, in one word."),
      message: z.string().describe("Why, in a sentence."),
      observedGeneration: z.int().optional().describe("The generation of the spec that it judges."),
      lastTransitionTime: z.string().describe("When its status last changed."),
    }),
  )
  .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] });
