import { OPTIONAL_KINDS } from "../../common/kinds.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { AUTOSCALERS, DAEMON_SETS, DEPLOYMENTS, NAMESPACES, NETWORK_POLICIES, SERVICES } from "../../kube/builtin.ts";
import { hasStatus } from "../../kube/errors.ts";
import type { Connection } from "../../kube/http.ts";
import { list } from "../../kube/list.ts";
import type { Resource } from "../../kube/resource.ts";
import { ReferencedObjects } from "../../snapshot/referenced.ts";
import { discoverSources } from "../../snapshot/sources.ts";
import { trim } from "../../snapshot/trim.ts";
import type { Inventory } from "./inventory.ts";

/** Without these there is nothing to judge. */
const REQUIRED = ["Ingress", "Service"];

/** It sends only GETs, and lists no Secrets, so that the role `view` will do. */
export async function readCluster(connection: Connection): Promise<Inventory> {
  const served = (await discoverSources(connection)).map(({ resource }) => resource);
  const unlisted: string[] = [];
  const listOf = async (resource: Resource): Promise<KubeObject[]> => {
    try {
      return (await list<KubeObject>(connection, resource, { keep: trim })).items;
    } catch (error) {
      if (REQUIRED.includes(resource.kind) || !hasStatus(error, 403, 404)) throw error;
      if (error.status === 403) unlisted.push(resource.kind);
      return [];
    }
  };
  const lists = await Promise.all(
    [NAMESPACES, SERVICES, DEPLOYMENTS, DAEMON_SETS, AUTOSCALERS, NETWORK_POLICIES, ...served].map(listOf),
  );
  return {
    objects: lists.flat(),
    unlisted: unlisted.sort(),
    isFiles: false,
    absentKinds: OPTIONAL_KINDS.map(({ kind }) => kind).filter((kind) => !served.some((each) => each.kind === kind)),
    async read(refs): ReturnType<Inventory["read"]> {
      const referenced = new ReferencedObjects(connection);
      await referenced.require(refs);
      return {
        objects: referenced.objects(),
        unreadable: referenced
          .unreadable()
          .map((ref) => ({ ...ref, message: ref.message.replace("Wakegate is", "you are") })),
      };
    },
  };
}
