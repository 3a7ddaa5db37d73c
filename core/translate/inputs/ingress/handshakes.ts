import type { ServedIngress } from "./served-ingress.ts";
import type { TlsHosts } from "./tls-hosts.ts";

/** Gives hosts their own ciphers. Ingresses must come oldest first, since the oldest decides each setting. */
export function shapeHandshakes(ingresses: readonly ServedIngress[], tlsHosts: TlsHosts): void {
  const decided = new Set<string>();
  for (const ingress of ingresses) {
    const { handshake: wanted, annotations } = ingress.nginx;
    if (!wanted) continue;
    const name = wanted.ciphers ? "ssl-ciphers" : "ssl-prefer-server-ciphers";
    for (const host of ingress.spec.hosts) {
      const listener = tlsHosts.ownListener(ingress, host);
      if (!listener) {
        annotations.warn(name, `is ignored for ${host}, which has no certificate from this namespace.`);
        continue;
      }
      const older = decided.has(host) ? listener.handshake : undefined;
      const handshake = { ...wanted, ...older };
      decided.add(host);
      tlsHosts.replace({ ...listener, handshake });
      if (JSON.stringify(handshake) !== JSON.stringify({ ...handshake, ...wanted })) {
        annotations.warn(name, `is ignored for ${host}, where an older Ingress sets another value.`);
      }
    }
  }
}
