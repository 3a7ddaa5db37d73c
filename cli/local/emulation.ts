import { dirname, join } from "node:path";
import { messageOf } from "../../core/common/error-message.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import type { Logger } from "../../core/reconcile/context.ts";
import { newSecret } from "../../functions/doorbell/secret.ts";
import { type ControlPlane, startControlPlane } from "../../infra/local/control-plane.ts";
import { type LocalNode, type NodeOptions, startNode } from "../../infra/local/node/index.ts";
import { findEverything } from "../../infra/programs/index.ts";
import { defaultSearch } from "../../infra/programs/search.ts";
import { type Serving, startServe } from "../serve/start.ts";

export interface EmulationOptions {
  settings: TranslateSettings;
  logger: Logger;
  interrupted: AbortSignal;
  /** Takes a line about each step of the start. */
  progress(line: string): void;
  node?: Omit<NodeOptions, "cluster">;
}

export interface Emulation {
  cluster: ControlPlane;
  node: LocalNode;
  serving: Serving;
  /** For the admin API. */
  token: string;
  /** Aborted by an interruption, or when the cluster ends. */
  signal: AbortSignal;
}

/** Starts a throwaway cluster with Wakegate installed, lends it to `use`, and then deletes it. */
export async function withEmulation<T>(
  options: EmulationOptions,
  use: (emulation: Emulation) => Promise<T>,
): Promise<T> {
  const { settings, logger, interrupted, progress } = options;
  const parts: { stop(): Promise<void> }[] = [];
  try {
    await findEverything({ ...defaultSearch, signal: interrupted });

    progress("Starting etcd and kube-apiserver");
    // Wakegate serves fields that only this channel has, such as the ExternalAuth filter.
    const cluster = await startControlPlane({ crds: "experimental", signal: interrupted });
    parts.push(cluster);
    const signal = AbortSignal.any([interrupted, cluster.ended]);
    const node = await startNode({ ...options.node, cluster });
    parts.push(node);
    signal.throwIfAborted();

    progress("Starting the functions");
    const kubeconfig = cluster.kubeconfigPath;
    const stateDir = join(dirname(kubeconfig), "state");
    const token = newSecret();
    const serving = await startServe({ kubeconfig, stateDir, env: { WAKEGATE_ADMIN_TOKENS: token }, settings, logger });
    parts.push(serving);
    return await use({ cluster, node, serving, token, signal });
  } finally {
    for (const part of parts.toReversed()) await part.stop().catch((error: unknown) => console.error(messageOf(error)));
  }
}
