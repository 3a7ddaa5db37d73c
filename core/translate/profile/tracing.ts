import * as z from "zod";
import type { DeepReadonly } from "../../common/collections.ts";
import { objectName, portNumber } from "../../common/name-formats.ts";
import { namespaceName } from "../../common/names.ts";
import { keepsQueryOut, NEEDS_QUERY, recordedHeaders } from "./access-log.ts";

const text = z.string().regex(/^[ -~]{1,256}$/, "Must be 1 to 256 printable ASCII characters");

const collector = z
  .strictObject({
    service: z
      .strictObject({
        // It becomes the host of the proxy's requests.
        name: objectName.regex(/^[-a-z0-9]+$/, "Must be a Service's name").describe("The Service's name."),
        namespace: namespaceName.optional().describe("By default the profile's. Another needs a ReferenceGrant."),
        port: portNumber.describe("Usually 4317 for gRPC, and 4318 for HTTP."),
      })
      .describe("A Service. A BackendTLSPolicy on it applies."),
    url: z
      .string()
      .max(512)
      .regex(/^https?:\/\/[-\w.:[\]]+(\/[-\w./~]*)?$/, "Must be an HTTP or HTTPS URL without credentials or a query")
      .describe("In place of a Service. A host outside the cluster needs the class's allowHostUpstreams."),
    caCertificateRef: z
      .strictObject({
        kind: z.enum(["ConfigMap", "Secret"]).optional().describe("The default is ConfigMap."),
        name: objectName.describe("Its name, in the profile's namespace."),
      })
      .describe("Holds ca.crt, the authorities for an HTTPS url. By default the system's are trusted."),
    protocol: z.enum(["GRPC", "HTTP"]).describe("How OTLP is carried. The default is GRPC."),
  })
  .partial()
  .refine(({ service, url }) => !service !== !url, "Set one of service and url")
  .refine(({ caCertificateRef, url }) => !caCertificateRef || url?.startsWith("https:"), {
    message: "caCertificateRef needs an HTTPS url",
  })
  .describe("Where spans go.");

const fields = z
  .strictObject({
    enabled: z.boolean().describe("With false, nothing is traced. By default requests are once there is a collector."),
    collector,
    samplingPercent: z.number().min(0).max(100).describe("The share of requests that is traced. The default is 100."),
    trustClientSampling: z
      .boolean()
      .describe("Whether a request's traceparent header decides if it is traced. The default is false."),
    serviceName: text.describe("The spans' service.name. The default is NAME.NAMESPACE of the Gateway."),
    attributes: z
      .record(z.string().regex(/^[A-Za-z][-\w./]{0,127}$/, "Must be an attribute's name"), text)
      .refine((all) => Object.keys(all).length <= 32, "At most 32 attributes")
      .describe("Fixed attributes of each span."),
    requestHeaders: recordedHeaders.describe(
      "Headers that become attributes, as http.request.header.NAME. Those that hold credentials are refused.",
    ),
    includeQuery: z.boolean().describe("Whether URLs keep their query string, which can hold secrets."),
  })
  .partial();

export const tracingSchema = fields
  .refine(({ includeQuery, requestHeaders = [] }) => keepsQueryOut(includeQuery, requestHeaders), NEEDS_QUERY)
  .describe("OpenTelemetry traces of HTTP requests.");

/** Once profiles are merged, `declaredIn` tells in which namespace the collector's references start. */
export const mergedTracingSchema = fields.extend({ declaredIn: z.string().optional() });

export type Tracing = DeepReadonly<z.output<typeof mergedTracingSchema>>;

/** For the profile in `namespace`. */
export function withCollectorOrigin<T extends { tracing?: Tracing | undefined }>(profile: T, namespace: string): T {
  return profile.tracing?.collector ? { ...profile, tracing: { ...profile.tracing, declaredIn: namespace } } : profile;
}

export function isTraced(tracing: Tracing | undefined): tracing is Tracing & Required<Pick<Tracing, "collector">> {
  return tracing?.collector !== undefined && tracing.enabled !== false;
}
