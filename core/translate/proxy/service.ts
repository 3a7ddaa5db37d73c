import * as z from "zod";
import type { KubeObject } from "../kube-object.ts";
import { podSelector, proxyMetadata } from "./metadata.ts";
import type { GatewayAddress, PortMapping, ProxyPlan } from "./plan.ts";
import { portKey } from "./ports.ts";

/** A Service needs a port, and deleting it would give up the Gateway's address. No proxy can listen on this one. */
const CLOSED_PORT = { name: "closed", protocol: "TCP", port: 9, targetPort: 9 };

const statusSchema = z.object({
  loadBalancer: z.object({
    ingress: z.array(z.object({ ip: z.string().optional(), hostname: z.string().optional() })),
  }),
});

export function renderService(plan: ProxyPlan, mappings: PortMapping[]): KubeObject {
  const ports = mappings.map((mapping) => ({
    name: portKey(mapping),
    protocol: mapping.protocol,
    port: mapping.port,
    targetPort: mapping.containerPort,
  }));
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: proxyMetadata(plan, "service"),
    spec: { type: "LoadBalancer", selector: podSelector(plan), ports: ports.length > 0 ? ports : [CLOSED_PORT] },
  };
}

export function serviceAddresses(service: KubeObject | undefined): GatewayAddress[] {
  const addresses = new Map<string, GatewayAddress>();
  for (const { ip, hostname } of statusSchema.safeParse(service?.status).data?.loadBalancer.ingress ?? []) {
    if (ip) addresses.set(ip, { type: "IPAddress", value: ip });
    if (hostname) addresses.set(hostname, { type: "Hostname", value: hostname });
  }
  // A Gateway's status holds at most 16.
  return [...addresses.values()].slice(0, 16);
}
