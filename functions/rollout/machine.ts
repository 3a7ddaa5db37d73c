import type { Cluster, StoredOrder } from "../../core/store/clusters.ts";
import type { Rollout } from "../../core/store/rollouts.ts";
import { advance } from "./advance.ts";
import { type FleetState, hasObeyed, isInvolved, type Member, membersOf } from "./members.ts";
import { type Course, courseOf, orderFor } from "./orders.ts";
import { aheadOf } from "./stamps.ts";
import { isUnreachable, judge, soakMsOf } from "./verdicts.ts";

/** A cluster on trial is asked for a report at least this often, however rare its resyncs are. */
const REPORT_MS = 40_000;

/** What one step writes, in this order. All of it follows from the table alone, so the next step finishes a broken one. */
export interface Step {
  rollouts: Rollout[];
  orders: { cluster: Cluster; orders: Cluster["orders"] }[];
  /** The ids of the clusters that need a pass. */
  wake: Set<string>;
  /** Deleted policies that no cluster holds any longer. */
  gone: Rollout[];
  /** A revision is on trial in some cluster, or about to be, so time alone can call for another step. */
  isWatching: boolean;
}

function needsPass(course: Course, member: Member, now: number): boolean {
  const { cluster, order, position, standing } = member;
  if (cluster.paused || !order) return false;
  // The step that wrote its order may have died before it rang.
  if (!hasObeyed(member)) return !isUnreachable(course, cluster, order, now);
  if (order.kind !== "try" || !course.trial || !standing) return false;
  const { state } = judge(course, member, now);
  const hasSoaked = now - (position?.firstReadyAt ?? now) >= soakMsOf(course, course.trial, member);
  return state === "loading" || (state === "soaking" && hasSoaked) || now - standing.heardAt >= REPORT_MS;
}

/** The state machine. It reads no clock and no table. */
export function stepOf(fleet: FleetState, now: number): Step {
  const step: Step = { rollouts: [], orders: [], wake: new Set(), gone: [], isWatching: false };
  const wanted = new Map(fleet.clusters.map(({ id }) => [id, new Map<string, StoredOrder>()]));
  for (const stored of fleet.rollouts) {
    const members = membersOf(fleet, stored.name);
    // A table that is behind its clusters orders nothing, until someone applies or deletes the policy.
    const isStale = aheadOf(stored, members, now).length > 0;
    const rollout = isStale ? stored : advance(stored, members, now);
    if (rollout !== stored) step.rollouts.push(rollout);
    const course = courseOf(rollout, members);
    if (!isStale && course.trial && course.waveOf.size > 0) step.isWatching = true;
    for (const member of members) {
      const order = isStale ? member.order : orderFor(course, member, now);
      if (order) wanted.get(member.cluster.id)?.set(rollout.name, order);
      if (!isStale && needsPass(course, { ...member, order }, now)) step.wake.add(member.cluster.id);
    }
    if (rollout.phase === "deleting" && !members.some(isInvolved)) step.gone.push(rollout);
  }
  // An order of a policy that the table does not know is dropped, which leaves the cluster as it is.
  for (const cluster of fleet.clusters) {
    const orders = wanted.get(cluster.id) ?? new Map<string, StoredOrder>();
    const had = Object.entries(cluster.orders ?? {});
    if (had.length === orders.size && had.every(([name, order]) => orders.get(name) === order)) continue;
    step.orders.push({ cluster, orders: orders.size > 0 ? Object.fromEntries(orders) : undefined });
  }
  return step;
}
