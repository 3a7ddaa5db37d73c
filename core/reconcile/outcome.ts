import type { Counts, PassRecord } from "../store/pass-record.ts";
import type { Translation } from "../translate/translation.ts";
import type { LastApplied } from "./plan/last-applied.ts";
import type { PassReport } from "./report.ts";

// The lock is billed by the kilobyte.
const LONGEST_MESSAGE = 400;

export function countsOf({ statuses, diagnostics }: Translation, { pods }: LastApplied): Counts {
  const kinds = statuses.map(({ object }) => object.kind);
  return {
    gateways: kinds.filter((kind) => kind === "Gateway").length,
    routes: kinds.filter((kind) => kind.endsWith("Route")).length,
    // Only some passes check the endpoints of Services, so counting those warnings would make the figure flap.
    problems: diagnostics.filter(({ reason }) => reason !== "NoReadyEndpoints").length,
    rejections: [...pods.values()].filter(({ outcome }) => outcome === "rejected").length,
  };
}

function summarize({ failures: [first, ...others] }: PassReport): string | undefined {
  return first && `${first.object}${others.length > 0 ? ` and ${others.length} more` : ""}: ${first.message}`;
}

/** What the cluster's status should say of a pass. `error` is what ended it early. */
export function outcomeOf(
  report: PassReport,
  startedAt: number,
  at: number,
  error?: string,
): Omit<PassRecord, "unsettled"> {
  const message = (error ?? summarize(report))?.slice(0, LONGEST_MESSAGE);
  return {
    lastPass: { at, durationMs: at - startedAt, writes: report.changes.length, succeeded: message === undefined },
    counts: report.counts,
    ...(message === undefined ? { lastSuccessAt: at } : { lastError: { at, message } }),
  };
}
