/**
 * Envoy's compressor for Zstd holds a stream back until it ends. This Lua calls the image's own library instead, and
 * flushes each chunk. It defines `new_zstd`, which gives nothing without the library or room, and `send_zstd`.
 */
export const ZSTD_STREAMS = `
local FIRST_SETTING, FLUSH, FINISH = 101, 1, 2
-- The fastest strategy with a window of 32 KiB, like Gzip's. The hash and chain logs are equal, so this order suits
-- both the struct and the numbers of the settings.
local SETTINGS = {15, 13, 13, 1, 5, 0, 1}
local ffi, zstd
local has_zstd, workspace_bytes = pcall(function()
  ffi = require("ffi")
  ffi.cdef([[
    typedef struct { const char *data; size_t size, position; } zstd_buffer;
    typedef struct { unsigned values[7]; } zstd_settings;
    size_t ZSTD_estimateCStreamSize_usingCParams(zstd_settings);
    void *ZSTD_initStaticCStream(void *, size_t);
    size_t ZSTD_CCtx_setParameter(void *, int, int);
    size_t ZSTD_compressStream2(void *, zstd_buffer *, zstd_buffer *, int);
    unsigned ZSTD_isError(size_t);]])
  zstd = ffi.load("libzstd.so.1")
  return tonumber(zstd.ZSTD_estimateCStreamSize_usingCParams(ffi.new("zstd_settings", {SETTINGS})))
end)

-- The memory is Lua's own, so the collector frees an abandoned stream's. But Envoy's guard against running out of memory
-- does not see it, so the streams are counted.
local MOST_STREAMS, streams = 100, setmetatable({}, {__mode = "k"})
local collected_at

local function is_full()
  local count = 0
  for _ in pairs(streams) do count = count + 1 end
  if count < MOST_STREAMS or collected_at == os.time() then return count >= MOST_STREAMS end
  collected_at = os.time()
  collectgarbage()
  return is_full()
end

local function new_zstd()
  if not has_zstd or is_full() then return nil end
  local workspace = ffi.new("uint64_t[?]", math.ceil(workspace_bytes / 8))
  local context = zstd.ZSTD_initStaticCStream(workspace, workspace_bytes)
  if context == nil then return nil end
  for index, value in ipairs(SETTINGS) do
    if zstd.ZSTD_isError(zstd.ZSTD_CCtx_setParameter(context, FIRST_SETTING + index - 1, value)) ~= 0 then return nil end
  end
  local stream = {workspace = workspace, context = context}
  streams[stream] = true
  return stream
end

local ROOM = 65536
local room = has_zstd and ffi.new("char[?]", ROOM)

local function pack(stream, text, mode)
  stream.text = text
  local input, parts = ffi.new("zstd_buffer", text, #text, 0), {}
  repeat
    local output = ffi.new("zstd_buffer", room, ROOM, 0)
    local left = zstd.ZSTD_compressStream2(stream.context, output, input, mode)
    assert(zstd.ZSTD_isError(left) == 0, "Zstd failed")
    parts[#parts + 1] = ffi.string(room, output.position)
  until left == 0
  stream.text = nil
  return table.concat(parts)
end

-- The loop ends while the last chunk can still be changed, unless trailers follow it.
local function send_zstd(response, stream)
  local last, packed
  for chunk in response:bodyChunks() do
    last, packed = chunk, pack(stream, chunk:getBytes(0, chunk:length()), FLUSH)
    chunk:setBytes(packed)
  end
  if last then last:setBytes(packed .. pack(stream, "", FINISH)) end
  streams[stream] = nil
end`;
