import type { Command } from "commander";
import { type Labels, selectorSchema } from "../../core/common/cluster-selector.ts";
import type { ClusterInfo } from "../../functions/api/schemas.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { UsageError } from "../terminal/errors.ts";
import { print } from "../terminal/output.ts";
import { AdminClient } from "./admin-client.ts";
import { selectedBy } from "./labels.ts";
import { awaitPass } from "./passes.ts";
import { pause } from "./pause.ts";
import { callIntervalOf, clustersTable } from "./present.ts";
import { addSettingOptions, type CommonFlags, printCluster, subcommand } from "./subcommand.ts";

type SetFlags = CommonFlags & {
  label?: Labels;
  removeLabel?: string[];
  resyncSeconds?: number;
  group?: string | false;
};

async function list(flags: CommonFlags & { selector?: string }): Promise<void> {
  const all = await (await AdminClient.open(flags)).list();
  const clusters = selectedBy(flags.selector, all);
  const none = all.length > 0 ? "No cluster matches." : "No cluster is registered.";
  print(flags, clusters, clusters.length > 0 ? clustersTable(clusters) : none);
}

async function set(name: string, flags: SetFlags): Promise<void> {
  const { label, removeLabel, resyncSeconds, group } = flags;
  if ([label, removeLabel, resyncSeconds, group].every((flag) => flag === undefined)) {
    throw new UsageError("give --label, --remove-label, --resync-seconds, --group or --no-group");
  }
  const api = await AdminClient.open(flags);
  const labels = label || removeLabel ? { ...(await api.get(name)).labels, ...label } : undefined;
  for (const key of removeLabel ?? []) delete labels?.[key];
  printCluster(flags, await api.change(name, { labels, resyncSeconds, group: group === false ? null : group }));
}

function whenHeard({ agent }: ClusterInfo): string {
  return agent ? ` Its agent hears of it with its next call, within ${callIntervalOf(agent)}.` : "";
}

async function resume(name: string, flags: CommonFlags): Promise<void> {
  const cluster = await (await AdminClient.open(flags)).change(name, { paused: false });
  print(flags, cluster, `Resumed ${name}.${whenHeard(cluster)}`);
}

async function resync(name: string, flags: CommonFlags & { wait?: boolean }): Promise<void> {
  const api = await AdminClient.open(flags);
  const before = await api.resync(name);
  if (flags.wait) printCluster(flags, await awaitPass(api, name, before.status.lastPass));
  else print(flags, before, `Queued a pass over ${name}.${whenHeard(before)}`);
}

/** The subcommands that need only the admin API. */
export function addRegistryCommands(parent: Command): void {
  subcommand(parent, "list", "list the clusters and their health", "", "--selector env=prod,region!=eu -o json")
    .option(
      "-l, --selector <terms>",
      "only clusters with these labels: key=value, key!=value, key, !key",
      parsedBy(selectorSchema),
    )
    .action(list);
  subcommand(
    parent,
    "status <name>",
    "show a cluster's settings and how its passes went",
    "prod",
    "prod -o json",
  ).action(async (name: string, flags: CommonFlags) =>
    printCluster(flags, await (await AdminClient.open(flags)).get(name)),
  );
  addSettingOptions(
    subcommand(
      parent,
      "set <name>",
      "change a cluster's labels, resync period or group",
      "prod --label tier=1 --remove-label canary",
      "prod --resync-seconds 300 --no-group",
    ),
  )
    .option("--no-group", "take it out of its group")
    .option("--remove-label <key>", "a label to drop; may be repeated", (key: string, keys: string[] = []) => [
      ...keys,
      key,
    ])
    .action(set);
  subcommand(parent, "pause <name>", "stop passes over a cluster; its proxies keep serving", "prod")
    .option("--no-wait", "return at once, though a running pass may still write")
    .action(pause);
  subcommand(parent, "resume <name>", "start passes again, with one at once", "prod").action(resume);
  subcommand(parent, "resync <name>", "queue a pass now", "prod", "prod --wait")
    .option("--wait", "wait for the pass, and exit with 1 if it fails")
    .action(resync);
}
