import pLimit from "p-limit";
import { accountOf } from "../../common/deployments.ts";
import { type KubeObject, objectKey, refOf } from "../../common/kube-object.ts";
import { ACCESS_KINDS } from "../../common/names.ts";
import { placementKey, placementOf, proxyKeyOf } from "../../common/placement.ts";
import { remove } from "../../kube/objects.ts";
import type { Rendering } from "../../translate/index.ts";
import { appliedObject, type ObjectWrite, planDeletions, planObject } from "../plan/objects.ts";
import { handoverOf } from "./handover.ts";
import { storesOnlyBundle, withFollows } from "./head-secret.ts";
import { applyOwned } from "./owned-object.ts";
import type { PodDelivery } from "./pod-delivery.ts";
import type { Workspace } from "./writes.ts";

const CONCURRENT_PROXIES = 8;

/** `isFinal` is asked whether the write leaves nothing to plan again. */
function write(
  workspace: Workspace,
  planned: ObjectWrite,
  isFinal?: (stored: KubeObject) => boolean,
): Promise<boolean> {
  const { context, view, lastApplied, writes, replan } = workspace;
  const { object, live } = planned;
  return writes.attempt({
    ref: refOf(object),
    outcome: live ? "updated" : "created",
    async send(): Promise<void> {
      const sent = { object: withFollows(workspace, planned), live };
      const stored = await applyOwned(context.connection, view.resourceOf(object.kind), sent);
      view.put(stored);
      lastApplied.objects.set(objectKey(object), appliedObject(planned, stored));
      const isNewest = view.get(refOf(object))?.metadata.resourceVersion === stored.metadata.resourceVersion;
      if (!isNewest || !isFinal?.(stored)) replan();
    },
  });
}

function deleteObject({ context, view, writes, replan }: Workspace, live: KubeObject): Promise<boolean> {
  return writes.attempt({
    ref: refOf(live),
    outcome: "deleted",
    async send(): Promise<void> {
      await remove(context.connection, view.resourceOf(live.kind), live);
      view.drop(live);
      // A proxy that was replaced stays for as long as its Service does.
      if (live.kind === "Service") replan();
    },
  });
}

async function writeAll(workspace: Workspace, step: readonly ObjectWrite[]): Promise<boolean> {
  return (await Promise.all(step.map((planned) => write(workspace, planned)))).every(Boolean);
}

/**
 * Writes a proxy's account before the pods that run as it, and its role before the binding. Returns whether the pods and
 * Services are in place, which they can be without the rest.
 */
async function writePods(workspace: Workspace, planned: readonly ObjectWrite[]): Promise<boolean> {
  const failed = new Set<string>();
  const isFirst = ({ object }: ObjectWrite): boolean => object.kind === "ServiceAccount" || object.kind === "Role";
  const writeEach = (step: readonly ObjectWrite[]): Promise<unknown> =>
    Promise.all(step.map(async (each) => (await write(workspace, each)) || failed.add(each.object.kind)));
  await writeEach(planned.filter(isFirst));
  // The name may be somebody else's.
  const lacks = (kind: string): boolean =>
    failed.has(kind) && planned.some(({ object, live }) => object.kind === kind && !live);
  const mustWait = ({ object, live }: ObjectWrite): boolean =>
    object.kind === "RoleBinding"
      ? lacks("ServiceAccount") || lacks("Role")
      : lacks("ServiceAccount") && accountOf(object) !== undefined && accountOf(object) !== accountOf(live);
  const rest = planned.filter((each) => !isFirst(each));
  for (const { object } of rest.filter(mustWait)) failed.add(object.kind);
  await writeEach(rest.filter((each) => !mustWait(each)));
  return [...failed].every((kind) => ACCESS_KINDS.includes(kind));
}

/**
 * Brings every proxy's objects in line, hands its revision to `delivery`, then deletes what is no longer wanted.
 * `seen` holds the objects that the proxies were translated from. Returns the keys of all that needed a write, but for
 * a bundle that is now stored and calls for nothing more.
 */
export async function applyProxies(
  workspace: Workspace,
  delivery: PodDelivery,
  { proxies, isMoving }: Rendering,
  seen: ReadonlyMap<string, KubeObject>,
): Promise<string[]> {
  const { context, lastApplied } = workspace;
  const limit = pLimit(CONCURRENT_PROXIES);
  const needed = new Set<string>();
  const written: ObjectWrite[] = [];
  const unfinished = new Set<string>();
  const switched = new Set<string>();

  const plan = (object: KubeObject): ObjectWrite | [] =>
    planObject(object, seen.get(objectKey(object)), lastApplied.objects.get(objectKey(object))) ?? [];

  await limit.map(proxies, async (proxy) => {
    const slots = proxy.secrets.slots.flatMap(plan);
    const [head] = proxy.secrets.head ? [plan(proxy.secrets.head)].flat() : [];
    const others = [...proxy.access, ...proxy.workload, ...proxy.services].flatMap(plan);
    for (const { object } of [...slots, ...(head ? [head] : []), ...others]) needed.add(objectKey(object));
    // A move goes by what is stored, and a slot that the head has left is deleted in the next round.
    const isPlain = !isMoving && !proxy.problem && proxy.secrets.slots.length === 0;
    const writeHead = (planned: ObjectWrite): Promise<boolean> =>
      write(
        workspace,
        planned,
        (stored) => isPlain && storesOnlyBundle(planned, stored) && needed.delete(objectKey(stored)),
      );
    // The head names the slots' parts, so it is written after them.
    const configured = (await writeAll(workspace, slots)) && (!head || (await writeHead(head)));
    if (configured) {
      switched.add(placementKey(proxy));
      delivery.deliver(proxy, { justWritten: slots.length > 0 || head !== undefined });
    }
    if (configured && (await writePods(workspace, others))) written.push(...others);
    else unfinished.add(proxy.id);
  });

  // Pods and Secrets may be in use for as long as their replacements are not in place. A spare slot, which may hold a
  // revoked key, is out of use as soon as the head has switched.
  const isOutOfUse = (live: KubeObject): boolean =>
    live.kind === "Service" ||
    !unfinished.has(placementOf(live).id) ||
    (live.kind === "Secret" && switched.has(proxyKeyOf(live)));
  const deletions = planDeletions(proxies, [...seen.values()], context.settings.controllerName).filter(isOutOfUse);
  const handover = handoverOf(workspace);
  const deleteLive = (live: KubeObject): Promise<boolean> => deleteObject(workspace, live);
  await limit.map(await handover.deferReplaced(deletions, proxies, deleteLive), deleteLive);
  await handover.awaitNodes(written, proxies);
  return [...needed, ...deletions.map(objectKey)];
}
