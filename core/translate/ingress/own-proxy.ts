import type { ResolvedGateway } from "../gateway-api/gateways.ts";
import type { ResolvedListener } from "../gateway-api/listeners.ts";
import type { KubeObject } from "../kube-object.ts";
import { ANY_HOST } from "../model/hostnames.ts";
import { isProblem, type Problem } from "../problem.ts";
import type { Profile } from "../profile/schema.ts";

export const HTTPS_PORT = 443;

/** A listener that no Gateway declares. */
export function impliedListener(owner: KubeObject, protocol: string, port: number, hostname: string): ResolvedListener {
  return {
    owner,
    spec: {
      name: `${protocol.toLowerCase()} ${hostname}`,
      port,
      protocol,
      ...(protocol === "TLS" && { tls: { mode: "Passthrough", certificateRefs: [] } }),
      allowedRoutes: { namespaces: { from: "All" }, kinds: [] },
      filters: { requests: [] },
    },
    hostname,
    supportedKinds: [],
    certificates: [],
    guards: [],
    unresolved: [],
  };
}

/** With a problem in place of a profile it is rejected, so it keeps the objects that it has and gets no others. */
export function ownProxy(ingressClass: KubeObject, given: Profile | Problem): ResolvedGateway {
  // These two place a GatewayClass's proxies, and one profile may serve both kinds of class.
  const { mode: _mode, namespace: _namespace, ...profile }: Profile = isProblem(given) ? {} : given;
  return {
    object: ingressClass,
    gatewayClass: { name: ingressClass.metadata.name, profile },
    listeners: [impliedListener(ingressClass, "HTTP", 80, ANY_HOST)],
    listenerSets: [],
    // It serves nothing. It keeps the port on the Service, so that the first certificate changes no load balancer.
    guestListeners: [impliedListener(ingressClass, "HTTPS", HTTPS_PORT, ANY_HOST)],
    ...(isProblem(given)
      ? { rejected: given }
      : { infrastructure: { profile, labels: {}, annotations: {}, droppedKeys: [], addresses: [] } }),
  };
}
