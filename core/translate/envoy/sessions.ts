import { Buffer } from "node:buffer";
import type { Session, ValueMatch } from "../model/http.ts";
import { quoteRegex } from "../model/regex.ts";
import type { Endpoint } from "../model/upstreams.ts";
import { type Json, typed } from "./values.ts";

/** Keeps each pattern far below the size that RE2 refuses. */
const PODS_PER_PATTERN = 500;

/** The session holds a pod's address. Envoy follows it only to an endpoint of the route's own cluster. */
export const SESSION_FILTER = {
  name: "session",
  typed_config: typed("filters.http.stateful_session.v3.StatefulSession"),
};

export function renderSession(session: Session): Json {
  const session_state = { name: `envoy.http.stateful_session.${session.kind}`, typed_config: renderState(session) };
  return {
    [SESSION_FILTER.name]: typed("filters.http.stateful_session.v3.StatefulSessionPerRoute", {
      stateful_session: { session_state },
    }),
  };
}

function renderState(session: Session): Json {
  const { name } = session;
  if (session.kind === "header") return typed("http.stateful_session.header.v3.HeaderBasedSessionState", { name });
  return typed("http.stateful_session.cookie.v3.CookieBasedSessionState", { cookie: cookieFields(session) });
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

/** A request whose session is with one of the pods meets one of these. Envoy picks the backend before it reads the session. */
export function sessionMatches(session: Session, pods: readonly Endpoint[]): ValueMatch[] {
  const groups = Map.groupBy(pods, (_, index) => Math.floor(index / PODS_PER_PATTERN));
  return [...groups.values()].map((group) => {
    const values = group.map((pod) => quoteRegex(sessionValue(session, pod))).join("|");
    return session.kind === "header"
      ? { name: session.name, kind: "regex", value: values }
      : { name: "cookie", kind: "regex", value: `(?:\\C*; *)?${quoteRegex(session.name)}="?(?:${values})\\C*` };
  });
}

/** As Envoy writes it. For a cookie that expires, only the start is known. */
function sessionValue(session: Session, { address, port }: Endpoint): string {
  const target = address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`;
  if (session.kind === "header") return Buffer.from(target).toString("base64");
  // A protocol buffer: field 1 is the address, and field 2 the expiry.
  const bytes = Buffer.from(
    `\x0a${String.fromCharCode(target.length)}${target}${session.lifetimeSeconds ? "\x10" : ""}`,
  );
  const encoded = bytes.toString("base64");
  return session.lifetimeSeconds ? encoded.slice(0, Math.floor((bytes.length * 8) / 6)) : encoded;
}
