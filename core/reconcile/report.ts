import { memoize } from "../common/collections.ts";
import { objectKey, refKey } from "../common/kube-object.ts";
import { isIngressClass } from "../common/placement.ts";
import type { Counts, PassRecord, Versions } from "../store/pass-record.ts";
import { NO_READY_POD, problemsIn, type Translated } from "../translate/index.ts";
import type { Diagnostic } from "../translate/model/translation.ts";
import type { LastApplied } from "./plan/last-applied.ts";

export interface Change {
  object: string;
  outcome: "created" | "updated" | "deleted" | "status" | "nudged";
}

export interface Failure {
  object: string;
  message: string;
}

/** A backend that has lost its last ready pod, or has one again. */
export interface ReadinessChange {
  object: string;
  isReady: boolean;
  message: string;
}

/** What a pass did to a cluster that it could read. */
export interface PassReport {
  changes: Change[];
  failures: Failure[];
  /** Referenced Secrets that are missing or unreadable. No ring tells when they appear. */
  waitingFor: string[];
  diagnostics: readonly Diagnostic[];
  /** Found when it last settled. */
  readiness?: readonly ReadinessChange[];
  /** Nothing if it ended before its first translation. */
  counts: Counts | undefined;
  versions?: Versions | undefined;
  /** What waits for newer manifests, a short sentence for each cause. Nothing if it ended before its first translation. */
  awaitsUpgrade?: string[] | undefined;
}

// The lock is billed by the kilobyte.
const LONGEST_MESSAGE = 400;

/** Once for a translation, since a pass reports several times and there may be thousands of statuses. */
const problemCountOf = memoize(({ rendering, translation }: Translated): number => {
  const statuses = new Map(translation.statuses.map(({ object, status }) => [refKey(object), status]));
  const problems = problemsIn(rendering.model, translation, (gateway) => statuses.get(objectKey(gateway)));
  return problems.filter(({ reason }) => reason !== NO_READY_POD).length;
});

export function countsOf(translated: Translated, { pods, backends }: LastApplied): Counts {
  const { rendering } = translated;
  const { gateways, routes, staticRoutes, ingresses } = rendering.model;
  return {
    gateways: gateways.filter(({ object }) => !isIngressClass(object)).length,
    routes: routes.length + staticRoutes.length,
    ingresses: ingresses.filter(({ ingressClass }) => ingressClass).length,
    proxies: rendering.proxies.length,
    // Only some passes check the backends' pods, so the others go by the last that did.
    problems: problemCountOf(translated) + (backends?.vacant.length ?? 0),
    rejections: [...pods.values()].filter(({ outcome }) => outcome === "rejected").length,
  };
}

function summarize({ failures: [first, ...others] }: PassReport): string | undefined {
  return first && `${first.object}${others.length > 0 ? ` and ${others.length} more` : ""}: ${first.message}`;
}

/** As many whole sentences as the lock has room for, and then how many are left out. */
function withinLength(sentences: readonly string[]): string[] {
  const kept = sentences.filter((_, at) => sentences.slice(0, at + 1).join("").length <= LONGEST_MESSAGE);
  return kept.length < sentences.length ? [...kept, `And ${sentences.length - kept.length} more.`] : kept;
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
    versions: report.versions,
    awaitsUpgrade: report.awaitsUpgrade && withinLength(report.awaitsUpgrade),
    ...(message === undefined ? { lastSuccessAt: at } : { lastError: { at, message } }),
  };
}

const RETRIES = 5;
const FIRST_DELAY_MS = 1_000;

export function needsRetry({ failures, waitingFor }: PassReport): boolean {
  return failures.length > 0 || waitingFor.length > 0;
}

/** The wait after `unsettled` passes in a row have left work undone. After the last retry it is up to the schedule. */
export function retryDelayMs(unsettled: number): number | undefined {
  return unsettled >= 1 && unsettled <= RETRIES ? FIRST_DELAY_MS * 2 ** (unsettled - 1) : undefined;
}
