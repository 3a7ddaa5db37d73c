import type { HeaderEdit } from "../model/header-edits.ts";
import type { Handling } from "../model/http.ts";
import type { Variable } from "../model/templates.ts";
import { FROM_A_PROXY } from "../routing/client-address.ts";
import { combineChanges, hasBackend } from "../routing/handling.ts";
import { asEdits, NO_CHANGES, templatesOf, touches } from "../routing/header-edits.ts";
import { headerOfVariable, variablesIn } from "../routing/templates.ts";
import { enabled, FILTER_CONFIG, type Json, typed } from "../xds/messages.ts";
import { needsNote } from "../xds/variables.ts";
import { EDIT_HEADERS, NOTE_ARRIVAL } from "./header-scripts.ts";
import { REDIRECT_VARIABLES } from "./redirects.ts";

// As with pages, a route table holds each script once, and only if one of its routes needs it.

const LUA = typed("filters.http.lua.v3.Lua", { clear_route_cache: false });

/** It goes before the forwarding headers are replaced. */
export const NOTE_ARRIVAL_FILTER = { name: "note-arrival", typed_config: LUA };
/** It goes after the guards, so that no edit changes what one sees and no variable holds what one took away. */
export const EDIT_FILTER = { name: "edit-headers", typed_config: LUA };

const SCRIPTS = { [NOTE_ARRIVAL_FILTER.name]: NOTE_ARRIVAL, [EDIT_FILTER.name]: EDIT_HEADERS };

/** The route with its edits, and with notes of the variables in its formats. */
export function withEdits(route: Json, handling: Handling): Json {
  const data = scriptData(handling);
  if (!data) return route;
  const { filter_metadata: own } = (route.metadata ?? {}) as Json;
  return {
    ...route,
    typed_per_filter_config: Object.assign({}, enabled(Object.keys(data)), route.typed_per_filter_config),
    metadata: { filter_metadata: Object.assign({}, own, data) },
  };
}

/** By the name of the filter that reads it. */
function scriptData(handling: Handling): Json | undefined {
  const { action, changes } = handling;
  const location = action.kind === "respond" ? action.location : undefined;
  if (!location && !changes.request?.edits && !changes.response?.edits) return undefined;
  const forwards = hasBackend(action);
  const request = (forwards && changes.request?.edits) || [];
  const all = changes.response?.edits ?? [];
  const replacements = all.filter(({ op }) => op === "replace");
  const response = all.filter(({ op }) => op !== "replace" && op !== "substitute");
  const target = request.length > 0 && action.kind === "forward" && action.path?.replace === "target" && action.path;
  const variables = new Set<Variable>([
    ...variablesIn(location ?? []).filter((each) => needsNote(each) && !REDIRECT_VARIABLES.includes(each)),
    ...[...request, ...all].flatMap(templatesOf).flatMap(variablesIn),
    // The new target is made after the edits, from the request as it came.
    ...(target ? variablesIn([...target.path, ...(target.query ?? [])]) : []),
    ...(replacements.length > 0 ? (["scheme", "host"] as const) : []),
  ]);
  if (variables.size + request.length + all.length === 0) return undefined;
  const notes = Object.groupBy(variables, momentOf);
  const lists = {
    request,
    response,
    replacements,
    body: all.filter(({ op }) => op === "substitute"),
    again: madeAgain(handling),
    note: notes.routed,
    note_backend: notes.answered,
  };
  const given = Object.entries(lists).filter(([, list]) => list?.length);
  return {
    ...(notes.arrived && { [NOTE_ARRIVAL_FILTER.name]: { note: notes.arrived } }),
    [EDIT_FILTER.name]: { ...JSON.parse(JSON.stringify(Object.fromEntries(given))), ...(forwards && { forwards }) },
  };
}

function momentOf(variable: Variable): "arrived" | "routed" | "answered" | "used" {
  if (variable === "status" || variable.startsWith("sent_http_")) return "used";
  if (variable.startsWith("upstream_http_")) return "answered";
  const isReplaced = FROM_A_PROXY.includes(headerOfVariable(variable) ?? "");
  return isReplaced || variable === "proxy_add_x_forwarded_for" || variable === "request_id" ? "arrived" : "routed";
}

/** The router makes a response's plain changes before the script runs. They may be enforced, so no edit undoes them. */
function madeAgain({ action, changes }: Handling): HeaderEdit[] {
  const edits = changes.response?.edits ?? [];
  const ofBackends =
    action.kind === "forward" ? action.backends.flatMap((each) => ("changes" in each ? each.changes : [])) : [];
  const [first = [], ...others] = (ofBackends.length > 0 ? ofBackends : [{}]).map((own) =>
    asEdits({ ...(combineChanges(changes, own).response ?? NO_CHANGES), edits: [] }),
  );
  const texts = others.map((list) => new Set(list.map((each) => JSON.stringify(each))));
  return first
    .filter((plain) => edits.some((edit) => touches(edit, plain.name)))
    .filter((plain) => texts.every((set) => set.has(JSON.stringify(plain))))
    .map((plain) => (plain.op === "add" ? { ...plain, op: "add-once" } : plain));
}

/** Gives a table the scripts that its routes use. That turns them on for all, so this turns them off in each host. */
export function shareScripts(hosts: readonly Json[]): Json {
  const routes = hosts.flatMap((host) => host.routes as Json[]);
  const used = Object.entries(SCRIPTS).filter(([name]) =>
    routes.some(({ typed_per_filter_config: filters }) => filters && name in Object(filters)),
  );
  const off = Object.fromEntries(used.map(([name]) => [name, { ...FILTER_CONFIG, disabled: true }]));
  for (const host of used.length > 0 ? hosts : []) {
    host.typed_per_filter_config = Object.assign({}, off, host.typed_per_filter_config);
  }
  const config = (source: string): Json =>
    typed("filters.http.lua.v3.LuaPerRoute", { source_code: { inline_string: source.trim() } });
  return Object.fromEntries(used.map(([name, source]) => [name, config(source)]));
}
