import * as fc from "fast-check";
import { ecKey, ISSUER_CERTIFICATE, rsaKey } from "../support/certificates.ts";
import { tokenIssuer } from "../support/tokens.ts";
import * as v from "./values.ts";

const { one, maybe, mostly, seldom, shape, some, distinct, merged } = v;

const jwkOf = ({ publicKey }) => publicKey.export({ format: "jwk" });
const SOUND = [
  ...[ecKey(), ecKey("secp521r1"), rsaKey(1024), tokenIssuer("a", "EdDSA")].map(jwkOf),
  { kty: "oct", k: "AA" },
];
const oddValue = fc.oneof(
  one(undefined, null, 1, [], "", "AA", "Aw", "AAEAAQ", "====", "_".repeat(43), "_".repeat(3000), "A".repeat(171)),
  one("RS256", "PS512", "ES256", "ES512", "ES256K", "HS256", "EdDSA", "none", "P-384", "X25519", "RSA", "EC", "OKP"),
  one("\ud800", ...SOUND.flatMap(({ x, n }) => [`AAAA${x ?? n}`, (x ?? n)?.slice(4), `${x ?? n}=`].filter(Boolean))),
  v.text,
);
const changes = fc.dictionary(one("kty", "alg", "kid", "use", "crv", "n", "e", "x", "y", "k"), oddValue, {
  maxKeys: 2,
});
/** Keys that are sound, or nearly so. */
export const oddKeySet = some(merged(one(...SOUND), changes), 1, 2).map((keys) => JSON.stringify({ keys }));

const word = mostly(fc.oneof(v.visibleText, one("é", "😀", "true", "-0", "1e3")), v.text, 40).map((text) =>
  text.slice(0, 500),
);
const claim = mostly(one("sub", "a.b", "a\\.b", "https://a.test/b", "__proto__", "%REQ(a)%"), word, 20);
const headerName = mostly(one("x-a", "X_B", "__proto__", "!#$%&'*+-.^_`|~", "h".repeat(256)), v.looseHeaderName, 30);
const url = fc
  .tuple(one("http://web.odd.svc:8080", "https://A.invalid.", "http://[2001:db8::1]:1"), mostly(v.path, v.loosePath))
  .map((parts) => parts.join(""));

const keys = mostly(
  fc.oneof(
    shape({ inline: one(ISSUER_CERTIFICATE, JSON.stringify({ keys: SOUND })) }),
    shape({ url, cacheSeconds: maybe(one(1, 86_400)) }),
    shape({ configMapRef: { name: "ca" } }),
    shape({ url: "https://web.odd.svc:8080/?a=%", caCertificateRef: { name: "ca" } }),
  ),
  fc.oneof(shape({ inline: oddKeySet }), shape({ secretRef: { name: "cert", key: "tls.key" } }), one({})),
);
const provider = shape({
  name: one("a", "constructor", "0.-_"),
  issuer: maybe(word),
  audiences: maybe(some(word)),
  keys,
  tokenFrom: maybe(
    shape({
      headers: maybe(some(shape({ name: one("Authorization", "x-token"), prefix: maybe(one("", " ", "%(")) }))),
      cookies: maybe(some(one("a", "__proto__"))),
      queryParams: maybe(some(one("a", "~."))),
    }),
  ),
  claimsToHeaders: maybe(some(shape({ claim, header: headerName }))),
  forwardToken: maybe(fc.boolean()),
  clockSkewSeconds: maybe(one(0, 3600)),
});
const rule = shape({
  name: seldom(word),
  action: one("Allow", "Deny"),
  claims: maybe(some(shape({ name: claim, values: some(word, 1) }), 1, 2)),
  scopes: maybe(some(one("a", "\\Q", "(", "%"), 1)),
  headers: maybe(some(shape({ name: mostly(headerName, one("Host")), values: some(word, 1) }), 1, 2)),
  methods: maybe(some(one("GET", "M-SEARCH"), 1)),
  addresses: seldom(some(v.cidr, 1)),
});
const origin = mostly(one("https://A.test:443", "http://*.a.test:99999"), fc.oneof(one("*", "null"), v.text), 20);

export const accessFields = {
  jwt: seldom(shape({ providers: distinct(provider, 0, 2, v.byName), optional: maybe(fc.boolean()) })),
  authorization: seldom(shape({ rules: maybe(some(rule, 0, 2)), defaultAction: maybe(one("Allow", "Deny")) })),
  csrf: seldom(shape({ additionalOrigins: maybe(some(origin)), enabled: maybe(fc.boolean()) })),
};
