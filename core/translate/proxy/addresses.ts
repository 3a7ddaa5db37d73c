import * as z from "zod";
import { uniqueBy } from "../../common/collections.ts";
import { canonicalAddress } from "../../common/hostnames.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { isProblem } from "../../common/problem.ts";
import { hasDefaultScope, serviceType } from "../classes/addresses.ts";
import type { Infrastructure, RequestedAddress } from "../model/gateways.ts";
import type { SitePlan } from "../model/proxies.ts";

export interface GatewayAddress {
  type: string;
  value: string;
  routability?: string;
}

export interface Assignment {
  addresses: GatewayAddress[];
  unsatisfied: RequestedAddress[];
}

export const CLUSTER = "Cluster";
const MAX_ADDRESSES = 16;

const specSchema = z.object({ type: z.string().optional(), clusterIPs: z.array(z.string()).default([]) });
const statusSchema = z.object({
  loadBalancer: z.object({
    ingress: z.array(z.object({ ip: z.string().optional(), hostname: z.string().optional() })),
  }),
});

/** What the status of a Service or an Ingress says of its load balancer. */
export function loadBalancerIngress(
  object: KubeObject | undefined,
): z.output<typeof statusSchema>["loadBalancer"]["ingress"] {
  return statusSchema.safeParse(object?.status).data?.loadBalancer.ingress ?? [];
}

/** The fields of a Service that ask for static addresses. There is one for each scope. */
export function addressFields(infrastructure: Infrastructure, live: KubeObject | undefined): Record<string, string> {
  const { inside, outside } = addressesOf(live);
  const isBalanced = serviceType(infrastructure) === "LoadBalancer";
  const fixed = infrastructure.addresses.filter(({ type, value }) => type === "IPAddress" && value);
  const balanced = isBalanced ? fixed.filter(hasDefaultScope) : [];
  const internal = fixed.filter(
    (address) => address.routability === CLUSTER || (!isBalanced && hasDefaultScope(address)),
  );
  // Listing another address first must not give up the one in use.
  const loadBalancerIP = balanced.find((wanted) => outside.some((held) => fits(wanted, held))) ?? balanced[0];
  // A cluster IP cannot change, and asking would get every other change to the Service refused too.
  const clusterIP = internal.find((wanted) => !inside[0] || fits(wanted, inside[0]));
  return {
    ...(loadBalancerIP && { loadBalancerIP: canonicalAddress(loadBalancerIP.value) }),
    ...(clusterIP && { clusterIP: canonicalAddress(clusterIP.value) }),
  };
}

/** Gives each requested address a different one of the Service's. */
export function assignAddresses({ infrastructure, service }: Pick<SitePlan, "infrastructure" | "service">): Assignment {
  const { inside, outside } = addressesOf(service);
  const isBalanced = specSchema.safeParse(service?.spec).data?.type === "LoadBalancer";
  const usual = isBalanced ? outside : inside;
  const own = infrastructure?.ownService;
  const named = own && !isProblem(own.service) ? [{ type: "Hostname", value: own.hostname, routability: "" }] : [];
  const requested = infrastructure?.addresses ?? [];

  const matches = new Map<RequestedAddress, GatewayAddress>();
  const used = new Set<GatewayAddress>();
  // The most demanding requests choose first.
  const demands = ({ value, routability }: RequestedAddress): number => (value ? 2 : 0) + (routability ? 1 : 0);
  for (const wanted of requested.toSorted((a, b) => demands(b) - demands(a))) {
    const pool = hasDefaultScope(wanted) ? [...named, ...usual] : wanted.routability === CLUSTER ? inside : [];
    const match = pool.find((held) => !used.has(held) && fits(wanted, held));
    if (!match) continue;
    used.add(match);
    matches.set(wanted, wanted.routability ? { ...match, routability: wanted.routability } : match);
  }
  // With no request met, the addresses that still carry traffic are the ones to show.
  const addresses = matches.size > 0 ? requested.flatMap((wanted) => matches.get(wanted) ?? []) : usual;
  return {
    addresses: addresses.slice(0, MAX_ADDRESSES),
    unsatisfied: requested.filter((wanted) => !matches.has(wanted)),
  };
}

function fits({ type, value }: RequestedAddress, held: GatewayAddress): boolean {
  return type === held.type && (!value || canonicalAddress(value) === canonicalAddress(held.value));
}

function addressesOf(service: KubeObject | undefined): { inside: GatewayAddress[]; outside: GatewayAddress[] } {
  const clusterIPs = specSchema.safeParse(service?.spec).data?.clusterIPs ?? [];
  const outside = loadBalancerIngress(service).flatMap(({ ip, hostname }) => [
    ...(ip ? [{ type: "IPAddress", value: ip, routability: "" }] : []),
    ...(hostname ? [{ type: "Hostname", value: hostname, routability: "" }] : []),
  ]);
  return {
    inside: clusterIPs
      .filter((ip) => ip !== "None")
      .map((value) => ({ type: "IPAddress", value, routability: CLUSTER })),
    outside: uniqueBy(outside, ({ value }) => value),
  };
}
