import { type Json, typed } from "../xds/messages.ts";

// What the scripts that choose a pod have in common. Envoy draws a route's backend before any filter runs.

const CHOSEN = "wakegate.backend";

/** Goes before a script that calls `chosen`, on a route with these many backends. */
export function noteBackend(count: number): Json[] {
  if (count < 2) return [];
  const format_string = { text_format_source: { inline_string: "%UPSTREAM_CLUSTER_RAW%" } };
  const on_request_headers = [{ object_key: CHOSEN, factory_key: "envoy.string", format_string }];
  return [typed("filters.http.set_filter_state.v3.Config", { on_request_headers })];
}

/** Defines `chosen(handle)`: of the context's `backends`, the one whose `cluster` gets the request, if any. */
export const CHOICE_LUA = `
-- Every interpreter would otherwise draw the same numbers.
math.randomseed(os.time() + tonumber(tostring({}):match("0x%x+")))
local function chosen(handle)
  local backends, cluster = handle:filterContext():get("backends"), handle:streamInfo():filterState():get("${CHOSEN}")
  for _, backend in ipairs(backends) do
    if not cluster or backend.cluster == cluster then return backend end
  end
end
local function hash_by(request, name, key) request:streamInfo():filterState():set(name, "envoy.hashable_string", key) end`;

/** An entry of a route's `hash_policy`, for what a script has given to `hash_by`. */
export const hashOfNoted = (key: string): Json => ({ filter_state: { key } });
