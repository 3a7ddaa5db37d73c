import * as z from "zod";
import { portNumber } from "../../../common/name-formats.ts";
import { conditionsSchema, durationSchema } from "../../values/schemas.ts";

const names = z.array(z.string()).max(64).default([]);

const tls = z.object({
  serverName: z.string().optional().describe("Sent as SNI, and what the certificate must cover. By default the host."),
  caCertificateRef: z
    .object({
      kind: z.enum(["ConfigMap", "Secret"]).default("ConfigMap").describe("The kind of object."),
      name: z.string().describe("Its name, in the route's namespace."),
    })
    .optional()
    .describe("An object whose ca.crt is trusted in place of the system's roots."),
});

const upstream = z.object({
  service: z
    .object({
      name: z.string().describe("The Service's name."),
      namespace: z.string().optional().describe("By default the route's. Another needs a ReferenceGrant."),
      port: portNumber.describe("One of the Service's ports."),
    })
    .optional()
    .describe("A Service. It excludes host."),
  host: z.string().optional().describe("A DNS name or an IP address. The class's profile must set allowHostUpstreams."),
  port: portNumber.optional().describe("The host's port. The default is 80, or 443 with tls."),
  tls: tls.optional().describe("Encrypts connections to the host, and verifies its certificate."),
  preserveHost: z
    .boolean()
    .optional()
    .describe("Sends the client's Host to a host or an ExternalName Service, in place of its own name."),
});

const redirect = z.object({
  scheme: z.enum(["http", "https"]).optional().describe("By default the request's."),
  hostname: z.string().optional().describe("By default the request's."),
  port: portNumber.optional().describe("By default the scheme's if that is set, or else the listener's."),
  path: z.string().optional().describe("Replaces the whole path. By default the request's stays."),
  statusCode: z.int().default(302).describe("301, 302, 303, 307 or 308."),
});

const cors = z.object({
  allowOrigins: names.describe("Such as https://shop.example, https://*.shop.example or *."),
  allowMethods: names.describe("The methods that a page may use, or *."),
  allowHeaders: names.describe("The request headers that a page may set, or *."),
  exposeHeaders: names.describe("The response headers that a page may read, or *."),
  allowCredentials: z.boolean().default(false).describe("Whether a page may send cookies."),
  maxAge: z.int().min(0).default(5).describe("For how many seconds a browser may keep a preflight's answer."),
});

const timeouts = z.object({
  request: durationSchema.optional().describe("For the whole request, with its retries. By default there is none."),
  backendRequest: durationSchema.optional().describe("For each try. By default there is none."),
});

const retries = z.object({
  attempts: z.int().min(0).max(100).default(1).describe("How many tries may follow the first."),
  codes: z.array(z.int().min(400).max(599)).default([]).describe("Statuses to retry, besides failed connections."),
  backoff: durationSchema.optional().describe("The wait before the first retry."),
});

/** Names are plain strings, so that a mistake in one is explained in the status. */
export const staticRouteSpecSchema = z
  .object({
    fleet: z
      .object({
        name: z.string().optional().describe("The Gateway's name."),
        namespace: z.string().optional().describe("By default the route's."),
      })
      .optional()
      .describe("The Gateway that serves the route. Its listeners' allowedRoutes.namespaces apply."),
    hosts: z.array(z.string()).max(256).default([]).describe('Host names, each of which may start with "*.".'),
    upstream: upstream.optional().describe("Where requests go. It excludes redirect."),
    redirect: redirect.optional().describe("Answers every request with a redirect. It excludes upstream."),
    cors: cors.optional().describe("Answers preflights and adds CORS headers."),
    timeouts: timeouts.optional().describe("Limits on the time that the upstream may take."),
    retries: retries.optional().describe("Repeats requests that fail."),
    websocket: z.boolean().optional().describe("Whether WebSocket upgrades pass. The default is true."),
  })
  .describe("Sends hosts to one upstream, or redirects them.");
export type StaticRouteSpec = z.output<typeof staticRouteSpecSchema>;

export const staticRouteStatusSchema = z
  .object({ conditions: conditionsSchema.optional().describe("Accepted and ResolvedRefs.") })
  .describe("Whether the route is served.");
