import { sortedBy } from "../../common/collections.ts";
import { errorPages } from "../features/error-pages.ts";
import type { ErrorPage, Handling, HttpAction, Page } from "../model/http.ts";
import type { VirtualHost } from "../model/listeners.ts";
import type { Policy } from "../model/policies.ts";
import { errorPageFor, MAX_PAGE_BYTES, unmatchedPolicy } from "../routing/pages.ts";
import { entriesOf } from "../routing/virtual-hosts.ts";
import { setHeader } from "../xds/headers.ts";
import { type ClusterNames, enabled, FILTER_CONFIG, type Json, typed } from "../xds/messages.ts";
import { enforcedIn } from "./own-answers.ts";
import { CAUSE_HEADER, CHOOSE_PAGE, SEND_PAGE } from "./page-scripts.ts";

// A Gateway's policy can give one large page to a thousand routes. So the route table holds each page once, and a route
// names its own in metadata. These are filters of their own, because a composite one misses earlier filters' refusals.

const CHOOSE = "choose-page";
const SEND = "send-page";

/** They go after every guard. A response meets them from last to first. */
export const PAGE_FILTERS = [SEND, CHOOSE].map((name) => ({
  name,
  typed_config: typed("filters.http.lua.v3.Lua", { clear_route_cache: false }),
}));

/** For each virtual host of a table that has pages, since the table's configuration turns the filters on. */
export const PAGES_OFF: Json = {
  [SEND]: { ...FILTER_CONFIG, disabled: true },
  [CHOOSE]: { ...FILTER_CONFIG, disabled: true },
};

const errorPagesIn = (policy: Policy | undefined): readonly ErrorPage[] => errorPages.in(policy) ?? [];

export const hasErrorPages = (policy: Policy | undefined): boolean => errorPagesIn(policy).length > 0;

/** Entries of a route table's `typed_per_filter_config`, if any of its routes needs them. */
export function renderPages(hosts: readonly VirtualHost[]): Json | undefined {
  const entries = hosts.flatMap(entriesOf);
  const policies = [...hosts.map(({ listener }) => unmatchedPolicy(listener)), ...entries.map(({ policy }) => policy)];
  const forErrors = [...new Set(policies.flatMap(errorPagesIn))];
  const direct = entries.flatMap(({ handling }) => [handling].flat().flatMap(directOf));
  if (forErrors.length + direct.length === 0) return undefined;
  const pages = [...forErrors, ...direct].flatMap((each): Page | never[] => ("page" in each && each.page) || []);
  const byId = sortedBy(pages, ({ id }) => id).map(({ id, contentType, body }) => [id, { type: contentType, body }]);
  return { [SEND]: script(SEND_PAGE, {}), [CHOOSE]: script(CHOOSE_PAGE, Object.fromEntries(byId)) };
}

function directOf({ action }: Handling): { page?: Page }[] {
  return action.kind === "respond" && action.direct ? [action.direct] : [];
}

function script(source: string, context: Json): Json {
  const source_code = { inline_string: source.trim() };
  return typed("filters.http.lua.v3.LuaPerRoute", { source_code, filter_context: context });
}

/** The route with its direct response and its error pages. */
export function withPages(
  route: Json,
  action: HttpAction | undefined,
  policy: Policy | undefined,
  clusterOf: ClusterNames,
): Json {
  const answer = action?.kind === "respond" &&
    action.direct && {
      status: String(action.status),
      page: action.direct.page?.id,
      ...(setsType(route) && { typed: true }),
    };
  const errors = errorPagesIn(policy).map((each) => ({
    ranges: each.ranges,
    ...("page" in each
      ? { page: each.page.id }
      : { cluster: clusterOf(each.upstream), ...(each.told && { told: each.told }) }),
    ...(each.ownOnly && { own_only: true }),
  }));
  if (!answer && errors.length === 0) return route;
  const isMarked = action?.kind === "forward" && route.route && errors.some(({ own_only }) => own_only);
  const own = {
    ...(answer && { answer }),
    ...(errors.length > 0 && { errors }),
    ...(errorPagesIn(policy).some(isNewResponse) && { decided: decidedHeaders(route, policy) }),
  };
  const filters = enabled(errors.length > 0 ? [SEND, CHOOSE] : [CHOOSE]);
  return {
    ...route,
    typed_per_filter_config: Object.assign(filters, route.typed_per_filter_config),
    ...roomFor(route, errorPagesIn(policy)),
    ...(isMarked ? { response_headers_to_add: [...addedTo(route), MARK_CAUSE] } : {}),
    metadata: { filter_metadata: { [CHOOSE]: own } },
  };
}

const MARK_CAUSE = setHeader(CAUSE_HEADER, "%RESPONSE_CODE_DETAILS%");

const isNewResponse = (each: ErrorPage): boolean => "told" in each;

function addedTo({ response_headers_to_add: added = [] }: Json): { header: { key: string } }[] {
  return added as { header: { key: string } }[];
}

/** The response headers that the rule or its class changes. An error's service has no say in them. */
function decidedHeaders(route: Json, policy: Policy | undefined): string[] {
  const { weighted_clusters: shares } = (route.route ?? {}) as { weighted_clusters?: { clusters: Json[] } };
  const ofRule = [route, ...(shares?.clusters ?? [])].flatMap((each) => [
    ...addedTo(each).map(({ header }) => header.key),
    ...((each.response_headers_to_remove ?? []) as string[]),
  ]);
  const { set = [], add = [], remove = [] } = enforcedIn(policy) ?? {};
  const names = [...ofRule, ...[...set, ...add].map(({ name }) => name), ...remove];
  return [...new Set(["alt-svc", ...names.map((name) => name.toLowerCase())])];
}

/** Envoy would join the page's own type to that one. */
function setsType(route: Json): boolean {
  return addedTo(route).some(({ header }) => header.key.toLowerCase() === "content-type");
}

/** The page for an error without a body is written into the stream's buffer, which must not overflow. */
function roomFor(route: Json, pages: readonly ErrorPage[]): Json | undefined {
  const { status } = (route.direct_response ?? {}) as { status?: number };
  // Envoy gives such a route no larger buffer, so its answer gets a body.
  if (status) return errorPageFor(status, pages) && { direct_response: { status, body: { inline_string: " " } } };
  if (pages.length === 0) return undefined;
  // This one limit holds for responses too.
  return { request_body_buffer_limit: Math.max(Number(route.request_body_buffer_limit ?? 0), 2 * MAX_PAGE_BYTES) };
}
