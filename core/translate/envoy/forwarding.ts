import type { Backend, Forward, HttpEntry, Timeouts } from "../model/http.ts";
import { renderHeaderChanges, renderPathChange } from "./rewrites.ts";
import { duration, type Json } from "./values.ts";

/** No cluster has this name, so its share of a rule's requests gets the route's code for a missing cluster. */
const UNRESOLVED = "unresolved";

// A pod may be gone before its address is. Nothing was sent to it, so any request is safe to repeat.
const RETRY_UNREACHABLE = { retry_on: "connect-failure", num_retries: 3 };

export function renderForward(action: Forward, { match, changes }: HttpEntry): Json {
  const backends = action.backends.filter(({ weight }) => weight > 0);
  if (backends.every(({ kind }) => kind === "unresolved")) return { direct_response: { status: 500 } };
  const route = renderDestination(backends);
  route.timeout = duration(timeoutMs(action.timeouts));
  if (changes.host !== undefined) route.host_rewrite_literal = changes.host;
  if (action.path) Object.assign(route, renderPathChange(action.path, match.path));
  if (backends.some((backend) => backend.kind === "upstream" && backend.upstream.pods.length > 0)) {
    route.retry_policy = RETRY_UNREACHABLE;
  }
  return { route };
}

function renderDestination(backends: readonly Backend[]): Json {
  const [first] = backends;
  if (backends.length === 1 && first?.kind === "upstream" && Object.keys(first.changes).length === 0) {
    return { cluster: first.upstream.name };
  }
  return {
    weighted_clusters: { clusters: backends.map(renderShare) },
    ...(backends.some(({ kind }) => kind === "unresolved") && {
      cluster_not_found_response_code: "INTERNAL_SERVER_ERROR",
    }),
  };
}

function renderShare(backend: Backend): Json {
  if (backend.kind === "unresolved") return { name: UNRESOLVED, weight: backend.weight };
  const { upstream, weight, changes } = backend;
  return {
    name: upstream.name,
    weight,
    ...renderHeaderChanges(changes),
    ...(changes.host !== undefined && { host_rewrite_literal: changes.host }),
  };
}

/** A request reaches a backend once, so the shorter limit decides. Zero lifts Envoy's default of 15 s. */
function timeoutMs({ requestMs, backendMs }: Timeouts): number {
  return requestMs > 0 && backendMs > 0 ? Math.min(requestMs, backendMs) : requestMs + backendMs;
}
