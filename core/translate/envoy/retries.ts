import type { Forward, Retry, Timeouts } from "../model/http.ts";
import { defaultRetries, mayHop } from "../routing/handling.ts";
import { MAX_COUNT } from "../values/schemas.ts";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import { duration, type Json, typed } from "../xds/messages.ts";
import { UNSENT_HEADER } from "./hop-scripts.ts";

// The backend has not seen the request, so any method is safe to repeat. REPEAT_IDEMPOTENT adds to these.
const UNSENT = "connect-failure,refused-stream,reset-before-request";

// Without it, a hash would lead every try to the same pod.
const AVOID_PREVIOUS_POD = {
  retry_host_predicate: [
    {
      name: "envoy.retry_host_predicates.previous_hosts",
      typed_config: typed("retry.host.previous_hosts.v3.PreviousHostsPredicate"),
    },
  ],
  host_selection_retry_max_attempts: 5,
};

/**
 * A request is repeated only while its body is still held. Every upload in flight can take this much memory, so the
 * larger limit is for rules that ask for retries.
 */
export function replayBuffer({ retry }: Forward): Json {
  return { request_body_buffer_limit: retry?.attempts ? 1_048_576 : 131_072 };
}

/** The fields of a route action that limit and repeat its tries. A timeout of zero lifts Envoy's default of 15 s. */
export function renderRetries(forward: Forward): Json {
  const { timeouts, retry, backends } = forward;
  const upstreams = backends.flatMap((backend) => (backend.kind === "upstream" ? backend.upstream : []));
  const usual = retry?.attempts
    ? askedFor(retry, timeouts)
    : { retry_on: UNSENT, num_retries: retry ? 0 : defaultRetries(forward) };
  const policy = mayHop(forward)
    ? {
        ...usual,
        retry_on: `${usual.retry_on},retriable-headers`,
        retriable_headers: [{ name: UNSENT_HEADER, present_match: true }],
      }
    : usual;
  const reachesPods = upstreams.some(({ pods, headless }) => pods.length > 0 || headless);
  return {
    timeout: duration(retry?.attempts ? timeouts.requestMs : shorter(timeouts)),
    retry_policy: reachesPods ? { ...policy, ...AVOID_PREVIOUS_POD } : policy,
  };
}

/** Envoy counts a try that timed out as a reset, so one cannot be repeated without the other. */
function causesOf({ once }: Retry, { backendMs }: Timeouts): { forAll: string; ifIdempotent?: string } {
  if (!once) return { forAll: `${UNSENT},unavailable,retriable-status-codes${backendMs > 0 ? ",reset" : ""}` };
  const ifIdempotent = `retriable-status-codes${once.closed ? ",reset" : ""}`;
  return { forAll: once.sent === "any method" ? `${UNSENT},${ifIdempotent}` : UNSENT, ifIdempotent };
}

/** For a route's `request_headers_to_add`, where it takes the place of `REPEAT_IDEMPOTENT`. */
export function idempotentCauses({ retry, timeouts }: Forward): Json | undefined {
  const causes = retry && causesOf(retry, timeouts).ifIdempotent;
  return causes ? setHeader(RETRY_ON, causes, "ADD_IF_ABSENT") : undefined;
}

function askedFor(retry: Retry, timeouts: Timeouts): Json {
  const { attempts, codes, backoffMs, once } = retry;
  const { backendMs, idleMs } = timeouts;
  return {
    retry_on: causesOf(retry, timeouts).forAll,
    ...(once?.silent && idleMs && { per_try_idle_timeout: duration(idleMs) }),
    num_retries: Math.min(attempts, MAX_COUNT),
    ...(codes.length > 0 && { retriable_status_codes: codes }),
    ...(backendMs > 0 && { per_try_timeout: duration(backendMs) }),
    ...(backoffMs !== undefined && { retry_back_off: { base_interval: duration(Math.max(backoffMs, 1)) } }),
  };
}

function shorter({ requestMs, backendMs }: Timeouts): number {
  return requestMs > 0 && backendMs > 0 ? Math.min(requestMs, backendMs) : requestMs + backendMs;
}

// A retry policy treats all methods alike, but the router also reads conditions from this header, which it then
// removes. A client's own copy is gone before any filter runs.
export const RETRY_ON = "x-envoy-retry-on";

/** A regular expression. Every request with another method must pass through `SEND_ONCE`. */
export const IDEMPOTENT_METHODS = "GET|HEAD|OPTIONS|PUT|DELETE|TRACE|QUERY";

/** A filter that takes the header's place. The idempotent requests are most, so they are the ones that need no filter. */
export const SEND_ONCE = mutateRequest({ append: { header: { key: RETRY_ON, value: "connect-failure" } } });

/** For a route table's `request_headers_to_add`. It repeats a request whose connection closes before the answer. */
export const REPEAT_IDEMPOTENT = setHeader(RETRY_ON, "reset", "ADD_IF_ABSENT");
