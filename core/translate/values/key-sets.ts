import { Buffer } from "node:buffer";
import { createPublicKey, type JsonWebKey, type KeyObject, X509Certificate } from "node:crypto";
import * as z from "zod";
import { isProblem, isValid, type Problem, unsupported } from "../../common/problem.ts";

const MAX_KEYS = 64;
const PEM_BLOCK = /-----BEGIN ((?:RSA )?PUBLIC KEY|CERTIFICATE)-----[^-]*-----END \1-----/g;
const CURVES: Record<string, RegExp> = { "P-256": /^ES256$/, "P-384": /^ES384$/, "P-521": /^ES512$/ };

const encoded = z
  .string()
  .regex(/^[\w+/-]{2,}={0,2}$/)
  .transform((text) => Buffer.from(text, "base64").toString("base64url"));
const labels = {
  kid: z
    .string()
    .regex(/^\P{C}*$/u)
    .optional(),
  alg: z.string().optional(),
  use: z.literal("sig").optional(),
};
/** Only what verifies a signature, so the private half of a key goes no further. */
const jwk = z.discriminatedUnion("kty", [
  z.object({ kty: z.literal("RSA"), n: encoded, e: encoded, ...labels }),
  z.object({ kty: z.literal("EC"), crv: z.enum(["P-256", "P-384", "P-521"]), x: encoded, y: encoded, ...labels }),
  z.object({ kty: z.literal("OKP"), crv: z.literal("Ed25519"), x: encoded, ...labels }),
  z.object({ kty: z.literal("oct"), k: encoded, ...labels }),
]);
type Jwk = z.output<typeof jwk>;

const keysInJson = z.union([
  z.object({ keys: z.array(z.unknown()) }).transform(({ keys }) => keys),
  z.looseObject({ kty: z.string() }).transform((key) => [key]),
]);

/**
 * Reads a JWKS, one JWK, or public keys and certificates in PEM, and gives a JWKS that Envoy accepts. Providers publish
 * keys for other purposes too, which are left out. No message quotes the text, since it may be secret.
 */
export function keySet(text: string): string | Problem {
  const found = text.trimStart().startsWith("{") ? fromJson(text) : fromPem(text);
  if (!found) return unsupported("It holds neither a JSON Web Key Set nor public keys or certificates in PEM.");
  if (found.length > MAX_KEYS) return unsupported(`It holds more than ${MAX_KEYS} keys.`);
  const judged = found.map(usable);
  const keys = judged.filter(isValid);
  if (keys.length > 0) return JSON.stringify({ keys });
  const first = judged.find(isProblem);
  return unsupported(first ? `No key can verify a signature. The first ${first.message}.` : "It holds no key.");
}

function fromJson(text: string): unknown[] | undefined {
  try {
    return keysInJson.parse(JSON.parse(text.trim()));
  } catch {
    return undefined;
  }
}

function fromPem(text: string): JsonWebKey[] | undefined {
  try {
    return text.match(PEM_BLOCK)?.map((block) => {
      const key = block.includes("BEGIN CERTIFICATE") ? new X509Certificate(block).publicKey : createPublicKey(block);
      return exported(key);
    });
  } catch {
    return undefined;
  }
}

/** Without `alg`, which workerd would set and Node would not. */
function exported(key: KeyObject): JsonWebKey {
  const { alg: _alg, ...parts } = key.export({ format: "jwk" });
  return parts;
}

/** A problem's message completes the sentence "The key ...". */
function usable(given: unknown): Jwk | Problem {
  const key = jwk.safeParse(given).data;
  if (!key) return unsupported("is not a complete RSA, EC, Ed25519 or oct key for signatures");
  if (key.alg !== undefined && !algorithmsOf(key)?.test(key.alg)) return unsupported("has an alg that does not fit it");
  if (key.kty === "oct") return key;
  if (key.kty === "RSA") {
    const modulus = BigInt(`0x${Buffer.from(key.n, "base64url").toString("hex")}`);
    const isSound =
      modulus % 2n === 1n && modulus >= 2n ** 1023n && modulus < 2n ** 8192n && /^(?:AQAB|Aw)$/.test(key.e);
    return isSound ? key : unsupported("is not an RSA key of 1024 to 8192 bits with the exponent 65537 or 3");
  }
  try {
    // Exporting brings the coordinates into the form that was checked.
    return jwk.parse({ ...key, ...exported(createPublicKey({ key, format: "jwk" })) });
  } catch {
    return unsupported("is not a point on its curve");
  }
}

function algorithmsOf(key: Jwk): RegExp | undefined {
  if (key.kty === "EC") return CURVES[key.crv];
  return { RSA: /^[RP]S(?:256|384|512)$/, OKP: /^EdDSA$/, oct: /^HS(?:256|384|512)$/ }[key.kty];
}
