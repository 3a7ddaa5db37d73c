import * as z from "zod";
import { loadContent } from "../../reconcile/history/archive.ts";
import type { Content } from "../../reconcile/history/content.ts";
import { compareInventories } from "../../reconcile/history/inventory.ts";
import { objectChangeSchema, type Revision, revisionSchema } from "../../reconcile/history/schema.ts";
import { getEntry, listEntries, type StoredEntry, textOf } from "../../store/history.ts";
import type { Table } from "../../store/table.ts";
import { compareTraffic } from "../../traffic/compare.ts";
import { trafficChangeSchema } from "../../traffic/schema.ts";
import { QuestionError } from "../subject/subject.ts";

export const historySchema = z.object({ revisions: z.array(revisionSchema).describe("Newest first.") });
export type History = z.infer<typeof historySchema>;

export const revisionDiffSchema = z.object({
  from: z.number(),
  to: z.number(),
  objects: z.array(objectChangeSchema),
  traffic: z.array(trafficChangeSchema),
  omitted: z.number().describe("How many changes are left out, since each list holds at most 5,000."),
});
export type RevisionDiff = z.infer<typeof revisionDiffSchema>;

// A Lambda function's reply holds 6 MB.
const MOST_CHANGES = 5_000;

export const revisionOf = (entry: StoredEntry): Revision => revisionSchema.parse(JSON.parse(textOf(entry)));

async function entryAt(table: Table, clusterId: string, revision: number): Promise<StoredEntry> {
  const entry = await getEntry(table, clusterId, revision);
  if (entry) return entry;
  const kept = await listEntries(table, clusterId);
  const range = kept[0] ? `runs from ${kept.at(-1)?.revision} to ${kept[0].revision}` : "is empty";
  throw new QuestionError(`revision ${revision} is not in the history, which ${range}`);
}

async function contentAt(table: Table, clusterId: string, revision: number): Promise<Content> {
  const entry = await entryAt(table, clusterId, revision);
  const content = await loadContent(table, clusterId, entry);
  if (content) return content;
  const reason = entry.content ? "its objects are no longer kept" : "no pass up to it could read the cluster";
  throw new QuestionError(`revision ${revision} cannot be compared: ${reason}`);
}

export async function readHistory(table: Table, clusterId: string, limit?: number): Promise<History> {
  return { revisions: (await listEntries(table, clusterId)).slice(0, limit).map(revisionOf) };
}

export async function readRevision(table: Table, clusterId: string, revision: number): Promise<Revision> {
  return revisionOf(await entryAt(table, clusterId, revision));
}

/** `from` may be the later of the two, which shows what going back would change. */
export async function compareRevisions(
  table: Table,
  clusterId: string,
  from: number,
  to: number,
): Promise<RevisionDiff> {
  const [before, after] = await Promise.all([contentAt(table, clusterId, from), contentAt(table, clusterId, to)]);
  const objects = compareInventories(before.objects, after.objects);
  const traffic = compareTraffic(before.traffic, after.traffic);
  const omitted = Math.max(0, objects.length - MOST_CHANGES) + Math.max(0, traffic.length - MOST_CHANGES);
  return { from, to, objects: objects.slice(0, MOST_CHANGES), traffic: traffic.slice(0, MOST_CHANGES), omitted };
}
