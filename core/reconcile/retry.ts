import type { PassReport } from "./report.ts";

const RETRIES = 5;
const FIRST_DELAY_MS = 1_000;

export function needsRetry({ failures, waitingFor }: PassReport): boolean {
  return failures.length > 0 || waitingFor.length > 0;
}

/** The wait after `unsettled` passes in a row have left work undone. After the last retry it is up to the schedule. */
export function retryDelayMs(unsettled: number): number | undefined {
  return unsettled >= 1 && unsettled <= RETRIES ? FIRST_DELAY_MS * 2 ** (unsettled - 1) : undefined;
}
