import { type Command, Option } from "commander";
import { stringify } from "yaml";
import { refKey } from "../../core/translate/kube-object.ts";
import { readable } from "../../core/translate/readable.ts";
import type { TranslateSettings } from "../../core/translate/settings.ts";
import { resolve } from "../../core/translate/translate.ts";
import { UsageError } from "../errors.ts";
import { readSources } from "../input/manifest-files.ts";
import { parseManifests } from "../input/manifests.ts";
import { addTranslateOptions, translateSettingsOf } from "../translate-options.ts";

interface Options extends TranslateSettings {
  filename: string[];
  output: "yaml" | "json";
  namespace: string;
  strict?: boolean;
}

/** Files have no history, and a fixed time keeps two runs comparable. */
const TRANSITION_TIME = new Date(0);

export function register(program: Command): void {
  const command = program
    .command("translate")
    .description("print what Wakegate makes of manifests, without a cluster")
    .requiredOption("-f, --filename <paths...>", "files, folders, or - for standard input")
    .addOption(new Option("-o, --output <format>", "output format").choices(["yaml", "json"]).default("yaml"))
    .option("-n, --namespace <name>", "the namespace of objects that name none", "default")
    .option("--strict", "exit with 1 if any diagnostic is an error");
  addTranslateOptions(command).action(run);
}

async function run(options: Options): Promise<void> {
  const { objects, warnings } = parseManifests(await readSources(options.filename), options.namespace);
  for (const warning of warnings) console.error(`warning: ${warning}`);
  if (objects.length === 0) {
    throw new UsageError(`found no Gateway, route or other object to translate in ${options.filename.join(", ")}`);
  }

  const resolution = resolve({ objects, offline: true }, translateSettingsOf(options));
  const result = readable(resolution.finish(new Date(), TRANSITION_TIME).translation);
  process.stdout.write(
    options.output === "json"
      ? `${JSON.stringify(result, undefined, 2)}\n`
      : stringify(result, { aliasDuplicateObjects: false, lineWidth: 0, compat: "yaml-1.1" }),
  );
  for (const { severity, object, message } of result.diagnostics) {
    console.error(`${severity}: ${refKey(object)}: ${message}`);
  }
  if (options.strict && result.diagnostics.some(({ severity }) => severity === "error")) process.exitCode = 1;
}
