import type { Command } from "commander";
import * as z from "zod";
import { MANIFEST_VERSION } from "../../../core/common/manifest-version.ts";
import { counted } from "../../../core/common/phrases.ts";
import type { ClusterInfo, Installation } from "../../../functions/api/schemas.ts";
import { addKubeconfigOptions, connectTo, type KubeconfigOptions } from "../../options/connect.ts";
import { parsedBy } from "../../options/parsed-by.ts";
import { UsageError } from "../../terminal/errors.ts";
import { note, oneLine, warn } from "../../terminal/output.ts";
import { AdminClient } from "../admin-client.ts";
import { type CommonFlags, subcommand } from "../subcommand.ts";
import { addSelectorOption, printVisits, type Task, type WalkFlags, walk } from "../walk.ts";
import { changesOf, type Plan } from "./plan.ts";
import { type Upgrade, upgradeCluster } from "./upgrade.ts";

type Flags = CommonFlags & KubeconfigOptions & WalkFlags & { dryRun?: boolean; wait: boolean; timeout: number };

const SIGNS = { add: "+", remove: "-", alter: "~" };
// As long as Kubernetes gives a Deployment to make progress.
const DEFAULT_TIMEOUT_SECONDS = 600;

function planText({ name }: ClusterInfo, plan: Plan): string {
  const { from, notes } = plan;
  const changes = changesOf(plan);
  const relabelled = changes.filter(({ action }) => action === "relabel");
  const lines = [
    ...changes
      .filter((change) => !relabelled.includes(change))
      .flatMap(({ action, object, differences }) => [
        `${action} ${object}`,
        ...differences.map(({ change, what }) => `    ${SIGNS[change]} ${what}`),
      ]),
    ...(relabelled.length > 0 ? [`label ${counted(relabelled.length, "more object")} with the version`] : []),
    ...notes.map((text) => `note: ${text}`),
  ];
  const heading = changes.length > 0 ? `from version ${from ?? "none"} to ${MANIFEST_VERSION}` : "nothing to change";
  return [`${name}: ${heading}`, ...lines.map((line) => `  ${oneLine(line)}`), ""].join("\n");
}

function checkFunctions({ manifestVersion = 1 }: Installation): void {
  if (manifestVersion < MANIFEST_VERSION) {
    throw new Error(
      `this command installs version ${MANIFEST_VERSION} of the manifests, and the deployed functions know only version ${manifestVersion}; deploy the new functions first. Nothing was changed`,
    );
  }
  if (manifestVersion > MANIFEST_VERSION)
    warn(`the functions know version ${manifestVersion} of the manifests; a newer wakegate command installs that`);
}

function taskOf(upgrade: Upgrade): Task {
  return {
    // Its proxies would roll on `resume`, with nobody watching.
    passOver: ({ paused }) =>
      paused && !upgrade.dryRun ? { outcome: "paused", message: "resume it first; nothing was changed" } : undefined,
    run: async (cluster, access) => upgradeCluster(upgrade, cluster, (await connectTo(cluster, access)).connection),
  };
}

async function run(name: string | undefined, flags: Flags): Promise<void> {
  const { selector, dryRun = false } = flags;
  if (Boolean(name) === Boolean(selector)) throw new UsageError("give either a cluster's name or --selector");
  const api = await AdminClient.open(flags);
  if (!dryRun) await api.requireAdmin();
  const installation = await api.installation();
  checkFunctions(installation);
  const say = flags.output === "json" ? note : console.log;
  const task = taskOf({
    api,
    installation,
    dryRun,
    timeoutSeconds: flags.wait ? flags.timeout : undefined,
    show: (cluster, plan) => say(planText(cluster, plan)),
  });
  if (selector) printVisits(flags, await walk(api, selector, flags, task));
  if (!name) return;
  const cluster = await api.get(name);
  printVisits(flags, [{ name, ...(task.passOver(cluster) ?? (await task.run(cluster, flags))) }]);
}

export function addUpgradeCommand(parent: Command): void {
  const command = subcommand(
    parent,
    "upgrade [name]",
    "bring clusters' manifests to this version, keeping their settings, and stop at the first failure",
    "prod --kubeconfig prod.yaml --dry-run",
    "--selector env=prod --kubeconfig all.yaml",
  );
  addSelectorOption(addKubeconfigOptions(command))
    .option("--dry-run", "only show the changes")
    .option(
      "--timeout <seconds>",
      "how long to wait, in each cluster, for a pass and for the proxies to roll",
      parsedBy(z.coerce.number("It must be a number.").int().min(1).max(86_400)),
      DEFAULT_TIMEOUT_SECONDS,
    )
    .option("--no-wait", "wait for neither, so that a roll that fails stops nothing")
    .action(run);
}
