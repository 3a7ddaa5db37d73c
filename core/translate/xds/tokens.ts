import type { Upstream } from "../model/upstreams.ts";
import { claimPath } from "../values/claims.ts";
import { withoutClientsOwn } from "./headers.ts";
import { CLAIMS_KEY } from "./identity.ts";
import { type ClusterNames, type Json, typed } from "./messages.ts";

/** A checked JWKS, or the server that has one. */
export type TokenKeys = { jwks: string } | { url: string; upstream: Upstream; cacheSeconds: number };

/** Names of headers are in lower case. */
export interface TokenPlaces {
  headers: { name: string; prefix: string }[];
  cookies: string[];
  queryParams: string[];
}

export interface TokenProvider {
  name: string;
  issuer: string | undefined;
  /** With none, any audience will do. */
  audiences: string[];
  keys: TokenKeys;
  from: TokenPlaces;
  claimsToHeaders: { claim: string; header: string }[];
  forwardToken: boolean;
  /** At least 1, since Envoy takes 0 for its default. */
  clockSkewSeconds: number;
}

/** Steps that let a request on if any of the providers accepts its token. The last may wait for keys. */
export function verifyTokens(
  providers: readonly TokenProvider[],
  isOptional: boolean,
  clusterOf: ClusterNames,
): Json[] {
  const requirements = [
    ...providers.map(({ name }) => ({ provider_name: name })),
    ...(isOptional ? [{ allow_missing: {} }] : []),
  ];
  const verifier = typed("filters.http.jwt_authn.v3.JwtAuthentication", {
    providers: Object.fromEntries(providers.map((provider) => [provider.name, renderProvider(provider, clusterOf)])),
    rules: [
      { match: { prefix: "" }, requires: requirements[1] ? { requires_any: { requirements } } : requirements[0] },
    ],
  });
  return [...withoutClientsOwn(...claimHeaders(providers)), verifier];
}

export function claimHeaders(providers: readonly TokenProvider[]): string[] {
  return [...new Set(providers.flatMap(({ claimsToHeaders }) => claimsToHeaders.map(({ header }) => header)))];
}

function renderProvider(provider: TokenProvider, clusterOf: ClusterNames): Json {
  const { issuer, audiences, keys, from, claimsToHeaders, forwardToken, clockSkewSeconds } = provider;
  return {
    issuer,
    audiences,
    ...renderKeys(keys, clusterOf),
    from_headers: from.headers.map(({ name, prefix }) => ({ name, value_prefix: prefix })),
    from_cookies: from.cookies,
    from_params: from.queryParams,
    forward: forwardToken,
    clock_skew_seconds: clockSkewSeconds,
    payload_in_metadata: CLAIMS_KEY,
    claim_to_headers: claimsToHeaders.map(({ claim, header }) => ({
      header_name: header,
      claim_path: claimPath(claim).map((key) => ({ key })),
    })),
  };
}

function renderKeys(keys: TokenKeys, clusterOf: ClusterNames): Json {
  // A remembered token is not verified again, so it would outlive a key that a server has withdrawn.
  if ("jwks" in keys) return { local_jwks: { inline_string: keys.jwks }, jwt_cache_config: {} };
  // Keys are fetched when a token needs them, so loading a route table waits for no server and sends nothing.
  return {
    remote_jwks: {
      http_uri: { uri: keys.url, cluster: clusterOf(keys.upstream), timeout: "5s" },
      cache_duration: `${keys.cacheSeconds}s`,
      retry_policy: { num_retries: 2, retry_back_off: { base_interval: "0.05s", max_interval: "0.5s" } },
    },
  };
}
