import * as z from "zod";

/** A proxy pod answers a few read-only questions here, unless the port is left to Istio's sidecar. */
export const STATUS_PORT = 15021;
/** Every pod gives the same answers here. It is above the ports of listeners, and those that Linux picks as sources. */
export const PRIVATE_STATUS_PORT = 61021;
/** On a pod whose template leaves `STATUS_PORT` alone: the port to ask instead. */
export const STATUS_PORT_ANNOTATION = "wakegate.dev/status-port";
export const READY_PATH = "/ready";
export const REPORT_PATH = "/report";
/** Envoy's counts of requests and of 5xx answers, for each of its HTTP listeners. Older pods answer 404. */
export const REQUESTS_PATH = "/requests";
/** It answers only where the profile asks for metrics. */
export const METRICS_PATH = "/metrics";

/** The JSON body at `REPORT_PATH`. */
export const podReportSchema = z.object({
  /** The revision that Envoy has accepted, or "" before the first. */
  loaded: z.string(),
  /** The newest revision, if Envoy refused it. */
  rejected: z.object({ revision: z.string(), reason: z.string() }).optional(),
  /** It watches its Secret, and so needs no nudge. */
  watching: z.literal(true).optional(),
});
export type PodReport = z.infer<typeof podReportSchema>;

/** Istio puts this on each pod that it gives a sidecar. */
export const SIDECAR_ANNOTATION = "sidecar.istio.io/status";

/** What a proxy's pod said when it was last asked. */
export interface PodAnswer {
  readonly namespace: string;
  readonly name: string;
  /** The value of its `PROXY_LABEL`. */
  readonly proxy: string;
  /** The revision that it was asked about, which may be older than the proxy's. Absent until it has been asked. */
  readonly revision?: string | undefined;
  readonly outcome: "loaded" | "rejected" | "unreachable" | "pending";
  /** Envoy's, for a rejection. */
  readonly reason?: string | undefined;
  /** It is starting, stuck or restarting, so it may not serve what it once loaded. */
  readonly isUnready?: boolean;
}

/** How delivering a revision to a pod ended. */
export const loadResultSchema = z.object({
  revision: z.string(),
  outcome: z.enum(["loaded", "rejected", "unreachable"]),
  reason: z.string().optional(),
});

export type LoadResult = z.infer<typeof loadResultSchema>;
