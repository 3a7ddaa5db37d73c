import type { Counts } from "../store/pass-record.ts";
import type { Diagnostic } from "../translate/translation.ts";

export interface Change {
  object: string;
  outcome: "created" | "updated" | "deleted" | "status" | "nudged";
}

export interface Failure {
  object: string;
  message: string;
}

/** What a pass did to a cluster that it could read. */
export interface PassReport {
  changes: Change[];
  failures: Failure[];
  /** Referenced Secrets that are missing or unreadable. No ring tells when they appear. */
  waitingFor: string[];
  diagnostics: Diagnostic[];
  /** Nothing if it ended before its first translation. */
  counts: Counts | undefined;
}
