import { looksSecret, REDACTED } from "../../core/common/redaction.ts";

const MAX_DEPTH = 2;

/** A long run of letters with a digit in it may be a token, wherever it stands. */
export function withoutTokens(text: string): string {
  return text.replace(/[\w+=-]{20,}/g, (run) => (/\d/.test(run) && /[A-Za-z\d]{12}/.test(run) ? REDACTED : run));
}

/** Without its user, its fragment and the values of its parameters. Those that are URLs, such as a way back, stay. */
export function shownUrl(url: URL, depth = 0): string {
  const path = withoutTokens(url.pathname.replace(/(;[^=/]*=)[^;/]*/g, `$1${REDACTED}`));
  const parameters = [...url.searchParams].map(([name, value]) => {
    if (value === "") return REDACTED;
    const inner =
      /^(?:https?:\/)?\//.test(value) && depth < MAX_DEPTH && !looksSecret(name) && URL.parse(value, url.href);
    const shown = inner ? shownUrl(inner, depth + 1).slice(value.startsWith("/") ? inner.origin.length : 0) : REDACTED;
    return `${withoutTokens(name)}=${shown}`;
  });
  const start = url.host ? `${url.protocol}//${url.host}${path}` : `${url.protocol}${REDACTED}`;
  return `${start}${parameters.length > 0 ? `?${parameters.join("&")}` : ""}${url.hash && `#${REDACTED}`}`;
}

/** A policy's URLs can hold the key of a reporting service. */
export function shownHeader(value: string): string {
  return withoutTokens(value.replace(/\/\/[^\s/@]*@/g, "//").replace(/\?[^\s;,"]+/g, `?${REDACTED}`));
}
