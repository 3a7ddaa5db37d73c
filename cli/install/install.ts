import { discover } from "../../core/kube/discovery.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import { apply, get } from "../../core/kube/objects.ts";
import type { Resource } from "../../core/kube/resource.ts";
import { type KubeObject, objectKey } from "../../core/translate/kube-object.ts";

export const INSTALL_MANAGER = "wakegate-install";

/** What it means that a cluster does not serve a kind. Any other missing kind is an error. */
const WITHOUT_KIND: Record<string, string> = {
  GatewayClass: "the cluster has no Gateway API CRDs; Gateways of class wakegate are served once they are installed",
  ValidatingAdmissionPolicy:
    "the cluster has no ValidatingAdmissionPolicy, so only RBAC limits what Wakegate may write",
  ValidatingAdmissionPolicyBinding: "",
};

export const controllerOf = (object: KubeObject): unknown =>
  (object.spec as { controllerName?: string } | undefined)?.controllerName;

/** Nothing if the cluster does not serve the object's kind. */
export async function resourceOf(connection: Connection, object: KubeObject): Promise<Resource | undefined> {
  return (await discover(connection, object.apiVersion)).find(({ kind }) => kind === object.kind);
}

async function installOne(connection: Connection, resource: Resource, object: KubeObject): Promise<string | undefined> {
  if (object.kind === "GatewayClass") {
    const live = await get<KubeObject>(connection, resource, object.metadata);
    if (live && controllerOf(live) !== controllerOf(object)) {
      return `${objectKey(live)} belongs to the controller ${controllerOf(live)} and is left alone`;
    }
  }
  await apply(connection, resource, object, { fieldManager: INSTALL_MANAGER });
  return undefined;
}

/** Applies Wakegate's manifests in order with an administrator's credentials, and returns warnings. */
export async function install(connection: Connection, objects: KubeObject[]): Promise<string[]> {
  const warnings: (string | undefined)[] = [];
  for (const object of objects) {
    try {
      const resource = await resourceOf(connection, object);
      if (!resource && !(object.kind in WITHOUT_KIND))
        throw new Error(`the cluster does not serve ${object.apiVersion}`);
      warnings.push(resource ? await installOne(connection, resource, object) : WITHOUT_KIND[object.kind]);
    } catch (cause) {
      throw new Error(`cannot install ${objectKey(object)}: ${describeError(cause)}`, { cause });
    }
  }
  return warnings.filter((warning): warning is string => Boolean(warning));
}
