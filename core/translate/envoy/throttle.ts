import { bandwidth, RATE_HEADER } from "../features/bandwidth.ts";
import type { Policy } from "../model/policies.ts";
import { anyOf, firstOf, headerMatches, IS_UPGRADE } from "../xds/matchers.ts";
import { type Json, typed } from "../xds/messages.ts";

function skipping(predicate: Json): Json {
  const action = { name: "skip", typed_config: typed("filters.common.matcher.action.v3.SkipFilter") };
  return firstOf({ predicate, on_match: { action } });
}

/** It must have seen the request before the response tells whether it is needed, which no step of a phase can. */
export const THROTTLE_FILTER = {
  name: "throttle",
  typed_config: typed("common.matching.v3.ExtensionWithMatcher", {
    extension_config: {
      name: "throttle",
      typed_config: typed("filters.http.fault.v3.HTTPFault", {
        response_rate_limit: { header_limit: {}, percentage: { numerator: 100 } },
      }),
    },
  }),
};

/** Matches the decimal numbers up to `most`. */
function upTo(most: number): string {
  const digits = String(most);
  const smaller = [...digits].flatMap((digit, at) =>
    digit === "0" ? [] : `${digits.slice(0, at)}[0-${Number(digit) - 1}]\\d{${digits.length - at - 1}}`,
  );
  return [digits, ...smaller, `\\d{0,${digits.length - 1}}`].join("|");
}

/** The rendered route, with its responses slowed if the policy asks. */
export function throttled(route: Json, policy: Policy | undefined): Json {
  const limit = route.route ? bandwidth.in(policy) : undefined;
  if (!limit) return route;
  const isShort = limit.freeBytes && headerMatches("content-length", upTo(limit.freeBytes), "Response");
  const xds_matcher = skipping(isShort ? anyOf(IS_UPGRADE, isShort) : IS_UPGRADE);
  const config = typed("common.matching.v3.ExtensionWithMatcherPerRoute", { xds_matcher });
  return {
    ...route,
    request_headers_to_remove: [route.request_headers_to_remove ?? [], RATE_HEADER].flat(),
    typed_per_filter_config: Object.assign({}, route.typed_per_filter_config, { [THROTTLE_FILTER.name]: config }),
  };
}
