import { VARIABLES_LUA } from "../xds/variables.ts";
import { IS_LISTED_LUA } from "./addresses.ts";

// Envoy's own filter repeats the client's method, and passes on any refusal as it is.

/** A host that DNS leads back to a proxy could be guarded by itself, so such questions are counted on their way. */
const DEPTH_HEADER = "x-wakegate-judges";
const MAX_DEPTH = 3;
/** What each worker keeps of verdicts, counted by their keys and headers. */
const CACHE_BYTES = 4 * 2 ** 20;

/**
 * The proxy has set the forwarding headers for the backend by now, and nginx sends the judge none of them. A client's
 * own claim about the request must not stand in for one that nginx leaves out.
 */
const QUESTION = `
local function set_of(text)
  local set = {}
  for word in text:gmatch("%S+") do set[word] = true end
  return set
end
local function plain(name) return (name:gsub("%W", "-")) end
local NOT_SENT = set_of([[content-length transfer-encoding connection keep-alive upgrade expect te x-scheme
  x-forwarded-proto x-forwarded-scheme x-forwarded-host x-forwarded-port x-forwarded-uri x-forwarded-method
  x-original-uri x-original-forwarded-for x-original-forwarded-host]])

local function path_of(settings, from)
  local rest = fill(settings.path_rest or {}, from):gsub("[^!-~]", function(c) return ("%%%02X"):format(c:byte()) end)
  local path = settings.path .. rest:gsub("#", "%%23")
  -- A client's text must not lead to another of the judge's paths, such as one that always answers 200.
  local added = (path:match("^[^?]*") .. "/"):sub(#settings.path:match("^[^?]*/")):lower()
  added = added:gsub("%%25", "%%"):gsub("%%2e", "."):gsub("%%2f", "/"):gsub("%%5c", "/"):gsub("[\\\\;]", "/")
  return not (rest ~= "" and added:find("/../", 1, true)) and path
end

local function question(settings, from)
  local own, sent = {}, {}
  for _, header in ipairs(settings.secret.headers) do own[plain(header.name)] = true end
  for name, value in pairs(from.headers) do
    local is_ours = name:find("^:") or name:find("^x%-wakegate%-") or NOT_SENT[plain(name)] or own[plain(name)]
    if not (is_ours or settings.omits_client_headers) then
      sent[name] = sent[name] or {}
      table.insert(sent[name], value)
    end
  end
  if sent.cookie then sent.cookie = table.concat(sent.cookie, "; ") end
  for _, header in ipairs(settings.secret.headers) do
    local value = fill(header.value or {}, from)
    sent[header.name] = value ~= "" and value or nil
  end
  sent[":method"], sent[":path"] = settings.method, path_of(settings, from)
  sent[":authority"], sent.host = sent.host or settings.host, nil
  if settings.is_outside then
    local depth = tonumber((from.headers:get("${DEPTH_HEADER}") or ""):match("^%d$") or 0)
    if depth >= ${MAX_DEPTH} then return nil end
    sent["${DEPTH_HEADER}"] = tostring(depth + 1)
  end
  return sent[":path"] and sent
end`;

/** As in nginx, the judge's own headers can forbid keeping its answer, or shorten the time. */
const CACHE = `
local function list(value) return type(value) == "table" and value or {value} end
local new, old, used = {}, {}, 0

local function recall(key)
  local kept = new[key] or old[key]
  return kept and os.time() < kept.expires and kept.answer
end

local function remember(key, answer, seconds)
  local lifetime = seconds[answer[":status"]] or seconds.any
  local control = table.concat(list(answer["cache-control"]), ","):lower()
  local age = tonumber(control:match("s%-maxage=(%d+)") or control:match("max%-age=(%d+)") or "")
  if not lifetime or answer["set-cookie"] or answer.vary or answer["x-accel-expires"] or (answer.expires and not age)
    or control:find("no%-cache") or control:find("no%-store") or control:find("private") then return end
  local size = #key + 200
  for name, value in pairs(answer) do size = size + #name + #table.concat(list(value)) + 100 end
  if used + size > ${CACHE_BYTES / 2} then new, old, used = {}, new, 0 end
  new[key], used = {answer = answer, expires = os.time() + math.min(lifetime, age or lifetime)}, used + size
end`;

const VERDICT = `
local function holds(when, from)
  local text = fill(when.text or {}, from)
  local is_met = text ~= "" and text ~= "0"
  if when.compares then is_met = text == fill(when.equals or {}, from) end
  return is_met ~= (when.is_negated == true)
end

local function answer_to(request, settings)
  local from = {headers = request:headers(), info = request:streamInfo()}
  for _, shortcut in ipairs(settings.secret.shortcuts or {}) do
    if not shortcut.when or holds(shortcut.when, from) then return {[":status"] = shortcut.status} end
  end
  local cache, sent = settings.secret.cache, question(settings, from)
  if not sent then return {[":status"] = "500"} end
  local key = cache and table.concat({cache.id, from.info:routeName(), variable("host", from), fill(cache.key or {}, from)}, "\\n")
  local kept = key and recall(key)
  if kept then return kept end
  local options = {timeout_ms = settings.timeout_ms, send_xff = false, return_duplicate_headers = true}
  local answer = request:httpCall(settings.cluster, sent, nil, options)
  if key then remember(key, answer, cache.seconds) end
  return answer
end

local function copy(answer, names, headers)
  local listed, forged = {}, {}
  for _, name in ipairs(names) do listed[plain(name)] = true end
  for name in pairs(headers) do
    if listed[plain(name)] then table.insert(forged, name) end
  end
  for _, name in ipairs(forged) do headers:remove(name) end
  for _, name in ipairs(names) do
    for _, value in ipairs(list(answer[name] or answer[plain(name)])) do
      if value ~= "" then headers:add(name, value) end
    end
  end
end

local function refusal(request)
  -- The context cannot be read once the request has waited, but a table taken from it can.
  local settings = request:filterContext():get("settings")
  local password = settings.any_of and (request:streamInfo():dynamicMetadata():get("wakegate.auth") or {}).password or {}
  local is_admitted = settings.any_of and (is_listed(request) or password[":status"] == "200")
  local answer = is_admitted and {[":status"] = "200"} or answer_to(request, settings)
  local status, cookies = answer[":status"], answer["set-cookie"]
  if status:sub(1, 1) == "2" then
    copy(answer, settings.returned or {}, request:headers())
    local kept = cookies and {values = list(cookies), always = settings.always_sets_cookies}
    if kept then request:streamInfo():dynamicMetadata():set("wakegate.auth", "cookies", kept) end
    return nil
  end
  local headers = {[":status"] = "500", ["set-cookie"] = settings.always_sets_cookies and cookies or nil}
  if status ~= "401" and status ~= "403" then return headers end
  if password[":status"] == "429" then return password end
  -- A 401 wins over a 403, since the client can do something about it.
  headers[":status"] = password[":status"] or status
  if headers[":status"] == "403" then return headers end
  if settings.sign_in then
    local location = fill(settings.sign_in, {headers = request:headers(), info = request:streamInfo()})
    return {[":status"] = "302", location = location, ["set-cookie"] = cookies}
  end
  local challenges = {password["www-authenticate"]}
  for _, value in ipairs(list(status == "401" and answer["www-authenticate"] or nil)) do table.insert(challenges, value) end
  headers["www-authenticate"] = challenges[1] and challenges
  return headers
end

-- Envoy lets a request go on when a script fails.
function envoy_on_request(request)
  local ok, headers = pcall(refusal, request)
  if not ok then request:logErr(tostring(headers)) end
  if not ok or headers then request:respond(ok and headers or {[":status"] = "500"}, nil) end
end

local TAKES_COOKIES = set_of("200 201 204 206 301 302 303 304 307 308")
function envoy_on_response(response)
  local kept = (response:streamInfo():dynamicMetadata():get("wakegate.auth") or {}).cookies
  if not (kept and (kept.always or TAKES_COOKIES[response:headers():get(":status")])) then return end
  for _, cookie in ipairs(kept.values) do response:headers():add("set-cookie", cookie) end
end`;

/** Its context has `settings`, which `judgeFilter` makes. */
export const JUDGE_SCRIPT = [VARIABLES_LUA, IS_LISTED_LUA, QUESTION, CACHE, VERDICT].join("\n");
