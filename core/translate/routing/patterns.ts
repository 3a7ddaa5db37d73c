import { RE2JS } from "re2js";
import { memoize } from "../../common/collections.ts";
import { quoteRegex, toBytes } from "../../common/regex.ts";
import type { CaptureRewrite, PathMatch } from "../model/http.ts";

// Regular expressions that Envoy is given, and that `explain` runs too.

/** Matches a whole path, whatever bytes follow the pattern's part. */
export function fromStart(pattern: string): string {
  return `(?i)^(?:${pattern})\\C*`;
}

const compiled = memoize(({ kind, value }: PathMatch) =>
  RE2JS.compile(toBytes(value), kind === "regex" ? 0 : RE2JS.CASE_INSENSITIVE),
);

export function matchesPath(match: PathMatch, path: string): boolean {
  const { kind, value } = match;
  if (kind === "exact") return path === value;
  if (kind === "prefix") return value === "/" || `${path}/`.startsWith(`${value}/`);
  const matcher = compiled(match).matcher(toBytes(path));
  return kind === "regex" ? matcher.matches() : matcher.lookingAt();
}

/** Matches the whole of each path that the rewrite changes. */
export function capturePattern({ pattern, isWhole }: CaptureRewrite): string {
  return isWhole ? `^(?:${pattern})$` : fromStart(pattern);
}

export function originPattern(origin: string, oneLabel = false): string {
  return origin
    .split("*")
    .map(quoteRegex)
    .join(oneLabel ? "[A-Za-z0-9-]+" : "[\\w.-]+");
}

/** These would carry more HTTP requests past every rule. A client that offers one expects to be ignored. */
export const IGNORED_UPGRADES = "(?i)(?:tls|http)(?:/.*)?|h2c?";

/** Where a certificate authority looks for the answer to a challenge. */
export const ACME_PATH = "/.well-known/acme-challenge";

/** What follows that in the path of one challenge. */
export const ONE_TOKEN = /^\/[\w-]+$/;
/** The whole path of any challenge. */
export const ANY_CHALLENGE = `${quoteRegex(ACME_PATH)}/[\\w-]+`;
