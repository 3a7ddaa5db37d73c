import { NOTED_VARIABLES, VARIABLES_LUA } from "../xds/variables.ts";

// A route's metadata says what these do. Users' text reaches them only as that data.

/** Variables repeat what a client sent, so without a bound a small request could make the proxy build a huge one. */
const MAX_ADDED_BYTES = 96 * 1024;
/** For one piece of a body. Past it, the rest of that piece goes on as it is. */
const MAX_GROWTH_BYTES = 4 * 2 ** 20;

/** Notes the variables that read what the forwarding headers' filter is about to replace. */
export const NOTE_ARRIVAL = `${VARIABLES_LUA}
function envoy_on_request(request)
  local from = {headers = request:headers(), info = request:streamInfo()}
  for _, name in ipairs(request:metadata():get("note") or {}) do
    local value = variable(name, from)
    -- Envoy has added its peer.
    if name == "http_x_forwarded_for" then value = value:match("^(.*),") or "" end
    from.info:dynamicMetadata():set("${NOTED_VARIABLES}", name, value)
  end
end`;

const EDITS = `
local function has(list, wanted)
  for _, each in ipairs(list or {}) do
    if each == wanted then return true end
  end
end

local function media_type(headers) return (headers:get("content-type") or ""):lower():match("^[^;%s]*") end

local function remove_where(headers, is_meant)
  local names = {}
  for name in pairs(headers) do
    if is_meant(name) then names[#names + 1] = name end
  end
  for _, name in ipairs(names) do headers:remove(name) end
end

-- nginx drops a request's X_User, which many backends would take for X-User.
local function remove(headers, name, from)
  headers:remove(name)
  if from.response then return end
  local plain = name:gsub("%W", "-")
  remove_where(headers, function(each) return #each == #name and each:find("^[^:].-[^%w-]") and each:gsub("%W", "-") == plain end)
end

local function is_the_proxys(name)
  return name:find("^:") or name:find("^x%-envoy%-") or name:find("^x%-wakegate%-") or
    has({"content-length", "transfer-encoding", "connection", "upgrade", "te"}, name)
end

local function filled(template, from)
  local text = from.room > 0 and fill(template, from) or ""
  from.room = from.room - #text
  return from.room >= 0 and text or ""
end

local function set(headers, name, value, from)
  if name ~= "host" then
    remove(headers, name, from)
    if value ~= "" then headers:add(name, value) end
  elseif value:gsub(":%d+$", ""):find("^[%w_.~-]+$") or value:gsub(":%d+$", ""):find("^%[[%x:.]+%]$") then
    headers:replace(":authority", value)
  elseif value ~= "" then from.refusal = "400" end
end

local OPS = {
  set = function(edit, headers, from) set(headers, edit.name, filled(edit.value, from), from) end,
  add = function(edit, headers, from)
    local value = filled(edit.value, from)
    if value ~= "" then headers:add(edit.name, value) end
  end,
  ["add-once"] = function(edit, headers, from)
    local value, all = filled(edit.value, from), table.concat(values_of(headers, edit.name), ",")
    if value ~= "" and not ("," .. all .. ","):find("," .. value .. ",", 1, true) then headers:add(edit.name, value) end
  end,
  remove = function(edit, headers, from) remove(headers, edit.name, from) end,
  ["remove-prefix"] = function(edit, headers, from)
    local function plain(name) return from.response and name or (name:gsub("%W", "-")) end
    remove_where(headers, function(name)
      return plain(name):sub(1, #edit.name) == plain(edit.name) and not is_the_proxys(name) and not has(edit.except, name)
    end)
  end,
  ["set-date"] = function(edit, headers)
    headers:replace(edit.name, os.date("!%a, %d %b %Y %H:%M:%S GMT", os.time() + edit.seconds))
  end,
  ["set-groups"] = function(edit, headers, from) set(headers, edit.name, from.known["groups:" .. edit.name] or "", from) end,
}

local function apply(edits, headers, from)
  for _, edit in ipairs(edits or {}) do
    if (not edit.statuses or has(edit.statuses, tonumber(headers:get(":status")))) and
      (not edit.types or has(edit.types, media_type(headers))) and
      (not edit.isPresent or headers:get(edit.name)) and (not edit.isForwarded or from.known.forwarded)
    then OPS[edit.op](edit, headers, from) end
  end
end`;

const REPLACEMENTS = `
local function replaced(rules, kind, text, from, cookie)
  for _, rule in ipairs(rules) do
    if rule.name == kind and not has(rule.except, cookie) then
      rule.wanted = rule.wanted or filled(rule.from, from)
      local wanted = rule.wanted
      local dot, domain = text:match("^(%.?)(.*)")
      if kind == "cookie-domain" and domain:lower() == wanted:lower() then return dot .. filled(rule.to, from) end
      if kind ~= "cookie-domain" and text:sub(1, #wanted) == wanted then return filled(rule.to, from) .. text:sub(#wanted + 1) end
    end
  end
end

local function replace(rules, headers, from)
  local location = headers:get("location") and replaced(rules, "redirect", headers:get("location"), from)
  if location then headers:replace("location", location:find("^/") and from.known.scheme .. "://" .. from.known.host .. location or location) end
  local delay, url = (headers:get("refresh") or ""):match("^(.-[Uu][Rr][Ll]=)(.*)")
  url = url and replaced(rules, "redirect", url, from)
  if url then headers:replace("refresh", delay .. url) end
  local cookies = values_of(headers, "set-cookie")
  headers:remove("set-cookie")
  for _, cookie in ipairs(cookies) do
    headers:add("set-cookie", (cookie:gsub("(; *(%a+) *= *)([^;]*)", function(lead, key, value)
      local text = replaced(rules, "cookie-" .. key:lower(), value:match("^.*[^ ]") or "", from, cookie:match("^[^=]*"))
      return text and lead .. text
    end)))
  end
end`;

/** Only an end that may be the start of a match is held back, so a body that trickles still arrives as it comes. */
const SUBSTITUTION = `
local function first_unsure(lower, start, rules)
  for at = math.max(start, #lower - 253), #lower do
    local rest = lower:sub(at)
    for _, rule in ipairs(rules) do
      if not rule.is_spent and #rest < #rule.from and rule.from:sub(1, #rest) == rest then return at end
    end
  end
  return #lower + 1
end

local function substituted(text, rules, is_once, is_last)
  local lower, pieces, at, growth = text:lower(), {}, 1, 0
  local unsure = is_last and #text + 1 or first_unsure(lower, at, rules)
  for _, rule in ipairs(rules) do rule.at = 0 end
  while growth < ${MAX_GROWTH_BYTES} do
    local best
    for _, rule in ipairs(rules) do
      if rule.is_spent then rule.at = math.huge end
      if rule.at < at then rule.at = lower:find(rule.from, at, true) or math.huge end
      if rule.at < (best and best.at or unsure) then best = rule end
    end
    if not best then break end
    pieces[#pieces + 1] = text:sub(at, best.at - 1)
    pieces[#pieces + 1] = best.to
    at, growth, best.is_spent = best.at + #best.from, growth + #best.to - #best.from, is_once
    if at > unsure then unsure = first_unsure(lower, at, rules) end
  end
  return table.concat(pieces) .. text:sub(at, unsure - 1), text:sub(unsure)
end

local function substitute(response, edit, from)
  local headers, rules = from.response, {}
  if edit.types and not has(edit.types, media_type(headers)) or headers:get("content-length") == "0" then return end
  if headers:get(":status") == "101" or (headers:get("content-encoding") or "identity") ~= "identity" then return end
  for _, rule in ipairs(edit.rules) do
    local sought = fill(rule.from, from):lower()
    if #sought > 0 and #sought < 256 then rules[#rules + 1] = {from = sought, to = filled(rule.to, from)} end
  end
  headers:remove("content-length")
  headers:remove("accept-ranges")
  local etag = headers:get("etag")
  if not edit.keepsValidators then
    headers:remove("last-modified")
    headers:remove("etag")
  elseif etag and not etag:find("^W/") then headers:replace("etag", "W/" .. etag) end
  local last, sent, held = nil, "", ""
  for chunk in response:bodyChunks() do
    last, sent, held = chunk, substituted(held .. chunk:getBytes(0, chunk:length()), rules, edit.isOnce)
    chunk:setBytes(sent)
  end
  if held ~= "" then last:setBytes(sent .. (substituted(held, rules, edit.isOnce, true))) end
end`;

/**
 * Notes variables before the router rewrites the request, and makes the edits. Envoy lets a request go on when a script
 * fails, and an edit may be what keeps a client's header from the backend, so this one catches its own errors.
 */
export const EDIT_HEADERS = `${VARIABLES_LUA}${EDITS}${REPLACEMENTS}${SUBSTITUTION}

local function facts(info, headers, response)
  local known = info:dynamicMetadata():get("${NOTED_VARIABLES}") or {}
  return {info = info, headers = headers, response = response, known = known, room = ${MAX_ADDED_BYTES}}
end

local function edit_request(request)
  local route, from = request:metadata(), facts(request:streamInfo(), request:headers())
  local store = from.info:dynamicMetadata()
  for _, name in ipairs(route:get("note") or {}) do
    from.known[name] = variable(name, from)
    store:set("${NOTED_VARIABLES}", name, from.known[name])
  end
  if route:get("forwards") then store:set("${NOTED_VARIABLES}", "forwarded", true) end
  apply(route:get("request"), from.headers, from)
  return from.refusal or from.room < 0 and "431"
end

function envoy_on_request(request)
  local ok, refusal = pcall(edit_request, request)
  if not ok then request:logErr(tostring(refusal)) end
  if refusal then request:respond({[":status"] = ok and refusal or "500"}, nil) end
end

function envoy_on_response(response)
  local route, headers = response:metadata(), response:headers()
  local edits, rules, body = route:get("response"), route:get("replacements"), route:get("body")
  if not (edits or rules or body) then return end
  local from = facts(response:streamInfo(), response:requestHeaders(), headers)
  for _, name in ipairs(route:get("note_backend") or {}) do
    from.known[name] = from.known.forwarded and variable(name, from) or ""
  end
  if rules and from.known.forwarded then replace(rules, headers, from) end
  apply(edits, headers, from)
  apply(route:get("again"), headers, {response = headers, room = math.huge})
  if body then substitute(response, body[1], from) end
end`;
