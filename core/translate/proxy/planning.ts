import { type KubeObject, objectKey } from "../../common/kube-object.ts";
import { installedVersion } from "../../common/manifest-version.ts";
import { PROXY_LABEL, SYSTEM_NAMESPACE } from "../../common/names.ts";
import { homeOf, isIngressClass, type Placement, placementKey } from "../../common/placement.ts";
import { isProblem, Problem } from "../../common/problem.ts";
import type { TranslateSettings } from "../../common/settings.ts";
import type { ProxyPlan, SitePlan, SiteRequest } from "../model/proxies.ts";
import type { RefusedWrite, Snapshot } from "../model/snapshot.ts";
import { allowedOptions } from "../profile/tenancy.ts";
import { http3Port, takingHttp3 } from "../routing/http3.ts";
import { byAge, OwnObjects, POD_ROLES, SECRET_ROLES } from "../snapshot/own-objects.ts";
import { gatewayId, isSharedBy, podsByProxy } from "../snapshot/placements.ts";
import { classRecordOf, listenerOptionsOf } from "../snapshot/records.ts";
import { planAccount } from "./access.ts";
import { moveOf } from "./moves.ts";
import { NameRegistry, type Subject } from "./names.ts";
import { formerObjects, keptObjects, place } from "./placement.ts";
import { checkOwnService, containerPortOf, MAX_PORTS, PortTable } from "./ports.ts";

interface Group extends Placement {
  requests: [SiteRequest, ...SiteRequest[]];
}

/** The oldest Gateway chooses first, so the order of the requests does not decide who gets a contested name or port. */
export function planProxies(
  requests: readonly SiteRequest[],
  snapshot: Snapshot,
  settings: TranslateSettings,
): ProxyPlan[] {
  const ours = new OwnObjects(snapshot.objects, settings.controllerName);
  const groups = new Map<string, Group>();
  const join = (placement: Placement, request: SiteRequest): void => {
    const group = groups.get(placementKey(placement));
    if (group) group.requests.push(request);
    else groups.set(placementKey(placement), { ...placement, requests: [request] });
  };
  const pods = podsByProxy(snapshot);
  const refusals = snapshot.refusedWrites ?? [];
  for (const request of requests.toSorted((a, b) => byAge(a.gateway, b.gateway))) {
    const placement = request.infrastructure || !snapshot.offline ? place(request, ours) : undefined;
    if (!placement) continue;
    const move = snapshot.offline
      ? undefined
      : moveOf(request, placement, ours, pods.get(placementKey(placement)) ?? [], refusals);
    join(placement, { ...request, move });
    const followed = move?.waitingFor ? request.infrastructure : undefined;
    if (move) join(move.from, { ...request, infrastructure: undefined, isLeaving: true, followed });
  }
  const namespaces = new Map(
    snapshot.objects
      .filter(({ kind, apiVersion }) => kind === "Namespace" && apiVersion === "v1")
      .map((object) => [object.metadata.name, object]),
  );
  const registry = new NameRegistry(ours);
  return [...groups.values()].map((group) => ({
    ...planProxy(group, namespaces.get(group.namespace), ours, registry, settings, refusals),
    installedVersion: installedVersion(namespaces.get(SYSTEM_NAMESPACE)),
    unlisted: snapshot.unlisted ?? [],
  }));
}

function planProxy(
  { requests, ...placement }: Group,
  namespaceObject: KubeObject | undefined,
  ours: OwnObjects,
  registry: NameRegistry,
  settings: TranslateSettings,
  refusals: readonly RefusedWrite[],
): Omit<ProxyPlan, "installedVersion" | "unlisted"> {
  const [first] = requests;
  const isShared = requests.length > 1 || placement.id !== gatewayId(first.gateway);
  const subject = isShared
    ? { ...placement, stem: `shared:${sharingClass(placement, requests, ours)}` }
    : subjectOf(first.gateway, placement.namespace);
  const names = registry.assign(subject, [...SECRET_ROLES, ...POD_ROLES]);
  const head = names.live.get("head");

  const given = first.infrastructure?.ownService?.service;
  const ownService = isProblem(given) ? undefined : given;
  const table = ownService
    ? new PortTable(undefined, [ownService], namespaceObject)
    : new PortTable(head, ours.servicesOf(placement), namespaceObject);

  const sites = requests.map((request): SitePlan => {
    const { gateway, infrastructure } = request;
    const id = gatewayId(gateway);
    const { nameOf, live } = registry.assign(subjectOf(gateway, placement.namespace), ["service"]);
    const service = ownService ?? live.get("service");
    // After a change of mode, the Service's ports are still those of other pods.
    const isCurrent = ownService || (service?.metadata.labels?.[PROXY_LABEL] ?? placement.id) === placement.id;
    const found = listenerOptionsOf(infrastructure, isShared ? service : head);
    // The pods that it is leaving are still behind the old load balancer.
    const options = infrastructure || request.isLeaving ? found : allowedOptions(found, request.gatewayClass);
    const wanted = [...request.ports, ...takingHttp3(request.listeners ?? [], options).map(http3Port)];
    const ports = table.assign(isShared ? id : "", wanted, isCurrent ? service : undefined);
    return {
      ...request,
      ...ports,
      id,
      prefix: isShared ? prefixOf(gateway) : "",
      serviceName: nameOf("service"),
      service,
      options,
      problem: checkRoom(request, ports) ?? (given && checkOwnService(given, ports.ports)),
    };
  });

  const account = planAccount(placement, ours, settings.controllerName, refusals);
  const workload = [...POD_ROLES.flatMap((role) => names.live.get(role) ?? []), ...account.live];
  const former = head
    ? []
    : formerObjects(
        sites.filter(({ move, isLeaving }) => !move && !isLeaving),
        placement,
        ours,
      );
  const kept = [...keptObjects(sites, workload, ours), ...former].map(objectKey);
  return {
    ...placement,
    ...names,
    settings,
    namespaceObject,
    account,
    sites,
    sole: isShared ? undefined : sites[0],
    kept,
  };
}

/** The class whose name is in those of a shared proxy's Secrets. Its Gateways may all name another by now. */
function sharingClass(placement: Placement, requests: Group["requests"], ours: OwnObjects): string {
  const names = requests.map(({ gatewayClass }) => gatewayClass.name);
  return (
    names.find((name) => isSharedBy(placement.id, name)) ??
    classRecordOf(ours.find(placement, "head"))?.name ??
    requests[0].gatewayClass.name
  );
}

/** Outside its own namespace, a Gateway's names include that namespace, and so always end in a digest. */
function subjectOf(gateway: KubeObject, namespace: string): Subject {
  // No Gateway's name holds a colon.
  const name = `${isIngressClass(gateway) ? "ingress:" : ""}${gateway.metadata.name}`;
  return {
    id: gatewayId(gateway),
    namespace,
    stem: namespace === homeOf(gateway) ? name : `${homeOf(gateway)}/${name}`,
  };
}

function prefixOf(gateway: KubeObject): string {
  const readable = `${homeOf(gateway)}-${gateway.metadata.name}`.replace(/[^a-z0-9]+/g, "-").slice(0, 40);
  return `${readable}-${gatewayId(gateway)}-`;
}

function checkRoom(request: SiteRequest, assigned: Pick<SitePlan, "ports">): Problem | undefined {
  const containerPort = containerPortOf(assigned);
  const left = request.ports.find((port) => containerPort(port) === undefined);
  return (
    left && new Problem("NoResources", `Port ${left.port} is not served: a proxy has room for ${MAX_PORTS} ports.`)
  );
}
