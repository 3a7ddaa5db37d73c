import * as z from "zod";
import { sortedBy } from "../../common/collections.ts";
import { isFields, type KubeObject, listIn, namespaceOf, objectKey } from "../../common/kube-object.ts";
import type { Workload } from "../read/controllers.ts";
import { ofKind } from "../read/inventory.ts";
import type { Draft } from "./draft.ts";

const specSchema = z.looseObject({
  type: z.string().default("ClusterIP"),
  selector: z.record(z.string(), z.coerce.string()).default({}),
  ports: z.array(
    z.object({
      name: z.string().optional(),
      port: z.number(),
      protocol: z.string().default("TCP"),
      targetPort: z.union([z.number(), z.string()]).optional(),
    }),
  ),
  loadBalancerIP: z.string().optional(),
  externalIPs: z.array(z.string()).default([]),
});

/** A port that clients connect to, and the controller's port behind it. */
export interface Door {
  readonly name?: string | undefined;
  readonly port: number;
  readonly protocol: string;
  readonly target: number | undefined;
}

interface Front {
  object: KubeObject;
  spec: z.output<typeof specSchema>;
  doors: Door[];
}

/** These claim an address, a DNS name or a load balancer that the old Service holds. */
const CLAIMS =
  /eip-allocations|ipv[46]-address|load-?balancer-?(?:ips?|ipv[46]|ip-addresses|address)$|ipam[\w./-]*ips$|(?:load-?balancer|lb|elb)[-./](?:id|name)$|hetzner\.cloud\/name$|pip-name|dns-label-name|shared-ip|sharing-key|floating-ip$|reserved-ip|existed-lbid|pls-name|(?:load-?balancer-|\/)hostname$|^external-dns\./i;
/** Tools wrote these, or they are about ingress-nginx's own pods. */
const BOOKKEEPING =
  /^(?:meta\.helm\.sh|helm\.sh|argocd\.argoproj\.io|[\w.-]*fluxcd\.io|[\w.-]*cattle\.io|kubectl\.kubernetes\.io|prometheus\.io|service\.kubernetes\.io\/(?:backend-service|firewall-rule|healthcheck|\w+-forwarding-rule))\b|neg-status$|ip-allocated-from-pool$/;
const PRIVATE_ADDRESS =
  /(?:^|,\s*)(?:10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.|f[cd][\da-f]{2}:)/i;
const KEEPS_PRIVATE = /internal(?!-?hostname|.*=(?:false|0)$)|intranet|=private$|=inner$|address-pool=/i;

export interface Doors {
  /** Those of the Service that is carried. Nothing if clients reach the controller's own ports. */
  readonly doors: readonly Door[] | undefined;
  /** Those of the controller's other Services, which may admit other clients. */
  readonly left: readonly (Door & { service: string })[];
}

/** The controller's own ports for HTTP and HTTPS. */
export function webTargets(draft: Draft): number[] {
  return [draft.number("--http-port") ?? 80, draft.number("--https-port") ?? 443];
}

export function carryService(draft: Draft, workload: Workload): Doors {
  const web = webTargets(draft);
  const published = `Service/${draft.text("--publish-service")}`;
  const rank = ({ object, spec }: Front): string =>
    `${Number(objectKey(object) !== published)} ${["LoadBalancer", "NodePort", "ClusterIP"].indexOf(spec.type)} ${objectKey(object)}`;
  const all = sortedBy(frontsOf(draft, workload), rank);
  const [front, ...others] = all.filter(({ doors }) => doors.some(({ target = 0 }) => web.includes(target)));
  const left = all
    .filter((each) => each !== front)
    .flatMap(({ object, doors }) => doors.map((door) => ({ ...door, service: objectKey(object) })));
  for (const { object } of others) {
    draft.tell(objectKey(object), "lost", "The proxy has one Service. Write another that selects its pods.");
  }
  const isOnNodes =
    workload.spec.template.spec.hostNetwork || workload.container.ports.some(({ hostPort }) => hostPort);
  if (isOnNodes) {
    const message =
      "The proxy takes no port of a node. Clients reach it through its Service, where `externalTrafficPolicy: Local` keeps their addresses.";
    draft.tell("hostPort", "lost", message);
  }
  if (front) carryFront(draft, front);
  // Otherwise every client has a node's address, which an address list may well allow.
  if (isOnNodes) draft.carry("hostPort", { service: { externalTrafficPolicy: "Local" } }, "guard lost");
  if (front) return { doors: front.doors, left };
  draft.carry("Service", { service: { type: "ClusterIP" } });
  const message =
    "No Service of the controller's was found, so it is not known who may reach it. Choose `service.type`.";
  draft.tell("Service", isOnNodes ? "lost" : "guard lost", message);
  return { doors: undefined, left };
}

function frontsOf(draft: Draft, { object: workload, spec: { template }, container }: Workload): Front[] {
  return ofKind(draft.inventory, "Service").flatMap((object) => {
    const spec = namespaceOf(object) === namespaceOf(workload) ? specSchema.safeParse(object.spec).data : undefined;
    const selector = Object.entries(spec?.selector ?? {});
    const selects = selector.length > 0 && selector.every(([key, value]) => template.metadata.labels[key] === value);
    if (!spec || !(selects || objectKey(object) === `Service/${draft.text("--publish-service")}`)) return [];
    const numberOf = (target: string | number): number | undefined =>
      Number(target) ||
      (container.ports.find(({ name }) => name === target)?.containerPort ?? { http: 80, https: 443 }[target]);
    const doors = spec.ports.map(({ targetPort, ...door }) => ({ ...door, target: numberOf(targetPort ?? door.port) }));
    return { object, spec, doors };
  });
}

function carryFront(draft: Draft, front: Front): void {
  const { object, spec } = front;
  const name = objectKey(object);
  const all = Object.entries(object.metadata.annotations ?? {}).filter(([key]) => !BOOKKEEPING.test(key));
  const claims = all.filter(([key]) => CLAIMS.test(key));
  const probes = all.filter(([key, value]) => /health|probe/i.test(key) && /^(?:10254|\/healthz)$/.test(value));
  const kept = all.filter((entry) => !claims.includes(entry) && !probes.includes(entry));
  const { type, externalTrafficPolicy, ipFamilyPolicy, loadBalancerClass, loadBalancerSourceRanges: ranges } = spec;
  const service = {
    type,
    annotations: Object.fromEntries(kept.map(([key, value]) => [key, withPortNumbers(key, value, front)])),
    externalTrafficPolicy: type === "ClusterIP" ? undefined : externalTrafficPolicy,
    ipFamilyPolicy: ipFamilyPolicy === "SingleStack" ? undefined : ipFamilyPolicy,
    loadBalancerClass,
    loadBalancerSourceRanges: Array.isArray(ranges) ? ranges.map((range) => `${range}`.trim()) : ranges,
  };
  if (draft.carry(name, { service }, "guard lost")) draft.tell(name, "carried", "In `service`.");
  else draft.carry(name, { service: { type: "ClusterIP" } });
  if (probes.length > 0) {
    const keys = probes.map(([key]) => key).join(", ");
    draft.tell(
      "health check",
      "lost",
      `${keys}: the proxy answers /ready, on the port of \`service.exposeStatusPort\`.`,
    );
  }
  if (type === "NodePort")
    draft.tell("nodePort", "lost", "The old Service holds its node ports, so the proxy's differ.");
  if (spec.loadBalancerIP) claims.push(["loadBalancerIP", spec.loadBalancerIP]);
  if (spec.externalIPs.length > 0) claims.push(["externalIPs", spec.externalIPs.join(",")]);
  if (claims.length > 0) tellOfClaims(draft, front, claims, kept);
}

/** The proxy's ports have other names. */
function withPortNumbers(key: string, value: string, { doors }: Front): string {
  if (!key.endsWith("-ports")) return value;
  return value.replace(/[^,\s]+/g, (word) => String(doors.find(({ name }) => name === word)?.port ?? word));
}

/** If only its address kept the old load balancer private, a new one could be public. */
function tellOfClaims(
  draft: Draft,
  { object, spec }: Front,
  claims: [string, string][],
  kept: [string, string][],
): void {
  const keys = claims.map(([key]) => key).join(", ");
  const message = `${keys}: left out, since the old Service holds that address or name. Move DNS, or hand it over once that Service is gone.`;
  const status = isFields(object.status) ? listIn(object.status.loadBalancer, "ingress") : [];
  const addresses = [...claims.map(([, value]) => value), ...status.map(({ ip }) => `${ip}`)];
  const isUnknown = !status.some(({ ip }) => ip) && claims.some(([key]) => /id$/i.test(key));
  const mayBePrivate = isUnknown || addresses.some((address) => PRIVATE_ADDRESS.test(address));
  const staysPrivate = kept.some(([key, value]) => KEEPS_PRIVATE.test(`${key}=${value}`));
  if (spec.type === "LoadBalancer" && mayBePrivate && !staysPrivate) {
    draft.tell("address", "guard lost", `${message} It may be private, and no annotation keeps a new one so.`);
  } else draft.tell("address", "lost", message);
}
