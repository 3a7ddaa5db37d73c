import type { TranslateSettings } from "../../core/common/settings.ts";
import type { Subject } from "../../core/inspect/subject/subject.ts";
import type { Fleet, Links, Logger, Trigger } from "../../core/reconcile/context.ts";
import type { Ending } from "../../core/reconcile/history/draft.ts";
import type { Memory } from "./memory.ts";

/** What `openUplink`, in client.ts, needs. */
export interface UplinkOptions {
  /** The admin API's address, and the PEM to trust if its certificate is not a public one. */
  url: string;
  ca?: string | undefined;
  /** The URL of an HTTP proxy to call through. */
  proxy?: string | undefined;
  token(): Promise<string>;
  /** From `clusterIdOf`. The token is refused in any other cluster. */
  clusterId: string;
  settings: TranslateSettings;
  /** For the pause, the other clusters' offers and the history that could not be sent. */
  memory: Memory;
  logger: Logger;
  now(): number;
}

/** What the fleet wants of the agent. While the fleet does not answer, it is what the fleet last said. */
export interface Briefing {
  /** Run no pass, and end a running one. Questions are still answered. */
  isPaused: boolean;
  /** Since the briefing before, a resync was asked for, or orders or offers have changed. Run a pass. */
  isRung: boolean;
  /** For an agent that stays: the most time between two passes, and the time until the next `poll`. */
  resyncMs: number;
  pollInMs: number;
}

/** A pass that has settled or failed. `report.changes` holds only the writes since the last one that was reported. */
export interface EndedPass extends Ending {
  trigger: Trigger;
  startedAt: number;
}

/**
 * An agent's way to its fleet. Nothing here rejects because the fleet is down, slow or refuses the token.
 *
 * An agent runs `checkIn`, and then its passes unless it is paused, with a `report` after each. Beside them, it runs
 * `poll` and `answerQuestions` in a loop.
 */
export interface Uplink {
  /** These two go into the pass's context. What the pass tells them is sent with the next `report`. */
  readonly fleet: Fleet;
  readonly links: Links;
  /** Before a pass. It brings the orders with it. */
  checkIn(): Promise<Briefing>;
  /** Between passes. It costs the fleet two reads. */
  poll(): Promise<Briefing>;
  /** After each pass, idle ones too, since a cluster that is silent turns stale. */
  report(pass: EndedPass): Promise<void>;
  /** Answers the questions that the calls above have brought. Without any, it makes no call. */
  answerQuestions(subject: Omit<Subject, "links">): Promise<void>;
}
