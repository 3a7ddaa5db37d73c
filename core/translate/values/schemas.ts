import * as z from "zod";
import { GATEWAY_GROUP } from "../../common/names.ts";
import { type Problem, unsupported } from "../../common/problem.ts";
import type { ParentRef } from "../model/routes.ts";

const DNS_NAME = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*";

export const preciseHostname = z
  .string()
  .max(253)
  .regex(new RegExp(`^${DNS_NAME}$`), "Must be a lower-case DNS name without a port");

export const hostname = z
  .string()
  .max(253)
  .regex(new RegExp(`^(?:\\*\\.)?${DNS_NAME}$`), 'Must be a lower-case DNS name without a port, or "*." and one');

/** The proxy counts in 32 bits. */
export const MAX_COUNT = 2 ** 32 - 1;

export const positiveCount = z.int().min(1).max(MAX_COUNT);

/** The fields of a reference, with the API server's defaults. */
export function referenceFields(
  group: string,
  kind: string,
): {
  group: z.ZodDefault<z.ZodString>;
  kind: z.ZodDefault<z.ZodString>;
  namespace: z.ZodOptional<z.ZodString>;
  name: z.ZodString;
} {
  return {
    group: z.string().default(group),
    kind: z.string().default(kind),
    namespace: z.string().optional(),
    name: z.string().min(1),
  };
}

/** Equal for references that mean the same, whichever defaults they spell out. */
export function parentRefKey(ref: Partial<ParentRef>): string {
  const { group = GATEWAY_GROUP, kind = "Gateway", namespace = "", name, sectionName = "", port = "" } = ref;
  return `${group} ${kind} ${namespace} ${name} ${sectionName} ${port}`;
}

export const parametersRef = z.object({ group: z.string().default(""), kind: z.string(), name: z.string() });
export type ParametersRef = z.output<typeof parametersRef>;

export const durationSchema = z
  .string()
  .regex(/^(?:\d{1,5}(?:h|ms|m|s)){1,4}$/, "Must be a duration such as 30s or 1m500ms");

const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

export function milliseconds(duration: string | undefined): number {
  if (duration === undefined) return 0;
  let total = 0;
  for (const [, count, unit = ""] of duration.matchAll(/(\d+)(ms|h|m|s)/g)) {
    total += Number(count) * (UNIT_MS[unit] ?? 0);
  }
  return total;
}

export function millisecondsWithin(duration: string, least: string, most: string): number | Problem {
  const total = milliseconds(duration);
  const isWithin = total >= milliseconds(least) && total <= milliseconds(most);
  return isWithin ? total : unsupported(`It must be from ${least} to ${most}.`);
}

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
