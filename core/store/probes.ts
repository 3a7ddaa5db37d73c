import * as z from "zod";
import { type Access, accessSchema } from "./clusters.ts";
import { deleteItem, getItem, type Key, putItem, type Table, updateItem } from "./table.ts";

const resultSchema = z.union([z.object({ clusterId: z.string() }), z.object({ error: z.string() })]);
export type ProbeResult = z.infer<typeof resultSchema>;

const probeSchema = z.object({ access: accessSchema, result: resultSchema.optional() });
/** The admin API's request that a worker try some credentials. */
export type Probe = z.infer<typeof probeSchema>;

const LIFE_SECONDS = 3600;

const keyOf = (id: string): Key => ({ pk: `probe#${id}`, sk: "probe" });

export async function putProbe(table: Table, id: string, access: Access, now: number): Promise<void> {
  // Whoever asked deletes it. The table's time to live covers one that died.
  await putItem(table, { ...keyOf(id), access, ttl: Math.round(now / 1000) + LIFE_SECONDS });
}

export async function getProbe(table: Table, id: string): Promise<Probe | undefined> {
  const item = await getItem(table, keyOf(id));
  return item && probeSchema.parse(item);
}

export async function answerProbe(table: Table, id: string, result: ProbeResult): Promise<void> {
  await updateItem(table, keyOf(id), {
    set: ["#result = :result"],
    condition: "attribute_exists(#pk)",
    values: { result },
  });
}

export function deleteProbe(table: Table, id: string): Promise<void> {
  return deleteItem(table, keyOf(id));
}
