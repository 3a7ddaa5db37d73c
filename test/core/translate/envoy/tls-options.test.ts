import { once } from "node:events";
import { connect } from "node:tls";
import { describe, expect, test } from "vitest";
import { CIPHERS, CURVES, TLS_VERSIONS } from "../../../../core/translate/profile/tls.ts";
import { keyPair, rsaKey, tlsSecret } from "../../../support/certificates.ts";
import { gateway, gatewayVerdicts, https, statusOf, translated } from "../../../support/fixtures.ts";
import { serve } from "../../../support/serve.ts";
import { classWith, gatewayWith, profile, profileRef } from "../proxy/world.ts";

const secrets = [
  tlsSecret("ec", await keyPair("a.test")),
  tlsSecret("rsa", await keyPair("a.test", { keys: rsaKey() })),
];
const tls = { certificateRefs: [{ name: "ec" }, { name: "rsa" }] };
const listeners = [{ ...https("https", undefined), tls }];

const PROFILES = {
  usual: {},
  newest: { minVersion: "1.3", alpn: ["http/1.1", "http/1.1"] },
  oldest: { minVersion: "1.0", alpn: [] },
  narrow: { maxVersion: "1.2", ciphers: ["ECDHE-RSA-AES256-GCM-SHA384"], curves: ["P-384", "P-384"] },
  every: { minVersion: "1.0", ciphers: [...CIPHERS, ...CIPHERS], curves: CURVES },
};

describe("on a shared proxy, each Gateway's handshakes follow its own profile", async () => {
  const { proxy, target } = await serve(
    [
      ...classWith({ mode: "Shared" }),
      ...secrets,
      ...Object.entries(PROFILES).flatMap(([name, tls]) => [
        profile({ tls }, "shop", name),
        gateway(listeners, { infrastructure: { parametersRef: profileRef(name) } }, { name }),
      ]),
    ],
    { gatewayName: "every" },
  );

  async function shake(name: string, options = {}) {
    const { spec } = proxy.services.find(({ metadata }) => metadata.name.startsWith(`shop-${name}-`));
    const socket = connect({
      host: target(443).host,
      port: spec.ports[0].targetPort,
      rejectUnauthorized: false,
      minVersion: "TLSv1",
      ciphers: "ALL:@SECLEVEL=0",
      ...options,
    });
    try {
      await once(socket, "secureConnect");
      return { version: socket.getProtocol(), cipher: socket.getCipher().name, alpn: socket.alpnProtocol };
    } catch {
      return undefined;
    } finally {
      socket.destroy();
    }
  }

  test.each([
    ["usual", ["1.2", "1.3"]],
    ["newest", ["1.3"]],
    ["oldest", TLS_VERSIONS],
    ["narrow", ["1.2"]],
  ])("%s speaks TLS %j", async (name, expected) => {
    const spoken = [];
    for (const version of TLS_VERSIONS) {
      const only = `TLSv${version}`.replace(".0", "");
      if (await shake(name, { minVersion: only, maxVersion: only })) spoken.push(version);
    }
    expect(spoken).toEqual(expected);
  });

  test.each(CIPHERS)("%s can be agreed on", async (cipher) => {
    expect(await shake("every", { maxVersion: "TLSv1.2", ciphers: `${cipher}:@SECLEVEL=0` })).toMatchObject({ cipher });
  });

  test.each(CURVES)("%s can be agreed on", async (ecdhCurve) => {
    expect(await shake("every", { ecdhCurve })).toMatchObject({ version: "TLSv1.3" });
  });

  test("a client with no listed cipher or curve is refused", async () => {
    expect(await shake("narrow")).toMatchObject({ cipher: "ECDHE-RSA-AES256-GCM-SHA384" });
    expect(await shake("narrow", { ciphers: "ECDHE-RSA-AES128-GCM-SHA256" })).toBeUndefined();
    expect(await shake("narrow", { ecdhCurve: "X25519" })).toBeUndefined();
  });

  test.each([
    ["usual", "h2"],
    ["newest", "http/1.1"],
    ["oldest", false],
  ])("%s agrees on the protocol %s", async (name, alpn) => {
    expect(await shake(name, { ALPNProtocols: ["h2", "http/1.1"] })).toMatchObject({ alpn });
  });
});

describe("a Gateway's profile", () => {
  const ofClass = {
    minVersion: "1.2",
    ciphers: CIPHERS.slice(0, 2),
    curves: ["P-256"],
    revocationLists: [{ name: "crl" }],
  };
  const under = (own: object, tls: object = ofClass) =>
    translated([...classWith({ tls }), ...gatewayWith({ tls: own })]);

  test("may narrow its class's settings", () => {
    const own = { minVersion: "1.3", ciphers: CIPHERS.slice(0, 1), alpn: ["h2"], revocationLists: [{ name: "more" }] };
    expect(gatewayVerdicts(under(own)).Accepted).toBe("True/Accepted");
  });

  test.each([
    [{ minVersion: "1.1" }, "tls.minVersion may narrow"],
    [{ ciphers: ["AES128-SHA"] }, "tls.ciphers may narrow"],
    [{ curves: ["X25519"] }, "tls.curves may narrow"],
    [{ revocationScope: "Leaf" }, "tls.revocationScope may narrow"],
    [{ maxVersion: "1.1" }, "tls.maxVersion is below"],
    [{ ciphers: ["RC4-MD5"] }, "spec.tls.ciphers[0]"],
    [{ revocationLists: [{ name: "crl", namespace: "infra" }] }, "the profile's own namespace"],
    [{ maxVersion: "1.2" }, "tls.maxVersion is below", { minVersion: "1.3" }],
  ])("is refused with %j", (own, message, tls = ofClass) => {
    const [accepted] = statusOf(under(own, tls), "Gateway/shop/edge").conditions;
    expect(accepted).toMatchObject({ reason: "InvalidParameters", message: expect.stringContaining(message) });
  });
});
