import { digest } from "../../common/digest.ts";
import { withoutSecretFields } from "../../common/secret-fields.ts";
import { SHARED_BY } from "../features/rate-counters.ts";
import { perRoute } from "../xds/matchers.ts";
import { enabled, FILTER_CONFIG, type Json, typed } from "../xds/messages.ts";

// A wide policy would give each of its routes a copy of the same filters, with its own keys to load and fetch. So the
// route table holds one of each, and a route only names its choice. Defaults at the table would not do: a request that
// is matched again keeps the filters of its first route, and would meet a default that its last route has turned off.

/** Notes the choices. It comes after all filters that match a request again, and before those that can be shared. */
export const CHOICES_FILTER = {
  name: "choices",
  typed_config: typed("filters.http.set_filter_state.v3.Config"),
};

/** About how many bytes it takes to choose a shared filter for a route, and to turn it off for a host. */
const BYTES = { route: 300, host: 100 };
/** It counts for the routes that hold it, and each route has limits of its own unless they are `SHARED_BY` several. */
const HAS_STATE = "local_ratelimit.v3.LocalRateLimit";
const OFF = { ...FILTER_CONFIG, disabled: true };

/** One route's configuration of a filter. */
interface Use {
  route: Json;
  matcher: Json;
}

const filtersOf = (holder: Json): Record<string, Json | undefined> => Object(holder.typed_per_filter_config);
const routesOf = (host: Json): Json[] => host.routes as Json[];
const stateKey = (name: string): string => `wakegate.choice.${name}`;

/** Moves what routes repeat of the named composite filters into `shared`, for the table's own configuration. */
export function shareFilters(hosts: readonly Json[], names: readonly string[]): { hosts: Json[]; shared: Json } {
  const configured = hosts.flatMap(routesOf).filter((route) => route.typed_per_filter_config);
  const shared: Json = {};
  const choices = new Map<Json, Record<string, string>>();
  for (const name of names) {
    const map: Json = {};
    for (const [id, uses] of withIds(worthSharing(name, configured, hosts))) {
      map[id] = { matcher: uses[0]?.matcher };
      for (const { route } of uses) choices.set(route, { ...choices.get(route), [name]: id });
    }
    if (Object.keys(map).length > 0) shared[name] = byChoice(name, map);
  }
  if (choices.size === 0) return { hosts: [...hosts], shared };

  // The table's configuration turns a filter on for every request, unless something narrower turns it off.
  const sharedNames = Object.keys(shared);
  const off = Object.fromEntries(sharedNames.map((name) => [name, OFF]));
  const rewritten = hosts.map((host) => ({
    ...host,
    routes: routesOf(host).map((route) => withChoices(route, choices.get(route), sharedNames)),
    typed_per_filter_config: { ...off, ...filtersOf(host) },
  }));
  return { hosts: rewritten, shared };
}

/** An id is shown, so it must not confirm a guess at a secret. Groups that differ only in those are numbered. */
function withIds(groups: readonly Use[][]): [string, Use[]][] {
  const alike = Map.groupBy(groups, ([first]) => digest(JSON.stringify(first?.matcher, withoutSecretFields)));
  return [...alike].flatMap(([id, each]) => each.map((uses, index): [string, Use[]] => [`${id}-${index + 1}`, uses]));
}

/** The uses of a filter, in groups with equal configuration. */
function worthSharing(name: string, routes: readonly Json[], hosts: readonly Json[]): Use[][] {
  // A host's own configuration would hide the table's.
  if (hosts.some((host) => filtersOf(host)[name]?.matcher)) return [];
  const uses = routes.flatMap((route): Use[] => {
    const matcher = filtersOf(route)[name]?.matcher as Json | undefined;
    return matcher ? [{ route, matcher }] : [];
  });
  const saving = ([text, { length }]: [string, Use[]]): number => (length - 1) * text.length - length * BYTES.route;
  const repeated = [...Map.groupBy(uses, ({ matcher }) => JSON.stringify(matcher))].filter(
    ([, { length }]) => length > 1,
  );
  const needed = repeated.filter(
    ([text]) => text.includes(HAS_STATE) && text.includes(`"descriptor_key":"${SHARED_BY}"`),
  );
  const groups = repeated.filter((group) => saving(group) > 0 && !group[0].includes(HAS_STATE));
  const saved = groups.reduce((sum, group) => sum + saving(group), 0);
  return needed.length > 0 || saved > hosts.length * BYTES.host ? [...needed, ...groups].map(([, alike]) => alike) : [];
}

/** A request whose route made no choice meets nothing. */
function byChoice(name: string, map: Json): Json {
  const typed_config = typed("matching.common_inputs.network.v3.FilterStateInput", { key: stateKey(name) });
  return perRoute({ matcher_tree: { input: { name: "choice", typed_config }, exact_match_map: { map } } });
}

function withChoices(route: Json, chosen: Record<string, string> | undefined, shared: readonly string[]): Json {
  const own = filtersOf(route);
  if (!chosen) {
    // The route for odd spellings turns on the filters of all that it may hand a request to.
    const handsOver = shared.some((name) => own[name]?.config);
    return handsOver ? { ...route, typed_per_filter_config: { ...own, ...enabled([CHOICES_FILTER.name]) } } : route;
  }
  const on_request_headers = Object.entries(chosen).map(([name, id]) => ({
    object_key: stateKey(name),
    factory_key: "envoy.string",
    format_string: { text_format_source: { inline_string: id } },
  }));
  const noted = { [CHOICES_FILTER.name]: { ...CHOICES_FILTER.typed_config, on_request_headers } };
  return { ...route, typed_per_filter_config: { ...own, ...enabled(Object.keys(chosen)), ...noted } };
}
