import { joined } from "../../common/phrases.ts";
import type { AddressGuard, Cidr } from "../model/guards.ts";
import type { Judgement } from "../model/messages.ts";
import { judgeRanges, rangeOfOne } from "../values/ranges.ts";
import { not } from "../xds/matchers.ts";
import { type Json, typed } from "../xds/messages.ts";
import type { GuardKind } from "./guard.ts";

export const addressGuard = {
  filters: (guard) => [addressFilter(guard)],
  describe: ({ allow, deny }) => joined([allow && `allow ${rangesText(allow)}`, deny && `deny ${rangesText(deny)}`]),
  judge(guard, { client }): Judgement {
    const note = `the client's address is ${client ?? "not given"}`;
    const only = client ? [rangeOfOne(client)] : undefined;
    const { admitted } = judgeRanges([guard, { kind: "addresses", allow: only }]);
    if (admitted.length === 0) return { verdict: "refuses", status: 403, note };
    return { verdict: client ? "passes" : "unknown", note };
  },
} satisfies GuardKind<AddressGuard>;

export function rangesText(ranges: readonly Cidr[]): string {
  const texts = ranges.map(({ address, length }) => `${address}/${length}`);
  return texts.sort().join(",") || "nobody";
}

export function addressFilter(guard: AddressGuard): Json {
  return typed("filters.http.rbac.v3.RBAC", { rules: rulesOf(guard) });
}

/** Refuses nobody. A script after it learns the verdict from `is_listed(request)`. */
export function listedNote(guard: AddressGuard): Json {
  return typed("filters.http.rbac.v3.RBAC", { shadow_rules: rulesOf(guard), shadow_rules_stat_prefix: "any_of_" });
}

export const IS_LISTED_LUA = `
local function is_listed(request)
  local noted = request:streamInfo():dynamicMetadata():get("envoy.filters.http.rbac")
  return noted ~= nil and noted.any_of_shadow_engine_result == "allowed"
end`;

function rulesOf({ allow, deny = [] }: AddressGuard): Json {
  const ids = [allow ? anyOf(allow) : { any: true }, ...(deny.length > 0 ? [{ not_id: anyOf(deny) }] : [])];
  const policy = { permissions: [{ any: true }], principals: [{ and_ids: { ids } }] };
  return { action: "ALLOW", policies: allow?.length === 0 ? {} : { addresses: policy } };
}

/** Where `addressNote` puts its verdict, in the dynamic metadata. */
export const LISTED = { filter: "envoy.filters.http.rbac", key: "listed_shadow_engine_result", no: "denied" };

/** A filter that notes whether the client is in one of the ranges, and refuses nobody. */
export function addressNote(ranges: readonly Cidr[]): Json {
  const listed = { permissions: [{ any: true }], principals: [anyOf(ranges)] };
  return typed("filters.http.rbac.v3.RBAC", {
    shadow_rules: { action: "ALLOW", policies: { listed } },
    shadow_rules_stat_prefix: "listed_",
  });
}

/**
 * Narrows a filter chain to the clients that pass, and closes the others' connections. Envoy's RBAC filter would not
 * do: it waits for the client's first byte, and by then a backend that speaks first has been heard.
 */
export function guardedChains(chain: Json, guards: readonly AddressGuard[]): Json[] {
  return guards.length === 0 ? [chain] : chainsBySource(guards, chain, { filters: [] });
}

/** `chain` for the peers that pass the guards, and `otherwise` for the rest of what it matches. */
export function chainsBySource(guards: readonly AddressGuard[], chain: Json, otherwise: Json): Json[] {
  const { admitted, refused } = judgeRanges(guards);
  const from = (ranges: readonly Cidr[], fields: Json): Json[] => {
    const match = { ...(chain.filter_chain_match as Json | undefined), source_prefix_ranges: ranges.map(range) };
    return ranges.length > 0 ? [{ ...fields, filter_chain_match: match }] : [];
  };
  return [...from(admitted, chain), ...from(refused, otherwise)];
}

/** What a datagram must meet, for a guard that lets anybody in. */
export function sourcePredicates({ allow, deny }: AddressGuard): Json[] {
  return [...(allow ? [isFrom(allow)] : []), ...(deny?.length ? [not(isFrom(deny))] : [])];
}

function isFrom(ranges: readonly Cidr[]): Json {
  const matcher = typed("matching.input_matchers.ip.v3.Ip", {
    stat_prefix: "addresses",
    cidr_ranges: ranges.map(range),
  });
  return {
    single_predicate: {
      input: { name: "source", typed_config: typed("matching.common_inputs.network.v3.SourceIPInput") },
      custom_match: { name: "ranges", typed_config: matcher },
    },
  };
}

/** `remote_ip` is the address after the PROXY protocol and the trusted hops, and owes nothing else to a header. */
function anyOf(ranges: readonly Cidr[]): Json {
  return { or_ids: { ids: ranges.map((each) => ({ remote_ip: range(each) })) } };
}

export function range({ address, length }: Cidr): Json {
  return { address_prefix: address, prefix_len: length };
}
