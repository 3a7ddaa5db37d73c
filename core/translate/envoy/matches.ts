import { isHost } from "../model/headers.ts";
import type { HttpMatch, PathMatch, ValueMatch } from "../model/http.ts";
import { quoteRegex } from "../model/regex.ts";
import type { Json } from "./values.ts";

export function renderMatch({ path, method, headers, query }: HttpMatch, hostname: string | undefined): Json {
  const match = renderPath(path);
  const all = headers.map((header) => (isHost(header.name) ? { ...header, name: ":authority" } : header));
  if (method) all.unshift({ name: ":method", kind: "exact", value: method });
  if (hostname) all.push({ name: ":authority", kind: "regex", value: authorityPattern(hostname) });
  if (all.length > 0) match.headers = all.map(renderValue);
  if (query.length > 0) match.query_parameters = query.map(renderValue);
  return match;
}

function renderPath({ kind, value }: PathMatch): Json {
  if (kind === "exact") return { path: value };
  if (kind === "regex") return { safe_regex: { regex: value } };
  return value === "/" ? { prefix: "/" } : { path_separated_prefix: value };
}

function renderValue({ name, kind, value }: ValueMatch): Json {
  return { name, string_match: kind === "exact" ? { exact: value } : { safe_regex: { regex: value } } };
}

function authorityPattern(hostname: string): string {
  const host = hostname.startsWith("*") ? `.+${quoteRegex(hostname.slice(1))}` : quoteRegex(hostname);
  return `(?i)${host}(?::\\d+)?`;
}
