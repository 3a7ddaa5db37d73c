import { hostAndPort } from "../../common/hostnames.ts";
import type { Template } from "../model/templates.ts";
import type { Upstream } from "../model/upstreams.ts";
import { type ClusterNames, type Json, scriptStep } from "../xds/messages.ts";
import { VARIABLES_LUA } from "../xds/variables.ts";
import { CHOICE_LUA, hashOfNoted, noteBackend } from "./chosen-backend.ts";

/** Requests for which a template gives the same text go to the same pod. */
export interface Key {
  template: Template;
  /** They go to any pod of the same group of this many instead. */
  subsetSize?: number | undefined;
}

const STATE = "wakegate.key";

export const HASH_OF_KEY = hashOfNoted(STATE);

const SCRIPT = `${VARIABLES_LUA}${CHOICE_LUA}
local PRIME = 2 ^ 31 - 1

-- A jump hash, which gives one more group its share of the keys and moves no others.
local function group_of(key, count)
  local state, group, candidate = 0, 0, 0
  for index = 1, #key do state = (state + key:byte(index) + 1) * 1583458 % PRIME end
  while candidate < count do
    group, state = candidate, (bit.bxor(state, bit.rshift(state, 15)) + 1) * 950706 % PRIME
    candidate = math.floor((group + 1) * PRIME / (state + 1))
  end
  return group
end

function envoy_on_request(request)
  local backend = chosen(request)
  if not backend then return end
  local key = fill(backend.template, {headers = request:headers(), info = request:streamInfo()})
  hash_by(request, "${STATE}", key)
  local pods, size = backend.pods, backend.size
  if not pods then return end
  -- The last group is filled up with the first pods.
  local place = group_of(key, math.ceil(#pods / size)) * size + math.random(size) - 1
  request:setUpstreamOverrideHost(pods[place % #pods + 1], false)
end`;

/** For all of a route's backends, of which some may have a key. */
export function keySteps(
  all: readonly { upstream: Upstream; key: Key | undefined }[],
  clusterOf: ClusterNames,
): Json[] {
  const backends = all.flatMap(({ upstream, key }) => {
    if (!key) return [];
    const { pods } = upstream;
    const size = Math.min(key.subsetSize ?? 0, pods.length);
    return {
      cluster: clusterOf(upstream),
      template: key.template,
      ...(size > 0 && { size, pods: pods.map(hostAndPort) }),
    };
  });
  return backends.length > 0 ? [...noteBackend(all.length), scriptStep("hash-key", SCRIPT, { backends })] : [];
}
