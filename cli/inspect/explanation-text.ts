import { firstNames } from "../../core/common/problem.ts";
import type { Answer, AppliedPolicy, Explanation, Outcome } from "../../core/inspect/explain/schema.ts";
import { oneLine, paint, table } from "../terminal/output.ts";

type Row = [label: string, text: string, colour?: Parameters<typeof paint>[0]];

const LABEL_WIDTH = 10;
const MOST_PORTS = 30;
const VERDICT_COLOURS = { passes: "green", refuses: "red", unknown: "yellow" } as const;

export function explanationText(explanation: Explanation): string {
  const { request, answers, otherGateways, nearMisses, moreNearMisses, listeningPorts = [] } = explanation;
  const elsewhere =
    listeningPorts.length > 0 ? ` Ports with a listener: ${firstNames(listeningPorts.map(String), MOST_PORTS)}.` : "";
  const misses = nearMisses.map(({ object, rule, text }) => [object, rule ?? "-", text]);
  return [
    paint("bold", oneLine(`${request.method} ${request.url}`)),
    ...answers.map((answer) => rowsOf(answer).map(line).join("\n")),
    answers.length === 0 &&
      paint(
        "red",
        `No Gateway${otherGateways.length > 0 ? " of that name" : ""} listens on port ${request.port}.${elsewhere}`,
      ),
    misses.length > 0 &&
      table([["NEAR MISS", "RULE", "WHY IT LOST"], ...misses]) +
        (moreNearMisses > 0 ? `\nand ${moreNearMisses} more` : ""),
    otherGateways.length > 0 && oneLine(`Also on port ${request.port}, for --gateway: ${otherGateways.join(", ")}`),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function line([label, text, colour]: Row): string {
  return label.padEnd(LABEL_WIDTH) + (colour ? paint(colour, oneLine(text)) : oneLine(text));
}

function rowsOf({ gateway, listener, route, policies, outcomes, notes, problems }: Answer): Row[] {
  const rows: Row[] = [["Gateway", gateway]];
  if (listener) {
    const { name, protocol, port, hostname, owner } = listener;
    rows.push([
      "Listener",
      `${name} (${protocol}, port ${port}, ${hostname})${owner === gateway ? "" : ` of ${owner}`}`,
    ]);
  }
  if (route) {
    rows.push(["Route", [route.object, route.rule, route.ruleName && `(${route.ruleName})`].filter(Boolean).join(" ")]);
    rows.push(["Match", [`host ${route.hostname}`, route.match].filter(Boolean).join(", ")]);
  }
  return [
    ...rows,
    ...policies.map(policyRow),
    ...outcomeRows(outcomes),
    ...notes.map((text): Row => ["Note", text]),
    ...problems.map((text): Row => ["Problem", text, "yellow"]),
  ];
}

function policyRow({ object, target, fields, overridden }: AppliedPolicy): Row {
  const settings = [...fields, ...overridden.map((field) => `${field} (overridden)`)];
  return ["Policy", `${object} on ${target}: ${settings.join(", ") || "nothing for this request"}`];
}

/** Steps that all outcomes share come once before them, and the others under their outcome. */
function outcomeRows(outcomes: readonly Outcome[]): Row[] {
  const steps = outcomes.map(({ checks, filters }): Row[] => [
    ...checks.map(({ text, verdict }): Row => ["Check", `${text} (${verdict})`, VERDICT_COLOURS[verdict]]),
    ...filters.map((text): Row => ["Filter", text]),
  ]);
  const isShared = ([, text]: Row): boolean => steps.every((rows) => rows.some((row) => row[1] === text));
  return [
    ...(steps[0] ?? []).filter(isShared),
    ...outcomes.flatMap((outcome, index) => [
      resultRow(outcome),
      ...(steps[index] ?? []).filter((row) => !isShared(row)).map(([, text, colour]): Row => ["", `  ${text}`, colour]),
    ]),
  ];
}

function resultRow({ action, status = 200, share, weight, text }: Outcome): Row {
  const part = share < 1 ? `${Number((share * 100).toPrecision(3))}% (weight ${weight}) ` : "";
  return ["Result", part + text, action === "close" || status >= 400 ? "red" : "green"];
}
