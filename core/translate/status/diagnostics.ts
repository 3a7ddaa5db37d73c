import { sortedBy, uniqueBy } from "../../common/collections.ts";
import { namespaceOf, objectKey, refKey, refOfKey } from "../../common/kube-object.ts";
import { ROUTING_LABEL } from "../../common/names.ts";
import { clip, Problem } from "../../common/problem.ts";
import { MOST_POD_FILES, wantsPodFile } from "../../delivery/pod-files.ts";
import type { Deployed } from "../model/proxies.ts";
import type { Diagnostic, Model } from "../model/translation.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { vacancyOf } from "../snapshot/readiness.ts";
import { asksForPods, hasRoutingLabel, type NeedsLabel } from "../snapshot/routing-label.ts";
import { diagnostic, diagnosticsOf } from "../values/diagnostics.ts";
import { droppedFieldWarnings } from "./dropped-fields.ts";
import { contestWarnings, ingressProxyDiagnostics } from "./ingress-status.ts";
import { listenerWarnings } from "./listener-warnings.ts";
import type { Observed } from "./observed.ts";
import { patchWarnings } from "./patch-warnings.ts";
import { classPolicyDiagnostics, routePolicyDiagnostics, tlsPoliciesOf } from "./policy-status.ts";
import { markShadowed } from "./takeover.ts";
import { tlsFindings } from "./tls-findings.ts";
import { upgradeWarnings } from "./upgrade-status.ts";

/** The reason of the warning on a backend that has no ready pod. */
export const NO_READY_POD = "NoReadyEndpoints";

/** The model's own, and those that depend on proxies or the time. They are sorted, and none repeats. */
export function allDiagnostics(
  model: Model,
  index: ObjectIndex,
  observed: Observed,
  { labels, now }: { labels: readonly NeedsLabel[]; now: Date },
): Diagnostic[] {
  const running = [...observed.running.values()];
  const all = [
    ...model.diagnostics,
    ...running.flatMap(proxyErrors),
    ...running.flatMap(upgradeWarnings),
    ...running
      .flatMap((each) => tlsPoliciesOf(model, each))
      .flatMap(({ object, rejected, unresolved }) => diagnosticsOf("error", object, [rejected, ...unresolved])),
    ...ingressProxyDiagnostics(model, observed),
    ...contestWarnings(model, index, observed),
    ...model.policies.flatMap(routePolicyDiagnostics),
    ...model.gateways.flatMap(classPolicyDiagnostics),
    ...[...model.lostMatches].flatMap(([key, problems]) =>
      problems.map(
        ({ reason, message }): Diagnostic => ({
          severity: "warning",
          object: refOfKey(key),
          reason,
          message: clip(message),
        }),
      ),
    ),
    ...model.gateways.flatMap((gateway) => listenerWarnings(gateway, now)),
    ...model.gateways.flatMap(({ object, collector }) => diagnosticsOf("warning", object, [collector])),
    ...model.gateways.flatMap((gateway) => {
      const deployed = observed.running.get(gateway.object);
      return deployed ? tlsFindings(gateway, deployed, now) : [];
    }),
    ...patchWarnings(running, index),
    ...serviceWarnings(running, index),
    ...droppedFieldWarnings(index),
    ...labelWarnings(labels),
    ...slowStartWarnings(running, index),
  ];
  const keyOf = ({ object, message }: Diagnostic): string => `${refKey(object)} ${message}`;
  return markShadowed(sortedBy(uniqueBy(all, keyOf), keyOf), model);
}

function proxyErrors({ site, proxy: { problem }, withheld }: Deployed): Diagnostic[] {
  return [
    ...[...withheld].flatMap(([{ owner, name }, why]) => diagnosticsOf("error", owner, [why], `Listener ${name}: `)),
    ...(problem ? [diagnostic("error", site.gateway, problem)] : []),
  ];
}

/** On the Service, so that a thousand routes to it give one warning. */
function serviceWarnings(deployed: readonly Deployed[], index: ObjectIndex): Diagnostic[] {
  const uses = Map.groupBy(new Set(deployed.flatMap(({ upstreams }) => upstreams)), ({ service }) => service);
  return index.list("Service").flatMap((object) => {
    const upstreams = uses.get(`${namespaceOf(object)}/${object.metadata.name}`);
    if (!upstreams) {
      if (!asksForPods(object)) return [];
      const message = `No route uses it, but its label ${ROUTING_LABEL} makes each change to its pods ring.`;
      return diagnostic("warning", object, new Problem("Unused", message));
    }
    const causes = [...new Set(upstreams.flatMap((upstream) => vacancyOf(upstream, index)?.cause ?? []))].sort();
    if (causes.length === 0) return [];
    const message = [`${objectKey(object)} is a backend, and has no ready endpoint.`, ...causes].join(" ");
    return diagnostic("warning", object, new Problem(NO_READY_POD, message));
  });
}

/** A pass adds the label to a Service before it records warnings, so in a cluster this tells that it could not. */
function labelWarnings(needs: readonly NeedsLabel[]): Diagnostic[] {
  return needs.flatMap(({ service, holder }) => {
    if (holder === "Service" && hasRoutingLabel(service)) return [];
    const fault = `Its pods are reached directly, and changes to them wait for the resync until the ${holder} object has the label ${ROUTING_LABEL}=endpoints.`;
    const remedy = holder === "Service" ? " Wakegate adds it where the installed write policy allows." : "";
    return diagnostic("warning", service, new Problem("RoutingLabelMissing", fault + remedy));
  });
}

function slowStartWarnings(deployed: readonly Deployed[], index: ObjectIndex): Diagnostic[] {
  const clusters = [...new Set(deployed.map(({ proxy }) => proxy))].flatMap(({ envoy }) => envoy.clusters);
  const inline = clusters.filter((cluster) => wantsPodFile(cluster) && cluster.load_assignment);
  // A cluster's name starts with its Service's.
  const left = new Set(inline.map(({ name }) => name.split("/", 2).join("/")));
  if (left.size === 0) return [];
  const message = `Some or all routes to it go without slow start, which a proxy keeps for ${MOST_POD_FILES} backends.`;
  return index
    .list("Service")
    .filter((object) => left.has(`${namespaceOf(object)}/${object.metadata.name}`))
    .map((object) => diagnostic("warning", object, new Problem("NoSlowStart", message)));
}
