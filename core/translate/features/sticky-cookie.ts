import { createHash } from "node:crypto";
import { hostAndPort } from "../../common/hostnames.ts";
import { quoteRegex } from "../../common/regex.ts";
import type { Forward, ValueMatch } from "../model/http.ts";
import type { Upstream } from "../model/upstreams.ts";
import { upstreamsOf } from "../routing/handling.ts";
import { backendName } from "../routing/words.ts";
import { mutateResponse, setHeader } from "../xds/headers.ts";
import { type ClusterNames, type Json, scriptStep } from "../xds/messages.ts";
import { CHOICE_LUA, hashOfNoted, noteBackend } from "./chosen-backend.ts";

// The cookie has ingress-nginx's form, `key|mark`, so that its clients keep their place. The key is a pod's token, or
// else any text whose hash chooses a pod. The mark names the backend. More can follow, where rules share a cookie.

export interface CookieAttributes {
  name: string;
  path: string;
  domain?: string | undefined;
  expiresSeconds?: number | undefined;
  maxAgeSeconds?: number | undefined;
  /** Otherwise it is `Secure` only over TLS. */
  alwaysSecure?: true | undefined;
  sameSite?: "None" | "Lax" | "Strict" | undefined;
  /** Those that drop a cookie with `SameSite=None` get it without. */
  sparesOldBrowsers?: true | undefined;
}

export interface StickyCookie extends CookieAttributes {
  kind: "sticky";
  /** The cookie names a pod, so that no client moves when pods are added. */
  persistent?: true | undefined;
  /** A client stays with the pod that has stood in for its own. */
  changesOnFailure?: true | undefined;
  /** The rule has a canary, so a cookie that lacks the backend's mark is given it. */
  keepsBackend?: true | undefined;
  /** By `backendName`, those that keep their clients, each with the text from which its mark and tokens are made. */
  salts: Record<string, string>;
}

const md5 = (text: string): string => createHash("md5").update(text).digest("hex");
const markOf = (salt: string): string => md5(md5(salt) + salt);

/** Met by the requests whose cookie keeps them with that backend. */
export function markedFor(cookie: string, salt: string): ValueMatch {
  const value = String.raw`(?:\C*; *)?${quoteRegex(cookie)}=[^;]*\|${markOf(salt)}(?:[|;]\C*)?`;
  return { name: "cookie", kind: "regex", value };
}

export function keepsClients({ salts }: StickyCookie, upstream: Upstream): boolean {
  return Object.hasOwn(salts, backendName(upstream));
}

export function namesPods({ persistent, changesOnFailure }: Omit<StickyCookie, "salts" | "path">): boolean {
  return Boolean(persistent || changesOnFailure);
}

const STATE = "wakegate.affinity";
const SERVED_BY = "x-wakegate-served-by";
const MAX_MARKS = 8;

export const HASH_OF_COOKIE = hashOfNoted(STATE);

const SCRIPT = `${CHOICE_LUA}
local function has(text, part) return text:find(part, 1, true) end

local function drops_same_site_none(agent)
  return agent:find("Chrome/[456]") or has(agent, "CPU iPhone OS 12") or has(agent, "iPad; CPU OS 12")
    or (has(agent, "Macintosh") and has(agent, "Intel Mac OS X 10_14") and has(agent, "Safari") and not has(agent, "Chrome"))
end

-- A browser sends one for each path that has set one. The backend's own comes first, and then the narrowest.
local function presented(headers, name, mark)
  local first_key, first_marks
  for index = 0, headers:getNumValues("cookie") - 1 do
    for each, key, marks in (";" .. headers:getAtIndex("cookie", index)):gmatch('; *([^;= ]+)="?([%w.]+)([^;]*)') do
      if each == name and #key <= 64 then
        if has(marks, mark) then return key, marks end
        if not first_key then first_key, first_marks = key, marks end
      end
    end
  end
  return first_key, first_marks
end

local function pod_of(backend, key)
  local _, last = has(backend.pods, " " .. key .. "=")
  return last and backend.pods:match("^%S+", last + 1)
end

local function token_of(backend, pod)
  local first = has(backend.pods, "=" .. pod .. " ")
  return first and backend.pods:sub(first - 32, first - 1)
end

function envoy_on_request(request)
  local backend, cookie = chosen(request), request:filterContext():get("cookie")
  if not backend then return end
  local key, marks = presented(request:headers(), cookie.name, backend.mark)
  local state = {
    key = key or ("%08x%08x"):format(math.random(2 ^ 31 - 1), math.random(2 ^ 31 - 1)),
    marks = marks or "",
    is_new = not key,
    is_old_browser = cookie.sparesOldBrowsers and drops_same_site_none(request:headers():get("user-agent") or "") and true,
  }
  request:streamInfo():dynamicMetadata():set("${STATE}", "state", state)
  hash_by(request, "${STATE}", state.key)
  local pod = key and pod_of(backend, key)
  if pod then request:setUpstreamOverrideHost(pod, false) end
end

local function key_after(state, backend, cookie, tries, pod)
  local own = pod_of(backend, state.key)
  local has_failed = tries > 1 or (own and own ~= pod)
  local moves = (cookie.persistent and not own) or (cookie.changesOnFailure and has_failed)
  return moves and token_of(backend, pod) or state.key
end

local function baked(key, state, backend, cookie, is_tls)
  local value = {key, backend.mark}
  for mark in state.marks:gmatch("|(%x+)") do
    if #mark == 32 and mark ~= backend.mark and #value <= ${MAX_MARKS} then value[#value + 1] = mark end
  end
  local parts = {cookie.name .. "=" .. table.concat(value, "|")}
  local function add(name, text) parts[#parts + 1] = text and name .. text or nil end
  add("Expires=", cookie.expiresSeconds and os.date("!%a, %d %b %Y %H:%M:%S GMT", os.time() + cookie.expiresSeconds))
  add("Max-Age=", cookie.maxAgeSeconds and ("%.0f"):format(cookie.maxAgeSeconds))
  add("Domain=", cookie.domain)
  add("Path=", cookie.path)
  add("Secure", (cookie.alwaysSecure or is_tls) and "")
  add("HttpOnly", "")
  add("SameSite=", not state.is_old_browser and cookie.sameSite)
  return table.concat(parts, "; ")
end

function envoy_on_response(response)
  local headers, info = response:headers(), response:streamInfo()
  local tries, pod = (headers:get("${SERVED_BY}") or ""):match("^(%d+) (%S+:%d+)$")
  headers:remove("${SERVED_BY}")
  local noted = info:dynamicMetadata():get("${STATE}")
  if not (noted and pod) then return end
  local state, backend, cookie = noted.state, chosen(response), response:filterContext():get("cookie")
  local key = key_after(state, backend, cookie, tonumber(tries), pod)
  if state.is_new or key ~= state.key or (cookie.keepsBackend and not has(state.marks, backend.mark)) then
    headers:add("set-cookie", baked(key, state, backend, cookie, info:downstreamSslConnection()))
  end
end`;

/** A script cannot ask which pod has answered. */
const NOTE_POD = mutateResponse({
  append: setHeader(SERVED_BY, "%UPSTREAM_REQUEST_ATTEMPT_COUNT% %UPSTREAM_REMOTE_ADDRESS%"),
});

export function stickySteps(value: StickyCookie, forward: Forward, clusterOf: ClusterNames): Json[] {
  const { kind: _, salts, ...cookie } = value;
  const upstreams = upstreamsOf(forward);
  const backends = upstreams.flatMap((upstream) => {
    const salt = salts[backendName(upstream)];
    if (salt === undefined) return [];
    // Only where they are needed, since the route then changes with each pod.
    const pods = namesPods(value) ? upstream.pods.map(hostAndPort) : [];
    const tokens = pods.map((pod) => ` ${md5(salt + pod)}=${pod}`);
    return { cluster: clusterOf(upstream), mark: markOf(salt), pods: `${tokens.join("")} ` };
  });
  if (backends.length === 0) return [];
  return [...noteBackend(upstreams.length), scriptStep("affinity", SCRIPT, { cookie, backends }), NOTE_POD];
}
