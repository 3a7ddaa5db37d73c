import "reflect-metadata";
import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import * as x509 from "@peculiar/x509";
import { expect, test } from "vitest";
import { isProblem } from "../../core/common/problem.ts";
import { terminateTls } from "../../core/translate/envoy/frontend-tls.ts";
import { HTTP3_CODEC, quicListener, terminateQuic } from "../../core/translate/envoy/http3.ts";
import { tlsCertificate } from "../../core/translate/envoy/subscriptions.ts";
import { keyPairOf, parseChain, toPem } from "../../core/translate/snapshot/key-pairs.ts";
import { typed } from "../../core/translate/xds/messages.ts";
import { EMPTY, PORT } from "../core/translate/proxy/fixtures.ts";
import { ecKey, keyPair, tlsSecret } from "../support/certificates.ts";
import { startEnvoy } from "../support/envoy.ts";
import { IS_SOAK } from "../support/soak.ts";

/** Its last bit is zero, so the key stays the same if that bit is declared unused. */
function evenKey() {
  const keys = ecKey();
  return keys.publicKey.export({ type: "spki", format: "der" }).at(-1) % 2 === 0 ? keys : evenKey();
}

const PAIR = await keyPair("a.test", {
  keys: evenKey(),
  extensions: [
    new x509.SubjectAlternativeNameExtension([{ type: "dns", value: "a.test" }]),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.BasicConstraintsExtension(false),
  ],
});
const { raw } = new X509Certificate(PAIR.chain);

function withByte(at, byte) {
  const copy = Buffer.from(raw);
  copy[at] = byte;
  return `-----BEGIN CERTIFICATE-----\n${copy.toString("base64").replace(/.{64}(?=.)/g, "$&\n")}\n-----END CERTIFICATE-----\n`;
}

function overHttp3(name, port, context) {
  const manager = typed("filters.network.http_connection_manager.v3.HttpConnectionManager", {
    ...HTTP3_CODEC,
    stat_prefix: "quic",
    route_config: {},
  });
  const chain = { filters: [{ name: "http", typed_config: manager }], ...terminateQuic(context) };
  return quicListener({ port, site: { prefix: `${name}-`, containerPort: () => port } }, [chain]);
}

test.each([
  ["a date that is not one", raw.indexOf("301e170d", "hex") + 6, 0x01],
  ["a name that is not marked as constructed", raw.indexOf("3016311430", "hex"), 0x10],
  ["unused bits in its key", raw.indexOf("010703420004", "hex") + 4, 1],
  ["an unknown version", raw.indexOf("a003020102", "hex") + 4, 7],
  ["extensions in version 1", raw.indexOf("a003020102", "hex") + 4, 0],
])("a certificate with %s is refused, though OpenSSL reads it", (_what, at, byte) => {
  expect(new X509Certificate(withByte(at, byte)).subject).toBe("CN=a.test");
  expect(parseChain(withByte(at, byte))).toBeUndefined();
});

test("an ECDSA certificate with a damaged key usage is refused", () => {
  const chain = withByte(raw.indexOf("040403020780", "hex") + 5, 0x81);
  expect(keyPairOf(tlsSecret("damaged", { ...PAIR, chain })).message).toContain("key usage");
});

test("every public root certificate is accepted", () => {
  expect(parseChain(rootCertificates.join("\n"))).toHaveLength(rootCertificates.length);
});

test.each(IS_SOAK ? [0, 1, 2, 3, 4, 5, 6, 7] : [5])(
  "Envoy loads every certificate that passes the check with bit %i of one byte flipped",
  async (bit) => {
    const whole = keyPairOf(tlsSecret("whole", PAIR));
    // A listener for each, because Envoy then names all that it refuses.
    const listeners = [...raw].flatMap((byte, at) => {
      const chain = withByte(at, byte ^ (1 << bit));
      const parsed = parseChain(chain);
      if (!parsed) return [];
      const own = keyPairOf(tlsSecret("damaged", { ...PAIR, chain }));
      const context = { tls_certificates: [tlsCertificate({ keyPair: isProblem(own) ? whole : own })] };
      const name = `byte-${at}-ending-${raw.toString("hex", Math.max(0, at - 4), at + 1)}`;
      const socket_address = { address: "0.0.0.0", port_value: PORT + at };
      const secured = terminateTls(context, undefined, { authorities: toPem(parsed), required: true });
      const tcp = { name, address: { socket_address }, filter_chains: [secured] };
      return isProblem(own) ? tcp : [tcp, overHttp3(name, PORT + at, context)];
    });
    expect(listeners.length).toBeGreaterThan(raw.length / 4);
    await (await startEnvoy({ ...EMPTY, listeners })).stop();
  },
);
