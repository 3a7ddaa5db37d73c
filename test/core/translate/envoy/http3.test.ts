import "reflect-metadata";
import { SubjectAlternativeNameExtension } from "@peculiar/x509";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { ecKey, ISSUER_CERTIFICATE, keyPair, rsaKey, tlsSecret } from "../../../support/certificates.ts";
import { gateway, HTTP, https, passthrough, route, to, translated } from "../../../support/fixtures.ts";
import { startHttp3Client } from "../../../support/http3.ts";
import { startPod } from "../../../support/pod.ts";
import { backends, serve } from "../../../support/serve.ts";
import { ingress, SHARING_EDGE, secret, tls } from "../inputs/ingress/fixtures.ts";
import { classWith } from "../proxy/world.ts";

const web = await backends("web");
// An HTTP/3 client checks the name, even where it trusts any authority.
const names = ["a", "office"].map((name) => ({ type: "dns", value: `${name}.test` }) as const);
const extensions = [new SubjectAlternativeNameExtension(names)];
const secrets = [
  tlsSecret("edge", await keyPair("a.test", { extensions })),
  tlsSecret("large", await keyPair("large.test", { keys: ecKey("secp384r1") })),
  tlsSecret("mutual", await keyPair("mutual.test")),
  tlsSecret("rsa", await keyPair("rsa.test", { keys: rsaKey() })),
  secret("authority", { "ca.crt": ISSUER_CERTIFICATE }),
];
const world = (listeners: object[], spec = {}, gatewaySpec = {}) => [
  ...classWith({ http3: { enabled: true }, ...spec }),
  ...web,
  ...secrets,
  gateway(listeners, gatewaySpec),
  route("web", { rules: [to("web")] }),
];

describe("beside an HTTPS port", async () => {
  const listeners = [
    HTTP,
    https("any", undefined, "edge"),
    ...["rsa", "large"].map((name) => https(name, `${name}.test`)),
    https("office", "office.test", "edge"),
    passthrough("sealed", "sealed.test"),
  ];
  const { target, send, admin, translation } = await serve([
    ...world(listeners, { clientAddress: { header: "x-client", trustedSources: ["127.0.3.0/24"] } }),
    {
      apiVersion: "wakegate.dev/v1alpha1",
      kind: "RoutePolicy",
      metadata: { name: "office", namespace: "shop" },
      spec: {
        targetRefs: [{ kind: "Gateway", name: "edge", sectionName: "office" }],
        addresses: { allow: ["127.0.1.0/24"] },
      },
    },
    SHARING_EDGE,
    ingress("mutual", { nginx: { "auth-tls-secret": "authority" }, tls: tls("mutual", "mutual.test") }),
  ]);
  const to443 = (serverName: string, localAddress = "127.0.2.1") => ({
    ...target(443, "UDP"),
    serverName,
    localAddress,
  });
  const client = await startHttp3Client({
    ...Object.fromEntries(["a", "rsa", "large", "office"].map((name) => [name, to443(`${name}.test`)])),
    inside: to443("office.test", "127.0.1.1"),
    hop: to443("office.test", "127.0.3.1"),
  });
  afterAll(client.stop);
  const status = async (connection: string, host: string, headers = {}) =>
    (await client.send(connection, `https://${host}.test/`, headers)).status;

  test("requests reach the same routes", async () => {
    const { received } = await client.send("a", "https://a.test/cart");
    expect(received.headers).toMatchObject({ host: "a.test", "x-forwarded-proto": "https" });
    expect([await status("rsa", "rsa"), await status("large", "large")]).toEqual([200, 200]);
    expect(await admin("/stats?filter=^http.port-443.downstream_rq_http3_total")).toMatch(/: [1-9]/);
  });

  test("answers offer it on the Service's port, for the hosts that have it", async () => {
    const urls = ["https://a.test", "http://a.test", "https://mutual.test"];
    const offers = await Promise.all(urls.map(async (url) => (await send(url)).headers["alt-svc"]));
    expect(offers).toEqual(['h3=":443"; ma=86400', undefined, undefined]);
  });

  test.each([
    ["a", "office"],
    ["a", "sealed"],
    ["a", "mutual"],
  ])("a connection to %s gets 421 for %s", async (connection, host) => {
    expect(await status(connection, host)).toBe(421);
  });

  test("address lists hold", async () => {
    const named = { "x-client": "127.0.1.7" };
    const statuses = [status("inside", "office"), status("office", "office", named), status("hop", "office", named)];
    expect(await Promise.all(statuses)).toEqual([200, 403, 200]);
  });

  test("a listener without it says why", () => {
    const warnings = translation.diagnostics.filter(({ reason }) => reason === "HTTP3NotServed");
    expect(warnings.map(({ object, message }) => `${object.kind}: ${message}`)).toEqual([
      "Ingress: Listener https mutual.test takes no HTTP/3: clients are asked for a certificate.",
    ]);
  });
});

const validation = { caCertificateRefs: [{ group: "", kind: "Secret", name: "authority" }] };

test.each([
  ["the PROXY protocol is on", [], { clientAddress: { proxyProtocol: true } }],
  ["it needs TLS 1.3", [], { tls: { maxVersion: "1.2" } }],
  ["clients are asked for a certificate", [], {}, { tls: { frontend: { default: { validation } } } }],
  ["a UDP listener has port 443", [{ name: "udp", port: 443, protocol: "UDP" }], {}],
])("it is off where %s", (why, more, spec, gatewaySpec = {}) => {
  const { proxies, diagnostics } = translated(world([https("any", undefined, "edge"), ...more], spec, gatewaySpec));
  // With its punctuation, since a random key's base64 can spell the word.
  expect(JSON.stringify(proxies[0].envoy)).not.toMatch(/[._-]quic|quic[._-]|alt-svc/);
  expect(proxies[0].services[0].spec.ports).toHaveLength(1 + more.length);
  expect(diagnostics.map(({ message }) => message).join()).toContain(`takes no HTTP/3: ${why}`);
});

test("a running pod follows new hosts, a renewed key, and a UDP listener that takes the port", async () => {
  const envoyOf = (objects) => translated(objects).proxies[0].envoy;
  const first = [https("a", "a.test", "edge")];
  const pod = await startPod();
  await pod.load(envoyOf(world(first)));
  const at = (serverName: string) => ({ host: pod.address, port: 10_443, serverName });
  const client = await startHttp3Client({ a: at("a.test"), rsa: at("rsa.test") });
  onTestFinished(client.stop);
  expect((await client.send("a", "https://a.test/")).status).toBe(200);

  const both = world([...first, https("rsa", "rsa.test")]);
  await pod.load(envoyOf(both));
  expect((await client.send("rsa", "https://rsa.test/")).status).toBe(200);
  expect((await client.send("a", "https://a.test/")).status).toBe(200);

  const renewed = tlsSecret("edge", await keyPair("a.test", { keys: ecKey("secp521r1") }));
  await pod.load(envoyOf(both.map((object) => (object === secrets[0] ? renewed : object))));
  await pod.load(envoyOf(world([...first, { name: "udp", port: 443, protocol: "UDP" }])));
  await pod.load(envoyOf(world(first)));
});
