import { type KubeObject, listIn, objectKey } from "../../common/kube-object.ts";
import { refNamed } from "../read/inventory.ts";
import type { Draft } from "./draft.ts";
import type { Door, Doors } from "./service.ts";

/** A port of `tcp-services` or `udp-services`, as clients see it. */
export interface Stream {
  readonly protocol: "TCP" | "UDP";
  readonly port: number;
  readonly backend: { readonly namespace: string; readonly name: string; readonly port: number };
}

export async function readStreams(draft: Draft, { doors, left }: Doors): Promise<Stream[]> {
  const streams: Stream[] = [];
  for (const protocol of ["TCP", "UDP"] as const) {
    const data = await draft.dataOf(`--${protocol.toLowerCase()}-services-configmap`);
    for (const [key, value] of Object.entries(data)) {
      const name = `${protocol} port ${key}`;
      const leadsHere = (door: Door): boolean => door.protocol === protocol && door.target === Number(key);
      const ports = doors?.filter(leadsHere).map(({ port }) => port) ?? [Number(key)];
      const elsewhere = left.find(leadsHere)?.service;
      const backend = backendOf(draft, protocol, value.trim());
      if (!/^[1-9]\d{0,4}$/.test(key) || Number(key) > 65_535 || ["80", "443"].includes(key)) {
        draft.tell(name, "needs nothing", "ingress-nginx does not serve this port either.");
      } else if (ports.length === 0 && elsewhere) {
        draft.tell(
          name,
          "lost",
          `Only ${elsewhere} has it, which may admit other clients. Give it a Gateway of its own.`,
        );
      } else if (ports.length === 0) {
        draft.tell(name, "needs nothing", "The controller's Service does not have this port, so it stays closed.");
      } else if (typeof backend === "string") draft.tell(name, "lost", backend);
      else {
        streams.push(...ports.map((port) => ({ protocol, port, backend })));
        draft.tell(name, "carried", `In a ${protocol}Route.`);
      }
    }
  }
  return streams;
}

/** Or why the port cannot be served. */
function backendOf(draft: Draft, protocol: Stream["protocol"], value: string): Stream["backend"] | string {
  const [service = "", written = "", decode, encode] = value.split(":");
  const ref = refNamed(service);
  if (!ref || !written) return "Its value is not namespace/name:port.";
  if (protocol === "TCP") {
    if (encode?.toUpperCase() === "PROXY")
      return "Its backend expects the PROXY protocol, which the proxy does not send.";
    if ((decode?.toUpperCase() === "PROXY") !== Boolean(draft.profile.clientAddress?.proxyProtocol)) {
      return "A proxy expects the PROXY protocol on all of its TCP ports or on none. Give this port a Gateway of its own.";
    }
  }
  const isIt = (object: KubeObject): boolean => objectKey(object) === `Service/${service}`;
  const ports = listIn(draft.inventory.objects.find(isIt)?.spec, "ports");
  const port = Number(written) || Number(ports.find(({ name }) => name === written)?.port);
  return port ? { ...ref, port } : `No Service ${service} with a port named ${written} was found.`;
}
