import * as z from "zod";
import { countsSchema, versionsSchema } from "../../core/store/pass-record.ts";
import { HEALTHS } from "../fleet/health.ts";

export const DEFAULT_RESYNC_SECONDS = 30;

export const clusterNameSchema = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/, "Use up to 63 lower-case letters, digits, hyphens and dots.");

const labelsSchema = z
  .record(z.string().regex(/^[a-zA-Z0-9][-\w./]{0,127}$/), z.string().regex(/^[-\w.]{0,63}$/))
  .refine((labels) => Object.keys(labels).length <= 32, "A cluster has at most 32 labels.");
const resyncSchema = z.int().min(1).max(86_400);
const timeSchema = z.iso.datetime();

/** With a random value in this header, a question to an agent gets 202 until the same request finds its answer. */
export const TICKET_HEADER = "Wakegate-Ticket";
export const waitingSchema = z.object({ waitingFor: z.string() }).meta({ id: "Waiting" });

const hashSchema = z.string().regex(/^[0-9a-f]{64}$/);
const doorbellHashSchema = hashSchema.describe(
  "SHA-256, in hexadecimal, of the secret that the caller chose for the doorbell's URL.",
);

export const credentialsSchema = z.strictObject({
  kubeconfig: z.string().describe("YAML or JSON. Its current context is used. It may name no command and no file."),
  eks: z
    .strictObject({
      clusterName: z.string().regex(/^[0-9A-Za-z][\w-]{0,99}$/),
      region: z.string().regex(/^[a-z]+(-[a-z]+)+-\d+$/),
    })
    .optional()
    .describe("Authenticate with the worker's IAM identity. The kubeconfig then needs no user."),
});
export type CredentialsInput = z.input<typeof credentialsSchema>;

export const agentInputSchema = z.strictObject({
  clusterId: z
    .string()
    .regex(/^[\w.-]{1,63}$/)
    .describe("The uid of the cluster's kube-system namespace."),
  tokenHash: hashSchema.describe("SHA-256, in hexadecimal, of the token that the caller chose for the agent."),
  stay: z.boolean().describe("It is a Deployment, and no CronJob."),
});
export type AgentInput = z.input<typeof agentInputSchema>;

export const newClusterSchema = credentialsSchema.partial().extend({
  agent: agentInputSchema.optional().describe("In place of `kubeconfig`, for a cluster that runs its own passes."),
  name: clusterNameSchema,
  labels: labelsSchema.default({}),
  group: clusterNameSchema.optional().describe("Clusters of one group may link to each other."),
  resyncSeconds: resyncSchema.default(DEFAULT_RESYNC_SECONDS),
  doorbellHash: doorbellHashSchema.optional(),
});
export type NewClusterInput = z.input<typeof newClusterSchema>;

export const clusterChangeSchema = z.strictObject({
  labels: labelsSchema.optional().describe("Replaces all labels."),
  group: clusterNameSchema.nullable().optional(),
  resyncSeconds: resyncSchema.optional(),
  paused: z.boolean().optional(),
  doorbellHash: doorbellHashSchema.optional(),
});
export type ClusterChange = z.input<typeof clusterChangeSchema>;

export const clusterSchema = z
  .object({
    id: z.string(),
    name: z.string(),
    labels: z.record(z.string(), z.string()),
    group: z.string().optional(),
    paused: z.boolean(),
    resyncSeconds: z.number(),
    server: z.string().optional(),
    trust: z
      .object({
        ca: z.string().optional().describe("PEM. Without it, the system's authorities are trusted."),
        serverName: z.string().optional(),
      })
      .optional()
      .describe("How workers verify `server`. Only getting one cluster gives it."),
    credentials: z
      .enum(["token", "certificate", "eks", "none"])
      .describe("`none` for a cluster with an agent, or one given to `serve`."),
    agent: z
      .object({
        stay: z.boolean().describe("It is a Deployment, and no CronJob."),
        lastCallAt: timeSchema.optional().describe("It may lag by a minute."),
        tokenUsedAt: timeSchema.optional().describe("The first use of its newest token, which ended the one before."),
      })
      .optional()
      .describe("Present if an agent runs the passes."),
    renewal: z
      .object({
        expiresAt: timeSchema.optional(),
        error: z.string().optional().describe("Why the last attempt failed."),
      })
      .optional()
      .describe("For a stored credential that expires, which is renewed halfway through its life."),
    policies: z
      .array(z.object({ name: z.string(), revision: z.int() }))
      .optional()
      .describe("The fleet policies that it last said it holds, if any. Only getting one cluster gives them."),
    status: z.object({
      health: z.enum(HEALTHS),
      pausing: z
        .boolean()
        .optional()
        .describe("It is paused, but a pass may still write, or its agent has yet to hear."),
      running: z.boolean().describe("Whether a pass holds the lock."),
      doorbell: z.enum(["heard", "not-heard", "none"]).describe("Unless it is `heard`, changes wait for the resync."),
      doorbellHeardAt: timeSchema.optional(),
      lastPass: z
        .object({ at: timeSchema, durationMs: z.number(), writes: z.number(), succeeded: z.boolean() })
        .optional(),
      lastSuccessAt: timeSchema.optional(),
      lastError: z.object({ at: timeSchema, message: z.string() }).optional(),
      counts: countsSchema.optional(),
      versions: versionsSchema
        .extend({ behind: z.boolean().describe("The functions know newer manifests than the cluster has.") })
        .optional(),
      awaitsUpgrade: z.array(z.string()).optional().describe("What waits for `wakegate cluster upgrade`."),
    }),
  })
  .meta({ id: "Cluster" });
export type ClusterInfo = z.infer<typeof clusterSchema>;

export const pageQuerySchema = z.object({
  limit: z.coerce.number().int().min(1).max(200).default(100),
  cursor: z.string().min(1).max(100).optional().describe("`next` from the page before."),
});
const nextSchema = z.string().optional().describe("Present if there may be more.");

export const clusterPageSchema = z.object({ clusters: z.array(clusterSchema), next: nextSchema });
export type ClusterPage = z.infer<typeof clusterPageSchema>;

export const resealPageSchema = z.object({
  resealed: z.array(z.string()),
  failed: z.array(z.object({ name: z.string(), error: z.string() })),
  next: nextSchema,
});
export type ResealPage = z.infer<typeof resealPageSchema>;

export const installationSchema = z.object({
  controllerName: z.string(),
  proxyImage: z.string().optional().describe("The image that a new cluster's class is pinned to."),
  proxyReplicas: z.number().optional().describe("Pods for each proxy whose profile gives no number."),
  doorbell: z.object({ url: z.string(), ca: z.string().optional() }),
  manifestVersion: z.number().optional().describe("The newest version of the manifests that the functions know."),
});
export type Installation = z.infer<typeof installationSchema>;

export const errorSchema = z.object({ error: z.string() }).meta({ id: "Error" });

export const tokenSchema = z.object({
  role: z.enum(["admin", "read"]),
  selector: z.string().optional().describe("The clusters that it is limited to."),
});
export type TokenInfo = z.infer<typeof tokenSchema>;

export const revisionNumberSchema = z.coerce.number("It must be a number.").int().min(1);

/** For `GET /v1/clusters/{name}/history`, which gives a `History`. */
export const historyQuerySchema = z.object({
  limit: z.coerce.number("It must be a number.").int().min(1).max(100).default(100),
});

/** For `GET /v1/clusters/{name}/history/{revision}`, which gives a `Revision`. */
export const revisionParamsSchema = z.object({ name: clusterNameSchema, revision: revisionNumberSchema });

/** For `GET /v1/clusters/{name}/history/{from}/diff/{to}`, which gives a `RevisionDiff`. */
export const revisionPairSchema = z.object({
  name: clusterNameSchema,
  from: revisionNumberSchema,
  to: revisionNumberSchema,
});
