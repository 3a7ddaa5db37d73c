import { Argument, type Command } from "commander";
import * as z from "zod";
import { type ClusterInfo, clusterNameSchema, newClusterSchema } from "../../functions/api/schemas.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { examples, exitCodes, type OutputOptions, outputOption, print } from "../terminal/output.ts";
import { type ApiOptions, addApiOptions } from "./admin-client.ts";
import { collectLabel } from "./labels.ts";
import { clusterDetails } from "./present.ts";

export type CommonFlags = ApiOptions & OutputOptions;

export const CLUSTER_EXIT_CODES: string = exitCodes(
  "success",
  "the admin API or the cluster refused or did not answer, or a pass that was waited for failed",
  "a mistake in a flag or a file",
);

const resyncSchema = z.coerce.number("It must be a number.").pipe(newClusterSchema.shape.resyncSeconds.unwrap());

/** A subcommand that asks the admin API. `usage` is its name and, if it takes one, `<name>` or `[name]`. */
export function apiSubcommand(
  parent: Command,
  usage: string,
  description: string,
  samples: string[],
  named: { description: string; schema: z.ZodType<string> },
): Command {
  const [name = usage, argument] = usage.split(" ");
  const command = parent.command(name).description(description);
  if (argument) command.addArgument(new Argument(argument, named.description).argParser(parsedBy(named.schema)));
  return addApiOptions(command)
    .addOption(outputOption())
    .addHelpText("after", examples(...samples.map((sample) => `wakegate ${parent.name()} ${name} ${sample}`.trim())));
}

export function subcommand(parent: Command, usage: string, description: string, ...samples: string[]): Command {
  const named = { description: "the cluster's name", schema: clusterNameSchema };
  return apiSubcommand(parent, usage, description, samples, named).addHelpText("after", CLUSTER_EXIT_CODES);
}

export function addSettingOptions(command: Command): Command {
  return command
    .option("--label <key=value>", "a label; may be repeated", collectLabel)
    .option("--resync-seconds <seconds>", "the time between scheduled passes", parsedBy(resyncSchema))
    .option("--group <name>", "clusters of one group may link to each other", parsedBy(clusterNameSchema));
}

export function printCluster(flags: OutputOptions, cluster: ClusterInfo): void {
  print(flags, cluster, clusterDetails(cluster));
}
