import { type Command, Option } from "commander";
import * as z from "zod";
import { clusterNameSchema, revisionNumberSchema } from "../../functions/api/schemas.ts";
import { policyNameSchema } from "../../functions/rollout/document.ts";
import { apiSubcommand } from "../cluster/subcommand.ts";
import { apply, diff, remove, rollBack, status } from "../fleet/actions.ts";
import { parsedBy } from "../options/parsed-by.ts";
import { examples, exitCodes } from "../terminal/output.ts";

const EXIT_CODES = exitCodes(
  "success",
  "the admin API refused or did not answer, or what was waited for halted or was undone",
  "a mistake in a flag or a file",
  "--wait ran out of time, and the rollout goes on",
);
const DIFF_EXIT_CODES = exitCodes(
  "no difference",
  "there are differences",
  "an error of any kind, or a cluster could not be asked",
);

const UNIT_SECONDS: Record<string, number> = { m: 60, h: 3600 };
const durationSchema = z
  .string()
  .regex(/^[1-9]\d{0,5}[smh]?$/, "Write it as 90s, 15m or 2h.")
  .transform((text) => Number.parseInt(text, 10) * (UNIT_SECONDS[text.slice(-1)] ?? 1));
const CONCURRENCY_RULE = "It must be a whole number from 1 to 100.";
const concurrencySchema = z.coerce
  .number(CONCURRENCY_RULE)
  .int(CONCURRENCY_RULE)
  .min(1, CONCURRENCY_RULE)
  .max(100, CONCURRENCY_RULE);

/** One that takes no name takes files. */
function subcommand(parent: Command, usage: string, description: string, ...samples: string[]): Command {
  const named = { description: "the policy's name", schema: policyNameSchema };
  const command = apiSubcommand(parent, usage, description, samples, named);
  if (command.registeredArguments.length > 0) return command;
  return command.requiredOption(
    "-f, --filename <paths...>",
    "files or folders of FleetPolicies, or - for standard input",
  );
}

function waiting(command: Command, until: string): Command {
  const timeout = new Option(
    "--timeout <duration>",
    "wait for at most this long, such as 90s, 15m or 2h (default: the waves' soak times and an hour)",
  );
  return command
    .option("--wait", `wait until ${until}, with progress on standard error`)
    .addOption(timeout.argParser(parsedBy(durationSchema)).implies({ wait: true }))
    .addHelpText("after", EXIT_CODES);
}

export function register(program: Command): void {
  const parent = program
    .command("fleet")
    .description("roll one policy out to many clusters in waves, through the admin API")
    .addHelpText(
      "after",
      examples(
        "export WAKEGATE_URL=https://wakegate.example.com WAKEGATE_TOKEN=...",
        "wakegate fleet diff -f baseline.yaml",
        "wakegate fleet apply -f baseline.yaml --wait",
      ),
    )
    .addHelpText("after", EXIT_CODES);

  subcommand(
    parent,
    "diff",
    "show the waves, and what the policies would do to traffic in each cluster",
    "-f baseline.yaml",
    "-f baseline.yaml --cluster prod-eu",
    "-f policies/ -o json",
  )
    .option("--all", "shorten no list")
    .option(
      "--cluster <name>",
      "ask only this cluster, and shorten no list; may be repeated",
      (name, before: string[] = []) => [...before, parsedBy(clusterNameSchema)(name)],
    )
    .option("--concurrency <number>", "how many clusters are asked at once", parsedBy(concurrencySchema), 16)
    .addHelpText("after", DIFF_EXIT_CODES)
    .action(diff);

  const applying = subcommand(
    parent,
    "apply",
    "store the policies, and start a rollout of each that has changed",
    "-f baseline.yaml",
    "-f policies/ --wait --timeout 2h",
  );
  waiting(applying, "the last wave has passed, or a halted revision is taken back").action(apply);

  const showing = subcommand(
    parent,
    "status [name]",
    "list the policies, or show one's waves, clusters and revisions",
    "",
    "baseline -o json",
    "baseline --wait",
  );
  waiting(showing, "the rollout has ended").action(status);

  const rollingBack = subcommand(
    parent,
    "rollback <name>",
    "take back the revision that is rolling out, or else the stable one, from all clusters at once",
    "baseline --wait",
    "baseline --revision 4",
  ).option("--revision <number>", "the revision to take back; any other stays", parsedBy(revisionNumberSchema));
  waiting(rollingBack, "the clusters have gone back").action(rollBack);

  const deleting = subcommand(parent, "delete <name>", "remove a policy from all clusters at once", "baseline --wait");
  waiting(deleting, "the clusters have dropped it").action(remove);
}
