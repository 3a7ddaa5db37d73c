/**
 * Envoy's compressor for Zstd holds a stream back until it ends. This Lua calls the image's own library instead, and
 * flushes each chunk. It defines `new_zstd`, which gives nothing where the library is missing, and `send_zstd`.
 */
export const ZSTD_STREAMS = `
local LEVEL, SET_LEVEL, FLUSH, FINISH = 1, 100, 1, 2
local ffi, zstd
local has_zstd, workspace_bytes = pcall(function()
  ffi = require("ffi")
  ffi.cdef([[
    typedef struct { const char *data; size_t size, position; } zstd_buffer;
    size_t ZSTD_estimateCStreamSize(int);
    void *ZSTD_initStaticCStream(void *, size_t);
    size_t ZSTD_CCtx_setParameter(void *, int, int);
    size_t ZSTD_compressStream2(void *, zstd_buffer *, zstd_buffer *, int);
    unsigned ZSTD_isError(size_t);]])
  zstd = ffi.load("libzstd.so.1")
  return tonumber(zstd.ZSTD_estimateCStreamSize(LEVEL))
end)

-- The memory is Lua's own, so the collector knows what an abandoned stream holds.
local function new_zstd()
  if not has_zstd then return nil end
  local workspace = ffi.new("uint64_t[?]", math.ceil(workspace_bytes / 8))
  local context = zstd.ZSTD_initStaticCStream(workspace, workspace_bytes)
  if context == nil or zstd.ZSTD_isError(zstd.ZSTD_CCtx_setParameter(context, SET_LEVEL, LEVEL)) ~= 0 then return nil end
  return {workspace = workspace, context = context}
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
end`;
