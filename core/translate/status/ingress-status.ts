import { memoize } from "../../common/collections.ts";
import { type KubeObject, objectKey, refOf } from "../../common/kube-object.ts";
import { INGRESS_CLASS_LABEL, isOwned, SYSTEM_NAMESPACE } from "../../common/names.ts";
import { isIngressClass } from "../../common/placement.ts";
import { Problem } from "../../common/problem.ts";
import type { ResolvedGateway } from "../model/gateways.ts";
import type { ResolvedIngressClass } from "../model/routes.ts";
import type { DesiredStatus, Diagnostic, Model } from "../model/translation.ts";
import { assignAddresses, type GatewayAddress } from "../proxy/addresses.ts";
import { podRefusalOf } from "../proxy/deployment.ts";
import { objectsOf } from "../proxy/proxies.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";
import { diagnosticsOf } from "../values/diagnostics.ts";
import { rejectionOf } from "./loaded-status.ts";
import type { Observed, Running } from "./observed.ts";
import { podProblem } from "./proxy-status.ts";
import { contestOf, shownAddresses } from "./takeover.ts";

/** The class's former proxy, for as long as that keeps its Service. */
function stillLeaving({ leaving }: ResolvedIngressClass, { running }: Observed): ResolvedIngressClass["leaving"] {
  return leaving && !running.get(leaving.object)?.proxy.replaced.length ? leaving : undefined;
}

/** The proxy whose address a class's Ingresses have. */
function proxyOf(ingressClass: ResolvedIngressClass, observed: Observed): Running | undefined {
  return observed.running.get((stillLeaving(ingressClass, observed) ?? ingressClass.gateway).object);
}

export function ingressStatuses(
  { ingressClasses, ingresses }: Model,
  index: ObjectIndex,
  observed: Observed,
): DesiredStatus[] {
  const { controllerName, time } = observed;
  const addresses = new Map<ResolvedIngressClass, GatewayAddress[]>();
  for (const each of ingressClasses) {
    const site = proxyOf(each, observed)?.site;
    if (site) addresses.set(each, assignAddresses(site).addresses);
  }
  // Of a proxy that is going or has moved, only the live Service still tells the address.
  const services = index.list("Service").filter((service) => isOwned(service, controllerName));
  const valuesOf = (some: KubeObject[]): Set<string> => {
    const all = [...addresses.values(), ...some.map((service) => assignAddresses({ service }).addresses)];
    return new Set(all.flat().map(({ value }) => value));
  };
  const ofAnyProxy = valuesOf(services);
  const ofClasses = valuesOf(
    services.filter(
      ({ metadata }) => metadata.namespace === SYSTEM_NAMESPACE && metadata.labels?.[INGRESS_CLASS_LABEL],
    ),
  );

  return ingresses.map(observed.current).flatMap(({ object: ingress, ingressClass, state }): DesiredStatus | [] => {
    const object = refOf(ingress);
    const stored = shownAddresses(ingress);
    const showsOnly = (values: Set<string>): boolean => stored.length > 0 && stored.every((each) => values.has(each));
    if (!ingressClass) return showsOnly(ofClasses) ? { object, status: { loadBalancer: null } } : [];

    // DNS may follow the address. So one that is shown is never taken away, and a refused Ingress does not replace
    // that of another controller, which may still be serving it.
    const current = addresses.get(ingressClass) ?? [];
    if (current.length === 0 || !(state === "served" || showsOnly(ofAnyProxy))) return [];
    const { adopted } = ingressClass;
    if (adopted?.mode === "Shadow") return [];
    if (adopted && stored.length > 0 && !showsOnly(ofAnyProxy)) {
      const isContested = contestOf(ingress, adopted, current, { index, time });
      if (isContested || !isReady(proxyOf(ingressClass, observed))) return [];
    }
    const points = current.map(({ type, value }) => (type === "Hostname" ? { hostname: value } : { ip: value }));
    return { object, status: { loadBalancer: { ingress: points } } };
  });
}

function isReady(proxy: Running | undefined): boolean {
  return proxy !== undefined && !podProblem(proxy) && !rejectionOf(proxy);
}

/** For the Ingresses that are taken over, and whose former controller still writes their address. */
export function contestWarnings({ ingresses }: Model, index: ObjectIndex, observed: Observed): Diagnostic[] {
  return ingresses.map(observed.current).flatMap(({ object, ingressClass, state }) => {
    if (ingressClass?.adopted?.mode !== "TakeOver" || state !== "served") return [];
    const site = proxyOf(ingressClass, observed)?.site;
    const ours = site ? assignAddresses(site).addresses : [];
    const contest = contestOf(object, ingressClass.adopted, ours, { index, time: observed.time });
    return diagnosticsOf("warning", object, [contest]);
  });
}

/** An IngressClass has no status, so what is wrong with its proxy shows on its Ingresses. */
export function ingressProxyDiagnostics({ ingresses, gateways }: Model, observed: Observed): Diagnostic[] {
  const collectors = new Map(
    gateways.filter(({ object }) => isIngressClass(object)).map(({ object, collector }) => [object, collector]),
  );
  const problemOf = memoize(({ gateway }: ResolvedIngressClass) => [
    proxyProblem(gateway, observed.running.get(gateway.object)),
  ]);
  return ingresses.flatMap(({ object, ingressClass, state }) => {
    if (!ingressClass || state === "left-out") return [];
    return [
      ...diagnosticsOf("error", object, problemOf(ingressClass)),
      ...diagnosticsOf("warning", object, [
        stillLeaving(ingressClass, observed)?.why,
        collectors.get(ingressClass.gateway.object),
      ]),
    ];
  });
}

function proxyProblem({ object, rejected }: ResolvedGateway, deployed: Running | undefined): Problem | undefined {
  const key = objectKey(object);
  if (rejected) {
    const effect = deployed ? "Its proxy stays as it is, and serves this Ingress." : "It has no proxy.";
    return new Problem(rejected.reason, `${key} is not accepted: ${rejected.message} ${effect}`);
  }
  if (!deployed || !isIngressClass(object)) return undefined;
  const { proxy, refusals } = deployed;
  if (proxy.problem) return new Problem(proxy.problem.reason, `${key}: ${proxy.problem.message}`);
  const rejection = rejectionOf(deployed);
  if (rejection) return new Problem("Rejected", `${key}: ${rejection}`);
  const refused = objectsOf(proxy)
    .map(objectKey)
    .find((each) => refusals.has(each));
  if (refused) return new Problem("NoResources", `The API server refused ${refused}: ${refusals.get(refused)}`);
  const pods = podRefusalOf(deployed.plan.live.get("deployment"));
  return pods ? new Problem("NoResources", `${key}: ${pods}`) : undefined;
}
