import type { Command } from "commander";
import { diagnosisOf } from "../../core/inspect/doctor/checks.ts";
import { doctor } from "../../core/inspect/doctor/doctor.ts";
import { AREAS, type Check, type Diagnosis, diagnosisSchema } from "../../core/inspect/doctor/schema.ts";
import { comparedManifests } from "../../infra/manifests/index.ts";
import { checkStore } from "../inspect/check-store.ts";
import { addExistingStoreOptions, type ExistingStoreFlags } from "../inspect/existing-store.ts";
import { addInspectionOptions, type InspectionFlags, openInspection } from "../inspect/inspection.ts";
import { installedRenewal } from "../install/renewal.ts";
import { examples, exitCodes, oneLine, paint, print, withProgress } from "../terminal/output.ts";

type Flags = InspectionFlags & ExistingStoreFlags;

const COLOURS = { ok: "green", warning: "yellow", failed: "red", unknown: "dim" } as const;
const STATUS_WIDTH = "warning".length + 2;
const AREA_WIDTH = Math.max(...AREAS.map(({ length }) => length)) + 2;

function linesOf({ status, area, message, fix }: Check): string[] {
  const line = paint(COLOURS[status], status.padEnd(STATUS_WIDTH)) + area.padEnd(AREA_WIDTH) + oneLine(message);
  return fix ? [line, `${" ".repeat(STATUS_WIDTH + AREA_WIDTH)}${paint("bold", "Fix:")} ${oneLine(fix)}`] : [line];
}

function present({ checks }: Diagnosis): string {
  const totals = Object.keys(COLOURS).map((each) => `${checks.filter(({ status }) => status === each).length} ${each}`);
  return [...checks.flatMap(linesOf), "", totals.join(", ")].join("\n");
}

async function diagnose(flags: Flags): Promise<Diagnosis> {
  const inspection = await openInspection(flags);
  if ("api" in inspection) return inspection.api.call(diagnosisSchema, "GET", `/clusters/${inspection.cluster}/doctor`);
  const { subject } = inspection;
  const outside = subject.connection ? await checkStore(flags, subject.connection) : [];
  // The comparison itself tells of a cluster that does not answer, or does not let the user read its policies.
  const renewal = subject.connection ? await installedRenewal(subject.connection).catch(() => []) : [];
  const installs = [...comparedManifests(subject.settings.controllerName), ...renewal];
  const { checks } = await doctor(subject, { isWorker: false }, installs);
  return diagnosisOf([...checks, ...outside]);
}

async function run(flags: Flags): Promise<void> {
  const diagnosis = await withProgress("Checking", diagnose(flags));
  print(flags, diagnosis, present(diagnosis));
  if (!diagnosis.healthy) process.exitCode = 1;
}

export function register(program: Command): void {
  const command = program
    .command("doctor")
    .description(
      "check CRDs, RBAC, doorbell, store, queue, proxies, routes and certificates, and say how to fix each failure",
    );
  addExistingStoreOptions(addInspectionOptions(command))
    .addHelpText(
      "after",
      examples(
        "wakegate doctor --cluster prod",
        "wakegate doctor --kubeconfig prod.yaml",
        "wakegate doctor --kubeconfig prod.yaml --table wakegate -o json",
      ),
    )
    .addHelpText(
      "after",
      exitCodes(
        "no check failed, though some may warn or be unknown",
        "a check failed, or the admin API did",
        "a wrong flag, or no such cluster",
      ),
    )
    .action(run);
}
