import { digest } from "../digest.ts";
import type { EnvoyConfig } from "../envoy/config.ts";
import { objectKey, refOf } from "../kube-object.ts";
import type { TranslateSettings } from "../settings.ts";
import type { Snapshot } from "../snapshot.ts";
import type { RenderedProxy } from "../translation.ts";
import { renderBundle } from "./bundle.ts";
import { hasReadyPod, renderDeployment } from "./deployment.ts";
import { byAge, NameRegistry } from "./object-names.ts";
import type { ListenerPort, ProxyPlan, ProxyRequest } from "./plan.ts";
import { assignPorts, portKey, storedPorts } from "./ports.ts";
import { deliver } from "./secrets.ts";
import { renderService, serviceAddresses } from "./service.ts";

/** One plan for each request, in the same order. */
export function planProxies(requests: ProxyRequest[], snapshot: Snapshot, settings: TranslateSettings): ProxyPlan[] {
  const registry = new NameRegistry(snapshot.objects, settings.controllerName);
  const plans = new Array<ProxyPlan>(requests.length);
  // The oldest Gateway chooses first, so the order of the requests does not decide who gets a contested name.
  for (const [index, request] of [...requests.entries()].sort(([, a], [, b]) => byAge(a.gateway, b.gateway))) {
    plans[index] = planProxy(request, registry, settings);
  }
  return plans;
}

function planProxy({ gateway, ports }: ProxyRequest, registry: NameRegistry, settings: TranslateSettings): ProxyPlan {
  const identity = { id: digest(objectKey(gateway)), namespace: gateway.metadata.namespace ?? "default", gateway };
  const names = registry.claim(identity);
  const stored = storedPorts(names.live.get("head"), names.live.get("service"));
  const mappings = assignPorts(ports, stored);
  const containerPorts = new Map(mappings.map((mapping) => [portKey(mapping), mapping.containerPort]));
  return {
    ...identity,
    ...names,
    settings,
    ports: mappings,
    storedPorts: stored,
    addresses: serviceAddresses(names.live.get("service")),
    available: hasReadyPod(names.live.get("deployment")),
    containerPort(port: ListenerPort): number {
      const containerPort = containerPorts.get(portKey(port));
      if (containerPort === undefined) throw new Error(`${objectKey(gateway)} did not request ${portKey(port)}.`);
      return containerPort;
    },
  };
}

export function renderProxy(plan: ProxyPlan, envoy: EnvoyConfig): RenderedProxy {
  const { steps, ports, ...delivery } = deliver(plan, renderBundle(envoy));
  return {
    id: plan.id,
    namespace: plan.namespace,
    gateways: [refOf(plan.gateway)],
    envoy,
    ...delivery,
    steps: [...steps, [renderDeployment(plan), renderService(plan, ports)]],
  };
}
