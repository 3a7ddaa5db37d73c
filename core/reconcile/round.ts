import { PODS } from "../kube/builtin.ts";
import { objectKey } from "../translate/kube-object.ts";
import type { Snapshot } from "../translate/snapshot.ts";
import { type Resolution, resolve } from "../translate/translate.ts";
import type { Translation } from "../translate/translation.ts";
import type { PodDelivery } from "./apply/pod-delivery.ts";
import type { StatusQueue } from "./apply/status-queue.ts";
import { applyTraffic } from "./apply/traffic.ts";
import type { Workspace } from "./apply/workspace.ts";
import { keepOnly } from "./plan/last-applied.ts";

export interface Writers {
  workspace: Workspace;
  delivery: PodDelivery;
  statuses: StatusQueue;
}

/** Resolves the view, again after each read, until it refers to nothing that has not been read. */
export async function resolveWhole({
  view,
  context,
}: Workspace): Promise<{ snapshot: Snapshot; resolution: Resolution }> {
  for (;;) {
    const snapshot = view.snapshot();
    const resolution = resolve(snapshot, context.settings);
    if (!(await view.require(resolution.references))) return { snapshot, resolution };
  }
}

/** Plans and applies one translation: traffic first, then statuses, which go on in the background. */
export async function applyRound(
  { workspace, delivery, statuses }: Writers,
  snapshot: Snapshot,
  translation: Translation,
): Promise<void> {
  const { view, lastApplied, writes } = workspace;
  const seen = new Map(snapshot.objects.map((object) => [objectKey(object), object]));

  delivery.survey();
  const objectsNeeded = await applyTraffic(workspace, delivery, translation.proxies, seen);
  const statusesNeeded = statuses.replace(translation.statuses, seen);

  const wanted = new Set(translation.proxies.flatMap(({ steps }) => steps.flat().map(objectKey)));
  keepOnly(lastApplied.objects, (key) => wanted.has(key));
  const needed = new Set([...objectsNeeded, ...statusesNeeded, ...view.all(PODS.kind).map(objectKey)]);
  writes.forgetFailures((key) => needed.has(key));
}
