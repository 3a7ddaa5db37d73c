import type { Session } from "../model/http.ts";
import { type Json, typed } from "./messages.ts";

/** A header option. `format` can hold Envoy's variables, and nothing is set if it comes out empty. */
export function setHeader(key: string, format: string, action = "OVERWRITE_IF_EXISTS_OR_ADD"): Json {
  return { header: { key, value: format }, append_action: action };
}

/** A format that stands for the text itself. */
export const literally = (text: string): string => text.replaceAll("%", "%%");

const HEADER_MUTATION = "filters.http.header_mutation.v3.HeaderMutation";

export function mutateRequest(...request_mutations: Json[]): Json {
  return typed(HEADER_MUTATION, { mutations: { request_mutations } });
}

export function mutateResponse(...response_mutations: Json[]): Json {
  return typed(HEADER_MUTATION, { mutations: { response_mutations } });
}

/** CGI and its heirs make `_` of every separator, so they cannot tell `X_Real.IP` from `X-Real-IP`. */
export function anySpelling(name: string): string {
  return name.replace(/[^a-z\d]/g, "[^a-z0-9]");
}

export function removeMatching(patterns: readonly string[]): Json {
  return { remove_on_match: { key_matcher: { safe_regex: { regex: patterns.join("|") } } } };
}

/** The filter that removes headers in every spelling, before a guard sets them. */
export function withoutClientsOwn(...names: (string | undefined)[]): Json[] {
  const patterns = names.flatMap((name) => (name ? anySpelling(name) : []));
  if (patterns.length === 0) return [];
  return [mutateRequest(removeMatching(patterns))];
}

export function cookieFields({ name, path, lifetimeSeconds }: Extract<Session, { kind: "cookie" }>): Json {
  return {
    name,
    path,
    ttl: `${lifetimeSeconds ?? 0}s`,
    // Browsers refuse these names without the attribute.
    ...(/^__(?:secure|host)-/i.test(name) && { attributes: [{ name: "Secure" }] }),
  };
}
