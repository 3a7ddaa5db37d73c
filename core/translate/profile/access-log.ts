import * as z from "zod";

/** Of both requests and TCP connections. */
export const CONNECTION_FIELDS = [
  ...["time", "gateway", "route", "client", "server_name", "backend", "upstream"],
  ...["bytes_received", "bytes_sent", "duration_ms", "flags"],
] as const;

export const REQUEST_FIELDS = [
  "method",
  "host",
  "path",
  "protocol",
  "status",
  "details",
  "user_agent",
  "request_id",
] as const;

/** Logged only when `fields` names them. */
const EXTRA_FIELDS = [
  ...["peer", "tls_version", "tls_cipher", "client_certificate", "attempts", "upstream_failure"],
  ...["upstream_duration_ms", "grpc_status", "trace_id"],
] as const;

const field = z.enum([...CONNECTION_FIELDS, ...REQUEST_FIELDS, ...EXTRA_FIELDS]);
export type LogField = z.output<typeof field>;

const CREDENTIAL =
  /auth(?!or)|authoriz|cookie|token|secret|passw|credential|session|signature|assertion|jwt|bearer|[cx]srf|api.?key|(^|[-_])key$|oidc|sec-websocket-protocol/i;

/** These repeat a URL, with its query string. */
export const HOLDS_URL = /referer|location$|ur[il]$|original-path$|^(link|refresh)$/i;

/** Headers whose values may be written down. */
export const recordedHeaders = z
  .array(
    z
      .string()
      .regex(/^[A-Za-z0-9][-\w]{0,127}$/, "Must be a header name of letters, digits, hyphens and underscores")
      .refine((name) => !CREDENTIAL.test(name), "A header with this name can hold a credential, so it is not recorded"),
  )
  .max(32);

export const NEEDS_QUERY = "A header that holds a URL, such as Referer or Location, needs includeQuery";

export function keepsQueryOut(includeQuery: boolean | undefined, headers: readonly string[]): boolean {
  return includeQuery === true || !headers.some((name) => HOLDS_URL.test(name));
}

const status = z.int().min(0).max(599);

const filter = z
  .strictObject({
    minStatus: status.describe("The lowest status. A request that got no answer has status 0."),
    maxStatus: status.describe("The highest status."),
    minDurationMs: z.int().min(0).max(86_400_000).describe("The shortest duration."),
    flagged: z
      .boolean()
      .describe("With true, what the proxy flagged: a timeout, a reset, no route, a refusal, or a client that left."),
    samplingPercent: z.number().min(0).max(100).describe("A share, drawn at random."),
    match: z.enum(["All", "Any"]).describe("Whether all of these conditions must hold, which is the default, or one."),
    exceptPaths: z
      .array(z.string().regex(/^\/[!-"$->@-~]{0,255}$/, "Must be a path without a query string"))
      .max(32)
      .describe("Exact paths that are never logged, such as that of a health check."),
  })
  .partial()
  .refine(({ minStatus = 0, maxStatus = 599 }) => minStatus <= maxStatus, "minStatus exceeds maxStatus")
  .describe("Which requests and connections are logged. By default all are.");

/** What two valid profiles come to always fits this. */
export const mergedAccessLogSchema = z
  .strictObject({
    enabled: z.boolean().describe("Whether requests and TCP connections are logged. The default is false."),
    includeQuery: z.boolean().describe("Whether paths keep their query string, which can hold secrets."),
    fields: z.array(field).min(1).max(64).describe("The fields of a line, in place of the default ones."),
    requestHeaders: recordedHeaders.describe("Request headers to add. Those that hold credentials are refused."),
    responseHeaders: recordedHeaders.describe("Response headers to add. Those that hold credentials are refused."),
    filter,
    ignoreOptOut: z
      .boolean()
      .describe("Whether an Ingress with enable-access-log: false is logged too. The default is false."),
  })
  .partial();

export const accessLogSchema = mergedAccessLogSchema
  .refine(
    ({ includeQuery, requestHeaders = [], responseHeaders = [] }) =>
      keepsQueryOut(includeQuery, [...requestHeaders, ...responseHeaders]),
    NEEDS_QUERY,
  )
  .describe("Access logs, as lines of JSON on standard output.");
