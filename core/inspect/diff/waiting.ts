import { contentOf } from "../../reconcile/history/content.ts";
import { compareInventories } from "../../reconcile/history/inventory.ts";
import { compareTraffic } from "../../traffic/compare.ts";
import { openSubject } from "../subject/open.ts";
import type { Subject } from "../subject/subject.ts";
import type { Baseline, WaitingChanges } from "../subject/waiting.ts";
import { nextPassWrites } from "./next-pass.ts";

// They share one item of the table with the answer.
const MOST_CHANGES = 1_000;

/** The cluster itself tells whether anything waits. The history only supplies the words for it. */
export async function waitingChanges(subject: Subject, { revision, content }: Baseline): Promise<WaitingChanges> {
  const inspected = await (await openSubject(subject))();
  const planned = await nextPassWrites(inspected, subject);
  const writes = planned.filter(({ action }) => action !== "status").map(({ object }) => object);
  if (writes.length === 0 || !content) {
    return { writes: writes.slice(0, MOST_CHANGES), traffic: [], objects: [], omitted: excess(writes) };
  }
  const now = contentOf({ rendering: inspected, translation: inspected.translation }, subject.settings.controllerName);
  const traffic = compareTraffic(content.traffic, now.traffic);
  const objects = compareInventories(content.objects, now.objects);
  return {
    writes: writes.slice(0, MOST_CHANGES),
    revision,
    traffic: traffic.slice(0, MOST_CHANGES),
    objects: objects.slice(0, MOST_CHANGES),
    omitted: excess(writes) + excess(traffic) + excess(objects),
  };
}

const excess = ({ length }: readonly unknown[]): number => Math.max(0, length - MOST_CHANGES);
