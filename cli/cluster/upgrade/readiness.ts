import { progressOf, unfinishedRoll } from "../../../core/common/deployments.ts";
import { type KubeObject, objectKey } from "../../../core/common/kube-object.ts";
import { MANIFEST_VERSION } from "../../../core/common/manifest-version.ts";
import { AGENT, SYSTEM_NAMESPACE } from "../../../core/common/names.ts";
import { CRON_JOBS, DEPLOYMENTS } from "../../../core/kube/builtin.ts";
import type { Connection } from "../../../core/kube/http.ts";
import { list } from "../../../core/kube/list.ts";
import { get } from "../../../core/kube/objects.ts";
import { ownedSelector } from "../../../core/snapshot/sources.ts";
import { trim } from "../../../core/snapshot/trim.ts";
import type { ClusterInfo } from "../../../functions/api/schemas.ts";
import { waitFor } from "../../install/wait.ts";
import { note } from "../../terminal/output.ts";
import type { AdminClient } from "../admin-client.ts";
import { nextPass } from "../passes.ts";

export interface Deadline {
  at: number;
  /** What it was at the start. */
  seconds: number;
}

const POLL_MS = 500;
/** The first may have begun before the upgrade, and a new right or kind takes a moment to reach every API server. */
const FAILED_PASSES = 3;

const leftOf = ({ at }: Deadline): number => at - Date.now();

export async function proxiesIn(admin: Connection, controllerName: string): Promise<KubeObject[]> {
  const { items } = await list(admin, DEPLOYMENTS, { labelSelector: ownedSelector(controllerName), keep: trim });
  return items.filter(({ metadata }) => !metadata.deletionTimestamp);
}

export function isDown(deployment: KubeObject): boolean {
  const { wanted, ready } = progressOf(deployment);
  return wanted > 0 && ready === 0;
}

function hasGivenUp(deployment: KubeObject): boolean {
  const progress = progressOf(deployment);
  return progress.isObserved && progress.hasGivenUp;
}

/** Waits until each of these Deployments runs only new pods, and all are ready. */
export async function awaitRolled(read: () => Promise<KubeObject[]>, deadline: Deadline): Promise<void> {
  let rolling: KubeObject[] = [];
  const look = async (): Promise<boolean> => {
    const before = rolling.length;
    rolling = (await read()).filter(unfinishedRoll);
    if (rolling.length > 0 && rolling.length !== before)
      note(`  waiting for Deployments to roll: ${rolling.length} left`);
    return rolling.length === 0 || rolling.some(hasGivenUp);
  };
  await waitFor(leftOf(deadline), look, POLL_MS);
  const stuck = rolling.find(hasGivenUp) ?? rolling[0];
  if (!stuck) return;
  const { namespace, name } = stuck.metadata;
  const when = hasGivenUp(stuck) ? "by its progress deadline" : `within ${deadline.seconds} s`;
  const others = rolling.length > 1 ? `, nor have ${rolling.length - 1} more` : "";
  throw new Error(
    `${objectKey(stuck)} has not rolled ${when} (it ${unfinishedRoll(stuck)})${others}; see why with: kubectl -n ${namespace} describe deployment ${name}`,
  );
}

/** Waits until no pod of an older agent runs, so that the next pass is the new one's. */
export async function awaitNewAgent(admin: Connection, deadline: Deadline): Promise<void> {
  const address = { namespace: SYSTEM_NAMESPACE, name: AGENT };
  await awaitRolled(async () => [(await get<KubeObject>(admin, DEPLOYMENTS, address)) ?? []].flat(), deadline);
  const jobs = async (): Promise<string[]> => {
    const cronJob = await get<{ status?: { active?: { name: string }[] } }>(admin, CRON_JOBS, address);
    return (cronJob?.status?.active ?? []).map(({ name }) => name);
  };
  const old = await jobs();
  if (await waitFor(leftOf(deadline), async () => !(await jobs()).some((name) => old.includes(name)), POLL_MS)) return;
  throw new Error(`the agent's Job ${old.join(", ")} has not ended within ${deadline.seconds} s`);
}

/** Waits for a successful pass that has seen the new version. */
export async function awaitUpgradedPass(api: AdminClient, name: string, deadline: Deadline): Promise<ClusterInfo> {
  for (let failures = 0; ; ) {
    const before = (await api.resync(name)).status.lastPass;
    const cluster = await nextPass(api, name, before, leftOf(deadline), POLL_MS);
    if (!cluster) throw new Error(`no pass ended within ${deadline.seconds} s; check the worker's or the agent's logs`);
    const { lastPass, lastError, versions } = cluster.status;
    if (lastPass?.succeeded && versions?.manifests === MANIFEST_VERSION) return cluster;
    if (++failures < FAILED_PASSES && leftOf(deadline) > 0) continue;
    throw new Error(
      lastPass?.succeeded
        ? `passes still find version ${versions?.manifests ?? "none"} of the manifests; does a GitOps tool put it back?`
        : `the pass failed: ${lastError?.message}`,
    );
  }
}
