import { GROUP_VERSIONS, OPTIONAL_KINDS } from "../common/kinds.ts";
import { CRDS } from "../kube/builtin.ts";
import { hasStatus } from "../kube/errors.ts";
import type { Connection } from "../kube/http.ts";
import { get } from "../kube/objects.ts";
import type { ClusterView } from "./cluster-view.ts";

interface Crd {
  spec: { versions: { name: string; served: boolean }[] };
}

/**
 * An API server that is starting can leave a kind out of discovery, which would look like the deletion of all its
 * objects. So a kind counts as absent only once its CRD is, too. If that may not be read, the view takes the kind for
 * one that may not be listed. Returns the absent kinds.
 */
export async function confirmAbsent(
  connection: Connection,
  view: ClusterView,
  confirmed: readonly string[],
): Promise<string[]> {
  const absent = OPTIONAL_KINDS.filter(({ kind }) => !view.serves(kind));
  const checks = absent
    .filter(({ kind }) => !confirmed.includes(kind))
    .map(async ({ kind, group, plural }) => {
      const crd = await get<Crd>(connection, CRDS, { name: `${plural}.${group}` }).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        view.noteRefusal(kind, error);
        return undefined;
      });
      if (crd?.spec.versions.some(({ name, served }) => served && GROUP_VERSIONS[group]?.includes(name))) {
        throw new Error(`the CRD ${plural}.${group} exists, but the API server does not serve it yet`);
      }
    });
  await Promise.all(checks);
  return absent.map(({ kind }) => kind).filter((kind) => !view.refusalOf(kind));
}
