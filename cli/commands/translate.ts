import { type Command, Option } from "commander";
import { refKey } from "../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { readObjects } from "../input/read-objects.ts";
import { translateOffline } from "../inspect/translate-offline.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { examples, exitCodes } from "../terminal/output.ts";
import { toYaml } from "../terminal/yaml.ts";

interface Options extends TranslateSettings {
  filename: string[];
  output: "yaml" | "json";
  namespace: string;
  strict?: boolean;
}

export function register(program: Command): void {
  const command = program
    .command("translate")
    .description("print what Wakegate makes of manifests, without a cluster")
    .requiredOption("-f, --filename <paths...>", "files, folders, or - for standard input")
    .addOption(new Option("-o, --output <format>", "output format").choices(["yaml", "json"]).default("yaml"))
    .option("-n, --namespace <name>", "the namespace of objects that name none", "default")
    .option("--strict", "exit with 1 if any diagnostic is an error");
  addTranslateOptions(command)
    .addHelpText(
      "after",
      examples(
        "wakegate translate -f examples/",
        "wakegate translate -f gateway.yaml routes/ --strict > /dev/null",
        "kubectl kustomize . | wakegate translate -f - -o json",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "the files were translated",
        "with --strict, a diagnostic is an error",
        "a mistake in a flag or a file",
      ),
    )
    .action(run);
}

async function run(options: Options): Promise<void> {
  const objects = await readObjects(options.filename, options.namespace);
  const result = translateOffline(objects, translateSettingsOf(options), new Date());
  process.stdout.write(options.output === "json" ? `${JSON.stringify(result, undefined, 2)}\n` : toYaml(result));
  for (const { severity, object, message } of result.diagnostics) {
    console.error(`${severity}: ${refKey(object)}: ${message}`);
  }
  for (const { object, message } of result.notes ?? []) console.error(`note: ${refKey(object)}: ${message}`);
  if (options.strict && result.diagnostics.some(({ severity }) => severity === "error")) process.exitCode = 1;
}
