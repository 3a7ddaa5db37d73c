import type { Handling } from "../model/http.ts";
import type { Template } from "../model/templates.ts";
import { variablesIn } from "../routing/templates.ts";
import { type Json, scriptStep, typed } from "../xds/messages.ts";
import { NOTED_VARIABLES, needsNote, VARIABLES_LUA } from "../xds/variables.ts";
import { REDIRECT_VARIABLES } from "./redirects.ts";

const NOTE = `${VARIABLES_LUA}
function envoy_on_request(request)
  local from = {headers = request:headers(), info = request:streamInfo()}
  for _, name in ipairs(request:filterContext():get("note") or {}) do
    from.info:dynamicMetadata():set("${NOTED_VARIABLES}", name, variable(name, from))
  end
end`;

/** It goes after the guards, so that a variable holds nothing that one of them took out of the request. */
export const INNER_SCRIPT_FILTER = { name: "inner-headers", typed_config: scriptStep("headers", NOTE) };

/** Entries of a route's `typed_per_filter_config`, if it needs a script. `more` are other templates in its formats. */
export function renderScripts({ action }: Handling, more: readonly Template[] = []): Json | undefined {
  const inLocation = action.kind === "respond" ? variablesIn(action.location ?? []) : [];
  const variables = [...inLocation.filter((each) => !REDIRECT_VARIABLES.includes(each)), ...more.flatMap(variablesIn)];
  const note = [...new Set(variables.filter(needsNote))];
  if (note.length === 0) return undefined;
  return { [INNER_SCRIPT_FILTER.name]: typed("filters.http.lua.v3.LuaPerRoute", { filter_context: { note } }) };
}
