import { type Connection, send } from "../../core/kube/http.ts";
import { groupVersionPath, pathOf } from "../../core/kube/resource.ts";
import { type KubeObject, refKey } from "../../core/translate/kube-object.ts";
import { isInstalled } from "../../infra/manifests/metadata.ts";

interface Served {
  resources: { name: string; kind: string; namespaced: boolean; verbs: string[] }[];
}

/** What a cluster puts into every namespace by itself. */
const AUTOMATIC = /^(Event\/.*|ServiceAccount\/default|ConfigMap\/(kube-root-ca|openshift-service-ca)\.crt)$/;

async function foreignInGroup(admin: Connection, apiVersion: string, namespace: string): Promise<string[]> {
  const { resources } = await send<Served>(admin, { path: groupVersionPath(apiVersion) });
  const found: string[] = [];
  for (const { name: plural, kind, namespaced, verbs } of resources) {
    if (!namespaced || !verbs.includes("list") || !verbs.includes("delete")) continue;
    const path = pathOf({ apiVersion, kind, plural }, { namespace });
    const { items } = await send<{ items: KubeObject[] | null }>(admin, { path });
    // An object with an owner is judged by that owner.
    const foreign = (items ?? []).filter((item) => !isInstalled(item) && !item.metadata.ownerReferences?.length);
    found.push(...foreign.map(({ metadata }) => refKey({ kind, name: metadata.name })));
  }
  return found.filter((key) => !AUTOMATIC.test(key));
}

/** What someone else has put into a namespace, and would lose with it. */
export async function foreignObjectsIn(admin: Connection, namespace: string): Promise<string[]> {
  const { groups } = await send<{ groups: { preferredVersion: { groupVersion: string } }[] }>(admin, { path: "/apis" });
  const versions = ["v1", ...groups.map(({ preferredVersion }) => preferredVersion.groupVersion)];
  return (await Promise.all(versions.map((version) => foreignInGroup(admin, version, namespace)))).flat();
}
