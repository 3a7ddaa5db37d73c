import type { Forward, Retry, Timeouts } from "../model/http.ts";
import { duration, type Json } from "./values.ts";

// A pod may be gone before its address is. Nothing was sent to it, so any request is safe to repeat.
const RETRY_UNREACHABLE = { retry_on: "connect-failure", num_retries: 3 };
const UNPROCESSED = "connect-failure,refused-stream,reset-before-request,unavailable,retriable-status-codes";
const MAX_UINT32 = 2 ** 32 - 1;

/** A request is repeated only while its body is still held, which by default is up to the connection's 32 KiB. */
export const REPLAY_BUFFER = { request_body_buffer_limit: 1_048_576 };

/** The fields of a route action that limit and repeat its tries. A timeout of zero lifts Envoy's default of 15 s. */
export function renderRetries({ timeouts, retry, backends }: Forward): Json {
  if (retry?.attempts) return { timeout: duration(timeouts.requestMs), retry_policy: policy(retry, timeouts) };
  const reachesPods = backends.some((backend) => backend.kind === "upstream" && backend.upstream.pods.length > 0);
  return { timeout: duration(shorter(timeouts)), ...(reachesPods && !retry && { retry_policy: RETRY_UNREACHABLE }) };
}

function policy({ attempts, codes, backoffMs }: Retry, { backendMs }: Timeouts): Json {
  return {
    // Envoy counts a try that timed out as a reset, so one cannot be repeated without the other.
    retry_on: backendMs > 0 ? `${UNPROCESSED},reset` : UNPROCESSED,
    num_retries: Math.min(attempts, MAX_UINT32),
    ...(codes.length > 0 && { retriable_status_codes: codes }),
    ...(backendMs > 0 && { per_try_timeout: duration(backendMs) }),
    ...(backoffMs !== undefined && { retry_back_off: { base_interval: duration(Math.max(backoffMs, 1)) } }),
  };
}

function shorter({ requestMs, backendMs }: Timeouts): number {
  return requestMs > 0 && backendMs > 0 ? Math.min(requestMs, backendMs) : requestMs + backendMs;
}
