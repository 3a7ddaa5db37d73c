import { RE2JS } from "re2js";
import { toBytes } from "../common/regex.ts";

/** re2js lacks `\C`, which only Wakegate's own patterns hold. */
function compile(pattern: string): RE2JS {
  return RE2JS.compile(toBytes(pattern).replace(/\\Q.*?\\E|\\./gs, (found) => (found === "\\C" ? "(?s:.)" : found)));
}

export function wholeMatcher(pattern: string): (text: string) => boolean {
  const compiled = compile(pattern);
  return (text) => compiled.matches(toBytes(text));
}

export function matchesWhole(pattern: string, text: string): boolean {
  return wholeMatcher(pattern)(text);
}

/** By number, if the pattern matches the whole text. */
export function groupsOf(pattern: string, text: string): string[] | undefined {
  const matcher = compile(pattern).matcher(toBytes(text));
  if (!matcher.matches()) return undefined;
  return Array.from({ length: matcher.groupCount() + 1 }, (_, group) => matcher.group(group) ?? "");
}
