import "reflect-metadata";
import { webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

const SIGNING = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;
const newKeys = () => webcrypto.subtle.generateKey(SIGNING, true, ["sign", "verify"]);

/** A certificate authority that issues clients' certificates and revocation lists. Without a parent it is a root. */
export async function authority(name: string, parent = undefined) {
  const [subject, keys] = [`CN=${name}`, await newKeys()];
  const signed = { issuer: subject, signingKey: keys.privateKey, signingAlgorithm: SIGNING };
  const notBefore = new Date(Date.now() - DAY);
  const certificate = await x509.X509CertificateGenerator.create({
    ...(parent?.signed ?? signed),
    subject,
    notBefore,
    publicKey: keys.publicKey,
    extensions: [new x509.BasicConstraintsExtension(true)],
  });
  const pem = `${certificate.toString("pem")}\n`;

  async function client() {
    const { publicKey, privateKey } = await newKeys();
    const issued = await x509.X509CertificateGenerator.create({
      ...signed,
      subject: "CN=client",
      notBefore,
      publicKey,
    });
    const key = x509.PemConverter.encode(await webcrypto.subtle.exportKey("pkcs8", privateKey), "PRIVATE KEY");
    return { cert: `${issued.toString("pem")}\n${parent ? pem : ""}`, key, serialNumber: issued.serialNumber };
  }

  async function list(revoked: { serialNumber: string }[] = [], nextUpdate = new Date(Date.now() + DAY)) {
    const { rawData } = await x509.X509CrlGenerator.create({
      ...signed,
      thisUpdate: new Date(0),
      nextUpdate,
      extensions: [await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey)],
      entries: revoked.map(({ serialNumber }) => ({ serialNumber, reason: x509.X509CrlReason.keyCompromise })),
    });
    return { der: Buffer.from(rawData), pem: `${x509.PemConverter.encode(rawData, "X509 CRL")}\n` };
  }

  return { pem, signed, serialNumber: certificate.serialNumber, client, list };
}
