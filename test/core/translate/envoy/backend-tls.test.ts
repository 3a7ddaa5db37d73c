import "reflect-metadata";
import { createServer } from "node:https";
import * as x509 from "@peculiar/x509";
import { describe, expect, test } from "vitest";
import { selfSigned } from "../../../../infra/certificates.ts";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../support/certificates.ts";
import {
  endpointSlice,
  gateway,
  gatewayVerdicts,
  HTTP,
  https,
  listenerStatus,
  passthrough,
  routeVerdicts,
  service,
  site,
  statusOf,
  streamRoute,
  to,
  translated,
  verdicts,
} from "../../../support/fixtures.ts";
import { serve } from "../../../support/serve.ts";
import { runServer } from "../../../support/servers.ts";
import { exposed, exposure, WILDCARD } from "../inputs/exposure/fixtures.ts";
import { ingress, told } from "../inputs/ingress/fixtures.ts";
import { staticRoute, staticVerdicts, toService } from "../inputs/static-route/fixtures.ts";

const names = [
  { type: "dns", value: "api.internal" },
  { type: "url", value: "spiffe://shop/api" },
];
const { chain, key } = await keyPair("api.internal", { extensions: [new x509.SubjectAlternativeNameExtension(names)] });
const server = createServer(
  { cert: chain, key, ca: ISSUER_CERTIFICATE, requestCert: true, rejectUnauthorized: false, minVersion: "TLSv1.3" },
  ({ socket }, response) => {
    response.setHeader("x-backend", "secure");
    response.end(JSON.stringify({ sni: socket.servername, client: socket.getPeerCertificate().subject?.CN }));
  },
);
const address = await runServer(server);

const inShop = (kind, name, fields) => ({ apiVersion: "v1", kind, metadata: { name, namespace: "shop" }, ...fields });
const authorities = [
  inShop("ConfigMap", "ca", { data: { "ca.crt": ISSUER_CERTIFICATE } }),
  inShop("ConfigMap", "other-ca", { data: { "ca.crt": (await selfSigned(["other"])).cert } }),
  inShop("ConfigMap", "junk", { data: { "ca.crt": "-----BEGIN CERTIFICATE-----\njunk" } }),
  inShop("Secret", "ca", { data: { "ca.crt": btoa(ISSUER_CERTIFICATE + key) } }),
  {
    apiVersion: "certificates.k8s.io/v1beta1",
    kind: "ClusterTrustBundle",
    metadata: { name: "example.com:ca:1" },
    spec: { trustBundle: ISSUER_CERTIFICATE },
  },
];
const trusting = (name, kind = "ConfigMap", group = "") => ({ caCertificateRefs: [{ group, kind, name }] });

function policy(name, validation = {}, { target = name, sectionName, ...metadata } = {}) {
  return {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "BackendTLSPolicy",
    metadata: { name, namespace: "shop", ...metadata },
    spec: {
      targetRefs: [{ group: "", kind: "Service", name: target, sectionName }],
      validation: { hostname: "api.internal", ...trusting("ca"), ...validation },
    },
  };
}
const routed = (name) => [
  service(name, { clusterIP: address, ports: [{ name: "https", port: 8080 }] }),
  site(name, to(name)),
];
const verdictsOf = (translation, name) => verdicts(statusOf(translation, `BackendTLSPolicy/shop/${name}`).ancestors[0]);

const VALID = { Accepted: "True/Accepted", ResolvedRefs: "True/ResolvedRefs" };
const noAuthority = (reason) => ({ Accepted: "False/NoValidCACertificate", ResolvedRefs: `False/${reason}` });
const CASES = [
  ["config-map", {}, "secure", VALID],
  ["secret", trusting("ca", "Secret"), "secure", VALID],
  ["trust-bundle", trusting("example.com:ca:1", "ClusterTrustBundle", "certificates.k8s.io"), "secure", VALID],
  [
    "uri-name",
    { hostname: "sni.internal", subjectAltNames: [{ type: "URI", uri: "spiffe://shop/api" }] },
    "secure",
    VALID,
  ],
  ["wrong-host", { hostname: "other.internal" }, 503, VALID],
  ["wrong-name", { subjectAltNames: [{ type: "Hostname", hostname: "other.internal" }] }, 503, VALID],
  ["wrong-authority", trusting("other-ca"), 503, VALID],
  ["system-roots", { caCertificateRefs: [], wellKnownCACertificates: "System" }, 503, VALID],
  ["missing", trusting("missing"), 503, noAuthority("InvalidCACertificateRef")],
  ["junk", trusting("junk"), 503, noAuthority("InvalidCACertificateRef")],
  ["wrong-kind", trusting("ca", "Service"), 503, noAuthority("InvalidKind")],
  [
    "unknown-roots",
    { caCertificateRefs: [], wellKnownCACertificates: "a.example/b" },
    503,
    { ...VALID, Accepted: "False/Invalid" },
  ],
];

describe("BackendTLSPolicy", async () => {
  const { translation, proxy, reach, send } = await serve([
    gateway(),
    ...authorities,
    ...CASES.flatMap(([name, validation]) => [...routed(name), policy(name, validation)]),
    ...routed("contested"),
    policy("whole", { hostname: "whole.internal" }, { target: "contested", creationTimestamp: "2026-01-01T00:00:00Z" }),
    policy("port", {}, { target: "contested", sectionName: "https", creationTimestamp: "2026-01-02T00:00:00Z" }),
    policy(
      "late",
      { hostname: "late.internal" },
      { target: "contested", sectionName: "https", creationTimestamp: "2026-01-03T00:00:00Z" },
    ),
    policy("no-port", {}, { target: "contested", sectionName: "typo" }),
    policy("unused"),
    ...["pods", "wrong-pods"].flatMap((name) => [
      service(name, { clusterIP: "None" }),
      endpointSlice(name, name, [{ port: 8080 }], [{ addresses: [address] }]),
      site(name, to(name)),
    ]),
    policy("pods"),
    policy("wrong-pods", { hostname: "other.internal" }),
  ]);

  test.each(CASES)("%s", async (name, _validation, destination, expected) => {
    expect([await reach(`http://${name}.test/`), verdictsOf(translation, name)]).toEqual([destination, expected]);
  });

  test.each(CASES)("%s shows on the route only if the policy cannot be met", (name, _validation, _, { Accepted }) => {
    const expected = Accepted === VALID.Accepted ? VALID.ResolvedRefs : "False/InvalidBackendTLS";
    expect(routeVerdicts(translation, name)).toEqual({ ...VALID, ResolvedRefs: expected });
  });

  test("pods that are reached directly are verified too", async () => {
    expect([await reach("http://pods.test/"), await reach("http://wrong-pods.test/")]).toEqual(["secure", 503]);
  });

  test("the hostname is the SNI, and no client certificate is sent unasked", async () => {
    expect((await send("http://uri-name.test/")).received).toEqual({ sni: "sni.internal" });
  });

  test("a port's policy wins over the Service's, and the oldest over its rivals", async () => {
    expect((await send("http://contested.test/")).received.sni).toBe("api.internal");
    expect(["whole", "port", "late", "no-port"].map((name) => verdictsOf(translation, name).Accepted)).toEqual([
      "True/Accepted",
      "True/Accepted",
      "False/Conflicted",
      "False/TargetNotFound",
    ]);
  });

  test("a policy that no route meets gets no status, and a key beside a CA stays out of the proxy", () => {
    expect(statusOf(translation, "BackendTLSPolicy/shop/unused")).toBeUndefined();
    expect(JSON.stringify(proxy.envoy)).not.toContain("PRIVATE KEY");
  });
});

describe("a policy that cannot be met", async () => {
  const UNMET = "False/InvalidBackendTLS";
  const backendRef = { name: "web", port: 8080 };
  const auth = { type: "ExternalAuth", externalAuth: { protocol: "HTTP", backendRef, http: {} } };
  const stream = (kind, name, listener) =>
    streamRoute(kind, name, listener, { web: 1 }, { hostnames: [`${name}.test`] });
  const translation = translated([
    gateway([
      HTTP,
      { ...WILDCARD, name: "apps" },
      { ...HTTP, name: "guarded", port: 81, filters: { requests: [auth] } },
      { ...https("ends", undefined, "edge", 8443), protocol: "TLS" },
      passthrough("passes", undefined),
      { name: "tcp", port: 5432, protocol: "TCP" },
    ]),
    tlsSecret("edge", await keyPair("edge.test")),
    ...["web", "other"].map((name) => service(name)),
    policy("web", trusting("missing")),
    site("mirror", to("other", "/", { filters: [{ type: "RequestMirror", requestMirror: { backendRef } }] })),
    site("auth", to("other", "/", { filters: [auth] })),
    { ...site("grpc", { backendRefs: [backendRef] }), kind: "GRPCRoute" },
    ...[stream("TLSRoute", "ends", "ends"), stream("TLSRoute", "passes", "passes")],
    ...[stream("TCPRoute", "ends", "ends"), stream("TCPRoute", "tcp", "tcp")],
    staticRoute("static", toService("web")),
    exposure("web"),
    ingress("site"),
  ]);

  test.each([
    ["HTTPRoute/shop/mirror", UNMET],
    ["HTTPRoute/shop/auth", UNMET],
    ["GRPCRoute/shop/grpc", UNMET],
    ["TLSRoute/shop/ends", UNMET],
    ["TCPRoute/shop/ends", UNMET],
    ["TLSRoute/shop/passes", VALID.ResolvedRefs],
    ["TCPRoute/shop/tcp", VALID.ResolvedRefs],
  ])("gives %s ResolvedRefs %s", (key, ResolvedRefs) => {
    expect(verdicts(statusOf(translation, key).parents[0])).toEqual({ ...VALID, ResolvedRefs });
  });

  test("shows on a listener, an Ingress, a StaticRoute and an Exposure", () => {
    expect(told(translation, "site")).toEqual([expect.stringMatching(/^InvalidBackendTLS: /)]);
    expect(listenerStatus(translation, "guarded").ResolvedRefs).toBe(UNMET);
    expect(staticVerdicts(translation, "static").ResolvedRefs).toBe(UNMET);
    expect(JSON.stringify(exposed(translation))).toContain("BackendTLSPolicy for Service shop/web cannot be met");
  });
});

describe("a Gateway's client certificate", async () => {
  const presenting = (ref) => gateway([HTTP], { tls: { backend: { clientCertificateRef: ref } } });
  const objects = [
    ...authorities,
    ...routed("api"),
    policy("api"),
    tlsSecret("client", await keyPair("gateway.internal")),
  ];
  const { send } = await serve([presenting({ name: "client" }), ...objects]);

  test("is presented to backends", async () => {
    expect((await send("http://api.test/")).received.client).toBe("gateway.internal");
  });

  test.each([
    [{ name: "missing" }, "InvalidClientCertificateRef"],
    [{ name: "ca" }, "InvalidClientCertificateRef"],
    [{ name: "client", kind: "ConfigMap" }, "InvalidClientCertificateRef"],
    [{ name: "client", namespace: "vault" }, "RefNotPermitted"],
  ])("%j is unresolved", (ref, reason) => {
    expect(gatewayVerdicts(translated([presenting(ref), ...objects]))).toMatchObject({
      Accepted: "True/Accepted",
      ResolvedRefs: `False/${reason}`,
    });
  });
});

test("other controllers' ancestors stay, and ours go when the route does", () => {
  const entry = (name, controllerName) => ({ ancestorRef: { name }, controllerName, conditions: [] });
  const live = {
    ...policy("api"),
    status: { ancestors: [entry("old", "wakegate.dev/controller"), entry("theirs", "example.com/other")] },
  };
  const ancestors = (objects) =>
    statusOf(translated([gateway(), ...authorities, live, ...objects]), "BackendTLSPolicy/shop/api").ancestors;
  expect(ancestors(routed("api")).map(({ ancestorRef }) => ancestorRef.name)).toEqual(["theirs", "edge"]);
  expect(ancestors([])).toEqual([entry("theirs", "example.com/other")]);
});
