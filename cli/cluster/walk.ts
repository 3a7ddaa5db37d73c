import { type Command, Option } from "commander";
import { selectorSchema } from "../../core/common/cluster-selector.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { ClusterInfo } from "../../functions/api/schemas.ts";
import type { KubeconfigOptions } from "../options/connect.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { UsageError } from "../terminal/errors.ts";
import { note, type OutputOptions, print, table, warn } from "../terminal/output.ts";
import type { AdminClient } from "./admin-client.ts";
import { findContexts } from "./contexts.ts";
import { selectedBy } from "./labels.ts";

export type WalkFlags = Partial<KubeconfigOptions> & { selector?: string | undefined };

/** How one cluster fared. A command adds its own outcomes, and may add fields. */
export interface Visit {
  name: string;
  context?: string | undefined;
  outcome: string;
  message?: string | undefined;
}

export interface Task {
  /** For a cluster that needs no context, since nothing will be done to it. */
  passOver(cluster: ClusterInfo): Omit<Visit, "name"> | undefined;
  /** To throw is to fail. */
  run(cluster: ClusterInfo, access: KubeconfigOptions): Promise<Omit<Visit, "name">>;
}

/** The outcomes that leave work undone. */
const UNDONE = ["failed", "not-tried", "no-context", "paused"];

const LINGER_MS = 500;

export function addSelectorOption(command: Command, conflicts: string[] = []): Command {
  return command.addOption(
    new Option("-l, --selector <terms>", "every cluster with these labels, through the kubeconfig's contexts")
      .argParser(parsedBy(selectorSchema))
      .conflicts(["context", ...conflicts]),
  );
}

/** Does the task to the selected clusters, one at a time and by name, and stops at the first failure. */
export async function walk(
  api: AdminClient,
  selector: string,
  { kubeconfig }: WalkFlags,
  task: Task,
): Promise<Visit[]> {
  if (!kubeconfig) throw new UsageError("give your own credentials for the clusters with --kubeconfig");
  const clusters = selectedBy(selector, await api.list());
  if (clusters.length === 0) throw new Error(`no cluster matches ${selector}`);
  const due = clusters.filter((cluster) => !task.passOver(cluster));
  const { found, silent } = await findContexts(kubeconfig, due);
  const missing = due.filter(({ id }) => !found.has(id)).map(({ name }) => name);
  if (missing.length > 0) {
    warn(`no context of ${kubeconfig} leads to ${missing.join(", ")}`);
    for (const [context, reason] of silent) warn(`the context ${context} could not be asked: ${reason}`);
  }

  const visits: Visit[] = [];
  async function visit({ id, name }: ClusterInfo): Promise<Omit<Visit, "name">> {
    const context = found.get(id);
    if (!context || !kubeconfig) return { outcome: "no-context", message: `no context of ${kubeconfig} leads to it` };
    const failed = visits.find(({ outcome }) => outcome === "failed");
    if (failed) return { context, outcome: "not-tried", message: `stopped at ${failed.name}` };
    note(`${name} (${visits.length + 1} of ${clusters.length}), through the context ${context}`);
    try {
      // A walk is long enough for the cluster to have been paused or changed.
      const cluster = await api.get(name);
      return { context, ...(task.passOver(cluster) ?? (await task.run(cluster, { kubeconfig, context }))) };
    } catch (error) {
      return { context, outcome: "failed", message: describeError(error) };
    }
  }
  for (const cluster of clusters)
    visits.push({ name: cluster.name, ...(task.passOver(cluster) ?? (await visit(cluster))) });
  return visits;
}

/** Says what was done and what was not. Anything undone makes the command exit with 1. */
export function printVisits(flags: OutputOptions, visits: Visit[]): void {
  const rows = visits.map(({ name, outcome, message }) => [name, outcome, message ?? ""]);
  print(flags, { clusters: visits }, table([["CLUSTER", "OUTCOME", "DETAIL"], ...rows]));
  // A credential plugin that hangs, for a context that was given up on, would keep the process alive.
  setTimeout(() => process.stdout.write("", () => process.exit()), LINGER_MS).unref();
  const undone = visits.filter(({ outcome }) => UNDONE.includes(outcome));
  if (undone.length === 0) return;
  const failed = undone.find(({ outcome }) => outcome === "failed");
  if (failed) warn(`${failed.name} failed: ${failed.message}`);
  note(`Not done: ${undone.map(({ name }) => name).join(", ")}. Run the command again once the cause is mended.`);
  process.exitCode = 1;
}
