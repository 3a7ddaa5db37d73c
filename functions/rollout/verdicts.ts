import type { Cluster, StoredOrder } from "../../core/store/clusters.ts";
import type { RevisionEntry } from "../../core/store/rollouts.ts";
import { riseIn } from "./error-share.ts";
import { hasObeyed, type Member } from "./members.ts";
import { type Course, orderFor } from "./orders.ts";
import type { ClusterState } from "./schemas.ts";

/** A cluster that takes no order for this long is unreachable. An agent has had two runs by then. */
export const ANSWER_MS = 180_000;
/** Pods come and go. A cluster that has passed is asked to be ready again only after this long. */
const BLIP_MS = 60_000;

export interface Verdict {
  state: ClusterState;
  reason?: string | undefined;
}

const seconds = (ms: number): number => Math.ceil(ms / 1000);

/** Time in which no worker ran says nothing of a cluster, so it does not count. */
export function watchedFor({ rollout, trial }: Course, since: number, now: number): number {
  return now - Math.max(since, trial ? rollout.watched.since : 0);
}

/** For a cluster that has not obeyed `order`. */
export function isUnreachable(course: Course, cluster: Cluster, order: StoredOrder, now: number): boolean {
  return watchedFor(course, Math.max(order.writtenAt, cluster.activeSince), now) > ANSWER_MS;
}

export function soakMsOf({ waveOf }: Course, trial: RevisionEntry, { cluster }: Member): number {
  return (trial.waves[waveOf.get(cluster.id) ?? 0]?.soakSeconds ?? 0) * 1000;
}

/** Each cluster soaks from its own first report with ready proxies, and passes by a ready report from after that. */
function judgeTrial(course: Course, trial: RevisionEntry, member: Member, now: number): Verdict {
  const { position, standing } = member;
  if (!standing || !position?.findings || position.holds?.id !== trial.id) {
    return { state: "failed", reason: position?.findings?.faults[0] ?? "It did not take the revision." };
  }
  const { findings, firstReadyAt = standing.at, lastReadyAt, waitingSince = standing.at } = position;
  const fault = findings.faults.join(" ") || riseIn(findings.requests ? [findings.requests] : []);
  if (fault) return { state: "failed", reason: fault };

  const timeoutMs = trial.timeoutSeconds * 1000;
  const waitedMs = standing.at - waitingSince;
  if (waitedMs >= timeoutMs) {
    return {
      state: "failed",
      reason: `Its proxies were not ready within ${trial.timeoutSeconds} s: ${findings.waitingFor}`,
    };
  }
  const soakMs = soakMsOf(course, trial, member);
  if (lastReadyAt !== undefined && lastReadyAt - firstReadyAt >= soakMs && waitedMs < BLIP_MS) {
    return { state: "passed", reason: findings.isUnused ? "The revision changes no proxy there." : undefined };
  }
  // One that falls silent with the revision may have been broken by it.
  const silenceMs = Math.max(timeoutMs, ANSWER_MS);
  if (watchedFor(course, standing.heardAt, now) > silenceMs) {
    return { state: "failed", reason: `It took the revision, and then did not report for ${seconds(silenceMs)} s.` };
  }
  if (findings.waitingFor !== undefined) return { state: "loading", reason: findings.waitingFor };
  return {
    state: "soaking",
    reason: `${seconds(firstReadyAt + soakMs - standing.at)} s were left at its last report.`,
  };
}

function judgeAtRest({ trial, stable, waveOf, isDue }: Course, { cluster, order, position }: Member): Verdict {
  if (trial && waveOf.has(cluster.id)) return { state: "queued" };
  const due = isDue(cluster.labels) ? stable?.id : undefined;
  if (position?.holds?.id === due) return { state: due ? "current" : order ? "removed" : "untouched" };
  return { state: "kept", reason: "It goes by an order that this table did not give, until an apply or a delete." };
}

/**
 * Paused and unreachable clusters hold nothing up and decide nothing. Their orders wait for them, and one that is
 * back before the rollout ends is judged like any other.
 */
export function judge(course: Course, member: Member, now: number): Verdict {
  const { cluster, order, position } = member;
  const isOrdered = orderFor(course, member, now) === order;
  const trial = isOrdered && order?.kind === "try" ? course.trial : undefined;
  // Pausing a cluster does not take back what it has found.
  const [fault] = (trial && position?.holds?.id === trial.id && position.findings?.faults) || [];
  if (fault && (cluster.paused || !hasObeyed(member))) return { state: "failed", reason: fault };
  if (isOrdered && hasObeyed(member) && !trial) {
    const verdict = judgeAtRest(course, member);
    return cluster.paused && verdict.state === "queued" ? { state: "paused" } : verdict;
  }
  if (cluster.paused) return { state: "paused" };
  if (!isOrdered || !order) return { state: "pending" };
  if (trial && hasObeyed(member)) return judgeTrial(course, trial, member, now);
  return isUnreachable(course, cluster, order, now)
    ? { state: "unreachable", reason: `It has not taken its order within ${seconds(ANSWER_MS)} s.` }
    : { state: "pending" };
}
