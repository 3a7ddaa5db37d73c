import { expect, test } from "vitest";
import { gateway, service, site, to, translated } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { tokenIssuer } from "../../../support/tokens.ts";

const corp = tokenIssuer("corp");
const inline = (key: object) => ({ keys: { inline: JSON.stringify({ keys: [key] }) } });

test.each([
  [{ keys: {} }, "keys: Set exactly one of inline, configMapRef, secretRef and url."],
  [{ keys: { inline: corp.jwks, cacheSeconds: 5 } }, "keys: caCertificateRef and cacheSeconds need a url."],
  [{ keys: { inline: "secret" } }, "keys.inline: It holds neither a JSON Web Key Set nor public keys"],
  [{ keys: { inline: '{"keys": []}' } }, "keys.inline: It holds no key."],
  [inline({ ...corp.jwk, alg: "HS256" }), "The first has an alg that does not fit it."],
  [inline({ ...corp.jwk, y: corp.jwk.x }), "The first is not a point on its curve."],
  [{ keys: { secretRef: { name: "absent" } } }, "keys.secretRef: Secret shop/absent"],
  [{ keys: { url: "https://login.test/" } }, "does not set allowHostUpstreams"],
  [{ keys: { url: "http://web.shop.svc:8080/a|b" } }, "keys.url: It holds a character that must be escaped."],
  [{ claimsToHeaders: [{ claim: "sub", header: "Host" }] }, "claimsToHeaders: host has another use."],
  [{ claimsToHeaders: [{ claim: "a..b", header: "x-a" }] }, "claim: Must have a name before and after each dot."],
  [
    { claimsToHeaders: [{ claim: "sub", header: "x_a" }], tokenFrom: { headers: [{ name: "X-A" }] } },
    "The header x_a cannot carry both a token and a claim.",
  ],
])("mistake %# in a provider is named", (fields, words) => {
  const guard = policy("it", "shop", { jwt: { providers: [corp.provider(fields)] } });
  const { diagnostics } = translated([gateway(), service("web"), site("shop", to("web")), guard]);
  expect(diagnostics.map(({ message }) => message)).toEqual([expect.stringContaining(words)]);
});
