import { sortedBy } from "../../common/collections.ts";
import type { Handling, HttpEntry } from "../../translate/model/http.ts";
import type { StreamRoute } from "../../translate/model/listeners.ts";
import type { Upstream } from "../../translate/model/upstreams.ts";
import { fallbacksOf, hasBackend, isSplit, mayHop, upstreamsOf, withShares } from "../../translate/routing/handling.ts";
import { backendAddress } from "../../translate/routing/words.ts";
import type { TopologyBackend } from "./schema.ts";

/** A backend's part in one rule. */
export type Use = TopologyBackend & { share: number };

const identity = ({ kind, name, port }: TopologyBackend): string => `${kind} ${name} ${port}`;

function backendOf(upstream: Upstream | undefined): TopologyBackend {
  if (!upstream) return { kind: "unresolved", name: "" };
  return { kind: upstream.service ? "service" : "host", ...backendAddress(upstream) };
}

function handlingUses({ action }: Handling, whole: number): Use[] {
  if (action.kind !== "forward") return [{ kind: "answer", name: String(action.status), share: whole }];
  if (!action.backends.some(({ weight }) => weight > 0)) return [{ ...backendOf(undefined), share: whole }];
  const forwarded = withShares(action.backends, whole).map(([backend, share]) => ({
    ...backendOf(backend.kind === "upstream" ? backend.upstream : undefined),
    share,
  }));
  const mirrors = hasBackend(action) ? action.mirrors : [];
  const sharing = new Set(forwarded.map(identity));
  const standIns = mayHop(action) ? fallbacksOf(upstreamsOf(action)).map(backendOf) : [];
  return [
    ...forwarded,
    ...standIns.filter((each) => !sharing.has(identity(each))).map((each) => ({ ...each, share: 0, fallback: true })),
    ...mirrors.map(({ upstream, share }) => ({ ...backendOf(upstream), share: share * whole, mirror: true })),
  ];
}

/** The model keeps no name of an unresolved backend. They are those of the written rule that it lacks, in order. */
function named(uses: Use[], written: readonly TopologyBackend[]): Use[] {
  const isServed = ({ name, port }: TopologyBackend): boolean =>
    uses.some((use) => !use.mirror && use.name === name && (port === undefined || use.port === port));
  const missing = written.filter((backend) => backend.share !== 0 && !isServed(backend));
  return uses.map((use) => {
    const meant = use.kind === "unresolved" && missing.shift();
    return meant ? { ...use, name: meant.name, port: meant.port } : use;
  });
}

/** One rule can name a backend twice. */
function summed(uses: Use[]): Use[] {
  const sums = new Map<string, Use>();
  for (const use of uses) {
    const key = `${identity(use)} ${use.mirror} ${use.fallback}`;
    sums.set(key, { ...use, share: use.share + (sums.get(key)?.share ?? 0) });
  }
  return [...sums.values()];
}

export function httpUses({ handling }: HttpEntry, written: readonly TopologyBackend[]): Use[] {
  const parts: [Handling, number][] = isSplit(handling) ? withShares(handling) : [[handling, 1]];
  return summed(
    named(
      parts.flatMap(([part, share]) => handlingUses(part, share)),
      written,
    ),
  );
}

export function streamUses({ backends }: StreamRoute, written: readonly TopologyBackend[]): Use[] {
  const uses = withShares(backends).map(([{ upstream }, share]) => ({ ...backendOf(upstream), share }));
  return summed(named(uses, written));
}

/** Each backend once, from its uses in one rule or in all of a route. */
export function distinctBackends(uses: readonly Use[]): TopologyBackend[] {
  const backends = new Map<string, TopologyBackend>();
  for (const use of uses) {
    const known = backends.get(identity(use));
    const rounded = Math.round(use.share * 10_000) / 10_000;
    const fallback = known ? known.fallback && use.fallback : use.fallback;
    const share = !use.fallback && rounded < 1 && (!known || known.share === rounded) ? rounded : undefined;
    backends.set(identity(use), { ...use, share, mirror: known ? known.mirror && use.mirror : use.mirror, fallback });
  }
  return sortedBy(backends.values(), identity);
}
