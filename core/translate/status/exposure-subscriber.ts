import { memoize } from "../../common/collections.ts";
import { conditionOf } from "../../common/kube-object.ts";
import type { ResolvedExposure } from "../model/routes.ts";
import { containerPortOf } from "../proxy/ports.ts";
import { recordOf } from "../snapshot/exposure-records.ts";
import { loadedVerdict } from "./loaded-status.ts";
import type { Observed, Running } from "./observed.ts";

export type Subscriber = "Pending" | "Loaded" | "Closed" | "Unreachable";

/** Pods that run the stored revision say nothing about one that could not be stored. */
const podsOf = memoize((deployed: Running): string =>
  deployed.proxy.problem ? "Pending" : loadedVerdict(deployed).reason,
);
const portsOf = memoize(({ site }: Running) => containerPortOf(site));

/**
 * What the proxies have done with an Exposure. Any route's change moves their revision, so while they catch up, what
 * they had confirmed of an unchanged Exposure still counts.
 */
export function subscriberOf(exposure: ResolvedExposure, { running, offline }: Observed): Subscriber | undefined {
  const { place, held } = exposure;
  if (!held) return undefined;
  const done = place ? "Loaded" : "Closed";
  const deployed = held.gateway && running.get(held.gateway.object);
  if (!deployed) return place ? "Pending" : "Closed";
  if (place && portsOf(deployed)({ port: place.port, protocol: "TCP" }) === undefined) return "Pending";
  const pods = offline ? "Loaded" : podsOf(deployed);
  if (pods === "Loaded") return done;
  if (pods === "Unreachable") return "Unreachable";
  if (pods === "NoPods") return place ? "Pending" : "Closed";
  return (place ? confirmedServing(exposure) : confirmedClosing(exposure)) ?? "Pending";
}

/** Read from the condition, which was written together with the host or port that it is about. */
function confirmedServing({ object, held }: ResolvedExposure): Subscriber | undefined {
  const [was, is] = [recordOf(object).published, held?.published];
  if (was?.gateway !== is?.gateway || was?.host !== is?.host || was?.port !== is?.port) return undefined;
  const condition = conditionOf(object.status, "IngressRegistered");
  if (condition?.observedGeneration !== (object.metadata.generation ?? 1)) return undefined;
  if (condition.status === "True") return "Loaded";
  return condition.reason === "Unreachable" ? "Unreachable" : undefined;
}

function confirmedClosing({ object }: ResolvedExposure): Subscriber | undefined {
  const stored = recordOf(object).ingress?.subscriber;
  return stored === "Closed" || stored === "Unreachable" ? stored : undefined;
}
