import { randomInt } from "node:crypto";
import type { Socket } from "node:net";
import { localPortOf } from "../../../core/common/local-ports.ts";
import { forward, type Listener, randomLoopbackAddress, startListener } from "../sockets.ts";
import { type Context, finishAll, ignoreGone, isReady, nameOf, type Pod, pathOf, type Service } from "./objects.ts";

export type GatewayPort = { namespace: string; name: string; port: number };

/** Gives one Gateway the address 127.0.0.1, and one of its ports a chosen number there. */
export type Pin = GatewayPort & { localPort: number };

export type LoadBalancer = {
  sync(services: Service[], pods: Pod[]): Promise<void>;
  /** The `host:port` that reaches a Gateway's port, once its Service has one. */
  addressOf(gateway: GatewayPort): string | undefined;
  stop(): Promise<void>;
};

type BalancedService = { service: Service; ip: string; listeners: Map<number, Listener> };

/** Stands in for a cloud's load balancer and kube-proxy: forwards LoadBalancer Services' TCP ports to ready pods. */
export function createLoadBalancer({ cluster, report }: Context, pin?: Pin): LoadBalancer {
  const balanced = new Map<string, BalancedService>();
  let readyPods: Pod[] = [];

  function connect({ metadata, spec }: Service, port: number, socket: Socket): void {
    const selector = Object.entries(spec.selector ?? {});
    const pods = readyPods.filter(
      (pod) =>
        pod.metadata.namespace === metadata.namespace &&
        selector.length > 0 &&
        selector.every(([key, value]) => pod.metadata.labels?.[key] === value),
    );
    const pod = pods.length > 0 ? pods[randomInt(pods.length)] : undefined;
    const host = pod?.status.podIP;
    const wanted = spec.ports?.find((each) => each.port === port && each.protocol === "TCP")?.targetPort;
    const podPort = pod?.spec.containers[0].ports?.find(({ name }) => name === wanted)?.containerPort ?? wanted;
    if (host && typeof podPort === "number") forward(socket, host, podPort);
    else socket.destroy();
  }

  async function open(entry: BalancedService, port: number): Promise<void> {
    const preferred = pin?.port === port && belongsTo(entry.service, pin) ? pin.localPort : localPortOf(port);
    const accept = (socket: Socket): void => connect(entry.service, port, socket);
    const listener = await startListener(entry.ip, preferred, accept).catch(() => startListener(entry.ip, 0, accept));
    entry.listeners.set(port, listener);
    report(`Service ${nameOf(entry.service)}: port ${port} is at ${entry.ip}:${listener.port}`);
  }

  async function syncOne(service: Service): Promise<void> {
    const entry = balanced.get(service.metadata.uid) ?? {
      service,
      ip: pin && belongsTo(service, pin) ? "127.0.0.1" : randomLoopbackAddress(),
      listeners: new Map<number, Listener>(),
    };
    balanced.set(service.metadata.uid, Object.assign(entry, { service }));
    const ports = (service.spec.ports ?? []).filter(({ protocol }) => protocol === "TCP").map(({ port }) => port);
    await closeExcept(entry, ports);
    // Highest first, so that a Service's own 8080 is not taken by its shifted 80.
    for (const port of ports.toSorted((a, b) => b - a)) if (!entry.listeners.has(port)) await open(entry, port);

    if (service.status.loadBalancer.ingress?.[0]?.ip === entry.ip) return;
    const status = { loadBalancer: { ingress: [{ ip: entry.ip }] } };
    await cluster.request("PATCH", `${pathOf("services", service)}/status`, { status }).catch(ignoreGone);
  }

  async function sync(services: Service[], pods: Pod[]): Promise<void> {
    readyPods = pods.filter(isReady);
    const wanted = services.filter(({ spec }) => spec.type === "LoadBalancer");
    for (const [uid, entry] of balanced) {
      if (wanted.some(({ metadata }) => metadata.uid === uid)) continue;
      balanced.delete(uid);
      await closeExcept(entry, []);
    }
    await finishAll(wanted.map(syncOne));
  }

  function addressOf(gateway: GatewayPort): string | undefined {
    const entry = balanced.values().find(({ service }) => belongsTo(service, gateway));
    const listener = entry?.listeners.get(gateway.port);
    return entry && listener && `${entry.ip}:${listener.port}`;
  }

  return { sync, addressOf, stop: () => sync([], []) };
}

function belongsTo({ metadata }: Service, gateway: GatewayPort): boolean {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === "Gateway");
  return metadata.namespace === gateway.namespace && owner?.name === gateway.name;
}

async function closeExcept({ listeners }: BalancedService, ports: number[]): Promise<void> {
  for (const [port, listener] of listeners) {
    if (ports.includes(port)) continue;
    listeners.delete(port);
    await listener.close();
  }
}
