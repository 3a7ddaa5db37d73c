import { counted } from "../../core/common/phrases.ts";
import type { FleetDiff, Roll, Write } from "../../core/inspect/diff/schema.ts";
import { line, type Section, sectionsOf } from "../inspect/present-diff.ts";
import { indented, oneLine, paint } from "../terminal/output.ts";
import type { ClusterDiff, PolicyDiff } from "./diff.ts";
import { planText, someNames } from "./present.ts";

const BRIEF = { names: 8, groups: 10, lines: 24 };
const FULL = { names: Infinity, groups: Infinity, lines: Infinity };
type Limits = typeof BRIEF;

type Answered = Extract<ClusterDiff, { diff: FleetDiff }>;

interface Group {
  names: string[];
  isLosing: boolean;
  breaks: boolean;
  lines: string[];
}

const namesOf = (clusters: readonly ClusterDiff[]): string[] => clusters.map(({ name }) => name);
const breaks = ({ diff }: Answered): boolean => diff.problems.some(({ change }) => change === "new");

/** Statuses and a proxy's Secrets only repeat the other sections, with names and digests of each cluster's own. */
const isTelling = ({ action, object }: Write): boolean => action !== "status" && !object.startsWith("Secret/");

function rollLine({ object, image }: Roll): string {
  return line("~", image ? `${object}: ${image.before} -> ${image.after}` : object);
}

/** What breaks comes first, since the end may be cut off. */
function linesOf({ traffic, problems, writes, rolls }: FleetDiff): string[] {
  const none = { traffic: [], problems: [], writes: [] };
  const sections: Section[] = [
    ...sectionsOf({ ...none, problems }),
    { title: "Pods that would be replaced", lines: rolls.map(rollLine) },
    ...sectionsOf({ ...none, traffic, writes: writes.filter(isTelling) }),
  ];
  const lines = sections.flatMap(({ title, lines }) => (lines.length > 0 ? [oneLine(title), ...lines] : []));
  if (lines.length > 0) return lines;
  const isStatusOnly = writes.every(({ action }) => action === "status");
  return [isStatusOnly ? "Only statuses change." : "The proxies' configuration changes, but no rule's traffic."];
}

/** Those with new problems first, and then the largest. */
function groupsOf(changed: readonly Answered[]): Group[] {
  const groups = new Map<string, Group>();
  for (const cluster of changed) {
    const [isLosing, lines] = [cluster.wave === undefined, linesOf(cluster.diff)];
    const key = JSON.stringify([isLosing, lines]);
    const group = groups.get(key) ?? { names: [], isLosing, breaks: breaks(cluster), lines };
    group.names.push(cluster.name);
    groups.set(key, group);
  }
  return [...groups.values()].sort((a, b) => Number(b.breaks) - Number(a.breaks) || b.names.length - a.names.length);
}

function heading(what: string, names: readonly string[], most: number): string {
  return `${paint("bold", `${what} ${counted(names.length, "cluster")}`)}: ${someNames(names, most)}`;
}

function groupText({ names, isLosing, lines }: Group, limits: Limits): string {
  const rest = lines.length - limits.lines;
  const shown = rest > 1 ? [...lines.slice(0, limits.lines), `and ${rest} more lines, which --all shows`] : lines;
  return `${heading(isLosing ? "Lost by" : "In", names, limits.names)}\n${indented(shown.join("\n"))}`;
}

/** Each is named, however many there are. Those with the same cause share a line. */
function failuresText(failed: readonly Extract<ClusterDiff, { error: string }>[]): string {
  const byCause = Map.groupBy(failed, ({ name, error }) =>
    error.replace(/[\w.-]*\w/g, (word) => (word === name ? "it" : word)),
  );
  const lines = [...byCause].map(([cause, alike]) => line("!", `${namesOf(alike).join(", ")}: ${cause}`));
  return [paint("bold", `Unknown in ${counted(failed.length, "cluster")}, which could not be asked`), ...lines].join(
    "\n",
  );
}

function policyText({ plan, clusters }: PolicyDiff, limits: Limits): string {
  const answered = clusters.filter((cluster) => "diff" in cluster);
  const failed = clusters.filter((cluster) => "error" in cluster);
  const changed = answered.filter(({ diff }) => diff.differs);
  const same = answered.filter(({ diff }) => !diff.differs);
  const groups = groupsOf(changed);
  const hidden = groups.slice(limits.groups).flatMap(({ names }) => names);
  const totals = [
    [changed.length, "would change"],
    [changed.filter(breaks).length, "with new problems"],
    [changed.filter(({ diff }) => diff.rolls.length > 0).length, "with pods replaced"],
    [same.length, "unchanged"],
    [failed.length, "unknown"],
  ].filter(([total], index) => total !== 0 || index === 0);
  const title = plan.isChange ? `would become revision ${plan.revision}` : `is revision ${plan.revision} already`;
  return [
    `${paint("bold", `${plan.name} ${title}`)}\n${planText(plan, limits.names)}`,
    ...groups.slice(0, limits.groups).map((group) => groupText(group, limits)),
    hidden.length > 0 &&
      `${heading("Other changes in", hidden, limits.names)}\n  --all shows them, and --cluster NAME one cluster's.`,
    same.length > 0 && heading("No difference in", namesOf(same), limits.names),
    failed.length > 0 && failuresText(failed),
    `Of ${counted(clusters.length, "cluster")}: ${totals.map((total) => total.join(" ")).join(", ")}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function presentFleetDiff(diffs: readonly PolicyDiff[], { isFull }: { isFull: boolean }): string {
  return diffs.map((each) => policyText(each, isFull ? FULL : BRIEF)).join("\n\n");
}
