import { Buffer } from "node:buffer";
import { createPrivateKey, createPublicKey, type KeyObject, sign, verify, X509Certificate } from "node:crypto";
import * as z from "zod";
import { memoize } from "../../common/collections.ts";
import type { KubeObject } from "../../common/kube-object.ts";
import { isProblem, Problem } from "../../common/problem.ts";
import type { KeyPair } from "../model/certificates.ts";
import { allowsSignatures, isStrictCertificate } from "./der.ts";

export const INVALID_CERTIFICATE = "InvalidCertificateRef";

const secretSchema = z.object({ data: z.object({ "tls.crt": z.string().min(1), "tls.key": z.string().min(1) }) });
const CURVES = new Set(["prime256v1", "secp384r1", "secp521r1"]);

// DER fragments in hexadecimal, for what X509Certificate does not expose.
const MUST_STAPLE = /^(?:..)*?06082b06010505070118/;
const EXPLICIT_CURVE = /^(?:..)*?06072a8648ce3d020130/;

/** A problem's message completes the sentence "Secret x ...". Expiry is no fault: clients decide about that. */
export const keyPairOf = memoize((secret: KubeObject): KeyPair | Problem => {
  const data = secretSchema.safeParse(secret).data?.data;
  if (!data) return invalid("needs both tls.crt and tls.key");
  const chain = parseChain(Buffer.from(data["tls.crt"], "base64").toString());
  const leaf = chain?.[0];
  if (!chain || !leaf) return invalid("has a tls.crt that is not a chain of PEM certificates");
  const key = parseKey(Buffer.from(data["tls.key"], "base64").toString());
  if (isProblem(key)) return key;
  try {
    return (
      checkAlgorithm(key) ??
      checkLeaf(leaf, key) ?? {
        chain: toPem(chain),
        privateKey: key.export({ type: "pkcs8", format: "pem" }).toString(),
      }
    );
  } catch {
    return invalid("has a damaged key or certificate");
  }
});

function invalid(fault: string): Problem {
  return new Problem(INVALID_CERTIFICATE, fault);
}

export function toPem(certificates: readonly X509Certificate[]): string {
  return certificates.map((certificate) => `${certificate.toString().trim()}\n`).join("");
}

export function parseChain(pem: string): X509Certificate[] | undefined {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*(?:-----END CERTIFICATE-----)?/g) ?? [];
  try {
    const chain = blocks.map((block) => new X509Certificate(block));
    return chain.every(({ raw }) => isStrictCertificate(raw)) ? chain : undefined;
  } catch {
    return undefined;
  }
}

function parseKey(pem: string): KeyObject | Problem {
  if (/BEGIN ENCRYPTED|4,ENCRYPTED/.test(pem)) return invalid("has a tls.key that is protected by a passphrase");
  const block = /-----BEGIN (?:[A-Z]+ )?PRIVATE KEY-----[^-]*-----END [A-Z ]+-----/.exec(pem)?.[0];
  try {
    return createPrivateKey(block ?? "");
  } catch {
    return invalid("has a tls.key that is not a PEM private key");
  }
}

function checkAlgorithm(key: KeyObject): Problem | undefined {
  const { modulusLength = 0, namedCurve = "" } = key.asymmetricKeyDetails ?? {};
  if (key.asymmetricKeyType === "ec") {
    return CURVES.has(namedCurve) ? undefined : invalid("has an ECDSA key that is not on P-256, P-384 or P-521");
  }
  if (key.asymmetricKeyType !== "rsa") return invalid(`has a key of type ${key.asymmetricKeyType}; use RSA or ECDSA`);
  if (modulusLength < 2048 || modulusLength > 8192) {
    return invalid(`has an RSA key of ${modulusLength} bits; use 2048 to 8192`);
  }
  return isSoundRsaKey(key) ? undefined : invalid("has an RSA key with inconsistent or unusual parameters");
}

/** OpenSSL signs with such keys all the same, but the proxy's TLS library refuses to load them. */
function isSoundRsaKey(key: KeyObject): boolean {
  const jwk = key.export({ format: "jwk" });
  const part = (name: "n" | "e" | "d" | "p" | "q" | "dp" | "dq" | "qi"): bigint =>
    BigInt(`0x0${Buffer.from(jwk[name] ?? "", "base64url").toString("hex")}`);
  const [e, p, q] = [part("e"), part("p"), part("q")];
  return (
    e > 1n &&
    e < 2n ** 33n &&
    p * q === part("n") &&
    [part("d"), part("dp")].every((exponent) => (exponent * e) % (p - 1n) === 1n) &&
    [part("d"), part("dq")].every((exponent) => (exponent * e) % (q - 1n) === 1n) &&
    (part("qi") * q) % p === 1n
  );
}

function checkLeaf(leaf: X509Certificate, key: KeyObject): Problem | undefined {
  const der = leaf.raw.toString("hex");
  if (EXPLICIT_CURVE.test(der)) return invalid("has a certificate that spells out its curve instead of naming it");
  if (!belongsTo(leaf, key)) return invalid("has a tls.key that does not belong to the first certificate in tls.crt");
  if (!leaf.subjectAltName && !/^CN=./m.test(leaf.subject ?? "")) {
    return invalid("has a certificate with neither a common name nor a subject alternative name");
  }
  if (MUST_STAPLE.test(der)) return invalid("has a certificate that requires OCSP stapling");
  if (key.asymmetricKeyType === "ec" && !allowsSignatures(leaf.raw)) {
    return invalid("has a certificate whose key usage does not allow digital signatures");
  }
  return undefined;
}

// X509Certificate.checkPrivateKey is wrong on workerd.
function belongsTo(leaf: X509Certificate, key: KeyObject): boolean {
  const spki = (publicKey: KeyObject): Buffer => publicKey.export({ type: "spki", format: "der" });
  if (!spki(leaf.publicKey).equals(spki(createPublicKey(key)))) return false;
  // An ECDSA key file carries its public half, which a damaged private half no longer matches.
  return key.asymmetricKeyType !== "ec" || verify("sha256", leaf.raw, leaf.publicKey, sign("sha256", leaf.raw, key));
}
