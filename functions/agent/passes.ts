import { describeError } from "../../core/kube/errors.ts";
import { sleep } from "../../core/kube/sleep.ts";
import type { PassContext, Trigger } from "../../core/reconcile/context.ts";
import { Pass } from "../../core/reconcile/pass/pass.ts";
import { isEqual } from "../../core/reconcile/plan/compare.ts";
import type { LastApplied } from "../../core/reconcile/plan/last-applied.ts";
import { needsRetry } from "../../core/reconcile/report.ts";
import type { Briefing, EndedPass } from "./uplink.ts";

/** What the CronJob and the agent that stays do differently. */
export interface Habits {
  /** When the EndpointSlices were last read, for all that is known at the start. */
  endpointsCheckedAt: number;
  /** Hears of each pass that has settled or failed. */
  note(ended: EndedPass): void;
  /**
   * When the next pass is due, or nothing to end here. `unsettled` passes in a row have left work undone, and `pass`
   * is absent if the last one failed.
   */
  nextPassAt(after: { pass?: Pass; unsettled: number; resyncMs: number; startedAt: number }): number | undefined;
  waitsWhilePaused: boolean;
}

export type Instructions = Pick<Briefing, "isPaused" | "isRung" | "resyncMs">;

/** A cluster that is never quiet still gets its Events, its saved state and its reports. */
const LONGEST_WORK_MS = 60_000;
/** A pass keeps a little for each write and each deleted object, so a fresh one is also what bounds the memory. */
export const LONGEST_RESYNC_MS = 300_000;

/** Runs one pass after another, and watches the cluster between them. It needs no lock, since it is the only one. */
export class Passes {
  readonly #context: PassContext;
  readonly #lastApplied: LastApplied;
  readonly #habits: Habits;
  readonly #onEnded: (ended: EndedPass) => Promise<void>;
  #instructions: Instructions;
  /** Ends the current pass or wait. */
  #interrupt = new AbortController();
  #isWorking = false;
  #isRung = false;
  #unsettled = 0;
  #endpointsCheckedAt: number;
  #turnedAt: number;

  constructor(
    context: PassContext,
    parts: { lastApplied: LastApplied; habits: Habits; first: Instructions; onEnded(ended: EndedPass): Promise<void> },
  ) {
    this.#context = context;
    this.#lastApplied = parts.lastApplied;
    this.#habits = parts.habits;
    this.#onEnded = parts.onEnded;
    this.#instructions = parts.first;
    this.#endpointsCheckedAt = parts.habits.endpointsCheckedAt;
    this.#turnedAt = context.now();
  }

  /** When it last began a pass or a wait. */
  get turnedAt(): number {
    return this.#turnedAt;
  }

  heed(instructions: Instructions): void {
    const isToggled = instructions.isPaused !== this.#instructions.isPaused;
    if (isToggled)
      this.#context.logger.info({}, instructions.isPaused ? "paused by the fleet" : "resumed by the fleet");
    this.#instructions = instructions;
    this.#isRung ||= instructions.isRung || isToggled;
    if (isToggled || (this.#isRung && !this.#isWorking)) this.#interrupt.abort();
  }

  async run(stop: AbortSignal): Promise<void> {
    const onStop = (): void => this.#interrupt.abort();
    stop.addEventListener("abort", onStop);
    for (let goesOn = true; goesOn && !stop.aborted; ) {
      const trigger = this.#isRung ? "ring" : this.#unsettled > 0 ? "retry" : "schedule";
      this.#interrupt = new AbortController();
      this.#turnedAt = this.#context.now();
      this.#isRung = false;
      if (!this.#instructions.isPaused) goesOn = await this.#runPass(trigger);
      else if (this.#habits.waitsWhilePaused) await this.#rest(LONGEST_RESYNC_MS);
      else goesOn = false;
    }
    stop.removeEventListener("abort", onStop);
  }

  /** Returns whether another is to follow. */
  async #runPass(trigger: Trigger): Promise<boolean> {
    const { now, connection } = this.#context;
    const { signal } = this.#interrupt;
    const pass = new Pass({ ...this.#context, connection: { ...connection, signal } }, this.#lastApplied);
    const span = { trigger, startedAt: now(), firstWrite: 0 };
    try {
      this.#isWorking = true;
      await pass.load();
      return await this.#attend(pass, span);
    } catch (error) {
      await pass.close();
      if (signal.aborted && this.#isWorking) await pass.tellFleetAfterClose(connection);
      if (!signal.aborted) await this.#end(pass, span, { error: describeError(error) });
      else if (this.#isWorking && pass.translated) await this.#end(pass, span, { isHandedOver: true });
      this.#isWorking = false;
      if (signal.aborted) return true;
      const nextAt = this.#nextPassAt(undefined);
      if (nextAt !== undefined) await this.#rest(nextAt - now());
      return nextAt !== undefined;
    } finally {
      await pass.close();
    }
  }

  /** Settles the pass, and again after each change that it sees, until a fresh one is due. */
  async #attend(pass: Pass, span: Span): Promise<boolean> {
    const { now } = this.#context;
    let nextAt = Number.POSITIVE_INFINITY;
    for (let isFirst = true; ; isFirst = false) {
      const { failures, waitingFor } = pass.report();
      const hasAllEndpoints = await this.#work(pass, span);
      const report = pass.report();
      const hasWritten = report.changes.length > span.firstWrite;
      const isNews =
        isFirst ||
        hasWritten ||
        hasAllEndpoints ||
        !isEqual([failures, waitingFor], [report.failures, report.waitingFor]);
      if (isNews) await this.#end(pass, span, {});
      this.#isWorking = false;
      const dueAt = this.#nextPassAt(pass);
      if (dueAt === undefined) return this.#isRung;
      // Changes that need no write do not put off a retry.
      nextAt = Math.min(nextAt, dueAt);
      // To go on watching every EndpointSlice would cost a translation for each pod of any backend.
      if (hasAllEndpoints || this.#isRung || !(await pass.awaitChange(nextAt - now()))) return true;
      this.#isWorking = true;
      Object.assign(span, { trigger: "ring", startedAt: now() });
    }
  }

  /** Returns whether it has read all EndpointSlices. */
  async #work(pass: Pass, { firstWrite }: Span): Promise<boolean> {
    const { now, timing } = this.#context;
    const interrupt = this.#interrupt;
    const overdue = setTimeout(() => interrupt.abort(), LONGEST_WORK_MS);
    try {
      await pass.settle();
      const hasWritten = pass.report().changes.length > firstWrite;
      // Changes come in bursts, and the cluster answers a write with changes of its own.
      if (hasWritten) await pass.heedRing().then(() => pass.settle());
      const checkEndpoints = hasWritten || now() - this.#endpointsCheckedAt >= timing.endpointCheckMs;
      const hasChecked = await pass.warn({ checkEndpoints });
      await pass.tellFleet();
      if (hasChecked) this.#endpointsCheckedAt = now();
      return hasChecked;
    } finally {
      clearTimeout(overdue);
    }
  }

  async #end(pass: Pass, span: Span, how: Pick<EndedPass, "error" | "isHandedOver">): Promise<void> {
    const whole = pass.report();
    const report = { ...whole, changes: whole.changes.slice(span.firstWrite) };
    const ended = { ...how, trigger: span.trigger, startedAt: span.startedAt, report, translated: pass.translated };
    span.firstWrite = whole.changes.length;
    // A new change gets its own retries, however long the cluster has been failing.
    const earlier = span.trigger === "ring" && !how.error ? 0 : this.#unsettled;
    this.#unsettled = how.error !== undefined || needsRetry(report) ? earlier + 1 : 0;
    this.#habits.note(ended);
    await this.#onEnded(ended);
  }

  #nextPassAt(pass: Pass | undefined): number | undefined {
    const resyncMs = Math.min(this.#instructions.resyncMs, LONGEST_RESYNC_MS);
    return this.#habits.nextPassAt({ pass, unsettled: this.#unsettled, resyncMs, startedAt: this.#turnedAt });
  }

  async #rest(ms: number): Promise<void> {
    if (!this.#isRung) await sleep(Math.max(ms, 0), this.#interrupt.signal).catch(() => undefined);
  }
}

/** What the next report covers. */
interface Span {
  trigger: Trigger;
  startedAt: number;
  firstWrite: number;
}
