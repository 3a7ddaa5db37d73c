import { type Command, Option } from "commander";
import { type AddFlags, addCluster } from "../cluster/add.ts";
import { AdminClient } from "../cluster/admin-client.ts";
import { addFleetAgentOptions } from "../cluster/agent/options.ts";
import { addCredentialOptions } from "../cluster/credentials.ts";
import { addRegistryCommands } from "../cluster/registry-commands.ts";
import { leftBehind, uninstallCluster } from "../cluster/remove.ts";
import { reseal } from "../cluster/reseal.ts";
import { type RotateFlags, rotateCluster, rotateSelected } from "../cluster/rotate.ts";
import {
  addSettingOptions,
  CLUSTER_EXIT_CODES,
  type CommonFlags,
  printCluster,
  subcommand,
} from "../cluster/subcommand.ts";
import { addUpgradeCommand } from "../cluster/upgrade/command.ts";
import { addSelectorOption, printVisits, type WalkFlags } from "../cluster/walk.ts";
import { addWithAgent } from "../cluster/with-agent.ts";
import { addKubeconfigOptions, type KubeconfigOptions } from "../options/connect.ts";
import { UsageError } from "../terminal/errors.ts";
import { examples, note, print, table } from "../terminal/output.ts";

type RemoveFlags = CommonFlags & Partial<KubeconfigOptions> & { uninstall?: boolean };

async function add(name: string, flags: CommonFlags & AddFlags): Promise<void> {
  printCluster(flags, await (flags.agent ? addWithAgent : addCluster)(await AdminClient.open(flags), name, flags));
}

async function rotate(
  name: string | undefined,
  flags: CommonFlags & RotateFlags & WalkFlags & { sealingKey?: boolean },
): Promise<void> {
  const { selector, sealingKey } = flags;
  if ([name, selector, sealingKey].filter(Boolean).length !== 1)
    throw new UsageError("give either a cluster's name or --sealing-key or --selector");
  if (name) printCluster(flags, await rotateCluster(await AdminClient.open(flags), name, flags));
  else if (selector) {
    printVisits(flags, await rotateSelected(await AdminClient.open(flags), selector, flags));
  } else await reseal(flags);
}

async function remove(name: string, flags: RemoveFlags): Promise<void> {
  if (flags.kubeconfig && !flags.uninstall) throw new UsageError("--kubeconfig goes with --uninstall");
  const api = await AdminClient.open(flags);
  const cluster = await api.get(name);
  if (flags.uninstall) {
    const objects = await uninstallCluster(api, cluster, flags);
    if (cluster.credentials === "eks")
      note("The worker's EKS access entry now grants nothing. Remove it with `aws eks delete-access-entry`.");
    const rows = objects.map(({ outcome, object, reason }) => [outcome, reason ? `${object}: ${reason}` : object]);
    print(flags, { removed: name, objects }, `${table(rows)}\nUninstalled and removed ${name}.`);
    return;
  }
  await api.remove(name);
  const left = leftBehind(cluster);
  const lines = [
    `Removed ${name} from the registry. These stay in the cluster:`,
    ...left.map((what) => `  - ${what}`),
    "To take them away, add the cluster again and remove it with --uninstall.",
  ];
  print(flags, { removed: name, left }, lines.join("\n"));
}

function addInstallOptions(command: Command, withoutInstall: string): Command {
  return command
    .option("--no-install", withoutInstall)
    .option(
      "--doorbell-secret-file <file>",
      "with --no-install, holds the secret that is in the webhook (default: the variable WAKEGATE_DOORBELL_SECRET)",
    );
}

export function register(program: Command): void {
  const parent = program
    .command("cluster")
    .description("register and manage a fleet's clusters, through the admin API")
    .addHelpText(
      "after",
      examples(
        "export WAKEGATE_URL=https://wakegate.example.com WAKEGATE_TOKEN=...",
        "wakegate cluster add prod --kubeconfig prod.yaml",
        "wakegate cluster list",
      ),
    )
    .addHelpText("after", CLUSTER_EXIT_CODES);

  const adding = subcommand(
    parent,
    "add <name>",
    "install Wakegate in a cluster, register it, and prove that it works",
    "prod --kubeconfig prod.yaml --label env=prod",
    "shop --kubeconfig shop.yaml --credentials eks",
    "factory --kubeconfig factory.yaml --agent",
    "edge --kubeconfig edge.yaml --no-install --doorbell-secret-file edge.secret",
  );
  addSettingOptions(addKubeconfigOptions(adding));
  addCredentialOptions(adding, { credentials: "with a token", server: "the kubeconfig's server" });
  addFleetAgentOptions(adding, "run the passes inside the cluster, which only calls out, and store no credential");
  addInstallOptions(adding, "the output of `wakegate manifests` is applied already").action(add);

  addRegistryCommands(parent);
  addUpgradeCommand(parent);

  const rotating = subcommand(
    parent,
    "rotate [name]",
    "replace a cluster's credential and doorbell secret or its agent's token, or reseal all credentials",
    "prod --kubeconfig prod.yaml",
    "prod --kubeconfig prod.yaml --only doorbell",
    "prod --kubeconfig prod.yaml --agent --stay",
    "--selector env=prod --kubeconfig all.yaml",
    "--sealing-key",
  );
  // These name one cluster's address, identity or secret.
  addSelectorOption(rotating, ["server", "clientCertificate", "clientKey", "eksCluster", "doorbellSecretFile"]);
  addKubeconfigOptions(rotating, { required: false })
    .addOption(new Option("--only <what>", "replace just this one").choices(["credential", "doorbell"]))
    .addOption(
      new Option("--sealing-key", "seal every stored credential with the newest key").conflicts(["kubeconfig", "only"]),
    );
  addCredentialOptions(rotating, { credentials: "as before", server: "as before" });
  addFleetAgentOptions(
    rotating,
    "hand the cluster to an agent, or install its agent anew; --credentials hands it back",
    { isRotation: true },
  );
  addInstallOptions(rotating, "the webhook with the new secret is applied already").action(rotate);

  const removing = subcommand(
    parent,
    "remove <name>",
    "forget a cluster, and leave its proxies running",
    "prod",
    "prod --uninstall --kubeconfig prod.yaml",
  );
  addKubeconfigOptions(removing, { required: false })
    .option("--uninstall", "also delete all that Wakegate made there, which ends its Gateways' traffic")
    .action(remove);
}
