import * as z from "zod";

const DNS_NAME = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*";

export const preciseHostname = z
  .string()
  .max(253)
  .regex(new RegExp(`^${DNS_NAME}$`), "Must be a lower-case DNS name without a port");

export const hostname = z
  .string()
  .max(253)
  .regex(new RegExp(`^(?:\\*\\.)?${DNS_NAME}$`), 'Must be a lower-case DNS name without a port, or "*." and one');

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

export const parametersRef = z.object({ group: z.string().default(""), kind: z.string(), name: z.string() });
export type ParametersRef = z.output<typeof parametersRef>;
