import type { Infrastructure } from "../gateway-api/infrastructure.ts";
import type { KubeObject } from "../kube-object.ts";
import { addressFields, serviceType } from "./addresses.ts";
import { objectMetadata, podSelector } from "./metadata.ts";
import type { PortMapping, ProxyPlan, SitePlan } from "./plan.ts";
import { portKey } from "./ports.ts";
import { STATUS_PORT } from "./status-port.ts";
import { trafficRecord } from "./traffic-record.ts";

/** A Service needs a port, and deleting it would give up the Gateway's address. No proxy can listen on this one. */
const CLOSED_PORT = { name: "closed", protocol: "TCP", port: 9, targetPort: 9 };
const STATUS = { name: "status", protocol: "TCP" as const, port: STATUS_PORT, targetPort: STATUS_PORT };

export function renderService(
  plan: ProxyPlan,
  site: SitePlan,
  infrastructure: Infrastructure,
  mappings: PortMapping[],
): KubeObject {
  const { annotations, exposeStatusPort, externalTrafficPolicy, loadBalancerClass, loadBalancerSourceRanges } =
    infrastructure.profile.service ?? {};
  const type = serviceType(infrastructure);
  const ports = mappings.map((mapping) => ({
    name: portKey(mapping),
    protocol: mapping.protocol,
    port: mapping.port,
    targetPort: mapping.containerPort,
  }));
  // Some load balancers check the first port.
  if (exposeStatusPort && !ports.some(({ port }) => port === STATUS_PORT)) ports.unshift(STATUS);
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: objectMetadata(plan, site, site.serviceName, {
      ...annotations,
      ...(!plan.sole && trafficRecord(site.traffic)),
    }),
    spec: {
      type,
      selector: podSelector(plan),
      ports: ports.length > 0 ? ports : [CLOSED_PORT],
      // The API server refuses these on other types, and a Gateway may have changed the type of its class.
      ...(type !== "ClusterIP" && externalTrafficPolicy && { externalTrafficPolicy }),
      ...(type === "LoadBalancer" && loadBalancerClass && { loadBalancerClass }),
      ...(type === "LoadBalancer" && loadBalancerSourceRanges?.length ? { loadBalancerSourceRanges } : {}),
      ...addressFields(infrastructure, site.service),
    },
  };
}
