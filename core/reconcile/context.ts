import type { Connection } from "../kube/http.ts";
import type { TranslateSettings } from "../translate/settings.ts";

export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
  child(fields: Record<string, unknown>): Logger;
}

export interface Timing {
  /** A rung pass ends once nothing relevant has changed for this long. */
  quietMs: number;
  /** Changes that follow each other are gathered for this long. */
  batchMs: number;
  /** How often a lingering pass rereads referenced Secrets and ConfigMaps, which it may not watch. */
  rereadMs: number;
  /** The wait before a pod is annotated again. The kubelet refreshes a volume at most once a second. */
  nudgeMs: number;
  /** How long the lock lasts unless it is renewed. */
  lockMs: number;
}

export const DEFAULT_TIMING: Timing = { quietMs: 3_000, batchMs: 100, rereadMs: 1_000, nudgeMs: 1_200, lockMs: 15_000 };

/** What a pass works with. */
export interface PassContext {
  connection: Connection;
  settings: TranslateSettings;
  timing: Timing;
  logger: Logger;
  /** Wall-clock milliseconds, which unlike a monotonic clock go on while a function is frozen. */
  now(): number;
}
