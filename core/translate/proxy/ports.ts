import * as z from "zod";
import { uniqueBy } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { portNumber } from "../../common/name-formats.ts";
import { isProblem, Problem } from "../../common/problem.ts";
import { STATUS_PORT } from "../../delivery/status-port.ts";
import type { ListenerPort, PortMapping, SitePlan } from "../model/proxies.ts";
import { PORTS_ANNOTATION, readAnnotation } from "../snapshot/records.ts";
import { asksForSidecar, SIDECAR_PORTS } from "./platform.ts";

const FIRST_UNPRIVILEGED = 1024;
/** From here on Linux picks source ports, so a connection to a backend could hold the port that a listener needs. */
const FIRST_EPHEMERAL = 32768;
/** Keeps the record of ports within the 256 KiB that an object's annotations may take. */
export const MAX_PORTS = 2_500;
const SHIFT = 10_000;

const protocol = z.enum(["TCP", "UDP"]);
const recordSchema = z.array(
  z.object({ port: portNumber, protocol, containerPort: z.int(), site: z.string().default("") }),
);
const serviceSchema = z.object({ ports: z.array(z.unknown()) });
const servicePortSchema = z.object({
  port: portNumber,
  protocol: protocol.default("TCP"),
  targetPort: z.int().optional(),
});

export function portKey({ port, protocol }: ListenerPort): string {
  return `${protocol.toLowerCase()}-${port}`;
}

export function containerPortOf({ ports }: Pick<SitePlan, "ports">): (port: ListenerPort) => number | undefined {
  const containerPorts = new Map(ports.map((mapping) => [portKey(mapping), mapping.containerPort]));
  return (port: ListenerPort): number | undefined => containerPorts.get(portKey(port));
}

/** Where a Service sends each of its ports, leaving out targets that Envoy cannot listen on. */
function servicePorts(service: KubeObject | undefined): PortMapping[] {
  return (serviceSchema.safeParse(service?.spec).data?.ports ?? [])
    .flatMap((entry) => servicePortSchema.safeParse(entry).data ?? [])
    .map(({ port, protocol, targetPort = port }) => ({ port, protocol, containerPort: targetPort }))
    .filter(({ containerPort }) => isUsable(containerPort));
}

/** Those of the mappings whose traffic the Service does not bring to their container port. */
export function missedBy(service: KubeObject | undefined, ports: readonly PortMapping[]): PortMapping[] {
  const targetPortOf = containerPortOf({ ports: servicePorts(service) });
  return ports.filter((mapping) => targetPortOf(mapping) !== mapping.containerPort);
}

/** A proxy's container ports. Each stays with its listener port for as long as that is wanted. */
export class PortTable {
  readonly #recorded: Map<string, PortMapping[]> | undefined;
  /** Ports that a listener has, or had in the stored configuration. */
  readonly #held: Set<string>;
  /** Ports that a Service still sends traffic to. */
  readonly #targeted: Set<string>;
  readonly #hasSidecar: boolean;

  /** No listener is given a port of Istio's sidecar. One that has it already moves only if `namespace` has sidecars. */
  constructor(head: KubeObject | undefined, services: readonly KubeObject[], namespace?: KubeObject) {
    this.#hasSidecar = asksForSidecar(namespace);
    const record = readAnnotation(head, PORTS_ANNOTATION, recordSchema);
    const usable = (record ?? []).filter(({ containerPort }) => isUsable(containerPort)).reverse();
    const distinct = uniqueBy(
      uniqueBy(usable, (mapping) => mapping.site + portKey(mapping)),
      containerKey,
    ).reverse();
    this.#recorded = record && Map.groupBy(distinct, ({ site }) => site);
    this.#held = new Set(distinct.map(containerKey));
    this.#targeted = new Set(services.flatMap(servicePorts).map(containerKey));
  }

  /** `site` is empty unless the proxy is shared. Ports past `MAX_PORTS` are left out. */
  assign(
    site: string,
    wanted: readonly ListenerPort[],
    service: KubeObject | undefined,
  ): Pick<SitePlan, "ports" | "storedPorts"> {
    const recorded = (this.#recorded?.get(site) ?? []).map(({ port, protocol, containerPort }) => ({
      port,
      protocol,
      containerPort,
    }));
    const known = new Map(recorded.map((mapping) => [portKey(mapping), mapping]));
    // If the record was deleted, the Service still shows what running pods listen on.
    for (const mapping of servicePorts(service)) {
      if (known.has(portKey(mapping)) || this.#held.has(containerKey(mapping))) continue;
      known.set(portKey(mapping), mapping);
      this.#held.add(containerKey(mapping));
    }
    const ports = uniqueBy(wanted, portKey)
      .sort((a, b) => a.port - b.port || (a.protocol < b.protocol ? -1 : 1))
      .flatMap((port) => {
        const mapping = known.get(portKey(port));
        return mapping && !(this.#hasSidecar && SIDECAR_PORTS.has(mapping.containerPort))
          ? mapping
          : this.#take(site, port);
      });
    return { ports, storedPorts: this.#recorded ? recorded : [...known.values()] };
  }

  #take(site: string, { port, protocol }: ListenerPort): PortMapping[] {
    if (this.#held.size >= MAX_PORTS) return [];
    const first = firstChoice(site, port);
    for (let step = 0; step < FIRST_EPHEMERAL; step++) {
      const mapping = { port, protocol, containerPort: (first + step) % FIRST_EPHEMERAL };
      const key = containerKey(mapping);
      if (!isUsable(mapping.containerPort) || SIDECAR_PORTS.has(mapping.containerPort)) continue;
      if (this.#held.has(key) || this.#targeted.has(key)) continue;
      this.#held.add(key);
      return [mapping];
    }
    return [];
  }
}

/** A shared proxy's ports are scattered, so that a new Gateway is unlikely to get one that a lagging pod still serves. */
function firstChoice(site: string, port: number): number {
  if (!site) return isUsable(port) ? port : SHIFT + (port % SHIFT);
  return (
    FIRST_UNPRIVILEGED + (Number.parseInt(digest(`${site}/${port}`, 8), 16) % (FIRST_EPHEMERAL - FIRST_UNPRIVILEGED))
  );
}

function isUsable(port: number): boolean {
  return port >= FIRST_UNPRIVILEGED && port < FIRST_EPHEMERAL && port !== STATUS_PORT;
}

function containerKey({ containerPort, protocol }: PortMapping): string {
  return portKey({ port: containerPort, protocol });
}

/** Why a self-managed Gateway's Service does not bring its listeners' traffic to where Envoy listens. */
export function checkOwnService(service: KubeObject | Problem, ports: readonly PortMapping[]): Problem | undefined {
  if (isProblem(service)) return service;
  const needed = missedBy(service, ports).map(
    ({ port, protocol, containerPort }) => `${protocol} port ${port} with a targetPort such as ${containerPort}`,
  );
  if (needed.length === 0) return undefined;
  const onSidecar = servicePorts(service).some(({ containerPort }) => SIDECAR_PORTS.has(containerPort));
  const more = onSidecar ? " Beside Istio's sidecar, it must not be one of the sidecar's ports either." : "";
  return new Problem(
    "AddressNotUsable",
    `Service ${service.metadata.name} needs ${needed.join(", and ")}. Each targetPort must be a different number from ${FIRST_UNPRIVILEGED} to ${FIRST_EPHEMERAL - 1}, other than ${STATUS_PORT}.${more}`,
  );
}
