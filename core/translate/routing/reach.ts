import type { AddressGuard, Guard } from "../model/guards.ts";
import type { Handling, HttpAction, HttpEntry } from "../model/http.ts";
import type { HttpListener, ServedPort, StreamRoute, VirtualHost } from "../model/listeners.ts";
import type { Upstream } from "../model/upstreams.ts";
import { closedStatus, isOpen, serviceAskedBy } from "./guards.ts";
import { fallbacksOf, hasBackend, isSplit, upstreamsOf } from "./handling.ts";
import { entrancesOf, hostBehind } from "./hops.ts";
import { unmatchedPolicy } from "./pages.ts";
import { hostnamesOf, serverNames } from "./ports.ts";
import { sessionsWith } from "./sessions.ts";
import { entriesOf } from "./virtual-hosts.ts";

/** The upstreams that traffic to these ports can reach. A rule that is hidden, closed or without weight reaches none. */
export function reachedFrom(ports: readonly ServedPort[]): Upstream[] {
  const byRequests = ports.flatMap((port) =>
    [...(port.hosts ?? []), ...entrancesOf(port).map(hostBehind)].flatMap(reachedFromHost),
  );
  const byStreams = ports.flatMap(streamRoutesOf).flatMap(({ backends }) => backends);
  return [...new Set([...byRequests, ...byStreams.flatMap(({ upstream }) => upstream ?? [])])];
}

/** The routes that get a port's connections or datagrams unread. */
export function streamRoutesOf({ listeners }: ServedPort): StreamRoute[] {
  const [first] = listeners;
  if (first?.protocol === "UDP" && admitsNobody(first.guards)) return [];
  if (first && !("hostname" in first)) return first.route ? [first.route] : [];
  const taken = hostnamesOf(listeners);
  return listeners
    .flatMap((listener) => (listener.protocol === "TLS" ? [...serverNames(listener, taken).values()] : []))
    .filter((route) => route !== undefined);
}

export function admitsNobody(guards: readonly AddressGuard[]): boolean {
  return guards.some(({ allow }) => allow?.length === 0);
}

function reachedFromHost(host: VirtualHost): Upstream[] {
  const { listener } = host;
  if (!listener.guards.every(isOpen)) return [];
  const byRules = entriesOf(host).flatMap((entry) => reachedByRule(entry, listener));
  const forUnmatched = Object.values(unmatchedPolicy(listener)).flatMap(({ upstreams = [] }) => upstreams);
  return [...byRules, ...askedBy(listener.guards), ...forUnmatched];
}

/** Its backends, fallbacks and mirrors, and the services that its guards and policies ask. */
export function reachedByRule(entry: HttpEntry, listener: HttpListener): Upstream[] {
  const open = takenHandlings(entry).filter(({ guards }) => closedStatus(guards, listener) === undefined);
  const reached = open.flatMap(({ action, guards }) => [...forwardedTo(action), ...askedBy(guards)]);
  if (!entry.policy || open.length === 0) return reached;
  return [...reached, ...Object.values(entry.policy).flatMap(({ upstreams = [] }) => upstreams)];
}

/** A share without weight still gets the sessions that it has. */
function takenHandlings({ handling }: HttpEntry): Handling[] {
  if (!isSplit(handling)) return [handling];
  return [
    ...handling.filter((share) => sessionsWith(share).length > 0),
    ...handling.filter(({ weight }) => weight > 0),
  ];
}

function forwardedTo(action: HttpAction): Upstream[] {
  if (action.kind !== "forward" || !hasBackend(action)) return [];
  const backends = upstreamsOf(action);
  return [...backends, ...fallbacksOf(backends), ...action.mirrors.map(({ upstream }) => upstream)];
}

export function askedBy(guards: readonly Guard[]): Upstream[] {
  return guards.flatMap((guard) => serviceAskedBy(guard) ?? []);
}
