import { type Json, typed } from "./messages.ts";

// A composite filter creates other filters only for the requests that its matcher chooses.

/** A matcher's action, which runs the filters in order. */
function execute(steps: readonly Json[]): Json {
  const filters = steps.map((typed_config, index) => ({ name: `step-${index + 1}`, typed_config }));
  const run = filters.length === 1 ? { typed_config: filters[0] } : { filter_chain: { typed_config: filters } };
  return { action: { name: "run", typed_config: typed("filters.http.composite.v3.ExecuteFilterAction", run) } };
}

/** A composite filter's entry in a `typed_per_filter_config`. */
export function perRoute(matcher: Json): Json {
  return typed("filters.http.composite.v3.CompositePerRoute", { matcher });
}

/** A matcher that chooses every request. */
export function always(steps: readonly Json[]): Json {
  return { on_no_match: execute(steps) };
}

/** A matcher that runs the first of its entries that matches. */
export function firstOf(...matchers: Json[]): Json {
  return { matcher_list: { matchers } };
}

export function when(predicate: Json, ...steps: Json[]): Json {
  return { predicate, on_match: execute(steps) };
}

/** A predicate on a request header. An absent header does not meet it. */
export function headerIs(name: string, value_match: Json, side: "Request" | "Response" = "Request"): Json {
  const typed_config = {
    "@type": `type.googleapis.com/envoy.type.matcher.v3.Http${side}HeaderMatchInput`,
    header_name: name,
  };
  return { single_predicate: { input: { name, typed_config }, value_match } };
}

export function headerMatches(name: string, regex: string, side?: "Response"): Json {
  return headerIs(name, { safe_regex: { google_re2: {}, regex } }, side);
}

export const not = (predicate: Json): Json => ({ not_matcher: predicate });
export const allOf = (...predicate: Json[]): Json => ({ and_matcher: { predicate } });
export const anyOf = (...predicate: Json[]): Json => ({ or_matcher: { predicate } });

/** A filter that answers every request with the status. */
export function refusal(status: number): Json {
  return typed("filters.http.fault.v3.HTTPFault", { abort: { http_status: status, percentage: { numerator: 100 } } });
}

export const IS_UPGRADE = headerMatches("upgrade", ".+");
