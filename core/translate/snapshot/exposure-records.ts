import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { portNumber } from "../../common/name-formats.ts";
import { conditionsSchema } from "../values/schemas.ts";

// An Exposure's status is also where it keeps its host or port from one pass to the next.

const published = z.object({
  gateway: z.string().describe("The Gateway, as namespace/name."),
  host: z.string().optional().describe("For http and ws."),
  port: portNumber.optional().describe("For tcp and ssh."),
});

const remoteExposure = z.object({
  exposure: z.string().describe("The other Exposure, as cluster/namespace/name."),
  address: z.string().describe("The address of its Gateway."),
  host: z.string().optional().describe("Its host, which is sent as Host and SNI."),
  port: portNumber.describe("Its port."),
  tls: z.boolean().describe("Whether that port takes TLS."),
});

export const exposureStatusSchema = z
  .object({
    phase: z.enum(["Pending", "Ready", "Failed"]).describe("The Ready condition has the reason."),
    ready: z.boolean().describe("Whether the phase is Ready."),
    address: z.string().describe("Where to connect, as host:port. It is absent while nothing is served."),
    endpoint: z.string().describe("The address as a URL."),
    ingress: z
      .object({
        host: z.string().describe("The published host, or the Gateway's address for tcp and ssh."),
        url: z.string().describe("The published URL."),
        subscriber: z
          .enum(["Pending", "Loaded", "Closed", "Unreachable"])
          .describe("Whether the proxies have loaded it, have closed it, or cannot be asked."),
      })
      .partial()
      .describe("How it stands on the Gateway."),
    published: published.describe("The host or port that it holds, which stays while it is not served."),
    forwardsTo: remoteExposure.describe("What the other cluster offered, for an Exposure with exposureRef."),
    conditions: conditionsSchema.describe("HandlerRegistered, IngressProvider, IngressRegistered and Ready."),
  })
  .partial()
  .describe("Where the Service can be reached, or why it cannot.");

export type ExposureStatus = z.output<typeof exposureStatusSchema>;

const stored = exposureStatusSchema.shape;
const recordSchema = z.object({
  published: stored.published.catch(undefined),
  forwardsTo: stored.forwardsTo.catch(undefined),
  ingress: stored.ingress.catch(undefined),
});

/** What earlier passes wrote. A damaged field counts as absent, and whoever uses one checks it again. */
export const recordOf = memoize(
  ({ status }: KubeObject): Pick<ExposureStatus, "published" | "forwardsTo" | "ingress"> =>
    recordSchema.safeParse(status).data ?? {},
);
