import type { Socket } from "node:net";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import {
  CLUSTERS_FILE,
  contentsOf,
  type Files,
  type Packed,
  pack,
  unpack,
  type Volume,
  volumeOf,
} from "../../../core/delivery/bundle.ts";
import { forward, type Listener, startListener } from "../sockets.ts";
import { answerAsDemo } from "./demo-backend.ts";
import { answerAsProvider } from "./demo-provider.ts";
import { byService, type Context, type EndpointSlice, finishAll, nameOf, type Service } from "./objects.ts";

/** On a Service: the port on 127.0.0.1 that answers for it, in place of the demo backend. */
export const LOCAL_PORT_ANNOTATION = "wakegate.dev/local-port";
/** On a Service: the issuer of the demo's OpenID provider, which then answers for it. */
const LOCAL_ISSUER_ANNOTATION = "wakegate.dev/local-issuer";

/** For a caller that plays every backend itself. */
export type Impersonation = {
  /** Takes each connection to a backend: a Service as `namespace/name:port`, or else `host:port`. */
  answer(socket: Socket, backend: string): void;
  /** Changes a proxy's files to suit that, before its pods see them. */
  edit(files: Files): Files;
};

export type Backends = {
  sync(services: Service[], slices: EndpointSlice[]): void;
  /** Points every backend address in a proxy's configuration at a loopback port that answers for it. */
  redirect(volume: Volume): Promise<Volume>;
  stop(): Promise<void>;
};

type StubBackend = { service: string; localPort: string | undefined; issuer: string | undefined; h2c: boolean };
type Address = { address: string; port_value: number };
/** Without a listener, its port refuses connections. */
type StandIn = { address: Address; port: number; listener?: Listener | undefined };

const SOCKET_ADDRESS = /(?<="socket_address":)\{[^{}]*\}/g;
const portSchema = z.coerce.number().int().min(1).max(65535);

/** Stands in for kube-proxy's cluster IPs, and for the pods behind them. */
export function createBackends({ report }: Context, impersonation?: Impersonation): Backends {
  const standIns = new Map<string, Promise<StandIn>>();
  const connections = new Map<Socket, { address: Address; stub: StubBackend }>();
  let servicesByIp = new Map<string, Service>();
  let dead = new Set<string>();

  function stubOf({ address, port_value }: Address): StubBackend | undefined {
    const service = servicesByIp.get(address);
    if (!service) return undefined;
    const field = service.spec.clusterIPs?.includes(address) ? "port" : "targetPort";
    return {
      service: nameOf(service),
      localPort: service.metadata.annotations?.[LOCAL_PORT_ANNOTATION],
      issuer: service.metadata.annotations?.[LOCAL_ISSUER_ANNOTATION],
      h2c: service.spec.ports?.find((port) => port[field] === port_value)?.appProtocol === "kubernetes.io/h2c",
    };
  }

  function accept(address: Address, socket: Socket): void {
    const stub = stubOf(address);
    if (impersonation) {
      impersonation.answer(socket, `${stub?.service ?? address.address}:${address.port_value}`);
      return;
    }
    if (!stub) {
      socket.destroy();
      return;
    }
    connections.set(socket, { address, stub });
    socket.once("close", () => connections.delete(socket));
    const { service, localPort, issuer, h2c } = stub;
    if (localPort !== undefined) forwardToUser(socket, service, localPort);
    else if (issuer !== undefined) answerAsProvider(socket, issuer);
    else answerAsDemo(socket, { service, port: address.port_value }, h2c ? "h2c" : "http/1.1");
  }

  function forwardToUser(socket: Socket, service: string, localPort: string): void {
    const complain = (problem: string): void => report(`Service ${service}: ${LOCAL_PORT_ANNOTATION}: ${problem}`);
    const port = portSchema.safeParse(localPort).data;
    if (port) {
      forward(socket, "127.0.0.1", port, (error) => complain(error.message));
    } else {
      complain(`"${localPort}" is not a port number`);
      socket.destroy();
    }
  }

  async function standInFor(json: string): Promise<string> {
    const address: Address = JSON.parse(json);
    if (!standIns.has(json)) {
      const opened = open(address, 0).then((listener) => ({ address, port: listener.port, listener }));
      standIns.set(json, opened.then(follow));
    }
    return JSON.stringify({ ...address, address: "127.0.0.1", port_value: (await standIns.get(json))?.port });
  }

  function open(address: Address, port: number): Promise<Listener> {
    return startListener("127.0.0.1", port, (socket) => accept(address, socket));
  }

  /** Closes the port while nothing is behind its address, so that a proxy's health checks fail. */
  async function follow(standIn: StandIn): Promise<StandIn> {
    const { address, port, listener } = standIn;
    if (dead.has(address.address) || !(stubOf(address) ?? impersonation)) {
      await listener?.close();
      return { address, port };
    }
    const reopened = listener ?? (await open(address, port).catch((error: Error) => report(`Node: ${error.message}`)));
    return { address, port, listener: reopened || undefined };
  }

  async function redirectPacked<T extends Packed>(packed: T): Promise<T> {
    const bundle = unpack(packed);
    if (!bundle) throw new Error("its configuration is damaged");
    const files = { ...(impersonation?.edit(bundle.files) ?? bundle.files) };
    for (const [name, text] of Object.entries(files)) {
      if (name !== CLUSTERS_FILE && !name.startsWith("pods-")) continue;
      const addresses = await Promise.all((text.match(SOCKET_ADDRESS) ?? []).map(standInFor));
      files[name] = text.replace(SOCKET_ADDRESS, () => addresses.shift() ?? "");
    }
    return { ...packed, ...pack({ ...bundle, files }) };
  }

  async function redirect(volume: Volume): Promise<Volume> {
    const contents = contentsOf(volume);
    // What cannot be redirected is held back, so that Envoy never dials a cluster IP from this machine.
    if (!contents) throw new Error("its volume does not hold a whole configuration yet");
    const { newest, fallback } = contents;
    return volumeOf(
      { newest: await redirectPacked(newest), fallback: fallback && (await redirectPacked(fallback)) },
      "a",
    );
  }

  function sync(services: Service[], slices: EndpointSlice[]): void {
    servicesByIp = indexByIp(services, slices);
    dead = deadAddresses(services, slices);
    for (const [json, standIn] of standIns) standIns.set(json, standIn.then(follow));
    // Envoy keeps connections open, and would go on talking to whoever answered before.
    for (const [socket, { address, stub }] of connections) {
      if (!isDeepStrictEqual(stub, stubOf(address))) socket.destroy();
    }
  }

  return {
    sync,
    redirect,
    stop: () => finishAll([...standIns.values()].map(async (each) => (await each).listener?.close())),
  };
}

/** The cluster IPs of Services whose EndpointSlices are empty. One with no slice at all has the demo backend. */
function deadAddresses(services: Service[], slices: EndpointSlice[]): Set<string> {
  const slicesOf = byService(slices);
  const isEmpty = (service: Service): boolean =>
    slicesOf.get(nameOf(service))?.every(({ endpoints }) => !endpoints?.length) ?? false;
  return new Set(services.filter(isEmpty).flatMap(({ spec }) => spec.clusterIPs ?? []));
}

function indexByIp(services: Service[], slices: EndpointSlice[]): Map<string, Service> {
  const slicesOf = byService(slices);
  return new Map(
    services.flatMap((service) => {
      const endpoints = (slicesOf.get(nameOf(service)) ?? []).flatMap((slice) => slice.endpoints ?? []);
      const ips = [...(service.spec.clusterIPs ?? []), ...endpoints.flatMap(({ addresses }) => addresses)];
      return ips.map((ip) => [ip, service] as const);
    }),
  );
}
