import type { History, RevisionDiff } from "../../core/inspect/history/history.ts";
import type { ObjectChange, Revision } from "../../core/reconcile/history/schema.ts";
import { ago, indented, oneLine, paint, table } from "../terminal/output.ts";

const LONGEST_SUMMARY = 100;

const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)}s`;

const andMore = (count: number): string => (count > 1 ? `, and ${count - 1} more` : "");

function generations({ from, to }: ObjectChange): string {
  const known = [...new Set([from, to])].filter((generation) => generation !== undefined);
  return known.length > 0 ? `generation ${known.join(" -> ")}` : "";
}

function summaryOf(revision: Revision): string {
  const {
    errors: [error],
    causes: [cause],
    causeCount,
    written: [write],
    backends: [backend] = [],
    backendCount = 0,
  } = revision;
  if (error) return (error.object ? `${error.object}: ${error.message}` : error.message).slice(0, LONGEST_SUMMARY);
  const change = cause ? `${cause.object} ${cause.change}${andMore(causeCount)}` : undefined;
  const readiness =
    backend &&
    `${backend.object} has ${backend.isReady ? "a ready pod again" : "no ready pod"}${andMore(backendCount)}`;
  if (readiness || change) return [readiness, change].filter(Boolean).join("; ");
  return write ? `no object changed; wrote ${write.object}` : "no object changed";
}

function section(title: string, rows: string[][], total = rows.length): string[] {
  if (total === 0) return [];
  const more = total > rows.length ? `\nand ${total - rows.length} more` : "";
  return [`${paint("bold", title)}\n${indented(table(rows) + more)}`];
}

const objectRow = (each: ObjectChange): string[] => [each.change, each.object, generations(each)];

export function presentHistory({ revisions }: History): string {
  if (revisions.length === 0) return "No pass has been recorded for this cluster.";
  const rows = revisions.map((each) => {
    const { revision, at, trigger, durationMs, result, writes } = each;
    return [String(revision), ago(at), trigger, seconds(durationMs), result, String(writes), summaryOf(each)];
  });
  const lines = table([["REVISION", "WHEN", "TRIGGER", "TOOK", "RESULT", "WRITES", "WHY"], ...rows]).split("\n");
  return lines.map((line, index) => (revisions[index - 1]?.errorCount ? paint("red", line) : line)).join("\n");
}

export function presentRevision(each: Revision): string {
  const { revision, at, trigger, durationMs, result, causes, written, errors } = each;
  const writeRows = written.map(({ outcome, object }) => [outcome, object]);
  const errorRows = errors.map(({ object, message }) => [object ? `${object}: ${message}` : message]);
  return [
    oneLine(`Revision ${revision}: ${result} at ${at}, after ${seconds(durationMs)}. Trigger: ${trigger}.`),
    ...section("Objects", causes.map(objectRow), each.causeCount),
    ...section("Backends", each.backends?.map(({ message }) => [message]) ?? [], each.backendCount),
    ...section("Writes", writeRows, each.writes),
    ...section("Errors", errorRows, each.errorCount),
  ].join("\n\n");
}

export function presentRevisionDiff({ from, to, objects, traffic, omitted }: RevisionDiff): string {
  if (objects.length + traffic.length === 0) return `Revisions ${from} and ${to} have the same objects and traffic.`;
  const trafficRows = traffic.map(({ text }) => [text]);
  return [
    ...(traffic.length > 0 ? section("Traffic", trafficRows) : ["Traffic is the same."]),
    ...section("Objects", objects.map(objectRow)),
    ...(omitted > 0 ? [`${omitted} more changes are left out.`] : []),
  ].join("\n\n");
}
