import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { buffer } from "node:stream/consumers";
import { loopbackAddress } from "./backends.ts";
import { service } from "./fixtures.ts";

/** The fields of a protobuf message that have this number and a length. */
function fieldsOf(message: Buffer, number: number) {
  const found: Buffer[] = [];
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (message[at++] < 128) return value;
    }
  };
  while (at < message.length) {
    const key = varint();
    const size = { 0: () => varint() * 0, 1: () => 8, 2: varint, 5: () => 4 }[key % 8]();
    if (key === number * 8 + 2) found.push(message.subarray(at, at + size));
    at += size;
  }
  return found;
}

const textOf = (message: Buffer, number: number, encoding: BufferEncoding = "utf8") =>
  fieldsOf(message, number)[0]?.toString(encoding);

const attributesOf = (message: Buffer, number: number) =>
  Object.fromEntries(fieldsOf(message, number).map((pair) => [textOf(pair, 1), textOf(fieldsOf(pair, 2)[0], 1)]));

/** From an OTLP ExportTraceServiceRequest. */
function spansOf(request: Buffer) {
  return fieldsOf(request, 1).flatMap((ofResource) =>
    fieldsOf(ofResource, 2)
      .flatMap((ofScope) => fieldsOf(ofScope, 2))
      .map((span) => ({
        service: attributesOf(fieldsOf(ofResource, 1)[0], 1)["service.name"],
        traceId: textOf(span, 1, "hex"),
        id: textOf(span, 2, "hex"),
        parentId: textOf(span, 4, "hex"),
        name: textOf(span, 5),
        attributes: attributesOf(span, 9),
      })),
  );
}

/** Takes OTLP over gRPC on port 4317 and over HTTP on 4318, and never answers on 4319. */
export async function startCollector() {
  const address = loopbackAddress();
  const spans = [];
  const keep = (path: string, message: Buffer) => spans.push(...spansOf(message).map((span) => ({ ...span, path })));
  const servers = {
    4317: createHttp2Server(async (request, response) => {
      keep(request.url, (await buffer(request).catch(() => Buffer.alloc(0))).subarray(5));
      response.setHeader("content-type", "application/grpc");
      response.addTrailers({ "grpc-status": "0" });
      response.end(Buffer.alloc(5));
    }).on("sessionError", () => {}),
    4318: createServer(async (request, response) => {
      keep(request.url, await buffer(request).catch(() => Buffer.alloc(0)));
      response.end();
    }),
    4319: createHttp2Server(() => {}),
  };
  const ports = Object.keys(servers).map((port) => ({ name: `port-${port}`, port: Number(port) }));
  await Promise.all(ports.map(({ port }) => once(servers[port].listen(port, address), "listening")));
  const stop = () => {
    for (const server of Object.values(servers)) server.close();
  };
  return { address, spans, service: service("otel", { clusterIP: address, ports }), stop };
}
