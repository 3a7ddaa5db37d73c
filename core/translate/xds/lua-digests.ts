// Envoy's Lua has no digests of its own, and the image may lack a library for them. Each text defines local functions.

/** `hash(text, state, compress, is_big_endian)`, the frame that MD5 and SHA-1 share. */
const FRAME = String.raw`
local bit = require("bit")
local band, bor, bxor, bnot, rol, tobit = bit.band, bit.bor, bit.bxor, bit.bnot, bit.rol, bit.tobit
local lshift, rshift, bswap = bit.lshift, bit.rshift, bit.bswap
local words = {}
local function bytes_of(word)
  return string.char(band(word, 255), band(rshift(word, 8), 255), band(rshift(word, 16), 255), rshift(word, 24))
end
local function hash(text, state, compress, is_big_endian)
  local length = is_big_endian and "\0\0\0\0" .. bytes_of(bswap(#text * 8)) or bytes_of(#text * 8) .. "\0\0\0\0"
  text = text .. "\128" .. ("\0"):rep((55 - #text) % 64) .. length
  for start = 1, #text, 64 do
    for index = 0, 15 do
      local a, b, c, d = text:byte(start + index * 4, start + index * 4 + 3)
      local word = bor(a, lshift(b, 8), lshift(c, 16), lshift(d, 24))
      words[index] = is_big_endian and bswap(word) or word
    end
    compress(state)
  end
  for index, word in ipairs(state) do state[index] = bytes_of(is_big_endian and bswap(word) or word) end
  return table.concat(state)
end`;

/** `sha1(text)`, as 20 bytes. */
export const SHA1 = `${FRAME}
local function sha1_block(state)
  local a, b, c, d, e = state[1], state[2], state[3], state[4], state[5]
  for i = 16, 79 do words[i] = rol(bxor(words[i - 3], words[i - 8], words[i - 14], words[i - 16]), 1) end
  for i = 0, 79 do
    local mixed
    if i < 20 then mixed = bxor(d, band(b, bxor(c, d))) + 0x5a827999
    elseif i < 40 then mixed = bxor(b, c, d) + 0x6ed9eba1
    elseif i < 60 then mixed = bor(band(b, c), band(d, bor(b, c))) + 0x8f1bbcdc
    else mixed = bxor(b, c, d) + 0xca62c1d6 end
    a, b, c, d, e = tobit(rol(a, 5) + mixed + e + words[i]), a, rol(b, 30), c, d
  end
  state[1], state[2], state[3] = tobit(state[1] + a), tobit(state[2] + b), tobit(state[3] + c)
  state[4], state[5] = tobit(state[4] + d), tobit(state[5] + e)
end
local function sha1(text) return hash(text, {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}, sha1_block, true) end`;

/** `sha1(text)`, and `md5(text)` as 16 bytes. */
export const SHA1_AND_MD5 = `${SHA1}
local SINES, SHIFTS = {}, {[0] = 7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21}
for i = 0, 63 do SINES[i] = tobit(math.floor(math.abs(math.sin(i + 1)) * 2 ^ 32)) end
local function md5_block(state)
  local a, b, c, d = state[1], state[2], state[3], state[4]
  for i = 0, 63 do
    local mixed
    if i < 16 then mixed = bxor(d, band(b, bxor(c, d))) + words[i]
    elseif i < 32 then mixed = bxor(c, band(d, bxor(b, c))) + words[band(5 * i + 1, 15)]
    elseif i < 48 then mixed = bxor(b, c, d) + words[band(3 * i + 5, 15)]
    else mixed = bxor(c, bor(b, bnot(d))) + words[band(7 * i, 15)] end
    a, b, c, d = d, tobit(b + rol(tobit(a + mixed + SINES[i]), SHIFTS[rshift(i, 4) * 4 + band(i, 3)])), b, c
  end
  state[1], state[2], state[3], state[4] = tobit(state[1] + a), tobit(state[2] + b), tobit(state[3] + c), tobit(state[4] + d)
end
local function md5(text) return hash(text, {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476}, md5_block, false) end`;
