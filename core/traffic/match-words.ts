import { sortedBy } from "../common/collections.ts";
import { ANY_HOST } from "../common/hostnames.ts";
import { hiddenValue, type Phrase, shortText, textOf } from "../common/phrases.ts";
import { looksSecret } from "../common/redaction.ts";
import type { HttpMatch, PathMatch, RequestTest, ValueMatch } from "../translate/model/http.ts";
import type { TrafficListener } from "./schema.ts";
import type { RuleMatch } from "./table-port.ts";

const PATH_WORDS = { exact: "path", prefix: "prefix", regex: "path matching", "start-regex": "path starting like" };

/** A rule may match on a credential, and whoever asks may have no right to read the rule. */
export function conditionText(what: "header" | "query", { name, kind, value }: ValueMatch): Phrase {
  const start = `${what} ${what === "header" ? name.toLowerCase() : name}${kind === "exact" ? "=" : "~"}`;
  return looksSecret(name) ? hiddenValue(start, value) : `${start}${value}`;
}

export function testText({ variable, pattern, isNegated }: RequestTest): Phrase {
  const start = `$${variable} ${isNegated ? "!~" : "~"} `;
  // An argument or a cookie that lets a request in is a password, whatever its name.
  return looksSecret(variable) || /^(?:arg|cookie)/.test(variable) ? hiddenValue(start, pattern) : start + pattern;
}

/** All but the path, sorted. */
export function conditionsOf({ method, headers, query, insecure, tests = [] }: HttpMatch): Phrase[] {
  const conditions = [
    ...(method ? [`method ${method}`] : []),
    ...headers.map((header) => conditionText("header", header)),
    ...query.map((parameter) => conditionText("query", parameter)),
    ...tests.map(testText),
    ...(insecure ? ["no TLS"] : []),
  ];
  return sortedBy(conditions, String);
}

export function describePath({ kind, value }: PathMatch): string {
  return `${PATH_WORDS[kind]} ${shortText(value)}`;
}

export function describeMatch(match: HttpMatch): string {
  return [describePath(match.path), ...conditionsOf(match).map(shortText)].join(", ");
}

export function listenerName({ protocol, port, hostname }: Omit<TrafficListener, "settings" | "hosts">): string {
  return `${protocol} port ${port}${hostname === ANY_HOST ? "" : ` for ${hostname}`}`;
}

export function requestsName(domain: string, { path, type, when = [], oneLabelOf }: RuleMatch): string {
  const notes = [
    ...(type === "exact" ? ["exactly"] : []),
    ...(oneLabelOf && domain.startsWith("*") ? ["one label"] : []),
    ...when.map(textOf),
  ];
  const sign = { exact: "", prefix: "", regex: " ~ ", "start-regex": " ~* " }[type ?? "prefix"];
  return `${domain}${sign}${path}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}`;
}
