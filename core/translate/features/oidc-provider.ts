import * as z from "zod";
import { checkedFields, inField, isProblem, type Problem, summarize, unsupported } from "../../common/problem.ts";
import { authoritiesRef, type Scope, serverAt } from "../snapshot/scope.ts";
import type { SignIn } from "./oidc-filters.ts";
import { resolveTokenKeys, tokenKeysSchema } from "./token-keys.ts";

// Nothing here is discovered. The functions may not reach a provider that the proxy can, and ask no tenant's URL.

const url = z.string().min(1).max(2048);

export const providerSchema = z
  .strictObject({
    issuer: url.describe("The provider's `issuer`, exactly as its ID tokens have it. Required."),
    authorizationEndpoint: url.describe("Its `authorization_endpoint`, where browsers go. Required."),
    tokenEndpoint: url.describe(
      "Its `token_endpoint`, which the proxy asks: at NAME.NAMESPACE.svc, or at any host if the class allows hosts. Required.",
    ),
    keys: tokenKeysSchema.describe("The keys that verify its ID tokens, usually its `jwks_uri` as `url`. Required."),
    endSessionEndpoint: url.describe("Its `end_session_endpoint`. With it, a sign-out holds at the provider too."),
    signedOutUrl: url.describe(
      "Where a browser goes after a sign-out. With `endSessionEndpoint`, register it at the provider.",
    ),
    caCertificateRef: authoritiesRef.describe(
      "Its `ca.crt` verifies `tokenEndpoint` and `keys.url`, in place of the system's list.",
    ),
  })
  .partial();
type Spec = z.output<typeof providerSchema>;

type Provider = Pick<SignIn, "issuer" | "authorizationUrl" | "token" | "keys" | "endSessionUrl" | "signedOutUrl">;

/** The CRD requires no field, since a policy that the API server turns away would leave its targets open. */
export const REQUIRED = unsupported("It is required.");

export function resolveProvider(spec: Spec, scope: Scope): Provider | Problem {
  const { authorizationEndpoint, tokenEndpoint, endSessionEndpoint, signedOutUrl, caCertificateRef } = spec;
  const issuer = spec.issuer === undefined ? REQUIRED : checkIssuer(spec.issuer);
  const document = `${isProblem(issuer) ? "ISSUER" : issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
  const missing = (name: string): Problem => unsupported(`It is required. Copy ${name} from ${document}.`);
  const urls = checkedFields("spec.oidc", {
    issuer,
    authorizationEndpoint: authorizationEndpoint ? checkUrl(authorizationEndpoint) : missing("authorization_endpoint"),
    tokenEndpoint: tokenEndpoint ? tokenServer(tokenEndpoint, spec, scope) : missing("token_endpoint"),
    endSessionEndpoint: endSessionEndpoint && checkUrl(endSessionEndpoint),
    signedOutUrl: signedOutUrl && checkUrl(signedOutUrl),
  });
  const trusted = /^https:/i.test(spec.keys?.url ?? "") && { caCertificateRef };
  const keys = spec.keys
    ? resolveTokenKeys({ ...trusted, ...spec.keys }, "spec.oidc.keys", scope)
    : inField("spec.oidc.keys.url", missing("jwks_uri"));
  if (isProblem(urls)) return summarize([urls, keys].filter(isProblem)) ?? urls;
  if (isProblem(keys)) return keys;
  return {
    issuer: urls.issuer,
    authorizationUrl: urls.authorizationEndpoint,
    token: urls.tokenEndpoint,
    keys,
    endSessionUrl: urls.endSessionEndpoint,
    signedOutUrl: urls.signedOutUrl,
  };
}

function tokenServer(text: string, { caCertificateRef }: Spec, scope: Scope): Provider["token"] | Problem {
  const href = checkUrl(text);
  if (isProblem(href)) return href;
  if (caCertificateRef && !href.startsWith("https:")) return unsupported("It must be HTTPS to use caCertificateRef.");
  const server = serverAt(href, caCertificateRef, scope);
  return isProblem(server) ? server : { url: href, upstream: server.upstream };
}

/** Envoy's parser is stricter than the web's. */
const PLAIN_URL = /^https?:\/\/(?:[a-z\d.-]+|\[[\da-f:]+\])(?::[1-9]\d*)?\/[\w\-.~!$&'()*+,;=:@/?%]*$/;

// The text stays out of the message, because it may hold a password.
function checkUrl(text: string): string | Problem {
  const href = URL.canParse(text) ? new URL(text).href : "";
  if (PLAIN_URL.test(href)) return href;
  return unsupported("It must be an HTTP or HTTPS URL without credentials, a fragment or unescaped characters.");
}

/** It is compared as it is written. */
function checkIssuer(text: string): string | Problem {
  const href = checkUrl(text);
  if (isProblem(href)) return href;
  return /^[!->@-~]+$/.test(text) ? text : unsupported("It can hold only visible ASCII characters, and no query.");
}
