import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { connect, isIPv6 } from "node:net";
import { connect as connectTls, createSecureContext } from "node:tls";
import { requestOf, type SentRequest, targetOf } from "../../../core/traffic/request.ts";

const TIMEOUT_MS = 20_000;
const MAX_HEADER_BYTES = 256 * 1024;
const secureContext = createSecureContext();

export interface Address {
  host: string;
  port: number;
}

/** Sends the request to a proxy as coming from `client`, and gives the head of the response. */
export async function send(
  proxy: Address,
  sent: SentRequest,
  client: string,
  stop: AbortSignal,
): Promise<IncomingMessage> {
  const { scheme, port, serverName } = requestOf(sent);
  const { authority, path, query } = targetOf(sent.url);
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT_MS)]);
  const socket = connect({ ...proxy, signal });
  try {
    await once(socket, "connect");
    const [family, own] = isIPv6(client) ? ["TCP6", "::1"] : ["TCP4", "127.0.0.1"];
    await new Promise((resolve) => socket.write(`PROXY ${family} ${client} ${own} 1024 ${port}\r\n`, resolve));
    const hasHost = sent.headers.some(({ name }) => name.toLowerCase() === "host");
    const request = httpRequest({
      method: sent.method,
      path: path + query,
      headers: [...(hasHost ? [] : ["host", authority]), ...sent.headers.flatMap(({ name, value }) => [name, value])],
      maxHeaderSize: MAX_HEADER_BYTES,
      // The peer is the emulation's own Envoy, and most certificates there are stand-ins.
      createConnection: () =>
        scheme === "https"
          ? connectTls({ socket, secureContext, servername: serverName, rejectUnauthorized: false })
          : socket,
    });
    // Ending the socket below raises an error that nobody waits for.
    request.on("error", () => undefined).end();
    const [response] = await once(request, "response", { signal });
    return response;
  } finally {
    socket.destroy();
  }
}
