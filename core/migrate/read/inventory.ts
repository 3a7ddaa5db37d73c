import { type KubeObject, type ObjectRef, objectKey, refKey } from "../../common/kube-object.ts";
import type { UnreadableReference } from "../../translate/model/snapshot.ts";

/** What a migration is planned from: a cluster, or files. */
export interface Inventory {
  /** Of the kinds that can be listed. */
  readonly objects: readonly KubeObject[];
  /** The kinds that the user may not list. */
  readonly unlisted: readonly string[];
  /** Files need not be complete, so what they lack may exist. */
  readonly isFiles: boolean;
  /** The kinds of ours and of the Gateway API that the cluster does not serve. */
  readonly absentKinds: readonly string[];
  /** Reads Secrets and ConfigMaps. One that is in neither list does not exist. */
  read(refs: readonly ObjectRef[]): Promise<{ objects: KubeObject[]; unreadable: UnreadableReference[] }>;
}

export function inventoryOf(objects: readonly KubeObject[]): Inventory {
  const byKey = new Map(objects.map((object) => [objectKey(object), object]));
  const isReferenced = ({ kind }: KubeObject): boolean => kind === "Secret" || kind === "ConfigMap";
  return {
    objects: objects.filter((object) => !isReferenced(object)),
    unlisted: [],
    isFiles: true,
    absentKinds: [],
    read: async (refs) => ({
      objects: refs.flatMap((ref) => byKey.get(refKey(ref)) ?? []),
      unreadable: refs.flatMap((ref) => (byKey.has(refKey(ref)) ? [] : { ...ref, message: "it is not in the files" })),
    }),
  };
}

export function ofKind({ objects }: Inventory, ...kinds: string[]): KubeObject[] {
  return objects.filter(({ kind }) => kinds.includes(kind));
}

/** For `namespace/name`. */
export function refNamed(text: string): { namespace: string; name: string } | undefined {
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/.exec(text.trim()) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}
