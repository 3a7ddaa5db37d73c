import { type Command, Option } from "commander";
import { diff, diffFiles } from "../../core/inspect/diff/diff.ts";
import { type Diff, diffSchema } from "../../core/inspect/diff/schema.ts";
import { readObjects } from "../input/read-objects.ts";
import { addInspectionOptions, type InspectionFlags, openInspection } from "../inspect/inspection.ts";
import { presentDiff } from "../inspect/present-diff.ts";
import { UsageError } from "../terminal/errors.ts";
import { exitingAsDiff } from "../terminal/exit.ts";
import { examples, exitCodes, print, withProgress } from "../terminal/output.ts";

interface Options extends InspectionFlags {
  base?: string[] | undefined;
}

export function register(program: Command): void {
  const command = program
    .command("diff")
    .description("show what the next pass would write, or what applying files would do to traffic");
  const base = new Option("--base <paths...>", "compare -f with these files, and with no cluster");
  addInspectionOptions(command, { files: true })
    .addOption(base.conflicts(["cluster", "kubeconfig"]))
    .addHelpText(
      "after",
      examples(
        "wakegate diff --cluster prod",
        "wakegate diff --kubeconfig ~/.kube/config -f routes/",
        "wakegate diff --base main/deploy -f deploy -o json",
      ),
    )
    .addHelpText("after", exitCodes("no difference", "there are differences", "an error of any kind"))
    .action(run);
}

async function compare(options: Options): Promise<Diff> {
  const { base, filename, namespace } = options;
  if (base && !filename) throw new UsageError("--base needs -f, the files to compare it with");
  if (base?.includes("-") && filename?.includes("-")) throw new UsageError("only one side can be standard input");
  const inspection = await openInspection(options);
  const { files } = inspection;
  if ("api" in inspection) {
    // Without files, the answer would be to another question.
    if (filename && files.length === 0) throw new UsageError("the files hold only Secrets; compare with --kubeconfig");
    const answer = inspection.api.call(diffSchema, "POST", `/clusters/${inspection.cluster}/diff`, { files });
    return withProgress(`Asking about ${inspection.cluster}`, answer);
  }
  if (base) return diffFiles(inspection.subject, await readObjects(base, namespace), files);
  return withProgress("Reading the cluster", diff(inspection.subject, { files }));
}

function run(options: Options): Promise<void> {
  return exitingAsDiff(async () => {
    const result = await compare(options);
    print(options, result, presentDiff(result));
    return result.differs ? "differs" : "same";
  });
}
