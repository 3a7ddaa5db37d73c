import type { KubeObject } from "../../core/common/kube-object.ts";
import { revisionOf } from "../../core/inspect/history/history.ts";
import type { Baseline, Waiting, WaitingChanges } from "../../core/inspect/subject/waiting.ts";
import { loadContent } from "../../core/reconcile/history/archive.ts";
import type { Cluster } from "../../core/store/clusters.ts";
import { listEntries } from "../../core/store/history.ts";
import { hasNewRings, type Lock, readLock } from "../../core/store/lock.ts";
import { healthOf, isDoorbellHeard } from "../fleet/health.ts";
import { isPausing } from "../fleet/pause.ts";
import type { Services } from "../services/services.ts";
import { inquire } from "./inquire.ts";

/** A question must fit into an item of the table, and unpacked into a reply to an agent. */
const MOST_BASELINE = { packedBytes: 250_000, characters: 2_500_000 };

const REFUSED = "A proxy has refused its configuration, so this may include changes that are not live.";

/** Why a change might not have reached the proxies. Nothing where it does so at once, which saves the comparison. */
function holdUp(cluster: Cluster, lock: Lock, now: number): string | undefined {
  const { name, agent } = cluster;
  const reasons = {
    paused: `${name} is ${isPausing(cluster, lock, now) ? "pausing" : "paused"}`,
    failing: `The last pass over ${name} failed`,
    stale: `A pass over ${name} is overdue`,
    pending: `No pass over ${name} has ended yet`,
    healthy:
      agent || (isDoorbellHeard(cluster, lock) && !hasNewRings(lock))
        ? undefined
        : `The next pass over ${name} has yet to run`,
  };
  return reasons[healthOf(cluster, lock, now)];
}

/** The last revision whose writes went through. */
async function baselineOf({ table }: Services, { id }: Cluster): Promise<Baseline> {
  const entries = await listEntries(table, id);
  const entry = entries.find((each) => ["succeeded", "handed-over"].includes(revisionOf(each).result));
  if (!entry?.content || entry.content.bytes > MOST_BASELINE.packedBytes) return {};
  const content = await loadContent(table, id, entry);
  return content && JSON.stringify(content).length <= MOST_BASELINE.characters
    ? { revision: entry.revision, content }
    : {};
}

function messageOf(reason: string, changes: WaitingChanges | undefined): string {
  if (!changes) return `${reason}, so this may include changes that are not live.`;
  return changes.writes.length > 0
    ? `${reason}, so changes are waiting. This includes them, and is not what the proxies do now.`
    : `${reason}. No change is waiting.`;
}

/** These answers are worked out from the cluster's objects, so they say when the proxies are behind those. */
export async function inquireWithWaiting<T extends object>(
  services: Services,
  cluster: Cluster,
  topic: "explain" | "topology",
  question: object & { files?: KubeObject[] } = {},
): Promise<T & { waiting?: Waiting }> {
  const lock = await readLock(services.table, cluster.id);
  const reason = holdUp(cluster, lock, services.now());
  const asked = { ...question, ...(reason && { waitingSince: await baselineOf(services, cluster) }) };
  const answered = await inquire<T & { waitingChanges?: WaitingChanges }>(services, cluster, topic, asked);
  const { waitingChanges: changes, ...answer } = answered;
  const isHeldUp = reason && (cluster.paused || changes?.writes.length !== 0);
  const message = [isHeldUp && messageOf(reason, changes), lock.counts?.rejections && REFUSED]
    .filter(Boolean)
    .join(" ");
  return { ...(answer as T), ...(message && { waiting: { message, changes } }) };
}
