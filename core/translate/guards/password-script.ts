import { SHA1_AND_MD5 } from "../xds/lua-digests.ts";
import { IS_LISTED_LUA } from "./addresses.ts";

// Envoy's own filter knows only {SHA}. Each worker thread runs this script in one interpreter for all routes, so what it
// keeps between requests belongs to the worker.

/** Also the longest password that `htpasswd` takes. SHA crypt's cost grows with the length. */
const MAX_PASSWORD_BYTES = 255;
/** A worker hashes for at most `BUDGET_SECONDS` in `FADE_SECONDS`, once a first `BUDGET_SECONDS` are spent. */
const BUDGET_SECONDS = 3;
const FADE_SECONDS = 12;
/** How many wrong passwords may be told from a remembered one without a hash: at once, and then in each `FADE_SECONDS`. */
const FREE_GUESSES = 100;

/** `recent(size)` is a table that keeps what was used lately: between one and two times `size`, for up to an hour or two. */
const BASICS = `
local ffi = require("ffi")
ffi.cdef[[
  struct timespec { long seconds, nanoseconds; };
  int clock_gettime(int clock, struct timespec *time);
  char *crypt_rn(const char *password, const char *setting, void *work, int size);
]]
local MONOTONIC, THREAD_CPU, time = 1, 3, ffi.new("struct timespec")
local function seconds(clock)
  ffi.C.clock_gettime(clock, time)
  return tonumber(time.seconds) + tonumber(time.nanoseconds) / 1e9
end

local function recent(size)
  local new, old, count, since = {}, {}, 0, seconds(MONOTONIC)
  local function set(key, value)
    if not new[key] then count = count + 1 end
    new[key] = value
    return value
  end
  local function get(key)
    local now = seconds(MONOTONIC)
    if count >= size or now - since > 3600 then new, old, count, since = {}, new, 0, now end
    return new[key] or old[key] and set(key, old[key])
  end
  return {get = get, set = set}
end

local DIGITS = {}
for value = 0, 63 do DIGITS[("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):byte(value + 1)] = value end
local function from_base64(text)
  local bytes, held, bits = {}, 0, 0
  for index = 1, #text do
    held, bits = bor(lshift(held, 6), DIGITS[text:byte(index)]), bits + 6
    if bits >= 8 then bits, bytes[#bytes + 1] = bits - 8, band(rshift(held, bits - 8), 255) end
  end
  return string.char(unpack(bytes))
end

-- Takes as long wherever the two differ.
local function same(a, b)
  local difference = bxor(#a, #b)
  for index = 1, math.min(#a, #b) do difference = bor(difference, bxor(a:byte(index), b:byte(index))) end
  return difference == 0
end`;

/** `fits(password, stored)`. libcrypt lacks apr1, which is MD5 crypt under another name. */
const HASHES = String.raw`
local function md5_crypt(password, magic, salt)
  local text = password .. magic .. salt .. md5(password .. salt .. password):rep(16):sub(1, #password)
  local length = #password
  while length > 0 do
    text, length = text .. (length % 2 == 1 and "\0" or password:sub(1, 1)), rshift(length, 1)
  end
  local sum = md5(text)
  for round = 0, 999 do
    local middle = (round % 3 > 0 and salt or "") .. (round % 7 > 0 and password or "")
    sum = md5(round % 2 == 1 and password .. middle .. sum or sum .. middle .. password)
  end
  text = magic .. salt .. "$"
  for _, group in ipairs({{1, 7, 13}, {2, 8, 14}, {3, 9, 15}, {4, 10, 16}, {5, 11, 6}, {12}}) do
    local value = 0
    for _, index in ipairs(group) do value = value * 256 + sum:byte(index) end
    for shift = 0, #group * 6, 6 do
      local digit = band(rshift(value, shift), 63) + 1
      text = text .. ("./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"):sub(digit, digit)
    end
  end
  return text
end

local has_library, library = pcall(ffi.load, "libcrypt.so.1")
local work = ffi.new("char[32768]")
local function crypt(password, stored)
  if not has_library then error("this image lacks libcrypt, which bcrypt and crypt need: " .. library, 0) end
  local result = library.crypt_rn(password, stored, work, ffi.sizeof(work))
  if result == nil then error("this image's libcrypt does not know the kind of a hash", 0) end
  return ffi.string(result)
end

local function fits(password, stored)
  local encoded = stored:match("^{S?SHA}([^=]*)")
  if encoded then
    local bytes = from_base64(encoded)
    return same(sha1(password .. bytes:sub(21)), bytes:sub(1, 20))
  end
  local magic, salt = stored:match("^(%$a?p?r?1%$)([^$]*)")
  return same(magic and md5_crypt(password, magic, salt) or crypt(password, stored), stored)
end`;

/**
 * Time spent on hashing is charged to four accounts, where it fades: the worker, the list of users, the client there,
 * and the name that it tries. A hash is made only while their sum is within the budget. So one who guesses stops at a
 * quarter of it, and each account that somebody else does not share with him leaves that person room.
 */
const BUDGET = `
local accounts = recent(10000)
local function spent(key, now)
  local account = accounts.get(key)
  return account and account.seconds * math.exp((account.at - now) / ${FADE_SECONDS}) or 0
end
local function has_room(keys)
  local sum, now = 0, seconds(MONOTONIC)
  for _, key in ipairs(keys) do sum = sum + spent(key, now) end
  return sum < ${BUDGET_SECONDS}
end
local function charge(keys, cost)
  local now = seconds(MONOTONIC)
  for _, key in ipairs(keys) do accounts.set(key, {seconds = spent(key, now) + cost, at = now}) end
end

-- An IPv6 client can choose the second half of its address.
local function client_of(request)
  local address = request:streamInfo():downstreamRemoteAddress()
  return address:match("%d+%.%d+%.%d+%.%d+") or address:gsub("::.*", ""):match("^%[?%x*:?%x*:?%x*:?%x*")
end`;

/**
 * A list is known by its digest, so a changed Secret starts with nothing remembered. An unknown name is checked against
 * some user's hash, to take as long as a known one.
 *
 * Wherever a remembered password passes without room, a guesser can tell it from wrong ones at no cost. So it does only
 * on a connection where the name's last password was right, or from an address and program that have used it, while
 * few wrong ones come from there.
 */
const CHECK = `
local lists = recent(1000)
local function list_of(context)
  local id = context:get("secret")
  local list = lists.get(id)
  if list then return list end
  list = {id = id, hashes = {}, decoys = {}, proofs = {}, programs = recent(5000), connections = recent(5000)}
  for name, stored in context:get("users"):gmatch("([^:]+):(%S+)\\n?") do
    list.hashes[name], list.decoys[#list.decoys + 1] = stored, stored
  end
  return lists.set(id, list)
end

local function decoy_for(list, name)
  local high, low = sha1(list.id .. name):byte(1, 2)
  return list.decoys[(high * 256 + low) % #list.decoys + 1]
end

local function refusal_of(list, request, name, password)
  local is_known, proof = list.hashes[name] ~= nil, sha1(list.id .. name .. ":" .. password)
  local is_remembered, client = same(proof, list.proofs[name] or ""), client_of(request)
  local visit = client .. " " .. name
  local connection = visit .. ":" .. request:streamInfo():downstreamDirectRemoteAddress()
  local program = visit .. ":" .. (request:headers():get("user-agent") or ""):sub(1, 256)
  local function admit()
    list.proofs[name] = proof
    list.connections.set(connection, "right")
    list.programs.set(program, true)
  end

  local last, guesses = list.connections.get(connection), {list.id .. program}
  local is_familiar = list.programs.get(program) and has_room(guesses)
  if is_remembered and (last == "right" or is_familiar) then return admit() end
  if last then list.connections.set(connection, "wrong") end
  if is_familiar then charge(guesses, ${BUDGET_SECONDS / FREE_GUESSES}) end

  local decoy = decoy_for(list, name)
  local stored = list.hashes[name] or decoy
  local keys = {"worker", list.id, list.id .. client, list.id .. visit}
  local is_dear = stored:sub(1, 1) ~= "{"
  if is_dear and not has_room(keys) then return "429" end
  if not is_remembered then
    local start = seconds(THREAD_CPU)
    local is_right = fits(password, stored) and is_known
    -- Many people can sign in from one address.
    if is_right and not list.proofs[name] then keys = {keys[1], keys[2]} end
    if is_dear then charge(keys, seconds(THREAD_CPU) - start) end
    if not is_right then return "401" end
  end
  admit()
end

local function check(request)
  local context, headers = request:filterContext(), request:headers()
  local encoded = (headers:get("authorization") or ""):match("^[Bb][Aa][Ss][Ii][Cc] +([%w+/]+)=?=?$")
  local name, password = from_base64(encoded and #encoded <= 1024 and encoded or ""):match("^([^:]+):(%Z*)$")
  local status = "401"
  if name and #password <= ${MAX_PASSWORD_BYTES} then status = refusal_of(list_of(context), request, name, password) end
  if status == "401" then return {[":status"] = status, ["www-authenticate"] = context:get("challenge")} end
  if status then return {[":status"] = status, ["retry-after"] = "1"} end
  if context:get("header") then headers:replace(context:get("header"), name) end
end

local function attempt(request)
  local place = request:filterContext():get("any_of")
  if place and is_listed(request) then return end
  local refusal = check(request)
  if place ~= "before-judge" then return refusal end
  request:streamInfo():dynamicMetadata():set("wakegate.auth", "password", refusal or {[":status"] = "200"})
end

-- Envoy lets a request go on when a script fails.
local quiet_until = 0
function envoy_on_request(request)
  local ok, headers = pcall(attempt, request)
  if ok and not headers then return end
  if not ok and os.time() >= quiet_until then
    quiet_until = os.time() + 10
    request:logErr("A password cannot be checked: " .. tostring(headers))
  end
  request:respond(ok and headers or {[":status"] = "500"}, nil)
end`;

/**
 * Its context has `users`, their digest as `secret`, a `challenge`, and perhaps a `header` for the user's name.
 * `any_of` is its place among guards of which one is enough.
 */
export const PASSWORD_SCRIPT = [SHA1_AND_MD5, BASICS, HASHES, BUDGET, IS_LISTED_LUA, CHECK].join("\n");
