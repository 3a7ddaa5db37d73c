import * as z from "zod";
import type { KubeObject } from "./kube-object.ts";

const count = z.number().default(0);
const deploymentSchema = z.object({
  spec: z.object({ replicas: z.number().default(1) }).prefault({}),
  status: z
    .object({
      observedGeneration: count,
      replicas: count,
      updatedReplicas: count,
      readyReplicas: count,
      conditions: z.array(z.object({ reason: z.string().optional() })).default([]),
    })
    .prefault({}),
});

/** How far a Deployment has come, in pods. */
export interface Progress {
  /** Whether the rest is about its current spec. */
  isObserved: boolean;
  /** Whether its progress deadline has passed. */
  hasGivenUp: boolean;
  wanted: number;
  existing: number;
  updated: number;
  ready: number;
}

/** A Deployment that is absent or unreadable has no pods. */
export function progressOf(deployment: KubeObject | undefined): Progress {
  const { spec, status } = deploymentSchema.safeParse(deployment).data ?? deploymentSchema.parse({});
  return {
    isObserved: status.observedGeneration >= (deployment?.metadata.generation ?? 1),
    hasGivenUp: status.conditions.some(({ reason }) => reason === "ProgressDeadlineExceeded"),
    wanted: spec.replicas,
    existing: status.replicas,
    updated: status.updatedReplicas,
    ready: status.readyReplicas,
  };
}

const accountSchema = z.object({ template: z.object({ spec: z.object({ serviceAccountName: z.string().min(1) }) }) });

/** The service account that a Deployment names for its pods. */
export function accountOf(deployment: KubeObject | undefined): string | undefined {
  return accountSchema.safeParse(deployment?.spec).data?.template.spec.serviceAccountName;
}

export const hasReadyPod = (deployment: KubeObject | undefined): boolean => progressOf(deployment).ready > 0;

/** What a Deployment's roll still lacks, to follow its name in a sentence. */
export function unfinishedRoll(deployment: KubeObject): string | undefined {
  const { isObserved, wanted, existing, updated, ready } = progressOf(deployment);
  if (!isObserved) return "has not begun to roll";
  if (updated < wanted) return `has ${updated} of ${wanted} new pods`;
  if (ready < existing) return `has ${ready} of ${existing} pods ready`;
  return existing > updated ? "still has old pods" : undefined;
}
