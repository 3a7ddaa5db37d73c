import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { afterAll } from "vitest";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { startBackend } from "./backends.ts";
import { startEnvoy } from "./envoy.ts";
import { translated } from "./fixtures.ts";

/** Starts a backend for each name until the file's tests end, and gives their Services. */
export async function backends(...names: string[]) {
  const started = await Promise.all(names.map((name) => startBackend(name)));
  afterAll(() => {
    for (const backend of started) backend.stop();
  });
  return started.map((backend) => backend.service);
}

/** Translates the objects and runs a Gateway's proxy until the enclosing file or suite ends. */
export async function serve(
  objects: KubeObject[],
  { gatewayName = "edge", adjust = (_envoy) => ({}), until = afterAll, lookUp = undefined, workers = 1 } = {},
) {
  const translation = translated(objects);
  const proxy = translation.proxies.find(({ gateways }) => gateways[0].name === gatewayName);
  const envoy = await startEnvoy({ ...proxy.envoy, ...adjust(proxy.envoy) }, { lookUp, workers });
  until(envoy.stop);
  const { ports } = proxy.services[0].spec;

  /** Where the Service sends one of its ports. */
  function target(port: number, protocol = "TCP") {
    const { targetPort } = ports.find((entry) => entry.port === port && entry.protocol === protocol);
    return { host: envoy.address, port: targetPort };
  }

  /** Connects as through the Service. The path goes as written, and the SNI is the URL's host unless given. */
  function open(url: string, { headers = {}, rawHeaders = undefined, ...options } = {}) {
    const [, scheme, host, path] = /^(https?):\/\/([^/]+)(.*)$/.exec(url);
    const [name, port = scheme === "https" ? 443 : 80] = host.split(":");
    return (scheme === "https" ? httpsRequest : httpRequest)({
      ...target(Number(port)),
      path: path || "/",
      servername: name,
      rejectUnauthorized: false,
      agent: false,
      headers: rawHeaders ?? { host, ...headers },
      ...options,
    });
  }

  async function send(url: string, options = {}) {
    const [response] = await once(open(url, options).end(), "response");
    const certificate = response.socket.getPeerCertificate?.(true);
    const body = await text(response);
    const { statusCode: status, headers } = response;
    return { status, headers, certificate, received: headers["x-backend"] && JSON.parse(body) };
  }

  /** The backend that answered, or else the status. */
  async function reach(url: string, options = {}) {
    const { status, headers } = await send(url, options);
    return headers["x-backend"] ?? status;
  }

  /** How many of `count` requests reached each destination. */
  async function spread(url: string, count: number) {
    const counts = {};
    for (let sent = 0; sent < count; sent++) {
      const destination = await reach(url);
      counts[destination] = (counts[destination] ?? 0) + 1;
    }
    return counts;
  }

  return { translation, proxy, admin: envoy.admin, target, open, send, reach, spread };
}
