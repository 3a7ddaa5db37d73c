import * as z from "zod";
import { ipAddress } from "../../common/hostnames.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { MANAGED_BY, MANAGED_BY_LABEL, PROXY_LABEL } from "../../common/names.ts";
import { Problem } from "../../common/problem.ts";
import type { Infrastructure, OwnService, RequestedAddress } from "../model/gateways.ts";
import type { ObjectIndex } from "../snapshot/object-index.ts";

export const requestedAddress = z.object({
  type: z.string().default("IPAddress"),
  value: z.string().default(""),
  routability: z.string().default(""),
});
/** `name`, `name.namespace`, or `name.namespace.svc` with or without the cluster's domain. */
const SERVICE_HOSTNAME = /^([-a-z0-9]+)(?:\.([-a-z0-9]+)(\.svc(?:\..+)?)?)?$/;

export function unsupportedAddress(message: string): Problem {
  return new Problem("UnsupportedAddress", message);
}

export function checkAddress({ type, value }: RequestedAddress): Problem | undefined {
  if (type === "Hostname") return undefined;
  if (type !== "IPAddress") return unsupportedAddress(`Addresses of type ${type} are not supported.`);
  return value && !ipAddress.safeParse(value).success
    ? unsupportedAddress(`${value} is not an IP address.`)
    : undefined;
}

/**
 * A Hostname that is shaped like a Service's makes the Gateway self-managed even while that Service is missing.
 * Otherwise recreating it would bring up pods and a load balancer that nobody asked for.
 */
export function ownServiceOf(
  addresses: readonly RequestedAddress[],
  home: string,
  index: ObjectIndex,
): OwnService | undefined {
  for (const { type, value: hostname } of addresses) {
    const [, name, namespace = home, svc] = (type === "Hostname" && SERVICE_HOSTNAME.exec(hostname)) || [];
    if (name && (namespace === home || svc)) return { hostname, service: serviceAt(namespace, name, home, index) };
  }
  return undefined;
}

function serviceAt(namespace: string, name: string, home: string, index: ObjectIndex): KubeObject | Problem {
  const unusable = (fault: string): Problem =>
    new Problem("AddressNotUsable", `The address names Service ${namespace}/${name}, which ${fault}.`);
  if (namespace !== home) return unusable("is not in the Gateway's namespace");
  const service = index.get({ kind: "Service", namespace, name });
  if (!service) return unusable("does not exist");
  const { labels = {} } = service.metadata;
  return labels[MANAGED_BY_LABEL] === MANAGED_BY && labels[PROXY_LABEL] ? unusable("is Wakegate's own") : service;
}

/** The specification reserves the second. It promises nothing, and must be reported back. */
const DEFAULT_SCOPES = ["", "testing.x-k8s.io/sentinel"];

/** A Gateway that asks only for narrower scopes than the default is never exposed outside the cluster. */
export function serviceType({ addresses, profile }: Infrastructure): string {
  const isInternal = addresses.length > 0 && !addresses.some(hasDefaultScope);
  return isInternal ? "ClusterIP" : (profile.service?.type ?? "LoadBalancer");
}

export function hasDefaultScope({ routability }: RequestedAddress): boolean {
  return DEFAULT_SCOPES.includes(routability);
}
