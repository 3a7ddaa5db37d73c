import type { PathMatch, Redirect } from "../model/http.ts";
import type { Listener } from "../model/listener.ts";
import { renderPathChange } from "./rewrites.ts";
import { type Json, typed } from "./values.ts";

const DEFAULT_PORTS = { http: 80, https: 443 };
const RESPONSE_CODES = {
  301: "MOVED_PERMANENTLY",
  302: "FOUND",
  303: "SEE_OTHER",
  307: "TEMPORARY_REDIRECT",
  308: "PERMANENT_REDIRECT",
};

const DROP_PORT = "drop-host-port";

/**
 * A redirect can replace the port in the request's Host but has no way to leave it out, so `a.example:8080` would be
 * sent to `https://a.example:8080`. This filter runs only on the routes that need that.
 */
export const DROP_PORT_FILTER = {
  name: DROP_PORT,
  typed_config: typed("filters.http.lua.v3.Lua", {
    clear_route_cache: false,
    source_codes: {
      [DROP_PORT]: {
        inline_string:
          'function envoy_on_request(r) r:headers():replace(":authority", (r:headers():get(":authority"):gsub(":%d*$", ""))) end',
      },
    },
  }),
};

export function renderRedirect(action: Redirect, matched: PathMatch, listener: Listener): Json {
  const scheme = action.scheme ?? (listener.protocol === "HTTPS" ? "https" : "http");
  const port = action.port ?? (action.scheme ? DEFAULT_PORTS[scheme] : listener.port);
  const isDefaultPort = port === DEFAULT_PORTS[scheme];
  const { hostname, path } = action;
  const redirect = {
    response_code: RESPONSE_CODES[action.status],
    scheme_redirect: scheme,
    ...(hostname && { host_redirect: hostname }),
    ...(!isDefaultPort && { port_redirect: port }),
    ...(path && (path.replace === "path" ? { path_redirect: path.value } : renderPathChange(path, matched))),
  };
  if (hostname || !isDefaultPort) return { redirect };
  const dropPort = typed("filters.http.lua.v3.LuaPerRoute", { name: DROP_PORT });
  return { redirect, typed_per_filter_config: { [DROP_PORT]: dropPort } };
}
