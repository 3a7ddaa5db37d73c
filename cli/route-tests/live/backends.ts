import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createHttp2Server, type Http2ServerRequest, type Http2ServerResponse } from "node:http2";
import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { type Fields, fieldsOf, type KubeObject, listIn } from "../../../core/common/kube-object.ts";
import { CLUSTERS_FILE, type Files, joinResources, LISTENERS_FILE } from "../../../core/delivery/bundle.ts";
import { TYPE_PREFIX } from "../../../core/delivery/envoy-config.ts";
import { BACKEND_STATUS } from "../../../core/inspect/explain/prediction.ts";
import type { Header } from "../../../core/translate/model/messages.ts";
import type { KeyPair } from "../../../infra/certificates.ts";
import type { Impersonation } from "../../../infra/local/node/backends.ts";

/** What a backend got. */
export interface Received {
  backend: string;
  path: string;
  /** Names and values in turn. */
  rawHeaders: string[];
}

/** In a response, it says which request was answered. Mirrors, checks and authorizers reach the backends too. */
export const RECEIPT_HEADER = "wakegate-test-receipt";

const TLS_HANDSHAKE = 0x16;
const PROXY_PROTOCOL = {
  name: "envoy.filters.listener.proxy_protocol",
  typed_config: { "@type": `${TYPE_PREFIX}extensions.filters.listener.proxy_protocol.v3.ProxyProtocol` },
};

function editEach(text: string | undefined, edit: (resource: Fields) => Fields): string {
  return joinResources(listIn(JSON.parse(text ?? "{}"), "resources").map(edit));
}

function takingProxyProtocol(listener: Fields): Fields {
  const filters = listIn(listener, "listener_filters");
  const { protocol } = fieldsOf(fieldsOf(listener.address).socket_address);
  const isDone = protocol === "UDP" || !listener.address || filters.some(({ name }) => name === PROXY_PROTOCOL.name);
  return isDone ? listener : { ...listener, listener_filters: [PROXY_PROTOCOL, ...filters] };
}

/** Plays every backend, over HTTP/1.1, HTTP/2 or TLS that was passed through, and remembers what each got. */
export class StandInBackends implements Impersonation {
  /** What each response carries. */
  headers: readonly Header[] = [];
  readonly #received: Received[] = [];
  readonly #keyPair: KeyPair;

  readonly #services: readonly KubeObject[];

  constructor(keyPair: KeyPair, objects: readonly KubeObject[]) {
    this.#services = objects.filter(({ kind }) => kind === "Service");
    this.#keyPair = keyPair;
  }

  /** A host may go by the names of several ExternalName Services, of which one that is `likely` is given. */
  receivedAs(receipt: string | undefined, likely: readonly unknown[]): Received | undefined {
    const received = this.#received[Number(receipt)];
    if (!received) return undefined;
    const [, host, port] = /^(.*):(\d+)$/.exec(received.backend) ?? [];
    const alias = this.#services
      .filter(({ spec }) => String(fieldsOf(spec).externalName).replace(/\.$/, "") === host?.replace(/\.$/, ""))
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}:${port}`)
      .find((name) => likely.includes(name));
    return alias ? { ...received, backend: alias } : received;
  }

  /** No stand-in has a certificate that the proxy trusts, and only a PROXY header can give a test's client address. */
  edit(files: Files): Files {
    return {
      ...files,
      [CLUSTERS_FILE]: editEach(files[CLUSTERS_FILE], ({ transport_socket: _tls, ...cluster }) => cluster),
      [LISTENERS_FILE]: editEach(files[LISTENERS_FILE], takingProxyProtocol),
    };
  }

  answer(socket: Socket, backend: string): void {
    const respond = (
      request: IncomingMessage | Http2ServerRequest,
      response: ServerResponse | Http2ServerResponse,
    ): void => {
      const receipt = this.#received.push({ backend, path: request.url ?? "", rawHeaders: request.rawHeaders }) - 1;
      request.resume();
      response.statusCode = BACKEND_STATUS;
      for (const { name, value } of this.headers) response.setHeader(name, value);
      response.setHeader(RECEIPT_HEADER, receipt);
      response.end();
    };
    socket.once("end", () => socket.end());
    socket.once("readable", () => {
      const start: Buffer | null = socket.read();
      if (!start) return;
      socket.unshift(start);
      const isHttp2 = start.toString("latin1", 0, 4) === "PRI ";
      const server = isHttp2
        ? createHttp2Server(respond)
        : createServer({ keepAliveTimeout: 0, maxHeaderSize: 2 ** 20 }, respond);
      const isTls = start[0] === TLS_HANDSHAKE;
      server.emit("connection", isTls ? new TLSSocket(socket, { isServer: true, ...this.#keyPair }) : socket);
    });
  }
}
