import { SEE_AGENT_LOG } from "../../core/inspect/doctor/agent.ts";
import type { ClusterInfo } from "../../functions/api/schemas.ts";
import { waitFor } from "../install/wait.ts";
import { warn } from "../terminal/output.ts";
import { type AdminClient, Refusal } from "./admin-client.ts";

export const PASS_WAIT_MS = 60_000;
const WORKER_WAIT = { limitMs: PASS_WAIT_MS, intervalMs: undefined, see: "check the worker's logs" };
/** A CronJob's minute, the pull of its image, and a run that waits for new proxies. */
export const AGENT_WAIT = { limitMs: 300_000, intervalMs: 500, see: `see ${SEE_AGENT_LOG}` };

/** For a wait of minutes, which one failure of the functions must not end. */
export function tryGet(api: AdminClient, name: string): Promise<ClusterInfo | undefined> {
  return api.get(name).catch((error: unknown) => {
    if (error instanceof Refusal && error.isTransient) return undefined;
    throw error;
  });
}

/** The cluster once a later pass than `before` has ended, or nothing once the time is up. */
export function nextPass(
  api: AdminClient,
  name: string,
  before: ClusterInfo["status"]["lastPass"],
  limitMs: number,
  intervalMs: number | undefined,
): Promise<ClusterInfo | undefined> {
  const look = async (): Promise<ClusterInfo | undefined | false> => {
    const cluster = await tryGet(api, name);
    return cluster?.status.lastPass?.at !== before?.at && cluster;
  };
  return waitFor(limitMs, look, intervalMs);
}

/** Waits for a later pass than the one in `before`. If that fails, or none ends, the command exits with 1. */
export async function awaitPass(
  api: AdminClient,
  name: string,
  before: ClusterInfo["status"]["lastPass"],
): Promise<ClusterInfo> {
  const { limitMs, intervalMs, see } = (await api.get(name)).agent ? AGENT_WAIT : WORKER_WAIT;
  const after = await nextPass(api, name, before, limitMs, intervalMs);
  const cluster = after ?? (await api.get(name));
  const { lastPass, lastError, running } = cluster.status;
  if (!after && running) warn("the pass is still running, as it does while a cluster keeps changing");
  else if (!after || !lastPass?.succeeded) {
    warn(after ? `the pass failed: ${lastError?.message}` : `no pass ran within ${limitMs / 1000} s; ${see}`);
    process.exitCode = 1;
  }
  return cluster;
}
