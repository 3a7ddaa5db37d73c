import * as z from "zod";
import { memoize } from "../collections.ts";
import type { KubeObject } from "../kube-object.ts";
import { portNumber } from "../model/upstreams.ts";
import { GATEWAY_GROUP } from "../names.ts";
import { isProblem, type Problem, parseOr } from "../problem.ts";
import { hostname, parametersRef, referenceFields } from "./shared-schemas.ts";

const labelSelector = z.object({
  matchLabels: z.record(z.string(), z.string()).default({}),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).default([]) }))
    .default([]),
});
export type LabelSelector = z.output<typeof labelSelector>;

const allowedNamespaces = z.object({
  from: z.enum(["All", "Selector", "Same", "None"]).default("Same"),
  selector: labelSelector.optional(),
});
export type AllowedNamespaces = z.output<typeof allowedNamespaces>;

const routeKind = z.object({ group: z.string().default(GATEWAY_GROUP), kind: z.string() });
export type RouteKind = z.output<typeof routeKind>;

const certificateRef = z.object(referenceFields("", "Secret"));
export type CertificateRef = z.output<typeof certificateRef>;

const listener = z.object({
  name: z.string().min(1),
  port: portNumber,
  protocol: z.string(),
  hostname: hostname.optional(),
  tls: z
    .object({ mode: z.string().default("Terminate"), certificateRefs: z.array(certificateRef).default([]) })
    .optional(),
  allowedRoutes: z
    .object({ namespaces: allowedNamespaces.prefault({}), kinds: z.array(routeKind).default([]) })
    .prefault({}),
  filters: z.object({ requests: z.array(z.unknown()).default([]) }).prefault({}),
});
export type ListenerSpec = z.output<typeof listener>;

const clientValidation = z.object({ validation: z.unknown().optional() });

const gateway = z.object({
  spec: z.object({
    listeners: z
      .array(listener)
      .min(1)
      .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Listener names must be unique"),
    addresses: z.array(z.object({ type: z.string().default("IPAddress"), value: z.string().default("") })).default([]),
    infrastructure: z.object({ parametersRef: parametersRef.optional() }).optional(),
    tls: z
      .object({
        frontend: z
          .object({
            default: clientValidation.optional(),
            perPort: z.array(z.object({ port: portNumber, tls: clientValidation })).default([]),
          })
          .optional(),
      })
      .optional(),
  }),
});
export type GatewaySpec = z.output<typeof gateway>["spec"];

export const parseGateway = memoize((object: KubeObject): GatewaySpec | Problem => {
  const parsed = parseOr(gateway, object, "Invalid");
  return isProblem(parsed) ? parsed : parsed.spec;
});
