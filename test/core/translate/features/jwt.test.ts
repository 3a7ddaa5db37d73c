import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { SignJWT, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair } from "../../../support/certificates.ts";
import { gateway, service, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { deadService, listen, runServer } from "../../../support/servers.ts";
import { tokenIssuer } from "../../../support/tokens.ts";
import { configMap, secret } from "../inputs/ingress/fixtures.ts";

const [corp, partner] = [tokenIssuer("corp", "RS256"), tokenIssuer("partner")];
const [edwards, wide, impostor] = [tokenIssuer("edwards", "EdDSA"), tokenIssuer("wide", "ES384"), tokenIssuer("corp")];
const shared = randomBytes(32);
const certified = await keyPair("signer.test", { keys: partner });

const [web, other] = await backends("web", "other");
const published = { "/jwks": corp.jwks, "/rotating": corp.jwks, "/junk": "<html>" };
const held = [];
const keyServer = await listen("keys", (request, response) => {
  if (request.url === "/held") held.push(response);
  else response.writeHead(published[request.url] ? 200 : 500).end(published[request.url]);
});
const { chain, key } = await keyPair("sealed.shop.svc");
const sealed = createServer({ cert: chain, key }, (_, response) => response.end(corp.jwks));
const sealedAddress = await runServer(sealed);

const under = (name: string, providers: object[], rest = {}) => [
  site(name, to("web")),
  policy(name, name, { jwt: { providers, ...rest } }),
];
const withKeys = (name: string, keys: object, issuer = corp) => under(name, [issuer.provider({ keys })]);
const fetching = (name: string, path: string, rest = {}) =>
  withKeys(name, { url: `http://keys.shop.svc:8080${path}`, ...rest });
const USER = { claimsToHeaders: [{ claim: "sub", header: "X-User" }] };
const CLAIMS = ["org.team", "https://corp.test/role", "kubernetes\\.io.pod", "admin", "level", "groups", "absent"];
const PLACES = { headers: [{ name: "X-Token" }], cookies: ["session"], queryParams: ["token"] };
const MIXED = [{ ...corp.jwk, use: "enc", alg: "RSA-OAEP" }, { kty: "AKP" }, edwards.jwk, wide.jwk];

const { send, reach, open } = await serve([
  gateway(),
  web,
  other,
  keyServer,
  deadService("dead"),
  service("sealed", { clusterIP: sealedAddress }),
  configMap("keys", { "keys.json": corp.jwks }),
  configMap("ca", { "ca.crt": ISSUER_CERTIFICATE }),
  secret("keys", { jwks: JSON.stringify({ kty: "oct", k: shared.toString("base64url") }), note: "" }),
  site("plain", to("web")),
  ...under("api", [corp.provider(USER)]),
  ...under("claims", [corp.provider({ claimsToHeaders: CLAIMS.map((claim, at) => ({ claim, header: `x-${at}` })) })]),
  ...under("either", [
    corp.provider(USER),
    partner.provider({ claimsToHeaders: [{ claim: "sub", header: "x-firm" }] }),
  ]),
  ...under("optional", [corp.provider(USER), partner.provider()], { optional: true }),
  ...under("places", [corp.provider({ tokenFrom: PLACES })]),
  ...under("stripped", [corp.provider({ forwardToken: false })]),
  ...under("strict", [corp.provider({ clockSkewSeconds: 0 })]),
  ...under("mixed", [{ name: "any", keys: { inline: JSON.stringify({ keys: MIXED }) } }]),
  ...withKeys("config-map", { configMapRef: { name: "keys" } }),
  ...withKeys("secret", { secretRef: { name: "keys" } }),
  ...withKeys("pem", { inline: corp.publicKey.export({ type: "spki", format: "pem" }) }),
  ...withKeys("certificate", { inline: certified.chain }, partner),
  ...withKeys("missing", { secretRef: { name: "absent" } }),
  ...withKeys("garbage", { inline: '{"keys": [{"kty": "RSA", "n": "AQAB", "e": "AQAB"}]}' }),
  ...withKeys("outside", { url: "https://login.invalid/jwks" }),
  ...withKeys("dead", { url: "http://dead.shop.svc:8080/jwks" }),
  ...withKeys("sealed", { url: "https://sealed.shop.svc:8080/", caCertificateRef: { name: "ca" } }),
  ...withKeys("untrusted", { url: "https://sealed.shop.svc:8080/" }),
  ...fetching("fetched", "/jwks"),
  ...fetching("junk", "/junk"),
  ...fetching("failing", "/failing"),
  ...fetching("held", "/held"),
  ...fetching("rotating", "/rotating", { cacheSeconds: 1 }),
  site(
    "parts",
    to("web"),
    to("web", "/public", { name: "public" }),
    to("other", { headers: [{ name: "x-user", value: "ann" }] }),
  ),
  policy("parts", "parts", { jwt: { providers: [corp.provider(USER)] } }),
  policy("public", "HTTPRoute/parts/public", { jwt: { providers: [] } }),
]);

const ann = await corp.bearing();
const bearer = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });
const secondsAgo = (seconds: number) => Math.floor(Date.now() / 1000) - seconds;
const headersAt = async (url: string, options: object) => (await send(url, options)).received.headers;

test("a valid token passes, and reaches the backend with its claim", async () => {
  expect(await headersAt("http://api.test", ann)).toMatchObject({ ...ann.headers, "x-user": "ann" });
  expect(await reach("http://api.test", { headers: { authorization: `bearer ${await corp.sign()}` } })).toBe("web");
});

test("a request without a token is told how to authenticate", async () => {
  const { status, headers } = await send("http://api.test");
  expect([status, headers["www-authenticate"]]).toEqual([401, expect.stringMatching(/^Bearer /)]);
  expect(await reach(`http://api.test/?access_token=${await corp.sign()}`)).toBe(401);
});

test.each([
  ["no token at all", async () => "nonsense", 401],
  ["expired", () => corp.sign({ exp: secondsAgo(600) }), 401],
  ["not yet valid", () => corp.sign({ nbf: secondsAgo(-600) }), 401],
  ["another issuer's", () => corp.sign({ iss: "https://other.test" }), 401],
  ["for another audience", () => corp.sign({ aud: "bank" }), 403],
  ["signed by another key", () => impostor.sign(), 401],
  ["unsigned", async () => new UnsecuredJWT({ iss: "https://corp.test", aud: "shop" }).encode(), 401],
])("a token that is %s is refused, even where none is needed", async (_name, token, status) => {
  for (const host of ["api", "optional"])
    expect(await reach(`http://${host}.test`, bearer(await token()))).toBe(status);
});

test("clocks may differ by a minute, or by what the provider says", async () => {
  const late = await corp.bearing({ exp: secondsAgo(5) });
  expect([await reach("http://api.test", late), await reach("http://strict.test", late)]).toEqual(["web", 401]);
});

test("claims of every kind and depth become headers", async () => {
  const claims = {
    org: { team: "100%REQ(host)%" },
    "https://corp.test/role": "editor",
    "kubernetes.io": { pod: "p" },
    admin: true,
    level: 3,
    groups: ["a", "b"],
  };
  const headers = await headersAt("http://claims.test", await corp.bearing(claims, { "x-6": "mine" }));
  const expected = ["100%REQ(host)%", "editor", "p", "true", "3", btoa('["a","b"]'), undefined];
  expect(CLAIMS.map((_, at) => headers[`x-${at}`])).toEqual(expected);
});

test("a client cannot supply a claim's header, in any spelling", async () => {
  const own = { "x-user": "root", x_user: "root", "X.User": "root", "x-firm": "root" };
  const identity = async (url: string, options: object) =>
    Object.entries(await headersAt(url, options)).filter(([name]) => /^x.(?:user|firm)$/.test(name));
  expect(await identity("http://either.test", await corp.bearing({}, own))).toEqual([["x-user", "ann"]]);
  expect(await identity("http://either.test", await partner.bearing({}, own))).toEqual([["x-firm", "ann"]]);
  expect(await identity("http://optional.test", { headers: own })).toEqual([["x-firm", "root"]]);
});

test("one provider's key does not sign for another", async () => {
  expect(await reach("http://either.test", await partner.bearing({ iss: "https://corp.test" }))).toBe(401);
});

test("a token is found in a header, a cookie or the query, and only there", async () => {
  const token = await corp.sign();
  expect(await reach("http://places.test", { headers: { "x-token": token } })).toBe("web");
  expect(await reach("http://places.test", { headers: { cookie: `a=1; session=${token}` } })).toBe("web");
  expect(await reach(`http://places.test/?a=1&token=${token}`)).toBe("web");
  expect(await reach("http://places.test", ann)).toBe(401);
  expect(await reach("http://places.test/?token=bad", { headers: { "x-token": token } })).toBe(401);
});

test("the token can be kept from the backend", async () => {
  expect(await headersAt("http://stripped.test", ann)).not.toHaveProperty("authorization");
});

test.each([
  ["config-map", corp],
  ["pem", corp],
  ["certificate", partner],
  ["mixed", edwards],
  ["mixed", wide],
  ["fetched", corp],
  ["sealed", corp],
])("keys verify their own tokens and no others: %s", async (host, issuer) => {
  const results = [await issuer.bearing(), await impostor.bearing()].map((each) => reach(`http://${host}.test`, each));
  expect(await Promise.all(results)).toEqual(["web", 401]);
});

test("a key for encryption verifies nothing", async () => {
  expect(await reach("http://mixed.test", ann)).toBe(401);
});

test("a symmetric key comes from a Secret", async () => {
  const signed = new SignJWT({ iss: "https://corp.test", aud: "shop" }).setProtectedHeader({ alg: "HS256" });
  expect(await reach("http://secret.test", bearer(await signed.sign(shared)))).toBe("web");
  expect(await reach("http://secret.test", bearer(await signed.sign(randomBytes(32))))).toBe(401);
});

test.each([
  ["missing", 500],
  ["garbage", 500],
  ["outside", 500],
  ["dead", 401],
  ["untrusted", 401],
  ["junk", 401],
  ["failing", 401],
])("without keys, only their own target is refused: %s", async (host, status) => {
  expect([await reach(`http://${host}.test`, ann), await reach("http://plain.test")]).toEqual([status, "web"]);
});

test("a request and its body wait for the keys", async () => {
  const post = async (answer: string) => {
    const request = open("http://held.test/stream", { method: "POST", ...ann });
    const responded = once(request, "response");
    request.write("early ");
    await expect.poll(() => held.length, { timeout: 20_000 }).toBe(1);
    request.end("late");
    expect(await reach("http://plain.test")).toBe("web");
    held.pop().end(answer);
    const [response] = await responded;
    return [response.statusCode, await text(response)];
  };
  expect(await post("{}")).toEqual([401, expect.any(String)]);
  expect(await post(corp.jwks)).toEqual([200, "early late"]);
});

test("a rotated key is fetched, and the withdrawn one stops working", async () => {
  expect(await reach("http://rotating.test", ann)).toBe("web");
  published["/rotating"] = impostor.jwks;
  await expect.poll(() => reach("http://rotating.test", ann), { timeout: 20_000 }).toBe(401);
  expect(await reach("http://rotating.test", await impostor.bearing())).toBe("web");
});

test("a narrower policy lifts it, and no spelling of a path borrows that", async () => {
  const paths = ["/public", "//public", "/", "//private", "/public/../private", "/private;x"];
  const results = await Promise.all(paths.map((path) => reach(`http://parts.test${path}`)));
  expect(results).toEqual(["web", "web", 401, 401, 401, 401]);
});

test("a claim's header stays out of a client's reach where the policy is lifted", async () => {
  for (const path of ["/public", "//public"]) {
    const headers = await headersAt(`http://parts.test${path}`, { headers: { "x-user": "root", x_user: "root" } });
    expect(Object.values(headers)).not.toContain("root");
  }
});

test("a claim's header does not move the request to another rule", async () => {
  for (const path of ["/", "//a"]) expect(await reach(`http://parts.test${path}`, ann)).toBe("web");
});
