import { memoize } from "../../common/collections.ts";
import { digest } from "../../common/digest.ts";
import type { EnvoyResource } from "../../delivery/envoy-config.ts";
import { addressFilter } from "../guards/addresses.ts";
import type { AddressGuard, Cidr, Guard } from "../model/guards.ts";
import type { HttpListener, VirtualHost } from "../model/listeners.ts";
import { isOpen } from "../routing/guards.ts";
import { typed } from "../xds/messages.ts";

// A Gateway's address list would be copied into each of its hosts. So the route table holds it, and Envoy runs it before
// a host's own guards. A host that it is not for replaces it by name, so one that says nothing is guarded.

/** About how many bytes a range takes, and how many it takes a host to do without a list. */
const BYTES = { range: 60, exemption: 300 };
const NOTHING = typed("filters.http.set_filter_state.v3.Config");

const digestOf = memoize((ranges: readonly Cidr[]) => digest(JSON.stringify(ranges), 32));
const nameOf = ({ allow, deny }: AddressGuard): string =>
  `list-${allow ? digestOf(allow) : ""}-${deny ? digestOf(deny) : ""}`;

/** Those that come before any other guard, so that to run them first changes no answer. */
function leadingLists({ guards }: HttpListener): AddressGuard[] {
  const others = guards.findIndex(({ kind }) => kind !== "addresses");
  return guards.every(isOpen)
    ? guards.slice(0, others < 0 ? undefined : others).filter((guard) => guard.kind === "addresses")
    : [];
}

export interface SharedLists {
  /** For the table's chain of listener guards. */
  steps: EnvoyResource[];
  /** What is left of a listener's guards for its hosts' own chain, and what else that must hold. */
  of(listener: HttpListener): { own: readonly Guard[]; exemptions: EnvoyResource[] };
}

export function shareLists(hosts: readonly VirtualHost[]): SharedLists {
  const listsOf = memoize(
    (listener: HttpListener) => new Map(leadingLists(listener).map((list) => [nameOf(list), list])),
  );
  const uses = Map.groupBy(
    hosts.flatMap(({ listener }) => [...listsOf(listener)]),
    ([name]) => name,
  );
  const steps = [...uses].flatMap(([name, all]) => {
    const list = all[0]?.[1];
    const ranges = (list?.allow?.length ?? 0) + (list?.deny?.length ?? 0);
    const isWorth = (all.length - 1) * ranges * BYTES.range > (hosts.length - all.length) * BYTES.exemption;
    return list && isWorth ? [{ name, typed_config: addressFilter(list) }] : [];
  });
  const of = memoize((listener: HttpListener) => {
    const lists = listsOf(listener);
    const shared = new Set<Guard | undefined>(steps.map(({ name }) => lists.get(name)));
    return {
      own: listener.guards.filter((guard) => !shared.has(guard)),
      exemptions: steps.flatMap(({ name }) => (lists.has(name) ? [] : { name, typed_config: NOTHING })),
    };
  });
  return { steps, of };
}
