import { bodyLimit } from "../../../features/body-limit.ts";
import { timeouts } from "../../../features/timeouts.ts";
import type { Retry } from "../../../model/http.ts";
import type { Policy } from "../../../model/policies.ts";
import type { UpstreamChanges } from "../../../snapshot/services.ts";
import { type Annotations, oneOf, wholeNumber } from "./annotations.ts";
import { readBuffers } from "./buffers.ts";
import { readNextUpstream } from "./next-upstream.ts";
import type { AnnotationRow } from "./row.ts";

export const NGINX_DEFAULTS = bodyLimit.of(2 ** 20);
const DEFAULT_READ_SECONDS = 60;
const seconds = wholeNumber(1, 2 ** 31 - 1);

const PROTOCOLS = {
  HTTP: {},
  AUTO_HTTP: {},
  HTTPS: { protocol: "http1", tls: {} },
  GRPC: { protocol: "http2" },
  GRPCS: { protocol: "http2", tls: {} },
} satisfies Record<string, UpstreamChanges>;

export interface Proxying {
  upstream: UpstreamChanges;
  idleMs: number | undefined;
  retry: Retry | undefined;
  /** Those that annotations state, which win over a RoutePolicy's. */
  timeouts: Policy;
}

export function readProxying(annotations: Annotations): Proxying {
  // Whoever uses none of nginx's annotations does not expect its limits.
  const hasDefaults = annotations.values.size > 0;
  const protocol = annotations.guarding("backend-protocol", oneOf("HTTP", "HTTPS", "AUTO_HTTP", "GRPC", "GRPCS"));
  if (protocol === "AUTO_HTTP") {
    annotations.warn(
      "backend-protocol",
      "AUTO_HTTP follows the Service port's appProtocol, not the client's protocol.",
    );
  }
  const connect = readSeconds(annotations, "proxy-connect-timeout");
  const read = readSeconds(annotations, "proxy-read-timeout");
  const send = readSeconds(annotations, "proxy-send-timeout");
  // One timer covers both directions, and the longer of the two cuts off nothing that nginx would not.
  const idleMs = Math.max(read ?? DEFAULT_READ_SECONDS, send ?? 0) * 1000;
  return {
    retry: readNextUpstream(annotations, idleMs),
    upstream: {
      ...PROTOCOLS[protocol ?? "HTTP"],
      ...readBuffers(annotations),
      ...(connect && { connectTimeoutMs: connect * 1000 }),
    },
    idleMs: hasDefaults ? idleMs : undefined,
    timeouts: timeouts.of({ idle: (read ?? send) && idleMs, connect: connect && connect * 1000 }),
  };
}

function readSeconds(annotations: Annotations, name: string): number | undefined {
  if (!/^\d+(?:ms|[smhd])$/.test(annotations.text(name) ?? "")) return annotations.optional(name, seconds);
  annotations.note(name, "has no effect, in ingress-nginx too. Write a number of seconds, without a unit.");
  return undefined;
}

export const PROXYING_ROWS: AnnotationRow[] = [
  {
    names: ["backend-protocol"],
    support: "honoured",
    effect: "`HTTP`, `HTTPS`, `GRPC` or `GRPCS`. By default the backend's certificate is not verified.",
    differs:
      "`HTTP` follows the Service port's `appProtocol`. So does `AUTO_HTTP`, with a warning, where nginx follows the " +
      "client's scheme. `FCGI` **closes**.",
  },
  {
    names: ["fastcgi-index", "fastcgi-params-configmap"],
    support: "unsupported",
    effect: "The proxy does not speak FastCGI. Put a web server in the pod.",
    goesWith: ["backend-protocol"],
  },
  {
    names: ["stream-snippet"],
    support: "unsupported",
    effect: "It configures TCP and UDP ports, which take a TCPRoute or a UDPRoute here.",
    differs: "The Ingress **closes**.",
  },
  { names: ["proxy-connect-timeout"], support: "honoured", effect: "Seconds to connect to the backend." },
  {
    names: ["proxy-read-timeout", "proxy-send-timeout"],
    support: "honoured",
    effect: "Ends a request that is idle for this many seconds. The default is 60.",
    differs:
      "One timer serves both directions, and is set to the longer. An Ingress with none of these annotations has no default.",
  },
];
