import { MAX_PAGE_BYTES } from "../routing/pages.ts";

// A script that has waited for a service cannot change the part of the body that came meanwhile, and one that waits for
// the whole body fails on a large one. So one script finds the page, and the next puts it in place as the body streams.

const STATE = "wakegate.page";
const SERVICE_TIMEOUT_MS = 3000;

/** A script cannot ask Envoy whether a response is a backend's, so a route that must know writes it here. */
export const CAUSE_HEADER = "x-wakegate-cause";

/** Gives a direct response, and finds the page for an error. A route's metadata says which, and the context has the text. */
export const CHOOSE_PAGE = `
local function is_grpc(headers) return (headers:get("content-type") or ""):find("^application/grpc") end

function envoy_on_request(request)
  local headers, store = request:headers(), request:streamInfo():dynamicMetadata()
  -- The router rewrites these in place.
  store:set("${STATE}", "asked", {path = headers:get(":path"), host = headers:get(":authority")})
  local answer = request:metadata():get("answer")
  if not answer then return end
  -- For gRPC, Envoy would put the whole page in a header.
  local page = answer.page and not is_grpc(headers) and request:filterContext():get(answer.page) or {}
  store:set("${STATE}", "answered", page.body ~= nil)
  request:respond({[":status"] = answer.status, ["content-type"] = not answer.typed and page.type or nil}, page.body)
end

local function source_for(errors, status)
  for _, source in ipairs(errors) do
    for _, range in ipairs(source.ranges) do
      if status >= range.from and status <= range.to then return source end
    end
  end
end

-- These belong to one connection or one body, or are the proxy's.
local NOT_RELAYED = {connection = true, ["keep-alive"] = true, upgrade = true, trailer = true, ["proxy-connection"] = true,
  ["content-length"] = true, ["transfer-encoding"] = true, ["x-envoy-upstream-service-time"] = true}

local function all_of(values) return type(values) == "table" and values or {values} end

-- Leaves the headers of a new response, and those that the route decides. The next script sets the status.
local function start_anew(response, answer)
  local headers, kept, old = response:headers(), {}, {}
  for _, name in ipairs(response:metadata():get("decided")) do kept[name] = true end
  local function is_free(name) return not (kept[name] or NOT_RELAYED[name] or name:find("^:")) end
  for name in pairs(headers) do
    if is_free(name) and name ~= "www-authenticate" and name ~= "date" then old[name] = true end
  end
  for name in pairs(old) do headers:remove(name) end
  for name, values in pairs(answer) do
    if is_free(name) then
      headers:remove(name)
      for _, value in ipairs(all_of(values)) do headers:add(name, value) end
    end
  end
end

local function fetch(response, source, status, asked)
  local headers = response:requestHeaders()
  local sent = {[":method"] = "GET", [":path"] = "/", [":authority"] = asked.host or headers:get(":authority"),
    ["x-code"] = status, ["x-format"] = headers:get("accept"), ["x-request-id"] = headers:get("x-request-id"),
    ["x-original-uri"] = asked.path or headers:get(":path")}
  if source.told then
    sent[":path"] = "/" .. (sent["x-original-uri"]:match("%?.*") or "")
    local client = response:streamInfo():downstreamRemoteAddress()
    sent["x-forwarded-for"] = client:match("^%[(.*)%]") or client:match("^[^:]*")
    for _, name in ipairs({"accept", "accept-language", "user-agent"}) do sent[name] = headers:get(name) end
    for _, header in ipairs(source.told) do sent[header.name] = header.value end
  end
  local options = {timeout_ms = ${SERVICE_TIMEOUT_MS}, send_xff = false, return_duplicate_headers = source.told ~= nil}
  local answer, body = response:httpCall(source.cluster, sent, nil, options)
  -- Envoy makes up a 503 or a 504 for a service that fails, but without this header.
  if not answer["x-envoy-upstream-service-time"] or answer["content-encoding"] then return nil end
  if source.told then
    body = body or ""
    if #body > ${MAX_PAGE_BYTES} or tonumber(answer[":status"]) < 200 then return nil end
    return {type = all_of(answer["content-type"])[1], body = body, status = answer[":status"], headers = answer}
  end
  if answer[":status"] ~= "200" and answer[":status"] ~= status then return nil end
  return body and #body <= ${MAX_PAGE_BYTES} and {type = answer["content-type"], body = body}
end

-- The next script needs one to replace. Envoy crashes if it is added after trailers.
local function ensure_chunk(response)
  if not response:bodyChunks()() and not response:trailers() then response:body(true):setBytes(" ") end
end

function envoy_on_response(response)
  local status, cause = response:headers():get(":status"), response:headers():get("${CAUSE_HEADER}")
  if cause then response:headers():remove("${CAUSE_HEADER}") end
  if tonumber(status) < 400 then return end
  local source = source_for(response:metadata():get("errors") or {}, tonumber(status))
  local state = response:streamInfo():dynamicMetadata():get("${STATE}") or {}
  if not source or state.answered or is_grpc(response:requestHeaders()) then return end
  if source.own_only and cause == "via_upstream" then return end
  local is_head = response:requestHeaders():get(":method") == "HEAD"
  local page
  if source.page then page = response:filterContext():get(source.page)
  else page = fetch(response, source, status, state.asked or {}) end
  if not page then return end
  if page.status then start_anew(response, page.headers) end
  -- Metadata holds only text.
  local found = {type = page.type, body = response:base64Escape(page.body), head = is_head, status = page.status}
  response:streamInfo():dynamicMetadata():set("${STATE}", "found", found)
  -- It fails if a body came during the call.
  if not is_head then pcall(ensure_chunk, response) end
end`;

export const SEND_PAGE = `
local ABOUT_THE_BODY = {"content-type", "content-encoding", "content-language", "content-disposition", "content-digest",
  "repr-digest", "content-md5", "etag", "last-modified", "transfer-encoding", "trailer"}

function envoy_on_response(response)
  local headers = response:headers()
  if tonumber(headers:get(":status")) < 400 then return end
  local page = (response:streamInfo():dynamicMetadata():get("${STATE}") or {}).found
  if not page then return end
  local body = response:base64Decode(page.body)
  for _, name in ipairs(ABOUT_THE_BODY) do headers:remove(name) end
  if page.status then headers:replace(":status", page.status) end
  if page.type then headers:replace("content-type", page.type) end
  -- Without a length, trailers may come in place of any chunk.
  local is_sure = page.head or tonumber(headers:get("content-length") or "0") ~= 0
  headers:remove("content-length")
  if is_sure then headers:add("content-length", tostring(#body)) end
  if page.head then return end
  for chunk in response:bodyChunks() do
    chunk:setBytes(body)
    body = ""
  end
end`;
