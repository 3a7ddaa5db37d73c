import type { Session } from "../model/http.ts";
import { cookieFields } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";

/** The session holds a pod's address. Envoy follows it only to an endpoint of the route's own cluster. */
export const SESSION_FILTER = {
  name: "session-persistence",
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
