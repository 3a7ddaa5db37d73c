import { type Fields, isFields, type KubeObject, objectKey } from "../../common/kube-object.ts";
import { installedVersion, MANIFEST_VERSION, UPGRADE_UNDER_WAY } from "../../common/manifest-version.ts";
import { SYSTEM_NAMESPACE } from "../../common/names.ts";
import {
  ADMISSION_BINDINGS,
  ADMISSION_POLICIES,
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  CRDS,
  NAMESPACES,
  ROLE_BINDINGS,
  ROLES,
  WEBHOOKS,
} from "../../kube/builtin.ts";
import type { Connection } from "../../kube/http.ts";
import { get } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resource.ts";
import { ownDefinitions } from "../../reconcile/crds.ts";
import { isEqual } from "../../reconcile/plan/compare.ts";
import { attempt, checksOf, listed, REINSTALL, UPGRADE } from "./checks.ts";
import { type Difference, differences } from "./differences.ts";
import type { Area, Check } from "./schema.ts";

interface Compared {
  area: Area;
  resource: Resource;
  /** What follows from a difference. */
  effect: string;
  /** Whether users or safety suffer without any other sign. */
  isGrave?: boolean;
}

const RIGHTS = "Wakegate's rights are not the ones that this version is made for.";
const CONFINEMENT = "Wakegate's writes are not confined as this version intends, or some may be refused.";

const COMPARED: Compared[] = [
  {
    area: "crds",
    resource: CRDS,
    effect: "The API server drops a field that the CRD lacks, and the default then applies without a word.",
    isGrave: true,
  },
  { area: "rbac", resource: CLUSTER_ROLES, effect: RIGHTS },
  { area: "rbac", resource: CLUSTER_ROLE_BINDINGS, effect: RIGHTS },
  { area: "rbac", resource: ROLES, effect: RIGHTS },
  { area: "rbac", resource: ROLE_BINDINGS, effect: RIGHTS },
  { area: "rbac", resource: ADMISSION_POLICIES, effect: CONFINEMENT, isGrave: true },
  { area: "rbac", resource: ADMISSION_BINDINGS, effect: CONFINEMENT, isGrave: true },
  { area: "doorbell", resource: WEBHOOKS, effect: "A change that it does not hear of waits for the resync." },
];

const comparedAs = ({ kind }: KubeObject): Compared | undefined =>
  COMPARED.find(({ resource }) => resource.kind === kind);

const AREA_WORDS: [Area, string][] = [
  ["crds", "Wakegate's CRDs"],
  ["rbac", "Wakegate's roles and admission policies"],
  ["doorbell", "the webhook's rules"],
];

/** What the API server fills in. */
const DEFAULTS: Fields = {
  conversion: { strategy: "None" },
  matchPolicy: "Equivalent",
  namespaceSelector: {},
  objectSelector: {},
  scope: "*",
};
/** The administrator's to set on a webhook, or the platform's: AKS adds a namespaceSelector. */
const HOOK_SETTINGS = { clientConfig: undefined, timeoutSeconds: undefined, namespaceSelector: undefined };

function comparable(object: KubeObject): KubeObject {
  const hooks = Array.isArray(object.webhooks) ? object.webhooks.filter(isFields) : undefined;
  const text = JSON.stringify(
    { ...object, webhooks: hooks?.map((hook) => ({ ...hook, ...HOOK_SETTINGS })) },
    (key, value) => (Object.hasOwn(DEFAULTS, key) && isEqual(value, DEFAULTS[key]) ? undefined : value),
  );
  return JSON.parse(text);
}

function inWords(found: Difference[]): string {
  const verbs = { add: "lacks", alter: "differs in", remove: "also has" };
  const parts = Object.entries(verbs).flatMap(([change, verb]) => {
    const things = found.filter((each) => each.change === change).map(({ what }) => what);
    return things.length > 0 ? `${verb} ${listed(things)}` : [];
  });
  return parts.join("; ");
}

/** Nothing for an object that is missing. Other checks tell of the ones that are needed. */
async function compare(connection: Connection, wanted: KubeObject, isBehind: boolean): Promise<Check[] | undefined> {
  const compared = comparedAs(wanted);
  if (!compared) return undefined;
  const { area, resource, effect, isGrave } = compared;
  const live = await get<KubeObject>(connection, resource, wanted.metadata);
  if (!live) return undefined;
  const found = differences(comparable(live), comparable(wanted));
  if (found.length === 0) return [];
  // Older manifests are expected to differ, and passes make do with them.
  const isDamaged = isGrave && !isBehind && found.some(({ change }) => change !== "remove");
  const hasEffect = area !== "crds" || found.some(({ change, what }) => change === "add" && what.startsWith("field "));
  const message = `${objectKey(wanted)} ${inWords(found)}.${hasEffect ? ` ${effect}` : ""}`;
  return [checksOf(area)[isDamaged ? "failed" : "warning"](message, REINSTALL)];
}

function versionCheck(namespace: KubeObject | undefined): Check {
  const { ok, warning } = checksOf("cluster");
  const version = installedVersion(namespace);
  if (version === undefined)
    return warning(`The namespace ${SYSTEM_NAMESPACE} does not tell the manifests' version.`, REINSTALL);
  if (version > MANIFEST_VERSION) {
    const message = `The manifests are version ${version}, newer than this Wakegate's ${MANIFEST_VERSION}, and are not compared.`;
    return warning(message, "Use the newer Wakegate, for the functions and for the command.");
  }
  if (version < MANIFEST_VERSION)
    return warning(`The manifests are version ${version}, behind this Wakegate's ${MANIFEST_VERSION}.`, REINSTALL);
  return namespace?.metadata.annotations?.[UPGRADE_UNDER_WAY] === undefined
    ? ok(`The manifests are version ${version}.`)
    : warning(`The manifests are version ${version}, but the upgrade has not seen its proxies ready.`, `${UPGRADE}.`);
}

/**
 * Compares what is installed with what this version installs, field by field, since a label proves nothing. `others`
 * are the manifests besides the CRDs, which only an administrator may read.
 */
export async function checkInstalled(connection: Connection, others: readonly KubeObject[]): Promise<Check[]> {
  const namespace = await get<KubeObject>(connection, NAMESPACES, { name: SYSTEM_NAMESPACE });
  const version = installedVersion(namespace) ?? MANIFEST_VERSION;
  if (version > MANIFEST_VERSION) return [versionCheck(namespace)];
  const objects = [...ownDefinitions(), ...others];
  async function checkArea([area, words]: [Area, string]): Promise<Check[]> {
    const some = objects.filter((each) => comparedAs(each)?.area === area);
    const results = await Promise.all(some.map((each) => compare(connection, each, version < MANIFEST_VERSION)));
    const compared = results.filter((result) => result !== undefined);
    const isSame = compared.length > 0 && compared.every(({ length }) => length === 0);
    return isSame ? [checksOf(area).ok(`This version would change nothing in ${words}.`)] : compared.flat();
  }
  const areas = await Promise.all(AREA_WORDS.map((each) => attempt(...each, checkArea(each))));
  return [versionCheck(namespace), ...areas.flat()];
}
