import { anySignal } from "../../common/signals.ts";
import { describeError } from "../../kube/errors.ts";
import type { KeptViews } from "../../snapshot/kept-views.ts";
import { hasNewRings, isHeld, type Lock, readLock, ring } from "../../store/lock.ts";
import type { Table } from "../../store/table.ts";
import type { PassContext, Trigger } from "../context.ts";
import { Historian } from "../history/historian.ts";
import { HeldLock } from "../lock/held-lock.ts";
import { Recorder } from "../lock/recorder.ts";
import { type Basis, parseLastApplied } from "../plan/last-applied.ts";
import { needsRetry, outcomeOf, type PassReport, retryDelayMs } from "../report.ts";
import { Pass } from "./pass.ts";
import { findAtRest, isEndpointCheckDue, markOf } from "./rest.ts";

export interface PassRequest {
  table: Table;
  clusterId: string;
  trigger: Trigger;
  /** Once it aborts, the pass records its progress and hands over. */
  handOver?: AbortSignal | undefined;
  /** Called under the lock, before the first write to the cluster: the moment to abort `handOver` without any. */
  beforeWrites?: (() => Promise<void>) | undefined;
  /** Where a warm function keeps what its passes have read. */
  views?: KeptViews | undefined;
  /** Translates even if nothing has changed, so that the report has the diagnostics. */
  isThorough?: boolean;
}

export type PassResult =
  | { kind: "not-needed" }
  | { kind: "lock-held"; lock: Lock }
  | { kind: "finished"; report: PassReport; retryInMs: number | undefined }
  | { kind: "failed"; report: PassReport; error: string; retryInMs: number | undefined }
  /** It has rung, so that the next holder goes on. */
  | { kind: "handed-over" | "lock-lost"; report: PassReport };

function isNeeded(trigger: Trigger, lock: Lock): boolean {
  const holderDied = lock.holder !== undefined;
  return trigger === "schedule" || holderDied || hasNewRings(lock) || (trigger === "retry" && lock.unsettled > 0);
}

async function runHolding(outer: PassContext, request: PassRequest, lock: HeldLock): Promise<PassResult> {
  const { table, clusterId, trigger, handOver, views, isThorough } = request;
  const signal = anySignal(lock.signal, handOver);
  const connection = { ...outer.connection, signal, beforeWrite: (): void => lock.assertHeld() };
  const startedAt = outer.now();
  const recorder = new Recorder(table, lock);
  const historian = new Historian(outer, table, lock, trigger);
  const pass = new Pass({ ...outer, connection }, recorder.lastApplied);
  const record = (): Promise<void> => recorder.record(pass.basis());
  // A new change gets its own retries, however long the cluster has been failing.
  const unsettledIfFailing = (trigger === "ring" ? 0 : lock.before.unsettled) + 1;

  try {
    const stateLoaded = recorder.load();
    let rung = lock.wasRung;
    const loadBasis = (): Promise<Basis | undefined> => stateLoaded.then(() => recorder.lastApplied.basis);
    if (trigger === "schedule" && !rung && !isThorough) {
      const found = await findAtRest({ ...outer, connection }, lock, loadBasis);
      const isOver = found && (await lock.release(found.record));
      if (isOver) return { kind: "finished", report: found.report, retryInMs: undefined };
      // Only a ring makes the unlock fail.
      rung = found !== undefined;
    }

    // Only a pass that goes on to watch can rely on a replay. Any other lists all, which makes it the repair.
    const loading = pass.load(stateLoaded, { earlier: views?.take(clusterId), resumes: rung });
    await Promise.all([loading, request.beforeWrites?.()]);
    signal.throwIfAborted();
    for (; ; rung = true) {
      if (rung) await pass.heedRing();
      // Recording early lets the doorbell know the new dependencies while the watches still cover them.
      await pass.settle(record);
      const checkEndpoints = isEndpointCheckDue(outer, lock.before, startedAt) || pass.report().changes.length > 0;
      const hasChecked = await pass.warn({ checkEndpoints });
      await pass.tellFleet();
      const basis = pass.basis();
      const atRest = basis && pass.rest(basis);
      const rest = basis && atRest && markOf(outer, lock.holder.fence, basis, atRest);
      const checked = hasChecked && { endpointsCheckedAt: startedAt, readiness: pass.readiness() };
      await recorder.record(basis);
      const report = pass.report();
      const unsettled = needsRetry(report) ? unsettledIfFailing : 0;
      const outcome = outcomeOf(report, startedAt, outer.now());
      const history = await historian.record({ report, translated: pass.translated });
      if (await lock.release({ ...outcome, ...checked, unsettled, history, rest })) {
        await pass.close();
        views?.keep(clusterId, pass.keptView());
        return { kind: "finished", report, retryInMs: retryDelayMs(unsettled) };
      }
    }
  } catch (error) {
    await pass.close();
    const report = pass.report();
    if (lock.signal.aborted) {
      // A write of ours may have landed after the new holder's snapshot.
      await ring(table, clusterId, outer.now());
      return { kind: "lock-lost", report };
    }
    if (handOver?.aborted) {
      const told = pass.tellFleetAfterClose({ ...connection, signal: lock.signal });
      await Promise.all([record(), ring(table, clusterId, outer.now()), told]);
      // A cluster that is never quiet has only passes that end this way.
      const outcome = report.counts && outcomeOf(report, startedAt, outer.now());
      const history = await historian.record({ report, translated: pass.translated, isHandedOver: true });
      await lock.abandon({ ...outcome, unsettled: lock.before.unsettled, history });
      return { kind: "handed-over", report };
    }
    const message = describeError(error);
    const outcome = outcomeOf(report, startedAt, outer.now(), message);
    const history = await historian.record({ report, translated: pass.translated, error: message });
    await lock.abandon({ ...outcome, unsettled: unsettledIfFailing, history });
    return { kind: "failed", report, error: message, retryInMs: retryDelayMs(unsettledIfFailing) };
  } finally {
    lock.stopRenewing();
    await pass.close();
  }
}

/** One pass under the cluster's lock. It rejects only if the store does not answer. */
export async function reconcile(context: PassContext, request: PassRequest): Promise<PassResult> {
  const { table, clusterId, trigger } = request;
  for (;;) {
    const seen = await readLock(table, clusterId);
    if (isHeld(seen, context.now())) return { kind: "lock-held", lock: seen };
    if (!isNeeded(trigger, seen)) return { kind: "not-needed" };
    const lock = await HeldLock.acquire(table, clusterId, seen, context);
    if (lock) return runHolding(context, request, lock);
  }
}

/** One pass with neither lock nor stored state. Beside another pass it is safe, since every write is conditional. */
export async function reconcileWithoutStore(context: PassContext): Promise<PassReport> {
  const pass = new Pass(context, parseLastApplied(undefined));
  try {
    await pass.load();
    await pass.settle();
    await pass.warn({ checkEndpoints: true });
    await pass.tellFleet();
    return pass.report();
  } finally {
    await pass.close();
  }
}
