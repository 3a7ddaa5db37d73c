import { memoize } from "../../common/collections.ts";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { PODS, SERVICES } from "../../kube/builtin.ts";
import { readSnapshot } from "../../snapshot/read.ts";
import { objectsOf, type Rendering, render, report, type Translated } from "../../translate/index.ts";
import type { Snapshot } from "../../translate/model/snapshot.ts";
import type { Translation } from "../../translate/model/translation.ts";
import type { LinkExchange } from "../apply/link-exchange.ts";
import type { PodDelivery } from "../apply/pod-delivery.ts";
import { applyProxies } from "../apply/proxies.ts";
import type { RoutingLabels } from "../apply/routing-labels.ts";
import type { StatusQueue } from "../apply/status-queue.ts";
import type { Workspace } from "../apply/writes.ts";
import type { FleetExchange } from "../fleet/exchange.ts";
import { isEqual } from "../plan/compare.ts";
import { keepOnly } from "../plan/last-applied.ts";

export interface Writers {
  workspace: Workspace;
  delivery: PodDelivery;
  statuses: StatusQueue;
  links: LinkExchange;
  labels: RoutingLabels;
  fleet: FleetExchange;
}

/** What one round worked from, and what it made of that. */
export interface Round extends Translated {
  /** The keys of the proxies' objects that needed a write. */
  objectsNeeded: readonly string[];
}

const keyOf = memoize(objectKey);

function byKey({ objects }: Snapshot): Map<string, KubeObject> {
  return new Map(objects.map((object) => [keyOf(object), object]));
}

function withAnswers({ workspace, delivery }: Writers, snapshot: Snapshot): Snapshot {
  return { ...snapshot, pods: delivery.answers(), refusedWrites: workspace.writes.refusals() };
}

/** Reads what the view lacks, and translates it. */
export async function translateView(writers: Writers): Promise<Translated> {
  const { view, context } = writers.workspace;
  const rendering = render(await readSnapshot(view, writers.links.received, (read) => withAnswers(writers, read)));
  const now = new Date(context.now());
  const reportOf = memoize((each: Rendering) => report(each, { now }));
  return {
    rendering,
    // Traffic does not wait for the statuses to be worked out.
    get translation(): Translation {
      return reportOf(rendering);
    },
  };
}

/** Plans and applies one translation: proxies first, then statuses, which go on in the background. */
export async function applyRound(writers: Writers, translated: Translated): Promise<Round> {
  const { rendering } = translated;
  const { workspace, delivery, links, labels } = writers;
  const { snapshot } = rendering.index;
  const seen = byKey(snapshot);
  delivery.survey();
  const objectsNeeded = await applyProxies(workspace, delivery, rendering, seen);
  // Statuses would compete with the pods for the API server, which is where those get the change.
  if (delivery.isFetching()) await workspace.pause();
  const { translation } = translated;
  writers.fleet.noteApplied(rendering);
  labels.keep(
    translation.labelled ?? [],
    snapshot.objects.filter(({ kind }) => kind === SERVICES.kind),
  );
  await links.publish(translation.offers);
  const wanted = new Set(translation.proxies.flatMap(objectsOf).map(objectKey));
  keepOnly(workspace.lastApplied.objects, (key) => wanted.has(key));
  applyStatuses(writers, { snapshot, seen }, translation, objectsNeeded);
  return { rendering, translation, objectsNeeded };
}

/** Whether what pods answer can change no more than statuses. It also chooses a fallback, and times a move. */
export function isAtRest({ rendering, objectsNeeded }: Round): boolean {
  return objectsNeeded.length === 0 && !rendering.isMoving;
}

/** Tells what the pods have answered since a round that is at rest, without rendering again. */
export function reportAgain(writers: Writers, { rendering }: Round): Translated {
  const { view, context } = writers.workspace;
  const snapshot = withAnswers(writers, view.snapshot());
  const translation = report(rendering, { now: new Date(context.now()), snapshot });
  writers.delivery.survey();
  applyStatuses(writers, { snapshot, seen: byKey(snapshot) }, translation, []);
  return { rendering, translation };
}

function applyStatuses(
  { workspace, delivery, statuses, fleet }: Writers,
  { snapshot, seen }: { snapshot: Snapshot; seen: ReadonlyMap<string, KubeObject> },
  translation: Translation,
  objectsNeeded: readonly string[],
): void {
  const { view, writes } = workspace;
  // A Gateway's status tells of its pods and of refused writes, so it waits for the round that knows of them.
  const isOutdated = !isEqual(writes.refusals(), snapshot.refusedWrites);
  const unsettled = translation.proxies.filter((proxy) => isOutdated || delivery.wasUnasked(proxy));
  const statusesNeeded = statuses.replace(
    translation.statuses,
    seen,
    new Set(unsettled.flatMap(({ gateways }) => gateways.map(refKey))),
  );
  const needed = new Set([
    ...objectsNeeded,
    ...statusesNeeded,
    ...fleet.unstored(),
    ...view.all(PODS.kind).map(objectKey),
  ]);
  writes.forgetFailures((key) => needed.has(key));
  if (!isEqual(writes.refusals(), snapshot.refusedWrites)) workspace.replan();
}
