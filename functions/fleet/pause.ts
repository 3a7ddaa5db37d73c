import type { Cluster } from "../../core/store/clusters.ts";
import { isHeld, type Lock } from "../../core/store/lock.ts";

/** For the reply to reach the agent, which then ends its pass. */
const AGENT_STOP_MS = 1_000;

/** Whether the cluster is paused, and its agent has not called since. */
export function isAgentUntold({ paused, pausedAt = 0, agent }: Cluster, { toldOfPauseAt = 0 }: Lock): boolean {
  return paused && agent !== undefined && toldOfPauseAt < pausedAt;
}

/** Whether the cluster is paused, and a pass may still write to it. */
export function isPausing(cluster: Cluster, lock: Lock, now: number): boolean {
  const isAgentStopping = cluster.agent !== undefined && now < (lock.toldOfPauseAt ?? 0) + AGENT_STOP_MS;
  return cluster.paused && (isHeld(lock, now) || isAgentUntold(cluster, lock) || isAgentStopping);
}
