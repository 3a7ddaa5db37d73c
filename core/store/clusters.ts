import pLimit from "p-limit";
import * as z from "zod";
import { deleteStanding } from "./standings.ts";
import { clusterPartition, deleteItem, getItem, putItem, queryItems, replacing, type Table } from "./table.ts";

export const accessSchema = z.object({
  server: z.string(),
  ca: z.string().optional(),
  serverName: z.string().optional(),
  auth: z.discriminatedUnion("kind", [
    z.object({ kind: z.enum(["token", "certificate"]), sealed: z.string() }),
    z.object({ kind: z.literal("eks"), clusterName: z.string(), region: z.string() }),
  ]),
  /** Empty for a credential that does not expire, and absent where an earlier release stored it. */
  renewal: z.object({ dueAt: z.number(), expiresAt: z.number(), error: z.string() }).partial().optional(),
});
/** How to reach an API server. */
export type Access = z.infer<typeof accessSchema>;

const storedOrderSchema = z.object({
  /** `try` is to hold a revision on trial. */
  kind: z.enum(["try", "hold", "withdraw", "remove"]),
  /** The revision's, or "" to remove any. */
  id: z.string(),
  issuedAt: z.number(),
  writtenAt: z.number(),
});
/** What a cluster is to do about one FleetPolicy. */
export type StoredOrder = z.infer<typeof storedOrderSchema>;

const agentSchema = z.object({
  /** SHA-256 of each token that is good, oldest first. The first use of one ends those before it. */
  tokenHashes: z.array(z.string()),
  /** It is a Deployment, and no CronJob. */
  stay: z.boolean(),
  /** When it got its newest token, and when it first used that. */
  setAt: z.number(),
  usedAt: z.number().optional(),
});
export type Agent = z.infer<typeof agentSchema>;

const clusterSchema = z.object({
  id: z.string(),
  name: z.string(),
  labels: z.record(z.string(), z.string()).default({}),
  /** Clusters of one group may link to each other. */
  group: z.string().optional(),
  paused: z.boolean().default(false),
  /** When it was last paused. Absent where an earlier release did that. */
  pausedAt: z.number().optional(),
  resyncSeconds: z.number(),
  /** SHA-256 of the secret in the doorbell's URL. */
  doorbellHash: z.string().optional(),
  doorbellSetAt: z.number().default(0),
  /** Without it or an agent, only the `serve` process that was given the cluster's kubeconfig can reach it. */
  access: accessSchema.optional(),
  /** Passes run inside the cluster, and no worker runs any. */
  agent: agentSchema.optional(),
  /** Takes the cluster over from the workers with its first call. */
  nextAgent: agentSchema.optional(),
  /** Has handed the cluster to the workers, and is told to stop if it calls. */
  formerAgent: agentSchema.optional(),
  /** When it was registered or last resumed. */
  activeSince: z.number().default(0),
  /** By the policy's name. They are here because every pass reads this item anyway. */
  orders: z.record(z.string(), storedOrderSchema).optional(),
  /** Unique to each write, which makes a conditional one safe for the SDK to repeat. */
  version: z.string().default(""),
});
export type Cluster = z.output<typeof clusterSchema>;
export type NewCluster = Omit<z.input<typeof clusterSchema>, "version">;

export class DuplicateClusterError extends Error {
  override name = "DuplicateClusterError";
}

// One partition, so that the schedule finds every cluster with one query.
const CLUSTERS = "clusters";
const NAMES = "names";
// A name whose cluster has not appeared by then belongs to a registration that died.
const REGISTRATION_MS = 60_000;
const CONCURRENT_DELETES = 16;

export async function getCluster(table: Table, id: string): Promise<Cluster | undefined> {
  const item = await getItem(table, { pk: CLUSTERS, sk: id });
  return item && clusterSchema.parse(item);
}

export async function getClusterByName(table: Table, name: string): Promise<Cluster | undefined> {
  const id = (await getItem(table, { pk: NAMES, sk: name }))?.id;
  const cluster = typeof id === "string" ? await getCluster(table, id) : undefined;
  return cluster?.name === name ? cluster : undefined;
}

/** In the order of their ids, starting after `after`. */
export async function* listClusters(table: Table, after?: string): AsyncGenerator<Cluster> {
  for await (const item of queryItems(table, { pk: CLUSTERS, after })) yield clusterSchema.parse(item);
}

async function put(table: Table, fields: NewCluster, replaces: string | undefined): Promise<Cluster | undefined> {
  const cluster = clusterSchema.parse({ ...fields, version: crypto.randomUUID() });
  const item = { pk: CLUSTERS, sk: cluster.id, ...cluster };
  return (await putItem(table, item, replacing(replaces, cluster.version))) ? cluster : undefined;
}

async function reserveName(table: Table, { id, name }: NewCluster, now: number): Promise<void> {
  const isTaken =
    (await getClusterByName(table, name)) ||
    !(await putItem(
      table,
      { pk: NAMES, sk: name, id, claimedAt: now },
      {
        condition: "attribute_not_exists(#pk) OR #id = :id OR #claimedAt < :dead",
        values: { id, dead: now - REGISTRATION_MS },
      },
    ));
  if (isTaken) throw new DuplicateClusterError(`a cluster named ${name} is already registered`);
}

/** Refuses a cluster whose name or id is taken. */
export async function addCluster(table: Table, fields: NewCluster, now: number): Promise<Cluster> {
  await reserveName(table, fields, now);
  const cluster = await put(table, { activeSince: now, ...fields }, undefined);
  if (cluster) return cluster;
  const existing = await getCluster(table, fields.id);
  if (existing?.name !== fields.name) await deleteItem(table, { pk: NAMES, sk: fields.name });
  throw new DuplicateClusterError(`this cluster is already registered, as ${existing?.name}`);
}

/** Applies `change` to the current record, again if another writer came between. Nothing if the cluster is gone. */
export async function updateCluster(
  table: Table,
  id: string,
  change: (cluster: Cluster) => Partial<Omit<Cluster, "id" | "name">> | Promise<Partial<Omit<Cluster, "id" | "name">>>,
): Promise<Cluster | undefined> {
  for (;;) {
    const current = await getCluster(table, id);
    if (!current) return undefined;
    const updated = await put(table, { ...current, ...(await change(current)) }, current.version);
    if (updated) return updated;
  }
}

/** Does nothing, and gives false, if the record has changed since `cluster` was read. */
export async function replaceOrders(table: Table, cluster: Cluster, orders: Cluster["orders"]): Promise<boolean> {
  return (await put(table, { ...cluster, orders }, cluster.version)) !== undefined;
}

/** Deletes what passes have kept for a cluster. */
export async function forgetPasses(table: Table, id: string): Promise<void> {
  const keys = await Array.fromAsync(queryItems(table, { pk: clusterPartition(id), keysOnly: true }));
  await pLimit(CONCURRENT_DELETES).map(keys, (key) => deleteItem(table, key));
  await deleteStanding(table, id);
}

export async function removeCluster(table: Table, { id, name }: Cluster): Promise<void> {
  // While the cluster is registered, a removal that fails halfway can be run again.
  await forgetPasses(table, id);
  await deleteItem(table, { pk: CLUSTERS, sk: id });
  await deleteItem(table, { pk: NAMES, sk: name });
  await forgetPasses(table, id);
}
