// @peculiar/x509 throws at import unless this polyfill has loaded.
import "reflect-metadata";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

/** A certificate and its private key, both as PEM. */
export type KeyPair = { cert: string; key: string };

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const HOUR_MS = 3_600_000;
const LIFETIME_MS = 10 * 365 * 24 * HOUR_MS;

/** A server certificate for these host names and IP addresses, which serves as its own CA bundle. */
export function selfSigned(hosts: string[]): Promise<KeyPair> {
  const names = hosts.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? "ip" : "dns", value }));
  return create(
    [{ CN: ["wakegate"] }],
    [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(names),
    ],
  );
}

/** A self-signed client certificate, which Kubernetes reads as this user in this group. */
export function selfSignedClient(user: string, group: string): Promise<KeyPair> {
  return create(
    [{ O: [group] }, { CN: [user] }],
    [new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth])],
  );
}

async function create(name: x509.JsonName, extensions: x509.Extension[]): Promise<KeyPair> {
  const keys = await crypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name,
    keys,
    signingAlgorithm: ALGORITHM,
    // Backdated for peers whose clock is behind.
    notBefore: new Date(Date.now() - HOUR_MS),
    notAfter: new Date(Date.now() + LIFETIME_MS),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature | x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
      ...extensions,
    ],
  });
  const key = x509.PemConverter.encode(await crypto.subtle.exportKey("pkcs8", keys.privateKey), "PRIVATE KEY");
  return { cert: `${certificate.toString("pem")}\n`, key: `${key}\n` };
}
