import * as z from "zod";
import { memoize } from "../../../common/collections.ts";
import type { KubeObject } from "../../../common/kube-object.ts";
import { portNumber } from "../../../common/name-formats.ts";
import { GATEWAY_GROUP } from "../../../common/names.ts";
import { isProblem, type Problem, parseOr } from "../../../common/problem.ts";
import { hostname, referenceFields } from "../../values/schemas.ts";

export const labelSelector = z.object({
  matchLabels: z.record(z.string(), z.string()).default({}),
  matchExpressions: z
    .array(z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).default([]) }))
    .default([]),
});
const namespacesFrom = z.enum(["All", "Selector", "Same", "None"]);
const allowedNamespaces = z.object({ from: namespacesFrom.default("Same"), selector: labelSelector.optional() });
const routeKind = z.object({ group: z.string().default(GATEWAY_GROUP), kind: z.string() });
const certificateRef = z.object(referenceFields("", "Secret"));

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

export const listenerList = z
  .array(listener)
  .min(1)
  .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Listener names must be unique");

const validation = z.object({
  caCertificateRefs: z.array(z.object(referenceFields("", "ConfigMap"))).default([]),
  mode: z.enum(["AllowValidOnly", "AllowInsecureFallback"]).default("AllowValidOnly"),
});
export type ValidationSpec = z.output<typeof validation>;

const portTls = z.object({ validation: validation.optional() });
const frontendTls = z.object({
  default: portTls.prefault({}),
  perPort: z.array(z.object({ port: portNumber, tls: portTls })).default([]),
});

const listenerNamespaces = allowedNamespaces.extend({ from: namespacesFrom.default("None") });

const gateway = z.object({
  spec: z.object({
    listeners: listenerList,
    allowedListeners: z.object({ namespaces: listenerNamespaces.prefault({}) }).prefault({}),
    tls: z.object({ frontend: frontendTls.prefault({}) }).prefault({}),
  }),
});
export type GatewaySpec = z.output<typeof gateway>["spec"];

export const parseGateway = memoize((object: KubeObject): GatewaySpec | Problem => {
  const parsed = parseOr(gateway, object, "Invalid");
  return isProblem(parsed) ? parsed : parsed.spec;
});
