import { type ListenerOptions, timeoutsOf } from "../profile/listener-options.ts";
import {
  allOf,
  anyOf,
  firstOf,
  headerIs,
  headerMatches,
  IS_UPGRADE,
  not,
  perRoute,
  refusal,
  when,
} from "../xds/matchers.ts";
import { type Json, typed } from "../xds/messages.ts";
import { unnamedClientRefusals } from "./client-address.ts";
import { IDEMPOTENT_METHODS, SEND_ONCE } from "./retries.ts";
import { RESTORE_UPGRADE } from "./upgrades.ts";
import { DECLARES_BODY, UPLOAD_TIMERS } from "./uploads.ts";

/** A backend could find another host than Envoy does in `a.test..`, `a.test:1:2` or `b.test:1@a.test`. */
const HOST = String.raw`(?:[\w~-]+(?:\.[\w~-]+)*|\[[\da-fA-F:.]+\])(?::\d*)?`;
/** Some backends take `post` for POST, which a rule may guard. */
const METHOD = "[A-Z_-]+";

const HAS_HOST = headerMatches(":authority", HOST);
const IS_NOT_IDEMPOTENT = not(headerMatches(":method", IDEMPOTENT_METHODS));
const IS_PLAIN_GET = allOf(headerIs(":method", { exact: "GET" }), not(anyOf(IS_UPGRADE, DECLARES_BODY)), HAS_HOST);

const REFUSALS_AND_UPGRADES = [
  when(not(allOf(HAS_HOST, headerMatches(":method", METHOD))), refusal(400)),
  // Envoy holds such a body back until the backend has switched, and the backend waits for the body.
  when(allOf(IS_UPGRADE, DECLARES_BODY), refusal(400)),
  when(allOf(IS_UPGRADE, IS_NOT_IDEMPOTENT), SEND_ONCE, RESTORE_UPGRADE),
  when(IS_UPGRADE, RESTORE_UPGRADE),
];
const UPLOADS = UPLOAD_TIMERS.flatMap(({ predicate, steps }) => [
  when(allOf(predicate, IS_NOT_IDEMPOTENT), SEND_ONCE, ...steps),
  when(predicate, ...steps),
]);

/** Sees every request, and does nothing for a plain GET. It must be first, to find the same route when it looks again. */
export const ARRIVAL_FILTER = { name: "arrival", typed_config: typed("filters.http.composite.v3.Composite") };

/** It is large, so it goes in a port's route table and not in each of its filter chains. */
export function renderArrival(options: ListenerOptions): Json {
  const uploads = timeoutsOf(options).uploadSeconds > 0 ? UPLOADS : [];
  const matcher = firstOf(...REFUSALS_AND_UPGRADES, ...uploads, when(IS_NOT_IDEMPOTENT, SEND_ONCE));
  const unusual = { predicate: not(IS_PLAIN_GET), on_match: { matcher } };
  return { [ARRIVAL_FILTER.name]: perRoute(firstOf(...unnamedClientRefusals(options), unusual)) };
}
