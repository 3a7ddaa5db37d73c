import type { Forward, Handling } from "./http.ts";
import type { Upstream } from "./upstreams.ts";

/** Sends every request to one upstream, under the given Host or else the client's. */
export function forwardTo(
  upstream: Upstream,
  host: string | undefined,
  options?: Pick<Forward, "timeouts" | "retry">,
): Handling {
  const action: Forward = {
    kind: "forward",
    backends: [{ kind: "upstream", weight: 1, upstream, changes: {} }],
    timeouts: { requestMs: 0, backendMs: 0 },
    mirrors: [],
    unresolvedStatus: 500,
    ...options,
  };
  return { action, changes: host === undefined ? {} : { host }, guards: [] };
}
