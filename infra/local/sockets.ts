import { randomInt } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";

/** Listens, and returns the port, which the system chooses when given 0. */
export async function listen(server: Server, host: string, port: number): Promise<number> {
  await once(server.listen(port, host), "listening");
  return (server.address() as AddressInfo).port;
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server, "127.0.0.1", 0);
  await once(server.close(), "close");
  return port;
}

/** Linux answers on all of 127.0.0.0/8, which is wide enough for parallel runs not to collide. */
export function randomLoopbackAddress(): string {
  return `127.${randomInt(2, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
}

export type Listener = {
  port: number;
  /** Also ends the open connections. */
  close(): Promise<void>;
};

export async function startListener(host: string, port: number, accept: (socket: Socket) => void): Promise<Listener> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket)).on("error", () => socket.destroy());
    accept(socket);
  });
  return {
    port: await listen(server, host, port),
    async close(): Promise<void> {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), "close");
    },
  };
}

/** Joins a connection to a new one, passing on half-closes and failures in both directions. Gives the new one. */
export function forward(socket: Socket, host: string, port: number, onError?: (error: Error) => void): Socket {
  const upstream = connect({ host, port, allowHalfOpen: true, noDelay: true });
  upstream.on("error", (error) => {
    onError?.(error);
    socket.destroy();
  });
  socket.once("close", () => upstream.destroySoon());
  socket.pipe(upstream).pipe(socket);
  return upstream;
}

export function isLoopback(host: string): boolean {
  return /^(127(\.\d+){3}|localhost|\[?::1\]?)$/.test(host);
}
