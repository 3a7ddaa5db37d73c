import { SiteClusters } from "./envoy/clusters.ts";
import { renderEnvoy } from "./envoy/render.ts";
import type { ResolvedGateway } from "./gateway-api/gateways.ts";
import type { GatewayApi } from "./gateway-api/resolve.ts";
import { listenerPorts, servedListeners } from "./gateway-api/served.ts";
import type { Upstream } from "./model/upstreams.ts";
import type { ObjectIndex } from "./object-index.ts";
import type { ProxyPlan } from "./proxy/plan.ts";
import { planProxies, renderProxy } from "./proxy/proxies.ts";
import type { TranslateSettings } from "./settings.ts";
import type { Snapshot } from "./snapshot.ts";
import type { RenderedProxy } from "./translation.ts";

export interface Deployed {
  plan: ProxyPlan;
  proxy: RenderedProxy;
  /** What the Gateway's traffic can reach. */
  upstreams: Iterable<Upstream>;
}

/** Gives each accepted Gateway its proxy. */
export function deploy(
  api: GatewayApi,
  _index: ObjectIndex,
  snapshot: Snapshot,
  settings: TranslateSettings,
): Map<ResolvedGateway, Deployed> {
  const accepted = api.gateways.filter(({ rejected }) => !rejected);
  const requests = accepted.map((gateway) => ({ gateway: gateway.object, ports: listenerPorts(gateway) }));
  const plans = planProxies(requests, snapshot, settings);
  return new Map(
    accepted.map((gateway, position) => {
      const plan = plans[position] as ProxyPlan;
      const clusters = new SiteClusters(gateway.clientCertificate);
      const site = {
        prefix: "",
        listeners: servedListeners(gateway, api),
        containerPort: plan.containerPort,
        clusters,
        options: {},
      };
      return [gateway, { plan, proxy: renderProxy(plan, renderEnvoy([site])), upstreams: clusters.upstreams }];
    }),
  );
}
