import type { Fields, KubeObject } from "../../common/kube-object.ts";
import {
  GATEWAY_GROUP,
  NETWORKING_GROUP,
  SYSTEM_NAMESPACE,
  WAKEGATE_API_VERSION,
  WAKEGATE_GROUP,
} from "../../common/names.ts";
import type { Profile } from "../../translate/index.ts";
import type { Requirement } from "../read/namespaces.ts";
import type { Stream } from "./streams.ts";

interface Named {
  readonly namespace: string;
  readonly name: string;
}

/** What an IngressClass's own proxy cannot do, and a Gateway can. */
export interface GatewayNeeds {
  readonly httpPorts: readonly number[];
  readonly streams: readonly Stream[];
  readonly watched: readonly Requirement[];
  readonly certificate: Named | undefined;
}

const namespace = SYSTEM_NAMESPACE;
const apiVersion = `${GATEWAY_GROUP}/v1`;

/** All of one name. The profile comes first, so that nothing is served without it. */
export function classManifests(
  name: string,
  spec: Profile,
  controller: string,
  needs: GatewayNeeds | undefined,
): KubeObject[] {
  const profile = {
    apiVersion: WAKEGATE_API_VERSION,
    kind: "ProxyProfile",
    metadata: { name, namespace },
    spec,
  };
  const [apiGroup, kind] = needs ? [GATEWAY_GROUP, "Gateway"] : [WAKEGATE_GROUP, profile.kind];
  const ingressClass = {
    apiVersion: `${NETWORKING_GROUP}/v1`,
    kind: "IngressClass",
    metadata: { name },
    spec: { controller, parameters: { apiGroup, kind, scope: "Namespace", namespace, name } },
  };
  if (!needs) return [profile, ingressClass];
  const parametersRef = { group: WAKEGATE_GROUP, kind: profile.kind, namespace, name };
  const gatewayClass = {
    apiVersion,
    kind: "GatewayClass",
    metadata: { name },
    spec: { controllerName: controller, parametersRef },
  };
  return [profile, gatewayClass, ...gatewayManifests(name, needs), ingressClass];
}

function gatewayManifests(name: string, { httpPorts, streams, watched, certificate }: GatewayNeeds): KubeObject[] {
  const namespaces =
    watched.length > 0 ? { from: "Selector", selector: { matchExpressions: watched } } : { from: "All" };
  const listener = (protocol: string, port: number, more: Fields = {}): Fields => ({
    name: listenerName({ protocol, port }),
    protocol,
    port,
    ...more,
  });
  const allowedRoutes = { namespaces };
  const listeners = [
    ...httpPorts.map((port) => listener("HTTP", port, { allowedRoutes })),
    ...(certificate ? [listener("HTTPS", 443, { tls: { certificateRefs: [certificate] }, allowedRoutes })] : []),
    ...streams.map(({ protocol, port }) => listener(protocol, port)),
  ];
  const from = (kind: string): Parameters<typeof grant>[0] => ({ group: GATEWAY_GROUP, kind, namespace });
  return [
    ...(certificate ? [grant(from("Gateway"), { kind: "Secret", ...certificate })] : []),
    { apiVersion, kind: "Gateway", metadata: { name, namespace }, spec: { gatewayClassName: name, listeners } },
    // The routes stay beside the Gateway, since in ingress-nginx too only its administrator chose a port's backend.
    ...streams.flatMap((stream) => [
      grant(from(`${stream.protocol}Route`), { kind: "Service", ...stream.backend }),
      {
        apiVersion,
        kind: `${stream.protocol}Route`,
        metadata: { name: `${name}-${stream.port}`, namespace },
        spec: { parentRefs: [{ name, sectionName: listenerName(stream) }], rules: [{ backendRefs: [stream.backend] }] },
      },
    ]),
  ];
}

function listenerName({ protocol, port }: { protocol: string; port: number }): string {
  return `${protocol.toLowerCase()}-${port}`;
}

export function grant(
  from: { group: string; kind: string; namespace: string },
  to: Named & { kind: string },
): KubeObject {
  return {
    apiVersion: `${GATEWAY_GROUP}/v1beta1`,
    kind: "ReferenceGrant",
    metadata: { name: `${to.name}-for-${from.namespace}-${from.kind.toLowerCase()}`, namespace: to.namespace },
    spec: { from: [from], to: [{ group: "", kind: to.kind, name: to.name }] },
  };
}
