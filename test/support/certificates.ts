import "reflect-metadata";
import { generateKeyPairSync, type KeyObject, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

const SIGNING = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;

export const ecKey = (namedCurve = "prime256v1") => generateKeyPairSync("ec", { namedCurve });
export const rsaKey = (modulusLength = 2048) => generateKeyPairSync("rsa", { modulusLength });

const authority = await webcrypto.subtle.generateKey(SIGNING, true, ["sign", "verify"]);
export const ISSUER_CERTIFICATE = await x509.X509CertificateGenerator.createSelfSigned({
  name: "CN=Test issuer",
  keys: authority,
  signingAlgorithm: SIGNING,
  extensions: [new x509.BasicConstraintsExtension(true)],
}).then((certificate) => `${certificate.toString("pem")}\n`);

export interface KeyPairOptions {
  keys?: { publicKey: KeyObject; privateKey: KeyObject };
  expired?: boolean;
  subject?: string;
  extensions?: x509.Extension[];
}

/** A throwaway key, and a chain of its certificate for `host` and the issuer's. */
export async function keyPair(host: string, { keys = ecKey(), expired, subject, extensions }: KeyPairOptions = {}) {
  const leaf = await x509.X509CertificateGenerator.create({
    subject: subject ?? `CN=${host}`,
    issuer: "CN=Test issuer",
    notBefore: new Date(Date.now() - 2 * DAY),
    notAfter: new Date(Date.now() + (expired ? -DAY : DAY)),
    publicKey: keys.publicKey.export({ type: "spki", format: "der" }),
    signingKey: authority.privateKey,
    signingAlgorithm: SIGNING,
    extensions: extensions ?? [new x509.SubjectAlternativeNameExtension([{ type: "dns", value: host }])],
  });
  return {
    chain: `${leaf.toString("pem")}\n${ISSUER_CERTIFICATE}`,
    key: keys.privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

export function tlsSecret(name: string, { chain, key }: { chain: string; key: string }, namespace = "shop") {
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace },
    type: "kubernetes.io/tls",
    data: { "tls.crt": btoa(chain), "tls.key": btoa(key) },
  };
}
