import { generateKeyPairSync } from "node:crypto";
import { SignJWT } from "jose";

const KINDS = {
  ES256: () => generateKeyPairSync("ec", { namedCurve: "P-256" }),
  ES384: () => generateKeyPairSync("ec", { namedCurve: "P-384" }),
  RS256: () => generateKeyPairSync("rsa", { modulusLength: 2048 }),
  EdDSA: () => generateKeyPairSync("ed25519"),
};

/** Signs tokens as `https://<name>.test` for the audience `shop`. `provider` accepts them. */
export function tokenIssuer(name: string, alg: keyof typeof KINDS = "ES256") {
  const { publicKey, privateKey } = KINDS[alg]();
  const issuer = `https://${name}.test`;
  const jwk = { ...publicKey.export({ format: "jwk" }), kid: name, alg };
  const jwks = JSON.stringify({ keys: [jwk] });
  const sign = (claims = {}) =>
    new SignJWT({ iss: issuer, aud: "shop", sub: "ann", ...claims })
      .setProtectedHeader({ alg, kid: name })
      .sign(privateKey);
  return {
    publicKey,
    privateKey,
    jwk,
    jwks,
    sign,
    provider: (rest = {}) => ({ name, issuer, audiences: ["shop"], keys: { inline: jwks }, ...rest }),
    /** Request options with a token. */
    bearing: async (claims = {}, headers = {}) => ({
      headers: { authorization: `Bearer ${await sign(claims)}`, ...headers },
    }),
  };
}
