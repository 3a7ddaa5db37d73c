import * as z from "zod";

export const countsSchema = z.object({
  gateways: z.number(),
  routes: z.number(),
  /** These two are absent until a pass of a release that counts them. */
  ingresses: z.number().optional(),
  proxies: z.number().optional(),
  /** As many as the cluster's topology lists. */
  problems: z.number(),
  /** Proxy pods that refused their configuration. */
  rejections: z.number(),
});
export type Counts = z.infer<typeof countsSchema>;

export const versionsSchema = z.object({
  manifests: z.number().optional().describe("The version of the installed manifests."),
  envoy: z.array(z.string()).describe("The image tags that the proxy pods run."),
});
export type Versions = z.infer<typeof versionsSchema>;

/** Tells a pass whether the history needs an entry, without a read of it. */
const historyMarkSchema = z.object({
  /** A digest of the errors that the history already has, or "" once they are over. */
  failure: z.string(),
  /** Some pass may have changed the cluster without an entry. */
  isBehind: z.boolean(),
});
export type HistoryMark = z.infer<typeof historyMarkSchema>;

/** How the inputs stood when a pass left the cluster at rest. It moves with others' changes, so it is in the lock. */
const restMarkSchema = z.object({
  /** That of the holder who wrote it. */
  fence: z.number(),
  until: z.number(),
  outside: z.string(),
  digest: z.string(),
  positions: z.record(z.string(), z.string()),
});
export type RestMark = z.infer<typeof restMarkSchema>;

/** How passes have gone. It lives in the lock and is written by the unlock, so it costs no write of its own. */
export const passRecordSchema = z.object({
  /** How many passes in a row have left something to retry. */
  unsettled: z.number().default(0),
  lastPass: z.object({ at: z.number(), durationMs: z.number(), writes: z.number(), succeeded: z.boolean() }).optional(),
  endpointsCheckedAt: z.number().optional(),
  /** A digest of which backends had a ready pod then. */
  readiness: z.string().optional(),
  rest: restMarkSchema.optional(),
  lastSuccessAt: z.number().optional(),
  lastError: z.object({ at: z.number(), message: z.string() }).optional(),
  /** From the last pass that could read the cluster. */
  counts: countsSchema.optional(),
  /** From the same pass: what waits for `wakegate cluster upgrade`, as a few short sentences. */
  awaitsUpgrade: z.array(z.string()).optional(),
  versions: versionsSchema.optional(),
  history: historyMarkSchema.optional(),
});
/** A field that is left out keeps its stored value. */
export type PassRecord = z.infer<typeof passRecordSchema>;
