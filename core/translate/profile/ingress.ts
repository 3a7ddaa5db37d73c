import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";
import { objectName, portNumber } from "../../common/name-formats.ts";
import { namespaceName } from "../../common/names.ts";
import { isKnownErrorStatus } from "../../common/statuses.ts";
import { adoptionSchema } from "./adoption.ts";
import { controllerWideFields } from "./controller-wide.ts";
import { ingressTlsFields } from "./ingress-tls.ts";
import { SIGN_IN_FIELDS } from "./sign-in.ts";

/** A proxy remembers them in its head Secret, in what its configuration, policy and patches leave of 1 MiB. */
const MAX_BYTES = 24_000;
const TOO_LARGE = "Must be under 24 KB as JSON";

const fits = (settings: object): boolean => Buffer.byteLength(JSON.stringify(settings)) <= MAX_BYTES;

const defaultBackend = z
  .strictObject({
    namespace: namespaceName.describe("The Service's namespace."),
    name: objectName.describe("The Service's name."),
    port: portNumber.optional().describe("The default is its first port."),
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
    defaultBackend,
    limitStatus,
    ...controllerWideFields,
    adopt: adoptionSchema,
    ...SIGN_IN_FIELDS,
    ...ingressTlsFields,
  })
  .partial()
  .refine(fits, TOO_LARGE)
  .describe("Class only. Settings for all the Ingresses that the class's proxies serve.");

const { adopt: _adopt, ...forAnyCluster } = ingressSettingsSchema.shape;

/** Which controller serves a cluster's Ingresses is that cluster's to decide. */
export const fleetIngressSchema = z
  .strictObject(forAnyCluster)
  .refine(fits, TOO_LARGE)
  .describe("Settings for all the Ingresses that the proxies serve.");

export type IngressSettings = DeepReadonly<z.output<typeof ingressSettingsSchema>>;
