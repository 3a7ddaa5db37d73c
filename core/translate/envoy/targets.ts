// What Envoy's router cannot do with a request's target: take groups of any variable, and change the query.
import type { HeaderEdit } from "../model/header-edits.ts";
import type { Capture, Handling } from "../model/http.ts";
import { capturePattern } from "../routing/patterns.ts";
import { mutateRequest, setHeader } from "../xds/headers.ts";
import { always, perRoute } from "../xds/matchers.ts";
import { type Json, scriptStep, typed } from "../xds/messages.ts";
import { NOTED_VARIABLES, VARIABLES_LUA } from "../xds/variables.ts";
import { regexRewrite } from "./rewrites.ts";

const HEADER = "x-wakegate-capture-";
const PATH_HEADER = "x-wakegate-path";

/** Lua has no regular expressions, so each variable is put where a filter that has them finds it. That takes 8 KiB. */
const COPY = `${VARIABLES_LUA}
function envoy_on_request(request)
  local from = {headers = request:headers(), info = request:streamInfo()}
  for number, name in ipairs(request:filterContext():get("variables")) do
    local value = variable(name, from)
    if #value >= 8192 then return request:respond({[":status"] = "414"}, nil) end
    from.headers:replace("${HEADER}" .. number, value)
  end
end`;

/** The twin of `changedTarget` in `traffic/`. */
const TARGET = String.raw`${VARIABLES_LUA}
local function escaped(text, class) return (text:gsub(class, function(c) return ("%%%02X"):format(c:byte()) end)) end
function envoy_on_request(request)
  local from, context = {headers = request:headers(), info = request:streamInfo()}, request:filterContext()
  if not context:get("path") then return end
  from.known = from.info:dynamicMetadata():get("${NOTED_VARIABLES}")
  local target, query = fill(context:get("path"), from), context:get("query")
  if query then
    query = fill(query, from)
    target = escaped(target, "%?") .. (query == "" and "" or "?" .. query)
  end
  local plain = target:match("^[^?]*"):lower():gsub("%%25(%x%x)", "%%%1"):gsub("%%0[9ad]", ""):gsub("%%2e", ".")
  plain = plain:gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("\\", "/"):gsub("%%3[bf]", ";"):gsub("%%23", ";")
  if target:sub(1, 1) ~= "/" then return request:respond({[":status"] = target == "" and "500" or "400"}, nil) end
  if (plain .. "/"):find("/%.%.[/;]") then return request:respond({[":status"] = "403"}, nil) end
  from.headers:replace(":path", escaped(target, "[^!\"$-~]"))
end`;

/** It goes before the filters that read a capture. */
export const CAPTURES_FILTER = { name: "captures", typed_config: typed("filters.http.composite.v3.Composite") };
/** It goes after all that read the request's own target. */
export const TARGET_FILTER = { name: "target", typed_config: scriptStep("target", TARGET) };

/** Entries of a route's `typed_per_filter_config`, if it needs any. */
export function renderTarget({ action, captures, changes }: Handling): Json | undefined {
  const change = action.kind === "forward" && action.path?.replace === "target" ? action.path : undefined;
  const groups = changes.request?.edits?.filter((edit) => edit.op === "set-groups") ?? [];
  const steps = [...(captures ? captureSteps(captures) : []), ...groupSteps(groups)];
  if (!change && steps.length === 0) return undefined;
  const filter_context = { path: change?.path, ...(change?.query && { query: change.query }) };
  return {
    ...(steps.length > 0 && { [CAPTURES_FILTER.name]: perRoute(always(steps)) }),
    ...(change && { [TARGET_FILTER.name]: typed("filters.http.lua.v3.LuaPerRoute", { filter_context }) }),
  };
}

function captureSteps(captures: readonly Capture[]): Json[] {
  const request_rules = captures.map(({ pattern }, at) => ({
    header: `${HEADER}${at + 1}`,
    remove: true,
    on_header_present: {
      metadata_namespace: NOTED_VARIABLES,
      key: `capture_${at + 1}`,
      regex_value_rewrite: { pattern: { regex: `^(?:${pattern})$|^.*` }, substitution: "\\1" },
    },
  }));
  return [
    scriptStep("captures", COPY, { variables: captures.map(({ variable }) => variable) }),
    typed("filters.http.header_to_metadata.v3.Config", { request_rules }),
  ];
}

/** The filter that has regular expressions would read the query as part of `:path`. */
function groupSteps(edits: readonly Extract<HeaderEdit, { op: "set-groups" }>[]): Json[] {
  if (edits.length === 0) return [];

  const request_rules = edits.map(({ name, pattern, parts }) => ({
    header: PATH_HEADER,
    on_header_present: {
      metadata_namespace: NOTED_VARIABLES,
      key: `groups:${name}`,
      regex_value_rewrite: regexRewrite(capturePattern({ replace: "captures", pattern, parts }), ...parts)
        .regex_rewrite,
    },
  }));
  return [
    mutateRequest({ append: setHeader(PATH_HEADER, "%PATH(NQ:PATH)%") }),
    typed("filters.http.header_to_metadata.v3.Config", { request_rules }),
    mutateRequest({ remove: PATH_HEADER }),
  ];
}
