import { digest } from "../../common/digest.ts";
import type { RequestFacts } from "../model/messages.ts";
import type { FilterSecret } from "../model/policies.ts";
import type { Upstream } from "../model/upstreams.ts";
import { literally, withoutClientsOwn } from "../xds/headers.ts";
import { type ClusterNames, type Json, scriptStep, typed } from "../xds/messages.ts";
import { secretSource } from "../xds/secrets.ts";
import { type TokenKeys, type TokenProvider, verifyTokens } from "../xds/tokens.ts";
import type { ChosenPaths, SignInPaths } from "./oidc-paths.ts";

export interface SignIn {
  /** The policy, the provider and the client, whose sessions are apart from all others. */
  identity: string;
  issuer: string;
  clientId: string;
  /** As the token endpoint is to get it. */
  clientSecret: FilterSecret;
  clientAuthentication: "Basic" | "Post";
  /** Signs and encrypts the cookies. */
  sessionKey: FilterSecret;
  authorizationUrl: string;
  token: { url: string; upstream: Upstream };
  keys: TokenKeys;
  endSessionUrl?: string | undefined;
  signedOutUrl?: string | undefined;
  scopes: string[];
  refresh: boolean;
  forwardToken?: "Access" | "ID" | undefined;
  claimsToHeaders: TokenProvider["claimsToHeaders"];
  chosen: ChosenPaths;
  paths: SignInPaths;
}

const STATE = "wakegate.sign-in";
/** The scheme, host and port as the client sees them. */
const ORIGIN = `%DYNAMIC_METADATA(${STATE}:origin)%`;
const ID_TOKEN_HEADER = "x-wakegate-id-token";

/**
 * Goes around Envoy's filter. That redirects after a callback to whatever URL the `state` parameter holds, puts a second
 * `?` in an end-session URL that has a query, sets only `Secure` cookies, and would log the query of a request that it
 * refused to redirect. `asks_for_page` is the twin of `asksForPage`.
 */
const AROUND = `
local function asks_for_page(headers)
  local method, accept = headers:get(":method"), headers:get("accept") or "*/*"
  if (method ~= "GET" and method ~= "HEAD") or headers:get("upgrade") or headers:get("x-requested-with") then return false end
  if accept:lower():find("text/html", 1, true) then return true end
  return accept == "*/*" and not (headers:get("sec-fetch-dest") or headers:get("referer") or headers:get("authorization"))
end
function envoy_on_request(request)
  local store, headers, context = request:streamInfo():dynamicMetadata(), request:headers(), request:filterContext()
  local secure = (headers:get("x-forwarded-proto") or ""):lower():find("^https")
  store:set("${STATE}", "origin", (secure and "https://" or "http://") .. headers:get(":authority"))
  local step = context:get("steps")[headers:get(":path"):match("^[^?]*")]
  store:set("${STATE}", context:get("prefix"), step or asks_for_page(headers) and "page" or "no-page")
end
local function mended(location, step, origin, context)
  if step == "callback" and location:sub(1, #origin + 1) ~= origin .. "/" then return origin .. context:get("home") end
  if step == "sign-out" then return context:get("signed_out") or origin .. "/" end
  if step == "end-session" then return (location:gsub("^([^?]*%?[^?]*)%?", "%1&"):gsub("id_token_hint=&", "", 1)) end
  return location
end
function envoy_on_response(response)
  local state = response:streamInfo():dynamicMetadata():get("${STATE}")
  if not state then return end
  local headers, context = response:headers(), response:filterContext()
  local prefix, location = context:get("prefix"), headers:get("location")
  local step = state[prefix]
  if step == "no-page" and location then
    headers:replace(":status", "401")
    headers:remove("location")
    headers:remove("set-cookie")
    return
  end
  if location and step ~= "admitted" then headers:replace("location", mended(location, step, state.origin, context)) end
  local cookies, has_ours = {}, false
  for index = 1, headers:getNumValues("set-cookie") do
    local cookie = headers:getAtIndex("set-cookie", index - 1)
    if cookie:sub(1, #prefix) == prefix then
      has_ours = true
      if state.origin:find("^http:") then cookie = cookie:gsub(";secure", "") end
      if step == "ended" then cookie = cookie:gsub("=[^;]*", "=", 1):gsub("Max%-Age=%d+", "Max-Age=0") end
    end
    cookies[index] = cookie
  end
  if not has_ours then return end
  headers:remove("set-cookie")
  for _, cookie in ipairs(cookies) do headers:add("set-cookie", cookie) end
  headers:replace("cache-control", "no-store")
end`;

/**
 * Envoy leaves the decrypted tokens in the Cookie header. And a provider may answer a refresh without an ID token, which
 * would leave a session that nothing can verify, so that one ends and the client asks again.
 */
const ADMIT = `
function envoy_on_request(request)
  local store, headers, context = request:streamInfo():dynamicMetadata(), request:headers(), request:filterContext()
  local prefix = context:get("prefix")
  store:set("${STATE}", prefix, "admitted")
  if not headers:get(context:get("header")) then
    store:set("${STATE}", prefix, "ended")
    request:respond({[":status"] = "307", location = store:get("${STATE}").origin .. headers:get(":path")}, nil)
  end
  local kept = {}
  for index = 1, headers:getNumValues("cookie") do
    for cookie in headers:getAtIndex("cookie", index - 1):gmatch("[^; ][^;]*") do
      if cookie:sub(1, #prefix) ~= prefix then kept[#kept + 1] = cookie end
    end
  end
  headers:remove("cookie")
  if #kept > 0 then headers:add("cookie", table.concat(kept, "; ")) end
end`;

/** Whether a client can follow a redirect to the provider. Any other gets 401. */
export function asksForPage({ method, upgrade, headers }: RequestFacts): boolean {
  if (!["GET", "HEAD"].includes(method) || upgrade || headers.has("x-requested-with")) return false;
  const accept = headers.get("accept")?.join(",") ?? "*/*";
  if (accept.toLowerCase().includes("text/html")) return true;
  return accept === "*/*" && !["sec-fetch-dest", "referer", "authorization"].some((name) => headers.has(name));
}

/** It changes with the cookies' path, or a cookie from before would hide its namesake. */
export function cookiePrefix({ identity, paths }: SignIn): string {
  return `wakegate-${digest(`${identity} ${paths.cookies}`, 12)}-`;
}

const idTokenHeader = ({ forwardToken }: SignIn): string => (forwardToken === "ID" ? "authorization" : ID_TOKEN_HEADER);

/** These let only a request with a session pass. */
export function signInSteps(signIn: SignIn, clusterOf: ClusterNames): Json[] {
  const { paths, endSessionUrl, signedOutUrl } = signIn;
  const steps = { [paths.callback]: "callback", [paths.signOut]: endSessionUrl ? "end-session" : "sign-out" };
  const context = { prefix: cookiePrefix(signIn), steps, home: paths.cookies, signed_out: signedOutUrl };
  return [
    ...withoutClientsOwn(ID_TOKEN_HEADER),
    scriptStep("around-sign-in", AROUND, context),
    typed("filters.http.oauth2.v3.OAuth2", { config: oauthConfig(signIn, clusterOf) }),
  ];
}

/** These verify the session's ID token, which Envoy's filter does not read. */
export function sessionSteps(signIn: SignIn, clusterOf: ClusterNames): Json[] {
  const { issuer, clientId, keys, forwardToken, claimsToHeaders } = signIn;
  const header = idTokenHeader(signIn);
  const isForwarded = forwardToken === "ID";
  const provider: TokenProvider = {
    name: "sign-in",
    issuer,
    audiences: [clientId],
    keys,
    from: { headers: [{ name: header, prefix: isForwarded ? "Bearer " : "" }], cookies: [], queryParams: [] },
    claimsToHeaders,
    forwardToken: isForwarded,
    clockSkewSeconds: 60,
  };
  return [
    scriptStep("admit-session", ADMIT, { prefix: cookiePrefix(signIn), header }),
    ...verifyTokens([provider], false, clusterOf),
  ];
}

function oauthConfig(signIn: SignIn, clusterOf: ClusterNames): Json {
  const { token, paths, endSessionUrl, signedOutUrl, forwardToken } = signIn;
  return {
    authorization_endpoint: signIn.authorizationUrl,
    token_endpoint: { uri: token.url, cluster: clusterOf(token.upstream), timeout: "10s" },
    ...(endSessionUrl && {
      end_session_endpoint: endSessionUrl,
      // A provider refuses a URL that is not registered with it.
      post_logout_redirect_uri: signedOutUrl ? { uri: literally(signedOutUrl) } : { disabled: true },
    }),
    credentials: {
      client_id: signIn.clientId,
      token_secret: secretSource(signIn.clientSecret),
      hmac_secret: secretSource(signIn.sessionKey),
      cookie_names: cookieNames(cookiePrefix(signIn)),
    },
    auth_type: signIn.clientAuthentication === "Basic" ? "BASIC_AUTH" : "URL_ENCODED_BODY",
    auth_scopes: signIn.scopes,
    redirect_uri: ORIGIN + paths.callback,
    original_request_uri: ORIGIN,
    redirect_path_matcher: { path: { exact: paths.callback } },
    signout_path: { path: { exact: paths.signOut } },
    use_refresh_token: signIn.refresh,
    // For a provider that does not say how long its access token lasts.
    default_expires_in: "300s",
    forward_id_token: { header: idTokenHeader(signIn) },
    forward_bearer_token: forwardToken === "Access",
    disable_access_token_set_cookie: forwardToken !== "Access",
    token_cookie_chunking: {},
    cookie_configs: cookieConfigs(paths),
  };
}

function cookieNames(prefix: string): Json {
  return {
    bearer_token: `${prefix}access`,
    id_token: `${prefix}id`,
    refresh_token: `${prefix}refresh`,
    oauth_hmac: `${prefix}hmac`,
    oauth_expires: `${prefix}expires`,
    oauth_nonce: `${prefix}nonce`,
    code_verifier: `${prefix}verifier`,
  };
}

/** Each sign-in that is begun leaves two cookies, which would pile up on every request if they had the session's path. */
function cookieConfigs({ cookies, callback }: SignInPaths): Json {
  const session = { same_site: "LAX", path: cookies };
  const flow = { same_site: "LAX", path: callback };
  return {
    bearer_token_cookie_config: session,
    id_token_cookie_config: session,
    refresh_token_cookie_config: session,
    oauth_hmac_cookie_config: session,
    oauth_expires_cookie_config: session,
    oauth_nonce_cookie_config: flow,
    code_verifier_cookie_config: flow,
  };
}
