import * as z from "zod";
import { type PassRecord, passRecordSchema } from "./pass-record.ts";
import { clusterPartition, getItem, type Item, type Key, type Table, type Update, updateItem } from "./table.ts";

const statePointerSchema = z.object({ id: z.string(), chunks: z.number() });
export type StatePointer = z.infer<typeof statePointerSchema>;

const lockSchema = passRecordSchema.extend({
  holder: z.string().optional(),
  expiresAt: z.number().default(0),
  fence: z.number().default(0),
  rings: z.number().default(0),
  /** The value of `rings` when a holder last took them on. */
  takenRings: z.number().default(0),
  rungAt: z.number().default(0),
  /** When the cluster itself last rang. */
  heardAt: z.number().optional(),
  /** When a message that is already queued will check on the holder. */
  standbyAt: z.number().default(0),
  /** When the cluster's agent last called, give or take a minute, and when a question was last left for it. */
  calledAt: z.number().optional(),
  askedAt: z.number().optional(),
  /** When the agent first called after the cluster was last paused. */
  toldOfPauseAt: z.number().optional(),
  state: statePointerSchema.optional(),
  /** The last number that a holder has taken for an entry in the history. */
  revision: z.number().default(0),
});
export type Lock = z.infer<typeof lockSchema>;

/** Whoever has the lock, for one pass. The token is unique to it, which makes each write safe for the SDK to repeat. */
export interface Holder {
  clusterId: string;
  token: string;
  fence: number;
}

const IS_HOLDER = "#holder = :token AND #fence = :fence";

const keyOf = (clusterId: string): Key => ({ pk: clusterPartition(clusterId), sk: "lock" });

async function update(table: Table, clusterId: string, change: Update): Promise<Lock | undefined> {
  const item = await updateItem(table, keyOf(clusterId), change);
  return item && lockSchema.parse(item);
}

function assign(fields: Item): string[] {
  return Object.keys(fields)
    .filter((field) => fields[field] !== undefined)
    .map((field) => `#${field} = :${field}`);
}

function updateAsHolder(table: Table, holder: Holder, fields: Item, extra: Update = {}): Promise<Lock | undefined> {
  return update(table, holder.clusterId, {
    ...extra,
    set: [...assign(fields), ...(extra.set ?? [])],
    condition: extra.condition ? `${IS_HOLDER} AND ${extra.condition}` : IS_HOLDER,
    values: { ...fields, ...extra.values, ...holder },
  });
}

export function isHeld(lock: Lock, now: number): boolean {
  return lock.holder !== undefined && lock.expiresAt >= now;
}

export function hasNewRings(lock: Lock): boolean {
  return lock.rings > lock.takenRings;
}

export async function readLock(table: Table, clusterId: string): Promise<Lock> {
  return lockSchema.parse((await getItem(table, keyOf(clusterId))) ?? {});
}

/** A repeated ring counts twice, which does no harm. */
export async function ring(table: Table, clusterId: string, now: number, heard = false): Promise<void> {
  await update(table, clusterId, {
    set: ["#rings = if_not_exists(#rings, :zero) + :one", "#rungAt = :now", ...(heard ? ["#heardAt = :now"] : [])],
    values: { zero: 0, one: 1, now },
  });
}

export async function noteStandby(table: Table, clusterId: string, standbyAt: number): Promise<void> {
  await update(table, clusterId, { set: assign({ standbyAt }), values: { standbyAt } });
}

/** An agent takes no lock, since Kubernetes runs one at a time. */
export async function noteOfAgent(
  table: Table,
  clusterId: string,
  fields: Partial<PassRecord> & Pick<Lock, "calledAt" | "askedAt" | "toldOfPauseAt">,
): Promise<Lock> {
  return lockSchema.parse(await updateItem(table, keyOf(clusterId), { set: assign(fields), values: fields }));
}

/** Takes a number in the history for an agent, above `latest`. A repeated write skips one, which does no harm. */
export async function takeRevision(table: Table, clusterId: string, latest: number): Promise<number> {
  const values = { latest, one: 1 };
  const isBehind = "attribute_not_exists(#revision) OR #revision < :latest";
  const taken =
    (await update(table, clusterId, { set: ["#revision = :latest + :one"], condition: isBehind, values })) ??
    (await update(table, clusterId, { set: ["#revision = if_not_exists(#revision, :latest) + :one"], values }));
  return lockSchema.parse(taken).revision;
}

/** Takes the lock, and the rings in `seen`, unless someone has taken or renewed it since `seen` was read. */
export function acquire(
  table: Table,
  holder: Holder,
  seen: Lock,
  now: number,
  expiresAt: number,
): Promise<Lock | undefined> {
  const fields = { holder: holder.token, fence: holder.fence, expiresAt, takenRings: seen.rings };
  const unchanged = "(attribute_not_exists(#fence) OR #fence = :seenFence)";
  const free = "(attribute_not_exists(#holder) OR #expiresAt < :now)";
  return update(table, holder.clusterId, {
    set: [...assign(fields), "#rings = if_not_exists(#rings, :takenRings)"],
    condition: `(${unchanged} AND ${free}) OR #holder = :holder`,
    values: { ...fields, seenFence: seen.fence, now },
  });
}

export function renew(table: Table, holder: Holder, expiresAt: number): Promise<Lock | undefined> {
  return updateAsHolder(table, holder, { expiresAt });
}

/** Marks every ring so far as the holder's to handle. */
export function takeRings(table: Table, holder: Holder): Promise<Lock | undefined> {
  return updateAsHolder(table, holder, {}, { set: ["#takenRings = #rings"] });
}

export function publishState(table: Table, holder: Holder, state: StatePointer): Promise<Lock | undefined> {
  return updateAsHolder(table, holder, { state });
}

/** Takes a number in the history, which no later holder will use. */
export function reserveRevision(table: Table, holder: Holder, revision: number): Promise<Lock | undefined> {
  return updateAsHolder(table, holder, { revision });
}

/** Frees the lock only if no ring has come since the holder took them. */
export function release(table: Table, holder: Holder, record: PassRecord): Promise<Lock | undefined> {
  return updateAsHolder(table, holder, { ...record }, { remove: ["#holder"], condition: "#rings = #takenRings" });
}

/** Frees the lock and hands the rings after `takenRings` back, for the next holder. */
export function abandon(
  table: Table,
  holder: Holder,
  takenRings: number,
  record: PassRecord,
): Promise<Lock | undefined> {
  return updateAsHolder(table, holder, { ...record, takenRings }, { remove: ["#holder"] });
}
