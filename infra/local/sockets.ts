import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";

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
