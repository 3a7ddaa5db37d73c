import { combineChanges } from "../model/headers.ts";
import type { Backend, Forward, HttpEntry, MessageChanges, Timeouts } from "../model/http.ts";
import type { SiteClusters } from "./clusters.ts";
import { renderHeaderChanges, renderPathChange } from "./rewrites.ts";
import { duration, type Json } from "./values.ts";

/** No cluster has this name, so its share of a rule's requests gets the route's code for a missing cluster. */
const UNRESOLVED = "unresolved";

// A pod may be gone before its address is. Nothing was sent to it, so any request is safe to repeat.
const RETRY_UNREACHABLE = { retry_on: "connect-failure", num_retries: 3 };

export function renderForward(action: Forward, { match, changes }: HttpEntry, clusters: SiteClusters): Json {
  const backends = action.backends.filter(({ weight }) => weight > 0);
  const [first] = backends;
  if (!first || backends.every(({ kind }) => kind === "unresolved")) return { direct_response: { status: 500 } };
  const isPlain = backends.length === 1 && first.kind === "upstream" && Object.keys(first.changes).length === 0;
  const route: Json = isPlain
    ? { cluster: clusters.use(first.upstream), ...renderHost(changes) }
    : renderShares(backends, changes, clusters);
  route.timeout = duration(timeoutMs(action.timeouts));
  if (action.path) Object.assign(route, renderPathChange(action.path, match.path));
  if (backends.some((backend) => backend.kind === "upstream" && backend.upstream.pods.length > 0)) {
    route.retry_policy = RETRY_UNREACHABLE;
  }
  return isPlain ? { route, ...renderHeaderChanges(changes) } : { route };
}

/** Envoy applies a route's header changes after a cluster's, so each share carries the rule's along with its own. */
function renderShares(backends: readonly Backend[], ruleChanges: MessageChanges, clusters: SiteClusters): Json {
  const shares = backends.map((backend) => {
    if (backend.kind === "unresolved") return { name: UNRESOLVED, weight: backend.weight };
    const changes = combineChanges(ruleChanges, backend.changes);
    return {
      name: clusters.use(backend.upstream),
      weight: backend.weight,
      ...renderHeaderChanges(changes),
      ...renderHost(changes),
    };
  });
  return {
    weighted_clusters: { clusters: shares },
    ...(backends.some(({ kind }) => kind === "unresolved") && {
      cluster_not_found_response_code: "INTERNAL_SERVER_ERROR",
    }),
  };
}

function renderHost({ host }: MessageChanges): Json {
  return host === undefined ? {} : { host_rewrite_literal: host };
}

/** A request reaches a backend once, so the shorter limit decides. Zero lifts Envoy's default of 15 s. */
function timeoutMs({ requestMs, backendMs }: Timeouts): number {
  return requestMs > 0 && backendMs > 0 ? Math.min(requestMs, backendMs) : requestMs + backendMs;
}
