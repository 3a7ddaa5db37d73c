import { hasReadyPod } from "../../common/deployments.ts";
import { type KubeObject, objectKey, refKey } from "../../common/kube-object.ts";
import { LOADED_CONDITION } from "../../common/names.ts";
import { clip, Problem } from "../../common/problem.ts";
import type { ResolvedGateway } from "../model/gateways.ts";
import { assignAddresses, type GatewayAddress } from "../proxy/addresses.ts";
import { podRefusalOf } from "../proxy/deployment.ts";
import { isScreened, SCREENED } from "../proxy/held-keys.ts";
import { missedBy } from "../proxy/ports.ts";
import { objectsOf } from "../proxy/proxies.ts";
import { addressesVerdict, addressProblem, storableAddresses } from "./address-status.ts";
import { positive, type Verdict } from "./conditions.ts";
import { loadedVerdict, rejectionOf } from "./loaded-status.ts";
import type { Running } from "./observed.ts";
import { upgradeNotes } from "./upgrade-status.ts";

interface Refusal {
  message: string;
  stopsTraffic: boolean;
}

/** The part of a Gateway's status that tells of its proxy. `verdicts` has a key for each such condition. */
export function proxyStatus(
  gateway: ResolvedGateway,
  deployed: Running | undefined,
  offline: boolean,
): { addresses: GatewayAddress[]; verdicts: Record<string, Verdict | undefined> } {
  const unknown = { AddressesAssigned: undefined, [LOADED_CONDITION]: undefined };
  if (!deployed) {
    const problem = new Problem("Invalid", "The Gateway is not accepted, so it has no proxy.");
    return { addresses: [], verdicts: { Programmed: positive("Programmed", problem, ""), ...unknown } };
  }
  if (offline) {
    const Programmed = positive("Programmed", configurationProblem(deployed), runningMessage(deployed, []));
    return { addresses: [], verdicts: { Programmed, ...unknown } };
  }
  const assignment = assignAddresses(deployed.site);
  const requested = deployed.site.infrastructure?.addresses.length;
  const refusals = [...refusedWrites(deployed), ...refusedPods(deployed)];
  const problem = configurationProblem(deployed) ?? clusterProblem(deployed, refusals);
  return {
    addresses: storableAddresses(assignment.addresses, gateway.object),
    verdicts: {
      Programmed: positive("Programmed", problem, runningMessage(deployed, refusals)),
      AddressesAssigned: requested === undefined ? undefined : addressesVerdict(assignment, requested),
      [LOADED_CONDITION]: loadedVerdict(deployed),
    },
  };
}

function configurationProblem({ plan, site, proxy }: Running): Problem | undefined {
  if (!site.infrastructure) {
    const kept = "The Gateway is not accepted. Its Service and pods stay as they are, and serve its valid listeners.";
    return new Problem("Invalid", isScreened(plan, site) ? `${kept} ${SCREENED}` : kept);
  }
  return proxy.problem ? new Problem(proxy.problem.reason, proxy.problem.message) : site.problem;
}

function clusterProblem(deployed: Running, refusals: Refusal[]): Problem | undefined {
  const refusal = refusals.find(({ stopsTraffic }) => stopsTraffic);
  if (refusal) return new Problem("NoResources", refusal.message);
  const rejection = rejectionOf(deployed);
  if (rejection) return new Problem("Invalid", rejection);
  const problem = addressProblem(deployed.site) ?? podProblem(deployed);
  return problem && new Problem(problem.reason, [problem.message, ...refusals.map(({ message }) => message)].join(" "));
}

export function podProblem({ plan, site, pods }: Running): Problem | undefined {
  if (!site.infrastructure?.ownService) {
    return hasReadyPod(plan.live.get("deployment")) ? undefined : new Problem("Pending", "No proxy pod is ready yet.");
  }
  const message = `No pod runs from the template that "wakegate pod-template" prints. The configuration is in Secret ${plan.nameOf("head")}.`;
  return pods.length > 0 ? undefined : new Problem("Pending", message);
}

function runningMessage(deployed: Running, refusals: Refusal[]): string {
  const dropped = deployed.site.infrastructure?.droppedKeys ?? [];
  const notes = dropped.length > 0 ? [`These labels and annotations are not allowed: ${dropped.join(", ")}.`] : [];
  return clip(
    ["The proxy is running.", ...refusals.map(({ message }) => message), ...notes, ...upgradeNotes(deployed)].join(" "),
  );
}

function refusedPods({ plan, site }: Running): Refusal[] {
  const deployment = site.infrastructure?.ownService ? undefined : plan.live.get("deployment");
  const message = podRefusalOf(deployment);
  return message ? [{ message, stopsTraffic: !hasReadyPod(deployment) }] : [];
}

/** Of a shared proxy's Services, only the Gateway's own counts. */
function refusedWrites({ plan, site, proxy, refusals }: Running): Refusal[] {
  if (refusals.size === 0) return [];
  const service = refKey({ kind: "Service", namespace: plan.namespace, name: site.serviceName });
  const stopsTraffic = ({ kind }: KubeObject): boolean => {
    if (kind === "Deployment") return !hasReadyPod(plan.live.get("deployment"));
    if (kind !== "Service") return kind === "Secret";
    return missedBy(site.service, site.ports).length > 0;
  };
  return objectsOf(proxy).flatMap((object) => {
    const key = objectKey(object);
    const answer = object.kind === "Service" && key !== service ? undefined : refusals.get(key);
    return answer ? [{ message: `The API server refused ${key}: ${answer}`, stopsTraffic: stopsTraffic(object) }] : [];
  });
}
