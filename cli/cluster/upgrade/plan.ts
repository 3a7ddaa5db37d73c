import { type KubeObject, objectKey } from "../../../core/common/kube-object.ts";
import { installedVersion } from "../../../core/common/manifest-version.ts";
import { WAKEGATE_API_VERSION } from "../../../core/common/names.ts";
import { contentOf, type Difference, differences } from "../../../core/inspect/doctor/differences.ts";
import { checkPruned } from "../../../core/inspect/doctor/pruned.ts";
import { discover } from "../../../core/kube/discovery.ts";
import { describeError } from "../../../core/kube/errors.ts";
import type { Connection } from "../../../core/kube/http.ts";
import { apply, preconditionOf } from "../../../core/kube/objects.ts";
import type { Resource } from "../../../core/kube/resource.ts";
import { isEqual } from "../../../core/reconcile/plan/compare.ts";
import type { ClusterInfo, Installation } from "../../../functions/api/schemas.ts";
import { CREDENTIAL_KINDS, manifests } from "../../../infra/manifests/index.ts";
import { agentLeftovers, installedAgent } from "../../install/agent.ts";
import { controllerOf, INSTALL_MANAGER, isEditable, refuseDowngrade, whyNotServed } from "../../install/install.ts";
import { type Counterpart, counterpartsOf, isWebhook, withSettingsKept } from "../../install/kept.ts";
import { installedRenewal, pinnedRequestOf } from "../../install/renewal.ts";

export interface Change {
  object: string;
  /** `relabel` changes nothing but Wakegate's own labels and annotations. */
  action: "create" | "update" | "relabel" | "delete";
  differences: Difference[];
}

export interface Step extends Change {
  manifest: KubeObject;
}

export interface Plan {
  /** The version of the manifests before. */
  from: number | undefined;
  namespace: KubeObject;
  /** In order. The namespace's label, which tells passes of the new version, is the last write. */
  steps: Step[];
  /** What an agent of an earlier version leaves. It goes once the new one works. */
  leftovers: KubeObject[];
  notes: string[];
}

/** The field managers of tools that keep applying what they have. */
const SYNCING_TOOL = /^(argocd|kustomize-controller|helm|fleetagent|configsync|terraform|pulumi)/i;

/** An API server may quote the webhook's URL when it refuses it. */
export function withoutDoorbell(error: unknown): string {
  return describeError(error).replace(/\/doorbell\/[\w/-]+/g, "/...");
}

/** The API server's dry run says what it would store, and finds a refusal before anything is written. */
async function stepFor(
  admin: Connection,
  resource: Resource,
  manifest: KubeObject,
  live: KubeObject | undefined,
): Promise<Step | undefined> {
  const object = objectKey(manifest);
  const after = await apply(admin, resource, manifest, { fieldManager: INSTALL_MANAGER, dryRun: true }).catch(
    (error: unknown) => {
      throw new Error(`the cluster would refuse ${object}: ${withoutDoorbell(error)}; nothing was changed`);
    },
  );
  if (!live) return { object, action: "create", differences: [], manifest };
  // A secret that is carried over must not undo a rotation that has run since it was read.
  const hasSecret = isWebhook(manifest) || manifest.kind === "Secret" || pinnedRequestOf(manifest) !== undefined;
  const step = {
    object,
    manifest: { ...manifest, metadata: { ...manifest.metadata, ...(hasSecret && preconditionOf(live)) } },
  };
  if (!isEqual(contentOf(live), contentOf(after)))
    return { ...step, action: "update", differences: differences(live, after) };
  const [before, now] = [live, after].map(({ metadata: { labels, annotations } }) => ({ labels, annotations }));
  return isEqual(before, now) ? undefined : { ...step, action: "relabel", differences: [] };
}

function noteOnEditable({ wanted, resource, live }: Counterpart): string | undefined {
  const key = objectKey(wanted);
  if (!resource) return undefined;
  if (!live) return `${key} does not exist, and is not made; \`wakegate manifests\` prints it`;
  if (controllerOf(live) !== controllerOf(wanted)) return `${key} belongs to the controller ${controllerOf(live)}`;
  const [pinned, offered] = [live, wanted].map(({ spec }) => (spec as { image?: string } | undefined)?.image);
  return pinned && pinned !== offered
    ? `${key} still pins the proxies to ${pinned}; edit it to roll them to ${offered}`
    : undefined;
}

function noteOnSyncing(counterparts: Counterpart[]): string | undefined {
  const managers = counterparts.flatMap(({ wanted, live }) => {
    const { managedFields = [] } = (live?.metadata ?? {}) as { managedFields?: { manager: string }[] };
    return isEditable(wanted) ? [] : managedFields.map(({ manager }) => manager);
  });
  const tool = managers.find((manager) => SYNCING_TOOL.test(manager));
  return (
    tool &&
    `${tool} also applies these objects and may put the old ones back; give it \`wakegate manifests --kubeconfig FILE\``
  );
}

const isDefinition = ({ kind }: KubeObject): boolean => kind === "CustomResourceDefinition";

/** What an older CRD has dropped stays lost. */
async function notesOnLosses(admin: Connection): Promise<string[]> {
  const served = await discover(admin, WAKEGATE_API_VERSION);
  const losses = (await checkPruned(admin, served)).filter(({ status }) => status === "failed");
  return losses.map(
    ({ message }) => `${message} Apply it again after the upgrade; \`wakegate doctor\` lists what is left.`,
  );
}

export function changesOf({ steps, leftovers }: Plan): Change[] {
  return [
    ...steps.map(({ manifest: _manifest, ...change }) => change),
    ...leftovers.map((object): Change => ({ object: objectKey(object), action: "delete", differences: [] })),
  ];
}

/** Reads the cluster, and writes nothing. */
export async function planUpgrade(admin: Connection, cluster: ClusterInfo, installation: Installation): Promise<Plan> {
  const { controllerName, proxyImage } = installation;
  const credentials = CREDENTIAL_KINDS.find((kind) => kind === cluster.credentials);
  const agent = await installedAgent(admin);
  if (cluster.agent && !agent)
    throw new Error(
      `${cluster.name} has lost its agent; install it with \`wakegate cluster rotate ${cluster.name} --agent\``,
    );
  const renewal = await installedRenewal(admin);
  const objects = [...manifests({ controllerName, proxyImage, credentials, agent, doorbell: { url: "" } }), ...renewal];
  const counterparts = await counterpartsOf(admin, objects);
  refuseDowngrade(counterparts.flatMap(({ live }) => live ?? []));
  const namespace = counterparts.find(({ wanted }) => wanted.kind === "Namespace")?.live;
  if (!namespace) throw new Error(`Wakegate is not installed in ${cluster.name}; remove the cluster and add it again`);

  const steps: (Step | undefined)[] = [];
  const notes: (string | undefined)[] = [];
  for (const counterpart of counterparts) {
    const { wanted, resource, live } = counterpart;
    const manifest = withSettingsKept(counterpart);
    if (isEditable(wanted)) notes.push(noteOnEditable(counterpart));
    else if (!resource) notes.push(whyNotServed(wanted));
    else if (manifest) steps.push(await stepFor(admin, resource, manifest, live));
  }
  if (credentials === "certificate" && renewal.length === 0)
    notes.push(
      `the worker can renew only a certificate that \`wakegate cluster rotate ${cluster.name}\` has had signed`,
    );
  const needed = steps.filter((step) => step !== undefined);
  if (needed.some(({ action, manifest }) => action === "update" && isDefinition(manifest)))
    notes.push(...(await notesOnLosses(admin)));
  const isLabel = ({ manifest }: Step): boolean => manifest.kind === "Namespace";
  return {
    from: installedVersion(namespace),
    namespace,
    steps: [...needed.filter((step) => !isLabel(step)), ...needed.filter(isLabel)],
    leftovers: agent ? await agentLeftovers(admin, objects) : [],
    notes: [...notes, needed.length > 0 && noteOnSyncing(counterparts)].flatMap((text) => text || []),
  };
}
