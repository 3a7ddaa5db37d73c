import { isHost } from "../model/headers.ts";
import type { HttpMatch, PathMatch, ValueMatch } from "../model/http.ts";
import { quoteRegex } from "../model/regex.ts";
import type { Json } from "./values.ts";

/** Envoy sets this header from the connection, unless a trusted hop has set it. */
const NOT_FORWARDED_AS_HTTPS = {
  name: "x-forwarded-proto",
  string_match: { exact: "https", ignore_case: true },
  invert_match: true,
};

export function renderMatch(wanted: HttpMatch, hostname: string | undefined): Json {
  const { path, method, headers, query, oneLabelOf, insecure } = wanted;
  const match = renderPath(path);
  const all = headers.map((header) => (isHost(header.name) ? { ...header, name: ":authority" } : header));
  if (method) all.unshift({ name: ":method", kind: "exact", value: method });
  if (hostname) all.push({ name: ":authority", kind: "regex", value: authorityPattern(hostname, ".+") });
  if (oneLabelOf) all.push({ name: ":authority", kind: "regex", value: authorityPattern(oneLabelOf, "[^.]+") });
  const conditions = [...all.map(renderValue), ...(insecure === "forwarded" ? [NOT_FORWARDED_AS_HTTPS] : [])];
  if (conditions.length > 0) match.headers = conditions;
  if (query.length > 0) match.query_parameters = query.map(renderValue);
  return match;
}

function renderPath({ kind, value }: PathMatch): Json {
  if (kind === "exact") return { path: value };
  if (kind === "regex") return { safe_regex: { regex: value } };
  if (kind === "start-regex") return { safe_regex: { regex: fromStart(value) } };
  return value === "/" ? { prefix: "/" } : { path_separated_prefix: value };
}

/** Matches a whole path, whatever bytes follow the pattern's part. */
export function fromStart(pattern: string): string {
  return `(?i)^(?:${pattern})\\C*`;
}

function renderValue({ name, kind, value }: ValueMatch): Json {
  return { name, string_match: kind === "exact" ? { exact: value } : { safe_regex: { regex: value } } };
}

function authorityPattern(hostname: string, wildcard: string): string {
  const host = hostname.startsWith("*") ? `${wildcard}${quoteRegex(hostname.slice(1))}` : quoteRegex(hostname);
  return `(?i)${host}(?::\\d+)?`;
}
