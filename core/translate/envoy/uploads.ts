import { UNRESOLVED } from "../../delivery/envoy-config.ts";
import type { Forward } from "../model/http.ts";
import { type ListenerOptions, timeoutsOf } from "../profile/listener-options.ts";
import { setHeader } from "../xds/headers.ts";
import { anyOf, headerIs, headerMatches, not } from "../xds/matchers.ts";
import { duration, type Json, scriptStep } from "../xds/messages.ts";

// Envoy's own timers would end either quiet event streams or uploads that are long but steady. A request keeps the idle
// timeout of the last route that had one, though, so one with a body is briefly shown a route that has.

/** No listener or route can have these hosts. */
const UPLOADING = "_uploading";
const UPLOADED = "_uploaded";
/** Half of a connection's buffer. */
const SMALL_BODY_BYTES = 16_384;

/** Envoy removes Transfer-Encoding before any filter can see it. */
export const CHUNKED_HEADER = "x-wakegate-chunked";
export const NOTE_CHUNKED = { append: setHeader(CHUNKED_HEADER, "%REQ(transfer-encoding)%") };

const VISIT = `
local function visit(request, host)
  local headers = request:headers()
  local own = headers:get(":authority")
  headers:replace(":authority", host)
  request:clearRouteCache()
  request:metadata()
  headers:replace(":authority", own)
  request:clearRouteCache()
end`;

/** Headers are fixed once they have gone on, so only a body that can be waited for has its timer stopped. */
const START = `${VISIT}
function envoy_on_request(request)
  visit(request, "${UPLOADING}")
  local length = tonumber(request:headers():get("content-length") or "")
  if length and length <= ${SMALL_BODY_BYTES} and request:body() then visit(request, "${UPLOADED}") end
end`;

/** Asking for trailers returns at once if there is no body. Otherwise the headers go on meanwhile, and the visit fails. */
const STOP_IF_EMPTY = `${VISIT}
function envoy_on_request(request)
  request:trailers()
  pcall(visit, request, "${UPLOADED}")
end`;

export const DECLARES_BODY = anyOf(headerMatches("content-length", "0*[1-9].*"), headerMatches(CHUNKED_HEADER, ".+"));
const HAS_NO_BODY = anyOf(headerMatches(":method", "GET|HEAD"), headerIs("content-length", { exact: "0" }));

const start = scriptStep("time-upload", START);

/** The filters for the requests that meet each predicate. HTTP/2 need not declare a body. */
export const UPLOAD_TIMERS = [
  { predicate: DECLARES_BODY, steps: [start] },
  { predicate: not(HAS_NO_BODY), steps: [start, scriptStep("empty-upload", STOP_IF_EMPTY)] },
];

export function uploadHosts(options: ListenerOptions): Json[] {
  const timeouts = { [UPLOADING]: timeoutsOf(options).uploadSeconds, [UPLOADED]: 0 };
  return Object.entries(timeouts).map(([name, seconds]) => {
    const route = { cluster: UNRESOLVED, cluster_not_found_response_code: "NOT_FOUND", idle_timeout: `${seconds}s` };
    return { name, domains: [name], routes: [{ match: { prefix: "/" }, route }] };
  });
}

/** A route's own idle timeout, which replaces an upload's. A gRPC stream may be quiet, and a rule may allow for longer. */
export function idleTimeoutOf({ timeouts, backends, retry }: Forward, options: ListenerOptions): string | undefined {
  // A request is silent through all of its tries. Each has a timer of its own, which must be the first to end.
  if (timeouts.idleMs && retry?.once?.silent) return duration(timeouts.idleMs * (retry.attempts + 1) + 1000);
  if (timeouts.idleMs) return duration(timeouts.idleMs);
  if (backends.some((backend) => backend.kind === "upstream" && backend.upstream.protocol === "http2")) return "0s";
  const allowedMs = Math.max(timeouts.requestMs, timeouts.backendMs);
  const uploadMs = timeoutsOf(options).uploadSeconds * 1000;
  return uploadMs > 0 && allowedMs >= uploadMs ? duration(allowedMs + uploadMs) : undefined;
}
