import type { ControllerReport } from "../../core/migrate/carry/outcomes.ts";
import type { IngressReport, Migration, Verdict } from "../../core/migrate/report.ts";
import { indented, oneLine, paint, table } from "../terminal/output.ts";

const COLOURS = {
  exposed: "red",
  refused: "red",
  differs: "yellow",
  unchecked: "yellow",
  ready: "green",
  skipped: "dim",
} as const satisfies Record<Verdict, string>;
const VERDICTS = Object.keys(COLOURS);

/** All but the manifests. */
export function presentMigration(migration: Migration): string {
  const { controllers, ingresses, warnings } = migration;
  const worstFirst = VERDICTS.flatMap((verdict) => ingresses.filter((ingress) => ingress.verdict === verdict));
  const parts = [
    ...controllers.map(presentController),
    [
      paint("bold", "Ingresses"),
      ...worstFirst.map(presentIngress),
      ...(ingresses.length > 0 ? [] : ["  None was found."]),
    ].join("\n"),
    warnings.map((warning) => `warning: ${oneLine(warning)}`).join("\n"),
    conclusion(migration),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function presentController({ workload = "No controller found", classes, settings }: ControllerReport): string {
  const needless = settings.filter(({ outcome }) => outcome === "needs nothing").map(({ name }) => name);
  const rows = settings.flatMap(({ outcome, name, message }) =>
    outcome === "needs nothing" ? [] : [[outcome, name, message]],
  );
  return [
    paint("bold", oneLine(`${workload}, for the class ${classes.join(", ")}`)),
    indented(table(rows)),
    ...(needless.length > 0 ? [`  These need nothing: ${oneLine(needless.join(", "))}`] : []),
  ].join("\n");
}

function presentIngress({ namespace, name, class: className, verdict, problems }: IngressReport): string {
  const why =
    verdict === "skipped" ? `: ingress-nginx does not take it (${className ? `class ${className}` : "no class"})` : "";
  const lines = problems.flatMap(({ severity, message, advice }) => [
    `${severity}: ${message}`,
    ...(advice ? [`  ${advice}`] : []),
  ]);
  return [
    `  ${paint(COLOURS[verdict], verdict.padEnd(9))}  ${oneLine(`${namespace}/${name}${why}`)}`,
    ...lines.map((line) => " ".repeat(13) + oneLine(line)),
  ].join("\n");
}

function conclusion({ isSafe, controllers, ingresses }: Migration): string {
  const counts = VERDICTS.toReversed().flatMap((verdict) => {
    const { length } = ingresses.filter((ingress) => ingress.verdict === verdict);
    return length > 0 ? `${length} ${verdict}` : [];
  });
  const lost = controllers.flatMap(({ settings }) =>
    settings.flatMap(({ name, outcome }) => (outcome === "guard lost" ? name : [])),
  );
  const lines = [
    counts.length > 0 && `Ingresses: ${counts.join(", ")}.`,
    ingresses.some(({ verdict }) => verdict === "unchecked") &&
      "To check the unchecked, let this command read the objects that they name.",
    lost.length > 0 &&
      `Guards would be lost, so the manifests give that proxy no outside address. Replace each, and then name it: --accept=${[...new Set(lost)].join(",")}`,
    isSafe ? "No guard would be lost." : "Do not move traffic yet.",
  ];
  return lines.flatMap((line) => (line ? oneLine(line) : [])).join("\n");
}
