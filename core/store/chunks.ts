import { getItem, type Key, type Table } from "./table.ts";

/** An item holds 400 KB. */
export const CHUNK_BYTES = 350_000;

export function chunksOf(bytes: Uint8Array): Uint8Array[] {
  return Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, part) =>
    bytes.subarray(part * CHUNK_BYTES, (part + 1) * CHUNK_BYTES),
  );
}

/** Joins the `data` of these items. Nothing if one is missing. */
export async function readChunks(table: Table, keys: Key[]): Promise<Uint8Array | undefined> {
  const chunks = (await Promise.all(keys.map((key) => getItem(table, key)))).map((item) => item?.data);
  return chunks.every((chunk) => chunk instanceof Uint8Array) ? Buffer.concat(chunks) : undefined;
}
