import { looksSecret, REDACTED } from "../../common/redaction.ts";

const VARIABLES = /\$\{?\w+\}?/g;
const SCHEME = /\b(?:bearer|basic|token)\s/i;

/** Whether a header's or parameter's value is likely a credential. One made of variables is not written down here. */
export function isCredential(name: string, value: string): boolean {
  const literal = value.replace(SCHEME, "").replace(VARIABLES, "");
  return /[a-z0-9]/i.test(literal) && (looksSecret(name) || SCHEME.test(value));
}

/** For a URL or a snippet. */
export function withoutCredentials(text: string): string {
  const hiding = (whole: string, start: string, name: string, value: string): string =>
    isCredential(name, value) ? start + REDACTED : whole;
  return text
    .replace(/(?<=:\/\/)[^/\s@]+(?=@)/g, REDACTED)
    .replace(/([?&]([\w.-]+)=)([^&\s;"']*)/g, hiding)
    .replace(/(\b(?:\w+_set_header|set)\s+(\S+)\s+)("[^"]*"|'[^']*'|[^;]*)/g, hiding)
    .replace(/(\bmore_set_\w*headers\s+["']([\w-]+):\s*)([^"']*)/g, hiding);
}
