import type { Cluster, StoredOrder } from "../../core/store/clusters.ts";
import type { RevisionEntry, Rollout } from "../../core/store/rollouts.ts";
import type { Position, StoredStanding } from "../../core/store/standings.ts";

/** All that the state machine knows. */
export interface FleetState {
  clusters: readonly Cluster[];
  /** By the cluster's id. */
  standings: ReadonlyMap<string, StoredStanding>;
  rollouts: readonly Rollout[];
}

/** A registered cluster, as one policy sees it. One that is removed from the registry keeps what it holds. */
export interface Member {
  cluster: Cluster;
  order: StoredOrder | undefined;
  position: Position | undefined;
  standing: StoredStanding | undefined;
}

export function membersOf({ clusters, standings }: FleetState, name: string): Member[] {
  return clusters.map((cluster) => {
    const standing = standings.get(cluster.id);
    const order = cluster.orders && Object.hasOwn(cluster.orders, name) ? cluster.orders[name] : undefined;
    return { cluster, order, position: standing?.policies.find((position) => position.name === name), standing };
  });
}

export function hasObeyed({ order, position }: Member): boolean {
  return order === undefined || (position?.obeyed ?? 0) >= order.issuedAt;
}

/** Whether it has an order for the policy, or holds a revision of it. */
export function isInvolved({ order, position }: Member): boolean {
  return order !== undefined || position?.holds !== undefined;
}

export function onTrial({ phase, history }: Rollout): RevisionEntry | undefined {
  return phase === "progressing" ? history[0] : undefined;
}

export function stableOf({ history }: Rollout): RevisionEntry | undefined {
  return history.find(({ outcome }) => outcome === "complete");
}

/** The revision that a rollback takes back. */
export function inForce(rollout: Rollout): RevisionEntry | undefined {
  return onTrial(rollout) ?? stableOf(rollout);
}
