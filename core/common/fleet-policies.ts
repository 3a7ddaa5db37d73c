import * as z from "zod";

// What a fleet and one of its clusters tell each other of FleetPolicies. All of it is JSON, since an agent sends it.

export const FLEET_POLICY_KIND = "FleetPolicy";

const fields = z.record(z.string(), z.unknown());

/** One revision of a FleetPolicy, without the parts that only choose clusters. Translate checks its fields. */
export const policyRevisionSchema = z.object({
  name: z.string(),
  /** For people. It starts again at 1 if the table is lost. */
  revision: z.int(),
  /** Unique to the revision, whatever happens to the table. */
  id: z.string(),
  profile: fields.optional(),
  defaults: fields.optional(),
  enforced: fields.optional(),
});
export type PolicyRevision = z.infer<typeof policyRevisionSchema>;

/** What statuses, problems and history call a policy. No cluster has such an object. */
export function fleetPolicyRef(name: string): { kind: string; name: string } {
  return { kind: FLEET_POLICY_KIND, name };
}

const order = z.object({
  name: z.string(),
  /** A cluster ignores an order that is older than the last it obeyed, such as one from a restored table. */
  issuedAt: z.number(),
});

/** What a cluster is to do about one policy. Without an order it keeps what it holds. */
export const orderSchema = z.discriminatedUnion("kind", [
  /** With `isOnTrial`, a rollout waits for the cluster's findings. */
  order.extend({ kind: z.literal("hold"), policy: policyRevisionSchema, isOnTrial: z.boolean() }),
  /** If it holds the revision with this id, it goes back to what it held before, which may be nothing. */
  order.extend({ kind: z.literal("withdraw"), id: z.string() }),
  order.extend({ kind: z.literal("remove") }),
]);
export type Order = z.infer<typeof orderSchema>;

export const requestCountsSchema = z.object({ total: z.number(), failed: z.number() });

/** How a revision on trial fares in one cluster. */
const findingsSchema = z.object({
  /** Why its proxies do not yet all run the revision and stand ready. Absent once they do. */
  waitingFor: z.string().optional(),
  /** What the revision has broken, in words: new problems, refused writes and rejected configurations. */
  faults: z.array(z.string()),
  /** The cluster has no proxy that the revision could break, so it proves nothing for others. */
  isUnused: z.boolean().optional(),
  /** Requests and their 5xx answers, before the revision and since. Absent where pods cannot be asked. */
  requests: z
    .object({
      before: requestCountsSchema,
      since: requestCountsSchema,
    })
    .optional(),
});
export type Findings = z.infer<typeof findingsSchema>;

/** Where a cluster stands on each policy that it holds or has had an order for. */
export const standingSchema = z.object({
  at: z.number(),
  policies: z.array(
    z.object({
      name: z.string(),
      /** The `issuedAt` of the last order that it has stored and applied. */
      obeyed: z.number(),
      holds: policyRevisionSchema.pick({ revision: true, id: true }).optional(),
      findings: findingsSchema.optional(),
    }),
  ),
});
export type Standing = z.infer<typeof standingSchema>;
