import { MAX_PAGE_BYTES } from "../routing/pages.ts";

// A script that has waited for a service cannot change the part of the body that came meanwhile, and one that waits for
// the whole body fails on a large one. So one script finds the page, and the next puts it in place as the body streams.

const STATE = "wakegate.page";
const SERVICE_TIMEOUT_MS = 3000;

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

local function fetch(response, cluster, status, asked)
  local headers = response:requestHeaders()
  local sent = {[":method"] = "GET", [":path"] = "/", [":authority"] = asked.host or headers:get(":authority"),
    ["x-code"] = status, ["x-format"] = headers:get("accept"), ["x-request-id"] = headers:get("x-request-id"),
    ["x-original-uri"] = asked.path or headers:get(":path")}
  local answer, body = response:httpCall(cluster, sent, nil, {timeout_ms = ${SERVICE_TIMEOUT_MS}, send_xff = false})
  -- Envoy makes up a 503 or a 504 for a service that fails, but without this header.
  if not answer["x-envoy-upstream-service-time"] or answer["content-encoding"] then return nil end
  if answer[":status"] ~= "200" and answer[":status"] ~= status then return nil end
  return body and #body <= ${MAX_PAGE_BYTES} and {type = answer["content-type"], body = body}
end

-- The next script needs one to replace. Envoy crashes if it is added after trailers.
local function ensure_chunk(response)
  if not response:bodyChunks()() and not response:trailers() then response:body(true):setBytes(" ") end
end

function envoy_on_response(response)
  local status = response:headers():get(":status")
  if tonumber(status) < 400 then return end
  local source = source_for(response:metadata():get("errors") or {}, tonumber(status))
  local state = response:streamInfo():dynamicMetadata():get("${STATE}") or {}
  if not source or state.answered or is_grpc(response:requestHeaders()) then return end
  local is_head = response:requestHeaders():get(":method") == "HEAD"
  local page
  if source.page then page = response:filterContext():get(source.page)
  else page = fetch(response, source.cluster, status, state.asked or {}) end
  if not page then return end
  -- Metadata holds only text.
  local found = {type = page.type, body = response:base64Escape(page.body), head = is_head}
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
