import { describeError } from "../../core/kube/errors.ts";
import type { ClusterInfo } from "../../functions/api/schemas.ts";
import { type Removal, uninstall } from "../install/uninstall.ts";
import { waitFor } from "../install/wait.ts";
import { connectTo, type KubeconfigOptions } from "../options/connect.ts";
import { note } from "../terminal/output.ts";
import type { AdminClient } from "./admin-client.ts";
import { PASS_WAIT_MS } from "./passes.ts";

// A worker that read the registry just before the pause may not have taken the lock yet.
const IDLE_MS = 1_000;

const ACCESS_LEFT: Record<ClusterInfo["credentials"], string[]> = {
  token: ["the token, which is valid until its Secret in wakegate-system is deleted"],
  certificate: ["the client certificate's rights, until the ClusterRoleBinding wakegate is deleted"],
  eks: ["the worker's EKS access entry, and the Role wakegate-system/wakegate-eks"],
  none: [],
};

/** What stays in a cluster that is only forgotten. */
export function leftBehind({ credentials, status, agent, paused }: ClusterInfo): string[] {
  const { gateways = "unknown", ingresses = "unknown" } = status.counts ?? {};
  const proxies = `the proxies (Gateways: ${gateways}, Ingresses: ${ingresses})`;
  return [
    agent
      ? `${proxies} and the agent, whose token is now refused and which ${paused ? "stays paused" : "goes on by itself"}`
      : `${proxies}, which keep serving their last configuration and get no more changes`,
    ...(status.doorbell === "none" ? [] : ["the webhook wakegate-doorbell, whose calls are now ignored"]),
    ...ACCESS_LEFT[credentials],
    "the namespace wakegate-system, the service account with its role and write policy, and the class",
  ];
}

async function awaitIdle(api: AdminClient, name: string): Promise<void> {
  let busyAt = Date.now();
  const isIdle = await waitFor(PASS_WAIT_MS, async () => {
    if ((await api.get(name)).status.running) busyAt = Date.now();
    return Date.now() - busyAt >= IDLE_MS;
  });
  if (!isIdle) throw new Error(`a pass is still running after ${PASS_WAIT_MS / 1000} s`);
}

/** The cluster is forgotten last, so that an uninstall that fails can be run again. */
export async function uninstallCluster(
  api: AdminClient,
  cluster: ClusterInfo,
  flags: Partial<KubeconfigOptions>,
): Promise<Removal[]> {
  const { name } = cluster;
  const { connection } = await connectTo(cluster, flags);
  const { controllerName } = await api.installation();
  await api.change(name, { paused: true });
  note(`Paused ${name}; waiting until no pass is running`);
  try {
    await awaitIdle(api, name);
    const removals = await uninstall(connection, controllerName);
    await api.remove(name);
    return removals;
  } catch (cause) {
    throw new Error(
      `cannot uninstall: ${describeError(cause)}\n${name} stays registered and paused. Run the command again to go on.`,
      { cause },
    );
  }
}
