import { NAMESPACES } from "./builtin.ts";
import type { Connection } from "./http.ts";
import { get } from "./objects.ts";
import type { ApiObject } from "./resource.ts";

/** The uid of a namespace that cannot be deleted, which is the same under every address that the cluster has. */
export async function clusterIdOf(connection: Connection): Promise<string> {
  // A kcp workspace has no kube-system.
  for (const name of ["kube-system", "default"]) {
    const uid = (await get<ApiObject>(connection, NAMESPACES, { name }))?.metadata?.uid;
    if (uid) return uid;
  }
  throw new Error(
    `${connection.server} is not a Kubernetes API server: it has neither the namespace kube-system nor default`,
  );
}
