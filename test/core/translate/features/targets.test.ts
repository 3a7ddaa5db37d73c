import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, HTTP, https, passthrough, streamRoute } from "../../../support/fixtures.ts";
import { from, policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { frame, grpcClient, grpcSite, listen, ref, startGrpcAnswer } from "../../../support/servers.ts";
import { datagramBackend, greeting, streamBackend, tlsGreeting } from "../../../support/streams.ts";
import { exposure, portRange } from "../inputs/exposure/fixtures.ts";
import { SHARING_EDGE } from "../inputs/ingress/fixtures.ts";
import { staticRoute, toService } from "../inputs/static-route/fixtures.ts";
import { classWith } from "../proxy/world.ts";
import { ancestorsOf, ENFORCED, ingress, policyVerdicts } from "./fixtures.ts";

const [FRIEND, BANNED_BY_GATEWAY, BANNED_BY_LISTENER, BANNED_BY_ROUTE] = [1, 2, 3, 4].map((n) => `127.1.0.${n}`);
const deny = (address: string) => ({ addresses: { deny: [address] } });
const stamp = (value: string) => ({ responseHeaders: { set: [{ name: "x-level", value }] } });
const listener = (name: string, protocol: string, port: number) => ({ name, protocol, port });
const TYPO = deny("nobody");

const { translation, send, reach, open, target } = await serve([
  gateway(
    [
      ...[HTTP, https("https", "*.test"), passthrough("tls", undefined, 8443)],
      ...[listener("tcp", "TCP", 1), listener("tcp-typo", "TCP", 2)],
      ...[listener("udp", "UDP", 1), listener("udp-typo", "UDP", 2)],
    ],
    {},
    portRange("20000-20000"),
  ),
  ...[SHARING_EDGE, tlsSecret("https", await keyPair("edge.test")), tlsSecret("own", await keyPair("certified.test"))],
  ...(await backends("web")),
  ...[await streamBackend("shell"), await streamBackend("vault", { tls: true }), await datagramBackend("dns")],
  await listen("calls", (request, response) => request.pipe(startGrpcAnswer(response)), { h2c: true }),

  policy("gateway", "Gateway/edge", { ...deny(BANNED_BY_GATEWAY), ...stamp("gateway") }),
  policy("https", "Gateway/edge/https", { ...deny(BANNED_BY_LISTENER), ...stamp("listener") }),
  ...["tls", "tcp", "udp"].map((name) =>
    policy(name, `Gateway/edge/${name}`, {
      addresses: {
        allow: [FRIEND, FRIEND, BANNED_BY_GATEWAY, "2001:db8::/32", "2001:DB8:0::1/32", "::ffff:192.0.2.1"],
      },
    }),
  ),
  ...["tcp-typo", "udp-typo"].map((name) => policy(name, `Gateway/edge/${name}`, TYPO)),
  streamRoute("TLSRoute", "tls", "tls", { vault: 1 }, { hostnames: ["vault.test"] }),
  ...["tcp", "tcp-typo"].map((name) => streamRoute("TCPRoute", name, name, { shell: 1 })),
  ...["udp", "udp-typo"].map((name) => streamRoute("UDPRoute", name, name, { dns: 1 })),

  staticRoute("static", toService("web")),
  policy("static", "StaticRoute/static", deny(BANNED_BY_ROUTE)),
  ingress("ingress", "web"),
  policy("ingress", "Ingress/ingress", deny(BANNED_BY_ROUTE)),
  ingress("annotated", "web", { "allowlist-source-range": "127.1.0.0/24" }),
  policy("annotated", "Ingress/annotated", { addresses: { allow: [], deny: [BANNED_BY_ROUTE] } }),
  ingress("certified", "web", {}, { tls: [{ hosts: ["certified.test"], secretName: "own" }] }),
  ingress(
    "sealed",
    "vault",
    { "ssl-passthrough": "true" },
    { rules: [{ host: "sealed.example" }], defaultBackend: { service: { name: "vault", port: { number: 8080 } } } },
  ),
  policy("sealed", "Ingress/sealed", { ...deny(BANNED_BY_ROUTE), webSockets: false }),
  ingress("typo", "web"),
  policy("typo", "Ingress/typo", TYPO),
  grpcSite("grpc", { backendRefs: [ref("calls")] }),
  policy("grpc", "GRPCRoute/grpc", { rateLimit: { limits: [{ requests: 1, unit: "Hour" }] } }),
  exposure("web", { host: "exposed.test" }),
  exposure("shell", { serviceRef: { name: "shell" }, protocol: "ssh" }),
]);

const CLIENTS = [FRIEND, BANNED_BY_GATEWAY, BANNED_BY_LISTENER, BANNED_BY_ROUTE];
const eachClient = (attempt) => Promise.all(CLIENTS.map(attempt));
const requests = (url: string) => eachClient((address) => reach(url, from(address)));
const connections = (port: number) =>
  eachClient((localAddress) => greeting(connect({ ...target(port), localAddress })));
const handshakes = (port: number, host: string) =>
  eachClient((localAddress) => tlsGreeting({ ...target(port), localAddress }, host));
const VAULT = "vault as vault.backend.test";

test.each(["static", "ingress"])("a policy on the %s route adds to the Gateway's and the listener's", async (name) => {
  expect(await requests(`http://${name}.test`)).toEqual(["web", 403, "web", 403]);
  expect(await requests(`https://${name}.test`)).toEqual(["web", 403, 403, 403]);
  expect(policyVerdicts(translation, name)).toEqual({ "Gateway/edge": ENFORCED });
});

test("a gRPC call over its route's limit is RESOURCE_EXHAUSTED", async () => {
  const start = await grpcClient(open);
  const call = () => {
    const { stream, done } = start("grpc.test", "/shop.Cart/Add");
    stream.end(frame("hello")).resume();
    return done;
  };
  expect([await call(), await call()]).toMatchObject([{ "grpc-status": "0" }, { "grpc-status": "8" }]);
  expect(policyVerdicts(translation, "grpc")).toEqual({ "Gateway/edge": ENFORCED });
});

test("an annotation wins its field from the Ingress's policy, and lifts no list of the Gateway", async () => {
  expect(await requests("http://annotated.test")).toEqual(["web", 403, "web", 403]);
  expect(await reach("http://annotated.test", from("127.2.0.1"))).toBe(403);
});

test("an invalid address list closes an Ingress", async () => {
  expect(await reach("http://typo.test")).toBe(500);
});

test("an Ingress's own certificate does not take its host out of the listener's policy", async () => {
  expect(await requests("https://certified.test")).toEqual(["web", 403, 403, "web"]);
  const { certificate, headers } = await send("https://certified.test");
  expect([certificate.subject.CN, headers["x-level"]]).toEqual(["certified.test", "listener"]);
});

test("a passthrough Ingress is under its own and the Gateway's address lists, and is told what does not apply", async () => {
  expect(await handshakes(443, "sealed.example")).toEqual([VAULT, "closed", VAULT, "closed"]);
  expect(policyVerdicts(translation, "sealed")["Gateway/edge"].Enforced).toBe("False/UnsupportedProtocol");
});

test("Exposures are under the Gateway's policy, on a host and on a port of the range", async () => {
  expect(await requests("http://exposed.test")).toEqual(["web", 403, "web", "web"]);
  expect((await send("http://exposed.test")).headers["x-level"]).toBe("gateway");
  expect(await connections(20000)).toEqual(["shell", "closed", "shell", "shell"]);
});

test("TCP and TLS listeners check the Gateway's lists and their own, and an invalid one closes them", async () => {
  expect(await connections(1)).toEqual(["shell", "closed", "closed", "closed"]);
  expect(await handshakes(8443, "vault.test")).toEqual([VAULT, "closed", "closed", "closed"]);
  expect(await connections(2)).toEqual(Array(4).fill("closed"));
  expect(policyVerdicts(translation, "tcp")).toEqual({ "Gateway/edge": ENFORCED });
  expect(ancestorsOf(translation, "gateway")[0].conditions[1].message).toBe(
    "RoutePolicy/shop/https overrides responseHeaders.",
  );
});

test("UDP listeners drop the datagrams of refused clients", async () => {
  const answers = [];
  async function sendFrom(address: string, listenerPort: number) {
    const socket = createSocket("udp4").on("message", (message) => answers.push(String(message)));
    onTestFinished(() => void socket.close());
    await once(socket.bind(0, address), "listening");
    const { host, port } = target(listenerPort, "UDP");
    await new Promise((sent) => socket.send(` ${address} ${listenerPort}`, port, host, sent));
    return socket;
  }
  await sendFrom(FRIEND, 2);
  for (const address of [BANNED_BY_GATEWAY, BANNED_BY_LISTENER]) await sendFrom(address, 1);
  // Silence cannot be awaited, but answers to the earlier datagrams would have come before these two.
  for (const count of [1, 2]) {
    await sendFrom(FRIEND, 1);
    await expect.poll(() => answers.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(count);
  }
  expect(answers).toEqual(Array(2).fill(`dns ${FRIEND} 1`));
});

describe("behind the PROXY protocol", async () => {
  const behind = await serve([
    ...classWith({ clientAddress: { proxyProtocol: true } }),
    gateway([listener("tcp", "TCP", 1)]),
    await streamBackend("shell"),
    streamRoute("TCPRoute", "tcp", "tcp", { shell: 1 }),
    policy("tcp", "Gateway/edge", { addresses: { allow: ["192.0.2.0/24"], deny: ["192.0.2.7"] } }),
  ]);

  test("a TCP client is the address in its header", async () => {
    const via = (address: string) => {
      const socket = connect(behind.target(1));
      socket.write(`PROXY TCP4 ${address} 192.0.2.200 1000 1\r\n`);
      return greeting(socket);
    };
    expect(await Promise.all(["192.0.2.1", "192.0.2.7", "198.51.100.1"].map(via))).toEqual([
      "shell",
      "closed",
      "closed",
    ]);
  });
});
