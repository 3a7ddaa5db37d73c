import { digest } from "../../common/digest.ts";
import { iso } from "../../common/time.ts";
import type { Translated } from "../../translate/index.ts";
import type { Change, PassReport } from "../report.ts";
import type { Draft } from "./schema.ts";

/** How a pass ended, or settled. */
export interface Ending {
  report: PassReport;
  /** Nothing if it ended before its first translation. */
  translated: Translated | undefined;
  error?: string | undefined;
  isHandedOver?: boolean;
}

type Errors = Draft["errors"];

export const MOST_LISTED = 100;
const MOST_ERRORS = 20;
const LONGEST_MESSAGE = 400;

function errorsOf({ report, error }: Ending): Errors {
  return [...(error === undefined ? [] : [{ message: error }]), ...report.failures];
}

/** Lists run in parallel, so one outage shows under any of their paths. Messages also hold ports, times and ids. */
function kindOfError(message: string): string {
  const reason = message.replace(/^(.*?: )?[A-Z]+ \/\S*: /, "");
  return /^\d{3}\b/.exec(reason)?.[0] ?? reason.replace(/[\da-f]*\d[\da-f]*/g, "");
}

function signatureOf(errors: Errors): string {
  const kinds = errors.map(({ object = "", message }) => `${object} ${kindOfError(message)}`);
  return errors.length === 0 ? "" : digest(kinds.sort().join("\n"), 8);
}

function resultOf({ report, error, isHandedOver }: Ending): Draft["result"] {
  if (error !== undefined) return "failed";
  if (report.failures.length > 0) return "incomplete";
  return isHandedOver ? "handed-over" : "succeeded";
}

/** A digest of the pass's errors, or "" without any. `before` is that of the pass before. */
export function failureOf(ending: Ending, before: string): string {
  return ending.isHandedOver && !ending.translated ? before : signatureOf(errorsOf(ending));
}

/** Whether a pass deserves an entry: it wrote, failed in a new way, or saw a backend lose or regain its pods. */
export function isNews({ report }: Ending, writes: readonly Change[], failure: string, before: string): boolean {
  return writes.length > 0 || (failure !== "" && failure !== before) || (report.readiness?.length ?? 0) > 0;
}

/** A slow pod is nudged up to eight times, which would crowd the other writes out of the list. */
function withoutRepeatedNudges(writes: readonly Change[]): Change[] {
  const nudged = new Set<string>();
  return writes.filter(({ object, outcome }) => outcome !== "nudged" || (!nudged.has(object) && nudged.add(object)));
}

export function draftOf(
  ending: Ending,
  changes: readonly Change[],
  { trigger, startedAt, at }: { trigger: string; startedAt: number; at: number },
): Draft {
  const writes = withoutRepeatedNudges(changes);
  const errors = errorsOf(ending);
  const { readiness = [] } = ending.report;
  const clipped = <T extends { message: string }>(each: T): T => ({
    ...each,
    message: each.message.slice(0, LONGEST_MESSAGE),
  });
  return {
    at: iso(at),
    trigger,
    durationMs: at - startedAt,
    result: resultOf(ending),
    writes: writes.length,
    written: writes
      .toSorted((a, b) => Number(a.outcome === "status") - Number(b.outcome === "status"))
      .slice(0, MOST_LISTED),
    errorCount: errors.length,
    errors: errors.slice(0, MOST_ERRORS).map(clipped),
    ...(readiness.length > 0 && {
      backendCount: readiness.length,
      backends: readiness.slice(0, MOST_ERRORS).map(clipped),
    }),
  };
}
