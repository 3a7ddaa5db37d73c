import * as z from "zod";
import type { KubeObject } from "../kube-object.ts";
import { PORTS_ANNOTATION, readAnnotation } from "./annotations.ts";
import type { ListenerPort, PortMapping } from "./plan.ts";
import { STATUS_PORT } from "./status-port.ts";

const FIRST_UNPRIVILEGED = 1024;
/** From here on Linux picks source ports, so a connection to a backend could hold the port that a listener needs. */
const FIRST_EPHEMERAL = 32768;
const SHIFT = 10_000;

const listenerPortSchema = z.object({ port: z.int().min(1).max(65535), protocol: z.enum(["TCP", "UDP"]) });
const mappingsSchema = z.array(listenerPortSchema.extend({ containerPort: z.int() }));
const serviceSchema = z.object({ ports: z.array(listenerPortSchema.extend({ targetPort: z.int() })) });

export function portKey({ port, protocol }: ListenerPort): string {
  return `${protocol.toLowerCase()}-${port}`;
}

/** The head Secret records the mapping. If it was deleted, the Service still shows what running pods listen on. */
export function storedPorts(head: KubeObject | undefined, service: KubeObject | undefined): PortMapping[] {
  const mappings =
    readAnnotation(head, PORTS_ANNOTATION, mappingsSchema) ??
    serviceSchema
      .safeParse(service?.spec)
      .data?.ports.map(({ port, protocol, targetPort }) => ({ port, protocol, containerPort: targetPort }));
  const usable = (mappings ?? []).filter(({ containerPort }) => isUsable(containerPort));
  return uniqueBy(uniqueBy(usable, portKey), containerKey);
}

/** A port keeps its container port for as long as it is wanted, so no change to a Gateway moves another listener. */
export function assignPorts(wanted: ListenerPort[], stored: PortMapping[]): PortMapping[] {
  const kept = new Map(stored.map((mapping) => [portKey(mapping), mapping]));
  // A port that is just being given up stays reserved: the Service sends its traffic there until it is updated.
  const taken = new Set(stored.map(containerKey));

  const assign = ({ port, protocol }: ListenerPort): PortMapping => {
    const mapping = { port, protocol, containerPort: isUsable(port) ? port : SHIFT + (port % SHIFT) };
    while (!isUsable(mapping.containerPort) || taken.has(containerKey(mapping))) {
      mapping.containerPort = (mapping.containerPort + 1) % FIRST_EPHEMERAL;
    }
    taken.add(containerKey(mapping));
    return mapping;
  };

  return uniqueBy(wanted, portKey)
    .sort((a, b) => a.port - b.port || (a.protocol < b.protocol ? -1 : 1))
    .map((port) => kept.get(portKey(port)) ?? assign(port));
}

function isUsable(port: number): boolean {
  return port >= FIRST_UNPRIVILEGED && port < FIRST_EPHEMERAL && port !== STATUS_PORT;
}

function containerKey({ containerPort, protocol }: PortMapping): string {
  return portKey({ port: containerPort, protocol });
}

function uniqueBy<T>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}
