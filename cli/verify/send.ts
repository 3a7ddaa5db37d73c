import type { X509Certificate } from "node:crypto";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { isIP } from "node:net";
import { TLSSocket } from "node:tls";
import type { Address } from "./address.ts";
import { FOREIGN_ORIGIN, type Probe } from "./probes.ts";

export interface Response {
  status: number;
  headers: NodeJS.Dict<string[]>;
  certificate?: X509Certificate | undefined;
}

export interface Failure {
  /** Unlike the first two, a refused handshake and a closed connection can be a proxy's decision. */
  failure: "unreachable" | "silent" | "handshake" | "closed";
  message: string;
}

export type Reply = Response | Failure;

const MAX_HEADER_BYTES = 256 * 1024;

/** Sends no body and no credential, follows no redirect, and reads no more than the head of the response. */
export function send({ host, ports }: Address, probe: Probe, timeoutMs: number): Promise<Reply> {
  const { method, scheme, path, origin = FOREIGN_ORIGIN } = probe;
  const { promise, resolve } = Promise.withResolvers<Reply>();
  const signal = AbortSignal.timeout(timeoutMs);
  const request = (scheme === "https" ? httpsRequest : httpRequest)({
    host,
    port: ports[scheme],
    method,
    path,
    headers: {
      host: probe.host,
      "user-agent": "wakegate-verify",
      accept: "*/*",
      origin,
      ...(method === "OPTIONS" && { "access-control-request-method": "GET" }),
    },
    servername: isIP(probe.host) ? "" : probe.host,
    // The two certificates are compared with each other, and nothing secret is sent.
    rejectUnauthorized: false,
    agent: false,
    maxHeaderSize: MAX_HEADER_BYTES,
    signal,
  });
  let stage: Failure["failure"] = "unreachable";
  request.on("socket", (socket) => {
    socket.once("connect", () => {
      stage = scheme === "https" ? "handshake" : "closed";
    });
    socket.once("secureConnect", () => {
      stage = "closed";
    });
  });
  request.on("response", ({ statusCode = 0, headersDistinct, socket }) => {
    const certificate = socket instanceof TLSSocket ? socket.getPeerX509Certificate() : undefined;
    resolve({ status: statusCode, headers: headersDistinct, certificate });
    request.destroy();
  });
  request.on("error", ({ code = "an error", message }: NodeJS.ErrnoException) => {
    if (signal.aborted) {
      const failure = stage === "unreachable" ? stage : "silent";
      resolve({ failure, message: `no ${failure === "silent" ? "answer" : "connection"} in ${timeoutMs / 1000} s` });
    } else if (code.startsWith("HPE_") || message.includes("wrong version number")) {
      resolve({ failure: "silent", message: `the answer is not ${scheme.toUpperCase()}` });
    } else resolve({ failure: stage, message: code });
  });
  request.on("close", () => resolve({ failure: stage, message: "closed" }));
  request.end();
  return promise;
}
