import type { Fields } from "../fields.ts";
import type { KubeObject } from "../kube-object.ts";
import type { Problem } from "../problem.ts";

export interface Verdict {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
}

export interface Stamp {
  observedGeneration: number;
  time: string;
}

/** Far below the CRDs' 32,768, because a route repeats a message for each of its parents. */
const MAX_MESSAGE = 4096;
const MAX_CONDITIONS = 8;

/** A condition that is True unless there is a problem. */
export function positive(type: string, problem: Problem | undefined, message: string): Verdict {
  return problem ? verdict(type, "False", problem) : { type, status: "True", reason: type, message };
}

export function verdict(type: string, status: Verdict["status"], { reason, message }: Problem): Verdict {
  return { type, status, reason, message: clip(message) };
}

/** Messages quote users' text, which must neither break a line of a log nor steer a terminal. */
export function clip(message: string): string {
  const line = message.replace(/[\p{Cc}\u2028\u2029]/gu, "\ufffd");
  return (line.length > MAX_MESSAGE ? `${line.slice(0, MAX_MESSAGE)}…` : line).toWellFormed();
}

export function stampOf(object: KubeObject, time: string): Stamp {
  return { observedGeneration: object.metadata.generation ?? 1, time };
}

/** The objects in a list field of a live status, whatever shape that has. */
export function listIn(parent: unknown, field: string): Fields[] {
  const list = (parent as Fields | null | undefined)?.[field];
  return Array.isArray(list) ? list.filter((item) => typeof item === "object" && item !== null) : [];
}

/**
 * Updates our conditions where they stand in `parent.conditions`. `verdicts` has a key for every type that is ours,
 * with no value for one that should be absent. Other types stay as they are.
 */
export function mergeConditions(
  parent: unknown,
  verdicts: Record<string, Verdict | undefined>,
  stamp: Stamp,
): Fields[] {
  const merged: Fields[] = [];
  const pending = { ...verdicts };
  for (const live of listIn(parent, "conditions")) {
    const type = String(live.type);
    if (!Object.hasOwn(pending, type)) merged.push(live);
    else if (pending[type]) {
      merged.push(stamped(pending[type], live, stamp));
      pending[type] = undefined;
    }
  }
  for (const added of Object.values(pending)) {
    if (added && merged.length < MAX_CONDITIONS) merged.push(stamped(added, undefined, stamp));
  }
  return merged;
}

function stamped({ type, status, reason, message }: Verdict, live: Fields | undefined, stamp: Stamp): Fields {
  const lastTransitionTime = (live?.status === status && live.lastTransitionTime) || stamp.time;
  return { type, status, reason, message, observedGeneration: stamp.observedGeneration, lastTransitionTime };
}
