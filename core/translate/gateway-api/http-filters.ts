import { requestChanges, responseChanges } from "../model/headers.ts";
import type { MessageChanges, PathChange, Redirect } from "../model/http.ts";
import { pathChange } from "../model/paths.ts";
import { isProblem, Problem, unsupported } from "../problem.ts";
import type { FilterSpec, PathModifierSpec } from "./http-route-schema.ts";

/** What a list of filters does. */
export interface FilterEffects extends MessageChanges {
  redirect?: Redirect | undefined;
  path?: PathChange | undefined;
}

const HEADER_FILTERS = ["RequestHeaderModifier", "ResponseHeaderModifier"];
export const SUPPORTED_FILTERS = {
  rule: new Set([...HEADER_FILTERS, "RequestRedirect", "URLRewrite"]),
  backend: new Set(HEADER_FILTERS),
};

export function compileFilters(filters: readonly FilterSpec[]): FilterEffects | Problem {
  const effects: FilterEffects = {};
  if (filters.length === 0) return effects;
  const types = new Set(filters.map(({ type }) => type));
  if (types.size < filters.length) return incompatible("Each type of filter can be used only once.");
  if (types.has("RequestRedirect") && types.has("URLRewrite")) {
    return incompatible("RequestRedirect and URLRewrite cannot be combined.");
  }
  for (const filter of filters) {
    const effect = compileFilter(filter) ?? unsupported(`The ${filter.type} filter lacks its settings.`);
    if (isProblem(effect)) return effect;
    Object.assign(effects, effect);
  }
  return effects;
}

function compileFilter(filter: FilterSpec): FilterEffects | Problem | undefined {
  switch (filter.type) {
    case "RequestHeaderModifier":
      return filter.requestHeaderModifier && requestChanges(filter.requestHeaderModifier);
    case "ResponseHeaderModifier":
      return filter.responseHeaderModifier && responseChanges(filter.responseHeaderModifier);
    case "RequestRedirect":
      return filter.requestRedirect && compileRedirect(filter.requestRedirect);
    case "URLRewrite":
      return filter.urlRewrite && compileRewrite(filter.urlRewrite);
    default:
      return undefined;
  }
}

function compileRedirect(spec: NonNullable<FilterSpec["requestRedirect"]>): FilterEffects | Problem {
  const path = spec.path && compilePath(spec.path, true);
  if (isProblem(path)) return path;
  const { statusCode: status, scheme, hostname, port } = spec;
  return { redirect: { kind: "redirect", status, scheme, hostname, port, path } };
}

function compileRewrite(spec: NonNullable<FilterSpec["urlRewrite"]>): FilterEffects | Problem {
  const path = spec.path && compilePath(spec.path, false);
  if (isProblem(path)) return path;
  return spec.hostname === undefined ? { path } : { path, host: spec.hostname };
}

function compilePath(spec: PathModifierSpec, isRedirect: boolean): PathChange | Problem {
  return spec.type === "ReplaceFullPath"
    ? pathChange("path", spec.replaceFullPath, isRedirect)
    : pathChange("prefix", spec.replacePrefixMatch, false);
}

function incompatible(message: string): Problem {
  return new Problem("IncompatibleFilters", message);
}
