import type { AddressGuard, Cidr } from "../model/addresses.ts";
import { type Json, typed } from "./values.ts";

export function addressStep({ allow, deny = [] }: AddressGuard): Json {
  const ids = [allow ? anyOf(allow) : { any: true }, ...(deny.length > 0 ? [{ not_id: anyOf(deny) }] : [])];
  const policy = { permissions: [{ any: true }], principals: [{ and_ids: { ids } }] };
  return typed("filters.http.rbac.v3.RBAC", {
    rules: { action: "ALLOW", policies: allow?.length === 0 ? {} : { addresses: policy } },
  });
}

/** `remote_ip` is the address after the PROXY protocol and the trusted hops, and owes nothing else to a header. */
function anyOf(ranges: readonly Cidr[]): Json {
  const ids = ranges.map(({ address, length }) => ({ remote_ip: { address_prefix: address, prefix_len: length } }));
  return { or_ids: { ids } };
}
