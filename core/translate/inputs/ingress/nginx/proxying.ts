import { bodyLimit } from "../../../features/body-limit.ts";
import { timeouts } from "../../../features/timeouts.ts";
import type { Retry } from "../../../model/http.ts";
import type { Policy } from "../../../model/policies.ts";
import type { UpstreamChanges } from "../../../snapshot/services.ts";
import { type Annotations, oneOf, size, wholeNumber } from "./annotations.ts";
import { readNextUpstream } from "./next-upstream.ts";
import type { AnnotationRow } from "./row.ts";

export const NGINX_DEFAULTS = bodyLimit.of(2 ** 20);
const DEFAULT_READ_SECONDS = 60;
const MAX_HEADER_BYTES = 60 * 1024;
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
  const connect = annotations.optional("proxy-connect-timeout", seconds);
  const read = annotations.optional("proxy-read-timeout", seconds);
  const send = annotations.optional("proxy-send-timeout", seconds);
  // One timer covers both directions, and the longer of the two cuts off nothing that nginx would not.
  const idleMs = Math.max(read ?? DEFAULT_READ_SECONDS, send ?? 0) * 1000;
  checkBuffering(annotations);
  return {
    upstream: { ...PROTOCOLS[protocol ?? "HTTP"], ...(connect && { connectTimeoutMs: connect * 1000 }) },
    retry: readNextUpstream(annotations, idleMs),
    idleMs: hasDefaults ? idleMs : undefined,
    timeouts: timeouts.of({ idle: (read ?? send) && idleMs, connect: connect && connect * 1000 }),
  };
}

function checkBuffering(annotations: Annotations): void {
  if ((annotations.optional("proxy-buffer-size", size) ?? 0) > MAX_HEADER_BYTES) {
    annotations.warn("proxy-buffer-size", "is ignored. A response's headers can take up to 60k.");
  }
  for (const name of ["proxy-buffering", "proxy-request-buffering"]) {
    if (annotations.optional(name, oneOf("on", "off")) === "on")
      annotations.warn(name, "is ignored. Bodies are streamed.");
  }
}

export const PROXYING_ROWS: AnnotationRow[] = [
  { names: ["proxy-connect-timeout"], support: "honoured", effect: "Seconds to connect to the backend." },
  {
    names: ["proxy-read-timeout", "proxy-send-timeout"],
    support: "honoured",
    effect: "Ends a request that is idle for this many seconds.",
    differs: "One timer serves both directions, and is set to the longer.",
  },
];
