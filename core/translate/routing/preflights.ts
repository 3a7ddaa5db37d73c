import type { HttpEntry, ValueMatch } from "../model/http.ts";

const IS_PREFLIGHT: ValueMatch[] = [
  { name: "origin", kind: "regex", value: ".+" },
  { name: "access-control-request-method", kind: "exact", value: "POST" },
];
const IS_FOR_GRPC_WEB: ValueMatch = {
  name: "access-control-request-headers",
  kind: "regex",
  value: "(?i).*x-grpc-web.*",
};

/** A preflight has none of the headers that a gRPC rule asks for, so a rule with CORS gets a twin that takes it. */
export function preflightTwins(entry: HttpEntry): HttpEntry[] {
  const { match, handling, seniority } = entry;
  if (!match.rpc || ![handling].flat().some(({ cors }) => cors)) return [];
  // A rule for every service would take the preflights of the host's HTTPRoutes too.
  const headers = match.rpc.service ? IS_PREFLIGHT : [...IS_PREFLIGHT, IS_FOR_GRPC_WEB];
  return [{ ...entry, seniority: `~${seniority}`, match: { ...match, method: "OPTIONS", headers } }];
}
