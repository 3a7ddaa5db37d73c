import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { json } from "node:stream/consumers";
import { Pool } from "undici";
import { forward, listen, startListener } from "../../infra/local/sockets.ts";

export interface Usage {
  storeReads: number;
  storeWrites: number;
  readUnits: number;
  writeUnits: number;
  queueRequests: number;
  /** To and from the API server, as they cross the network, with TLS. */
  bytesSent: number;
  bytesRead: number;
}

const CHANNEL = "http.server.response.finish";

const noUsage = (): Usage => ({
  storeReads: 0,
  storeWrites: 0,
  readUnits: 0,
  writeUnits: 0,
  queueRequests: 0,
  bytesSent: 0,
  bytesRead: 0,
});

/** Stands between the functions and what they call, and counts what is billed. */
export class Meter implements AsyncDisposable {
  readonly #started = new AsyncDisposableStack();
  #usage = noUsage();

  /** Gives the endpoint to use in place of the table's. It has the emulator work out the units, from the items' sizes. */
  async beforeStore(endpoint: string): Promise<string> {
    const store = new Pool(endpoint);
    const server = createServer((request, response) => {
      this.#relay(store, request, response).catch(() => response.destroy());
    });
    server.keepAliveTimeout = 120_000;
    this.#started.defer(() => store.destroy());
    this.#started.defer(() => server.close().closeAllConnections());
    return `http://127.0.0.1:${await listen(server, "127.0.0.1", 0)}`;
  }

  /** Gives the URL to use in place of an API server's on loopback. */
  async beforeCluster(server: string): Promise<string> {
    const relay = await startListener("127.0.0.1", 0, (socket: Socket) => {
      const upstream = forward(socket, "127.0.0.1", Number(new URL(server).port));
      socket.on("data", ({ length }) => this.#count("bytesSent", length));
      upstream.on("data", ({ length }) => this.#count("bytesRead", length));
    });
    this.#started.defer(relay.close);
    return `https://127.0.0.1:${relay.port}`;
  }

  /** One at a time. */
  async measure<T>(work: () => Promise<T>): Promise<[T, Usage]> {
    this.#usage = noUsage();
    const countQueue = (message: unknown): void => {
      const { request } = message as { request: IncomingMessage };
      if (String(request.headers["x-amz-target"]).startsWith("AmazonSQS")) this.#count("queueRequests", 1);
    };
    subscribe(CHANNEL, countQueue);
    try {
      return [await work(), { ...this.#usage }];
    } finally {
      unsubscribe(CHANNEL, countQueue);
    }
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#started.disposeAsync();
  }

  #count(field: keyof Usage, amount: number): void {
    this.#usage[field] += amount;
  }

  async #relay(store: Pool, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { "content-length": _, ...headers } = request.headers;
    const body = JSON.stringify({ ...Object(await json(request)), ReturnConsumedCapacity: "TOTAL" });
    const reply = await store.request({ method: "POST", path: "/", headers, body });
    const text = await reply.body.text();
    const isRead = /\.(?:GetItem|Query)$/.test(String(headers["x-amz-target"]));
    this.#count(isRead ? "storeReads" : "storeWrites", 1);
    // A write whose condition fails is billed too, and does not say for how much.
    this.#count(isRead ? "readUnits" : "writeUnits", JSON.parse(text).ConsumedCapacity?.CapacityUnits ?? 1);
    response.writeHead(reply.statusCode, reply.headers).end(text);
  }
}
