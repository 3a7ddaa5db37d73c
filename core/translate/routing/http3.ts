import type { ResolvedListener } from "../model/listeners.ts";
import type { ListenerPort } from "../model/proxies.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";

type Listener = Pick<ResolvedListener, "port" | "protocol" | "clients">;

/** Tells why an HTTPS listener takes no HTTP/3, although the profile asks for it. `all` are the accepted listeners. */
export function http3Obstacles(
  all: readonly Listener[],
  { clientAddress, tls }: ListenerOptions,
): (listener: Listener) => string | undefined {
  const taken = new Set(all.flatMap(({ protocol, port }) => (protocol === "UDP" ? port : [])));
  return ({ port, clients }) => {
    if (clientAddress?.proxyProtocol) return "the PROXY protocol is on, and UDP does not carry it";
    if ((tls?.maxVersion ?? "1.3") !== "1.3") return "it needs TLS 1.3";
    if (taken.has(port)) return `a UDP listener has port ${port}`;
    return clients && "clients are asked for a certificate";
  };
}

/** Those of a Gateway's accepted listeners that take HTTP/3 as soon as they have a certificate. */
export function takingHttp3<T extends Listener>(all: readonly T[], options: ListenerOptions): T[] {
  if (!options.http3?.enabled) return [];
  const obstacleTo = http3Obstacles(all, options);
  return all.filter((listener) => listener.protocol === "HTTPS" && !obstacleTo(listener));
}

export function http3Port({ port }: Pick<Listener, "port">): ListenerPort {
  return { port, protocol: "UDP" };
}
