import { quoteRegex } from "../../common/regex.ts";
import type { HttpMatch, PathMatch, ValueMatch } from "../model/http.ts";
import { fromStart } from "../routing/patterns.ts";
import { isHost } from "../values/headers.ts";
import type { Json } from "../xds/messages.ts";
import { renderTest } from "./request-tests.ts";
import { UPGRADE_HEADER } from "./upgrades.ts";

/** Envoy sets this header from the connection, unless a trusted hop has. In a list, the client's scheme is the first. */
export function cameWith(scheme: "http" | "https"): Json {
  const string_match = { prefix: "https", ignore_case: true };
  return { name: "x-forwarded-proto", string_match, ...(scheme === "http" && { invert_match: true }) };
}

/** A rendered match, with more conditions on headers. */
export function narrowed(match: Json, ...conditions: Json[]): Json {
  return { ...match, headers: [...((match.headers as Json[] | undefined) ?? []), ...conditions] };
}

export function renderMatch(wanted: HttpMatch, hostname: string | undefined): Json {
  const { path, method, headers, query, oneLabelOf, insecure, tests = [] } = wanted;
  const match = renderPath(path);
  const all = headers.flatMap(asEnvoyHasIt);
  if (method) all.unshift({ name: ":method", kind: "exact", value: method });
  if (hostname) all.push({ name: ":authority", kind: "regex", value: authorityPattern(hostname, ".+") });
  if (oneLabelOf) all.push({ name: ":authority", kind: "regex", value: authorityPattern(oneLabelOf, "[^.]+") });
  const conditions = [...all.map(renderValue), ...tests.map(renderTest), ...(insecure ? [cameWith("http")] : [])];
  if (conditions.length > 0) match.headers = conditions;
  if (query.length > 0) match.query_parameters = query.map(renderValue);
  return match;
}

function asEnvoyHasIt(header: ValueMatch): ValueMatch[] {
  if (isHost(header.name)) return [{ ...header, name: ":authority" }];
  if (header.name.toLowerCase() !== "upgrade") return [header];
  return [
    { name: "upgrade", kind: "regex", value: ".+" },
    { ...header, name: UPGRADE_HEADER },
  ];
}

function renderPath({ kind, value }: PathMatch): Json {
  if (kind === "exact") return { path: value };
  if (kind === "regex") return { safe_regex: { regex: value } };
  if (kind === "start-regex") return { safe_regex: { regex: fromStart(value) } };
  return value === "/" ? { prefix: "/" } : { path_separated_prefix: value };
}

function renderValue({ name, kind, value }: ValueMatch): Json {
  return { name, string_match: kind === "exact" ? { exact: value } : { safe_regex: { regex: value } } };
}

function authorityPattern(hostname: string, wildcard: string): string {
  const host = hostname.startsWith("*") ? `${wildcard}${quoteRegex(hostname.slice(1))}` : quoteRegex(hostname);
  return `(?i)${host}(?::\\d*)?`;
}
