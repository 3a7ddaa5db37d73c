import * as z from "zod";
import { sortedBy } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import { fleetPolicyRef } from "../../common/fleet-policies.ts";
import { servedRevision } from "../../common/kept-policies.ts";
import { REFERENCED_KINDS } from "../../common/kinds.ts";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { isOwned } from "../../common/names.ts";
import { serviceOf } from "../../snapshot/endpoints.ts";
import { isRelevant } from "../../snapshot/relevance.ts";
import { keptPoliciesOf, type Translated } from "../../translate/index.ts";
import type { ObjectChange } from "./schema.ts";

/** The users' objects that a pass worked from: each one's key, fingerprint and generation. */
export const inventorySchema = z.array(z.tuple([z.string(), z.string(), z.number().nullable()]));
export type Inventory = z.infer<typeof inventorySchema>;

/** A status is no part of it. Nor is a Secret's data, since even a hash of a password can be guessed from. */
function fingerprintOf({ kind, metadata, spec }: KubeObject): string {
  const { uid, generation, resourceVersion, labels, annotations } = metadata;
  const parts = REFERENCED_KINDS.has(kind) ? [resourceVersion] : [generation ?? spec, labels, annotations];
  return digest(JSON.stringify([uid, ...parts]), 8);
}

function objectsInUse({ rendering, translation }: Translated, controllerName: string): KubeObject[] {
  const { references, index } = rendering;
  const { snapshot } = index;
  const dependencies = new Set(translation.dependencies);
  const readByEndpoints = new Set(references.endpointServices.map(refKey));
  const used = snapshot.objects.filter((object) => {
    const { kind } = object;
    if (kind === "Namespace" || isOwned(object, controllerName)) return false;
    if (kind !== "EndpointSlice") return isRelevant([object], (key) => dependencies.has(key));
    // Some passes read all slices, to warn. Only these bear on traffic.
    return readByEndpoints.has(serviceOf(object));
  });
  const homes = new Set(used.map(({ metadata }) => metadata.namespace));
  return used.concat(snapshot.objects.filter(({ kind, metadata }) => kind === "Namespace" && homes.has(metadata.name)));
}

export function inventoryOf(translated: Translated, controllerName: string): Inventory {
  const rows = objectsInUse(translated, controllerName).map((object): Inventory[number] => [
    objectKey(object),
    fingerprintOf(object),
    object.metadata.generation ?? null,
  ]);
  const { snapshot, settings } = translated.rendering.index;
  for (const [name, kept] of keptPoliciesOf(snapshot, settings)) {
    const served = servedRevision(kept);
    if (served) rows.push([refKey(fleetPolicyRef(name)), digest(served.id, 8), served.revision]);
  }
  return sortedBy(rows, ([key]) => key);
}

export function compareInventories(before: Inventory, after: Inventory): ObjectChange[] {
  const left = new Map(before.map((row) => [row[0], row]));
  const changes: ObjectChange[] = [];
  for (const [object, fingerprint, generation] of after) {
    const old = left.get(object);
    left.delete(object);
    if (old?.[1] === fingerprint) continue;
    changes.push({
      object,
      change: old ? "changed" : "added",
      from: old?.[2] ?? undefined,
      to: generation ?? undefined,
    });
  }
  for (const [object, , generation] of left.values()) {
    changes.push({ object, change: "removed", from: generation ?? undefined });
  }
  return sortedBy(changes, ({ object }) => object);
}
