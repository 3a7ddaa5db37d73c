import { namespaceOf } from "../../../common/kube-object.ts";
import type { BackendTls } from "../../model/upstreams.ts";
import type { ProxySsl } from "./nginx/backend-tls.ts";
import { type ServedIngress, scopeOf } from "./served-ingress.ts";

/**
 * Puts `proxy-ssl-*` on the backends that are reached over TLS. As in nginx, an Ingress without settings of its own
 * has those of the oldest one for its host. Ingresses must come oldest first.
 */
export function secureBackends(ingresses: readonly ServedIngress[]): void {
  const byScope = new Map<string, ProxySsl>();
  for (const ingress of ingresses.toReversed()) {
    const { backendTls } = ingress.nginx;
    if (backendTls) for (const host of ingress.spec.hosts) byScope.set(scopeOf(ingress, host), backendTls);
  }
  if (byScope.size === 0) return;
  for (const ingress of ingresses) {
    const { nginx, spec, findings } = ingress;
    const inherited = new Set(spec.hosts.map((host) => byScope.get(scopeOf(ingress, host))));
    const settings = nginx.backendTls ?? [...inherited].find(Boolean);
    if (!settings || !nginx.upstream?.tls) continue;
    if (!nginx.backendTls && inherited.size > 1) {
      const message = "Its hosts inherit different proxy-ssl-* settings, and all get the first. Give it its own.";
      findings.warn("Conflicted", message);
    }
    nginx.upstream = { ...nginx.upstream, tls: tlsFor(settings, ingress) };
  }
}

function tlsFor({ name, sendsName, authorities, ...rest }: ProxySsl, ingress: ServedIngress): BackendTls {
  const names = name ? [name] : usualNames(ingress);
  const altNames = names.map((value) => ({ type: "DNS" as const, value }));
  return { ...rest, ...(sendsName && { serverName: name }), ...(authorities && { verify: { authorities, altNames } }) };
}

/** nginx's name for each backend, and those that its Service has in DNS. */
function usualNames({ object, spec }: ServedIngress): string[] {
  const namespace = namespaceOf(object);
  const services = [...spec.rules.map(({ backend }) => backend), spec.defaultBackend].flatMap(
    (each) => each?.service ?? [],
  );
  const names = services.flatMap(({ name, port }) => [
    `${namespace}-${name}-${port.name ?? port.number}`,
    `${name}.${namespace}.svc`,
    `${name}.${namespace}.svc.cluster.local`,
  ]);
  return [...new Set(names)];
}
