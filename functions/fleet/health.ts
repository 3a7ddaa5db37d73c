import type { Cluster } from "../../core/store/clusters.ts";
import type { Lock } from "../../core/store/lock.ts";
import { isSilent, resyncSecondsOf } from "./agents.ts";

export const HEALTHS = ["healthy", "pending", "failing", "stale", "paused"] as const;
export type Health = (typeof HEALTHS)[number];

const MISSED_RESYNCS = 3;
// The schedule works up to two minutes ahead, and a busy pass has no result until it ends.
const GRACE_MS = 180_000;

/** Whether the cluster has gone without a successful pass for much longer than its period, or its agent is silent. */
export function isOverdue(cluster: Cluster, lock: Lock, now: number): boolean {
  const since = Math.max(cluster.activeSince, lock.lastSuccessAt ?? 0);
  const isLate = now - since > MISSED_RESYNCS * resyncSecondsOf(cluster) * 1000 + GRACE_MS;
  return !cluster.paused && (isLate || isSilent(cluster, lock, now));
}

/** Like `isOverdue`, but a pass that has failed counts too. */
export function havePassesStopped(cluster: Cluster, lock: Lock, now: number): boolean {
  return isOverdue(cluster, { ...lock, lastSuccessAt: lock.lastPass?.at }, now);
}

export function isDoorbellHeard({ doorbellHash, doorbellSetAt }: Cluster, { heardAt }: Lock): boolean {
  return doorbellHash !== undefined && heardAt !== undefined && heardAt >= doorbellSetAt;
}

export function healthOf(cluster: Cluster, lock: Lock, now: number): Health {
  if (cluster.paused) return "paused";
  // How its last pass ended is no longer news.
  if (isSilent(cluster, lock, now)) return "stale";
  if (lock.lastPass && !lock.lastPass.succeeded) return "failing";
  if (isOverdue(cluster, lock, now)) return "stale";
  return lock.lastPass ? "healthy" : "pending";
}
