import type { KubeObject } from "../core/common/kube-object.ts";
import { DEFAULT_CLASS, GATEWAY_GROUP } from "../core/common/names.ts";

export interface Shape {
  routes: number;
  gateways?: number;
  /** What tells the routes apart. By default each has a host of its own. */
  apartBy?: "host" | "path" | "header";
  /** Without it the API server assigns them. */
  clusterIP?: (service: number) => string;
  port?: number;
}

export const NAMESPACE = "bench";
export const ROUTES_PER_SERVICE = 10;

export const clusterIpOf = (service: number): string => `10.96.${service >> 8}.${service & 255}`;

export const hostOf = (route: number): string => `route-${route}.example.com`;

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

function named(apiVersion: string, kind: string, name: string, spec: object): KubeObject {
  return { apiVersion, kind, metadata: { namespace: NAMESPACE, name }, spec };
}

/** Gateways, Services and routes, with the fields that the API server defaults. */
export function workload({ routes, gateways = 1, apartBy = "host", clusterIP, port = 80 }: Shape): KubeObject[] {
  const services = Math.ceil(routes / ROUTES_PER_SERVICE);
  const listener = { name: "http", protocol: "HTTP", port: 8080, allowedRoutes: { namespaces: { from: "Same" } } };
  return [
    ...times(gateways, (index) =>
      named(`${GATEWAY_GROUP}/v1`, "Gateway", `gw-${index}`, {
        gatewayClassName: DEFAULT_CLASS,
        listeners: [listener],
      }),
    ),
    ...times(services, (index) =>
      named("v1", "Service", `web-${index}`, {
        type: "ClusterIP",
        clusterIP: clusterIP?.(index),
        selector: { app: `web-${index}` },
        ports: [{ name: "http", protocol: "TCP", port, targetPort: 8080 }],
      }),
    ),
    ...times(routes, (index) =>
      named(`${GATEWAY_GROUP}/v1`, "HTTPRoute", `route-${index}`, {
        parentRefs: [{ group: GATEWAY_GROUP, kind: "Gateway", name: `gw-${index % gateways}` }],
        hostnames: [hostOf(apartBy === "host" ? index : 0)],
        rules: [
          {
            matches: [
              {
                path: { type: "PathPrefix", value: apartBy === "path" ? `/path-${index}` : "/" },
                ...(apartBy === "header" && { headers: [{ type: "Exact", name: "x-tenant", value: `${index}` }] }),
              },
            ],
            backendRefs: [{ group: "", kind: "Service", name: `web-${index % services}`, port, weight: 1 }],
          },
        ],
      }),
    ),
  ];
}
