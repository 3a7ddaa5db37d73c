import type { Listener } from "../model/listener.ts";
import type { ListenerPort } from "../proxy/plan.ts";
import type { ResolvedGateway } from "./gateways.ts";
import { modelListener } from "./listeners.ts";
import type { GatewayApi } from "./resolve.ts";

/** The ports that a Gateway's accepted listeners open. They may repeat. */
export function listenerPorts({ listeners }: ResolvedGateway): ListenerPort[] {
  return listeners.filter(({ rejected }) => !rejected).map(({ spec }) => ({ port: spec.port, protocol: "TCP" }));
}

export function servedListeners(gateway: ResolvedGateway, { attachments }: GatewayApi): Listener[] {
  // A rejected listener can only close its hostname on a port that an accepted one opened.
  const open = new Set(listenerPorts(gateway).map(({ port }) => port));
  return gateway.listeners
    .filter(({ spec }) => open.has(spec.port))
    .flatMap((listener) => modelListener(listener, attachments.get(listener)));
}
