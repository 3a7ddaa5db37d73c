import type { KubeObject } from "../kube-object.ts";

export interface ListenerPort {
  port: number;
  protocol: "TCP" | "UDP";
}

/** A Gateway that needs a proxy, with the ports of its accepted listeners. Ports may repeat. */
export interface ProxyRequest {
  gateway: KubeObject;
  ports: ListenerPort[];
}

export interface GatewayAddress {
  type: "IPAddress" | "Hostname";
  value: string;
}

/** Where a Gateway's proxy runs and how it is doing, decided before its Envoy configuration is rendered. */
export interface ProxyPlan {
  /** The unprivileged port on which Envoy serves a listener's port. */
  containerPort(port: ListenerPort): number;
  addresses: GatewayAddress[];
  /** Whether at least one pod is ready. */
  available: boolean;
}
