import type { Forward, Handling, HttpAction, HttpEntry, HttpMatch, Share } from "../model/http.ts";
import type { Header, HeaderChanges, MessageChanges } from "../model/messages.ts";
import type { Upstream } from "../model/upstreams.ts";
import { asEdits } from "./header-edits.ts";

export const EVERY_REQUEST: HttpMatch = { path: { kind: "prefix", value: "/" }, headers: [], query: [] };

export const FAIL_CLOSED: Handling = { action: { kind: "respond", status: 500 }, changes: {}, guards: [] };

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

export function hasBackend(action: HttpAction): boolean {
  return action.kind === "forward" && action.backends.some(({ kind, weight }) => kind === "upstream" && weight > 0);
}

/** Whether a backend or a direct response serves it. Envoy's CORS filter passes over any other route. */
export function hasContent(action: HttpAction): boolean {
  return hasBackend(action) || (action.kind === "respond" && action.direct !== undefined);
}

export function redirects({ action }: Handling): boolean {
  return action.kind === "redirect" || (action.kind === "respond" && action.location !== undefined);
}

/** The parts that have a weight, each with its share of `whole`. Weights of 1 and 1 equal weights of 50 and 50. */
export function withShares<T extends { weight: number }>(parts: readonly T[], whole = 1): [part: T, share: number][] {
  const total = parts.reduce((sum, { weight }) => sum + weight, 0);
  return parts.filter(({ weight }) => weight > 0).map((part) => [part, (whole * part.weight) / total]);
}

/** The changes that have the effect of `first` followed by `second`. */
export function combineChanges(first: MessageChanges, second: MessageChanges): MessageChanges {
  return {
    request: combineHeaders(first.request, second.request),
    response: combineHeaders(first.response, second.response),
    host: second.host ?? first.host,
  };
}

export function combineHeaders(
  first: HeaderChanges | undefined,
  second: HeaderChanges | undefined,
): HeaderChanges | undefined {
  if (!first || !second) return first ?? second;
  if (second.edits) return { ...second, edits: [...asEdits(first), ...second.edits] };
  const replaced = new Set([...second.remove, ...second.set.map(({ name }) => name)].map((name) => name.toLowerCase()));
  const survives = ({ name }: Header): boolean => !replaced.has(name.toLowerCase());
  return {
    ...(first.edits && { edits: first.edits }),
    set: [...first.set.filter(survives), ...second.set],
    add: [...first.add.filter(survives), ...second.add],
    remove: [...first.remove, ...second.remove],
  };
}

export function isSplit(handling: HttpEntry["handling"]): handling is readonly Share[] {
  return Array.isArray(handling);
}

/** The entry with `change` made to its handling, or to each of its shares. */
export function mapHandling(entry: HttpEntry, change: <T extends Handling>(handling: T) => T): HttpEntry {
  const { handling } = entry;
  return { ...entry, handling: isSplit(handling) ? handling.map(change) : change(handling) };
}

/** The backends that get a share of the requests. */
export function upstreamsOf({ backends }: Forward): Upstream[] {
  return backends.flatMap((backend) => (backend.kind === "upstream" && backend.weight > 0 ? backend.upstream : []));
}

/** The other upstreams that can get these ones' requests. */
export function fallbacksOf(upstreams: readonly Upstream[]): Upstream[] {
  return upstreams.flatMap(
    ({ clusterSettings }) => clusterSettings?.failover?.members ?? clusterSettings?.fallback?.upstream ?? [],
  );
}

/** Whether any of its requests can go to another cluster. */
export function mayHop(forward: Forward): boolean {
  return upstreamsOf(forward).some(({ clusterSettings }) => clusterSettings?.failover);
}

const DEFAULT_RETRIES = 3;

/** How often a request is repeated, if its rule does not say. */
export function defaultRetries({ backends }: Forward): number {
  return backends.find((backend) => backend.kind === "upstream")?.upstream.retries ?? DEFAULT_RETRIES;
}
