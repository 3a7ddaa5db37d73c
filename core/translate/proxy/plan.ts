import type { KubeObject } from "../kube-object.ts";
import type { TranslateSettings } from "../settings.ts";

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

export interface PortMapping extends ListenerPort {
  containerPort: number;
}

/** An object's place in a proxy: `deployment`, `service`, `head`, or a slot's part such as `a1`. */
export type Role = string;

/** What all of a proxy's objects have in common. */
export interface ProxyIdentity {
  id: string;
  namespace: string;
  gateway: KubeObject;
}

/** Where a Gateway's proxy runs and how it is doing, decided before its Envoy configuration is rendered. */
export interface ProxyPlan extends ProxyIdentity {
  /** The unprivileged port on which Envoy serves a listener's port. */
  containerPort(port: ListenerPort): number;
  addresses: GatewayAddress[];
  /** Whether at least one pod is ready. */
  available: boolean;
  settings: TranslateSettings;
  nameOf(role: Role): string;
  /** For each role whose first name was taken, which candidate it got. */
  renamed: Record<Role, number>;
  live: ReadonlyMap<Role, KubeObject>;
  ports: PortMapping[];
  /** The ports of the configuration that is stored now. */
  storedPorts: PortMapping[];
}
