import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";
import { accessLogSchema, mergedAccessLogSchema } from "./access-log.ts";
import { tlsSchema } from "./tls.ts";
import { mergedTracingSchema, tracingSchema } from "./tracing.ts";

const seconds = z.int().min(0).max(86_400);
const addressOrRange = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);
const range = z
  .string()
  .max(49)
  .refine((text) => addressOrRange.safeParse(text).success, "Must be an IP address, or a range such as 10.0.0.0/8");

export const metricsSchema = z
  .strictObject({
    enabled: z.boolean().describe("Whether requests are counted by route, and /metrics answers on the status port."),
  })
  .describe("Metrics, for Prometheus.");

export const listenerOptionsSchema = z
  .strictObject({
    clientAddress: z
      .strictObject({
        proxyProtocol: z.boolean().describe("Requires a PROXY protocol header on every TCP connection."),
        proxyProtocolSources: z
          .array(range)
          .max(512)
          .describe("The addresses and ranges that may connect while proxyProtocol is on. By default all."),
        trustedHops: z.int().min(0).max(16).describe("How many proxies in front add to X-Forwarded-For."),
        header: z
          .string()
          .regex(/^[A-Za-z0-9-]{0,64}$/, "Must be a header's name, of letters, digits and hyphens")
          .refine((name) => name.toLowerCase() !== "x-forwarded-for", "Use trustedHops for X-Forwarded-For")
          .describe("The header that names the client, such as CF-Connecting-IP. An empty name lifts the class's."),
        requireHeader: z
          .boolean()
          .describe(
            "Whether a request gets 403 unless that header holds one address. By default the peer is then the client.",
          ),
        trustedSources: z
          .array(range)
          .max(512)
          .describe("The addresses and ranges of the peers that header and trustedHops believe. By default all."),
        addressOnly: z
          .boolean()
          .describe("Whether a trusted peer tells only the client's address, and not its scheme, host or port."),
        forwardingHeaders: z
          .enum(["Replace", "Append"])
          .describe(
            "Replace gives backends X-Real-IP and X-Forwarded-* from the proxy, and drops a client's own. Append adds to X-Forwarded-For and passes the rest on. The default is Replace for Ingresses, and Append for routes.",
          ),
      })
      .partial()
      .describe("How the client's address is learned behind a load balancer."),
    accessLog: accessLogSchema,
    metrics: metricsSchema,
    tracing: tracingSchema,
    http: z
      .strictObject({
        customMethods: z
          .boolean()
          .describe(
            "Whether HTTP/1 requests may have a method that Envoy does not know, such as BAN. The default is false.",
          ),
        mergeSlashes: z
          .boolean()
          .describe("Whether backends get repeated slashes merged, as rules always see them. The default is false."),
        upgrades: z
          .enum(["All", "WebSocket"])
          .describe("Which protocols a connection may switch to. Others get 403. The default is All."),
        underscoreHeaders: z
          .enum(["Allow", "Drop", "Reject"])
          .describe("What happens to a request header with an underscore in its name. The default is Allow."),
      })
      .partial()
      .describe("How HTTP requests are passed on."),
    http3: z
      .strictObject({
        enabled: z.boolean().describe("Whether each HTTPS port takes HTTP/3 too, over UDP. The default is false."),
      })
      .partial()
      .describe("HTTP/3 between clients and the proxy."),
    tls: tlsSchema,
    timeouts: z
      .strictObject({
        idleSeconds: seconds.describe(
          "How long an HTTP connection stays open without a request. The default is 75, or 620 behind trusted hops.",
        ),
        headersSeconds: seconds.describe("How long a client may take to send a request's headers. The default is 60."),
        uploadSeconds: seconds.describe("How long a request's body may stall. The default is 300."),
        downloadSeconds: seconds.describe("How long a client may leave a response unread. The default is 300."),
      })
      .partial()
      .describe("How long the proxy waits for a client. Zero means for ever."),
    limits: z
      .strictObject({
        connectionsPerListener: z
          .int()
          .min(1)
          .max(1_000_000)
          .describe("How many connections one listener may hold on each pod. The default is 40,000."),
        requestHeadersKiB: z
          .int()
          .min(1)
          .max(1024)
          .describe("How large a request's line and headers may be together. The default is 60."),
      })
      .partial()
      .describe("How much clients may take of a proxy."),
  })
  .partial();

/** What two profiles come to together, as a proxy records it. */
export const mergedOptionsSchema = listenerOptionsSchema.extend({
  accessLog: mergedAccessLogSchema.optional(),
  tracing: mergedTracingSchema.optional(),
});

export type ListenerOptions = DeepReadonly<z.output<typeof mergedOptionsSchema>>;

export const OPTION_GROUPS = listenerOptionsSchema.keyof().options;

/** The second's fields win, one by one. */
export function mergeOptions(wider: ListenerOptions, narrower: ListenerOptions): ListenerOptions {
  return Object.fromEntries(OPTION_GROUPS.map((group) => [group, { ...wider[group], ...narrower[group] }]));
}

/** With the defaults. */
export function timeoutsOf({
  timeouts,
  clientAddress,
}: ListenerOptions): Record<keyof NonNullable<ListenerOptions["timeouts"]>, number> {
  // A load balancer must be the one to close an idle connection, or it sends a request into one that is closing.
  // Google's wait longest, for 600 s.
  const { idleSeconds = trustsAHop({ clientAddress }) ? 620 : 75, ...rest } = timeouts ?? {};
  const { headersSeconds = 60, uploadSeconds = 300, downloadSeconds = 300 } = rest;
  return { idleSeconds, headersSeconds, uploadSeconds, downloadSeconds };
}

/** Whether something in front can end TLS, so that a client's scheme may not be its listener's. */
export function isBehindProxy({ clientAddress }: ListenerOptions): boolean {
  return trustsAHop({ clientAddress }) || Boolean(clientAddress?.proxyProtocol);
}

/** Whether a peer's headers can tell the client's address and scheme. */
export function trustsAHop({ clientAddress }: ListenerOptions): boolean {
  return Boolean(clientAddress?.trustedHops || clientAddress?.header);
}
