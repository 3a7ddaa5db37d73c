import { Buffer } from "node:buffer";
import { type KubeObject, objectKey } from "../../core/common/kube-object.ts";
import { AGENT, SYSTEM_NAMESPACE } from "../../core/common/names.ts";
import { CONFIG_MAPS, CRON_JOBS, DEPLOYMENTS, PODS, SECRETS } from "../../core/kube/builtin.ts";
import { type Connection, send } from "../../core/kube/http.ts";
import { pathOf, type Resource } from "../../core/kube/resource.ts";
import { selectorOf } from "../../core/snapshot/sources.ts";
import { AGENT_LABELS, AGENT_MEMORIES, fleetOf } from "../../functions/agent/installation.ts";
import { type AgentOptions, FOLLOWS_ANNOTATION } from "../../infra/manifests/agent.ts";
import { agentContainerOf, runningIn } from "../../infra/manifests/agent-adjustments.ts";
import { isInstalled } from "../../infra/manifests/metadata.ts";
import { waitFor } from "./wait.ts";

const WORKLOADS = [DEPLOYMENTS, CRON_JOBS];
const STOP_MS = 40_000;
const labelSelector = selectorOf(AGENT_LABELS);

/** The agent's objects of these kinds, in that order. */
async function agentObjectsIn(admin: Connection, resources: Resource[]): Promise<KubeObject[]> {
  const lists = await Promise.all(
    resources.map(async (resource) => {
      const path = pathOf(resource, { namespace: SYSTEM_NAMESPACE });
      const { items } = await send<{ items: KubeObject[] }>(admin, { path, query: { labelSelector } });
      return items.map((item) => ({ ...item, apiVersion: resource.apiVersion, kind: resource.kind }));
    }),
  );
  return lists.flat().filter(isInstalled);
}

/** The options that the cluster's agent was installed with, its token among them. Nothing if it has no agent. */
export async function installedAgent(admin: Connection): Promise<AgentOptions | undefined> {
  const objects = (await agentObjectsIn(admin, [...WORKLOADS, SECRETS])).filter((each) => each.metadata.name === AGENT);
  const workload = objects.find(({ kind }) => kind !== SECRETS.kind);
  if (!workload) return undefined;
  const running = runningIn(workload);
  const container = agentContainerOf(running.template);
  const secret = objects.find(({ kind }) => kind === SECRETS.kind);
  const data = (secret?.data ?? {}) as Record<string, string>;
  const variables = Object.entries(data).map(([name, value]) => [name, Buffer.from(value, "base64").toString()]);
  // Docker Hub's own image follows the release. A mirror may not have the new one yet.
  const isStock = /^node:[\d.]+-slim$/.test(container?.image ?? "");
  return {
    stay: workload.kind === DEPLOYMENTS.kind,
    image: isStock ? undefined : container?.image,
    running,
    fleet: fleetOf(Object.fromEntries(variables)),
    follows: secret?.metadata.annotations?.[FOLLOWS_ANNOTATION]?.split(","),
  };
}

/** What an earlier agent left that these manifests do not have: its code, its other kind of workload, or its token. */
export async function agentLeftovers(admin: Connection, manifests: KubeObject[]): Promise<KubeObject[]> {
  const wanted = new Set(manifests.map(objectKey));
  const objects = await agentObjectsIn(admin, [...WORKLOADS, SECRETS, CONFIG_MAPS]);
  const memories = Object.values(AGENT_MEMORIES);
  return objects.filter((object) => !wanted.has(objectKey(object)) && !memories.includes(object.metadata.name));
}

export function agentWorkloads(admin: Connection): Promise<KubeObject[]> {
  return agentObjectsIn(admin, WORKLOADS);
}

/** Its code, its token and what it remembers. */
export function agentData(admin: Connection): Promise<KubeObject[]> {
  return agentObjectsIn(admin, [SECRETS, CONFIG_MAPS]);
}

/** It gives up on a pod whose node does not answer. */
export async function awaitAgentStopped(admin: Connection): Promise<void> {
  const path = pathOf(PODS, { namespace: SYSTEM_NAMESPACE });
  const query = { labelSelector, fieldSelector: "status.phase=Running" };
  await waitFor(STOP_MS, async () => (await send<{ items: unknown[] }>(admin, { path, query })).items.length === 0);
}
