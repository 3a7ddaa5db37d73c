import { hiding, type Phrase, spelled } from "../../common/phrases.ts";
import { isProblem, type Problem, unsupported } from "../../common/problem.ts";
import { withoutQuery } from "../../common/redaction.ts";
import type { AuthRequest } from "../model/guards.ts";
import type { Upstream } from "../model/upstreams.ts";
import { askingText, urlText } from "../routing/words.ts";
import { checkHeaderName } from "../values/headers.ts";
import { urlTemplate } from "../values/urls.ts";
import { type Json, scriptStep } from "../xds/messages.ts";
import { VARIABLES_LUA } from "../xds/variables.ts";
import type { GuardKind } from "./guard.ts";

const NOT_COPIED = /^(?:host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|x-wakegate-.*)$/;
/** Envoy takes these in place of the route's timeouts, which a class may enforce. */
const SETS_TIMEOUT = /^x-envoy-upstream-(?:rq|stream)-/i;

/** As in nginx, a sign-in URL that lacks `signInParameter` gets it, with the URL that was asked for. */
export function authRequest(settings: {
  upstream: Upstream;
  host: string;
  path: string;
  returnedHeaders: readonly string[];
  signIn?: string | undefined;
  signInParameter?: string | undefined;
}): AuthRequest | Problem {
  const { upstream, host, path, signInParameter: parameter = "rd" } = settings;
  if (!/^[\w\-.:[\]]{1,260}$/.test(host)) return unsupported(`${JSON.stringify(host)} is not a host name.`);
  if (!/^\/[!"%-~]{0,4096}$/.test(path)) {
    return unsupported(`${JSON.stringify(withoutQuery(path).slice(0, 200))} is not a path without variables.`);
  }
  if (!/^[\w-]+$/.test(parameter)) return unsupported(`${JSON.stringify(parameter)} is not a parameter name.`);
  const copied = settings.returnedHeaders.filter((name) => !SETS_TIMEOUT.test(name));
  const returnedHeaders = [...new Set(copied.map((name) => name.toLowerCase()))];
  const reserved = returnedHeaders.find((name) => NOT_COPIED.test(name));
  if (reserved) return unsupported(`The header ${reserved} cannot be copied to the request.`);
  const signIn = settings.signIn ? urlTemplate(withReturnUrl(settings.signIn, parameter), "sign-in") : undefined;
  if (isProblem(signIn)) return signIn;
  const problem = returnedHeaders.map(checkHeaderName).find(isProblem);
  return problem ?? { kind: "auth-request", upstream, host, path, returnedHeaders, signIn };
}

function withReturnUrl(url: string, parameter: string): string {
  if (new RegExp(`[?&]${parameter}=`).test(url)) return url;
  return `${url}${url.includes("?") ? "&" : "?"}${parameter}=$scheme://$http_host$escaped_request_uri`;
}

/**
 * Envoy's own filter repeats the client's method, and passes on any refusal as it is. Envoy lets a request go on when
 * a script fails, so this one catches its own errors.
 */
const SCRIPT = `${VARIABLES_LUA}
local NOT_SENT = {["content-length"] = true, ["transfer-encoding"] = true, connection = true, upgrade = true,
  expect = true, te = true}

local function list(value) return type(value) == "table" and value or {value} end

local function ask(request, settings, known)
  local sent = {}
  for name, value in pairs(request:headers()) do
    if name:sub(1, 1) ~= ":" and not name:find("^x%-wakegate%-") and not NOT_SENT[name] then
      sent[name] = sent[name] or {}
      table.insert(sent[name], value)
    end
  end
  local client = request:streamInfo():downstreamRemoteAddress():gsub(":%d+$", ""):gsub("[%[%]]", "")
  sent[":method"], sent[":authority"], sent[":path"] = "GET", settings.host, settings.path
  sent["x-original-url"] = known.scheme .. "://" .. known.http_host .. known.request_uri
  sent["x-original-method"] = request:headers():get(":method")
  sent["x-original-uri"], sent["x-auth-request-redirect"] = known.request_uri, known.request_uri
  sent["x-forwarded-for"], sent["x-real-ip"] = client, client
  local options = {timeout_ms = 10000, send_xff = false, return_duplicate_headers = true}
  return (request:httpCall(settings.cluster, sent, nil, options))
end

local function copy(answer, names, headers)
  local listed, forged = {}, {}
  for _, name in ipairs(names) do listed[name:gsub("%W", "-")] = true end
  for name in pairs(headers) do
    if listed[name:gsub("%W", "-")] then table.insert(forged, name) end
  end
  for _, name in ipairs(forged) do headers:remove(name) end
  for _, name in ipairs(names) do
    for _, value in ipairs(list(answer[name])) do headers:add(name, value) end
  end
end

local function refusal(request)
  -- The context cannot be read once the request has waited, but a table taken from it can.
  local settings, from = request:filterContext():get("settings"), {headers = request:headers(), info = request:streamInfo()}
  local known, location = {}, fill(settings.sign_in or {}, from)
  for _, name in ipairs({"scheme", "http_host", "request_uri"}) do known[name] = variable(name, from) end
  local answer = ask(request, settings, known)
  local status, cookies = answer[":status"], answer["set-cookie"]
  if status:sub(1, 1) == "2" then
    copy(answer, settings.returned, request:headers())
    if cookies then request:streamInfo():dynamicMetadata():set("wakegate.auth", "cookies", list(cookies)) end
    return nil
  end
  if status == "401" and settings.sign_in then
    return {[":status"] = "302", location = location, ["set-cookie"] = cookies}
  end
  if status == "401" then return {[":status"] = status, ["www-authenticate"] = answer["www-authenticate"]} end
  return {[":status"] = status == "403" and status or "500"}
end

function envoy_on_request(request)
  local ok, headers = pcall(refusal, request)
  if not ok then request:logErr(tostring(headers)) end
  if not ok or headers then request:respond(ok and headers or {[":status"] = "500"}, nil) end
end

function envoy_on_response(response)
  local kept = response:streamInfo():dynamicMetadata():get("wakegate.auth")
  for _, cookie in ipairs(kept and kept.cookies or {}) do response:headers():add("set-cookie", cookie) end
end`;

export const authRequestGuard: GuardKind<AuthRequest> = {
  filters({ upstream, host, path, returnedHeaders: returned, signIn }, clusterOf): Json[] {
    const settings = { cluster: clusterOf(upstream), host, path, returned, ...(signIn && { sign_in: signIn }) };
    return [scriptStep("auth-request", SCRIPT, { settings })];
  },
  describe({ upstream, host, path, returnedHeaders, signIn = [] }): Phrase {
    const url = urlText(signIn);
    const text = spelled({
      host,
      returnedHeaders,
      path: withoutQuery(path),
      signIn: withoutQuery(url).replace(/(?<=:\/\/)[^/]*@/, ""),
    });
    return askingText(upstream, hiding(text, `${path} ${url}`));
  },
};
