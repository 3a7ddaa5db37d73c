import * as fc from "fast-check";
import * as v from "./values.ts";

const { one, maybe, mostly, seldom, shape, some } = v;

const rest = mostly(
  fc.oneof(v.path, one("", "/%", "/%REQ(a)%?%=%", "/?", "/a?b=c&state=d", "/{0}", "/é")),
  v.loosePath,
  60,
);
const urlAt = (...origins: string[]) => fc.tuple(one(...origins), rest).map((parts) => parts.join(""));
const anyUrl = mostly(
  urlAt("https://A.invalid.", "http://[2001:db8::1]:1", "http://192.0.2.1:65535", "HTTP://-:80"),
  v.text,
  60,
);
const ownUrl = urlAt("http://web.odd.svc:8080", "https://web.odd.svc.cluster.local:8080");
const path = mostly(one("/a", "/a/", "/.a/~", "/oauth2/callback"), v.loosePath);
const word = mostly(one("a", "{0}", "&=?#", "'"), fc.oneof(v.visibleText, v.text), 20);

export const signIn = shape({
  issuer: one("https://a.invalid", "HTTP://a.invalid:80/%(", 'https://a.invalid/"'),
  authorizationEndpoint: anyUrl,
  tokenEndpoint: ownUrl,
  keys: shape({ url: ownUrl }),
  endSessionEndpoint: maybe(anyUrl),
  signedOutUrl: maybe(anyUrl),
  clientId: word,
  clientSecret: mostly(one({ name: "client" }), one({ name: "cert", key: "tls.key" }, undefined), 20),
  clientAuthentication: maybe(one("Basic", "Post")),
  scopes: maybe(some(word)),
  refresh: maybe(fc.boolean()),
  callbackPath: seldom(path),
  signOutPath: seldom(path),
  forwardToken: maybe(one("Access", "ID")),
  claimsToHeaders: seldom(some(shape({ claim: word, header: mostly(one("x-a"), v.looseHeaderName) }))),
  enabled: seldom(fc.boolean()),
});

export const signInPolicy = v.object("wakegate.dev/v1alpha1", "RoutePolicy", "sign-in", {
  spec: shape({ targetRefs: one([{ kind: "HTTPRoute", name: "sign-in" }]), oidc: signIn }),
});

/** In the namespace of the odd objects. */
export const CLIENT = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace: "odd", name: "client" },
  data: { "client-secret": Buffer.from('%"\\ é😀').toString("base64") },
};
