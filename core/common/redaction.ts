export const REDACTED = "[redacted]";

/** Whether a header or parameter is likely to hold a credential. docs/operating.md lists these words. */
export function looksSecret(name: string): boolean {
  return /auth|cookie|credential|key|passw|secret|signature|token/i.test(name);
}

/** A query may hold a credential under any name. */
export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}
