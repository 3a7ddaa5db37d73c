import * as z from "zod";
import { getItem, putItem, queryItems, type Table } from "./table.ts";

const clusterSchema = z.object({
  id: z.string(),
  resyncSeconds: z.number(),
  /** SHA-256 of the secret in the doorbell's URL. */
  doorbellHash: z.string(),
});
export type Cluster = z.infer<typeof clusterSchema>;

// One partition, so that the schedule finds every cluster with one query.
const PARTITION = "clusters";

export async function getCluster(table: Table, id: string): Promise<Cluster | undefined> {
  const item = await getItem(table, { pk: PARTITION, sk: id });
  return item && clusterSchema.parse(item);
}

export async function putCluster(table: Table, cluster: Cluster): Promise<void> {
  await putItem(table, { pk: PARTITION, sk: cluster.id, ...cluster });
}

export async function* listClusters(table: Table): AsyncGenerator<Cluster> {
  for await (const item of queryItems(table, { pk: PARTITION })) yield clusterSchema.parse(item);
}
