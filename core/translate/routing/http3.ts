import type { Certificate, ResolvedListener } from "../model/listeners.ts";
import type { ListenerPort } from "../model/proxies.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";

type Listener = Pick<ResolvedListener, "port" | "protocol" | "certificates" | "clients">;

export function http3Certificates({ certificates }: Pick<Listener, "certificates">): Certificate[] {
  return certificates.filter(({ keyPair }) => !keyPair.hasLargeCurve);
}

/** Tells why an HTTPS listener takes no HTTP/3, although the profile asks for it. `all` are the accepted listeners. */
export function http3Obstacles(
  all: readonly Pick<Listener, "port" | "protocol">[],
  { clientAddress, tls }: ListenerOptions,
): (listener: Listener) => string | undefined {
  const taken = new Set(all.flatMap(({ protocol, port }) => (protocol === "UDP" ? port : [])));
  return (listener) => {
    if (clientAddress?.proxyProtocol) return "the PROXY protocol is on, and UDP does not carry it";
    if ((tls?.maxVersion ?? "1.3") !== "1.3") return "it needs TLS 1.3";
    if (taken.has(listener.port)) return `a UDP listener has port ${listener.port}`;
    if (listener.clients) return "clients are asked for a certificate";
    const lacksKey = listener.certificates.length > 0 && http3Certificates(listener).length === 0;
    return lacksKey ? "it needs a certificate with an RSA or P-256 key" : undefined;
  };
}

/** Those of a Gateway's accepted listeners that take HTTP/3 as soon as they have a certificate. */
export function takingHttp3<T extends Pick<Listener, "port" | "protocol">>(
  all: readonly T[],
  options: ListenerOptions,
): T[] {
  if (!options.http3?.enabled) return [];
  const obstacleTo = http3Obstacles(all, options);
  return all.filter((listener) => listener.protocol === "HTTPS" && !obstacleTo({ certificates: [], ...listener }));
}

export function http3Port({ port }: Pick<Listener, "port">): ListenerPort {
  return { port, protocol: "UDP" };
}
