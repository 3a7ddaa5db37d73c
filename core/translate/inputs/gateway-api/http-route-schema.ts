import * as z from "zod";
import { portNumber } from "../../../common/name-formats.ts";
import { durationSchema, hostname, preciseHostname, referenceFields } from "../../values/schemas.ts";

export const valueMatch = z.object({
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

export const serviceRef = z.object({ ...referenceFields("", "Service"), port: portNumber.optional() });

const names = z.array(z.string()).max(64).default([]);
const cors = z.object({
  allowOrigins: names,
  allowMethods: names,
  allowHeaders: names,
  exposeHeaders: names,
  allowCredentials: z.boolean().default(false),
  maxAge: z.int().min(0).default(5),
});
const mirror = z.object({
  backendRef: serviceRef,
  percent: z.int().min(0).max(100).optional(),
  fraction: z.object({ numerator: z.int().min(0), denominator: z.int().min(1).default(100) }).optional(),
});
export type MirrorSpec = z.output<typeof mirror>;

export const filter = z.object({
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
  requestMirror: mirror.optional(),
  cors: cors.optional(),
  // Parsed on its own, so that a mistake in it closes its rule instead of removing the route.
  externalAuth: z.unknown().optional(),
  extensionRef: z.object({ kind: z.string(), name: z.string() }).optional(),
});
export type FilterSpec = z.output<typeof filter>;

const backendRef = serviceRef.extend({
  weight: z.int().min(0).max(1_000_000).default(1),
  filters: z.array(filter).default([]),
});
export type BackendRefSpec = z.output<typeof backendRef>;

const lifetimeType = z.enum(["Session", "Permanent"]).optional();
const session = z.object({
  type: z.enum(["Cookie", "Header"]).default("Cookie"),
  absoluteTimeout: durationSchema.optional(),
  cookie: z.object({ name: z.string().optional(), path: z.string().optional(), lifetimeType }).optional(),
  header: z.object({ name: z.string() }).optional(),
  // The fields of earlier releases.
  sessionName: z.string().optional(),
  idleTimeout: durationSchema.optional(),
  cookieConfig: z.object({ lifetimeType }).optional(),
});
export type SessionSpec = z.output<typeof session>;

/** What the rules of HTTPRoute and GRPCRoute have in common. */
export const commonRule = z.object({
  name: z.string().optional(),
  filters: z.array(filter).default([]),
  backendRefs: z.array(backendRef).max(1000).default([]),
  sessionPersistence: session.optional(),
});

const rule = commonRule.extend({
  matches: z.array(match).default([]),
  timeouts: z.object({ request: durationSchema.optional(), backendRequest: durationSchema.optional() }).optional(),
  retry: z
    .object({
      codes: z.array(z.int().min(400).max(599)).default([]),
      attempts: z.int().min(0).default(1),
      backoff: durationSchema.optional(),
    })
    .optional(),
});
export type RuleSpec = Omit<z.output<typeof rule>, "matches">;

export const httpRouteSchema = z.object({
  spec: z.object({ hostnames: z.array(hostname).default([]), rules: z.array(rule).prefault([{}]) }),
});
