import type { Handling, HttpEntry } from "../../translate/model/http.ts";
import type { StreamRoute } from "../../translate/model/streams.ts";
import type { Upstream } from "../../translate/model/upstreams.ts";
import { sortedBy } from "../../translate/ordering.ts";
import type { TopologyBackend } from "./schema.ts";

/** A backend's part in one rule. */
export type Use = TopologyBackend & { share: number };

const identity = ({ kind, name, port }: TopologyBackend): string => `${kind} ${name} ${port}`;

function backendOf(upstream: Upstream | undefined): TopologyBackend {
  if (!upstream) return { kind: "unresolved", name: "" };
  const { service, host, name } = upstream;
  if (!service) return { kind: "host", name: host?.address ?? name, port: host?.port };
  return { kind: "service", name: service, port: Number.parseInt(name.slice(service.length + 1), 10) || undefined };
}

function withShares<T extends { weight: number }>(parts: readonly T[], whole = 1): [T, number][] {
  const total = parts.reduce((sum, { weight }) => sum + weight, 0);
  return parts.filter(({ weight }) => weight > 0).map((part) => [part, (whole * part.weight) / total]);
}

function handlingUses({ action }: Handling, whole: number): Use[] {
  if (action.kind !== "forward") return [{ kind: "answer", name: String(action.status), share: whole }];
  const forwarded = withShares(action.backends, whole).map(([backend, share]) => ({
    ...backendOf(backend.kind === "upstream" ? backend.upstream : undefined),
    share,
  }));
  return [
    ...(forwarded.length > 0 ? forwarded : [{ ...backendOf(undefined), share: whole }]),
    ...action.mirrors.map(({ upstream, share }) => ({ ...backendOf(upstream), share: share * whole, mirror: true })),
  ];
}

/** One rule can name a backend twice. */
function summed(uses: Use[]): Use[] {
  const sums = new Map<string, Use>();
  for (const use of uses) {
    const key = `${identity(use)} ${use.mirror}`;
    sums.set(key, { ...use, share: use.share + (sums.get(key)?.share ?? 0) });
  }
  return [...sums.values()];
}

export function httpUses(handling: HttpEntry["handling"]): Use[] {
  const parts: [Handling, number][] = Array.isArray(handling) ? withShares(handling) : [[handling, 1]];
  return summed(parts.flatMap(([part, share]) => handlingUses(part, share)));
}

export function streamUses({ backends }: StreamRoute): Use[] {
  return summed(withShares(backends).map(([{ upstream }, share]) => ({ ...backendOf(upstream), share })));
}

/** Each backend of a route once, from its uses in all the rules. */
export function distinctBackends(uses: readonly Use[]): TopologyBackend[] {
  const backends = new Map<string, TopologyBackend>();
  for (const use of uses) {
    const known = backends.get(identity(use));
    const rounded = Math.round(use.share * 10_000) / 10_000;
    const share = rounded < 1 && (!known || known.share === rounded) ? rounded : undefined;
    backends.set(identity(use), { ...use, share, mirror: known ? known.mirror && use.mirror : use.mirror });
  }
  return sortedBy(backends.values(), identity);
}
