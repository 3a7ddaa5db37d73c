import type { HttpEntry } from "../model/http.ts";
import { ANSWERS, MAX_READINGS, type PathSensitivity, rewritesPath, UNGUARDED } from "../routing/spellings.ts";
import { always, perRoute } from "../xds/matchers.ts";
import { enabled, type Json, scriptStep, typed } from "../xds/messages.ts";
import { PATH_STATE as STATE } from "../xds/variables.ts";

// Envoy either matches a path as it was sent or changes it for the backend too. So a path with an odd spelling first
// gets a route that turns on the filters below. They match it again in its plain form, and put it back at the end.

/** No listener or route can have this host. */
const READINGS_HOST_NAME = "_readings";
const LUA = "envoy.filters.http.lua";

/**
 * A request that it leaves alone stays on the route that refuses it. Slashes at the start stay merged, because a URL
 * parser takes the `x` of `//x/admin` for a host.
 */
const MERGE = `
function envoy_on_request(request)
  local store, headers = request:streamInfo():dynamicMetadata(), request:headers()
  local path, query = headers:get(":path"):match("^([^?]*)(.*)")
  local plain = path:lower():gsub("%%25(%x%x)", "%%%1"):gsub("%%0[9ad]", ""):gsub("%%2e", ".")
  plain = plain:gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("%%3[bf]", ";"):gsub("%%23", ";")
  if (plain .. "/"):find("/%.%.[/;]") then return end
  store:set("${STATE}", "sent", (path:gsub("^/+", "/")))
  headers:replace(":path", path:gsub("//+", "/") .. query)
  request:clearRouteCache()
end`;

const BORROW = `
function envoy_on_request(request)
  local store = request:streamInfo():dynamicMetadata()
  if not store:get("${STATE}") then return end
  store:set("${STATE}", "host", request:headers():get(":authority"))
  request:headers():replace(":authority", "${READINGS_HOST_NAME}")
  request:clearRouteCache()
end`;

const RESTORE = `
function envoy_on_request(request)
  local state = request:streamInfo():dynamicMetadata():get("${STATE}")
  if not state or request:metadata():get("rewrites") then return end
  request:headers():replace(":path", state.sent .. request:headers():get(":path"):match("^[^?]*(.*)"))
end`;

/** The twin of `readingsOf`. */
const LIST_READINGS = `
local function distinct(paths, seen)
  local kept = {}
  for _, path in ipairs(paths) do
    if not seen[path] then seen[path], kept[#kept + 1] = true, path end
  end
  return kept
end
local function map(paths, step)
  local changed = {}
  for index, path in ipairs(paths) do changed[index] = step(path) end
  return changed
end
local function perhaps(paths, step)
  for _, path in ipairs(map(paths, step)) do paths[#paths + 1] = path end
  return distinct(paths, {})
end
local function bare(path) return path:gsub(";[^/]*", "") end
local function slashes(path) return path:gsub("%%2[fF]", "/") end
local function parsed(path)
  path = slashes(path:gsub("%%0[9aAdD]", ""):gsub("%%3[fF].*", ""):gsub("%%23.*", "")):gsub("%%5[cC]", "/")
  return path:gsub("^//+[^/]*/?", "/")
end
local function twice(path) return slashes(path:gsub("%%25(%x%x)", "%%%1")) end
local function tidy(path) return path:gsub("/%.%f[/%z]", "/"):gsub("//+", "/") end
local function as_file(path) return path:sub(-2) == "/." and tidy(path):gsub("(.)/$", "%1") or path end
local ESCAPES = setmetatable({}, {__index = function(known, hex)
  local character = string.char(tonumber(hex, 16))
  known[hex] = character:match("[%w_.~!$&'()*+,;=:@%[%]-]") or "%" .. hex:upper()
  return known[hex]
end})
function envoy_on_request(request)
  local store = request:streamInfo():dynamicMetadata()
  request:headers():replace(":authority", store:get("${STATE}").host)
  request:clearRouteCache()
  local path = request:headers():get(":path"):match("^[^?]*")
  local all = perhaps(perhaps(perhaps({path}, bare), parsed), twice)
  all = perhaps(map(all, function(each) return each:gsub("%%(%x%x)", ESCAPES) end), slashes)
  all = perhaps(all, function(each) return each:gsub("%%5C", "/") end)
  all = map(perhaps(perhaps(all, bare), as_file), tidy)
  all = distinct(all, {[path] = true})
  if #all > ${MAX_READINGS} then request:respond({[":status"] = "400"}, nil) end
  store:set("${STATE}", "search", {readings = all, path = path, guard = request:metadata():get("guard") or ${UNGUARDED}})
end`;

/** A script can have the route looked up only once, so this runs once for each reading. */
const TRY_READING = `
function envoy_on_request(request)
  local store, headers = request:streamInfo():dynamicMetadata(), request:headers()
  local search = store:get("${STATE}").search
  if not search or search.guard == ${ANSWERS} then return end
  local reading, query = table.remove(search.readings), headers:get(":path"):match("^[^?]*(.*)")
  if not reading then return end
  headers:replace(":path", reading .. query)
  request:clearRouteCache()
  local guard = request:metadata():get("guard") or ${UNGUARDED}
  local takes_over = guard ~= ${UNGUARDED} and search.guard == ${UNGUARDED} and not request:metadata():get("rewrites")
  if guard == ${ANSWERS} or takes_over then
    search.path, search.guard = reading, guard
  elseif guard ~= ${UNGUARDED} and guard ~= search.guard then
    request:respond({[":status"] = "400"}, nil)
  end
  store:set("${STATE}", "search", search)
  headers:replace(":path", search.path .. query)
  request:clearRouteCache()
end`;

export const MERGE_FILTER = { name: "merge-slashes", typed_config: scriptStep("merge-slashes", MERGE) };
const BORROW_FILTER = { name: "borrow-host", typed_config: scriptStep("borrow-host", BORROW) };
export const READINGS_FILTER = {
  name: "readings",
  typed_config: typed("filters.http.composite.v3.Composite"),
};
export const READING_FILTERS = [BORROW_FILTER, READINGS_FILTER];
/** No filter after this one may have the route looked up again. */
export const RESTORE_FILTER = { name: "restore-path", typed_config: scriptStep("restore-path", RESTORE) };

const READING_STEPS = [
  scriptStep("list-readings", LIST_READINGS),
  ...Array.from({ length: MAX_READINGS }, () => scriptStep("try-reading", TRY_READING)),
];
const IS_BORROWING = { filter: STATE, path: [{ key: "host" }], value: { present_match: true } };

/** These steps take Envoy a millisecond to load, so all hosts borrow them from this one. The first gives the Host back. */
const READINGS_HOST = {
  name: READINGS_HOST_NAME,
  domains: [READINGS_HOST_NAME],
  routes: [
    {
      match: { prefix: "/", dynamic_metadata: [IS_BORROWING] },
      direct_response: { status: 400 },
      typed_per_filter_config: { [READINGS_FILTER.name]: perRoute(always(READING_STEPS)) },
    },
  ],
};

/** None unless one of the rendered hosts borrows from it. */
export function readingsHostFor(hosts: readonly Json[]): Json[] {
  const borrows = ({ typed_per_filter_config: filters }: Json): boolean => BORROW_FILTER.name in Object(filters);
  return hosts.some(({ routes }) => (routes as Json[]).some(borrows)) ? [READINGS_HOST] : [];
}

const NOT_YET_MERGED = { filter: STATE, path: [{ key: "sent" }], value: { present_match: true }, invert: true };

/** Goes before `routes`. Envoy creates only the filters of the first route that matches, so this has all of theirs. */
export function spellingRoute({ guards }: PathSensitivity, routes: readonly Json[]): Json {
  const theirs = routes.flatMap((route) => Object.keys(route.typed_per_filter_config ?? {}));
  const filters = [
    MERGE_FILTER.name,
    ...(guards ? READING_FILTERS.map(({ name }) => name) : []),
    RESTORE_FILTER.name,
    ...theirs,
  ];
  return {
    name: "spelling",
    match: {
      safe_regex: { regex: String.raw`\C*(?://|${guards ? "[%;]" : String.raw`\.\.|%25|%0`})\C*` },
      dynamic_metadata: [NOT_YET_MERGED],
    },
    direct_response: { status: 400 },
    typed_per_filter_config: enabled(filters),
  };
}

/** What the scripts need to know of an entry's routes. */
export function spellingMetadata(entry: HttpEntry, { guards }: PathSensitivity): Json | undefined {
  const guard = guards?.get(entry);
  const rewrites = rewritesPath(entry);
  if (!guard && !rewrites) return undefined;
  return { filter_metadata: { [LUA]: { ...(guard && { guard }), ...(rewrites && { rewrites }) } } };
}
