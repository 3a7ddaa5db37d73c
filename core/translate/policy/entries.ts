import { combineChanges } from "../model/headers.ts";
import { type Backend, FAIL_CLOSED, type Handling, type HttpEntry, type MessageChanges } from "../model/http.ts";
import { mergePolicies, type TrafficPolicy } from "../model/policy.ts";
import type { Upstreams } from "../model/upstreams.ts";
import type { Target } from "./targets.ts";

/** A copy, since an entry can be on several listeners. `targets` are its route and then its rule. */
export function withPolicies(
  entry: HttpEntry,
  inherited: TrafficPolicy | undefined,
  targets: readonly Target[],
  upstreams: Upstreams,
): HttpEntry {
  if (!inherited && !entry.policy && !entry.defaults && targets.length === 0) return entry;
  if (targets.some(({ closed }) => closed)) return { ...entry, handling: FAIL_CLOSED, policy: undefined };
  const policy = mergePolicies([entry.defaults, inherited, ...targets.map(({ settings }) => settings), entry.policy]);
  const apply = <T extends Handling>(how: T): T => withHeaders(withHashing(how, policy, upstreams), policy);
  const { handling } = entry;
  return { ...entry, policy, handling: Array.isArray(handling) ? handling.map(apply) : apply(handling) };
}

/** A rule's own session persistence already keeps a client with its pod. */
function withHashing<T extends Handling>(handling: T, { affinity }: TrafficPolicy, upstreams: Upstreams): T {
  const { action } = handling;
  if (!affinity || affinity.kind === "none" || action.kind !== "forward" || action.session) return handling;
  const backends = action.backends.map(
    (backend): Backend =>
      backend.kind === "upstream"
        ? { ...backend, upstream: upstreams.variant(backend.upstream, { hashed: true }) }
        : backend,
  );
  return { ...handling, action: { ...action, backends } };
}

function withHeaders<T extends Handling>(handling: T, policy: TrafficPolicy): T {
  const last: MessageChanges = { request: policy.requestHeaders, response: policy.responseHeaders };
  if (!last.request && !last.response) return handling;
  const { action, changes } = handling;
  if (action.kind !== "forward" || !action.backends.some(changesHeaders)) {
    return { ...handling, changes: combineChanges(changes, last) };
  }
  // A backend's changes follow the rule's, so the policy's have to follow each backend's.
  const backends = action.backends.map(
    (backend): Backend =>
      backend.kind === "upstream" ? { ...backend, changes: combineChanges(backend.changes, last) } : backend,
  );
  return { ...handling, action: { ...action, backends } };
}

function changesHeaders(backend: Backend): boolean {
  return backend.kind === "upstream" && (backend.changes.request ?? backend.changes.response) !== undefined;
}
