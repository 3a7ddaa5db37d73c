import * as z from "zod";
import { addressNote, LISTED } from "../guards/addresses.ts";
import type { Cidr } from "../model/guards.ts";
import { scriptStep } from "../xds/messages.ts";
import { feature, narrowestWins } from "./feature.ts";
import { exemptionText } from "./rate-counters.ts";

export interface Concurrency {
  /** How many of one address's requests may be in progress. */
  most: number;
  status: number;
  /** Routes are counted together if this is equal. */
  sharedBy: string;
  exempt?: Cidr[] | undefined;
}

/**
 * No script runs when a client disconnects, so a counter would leak. But Envoy keeps a request's handle in the
 * interpreter's registry for exactly as long as the request lasts, so the script lists handles and looks there. Each
 * worker has an interpreter, and so counts, of its own.
 */
const SCRIPT = `
local registry, WEAK = debug.getregistry(), {__mode = "v"}
-- All of these are weak, so that a client's list goes with its last request.
local lists, held = setmetatable({}, WEAK), setmetatable({}, {__mode = "k"})

local function slot_of(request)
  for slot, value in pairs(registry) do
    if rawequal(value, request) then return slot end
  end
end

local function free_place(list, most)
  for place = 1, most do
    local request = list[place]
    if not request or not rawequal(registry[held[request].slot], request) then return place end
  end
end

function envoy_on_request(request)
  local limit = request:filterContext()
  local noted = limit:get("exempts") and request:streamInfo():dynamicMetadata():get("${LISTED.filter}")
  if noted and noted.${LISTED.key} ~= "${LISTED.no}" then return end
  local client = limit:get("sharedBy") .. " " .. request:streamInfo():downstreamRemoteAddress():gsub(":%d+$", "")
  local list, most = lists[client] or setmetatable({}, WEAK), limit:get("most")
  local place = free_place(list, most)
  if not place then return request:respond({[":status"] = limit:get("status")}, nil) end
  lists[client], list[place], held[request] = list, request, {list = list, slot = slot_of(request)}
end`;

/** No policy has this field: an Ingress's `limit-connections` sets it. */
export const concurrency = feature({
  field: "concurrentRequests",
  schema: z.custom<Concurrency>(),
  whenInvalid: "ignore",
  merge: narrowestWins,
  resolve: (value) => value,
  envoy: {
    filters: {
      access: ({ most, status, sharedBy, exempt }) => [
        ...(exempt ? [addressNote(exempt)] : []),
        scriptStep("concurrency", SCRIPT, { most, status: String(status), sharedBy, exempts: exempt !== undefined }),
      ],
    },
  },
  describe: ({ most, status, sharedBy, exempt }) => ({
    "concurrent requests": `${most} per client across ${sharedBy}${exemptionText(exempt)}, then ${status}`,
  }),
});
