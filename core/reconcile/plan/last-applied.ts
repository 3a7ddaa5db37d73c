import * as z from "zod";
import { offerSchema } from "../../common/offers.ts";
import { type LoadResult, loadResultSchema } from "../../delivery/status-port.ts";
import { inputsSchema } from "../../snapshot/inputs.ts";

/**
 * Hashes of what was sent, and of what the API server made of it. They differ where it prunes or rewrites a field,
 * or an admission webhook does, and sending the same again would change nothing.
 */
const appliedSchema = z.object({ desired: z.string(), live: z.string() });
export type Applied = z.infer<typeof appliedSchema>;

/** What the last translation was made from, and what a resync that translates nothing must still do and tell. */
const basisSchema = z.object({
  inputs: inputsSchema,
  /** The clusters whose offers it read. */
  providers: z.array(z.string()),
  offers: z.array(z.tuple([z.string(), z.array(offerSchema)])),
  waitingFor: z.array(z.string()),
});
export type Basis = z.infer<typeof basisSchema>;

/** With its fields in the order in which they are read back, so that its hash is the same then. */
export const storedBasis = (basis: Basis): Basis => basisSchema.parse(basis);

/** What the last look at the backends' EndpointSlices found. */
const backendsSchema = z.object({
  /** A digest of how their Services chose pods then. */
  choices: z.string(),
  /** The keys of those that had no ready pod. */
  vacant: z.array(z.string()),
});
export type Backends = z.infer<typeof backendsSchema>;

const storedSchema = z.object({
  objects: z.array(z.tuple([z.string(), appliedSchema])),
  statuses: z.array(z.tuple([z.string(), appliedSchema])),
  pods: z.array(z.tuple([z.string(), loadResultSchema])),
  events: z.array(z.string()).default([]),
  absentKinds: z.array(z.string()).default([]),
  interest: z.string(),
  basis: basisSchema.optional().catch(undefined),
  backends: backendsSchema.optional().catch(undefined),
});

/** A cache: without it a pass sends a few more requests and reaches the same result. */
export interface LastApplied {
  objects: Map<string, Applied>;
  /** Only those that the API server did not store as sent. */
  statuses: Map<string, Applied>;
  /** By uid. */
  pods: Map<string, LoadResult>;
  /** The ids of the Events that have been recorded. */
  events: Set<string>;
  /** The optional kinds whose CRDs were seen to be missing. */
  absentKinds: string[];
  /** The hash of the interest that is stored beside this state. */
  interest: string;
  basis?: Basis | undefined;
  backends?: Backends | undefined;
}

export function parseLastApplied(text: string | undefined): LastApplied {
  const stored = text === undefined ? undefined : storedSchema.safeParse(JSON.parse(text)).data;
  return {
    objects: new Map(stored?.objects),
    statuses: new Map(stored?.statuses),
    pods: new Map(stored?.pods),
    events: new Set(stored?.events),
    absentKinds: stored?.absentKinds ?? [],
    interest: stored?.interest ?? "",
    basis: stored?.basis,
    backends: stored?.backends,
  };
}

export function serializeLastApplied({
  objects,
  statuses,
  pods,
  events,
  absentKinds,
  interest,
  basis,
  backends,
}: LastApplied): string {
  const sorted = <T>(entries: Map<string, T>): [string, T][] => [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
  return JSON.stringify({
    objects: sorted(objects),
    statuses: sorted(statuses),
    pods: sorted(pods),
    events: [...events].sort(),
    absentKinds,
    interest,
    basis,
    backends,
  });
}

export function keepOnly(entries: Map<string, unknown> | Set<string>, isWanted: (key: string) => boolean): void {
  for (const key of entries.keys()) if (!isWanted(key)) entries.delete(key);
}
