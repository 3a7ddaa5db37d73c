import type { AddressGuard } from "../model/addresses.ts";
import { ANY_HOST, coveringHostnames } from "../model/hostnames.ts";
import type { Guard } from "../model/http.ts";
import { type AnyListener, transportOf } from "../model/listener.ts";
import type { ListenerPort } from "../proxy/plan.ts";
import type { Attached } from "./attachment.ts";
import { allListeners, type ResolvedGateway } from "./gateways.ts";
import { isServed, type ResolvedListener } from "./listeners.ts";
import type { GatewayApi } from "./resolve.ts";

/** The ports that the accepted listeners of a Gateway and its ListenerSets open. They may repeat. */
export function listenerPorts(gateway: ResolvedGateway): ListenerPort[] {
  return allListeners(gateway)
    .filter(({ rejected }) => !rejected)
    .map(({ spec }) => ({ port: spec.port, protocol: transportOf(spec.protocol) }));
}

export function servedListeners(gateway: ResolvedGateway, { attachments }: GatewayApi): AnyListener[] {
  const open = new Set(listenerPorts(gateway).flatMap(({ port, protocol }) => (protocol === "TCP" ? port : [])));
  return allListeners(gateway).flatMap((listener) => {
    const { within, hostname } = listener;
    const attached = within ? narrowed(attachments.get(within), hostname) : attachments.get(listener);
    if (isServed(listener)) return modelListener(listener, attached);
    // A rejected listener can only close its hostname on a port that an accepted one opened.
    return open.has(listener.spec.port) ? closedListener(listener) : [];
  });
}

/** Only what can answer for one exact host. */
function narrowed(attached: Attached | undefined, hostname: string): Attached | undefined {
  const groups = coveringHostnames(hostname).flatMap((name) => {
    const entries = attached?.entries.get(name);
    return entries ? [[name, entries] as const] : [];
  });
  return attached && { ...attached, entries: new Map(groups) };
}

function modelListener(listener: ResolvedListener, attached: Attached | undefined): AnyListener {
  const { spec, hostname, certificates, clients, guards } = listener;
  const { port, protocol } = spec;
  if (protocol === "HTTP" || protocol === "HTTPS") {
    return { port, protocol, hostname, certificates, clients, guards, entries: attached?.entries ?? new Map() };
  }
  const stream = { port, guards: guards.map(streamGuard) };
  if (protocol === "TLS")
    return { ...stream, protocol, hostname, certificates, routes: attached?.streams ?? new Map() };
  return { ...stream, protocol: transportOf(protocol), route: attached?.streams.get(ANY_HOST) };
}

/** Only an address can be checked without a request, so any other guard lets nobody in. */
function streamGuard(guard: Guard): AddressGuard {
  return guard.kind === "addresses" ? guard : { kind: "addresses", allow: [] };
}

/** A listener's routes may be attached to a wider one too, which would serve its hostname without its filters. */
function closedListener({ spec, hostname, certificates, clients, conflict }: ResolvedListener): AnyListener[] {
  const { port, protocol, filters } = spec;
  if (filters.requests.length === 0 || conflict || (protocol !== "HTTP" && protocol !== "HTTPS")) return [];
  return [{ port, protocol, hostname, certificates, clients, guards: [{ kind: "closed" }], entries: new Map() }];
}
