import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";
import { namespaceName } from "../../common/names.ts";
import { isKnownErrorStatus } from "../../common/statuses.ts";
import { adoptionSchema } from "./adoption.ts";
import { ingressTlsFields } from "./ingress-tls.ts";
import { SIGN_IN_FIELDS } from "./sign-in.ts";

/** A proxy remembers them in its head Secret, beside a part of its configuration. */
const MAX_BYTES = 100_000;

const annotationDefaults = z
  .record(z.string().regex(/^[a-z0-9][-a-z0-9]{0,62}$/, "Must be an annotation's name, without its prefix"), z.string())
  .describe("Values of ingress-nginx's annotations, by name without the prefix, for each Ingress that sets none.");

const defaultBackend = z
  .strictObject({
    namespace: namespaceName.describe("The Service's namespace."),
    name: z.string().min(1).max(253).describe("The Service's name."),
    port: z.int().min(1).max(65_535).optional().describe("The default is its first port."),
  })
  .describe(
    "Gets the errors of custom-http-errors where an Ingress names no default-backend. On an IngressClass's own proxy, it also gets the requests that match no rule.",
  );

const refusal = z.int().refine(isKnownErrorStatus, "Must be a standard status from 400 to 511");

const limitStatus = z
  .strictObject({
    rate: refusal.describe("For `limit-rps` and `limit-rpm`."),
    connections: refusal.describe("For `limit-connections`."),
  })
  .partial()
  .describe("The answer to a client that is over an Ingress's limit. The default is 503.");

/** If an IngressClass shares a Gateway, those of the Gateway's class apply. */
export const ingressSettingsSchema = z
  .strictObject({
    annotationDefaults,
    defaultBackend,
    limitStatus,
    adopt: adoptionSchema,
    ...SIGN_IN_FIELDS,
    ...ingressTlsFields,
  })
  .partial()
  .refine((settings) => Buffer.byteLength(JSON.stringify(settings)) <= MAX_BYTES, "Must be under 100 KB as JSON")
  .describe("Class only. Settings for all the Ingresses that the class's proxies serve.");

export type IngressSettings = DeepReadonly<z.output<typeof ingressSettingsSchema>>;
