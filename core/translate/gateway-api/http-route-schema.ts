import * as z from "zod";
import { portNumber } from "../model/upstreams.ts";
import { hostname, preciseHostname, referenceFields } from "./shared-schemas.ts";

const valueMatch = z.object({
  type: z.enum(["Exact", "RegularExpression"]).default("Exact"),
  name: z.string(),
  value: z.string(),
});
export type ValueMatchSpec = z.output<typeof valueMatch>;

const match = z.object({
  path: z
    .object({
      type: z.enum(["Exact", "PathPrefix", "RegularExpression"]).default("PathPrefix"),
      value: z.string().default("/"),
    })
    .prefault({}),
  method: z.enum(["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"]).optional(),
  headers: z.array(valueMatch).default([]),
  queryParams: z.array(valueMatch).default([]),
});
export type MatchSpec = z.output<typeof match>;

const headers = z.array(z.object({ name: z.string(), value: z.string() })).default([]);
const headerModifier = z.object({ set: headers, add: headers, remove: z.array(z.string()).default([]) });

const pathModifier = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ReplaceFullPath"), replaceFullPath: z.string() }),
  z.object({ type: z.literal("ReplacePrefixMatch"), replacePrefixMatch: z.string() }),
]);
export type PathModifierSpec = z.output<typeof pathModifier>;

const filter = z.object({
  type: z.string(),
  requestHeaderModifier: headerModifier.optional(),
  responseHeaderModifier: headerModifier.optional(),
  requestRedirect: z
    .object({
      scheme: z.enum(["http", "https"]).optional(),
      hostname: preciseHostname.optional(),
      port: portNumber.optional(),
      path: pathModifier.optional(),
      statusCode: z.literal([301, 302, 303, 307, 308]).default(302),
    })
    .optional(),
  urlRewrite: z.object({ hostname: preciseHostname.optional(), path: pathModifier.optional() }).optional(),
  extensionRef: z.object({ kind: z.string(), name: z.string() }).optional(),
});
export type FilterSpec = z.output<typeof filter>;

const backendRef = z.object({
  ...referenceFields("", "Service"),
  port: portNumber.optional(),
  weight: z.int().min(0).max(1_000_000).default(1),
  filters: z.array(filter).default([]),
});
export type BackendRefSpec = z.output<typeof backendRef>;

const duration = z.string().regex(/^(?:\d{1,5}(?:h|ms|m|s)){1,4}$/, "Must be a duration such as 30s or 1m500ms");

const rule = z.object({
  matches: z.array(match).default([]),
  filters: z.array(filter).default([]),
  backendRefs: z.array(backendRef).max(1000).default([]),
  timeouts: z.object({ request: duration.optional(), backendRequest: duration.optional() }).optional(),
  retry: z.unknown().optional(),
  sessionPersistence: z.unknown().optional(),
});
export type RuleSpec = z.output<typeof rule>;

export const httpRouteSchema = z.object({
  spec: z.object({ hostnames: z.array(hostname).default([]), rules: z.array(rule).prefault([{}]) }),
});
