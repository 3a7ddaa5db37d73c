import { sortedBy } from "../../common/collections.ts";
import { errorPages } from "../features/error-pages.ts";
import type { ErrorPage, Handling, HttpAction, Page } from "../model/http.ts";
import type { VirtualHost } from "../model/listeners.ts";
import type { Policy } from "../model/policies.ts";
import { errorPageFor, MAX_PAGE_BYTES, unmatchedPolicy } from "../routing/pages.ts";
import { entriesOf } from "../routing/virtual-hosts.ts";
import { type ClusterNames, enabled, FILTER_CONFIG, type Json, typed } from "../xds/messages.ts";
import { CHOOSE_PAGE, SEND_PAGE } from "./page-scripts.ts";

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
    ...("page" in each ? { page: each.page.id } : { cluster: clusterOf(each.upstream) }),
  }));
  if (!answer && errors.length === 0) return route;
  const own = { ...(answer && { answer }), ...(errors.length > 0 && { errors }) };
  const filters = enabled(errors.length > 0 ? [SEND, CHOOSE] : [CHOOSE]);
  return {
    ...route,
    typed_per_filter_config: Object.assign(filters, route.typed_per_filter_config),
    ...roomFor(route, errorPagesIn(policy)),
    metadata: { filter_metadata: { [CHOOSE]: own } },
  };
}

/** Envoy would join the page's own type to that one. */
function setsType({ response_headers_to_add: added = [] }: Json): boolean {
  return (added as { header: { key: string } }[]).some(({ header }) => header.key.toLowerCase() === "content-type");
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
