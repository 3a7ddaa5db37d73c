import { refOfKey } from "../../common/kube-object.ts";
import { RELEASE } from "../../common/release.ts";
import { anySignal } from "../../common/signals.ts";
import { listSlices, readinessOf } from "../../snapshot/endpoints.ts";
import { unchangedSince } from "../../snapshot/inputs.ts";
import { ReceivedOffers } from "../../snapshot/read.ts";
import type { Lock } from "../../store/lock.ts";
import type { PassRecord, RestMark } from "../../store/pass-record.ts";
import type { PassContext } from "../context.ts";
import type { HeldLock } from "../lock/held-lock.ts";
import { hashOf } from "../plan/compare.ts";
import type { Basis } from "../plan/last-applied.ts";
import { outcomeOf, type PassReport } from "../report.ts";
import type { Rest } from "./basis.ts";

// A cluster is at rest when a pass has left nothing to do. A resync that finds all inputs of that pass unchanged would
// come to the same result, so it translates nothing.

/** After this long a resync works in full all the same, which repairs whatever the shortcut cannot see. */
export const LONGEST_REST_MS = 3_600_000;

/** The inputs that are not in the cluster. */
function outsideOf(
  { settings }: PassContext,
  basis: Basis,
  { orders, received }: Pick<Rest, "orders" | "received">,
): string {
  const offers = basis.providers.map((name) => received?.get(name));
  return hashOf([RELEASE, settings.controllerName, settings.proxyImage, settings.proxyReplicas, orders, offers, basis]);
}

export function markOf(context: PassContext, fence: number, basis: Basis, rest: Rest): RestMark {
  const until = Math.min(context.now() + LONGEST_REST_MS, rest.changesAt ?? Number.POSITIVE_INFINITY);
  return { fence, until, outside: outsideOf(context, basis, rest), ...rest.versions };
}

/** The mark of the last pass, if that left one and it still counts. Any pass that writes none voids it by the fence. */
function standingMark({ rest, fence, holder, history }: Lock, now: number): RestMark | undefined {
  const isCurrent = rest?.fence === fence && holder === undefined && !history?.isBehind;
  return isCurrent && now < rest.until && rest.until - now <= LONGEST_REST_MS ? rest : undefined;
}

/**
 * The mark brought up to date, or nothing if a pass has work to do. With `readiness`, the same backends must have
 * a ready pod. A failure gives nothing too, and the pass that follows tells of it.
 */
async function confirmRest(
  context: PassContext,
  basis: Basis,
  mark: RestMark,
  readiness: string | undefined,
): Promise<RestMark | undefined> {
  const { settings, fleet, links } = context;
  const done = new AbortController();
  const { signal, beforeWrite } = context.connection;
  const connection = { ...context.connection, signal: anySignal(signal, done.signal) };
  const offers = new ReceivedOffers(links?.read.bind(links));
  const services = basis.inputs.dependencies.map(refOfKey).filter(({ kind }) => kind === "Service");
  try {
    const [versions, orders = [], slices] = await Promise.all([
      unchangedSince(connection, settings.controllerName, basis.inputs, mark),
      fleet?.orders(),
      readiness === undefined ? undefined : listSlices(connection, services),
      offers.require(basis.providers),
    ]);
    if (!versions || (slices && readinessOf(slices) !== readiness)) return undefined;
    if (outsideOf(context, basis, { orders, received: offers.all() }) !== mark.outside) return undefined;
    // A consumer may have joined the group since.
    if (basis.offers.length > 0) await links?.publish(new Map(basis.offers), () => beforeWrite?.());
    return { ...mark, ...versions };
  } catch {
    return undefined;
  } finally {
    done.abort();
  }
}

/** A worker whose clock was ahead must not put it off. */
export const isEndpointCheckDue = ({ timing }: PassContext, { endpointsCheckedAt = 0 }: Lock, now: number): boolean =>
  Math.abs(now - endpointsCheckedAt) >= timing.endpointCheckMs;

/** The unlock's record and the report of a resync that finds the cluster as the last pass left it, or else nothing. */
export async function findAtRest(
  context: PassContext,
  { before, holder }: HeldLock,
  loadBasis: () => Promise<Basis | undefined>,
): Promise<{ record: PassRecord; report: PassReport } | undefined> {
  const startedAt = context.now();
  const mark = standingMark(before, startedAt);
  const basis = mark && (await loadBasis());
  if (!mark || !basis) return undefined;
  const checksEndpoints = isEndpointCheckDue(context, before, startedAt);
  const rest = await confirmRest(context, basis, mark, checksEndpoints ? (before.readiness ?? "") : undefined);
  if (!rest) return undefined;
  const { counts, versions, awaitsUpgrade, unsettled } = before;
  const report = {
    changes: [],
    failures: [],
    diagnostics: [],
    waitingFor: basis.waitingFor,
    counts,
    versions,
    awaitsUpgrade,
  };
  const record = {
    ...outcomeOf({ ...report, awaitsUpgrade: undefined }, startedAt, context.now()),
    unsettled,
    rest: { ...rest, fence: holder.fence },
    endpointsCheckedAt: checksEndpoints ? startedAt : undefined,
  };
  return { record, report };
}
