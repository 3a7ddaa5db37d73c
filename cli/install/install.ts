import { type Fields, fieldsOf, type KubeObject, objectKey } from "../../core/common/kube-object.ts";
import { labelledVersion, MANIFEST_VERSION, MANIFEST_VERSION_LABEL } from "../../core/common/manifest-version.ts";
import { NAMESPACES } from "../../core/kube/builtin.ts";
import { discover } from "../../core/kube/discovery.ts";
import { describeError } from "../../core/kube/errors.ts";
import type { Connection } from "../../core/kube/http.ts";
import { apply, get } from "../../core/kube/objects.ts";
import type { Resource } from "../../core/kube/resource.ts";
import { isInstalled } from "../../infra/manifests/metadata.ts";
import { whyNotRecreate } from "./lost-defaults.ts";
import { waitFor } from "./wait.ts";

export const INSTALL_MANAGER = "wakegate-install";
const CRD_WAIT_MS = 30_000;
const CLASS_KINDS = ["GatewayClass", "IngressClass"];

/** What it means that a cluster does not serve a kind. Any other missing kind is an error. */
const WITHOUT_KIND: Record<string, string> = {
  GatewayClass: "the cluster has no Gateway API CRDs; Gateways of class wakegate are served once they are installed",
  ValidatingAdmissionPolicy:
    "the cluster has no ValidatingAdmissionPolicy, so only RBAC limits what Wakegate may write",
  ValidatingAdmissionPolicyBinding: "",
};

const specOf = (object: KubeObject): Fields => fieldsOf(object.spec);

export const controllerOf = (object: KubeObject): unknown => specOf(object).controllerName ?? specOf(object).controller;

/** Nothing if the cluster does not serve the object's kind. */
export async function resourceOf(
  connection: Connection,
  object: Pick<KubeObject, "apiVersion" | "kind">,
): Promise<Resource | undefined> {
  return (await discover(connection, object.apiVersion)).find(({ kind }) => kind === object.kind);
}

/** The classes and their profile are the administrator's to edit, so what they say is never overwritten. */
export const isEditable = ({ kind }: KubeObject): boolean => [...CLASS_KINDS, "ProxyProfile"].includes(kind);

/** The warning for an object whose kind the cluster does not serve. It throws unless Wakegate can do without. */
export function whyNotServed({ kind, apiVersion }: KubeObject): string | undefined {
  if (!(kind in WITHOUT_KIND)) throw new Error(`the cluster does not serve ${apiVersion}`);
  return WITHOUT_KIND[kind];
}

/** An older CRD would drop the fields that users have set since. */
export function refuseDowngrade(installed: KubeObject[]): void {
  const newer = installed.find((object) => labelledVersion(object) > MANIFEST_VERSION);
  if (!newer) return;
  throw new Error(
    `${objectKey(newer)} has version ${labelledVersion(newer)} of the manifests, and this command would take it back to ${MANIFEST_VERSION}; use a newer wakegate. Nothing was changed`,
  );
}

async function installOne(
  connection: Connection,
  resource: Resource,
  object: KubeObject,
  classes: KubeObject[],
): Promise<string | undefined> {
  const live = isEditable(object) ? await get<KubeObject>(connection, resource, object.metadata) : undefined;
  if (live && controllerOf(live) !== controllerOf(object)) {
    return `${objectKey(live)} belongs to the controller ${controllerOf(live)} and is left alone`;
  }
  if (live && object.kind === "ProxyProfile") {
    const [pinned, offered] = [specOf(live).image, specOf(object).image];
    return pinned && pinned !== offered
      ? `${objectKey(live)} pins the proxies to ${pinned}; edit it to roll them to ${offered}`
      : undefined;
  }
  if (live && (specOf(live).parametersRef || specOf(live).parameters)) return undefined;
  const controller = classes[0] && controllerOf(classes[0]);
  if (isEditable(object) && !live && typeof controller === "string") {
    const reason = await whyNotRecreate(connection, object, controller, () => anyExists(connection, classes));
    if (reason) return reason;
  }
  await apply(connection, resource, object, { fieldManager: INSTALL_MANAGER });
  if (object.kind === "CustomResourceDefinition") await awaitServed(connection, object);
  return undefined;
}

async function anyExists(connection: Connection, objects: KubeObject[]): Promise<boolean> {
  for (const object of objects) {
    const resource = await resourceOf(connection, object);
    if (resource && (await get(connection, resource, object.metadata))) return true;
  }
  return false;
}

async function awaitServed(connection: Connection, crd: KubeObject): Promise<void> {
  if (!(await waitFor(CRD_WAIT_MS, () => resourceOf(connection, definedBy(crd))))) {
    throw new Error(`the API server does not serve it after ${CRD_WAIT_MS / 1000} s`);
  }
}

export function definedBy(crd: KubeObject): Pick<KubeObject, "apiVersion" | "kind"> {
  const { group, names, versions } = crd.spec as {
    group: string;
    names: { kind: string };
    versions: [{ name: string }];
  };
  return { apiVersion: `${group}/${versions[0].name}`, kind: names.kind };
}

/** Passes go by the namespace's version, so it gets that last. A new one is first made without. */
async function withVersionLast(connection: Connection, objects: KubeObject[]): Promise<KubeObject[]> {
  const namespace = objects.find((object) => object.kind === NAMESPACES.kind && labelledVersion(object) > 1);
  if (!namespace) return objects;
  const live = await get<KubeObject>(connection, NAMESPACES, namespace.metadata);
  refuseDowngrade(live ? [live] : []);
  const { [MANIFEST_VERSION_LABEL]: _version, ...labels } = namespace.metadata.labels ?? {};
  const first = live ? [] : [{ ...namespace, metadata: { ...namespace.metadata, labels } }];
  return [...first, ...objects.filter((object) => object !== namespace), namespace];
}

/** Applies Wakegate's manifests in order with an administrator's credentials, and returns warnings. */
export async function install(connection: Connection, objects: KubeObject[]): Promise<string[]> {
  const warnings: (string | undefined)[] = [];
  const classes = objects.filter((object) => CLASS_KINDS.includes(object.kind) && isInstalled(object));
  for (const object of await withVersionLast(connection, objects)) {
    try {
      const resource = await resourceOf(connection, object);
      warnings.push(resource ? await installOne(connection, resource, object, classes) : whyNotServed(object));
    } catch (cause) {
      throw new Error(`cannot install ${objectKey(object)}: ${describeError(cause)}`, { cause });
    }
  }
  return [...new Set(warnings)].filter((warning): warning is string => Boolean(warning));
}
