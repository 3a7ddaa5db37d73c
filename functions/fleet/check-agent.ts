import { iso } from "../../core/common/time.ts";
import { SEE_AGENT_LOG } from "../../core/inspect/doctor/agent.ts";
import { checksOf } from "../../core/inspect/doctor/checks.ts";
import type { Check } from "../../core/inspect/doctor/schema.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import type { Lock } from "../../core/store/lock.ts";
import { type AgentCluster, isSilent } from "./agents.ts";
import { havePassesStopped } from "./health.ts";

export const MEND_AGENT = `Run \`wakegate doctor --kubeconfig FILE\`, and see ${SEE_AGENT_LOG}.`;

function checkCalls(cluster: AgentCluster, lock: Lock, now: number): Check {
  const { ok, warning, failed } = checksOf("cluster");
  const { calledAt } = lock;
  const isGone = isSilent(cluster, lock, now);
  if (calledAt === undefined) return (isGone ? failed : warning)("The agent has never called.", MEND_AGENT);
  if (isGone) return failed(`The agent has not called since ${iso(calledAt)}.`, MEND_AGENT);
  if (havePassesStopped(cluster, lock, now)) return failed("The agent calls, but reports no pass.", MEND_AGENT);
  return ok(`The agent last called at ${iso(calledAt)}.`);
}

/** What the table tells of an agent, in place of the checks of the doorbell, the schedule and the credential. */
export function checkAgentRecords(cluster: AgentCluster, lock: Lock, now: number): Check[] {
  const { ok, warning } = checksOf("certificates");
  const { tokenHashes, setAt } = cluster.agent;
  return [
    checkCalls(cluster, lock, now),
    checksOf("queue").ok("An agent needs no queue and no worker."),
    tokenHashes.length > 1
      ? warning(
          `The agent has not used its token of ${iso(setAt)}, so the one before is still good.`,
          "Run `wakegate cluster rotate NAME --kubeconfig FILE`.",
        )
      : ok("No credential of the cluster is stored, only the hash of the agent's token."),
  ];
}

export function checkAwaitedAgent({ nextAgent }: Cluster): Check[] {
  if (!nextAgent) return [];
  const message = `The agent that was set up at ${iso(nextAgent.setAt)} has not called, so workers still run the passes.`;
  return [checksOf("cluster").warning(message, MEND_AGENT)];
}
