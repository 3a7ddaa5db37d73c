import { HTTPException } from "hono/http-exception";
import type * as z from "zod";
import type { Labels } from "../../core/common/cluster-selector.ts";
import { describeError } from "../../core/kube/errors.ts";
import {
  addCluster,
  type Cluster,
  getCluster,
  getClusterByName,
  listClusters,
  removeCluster,
  updateCluster,
} from "../../core/store/clusters.ts";
import { listOffers, recordDeparture } from "../../core/store/offers.ts";
import { openAccess, sealAccess } from "../fleet/access.ts";
import { ordersToStartWith } from "../rollout/step.ts";
import type { ApiServices } from "../services/services.ts";
import { wake } from "../services/wake.ts";
import { agentWith, holdForAgent, refuseResync, withAgent, withoutAgent } from "./agents.ts";
import { identify } from "./inquire.ts";
import { accessFrom } from "./kubeconfig.ts";
import type {
  AgentInput,
  ClusterChange,
  CredentialsInput,
  newClusterSchema,
  pageQuerySchema,
  ResealPage,
} from "./schemas.ts";

type PageQuery = z.output<typeof pageQuerySchema>;
type NewClusterFields = z.output<typeof newClusterSchema>;

export function found(cluster: Cluster | undefined, name: string): Cluster {
  if (!cluster) throw new HTTPException(404, { message: `no cluster is named ${name}` });
  return cluster;
}

export async function clusterNamed({ table }: ApiServices, name: string): Promise<Cluster> {
  return found(await getClusterByName(table, name), name);
}

export async function pageOfClusters(
  { table }: ApiServices,
  { limit, cursor }: PageQuery,
  selects: (labels: Labels) => boolean = (): boolean => true,
): Promise<{ clusters: Cluster[]; next?: string | undefined }> {
  const clusters: Cluster[] = [];
  for await (const cluster of listClusters(table, cursor)) {
    if (!selects(cluster.labels)) continue;
    if (clusters.length === limit) return { clusters, next: clusters.at(-1)?.id };
    clusters.push(cluster);
  }
  return { clusters };
}

/** Which cluster it is, and what runs its passes. */
async function wayInto(
  services: ApiServices,
  { kubeconfig, eks, agent, doorbellHash }: NewClusterFields,
): Promise<Pick<Cluster, "id" | "access" | "agent">> {
  if (agent) {
    if (kubeconfig === undefined && !eks && !doorbellHash)
      return { id: agent.clusterId, agent: agentWith(undefined, agent, services.now()) };
    throw new HTTPException(400, { message: "agent: it takes no kubeconfig, eks or doorbellHash" });
  }
  if (kubeconfig === undefined) throw new HTTPException(400, { message: "kubeconfig: give it, or else agent" });
  const access = accessFrom({ kubeconfig, eks });
  const id = await identify(services, access);
  return { id, access: sealAccess(services.keyring, id, access) };
}

export async function register(services: ApiServices, input: NewClusterFields): Promise<Cluster> {
  const { table, now } = services;
  const { kubeconfig: _kubeconfig, eks: _eks, agent: _agent, ...settings } = input;
  const way = await wayInto(services, input);
  const orders = await ordersToStartWith(services, settings.labels ?? {});
  const cluster = await addCluster(table, { ...settings, ...way, orders, doorbellSetAt: now() }, now());
  await wake(services, cluster.id);
  return cluster;
}

export async function change(
  services: ApiServices,
  { id, name, paused, agent }: Cluster,
  { group, ...fields }: ClusterChange,
): Promise<Cluster> {
  if (fields.resyncSeconds !== undefined) refuseResync(agent);
  if (agent && fields.doorbellHash) throw new HTTPException(400, { message: "doorbellHash: an agent has no doorbell" });
  const isResumed = paused && fields.paused === false;
  const updated = await updateCluster(services.table, id, (current) => ({
    ...fields,
    ...(fields.paused && !current.paused && { pausedAt: services.now() }),
    ...(group !== undefined && { group: group ?? undefined }),
    ...(fields.doorbellHash && { doorbellSetAt: services.now() }),
    ...(isResumed && { activeSince: services.now() }),
  }));
  if (isResumed || group !== undefined) await wake(services, id);
  return found(updated, name);
}

export async function replaceCredentials(
  services: ApiServices,
  { id, name, agent }: Cluster,
  input: CredentialsInput,
): Promise<Cluster> {
  const access = accessFrom(input);
  if ((await identify(services, access)) !== id) {
    throw new HTTPException(409, { message: `these credentials lead to another cluster than ${name}` });
  }
  if (agent) await holdForAgent(services, id);
  const updated = await updateCluster(services.table, id, (current) => ({
    ...withoutAgent(current),
    access: sealAccess(services.keyring, id, access),
  }));
  await wake(services, id);
  return found(updated, name);
}

export async function replaceAgent(
  { table, now }: ApiServices,
  { id, name }: Cluster,
  input: AgentInput,
): Promise<Cluster> {
  return found(await updateCluster(table, id, (current) => withAgent(current, input, now())), name);
}

/** Its offers go with it, so their consumers are woken. */
export async function unregister(services: ApiServices, cluster: Cluster): Promise<void> {
  const consumers = await listOffers(services.table, cluster.id);
  for (const id of consumers.keys()) {
    if (await getCluster(services.table, id)) await recordDeparture(services.table, id, cluster.name);
  }
  await removeCluster(services.table, cluster);
  for (const id of consumers.keys()) await wake(services, id);
}

/** Seals one page of clusters' credentials with the newest key. */
export async function reseal(services: ApiServices, query: PageQuery): Promise<ResealPage> {
  const { table, keyring } = services;
  const { clusters, next } = await pageOfClusters(services, query);
  const page: ResealPage = { resealed: [], failed: [], next };
  for (const { id, name, access: listed } of clusters) {
    if (!listed || listed.auth.kind === "eks" || keyring.isSealedWithNewest(listed.auth.sealed)) continue;
    try {
      await updateCluster(table, id, ({ access }) => ({
        access: access && sealAccess(keyring, id, openAccess(keyring, id, access)),
      }));
      page.resealed.push(name);
    } catch (error) {
      page.failed.push({ name, error: describeError(error) });
    }
  }
  return page;
}
