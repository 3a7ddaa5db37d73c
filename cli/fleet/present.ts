import { counted } from "../../core/common/phrases.ts";
import { firstNames } from "../../core/common/problem.ts";
import {
  CLUSTER_STATES,
  type ClusterStatus,
  type Plan,
  type PolicyStatus,
  type PolicySummary,
  type Wave,
} from "../../functions/rollout/schemas.ts";
import { ago, oneLine, table } from "../terminal/output.ts";

const MOST_NAMES = 8;
const MOST_ROWS = 50;

export function someNames(names: readonly string[], most = MOST_NAMES): string {
  // The last name takes no more room than "and 1 more".
  return firstNames(names, names.length === most + 1 ? most + 1 : most);
}

export function countsText({ counts }: PolicySummary): string {
  const present = CLUSTER_STATES.filter((state) => counts[state]);
  return present.map((state) => `${counts[state]} ${state}`).join(", ") || "no cluster";
}

export function phaseText({ phase, wave, waveCount }: PolicySummary): string {
  const isInWave = wave !== undefined && (phase === "progressing" || phase === "halted");
  return isInWave ? `${phase} in wave ${wave} of ${waveCount}` : phase;
}

function waveCells({ wave, selector, percent, soakSeconds, clusters }: Wave, most?: number): string[] {
  const takes = selector ?? (percent ? `${percent}%` : wave === 1 ? "all" : "the rest");
  const members = clusters.length > 0 ? `${clusters.length}: ${someNames(clusters, most)}` : "none";
  return [String(wave), takes, `${soakSeconds} s`, members];
}

/** `most` is how many clusters of a list are named. */
export function planText({ waves, losing }: Plan, most?: number): string {
  const rows = table([["WAVE", "TAKES", "SOAK", "CLUSTERS"], ...waves.map((wave) => waveCells(wave, most))]);
  if (losing.length === 0) return rows;
  return `${rows}\nAfter the last wave, ${counted(losing.length, "cluster")} would lose the policy: ${someNames(losing, most)}`;
}

export function policiesTable(policies: readonly PolicySummary[]): string {
  if (policies.length === 0) return "There is no fleet policy. Add one with `wakegate fleet apply -f FILE`.";
  return table([
    ["NAME", "PHASE", "REVISION", "STABLE", "SELECTOR", "CLUSTERS", "CHANGED", "REASON"],
    ...policies.map((policy) => [
      policy.name,
      phaseText(policy),
      String(policy.revision ?? "-"),
      String(policy.stable ?? "-"),
      policy.selector ?? "-",
      countsText(policy),
      policy.changedAt ? ago(policy.changedAt) : "-",
      policy.reason ?? "",
    ]),
  ]);
}

/** In a large fleet, clusters that stand alike share a row, and those that need a look come first. */
function clustersTable(clusters: readonly ClusterStatus[]): string {
  const cells = ({ wave, holds, state, reason }: ClusterStatus): string[] =>
    [wave ?? "-", holds ?? "-", state, reason ?? ""].map(String);
  const columns = ["CLUSTER", "WAVE", "HOLDS", "STATE", "REASON"];
  if (clusters.length <= MOST_ROWS) return table([columns, ...clusters.map((each) => [each.name, ...cells(each)])]);
  const urgency = ({ state }: ClusterStatus): number => ["paused", "unreachable", "failed"].indexOf(state);
  const sorted = clusters.toSorted((a, b) => urgency(b) - urgency(a));
  const rows = [...Map.groupBy(sorted, (each) => cells(each).join("\n"))].map(([key, alike]) => [
    someNames(
      alike.map(({ name }) => name),
      2,
    ),
    ...key.split("\n"),
  ]);
  const rest = rows.length > MOST_ROWS ? `\nand ${rows.length - MOST_ROWS} more rows` : "";
  return `${table([columns, ...rows.slice(0, MOST_ROWS)])}${rest}\n-o json lists every cluster.`;
}

export function statusText(status: PolicyStatus): string {
  const { name, reason, revision, stable, selector, changedAt, waves, clusters, history } = status;
  const facts = [
    ["Name:", name],
    ["Phase:", phaseText(status)],
    ["Reason:", reason],
    ["Revision:", revision?.toString()],
    ["Stable:", revision === undefined ? undefined : String(stable ?? "none")],
    ["Selector:", revision === undefined ? undefined : (selector ?? "all clusters")],
    ["Clusters:", countsText(status)],
    ["Changed:", changedAt && ago(changedAt)],
  ].filter((row): row is string[] => row[1] !== undefined);
  const waveRows = waves.map((wave) => waveCells(wave).toSpliced(1, 0, wave.state));
  const revisionRows = history.map((each) => [
    String(each.revision),
    ago(each.appliedAt),
    each.outcome,
    someNames(each.fields, 4),
    // The newest one's is above.
    each.reason === reason ? "" : (each.reason ?? ""),
  ]);
  return [
    table(facts),
    waves.length > 0 && table([["WAVE", "STATE", "TAKES", "SOAK", "CLUSTERS"], ...waveRows]),
    clusters.length > 0 && clustersTable(clusters),
    history.length > 0 && table([["REVISION", "APPLIED", "OUTCOME", "SETS", "REASON"], ...revisionRows]),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function progressText(status: PolicyStatus): string {
  const reason = status.reason ? `. ${status.reason}` : "";
  return oneLine(`${status.name}: ${phaseText(status)}: ${countsText(status)}${reason}`);
}
