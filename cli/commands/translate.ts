import type { Command } from "commander";
import { refKey } from "../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { objectsIn, readSources } from "../input/read-objects.ts";
import { writtenIn } from "../input/written.ts";
import { translateOffline } from "../inspect/translate-offline.ts";
import { namespaceOption } from "../options/namespace.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { UsageError } from "../terminal/errors.ts";
import { examples, exitCodes } from "../terminal/output.ts";
import { printDocument, type YamlOutputOptions, yamlOutputOption } from "../terminal/yaml.ts";

interface Options extends TranslateSettings, YamlOutputOptions {
  filename: string[];
  namespace: string;
  strict?: boolean;
  crds?: string[] | false;
}

export function register(program: Command): void {
  const command = program
    .command("translate")
    .description("print what Wakegate makes of manifests, without a cluster")
    .requiredOption("-f, --filename <paths...>", "files, folders, or - for standard input")
    .addOption(yamlOutputOption())
    .addOption(namespaceOption())
    .option("--strict", "also find what an API server would refuse, and exit with 1 if any diagnostic is an error")
    .option("--crds <paths...>", "the CRDs that --strict judges by (default: the Gateway API's, fetched once)")
    .option("--no-crds", "leave out what an API server would refuse");
  addTranslateOptions(command)
    .addHelpText(
      "after",
      examples(
        "wakegate translate -f examples/",
        "wakegate translate -f gateway.yaml routes/ --strict > /dev/null",
        "kubectl get crds -o yaml | wakegate translate -f routes/ --strict --crds -",
        "kubectl kustomize . | wakegate translate -f - -o json",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "the files were translated",
        "with --strict, a diagnostic is an error",
        "a mistake in a flag or a file, or the CRDs could not be fetched",
      ),
    )
    .action(run);
}

async function run(options: Options): Promise<void> {
  const { filename, namespace, strict, crds } = options;
  if (crds && !strict) throw new UsageError("--crds needs --strict");
  if ([crds].flat().includes("-") && filename.includes("-"))
    throw new UsageError("-f and --crds cannot both read standard input");
  const written = writtenIn(await readSources(filename));
  // A parsed document is large, so all are kept only where a refusal may need its line.
  const judged = strict && crds !== false ? { written: [...written], crds } : undefined;
  const objects = objectsIn(judged?.written ?? written, filename, namespace);
  const result = translateOffline(objects, translateSettingsOf(options), new Date());
  if (judged) {
    // Its libraries take half a second to load.
    const { refusalsIn } = await import("../strict/refusals.ts");
    const refusals = await refusalsIn(judged.written, objects, { namespace, crds: judged.crds });
    result.diagnostics = [...refusals, ...result.diagnostics];
  }
  printDocument(options, result);
  for (const { severity, object, message } of result.diagnostics) {
    console.error(`${severity}: ${refKey(object)}: ${message}`);
  }
  for (const { object, message } of result.notes ?? []) console.error(`note: ${refKey(object)}: ${message}`);
  if (strict && result.diagnostics.some(({ severity }) => severity === "error")) process.exitCode = 1;
}
