import { UNRESOLVED } from "../../delivery/envoy-config.ts";
import type { PathMatch, Redirect, Respond } from "../model/http.ts";
import type { HttpListener } from "../model/listeners.ts";
import type { MessageChanges } from "../model/messages.ts";
import type { Variable } from "../model/templates.ts";
import type { ListenerOptions } from "../profile/listener-options.ts";
import { setHeader } from "../xds/headers.ts";
import { type Json, typed } from "../xds/messages.ts";
import { formatOf } from "../xds/variables.ts";
import { schemeFormat } from "./forwarding-headers.ts";
import { renderHeaderChanges, renderPathChange } from "./rewrites.ts";

const DEFAULT_PORTS = { http: 80, https: 443 };
const RESPONSE_CODES = {
  301: "MOVED_PERMANENTLY",
  302: "FOUND",
  303: "SEE_OTHER",
  307: "TEMPORARY_REDIRECT",
  308: "PERMANENT_REDIRECT",
};

/** Nothing rewrites a request that is answered at once, so a Location needs no script for these. */
export const REDIRECT_VARIABLES: readonly Variable[] = ["scheme", "http_host", "request_uri"];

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

export function renderRedirect(action: Redirect, matched: PathMatch, listener: HttpListener): Json {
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
  return { redirect, ...withoutPort() };
}

export function renderResponse(action: Respond, changes: MessageChanges, options: ListenerOptions): Json {
  const { status, location, direct } = action;
  // The filter for pages answers first. To Envoy the route forwards, so that CORS applies.
  if (direct) return { route: { cluster: UNRESOLVED }, ...renderHeaderChanges(changes) };
  const route: Json = { direct_response: { status }, ...renderHeaderChanges(changes) };
  if (!location) return route;
  const formats = { scheme: schemeFormat(options), http_host: "%REQ(:authority)%", request_uri: "%REQ(:path)%" };
  const header = setHeader("location", formatOf(location, formats));
  return {
    ...route,
    response_headers_to_add: [header, ...((route.response_headers_to_add as Json[] | undefined) ?? [])],
  };
}

function withoutPort(): Json {
  return { typed_per_filter_config: { [DROP_PORT]: typed("filters.http.lua.v3.LuaPerRoute", { name: DROP_PORT }) } };
}
