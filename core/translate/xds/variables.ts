import type { Template, Variable } from "../model/templates.ts";
import { literally } from "./headers.ts";

/** The dynamic metadata in which a route's variables are noted. */
export const NOTED_VARIABLES = "wakegate.variables";

/** Where a path with an odd spelling is kept while the request is matched in its plain form. */
export const PATH_STATE = "wakegate.path";

/** Envoy knows these at any time. The router rewrites the host, the path and the headers in place. */
const FORMATS: Partial<Record<Variable, string>> = {
  remote_addr: "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
  request_method: "%REQ(:method)%",
  req_id: "%REQ(x-request-id)%",
};

export type Formats = Partial<Record<Variable, string>>;

/** An Envoy format string. The route must note the variables that `needsNote`, which `withEdits` sees to. */
export function formatOf(template: Template, own: Formats = {}): string {
  const format = (variable: Variable): string =>
    own[variable] ?? FORMATS[variable] ?? `%DYNAMIC_METADATA(${NOTED_VARIABLES}:${variable})%`;
  return template.map((part) => (typeof part === "string" ? literally(part) : format(part.variable))).join("");
}

export function needsNote(variable: Variable): boolean {
  return !(variable in FORMATS) && !variable.startsWith("capture_");
}

/**
 * Defines `variable(name, from)` and `fill(template, from)` for a script, which gets templates as data. `from` holds
 * `headers` (the request's) and `info` (its stream's), perhaps `response` (its headers), and `known`, values by name
 * that come first. A variable without a value is empty. None holds a line break, since nothing is decoded.
 */
export const VARIABLES_LUA = `
local function values_of(headers, name)
  local values = {}
  for index = 1, headers:getNumValues(name) do values[index] = headers:getAtIndex(name, index - 1) end
  return values
end
local function header_of(headers, name)
  return table.concat(values_of(headers, (name:gsub("_", "-"))), name == "cookie" and "; " or ", ")
end
local function is_secure(from) return (from.headers:get("x-forwarded-proto") or ""):lower():find("^https") end
local function query_of(from) return from.headers:get(":path"):match("%?(.*)") or "" end
local function request_uri(from)
  local path, state = from.headers:get(":path"), from.info:dynamicMetadata():get("${PATH_STATE}")
  return state and state.sent and state.sent .. path:match("^[^?]*(.*)") or path
end
local function of_tls(method, needs_client)
  return function(from)
    local tls = from.info:downstreamSslConnection()
    return tls and (not needs_client or tls:peerCertificateValidated()) and tls[method](tls)
  end
end
local FIXED = {
  scheme = function(from) return is_secure(from) and "https" or "http" end,
  https = function(from) return is_secure(from) and "on" end,
  server_port = function(from) return is_secure(from) and "443" or "80" end,
  server_protocol = function(from) return (from.info:protocol():gsub("^HTTP/(%d)$", "HTTP/%1.0")) end,
  host = function(from) return (from.headers:get(":authority"):lower():gsub(":%d*$", "")) end,
  http_host = function(from) return from.headers:get(":authority") end,
  request_method = function(from) return from.headers:get(":method") end,
  request_uri = request_uri,
  escaped_request_uri = function(from)
    return (request_uri(from):gsub("[^%w._~-]", function(c) return ("%%%02X"):format(c:byte()) end))
  end,
  uri = function(from) return (from.headers:get(":path"):match("^[^?]*"):gsub("//+", "/")) end,
  args = query_of,
  is_args = function(from) return query_of(from) ~= "" and "?" end,
  remote_addr = function(from) return (from.info:downstreamRemoteAddress():gsub(":%d+$", ""):gsub("[%[%]]", "")) end,
  remote_user = function(from)
    local encoded, text, bits, count = (from.headers:get("authorization") or ""):match("^[Bb][Aa][Ss][Ii][Cc] +([%w+/]*)"), {}, 0, 0
    for digit in (encoded or ""):gmatch(".") do
      bits = bits % 256 * 64 + ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):find(digit, 1, true) - 1
      count = count + 6
      if count >= 8 then count = count - 8; text[#text + 1] = string.char(math.floor(bits / 2 ^ count) % 256) end
    end
    return table.concat(text):match("^([^:%c]*):")
  end,
  proxy_add_x_forwarded_for = function(from) return (header_of(from.headers, "x-forwarded-for"):gsub(",(%S*)$", ", %1")) end,
  req_id = function(from) return from.headers:get("x-request-id") end,
  request_id = function(from) return (header_of(from.headers, "x-request-id"):gsub("-", "")) end,
  time_iso8601 = function() return os.date("!%Y-%m-%dT%H:%M:%S+00:00") end,
  ssl_protocol = of_tls("tlsVersion"),
  ssl_cipher = of_tls("ciphersuiteString"),
  ssl_server_name = function(from) return (from.info:requestedServerName():gsub("%c", "")) end,
  ssl_client_verify = function(from)
    local tls = from.info:downstreamSslConnection()
    return tls and (not tls:peerCertificatePresented() and "NONE" or tls:peerCertificateValidated() and "SUCCESS" or "FAILED")
  end,
  ssl_client_s_dn = of_tls("subjectPeerCertificate", true),
  ssl_client_i_dn = of_tls("issuerPeerCertificate", true),
  ssl_client_serial = function(from) return (of_tls("serialNumberPeerCertificate", true)(from) or ""):upper() end,
  ssl_client_escaped_cert = of_tls("urlEncodedPemEncodedPeerCertificate", true),
  status = function(from) return from.response:get(":status") end,
}
local function named(text, pair, name)
  for key, value in text:gmatch(pair) do
    if key:lower() == name then return value end
  end
end
local function variable(name, from)
  if from.known and from.known[name] then return from.known[name] end
  if FIXED[name] then return FIXED[name](from) or "" end
  local kind, rest = name:match("^(%l+)_(.*)")
  if kind == "capture" then return (from.info:dynamicMetadata():get("${NOTED_VARIABLES}") or {})[name] or "" end
  if kind == "http" then return header_of(from.headers, rest) end
  if kind == "arg" then return named("&" .. query_of(from), "&([^&=]*)=([^&]*)", rest) or "" end
  if kind == "cookie" then return named(";" .. header_of(from.headers, "cookie"), "; *([^;= ]+) *= *([^;]*)", rest) or "" end
  return header_of(from.response, rest:sub(#"http_" + 1))
end
local function fill(template, from)
  local pieces = {}
  for index, part in ipairs(template) do pieces[index] = type(part) == "table" and variable(part.variable, from) or part end
  return table.concat(pieces)
end`;
