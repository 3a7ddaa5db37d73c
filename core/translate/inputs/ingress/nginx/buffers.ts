import type { UpstreamChanges } from "../../../snapshot/services.ts";
import { type Annotations, oneOf, size } from "./annotations.ts";
import type { AnnotationRow } from "./row.ts";

const USUAL_HEADERS_KIB = 60;
/** Each response in flight can take this much of a proxy that others share. */
const MAX_HEADERS_KIB = 1024;

/** What the annotations on buffers and connections ask of a backend's cluster. */
export function readBuffers(annotations: Annotations): UpstreamChanges {
  const kib = Math.ceil((annotations.optional("proxy-buffer-size", size) ?? -1024) / 1024);
  if (kib > MAX_HEADERS_KIB) annotations.warn("proxy-buffer-size", "is cut to 1m, the most for a response's headers.");
  else if (kib >= 0 && kib <= USUAL_HEADERS_KIB) {
    annotations.note("proxy-buffer-size", "needs nothing. A response's headers can always take 60k.");
  }
  const connection = annotations.optional("connection-proxy-header", oneOf("close", "keep-alive"));
  if (connection === "keep-alive") annotations.note("connection-proxy-header", "needs nothing. Connections are kept.");
  return {
    ...(kib > USUAL_HEADERS_KIB && { responseHeadersKiB: Math.min(kib, MAX_HEADERS_KIB) }),
    ...(connection === "close" && { closesConnections: true }),
  };
}

export const BUFFER_ROWS: AnnotationRow[] = [
  {
    names: ["proxy-buffer-size"],
    support: "honoured",
    effect: "The room for the headers of a backend's response. Larger ones give 502.",
    differs: "There is always 60k, and at most 1m. Over HTTP/2, one header can take about 100k.",
  },
  {
    names: ["proxy-buffers-number", "proxy-busy-buffers-size", "proxy-max-temp-file-size", "client-body-buffer-size"],
    support: "needs nothing",
    effect: "It sizes nginx's memory and temporary files. Bodies of any size are streamed.",
  },
  {
    names: ["proxy-buffering"],
    support: "unsupported",
    effect: "Responses are streamed, so a slow client keeps its backend's connection busy. Only limit-rate goes by it.",
    needless: ["off"],
  },
  {
    names: ["proxy-request-buffering"],
    support: "unsupported",
    effect: "Requests are streamed, so a backend gets a slow upload slowly, and a chunked one in chunks.",
    needless: ["off"],
  },
  {
    names: ["proxy-http-version"],
    support: "unsupported",
    effect: "The proxy does not speak HTTP/1.0 to backends.",
    needless: ["1.1"],
  },
  {
    names: ["connection-proxy-header"],
    support: "honoured",
    effect:
      "With `close`, each request gets a new connection to the backend. With `keep-alive` they are reused, as usual.",
    differs: "The header itself is not sent, and WebSockets go on working.",
  },
  {
    names: ["http2-push-preload"],
    support: "needs nothing",
    effect: "nginx has pushed nothing since 1.25.1. `Link` headers reach the client.",
  },
];
