import * as z from "zod";
import { fleetPolicySchema, policyNameSchema } from "./document.ts";

// What the admin API takes and gives under /v1/fleet/policies.

const timeSchema = z.iso.datetime();

export const PHASES = ["progressing", "complete", "halted", "rolled-back", "deleting", "stale", "unknown"] as const;
export type Phase = (typeof PHASES)[number];
const phaseSchema = z
  .enum(PHASES)
  .describe(
    "`halted`: a wave failed, and the revision is taken back. `rolled-back`: someone took it back. " +
      "`stale`: clusters have had newer orders than the table knows, as after a restore, so it gives none. " +
      "`unknown`: clusters hold it, but the table does not. A deleted policy is gone once no cluster holds it.",
  );

export const CLUSTER_STATES = [
  /** Its wave has not begun. */
  "queued",
  /** It has an order that it has not yet obeyed. */
  "pending",
  /** It holds the revision on trial, and its proxies do not all run it yet. */
  "loading",
  "soaking",
  "passed",
  /** It halted the rollout. */
  "failed",
  /** It holds what it should, and nothing is on trial. */
  "current",
  /** It has given the policy up, as it should. */
  "removed",
  /** It holds nothing, since the revision was taken back before it got there. */
  "untouched",
  /** It holds a revision that this table did not give it, and keeps it until an apply or a delete. */
  "kept",
  "paused",
  "unreachable",
] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];

const clusterStatusSchema = z.object({
  name: z.string(),
  wave: z.int().optional().describe("From 1. Absent if the newest revision does not select it."),
  state: z.enum(CLUSTER_STATES),
  reason: z.string().optional(),
  holds: z.int().optional().describe("The revision that it last said it holds."),
});
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

const waveSchema = z.object({
  wave: z.int().describe("From 1. The last has neither selector nor percent, and takes the rest."),
  selector: z.string().optional(),
  percent: z.int().optional(),
  soakSeconds: z.int(),
  clusters: z.array(z.string()),
});
export type Wave = z.infer<typeof waveSchema>;

export const policySummarySchema = z
  .object({
    name: z.string(),
    phase: phaseSchema,
    isSettled: z.boolean().describe("Nothing is on trial, and each cluster that can be reached has obeyed."),
    reason: z.string().optional().describe("What it waits for, or why it halted."),
    revision: z.int().optional().describe("The newest."),
    stable: z.int().optional().describe("The revision that clusters hold unless another is on trial there."),
    selector: z.string().optional(),
    wave: z.int().optional().describe("The wave that is under way, or in which the rollout stopped."),
    waveCount: z.int(),
    counts: z.partialRecord(z.enum(CLUSTER_STATES), z.int()).describe("Clusters, by their state."),
    changedAt: timeSchema.optional(),
  })
  .meta({ id: "FleetPolicySummary" });
export type PolicySummary = z.infer<typeof policySummarySchema>;

export const policyListSchema = z.object({ policies: z.array(policySummarySchema) });
export type PolicyList = z.infer<typeof policyListSchema>;

export const policyStatusSchema = policySummarySchema
  .extend({
    waves: z.array(waveSchema.extend({ state: z.enum(["queued", "progressing", "passed", "stopped"]) })),
    clusters: z.array(clusterStatusSchema).describe("By wave, then by name."),
    history: z
      .array(
        z.object({
          revision: z.int(),
          appliedAt: timeSchema,
          outcome: z.enum(["progressing", "complete", "halted", "rolled-back", "superseded"]),
          reason: z.string().optional(),
          fields: z.array(z.string()).describe("What it sets, such as `profile.image`. Values may be secret."),
        }),
      )
      .describe("Newest first."),
  })
  .meta({ id: "FleetPolicyStatus" });
export type PolicyStatus = z.infer<typeof policyStatusSchema>;

export const planSchema = z
  .object({
    name: z.string(),
    isChange: z.boolean().describe("False if the document is already rolled out, or under way."),
    revision: z.int().describe("The number that it would get, or has."),
    waves: z.array(waveSchema),
    losing: z.array(z.string()).describe("The clusters that would lose the policy, after the last wave."),
    warnings: z.array(z.string()),
  })
  .meta({ id: "FleetPolicyPlan" });
export type Plan = z.infer<typeof planSchema>;

export const appliedSchema = z.object({ plan: planSchema, status: policyStatusSchema });
export type Applied = z.infer<typeof appliedSchema>;

export const policyParamsSchema = z.object({ name: policyNameSchema });

export const rollbackQuerySchema = z.object({
  revision: z.coerce
    .number("It must be a number.")
    .int()
    .min(1)
    .optional()
    .describe("The revision to take back. The request is refused if another is in force, so it is safe to repeat."),
});

/** The document as it would be applied, or the name of a policy that the cluster would lose. */
export const fleetDiffRequestSchema = z
  .strictObject({ policy: fleetPolicySchema.optional(), remove: policyNameSchema.optional() })
  .refine(({ policy, remove }) => (policy === undefined) !== (remove === undefined), "Give either policy or remove.");
export type FleetDiffRequest = z.input<typeof fleetDiffRequestSchema>;
