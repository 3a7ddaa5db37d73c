import { quoteRegex } from "../../common/regex.ts";
import type { CaptureRewrite } from "../model/http.ts";

// Regular expressions that Envoy is given, and that `explain` runs too.

/** Matches a whole path, whatever bytes follow the pattern's part. */
export function fromStart(pattern: string): string {
  return `(?i)^(?:${pattern})\\C*`;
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

/** The whole path of any challenge. */
export const ANY_CHALLENGE = `${quoteRegex(ACME_PATH)}/[\\w-]+`;
