import * as z from "zod";

/** Every proxy pod answers a few read-only questions here. */
export const STATUS_PORT = 15021;
export const READY_PATH = "/ready";
export const REPORT_PATH = "/report";
/** It answers only where the profile asks for metrics. */
export const METRICS_PATH = "/metrics";

/** The JSON body at `REPORT_PATH`. */
export const podReportSchema = z.object({
  /** The revision that Envoy has accepted, or "" before the first. */
  loaded: z.string(),
  /** The newest revision, if Envoy refused it. */
  rejected: z.object({ revision: z.string(), reason: z.string() }).optional(),
});
export type PodReport = z.infer<typeof podReportSchema>;
