import { conditionOf, type Fields } from "../../common/kube-object.ts";
import { Problem } from "../../common/problem.ts";
import type { OrphanedSet, ResolvedListenerSet } from "../model/gateways.ts";
import { mergeConditions, positive, stampOf } from "./conditions.ts";
import { acceptedVerdict, listenerStatuses, type RouteCounts } from "./listener-status.ts";
import type { Running } from "./observed.ts";

// A ListenerSet's status names no controller, so these messages are what marks it as ours.
const PROGRAMMED = "Wakegate's proxy serves the listeners.";
const WAITING = new Problem("ParentNotProgrammed", "Wakegate has not programmed the Gateway; its status says why.");

export function listenerSetStatus(
  set: ResolvedListenerSet,
  gatewayStatus: Fields | undefined,
  routeCounts: RouteCounts,
  time: string,
  withheld?: Running["withheld"],
): Fields {
  const stamp = stampOf(set.object, time);
  const waiting = conditionOf(gatewayStatus, "Programmed")?.status === "True" ? undefined : WAITING;
  const verdicts = {
    Accepted: acceptedVerdict(set, "The ListenerSet is accepted."),
    Programmed: positive("Programmed", set.rejected ?? waiting, PROGRAMMED),
  };
  return {
    conditions: mergeConditions(set.object.status, verdicts, stamp),
    listeners: listenerStatuses(set, routeCounts, stamp, withheld),
  };
}

/** Withdraws our acceptance of a ListenerSet whose Gateway is gone. */
export function orphanStatus({ object, parent }: OrphanedSet, time: string): Fields | undefined {
  const message = conditionOf(object.status, "Programmed")?.message;
  const rejected = new Problem("ParentNotAccepted", `Wakegate finds no ${parent}.`);
  if (message !== PROGRAMMED && message !== WAITING.message && message !== rejected.message) return undefined;
  return listenerSetStatus({ object, rejected, listeners: [] }, undefined, new Map(), time);
}
