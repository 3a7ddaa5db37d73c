import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Command } from "commander";
import { refKey } from "../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { openSubject } from "../../core/inspect/subject/open.ts";
import { parseManifests } from "../input/manifests.ts";
import { readSources } from "../input/read-objects.ts";
import { namespaceOption } from "../options/namespace.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { coverageOf } from "../route-tests/coverage.ts";
import { junitXml } from "../route-tests/junit.ts";
import { countOf, reportJson, reportText } from "../route-tests/present.ts";
import { judgeOffline, plan, type Result } from "../route-tests/results.ts";
import { withStandIns } from "../route-tests/stand-ins.ts";
import { parseTests } from "../route-tests/suites.ts";
import { UsageError } from "../terminal/errors.ts";
import { failWith } from "../terminal/exit.ts";
import { examples, exitCodes, note, type OutputOptions, outputOption, print, warn } from "../terminal/output.ts";

interface Flags extends OutputOptions, TranslateSettings {
  filename: string[];
  namespace: string;
  live?: boolean;
  junit?: string;
  requireCoverage?: boolean;
}

const FAILED = 1;
const UNDECIDED = 3;

export function register(program: Command): void {
  const command = program
    .command("test")
    .description("check that manifests route requests as the RouteTests among them expect")
    .requiredOption("-f, --filename <paths...>", "manifests and RouteTests: files, folders, or - for standard input")
    .addOption(namespaceOption())
    .option("--live", "send the requests through real Envoy, in a throwaway cluster on this machine")
    .option("--junit <file>", "also write the results there, as JUnit XML")
    .option("--require-coverage", "fail if any rule is covered by no test")
    .addOption(outputOption());
  addTranslateOptions(command)
    .addHelpText(
      "after",
      examples(
        "wakegate test -f examples/*.yaml examples/tests/",
        "wakegate test -f manifests/ tests/ --live --junit routes.xml",
        "kubectl kustomize . | wakegate test -f - tests/ --require-coverage",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "every test that ran passed",
        "a test failed, --require-coverage was not met, or the emulation could not run",
        "a mistake in a flag or a file",
        "no test failed, but one cannot be judged without --live, or all were skipped",
      ),
    )
    .action(run);
}

async function run(flags: Flags): Promise<void> {
  const { filename, namespace } = flags;
  const settings = translateSettingsOf(flags);
  const sources = await readSources(filename);
  const tests = parseTests(sources, namespace);
  const manifests = parseManifests(sources, namespace);
  for (const warning of manifests.warnings) warn(warning);
  if (tests.length === 0) throw new UsageError(`found no RouteTest in ${filename.join(", ")}`);
  if (manifests.objects.length === 0) {
    throw new UsageError(`found no manifest to test in ${filename.join(", ")}; give those with -f too`);
  }

  const { objects, certificates } = await withStandIns(manifests.objects, settings);
  for (const key of certificates) note(`note: ${key} is not in the files, so a self-signed certificate stands in`);
  const inspected = await (await openSubject({ settings, now: Date.now }))(objects);
  for (const { object, message } of inspected.translation.diagnostics) {
    // What is said of a Service is about its pods, which play no part here.
    if (object.kind !== "Service") warn(`${refKey(object)}: ${message}`);
  }
  const plans = tests.map((test) => plan(test, inspected));
  const results = flags.live
    ? await (await import("../route-tests/live/run.ts")).judgeLive(plans, objects, settings)
    : plans.map(judgeOffline);

  const coverage = coverageOf(inspected, results);
  const lacksCoverage = flags.requireCoverage && coverage.uncovered.length > 0;
  if (flags.junit) await writeReport(flags.junit, junitXml(results));
  const code = lacksCoverage ? FAILED : exitCodeOf(results);
  if (code !== 0) failWith(code);
  print(flags, reportJson(results, coverage), reportText(results, coverage));
  if (lacksCoverage) note("wakegate: --require-coverage: some rules are covered by no test");
}

function exitCodeOf(results: readonly Result[]): number {
  if (countOf(results, "failed") > 0) return FAILED;
  return countOf(results, "undecided") > 0 || countOf(results, "passed") === 0 ? UNDECIDED : 0;
}

async function writeReport(path: string, text: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  } catch (cause) {
    throw new UsageError(`cannot write ${path}: ${(cause as Error).message}`, { cause });
  }
}
