import { dashedName } from "../../common/header-names.ts";
import { type Problem, unsupported } from "../../common/problem.ts";
import type { Handling } from "../model/http.ts";
import { combineChanges } from "../routing/handling.ts";
import { checkHeaderName } from "../values/headers.ts";

const RESERVED =
  /^(?:host|authorization|cookie|connection|content-length|expect|keep-alive|te|transfer-encoding|upgrade|x-forwarded-(?:for|proto)|x-(?:envoy|wakegate)-.*)$/;

/** The name, in lower case, of a header that tells the backend who the client is. */
export function identityHeader(name: string | undefined): string | undefined | Problem {
  if (name === undefined) return undefined;
  const isReserved = RESERVED.test(dashedName(name.toLowerCase()));
  return checkHeaderName(name) ?? (isReserved ? unsupported(`${name} has another use.`) : name.toLowerCase());
}

/**
 * The headers go only as the request leaves, so that later checks and limits can still read them, and before the route's
 * own changes, which may give the backend another credential.
 */
export function hidingHeaders({ action, changes }: Handling, remove: readonly string[]): Partial<Handling> {
  if (action.kind !== "forward" || remove.length === 0) return {};
  return { changes: combineChanges({ request: { set: [], add: [], remove } }, changes) };
}
