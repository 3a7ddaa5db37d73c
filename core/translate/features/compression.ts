import * as z from "zod";
import { mutateResponse, setHeader } from "../xds/headers.ts";
import { type Json, scriptStep, typed } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";
import { ZSTD_STREAMS } from "./zstd-streams.ts";

const algorithm = z.enum(["Gzip", "Brotli", "Zstd"]);
type Algorithm = z.output<typeof algorithm>;

const CODINGS: Record<Algorithm, string> = { Gzip: "gzip", Brotli: "br", Zstd: "zstd" };
const MIN_BYTES = 128;

export const compression = feature({
  field: "compression",
  schema: z
    .strictObject({
      algorithms: z
        .array(algorithm)
        .max(3)
        .describe("Of those that a client likes best, the first is used. An empty list lifts a wider policy's."),
    })
    .describe("Compresses responses that are text."),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: ({ algorithms }) => [...new Set(algorithms)],
  envoy: { filters: { answer: (algorithms) => (algorithms.length > 0 ? steps(algorithms) : []) } },
  describe: (algorithms) => ({ compression: algorithms.join(", ") }),
});

// Envoy's compressors can neither follow the policy's order nor tell a stream from a file. So a script chooses, and
// briefly gives the response a type that only the chosen one takes.
const CHOSEN = "wakegate/";
const OWN_TYPE_HEADER = "x-wakegate-content-type";

const CHOOSE = `${ZSTD_STREAMS}

local TYPES = {}
for name in ([[application/json application/x-ndjson application/ndjson application/jsonl application/xml
  application/javascript application/x-javascript application/yaml application/wasm font/otf font/ttf
  image/x-icon image/vnd.microsoft.icon]]):gmatch("%S+") do TYPES[name] = true end

local function lower(headers, name) return (headers:get(name) or ""):lower() end

local function is_text(media)
  if media == "text/event-stream" or media:find("^application/grpc") or media:find("^application/connect") then
    return false
  end
  return TYPES[media] or media:find("^text/") or media:find("%+json$") or media:find("%+xml$")
end

local function choose(codings, accepted, except)
  local weights = {}
  for name, rest in accepted:gmatch("([^%s,;]+)([^,]*)") do weights[name] = tonumber(rest:match("q=([%d.]+)") or 1) or 0 end
  local best, most = nil, 0
  for _, coding in ipairs(codings) do
    local weight = weights[coding] or weights["*"] or 0
    if weight > most and coding ~= except then best, most = coding, weight end
  end
  return most >= (weights.identity or 0) and best
end

function envoy_on_response(response)
  local headers, asked = response:headers(), response:requestHeaders()
  local status, own = headers:get(":status"), headers:get("content-type")
  local length = tonumber(headers:get("content-length") or "")
  headers:remove("${OWN_TYPE_HEADER}")
  if own and not is_text(own:lower():match("^[^;%s]*")) or not own and status ~= "304" then return end
  if status == "101" or headers:get("content-encoding") or lower(asked, "content-type"):find("^application/grpc") then return end
  if lower(headers, "cache-control"):find("no%-transform") then return end
  if length and length < ${MIN_BYTES} and status ~= "304" and status ~= "206" then return end

  local vary = lower(headers, "vary")
  if vary ~= "*" and not vary:find("accept%-encoding") then headers:add("vary", "Accept-Encoding") end
  if status == "304" or status == "206" or status == "204" or asked:get(":method") == "HEAD" then return end
  local codings, accepted = response:filterContext():get("codings"), lower(asked, "accept-encoding")
  local coding, stream = choose(codings, accepted), nil
  if coding == "zstd" and not length then
    -- Only from HTTP/1.1 are there never any trailers.
    stream = lower(headers, "transfer-encoding") == "chunked" and new_zstd()
    if not stream then coding = choose(codings, accepted, "zstd") end
  end
  if not coding then return end
  headers:remove("accept-ranges")
  if stream then
    local etag = headers:get("etag")
    if etag and not etag:find("^W/") then headers:replace("etag", "W/" .. etag) end
    headers:replace("content-encoding", coding)
    return send_zstd(response, stream)
  end
  headers:replace("${OWN_TYPE_HEADER}", own)
  headers:replace("content-type", "${CHOSEN}" .. coding)
end`;

const RESTORE_TYPE = mutateResponse(
  { append: setHeader("content-type", `%RESP(${OWN_TYPE_HEADER})%`) },
  { remove: OWN_TYPE_HEADER },
);

/** A response meets them from last to first. */
function steps(algorithms: readonly Algorithm[]): Json[] {
  const codings = algorithms.map((name) => CODINGS[name]);
  return [RESTORE_TYPE, ...algorithms.map(compressor), scriptStep("choose-coding", CHOOSE, { codings })];
}

function compressor(name: Algorithm): Json {
  const library = name.toLowerCase();
  // Envoy's default for Gzip is a window of 4 KiB, which finds few repeats.
  const settings = name === "Gzip" ? { window_bits: 15, memory_level: 8 } : {};
  return typed("filters.http.compressor.v3.Compressor", {
    compressor_library: {
      name: library,
      typed_config: typed(`compression.${library}.compressor.v3.${name}`, settings),
    },
    response_direction_config: {
      common_config: { content_type_matcher: [{ exact: CHOSEN + CODINGS[name] }] },
      weaken_etag_on_compress: true,
    },
  });
}
