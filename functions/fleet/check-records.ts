import { OPTIONAL_KINDS } from "../../core/common/kinds.ts";
import { refOfKey } from "../../core/common/kube-object.ts";
import { iso } from "../../core/common/time.ts";
import { checksOf, listed, UPGRADE } from "../../core/inspect/doctor/checks.ts";
import type { Check } from "../../core/inspect/doctor/schema.ts";
import { RENEW_DOORBELL } from "../../core/inspect/doctor/webhook.ts";
import { readHistory } from "../../core/inspect/history/history.ts";
import type { Revision } from "../../core/reconcile/history/schema.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import { type Lock, readLock } from "../../core/store/lock.ts";
import type { Table } from "../../core/store/table.ts";
import { hasAgent } from "./agents.ts";
import { checkAgentRecords, checkAwaitedAgent } from "./check-agent.ts";
import { havePassesStopped, isDoorbellHeard } from "./health.ts";
import { isPausing } from "./pause.ts";

/** The objects of the last change that should have rung, if the schedule found it and nothing has rung since. */
function missedChanges(revisions: Revision[], heardAt: number): string[] {
  const rings = (object: string): boolean => OPTIONAL_KINDS.some(({ kind }) => kind === refOfKey(object).kind);
  const index = revisions.findIndex(({ causes }) => causes.some(({ object }) => rings(object)));
  const [found, before] = [revisions[index], revisions[index + 1]];
  // A failed pass may have taken the ring without seeing its change.
  if (found?.trigger !== "schedule" || before?.result !== "succeeded") return [];
  const isMissed = heardAt < Date.parse(before.at) - before.durationMs;
  return isMissed ? found.causes.map(({ object }) => object).filter(rings) : [];
}

function checkRings(cluster: Cluster, lock: Lock, revisions: Revision[]): Check {
  const { doorbellHash, resyncSeconds } = cluster;
  const { ok, warning } = checksOf("doorbell");
  const { heardAt } = lock;
  const fix = `The API server must reach the doorbell's address and trust its certificate. ${RENEW_DOORBELL}`;
  if (doorbellHash === undefined) {
    return warning(`The cluster has no doorbell, so a change can take ${resyncSeconds} s to show.`, RENEW_DOORBELL);
  }
  if (heardAt === undefined || !isDoorbellHeard(cluster, lock)) {
    return warning("The doorbell has not been heard since it was set.", `Change a route, and run this again. ${fix}`);
  }
  const missed = missedChanges(revisions, heardAt);
  if (missed.length === 0) return ok(`The doorbell was last heard at ${iso(heardAt)}.`);
  return warning(`The doorbell did not ring for the last change, to ${listed(missed)}.`, fix);
}

function checkLastPass(cluster: Cluster, lock: Lock, now: number): Check {
  const [{ name, paused }, { lastPass, lastError }] = [cluster, lock];
  const { ok, warning, failed } = checksOf("cluster");
  if (paused) {
    const state = isPausing(cluster, lock, now)
      ? "pausing, so changes are about to stop"
      : "paused, so no change reaches it";
    return warning(`The cluster is ${state}.`, `Run \`wakegate cluster resume ${name}\`.`);
  }
  if (!lastPass) return warning("No pass has ended yet.", `Run \`wakegate cluster resync ${name}\`.`);
  if (lastPass.succeeded) return ok(`The last pass succeeded at ${iso(lastPass.at)}.`);
  const fix = `Remove that cause, and run \`wakegate cluster resync ${name}\`. \`wakegate history\` shows when it began.`;
  return failed(`The last pass failed: ${lastError?.message}`, fix);
}

function checkSchedule(cluster: Cluster, lock: Lock, now: number): Check[] {
  const { ok, failed } = checksOf("queue");
  // A pass that fails has come through the queue too.
  if (havePassesStopped(cluster, lock, now)) {
    const since = iso(Math.max(cluster.activeSince, lock.lastPass?.at ?? 0));
    const fix = "Check that the schedule and the worker run, or `wakegate serve`, and read their logs.";
    return [failed(`No pass has ended since ${since}, though one is due every ${cluster.resyncSeconds} s.`, fix)];
  }
  return cluster.paused || !lock.lastPass ? [] : [ok("No resync is overdue.")];
}

/** What the table tells of a registered cluster. It rejects if the table cannot be read. */
export async function checkRecords(table: Table, cluster: Cluster, now: number): Promise<Check[]> {
  const [lock, { revisions }] = await Promise.all([readLock(table, cluster.id), readHistory(table, cluster.id)]);
  return [
    checksOf("store").ok(`The table answers, and has the cluster as ${cluster.name}.`),
    checkLastPass(cluster, lock, now),
    ...(lock.awaitsUpgrade ?? []).map((what) =>
      checksOf("cluster").warning(`Awaits the upgrade: ${what}`, `${UPGRADE}.`),
    ),
    ...(hasAgent(cluster)
      ? checkAgentRecords(cluster, lock, now)
      : [checkRings(cluster, lock, revisions), ...checkSchedule(cluster, lock, now), ...checkAwaitedAgent(cluster)]),
  ];
}
