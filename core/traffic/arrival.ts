import { ANY_HOST } from "../common/hostnames.ts";
import type { ListenerOptions } from "../translate/index.ts";
import type {
  HttpListener,
  PortListener,
  ServedListener,
  ServedPort,
  StreamRoute,
  TlsListener,
} from "../translate/model/listeners.ts";
import { ONE_ADDRESS, requiredHeader } from "../translate/routing/client-address.ts";
import { serverNames } from "../translate/routing/ports.ts";
import { closest } from "./matcher.ts";
import { matchesWhole } from "./patterns.ts";
import { routedPath } from "./readings.ts";
import { arrivingAt, type HttpRequest, headerOf } from "./request.ts";

/** How far a request gets before any HTTP rule is looked at. */
export type Arrival =
  | { kind: "http"; listener: HttpListener }
  | { kind: "stream"; listener: TlsListener | PortListener; hostname: string; route: StreamRoute | undefined }
  /** Without a status, the connection is closed. */
  | { kind: "refused"; listener?: ServedListener; status?: number; why: string; isBehindGuards?: undefined }
  /** The listener's guards get the first word. */
  | { kind: "refused"; listener: HttpListener; status: number; why: string; isBehindGuards: true };

/** The request as rules see it, and how far it gets before them. */
export function arrive(
  { listeners, hosts = [] }: Pick<ServedPort, "listeners" | "hosts">,
  sent: HttpRequest,
  options: ListenerOptions,
): { request: HttpRequest; arrival: Arrival } {
  const request = arrivingAt(sent, options);
  const arrival = findListener(listeners, request, options);
  const header = requiredHeader(options);
  const isRead = arrival.kind === "http" || (arrival.kind === "refused" && [404, 421].includes(arrival.status ?? 0));
  if (header && isRead && !matchesWhole(ONE_ADDRESS, headerOf(request, header))) {
    const why = `the profile requires the client's address in ${header}, from a trusted source`;
    return { request, arrival: { kind: "refused", listener: arrival.listener, status: 403, why } };
  }
  if (arrival.kind !== "http") return { request, arrival };
  const { listener } = arrival;
  if (options.http?.upgrades === "WebSocket" && (request.upgrade?.toLowerCase() ?? "websocket") !== "websocket") {
    const why = "the profile allows no upgrade but to a WebSocket";
    return { request, arrival: { kind: "refused", listener, status: 403, why } };
  }
  const routed = routedPath(listener, hosts, request);
  if ("why" in routed) {
    return { request, arrival: { kind: "refused", listener, status: 400, why: routed.why, isBehindGuards: true } };
  }
  return { request: { ...request, ...routed }, arrival };
}

function findListener(listeners: readonly ServedListener[], request: HttpRequest, { http }: ListenerOptions): Arrival {
  const { scheme, port, host, serverName } = request;
  const [first] = listeners;
  if (first?.protocol === "TCP") return { kind: "stream", listener: first, hostname: ANY_HOST, route: first.route };
  const isPlain = first?.protocol === "HTTP";
  if (isPlain !== (scheme === "http")) {
    return { kind: "refused", why: `port ${port} ${isPlain ? "does not speak" : "needs"} TLS` };
  }
  const byHostname = new Map(listeners.flatMap((each) => ("hostname" in each ? [[each.hostname, each] as const] : [])));
  const connected = isPlain ? undefined : closest(serverName, connectionsOf(byHostname));
  if (!isPlain && !connected) {
    return { kind: "refused", why: `no listener on port ${port} has a certificate for ${serverName || "an address"}` };
  }
  if (connected?.kind === "stream") return connected;

  if (request.path.includes("%00")) return { kind: "refused", status: 400, why: "a path cannot hold %00" };
  if (
    request.upgrade &&
    (Number(headerOf(request, "content-length")) > 0 || request.headers.has("transfer-encoding"))
  ) {
    return { kind: "refused", status: 400, why: "a request for an upgrade cannot have a body" };
  }
  if (http?.underscoreHeaders === "Reject" && [...request.headers.keys()].some((name) => name.includes("_"))) {
    return { kind: "refused", status: 400, why: "the profile rejects headers with an underscore in their name" };
  }
  const listener = closest(host, byHostname);
  if (!listener) return { kind: "refused", status: 404, why: `no listener on port ${port} has the host ${host}` };
  if (listener.protocol !== "TLS" && (isPlain || takesFrom(listener, connected))) return { kind: "http", listener };
  return { kind: "refused", listener, status: 421, why: "the TLS server name chose another listener than the Host" };
}

function takesFrom({ hostname, alsoThrough = [] }: HttpListener, connected: Arrival | undefined): boolean {
  if (connected?.kind !== "http") return false;
  return alsoThrough === "any" || [hostname, ...alsoThrough].includes(connected.listener.hostname);
}

/** By server name, as Envoy's filter chains are. */
function connectionsOf(listeners: ReadonlyMap<string, HttpListener | TlsListener>): Map<string, Arrival> {
  const taken = new Set(listeners.keys());
  const connections = new Map<string, Arrival>();
  for (const listener of listeners.values()) {
    if (listener.protocol === "TLS") {
      for (const [name, route] of serverNames(listener, taken)) {
        connections.set(name, { kind: "stream", listener, hostname: name, route });
      }
    } else if (listener.certificates.length > 0) connections.set(listener.hostname, { kind: "http", listener });
  }
  return connections;
}
