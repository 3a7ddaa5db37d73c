import { digest } from "../../../core/common/digest.ts";
import { messageOf } from "../../../core/common/error-message.ts";
import {
  type Context,
  type Deployment,
  finishAll,
  ignoreGone,
  isReady,
  NODE_NAME,
  type Pod,
  pathOf,
} from "./objects.ts";

const TEMPLATE_LABEL = "pod-template-hash";
const REFUSED = { type: "ReplicaFailure", status: "True", reason: "FailedCreate" };

/** Stands in for the Deployment controller, the scheduler and the garbage collector, with no ReplicaSets between. */
export async function syncDeployments(context: Context, deployments: Deployment[], pods: Pod[]): Promise<void> {
  const live = pods.filter((pod) => !pod.metadata.deletionTimestamp);
  const byOwner = Map.groupBy(live, (pod) => pod.metadata.ownerReferences?.[0]?.uid);
  const owners = new Set<string | undefined>(deployments.map(({ metadata }) => metadata.uid));
  const orphans = [...byOwner].flatMap(([owner, owned]) => (owners.has(owner) ? [] : owned));
  await finishAll([
    ...deployments.map((deployment) => syncOne(context, deployment, byOwner.get(deployment.metadata.uid) ?? [])),
    ...orphans.map((pod) => deletePod(context, pod)),
  ]);
}

async function syncOne(context: Context, deployment: Deployment, pods: Pod[]): Promise<void> {
  const { replicas, template } = deployment.spec;
  const hash = digest(JSON.stringify(template), 10);
  const current = pods.filter((pod) => pod.metadata.labels?.[TEMPLATE_LABEL] === hash);
  let refusal: unknown;
  try {
    for (let count = current.length; count < replicas; count++) await createPod(context, deployment, hash);
  } catch (error) {
    refusal = error;
  }

  // Pods of an older template serve until all their replacements are ready.
  const wanted = current.toSorted((a, b) => Number(isReady(b)) - Number(isReady(a))).slice(0, replicas);
  const rolledOut = wanted.filter(isReady).length === replicas;
  for (const pod of pods) {
    const stillServing = !rolledOut && !current.includes(pod) && isReady(pod);
    if (!wanted.includes(pod) && !stillServing) await deletePod(context, pod);
  }

  await writeStatus(context, deployment, pods, current.length, refusal);
  // A round that fails is repeated, and nothing else tells when a refusal is lifted.
  if (refusal) throw refusal;
}

async function writeStatus(
  context: Context,
  deployment: Deployment,
  pods: Pod[],
  updatedReplicas: number,
  refusal: unknown,
): Promise<void> {
  const ready = pods.filter(isReady).length;
  const status = {
    observedGeneration: deployment.metadata.generation,
    replicas: pods.length,
    updatedReplicas,
    readyReplicas: ready,
    availableReplicas: ready,
  };
  const wasRefused = deployment.status.conditions?.some(({ type }) => type === REFUSED.type) ?? false;
  const isSame = Object.entries(status).every(([field, value]) => (deployment.status[field] ?? 0) === value);
  if (isSame && wasRefused === Boolean(refusal)) return;
  const conditions = [
    { type: "Available", status: ready >= deployment.spec.replicas ? "True" : "False" },
    ...(refusal ? [{ ...REFUSED, message: messageOf(refusal) }] : []),
  ];
  const patch = {
    metadata: { resourceVersion: deployment.metadata.resourceVersion },
    status: { ...status, conditions },
  };
  await context.cluster.request("PATCH", `${pathOf("deployments", deployment)}/status`, patch).catch(ignoreGone);
}

async function createPod({ cluster }: Context, { metadata, spec }: Deployment, hash: string): Promise<void> {
  const { name, namespace, uid } = metadata;
  await cluster.request("POST", `/api/v1/namespaces/${namespace}/pods`, {
    metadata: {
      generateName: `${name}-`,
      labels: { ...spec.template.metadata.labels, [TEMPLATE_LABEL]: hash },
      annotations: spec.template.metadata.annotations,
      ownerReferences: [{ apiVersion: "apps/v1", kind: "Deployment", name, uid, controller: true }],
    },
    spec: { ...spec.template.spec, nodeName: NODE_NAME },
  });
}

async function deletePod({ cluster }: Context, pod: Pod): Promise<void> {
  await cluster.request("DELETE", pathOf("pods", pod)).catch(ignoreGone);
}
