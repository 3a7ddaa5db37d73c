import { createServer } from "node:https";
import { describe, expect, test } from "vitest";
import { authority } from "../../../../support/authorities.ts";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../../support/certificates.ts";
import { grant, service } from "../../../../support/fixtures.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { listen, runServer } from "../../../../support/servers.ts";
import { classWithIngress, ingress, OWN_PROXY, secret, tls, told } from "./fixtures.ts";

const asked = [];
const judge = await listen("judge", ({ headers }, response) => {
  asked.push(headers);
  response.end();
});

const root = await authority("Root");
const middle = await authority("Middle", root);
const lowest = await authority("Lowest", middle);
const deep = await lowest.client();
const asClient = ({ chain, key }) => ({ cert: chain, key });
const CLIENTS = {
  nobody: {},
  ann: asClient(await keyPair("ann", { subject: "O=Shop, CN=ann" })),
  bob: asClient(await keyPair("bob")),
  expired: asClient(await keyPair("ann", { expired: true })),
  stranger: await (await authority("Other")).client(),
  direct: await root.client(),
  below: await middle.client(),
  deep: { ...deep, cert: deep.cert + middle.pem },
};

/** Tells what it saw of the handshake. */
async function sealedBackend(name: string, host: string) {
  const { chain, key } = await keyPair(host);
  const options = { cert: chain, key, ca: ISSUER_CERTIFICATE, requestCert: true, rejectUnauthorized: false };
  const server = createServer(options, ({ socket }, response) => {
    const seen = {
      client: socket.getPeerCertificate().subject?.CN,
      serverName: socket.servername,
      version: socket.getProtocol(),
      cipher: socket.getCipher().name,
    };
    response.writeHead(200, { "x-backend": name }).end(JSON.stringify(seen));
  });
  const address = await runServer(server);
  return service(name, { clusterIP: address });
}

const mutual = (name: string, nginx = {}, rest = {}) =>
  ingress(name, {
    host: `${name}.tls.test`,
    tls: tls("tls", "*.tls.test"),
    nginx: { "auth-tls-secret": "shop/ca", ...nginx },
    ...rest,
  });
const verifying = (mode: string) => ({ "auth-tls-verify-client": mode, "ssl-redirect": "false" });
const proxying = (name: string, nginx = {}, rest = {}) =>
  ingress(name, {
    paths: { "/": "sealed" },
    nginx: { "backend-protocol": "HTTPS", "proxy-ssl-secret": "shop/proxy", ...nginx },
    ...rest,
  });
const VERIFIED = { "proxy-ssl-verify": "on", "proxy-ssl-name": "inner.test" };
const proxy = await keyPair("proxy");
const PROXY_KEYS = { "tls.crt": proxy.chain, "tls.key": proxy.key, "ca.crt": ISSUER_CERTIFICATE };
const CA = { "ca.crt": ISSUER_CERTIFICATE };

const { translation, send, reach } = await serve(
  [
    ...(await backends("web", "api")),
    judge,
    await sealedBackend("sealed", "inner.test"),
    await sealedBackend("usual", "usual.shop.svc"),
    // Forwarding headers are kept, so that nothing but the check removes a client's own.
    ...classWithIngress(
      { clientAuthorities: [{ namespace: "pki", name: "listed" }] },
      { clientAddress: { trustedHops: 1 } },
    ),
    tlsSecret("tls", await keyPair("*.tls.test")),
    tlsSecret("wide", await keyPair("*.wide.test")),
    secret("ca", CA),
    secret("root", { "ca.crt": root.pem }),
    secret("proxy", PROXY_KEYS),
    ...["listed", "granted", "private"].map((name) => secret(name, PROXY_KEYS, "pki")),
    grant("pki", "Ingress", { group: "", kind: "Secret", name: "granted" }),

    mutual("on", { "auth-url": "http://judge.shop.svc:8080/" }),
    mutual("whole", { "auth-tls-pass-certificate-to-upstream": "true" }),
    mutual("optional", { ...verifying("optional"), "auth-url": "http://judge.shop.svc:8080/" }),
    mutual("any", verifying("optional_no_ca")),
    mutual("off", verifying("off")),
    mutual("named", { ...verifying("optional"), "auth-tls-match-cn": "CN=ann" }),
    mutual("unnamed-heir", {}, { host: "named.tls.test", year: 2021, paths: { "/heir": "api" } }),
    mutual("wide", { "auth-tls-secret": "root" }, { host: "*.wide.test", tls: tls("wide"), year: 2019 }),
    mutual("within", { "auth-tls-secret": "root", "auth-tls-verify-depth": "2" }, { host: "in.wide.test", tls: [] }),
    mutual("paged", { "auth-tls-error-page": "https://help.test/certificate.html" }),
    mutual("local-page", { "auth-tls-error-page": "/help" }),
    mutual("lax", verifying("optional"), { host: "on.tls.test", year: 2021, paths: { "/lax": "api" } }),
    mutual("strict", {}, { host: "any.tls.test", year: 2021, paths: { "/strict": "api" } }),
    mutual(
      "rival",
      { ...verifying("optional"), "auth-tls-secret": "root" },
      { host: "optional.tls.test", year: 2021, paths: { "/rival": "api" } },
    ),
    mutual("lost", { ...verifying("optional"), "auth-tls-secret": "pki/private" }),
    ingress("lost-heir", { host: "lost.tls.test", year: 2021, paths: { "/heir": "api" } }),
    mutual("lost-any", { ...verifying("optional_no_ca"), "auth-tls-secret": "absent" }),
    mutual("lost-name", { ...verifying("optional"), "auth-tls-secret": "absent", "auth-tls-match-cn": "CN=ann" }),
    mutual("mixed", { ...verifying("optional"), "auth-tls-secret": "absent" }),
    mutual("mixed-sound", {}, { host: "mixed.tls.test", year: 2021, paths: { "/sound": "api" } }),
    mutual("plain", verifying("optional"), { host: "plain.test", tls: [] }),
    mutual("plain-on", verifying("on"), { host: "plain-on.test", tls: [] }),
    mutual("shallow", { "auth-tls-secret": "root" }),
    mutual("deep", { "auth-tls-secret": "root", "auth-tls-verify-depth": "2" }),
    ...["listed", "granted", "private"].map((name) => mutual(name, { "auth-tls-secret": `pki/${name}` })),

    proxying("shown"),
    proxying("verified", { ...VERIFIED, "proxy-ssl-server-name": "on" }),
    ingress("heir", { host: "misnamed.test", paths: { "/heir": "sealed" }, nginx: { "backend-protocol": "HTTPS" } }),
    proxying("misnamed", { ...VERIFIED, "proxy-ssl-name": "other.test" }),
    proxying("untrusted", { ...VERIFIED, "proxy-ssl-secret": "root" }),
    proxying("only-trust", { ...VERIFIED, "proxy-ssl-secret": "ca" }),
    proxying("unnamed", { "proxy-ssl-verify": "on" }),
    proxying("usual", { "proxy-ssl-verify": "on" }, { paths: { "/": "usual" } }),
    proxying("old", { "proxy-ssl-protocols": "TLSv1.2", "proxy-ssl-ciphers": "ECDHE+CHACHA20" }),
    ...["listed", "granted", "absent"].map((name) =>
      proxying(`${name}-key`, { ...VERIFIED, "proxy-ssl-secret": `pki/${name}` }),
    ),
    proxying("foreign-key", { "proxy-ssl-secret": "pki/private" }),
    proxying("lost-key", { "proxy-ssl-secret": "absent" }),
  ],
  OWN_PROXY,
);

const FORGED = {
  "ssl-client-verify": "SUCCESS",
  "ssl-client-subject-dn": "CN=root",
  ssl_client_issuer_dn: "CN=Root",
  "SSL.Client-Cert": "forged",
};
const ofClient = (headers) => Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("ssl")));
const ANN = {
  "ssl-client-verify": "SUCCESS",
  "ssl-client-subject-dn": "CN=ann,O=Shop",
  "ssl-client-issuer-dn": "CN=Test issuer",
};

describe("clients' certificates", () => {
  test.each([
    ["optional.tls.test/", { nobody: "web", ann: "web", stranger: 400, expired: 400 }],
    ["any.tls.test/", { nobody: "web", ann: "web", stranger: "web", expired: 400 }],
    ["named.tls.test/", { nobody: 403, ann: "web" }],
    ["named.tls.test/heir", { bob: 403, ann: "api" }],
    ["any.wide.test/", { below: "web", deep: 400 }],
    ["in.wide.test/", { nobody: 400, deep: "web" }],
    ["on.tls.test/lax", { nobody: 400, ann: "api" }],
    ["any.tls.test/strict", { nobody: 400, stranger: 400, ann: "api" }],
    ["optional.tls.test/rival", { ann: 503 }],
    ["shallow.tls.test/", { direct: "web", below: "web", deep: 400 }],
    ["deep.tls.test/", { deep: "web" }],
    ["listed.tls.test/", { nobody: 400, ann: "web" }],
    ["granted.tls.test/", { nobody: 400, ann: "web" }],
    ["private.tls.test/", { ann: 503 }],
    ["local-page.tls.test/", { nobody: 400 }],
    ["lost.tls.test/", { nobody: "web", ann: 400, stranger: 400 }],
    ["lost.tls.test/heir", { nobody: "api", ann: 400 }],
    ["lost-any.tls.test/", { nobody: "web", ann: "web", expired: 400 }],
    ["lost-name.tls.test/", { nobody: 503, ann: 503 }],
    ["mixed.tls.test/", { nobody: 503, ann: 503 }],
    ["mixed.tls.test/sound", { nobody: 400, ann: "api" }],
  ])("%s gives %j", async (url, outcomes) => {
    for (const [who, outcome] of Object.entries(outcomes)) {
      expect([who, await reach(`https://${url}`, CLIENTS[who])]).toEqual([who, outcome]);
    }
  });

  test("a host without HTTPS is served only if its check is optional, and then no client can claim a certificate", async () => {
    expect(ofClient((await send("http://plain.test/", { headers: FORGED })).received.headers)).toEqual({});
    expect(await reach("http://plain-on.test/")).toBe(503);
  });

  const leaf = CLIENTS.ann.cert.slice(0, -ISSUER_CERTIFICATE.length);
  test.each([
    ["https://on", "ann", ANN],
    ["https://whole", "ann", { ...ANN, "ssl-client-cert": encodeURIComponent(leaf) }],
    ["https://optional", "nobody", { "ssl-client-verify": "NONE" }],
    ["http://optional", "nobody", {}],
    ["https://lost", "nobody", { "ssl-client-verify": "NONE" }],
    ["https://lost-any", "ann", { ...ANN, "ssl-client-verify": "FAILED:unable to get local issuer certificate" }],
    ["https://off", "ann", { "ssl-client-verify": "NONE" }],
    [
      "https://any",
      "stranger",
      {
        "ssl-client-verify": "FAILED:unable to verify the first certificate",
        "ssl-client-subject-dn": "CN=client",
        "ssl-client-issuer-dn": "CN=Other",
      },
    ],
  ])("%s tells of %s, and of nothing that the client claims", async (start, who, headers) => {
    asked.length = 0;
    const { received } = await send(`${start}.tls.test/`, { ...CLIENTS[who], headers: FORGED });
    expect(ofClient(received.headers)).toEqual(headers);
    expect(asked.map(ofClient)).toEqual(/on$|optional$/.test(start) ? [headers] : []);
  });

  test.each(["nobody", "stranger"])("%s is sent to the error page", async (who) => {
    const { status, headers } = await send("https://paged.tls.test/", CLIENTS[who]);
    expect([status, headers.location]).toEqual([302, "https://help.test/certificate.html"]);
  });

  test("only what is not honoured is reported", () => {
    const quiet = ["on", "whole", "optional", "any", "off", "paged", "deep", "listed", "granted"];
    expect(quiet.flatMap((name) => told(translation, name))).toEqual([]);
    expect(told(translation, "private")).toEqual([expect.stringMatching(/ReferenceGrant.*clientAuthorities/)]);
    expect(told(translation, "local-page")).toEqual([expect.stringMatching(/auth-tls-error-page is ignored/)]);
  });
});

describe("proxy-ssl-*", () => {
  test.each([
    ["shown", { client: "proxy", serverName: false, version: "TLSv1.3" }],
    ["verified", { client: "proxy", serverName: "inner.test" }],
    ["granted-key", { client: "proxy" }],
    ["usual", { client: "proxy" }],
    ["old", { version: "TLSv1.2", cipher: "ECDHE-ECDSA-CHACHA20-POLY1305" }],
  ])("the backend of %s sees %j", async (name, seen) => {
    expect((await send(`http://${name}.test/`)).received).toMatchObject(seen);
    expect(told(translation, name)).toEqual([]);
  });

  test("a Secret with only authorities verifies, and shows no certificate", async () => {
    const { status, received } = await send("http://only-trust.test/");
    expect([status, received.client]).toEqual([200, undefined]);
  });

  test.each(["misnamed.test/", "misnamed.test/heir", "untrusted.test/", "unnamed.test/"])(
    "%s does not reach a backend that fails the check",
    async (url) => {
      expect(await reach(`http://${url}`)).toBe(503);
    },
  );

  test.each(["foreign-key", "lost-key"])("%s verifies nothing, so it is served without the key", async (name) => {
    const { status, received } = await send(`http://${name}.test/`);
    expect([status, received.client]).toEqual([200, undefined]);
    expect(told(translation, name)).toEqual([expect.stringMatching(/^AnnotationIgnored: .*proxy-ssl-secret/)]);
  });

  test.each(["listed-key", "absent-key"])("%s gets no key from another namespace", async (name) => {
    expect(await reach(`http://${name}.test/`)).toBe(503);
    expect(told(translation, name)).toEqual([expect.stringMatching(/^NotServed: .*No ReferenceGrant/)]);
  });
});
