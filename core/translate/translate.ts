import { renderEnvoy } from "./envoy/render.ts";
import type { ResolvedGateway } from "./gateway-api/gateways.ts";
import { modelListener } from "./gateway-api/listeners.ts";
import { type GatewayApi, resolveGatewayApi } from "./gateway-api/resolve.ts";
import { objectKey, refKey } from "./kube-object.ts";
import { Upstreams } from "./model/upstreams.ts";
import { ObjectIndex } from "./object-index.ts";
import type { ProxyPlan, ProxyRequest } from "./proxy/plan.ts";
import { planProxies, renderProxy } from "./proxy/proxies.ts";
import type { TranslateSettings } from "./settings.ts";
import type { Snapshot } from "./snapshot.ts";
import { collectDiagnostics } from "./status/diagnostics.ts";
import type { Deployed } from "./status/gateway-status.ts";
import { renderStatuses } from "./status/statuses.ts";
import type { RenderedProxy, Translation } from "./translation.ts";

/** The same snapshot, in any order, gives the same result. A user's mistake shows in it and never throws. */
export function translate(snapshot: Snapshot, settings: TranslateSettings, now: Date): Translation {
  const { controllerName } = settings;
  const offline = snapshot.offline ?? false;
  const index = new ObjectIndex(snapshot);
  const upstreams = new Upstreams(index);
  const api = resolveGatewayApi(index, upstreams, controllerName);
  const deployed = deploy(api, snapshot, settings);
  return {
    proxies: [...deployed.values()].map(({ proxy }) => proxy),
    statuses: renderStatuses(api, index, deployed, { controllerName, now, offline }),
    diagnostics: collectDiagnostics(api, index, deployed, offline),
    dependencies: [
      ...api.classes.map(({ name }) => refKey({ kind: "GatewayClass", name })),
      ...api.gateways.map(({ object }) => objectKey(object)),
      ...upstreams.lookedUp,
    ].sort(),
  };
}

function deploy(api: GatewayApi, snapshot: Snapshot, settings: TranslateSettings): Map<ResolvedGateway, Deployed> {
  const accepted = api.gateways.filter(({ rejected }) => !rejected);
  const plans = planProxies(accepted.map(proxyRequest), snapshot, settings);
  return new Map(
    accepted.map((gateway, position) => {
      const plan = plans[position] as ProxyPlan;
      return [gateway, { plan, proxy: proxyOf(gateway, plan, api) }];
    }),
  );
}

function proxyRequest({ object, listeners }: ResolvedGateway): ProxyRequest {
  const accepted = listeners.filter(({ rejected }) => !rejected);
  return { gateway: object, ports: accepted.map(({ spec }) => ({ port: spec.port, protocol: "TCP" })) };
}

function proxyOf(gateway: ResolvedGateway, plan: ProxyPlan, { attachments }: GatewayApi): RenderedProxy {
  // A rejected listener can only close its hostname on a port that an accepted one opened.
  const open = new Set(proxyRequest(gateway).ports.map(({ port }) => port));
  const listeners = gateway.listeners
    .filter(({ spec }) => open.has(spec.port))
    .flatMap((listener) => modelListener(listener, attachments.get(listener)));
  return renderProxy(plan, renderEnvoy(listeners, plan));
}
