import { sortedBy } from "../../common/collections.ts";
import { LOADED_CONDITION } from "../../common/names.ts";
import { homeOf } from "../../common/placement.ts";
import { Problem } from "../../common/problem.ts";
import type { PodAnswer } from "../../delivery/status-port.ts";
import { type Verdict, verdict } from "./conditions.ts";
import type { Running } from "./observed.ts";

/** Which revision a Gateway's pods have loaded. It names no pod, so replacing one leaves it as it was. */
export function loadedVerdict(deployed: Running): Verdict {
  const { pods, proxy, site } = deployed;
  // Placement reads this back when the class can no longer say where the pods are.
  const where = proxy.namespace === homeOf(site.gateway) ? "" : ` in namespace ${proxy.namespace}`;
  const count = (outcome: PodAnswer["outcome"]): number => answers(deployed, outcome).length;
  const say = (status: Verdict["status"], reason: string, more = ""): Verdict => {
    const message = `Revision ${proxy.revision || "(none)"} is loaded by ${count("loaded")} of ${pods.length} pods${where}.`;
    return verdict(LOADED_CONDITION, status, new Problem(reason, `${message} ${more}`.trim()));
  };
  const rejection = rejectionOf(deployed);
  if (rejection) return say("False", "Rejected", rejection);
  if (pods.length === 0) return say("Unknown", "NoPods");
  const unready = answers(deployed, "loaded").filter(({ isUnready }) => isUnready).length;
  if (unready > 0) return say("Unknown", "NotReady", `${unready} of those ${unready === 1 ? "is" : "are"} not ready.`);
  if (count("loaded") === pods.length) return say("True", "Loaded");
  if (count("loaded") + count("unreachable") < pods.length) return say("Unknown", "Pending");
  return say("Unknown", "Unreachable", `${count("unreachable")} cannot be asked through the API server.`);
}

/** Envoy's reason for refusing the current revision. On shared pods, it may quote another tenant's configuration. */
export function rejectionOf(deployed: Running): string | undefined {
  const [first] = sortedBy(answers(deployed, "rejected"), ({ reason = "" }) => reason);
  if (!first) return undefined;
  const { reason = "it gave no reason" } = first;
  const what = deployed.proxy.patching?.applied.length
    ? "the configuration, with the class's patches"
    : "the configuration";
  return reason.includes(deployed.site.prefix)
    ? `Envoy rejected ${what}: ${reason}`
    : `Envoy rejected ${what}. The reason is in the log of the shared pods.`;
}

function answers({ pods, proxy }: Running, wanted: PodAnswer["outcome"]): PodAnswer[] {
  return pods.filter(({ revision, outcome }) => revision === proxy.revision && outcome === wanted);
}
