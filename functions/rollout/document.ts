import * as z from "zod";
import { selectorSchema } from "../../core/common/cluster-selector.ts";
import { WAKEGATE_API_VERSION } from "../../core/common/names.ts";

/** A cluster keeps two revisions of each in one Secret, which holds 1 MiB. */
export const MAX_POLICIES = 8;
const MAX_WAVES = 20;
const DAY_SECONDS = 86_400;
/** Two reports of an agent, and time for a pod that starts and then crashes to show it. */
const DEFAULT_SOAK_SECONDS = 60;
/** As long as Kubernetes gives a Deployment to make progress. */
const DEFAULT_TIMEOUT_SECONDS = 600;

export const policyNameSchema = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, "Use up to 63 lower-case letters, digits and hyphens.");

const soakSchema = z.int().min(0).max(DAY_SECONDS);
const fieldsSchema = z.record(z.string(), z.unknown());

const waveSchema = z
  .strictObject({
    selector: selectorSchema.optional().describe("Those of the policy's clusters that no earlier selector took."),
    percent: z
      .int()
      .min(1)
      .max(100)
      .optional()
      .describe("This share of the policy's clusters, rounded up, from those that no other wave has."),
    soakSeconds: soakSchema.optional().describe("In place of `spec.soakSeconds`."),
  })
  .refine(
    ({ selector, percent }) => (selector === undefined) !== (percent === undefined),
    "A wave has either a selector or a percent.",
  );

const specSchema = z
  .strictObject({
    selector: selectorSchema.optional().describe("The clusters, by their labels. Without it, all."),
    waves: z.array(waveSchema).max(MAX_WAVES).default([]).describe("The clusters that are left form a last wave."),
    soakSeconds: soakSchema
      .default(DEFAULT_SOAK_SECONDS)
      .describe("How long each cluster is watched once its proxies run the revision."),
    timeoutSeconds: z
      .int()
      .min(10)
      .max(DAY_SECONDS)
      .default(DEFAULT_TIMEOUT_SECONDS)
      .describe("How long a cluster's proxies may be unready before the rollout halts."),
    profile: fieldsSchema.optional().describe("Fields of a ProxyProfile."),
    defaults: fieldsSchema.optional().describe("Fields of a RoutePolicy, which anything in a cluster may override."),
    enforced: fieldsSchema.optional().describe("Fields of a RoutePolicy, which nothing in a cluster can lift."),
  })
  .refine(
    ({ profile, defaults, enforced }) => [profile, defaults, enforced].some((part) => Object.keys(part ?? {}).length),
    "It sets nothing. Give profile, defaults or enforced, or delete the policy.",
  );

const notesSchema = z.record(z.string(), z.string()).optional().describe("Accepted, and not kept.");

/** Translate's `checkRevision` judges what is inside `profile`, `defaults` and `enforced`. */
export const fleetPolicySchema = z
  .strictObject({
    apiVersion: z.literal(WAKEGATE_API_VERSION),
    kind: z.literal("FleetPolicy"),
    metadata: z.strictObject({ name: policyNameSchema, labels: notesSchema, annotations: notesSchema }),
    spec: specSchema,
  })
  .meta({ id: "FleetPolicy" });
export type FleetPolicy = z.output<typeof fleetPolicySchema>;
