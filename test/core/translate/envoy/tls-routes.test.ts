import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import { BOOTSTRAP } from "../../../../core/delivery/bootstrap.ts";
import { ISSUER_CERTIFICATE, keyPair, tlsSecret } from "../../../support/certificates.ts";
import {
  ACCEPTED_ROUTE,
  createdIn,
  gateway,
  gatewayVerdicts,
  HEALTHY,
  https,
  listenerStatus,
  passthrough,
  route,
  routeVerdicts,
  statusOf,
  streamRoute,
  to,
  translated,
  verdicts,
} from "../../../support/fixtures.ts";
import { PATIENCE, startPod } from "../../../support/pod.ts";
import { backends, serve } from "../../../support/serve.ts";
import { greeting, nextMessage, streamBackend, tlsGreeting } from "../../../support/streams.ts";
import { configMap } from "../inputs/ingress/fixtures.ts";

const shared = [
  ...(await backends("web")),
  ...(await Promise.all(["a", "b", "c"].map((name) => streamBackend(name, { tls: true })))),
  await streamBackend("plain"),
  tlsSecret("edge", await keyPair("edge.test")),
];
const tls = (name: string, listener: string, backend: string, hostnames: string[], year = 2024) =>
  streamRoute("TLSRoute", name, listener, { [backend]: 1 }, { hostnames }, createdIn(year));
const terminate = (name: string, hostname: string, secret = "edge") => ({
  ...https(name, hostname, secret),
  protocol: "TLS",
});

describe("passthrough, termination and HTTPS on one port", async () => {
  const { translation, target, reach } = await serve([
    ...shared,
    gateway([
      passthrough("wide", "*.pass.test"),
      passthrough("narrow", "own.pass.test"),
      terminate("ends", "*.ends.test"),
      terminate("keyless", "keyless.test", "absent"),
      https("site", "www.test", "edge"),
      passthrough("any", undefined, 8443),
    ]),
    tls("everything", "wide", "a", ["*.test"]),
    tls("wildcard", "wide", "b", ["*.pass.test", "own.pass.test"], 2025),
    tls("exact", "wide", "c", ["db.pass.test", "other.test"], 2026),
    tls("late", "wide", "a", ["db.pass.test"], 2027),
    tls("broken", "wide", "absent", ["broken.pass.test"]),
    tls("ended", "ends", "plain", ["db.ends.test"]),
    tls("again", "ends", "c", ["again.ends.test"]),
    tls("keyless", "keyless", "a", ["keyless.test"]),
    tls("on-https", "site", "a", ["www.test"]),
    { ...tls("nameless", "any", "a", []), apiVersion: "gateway.networking.k8s.io/v1alpha2" },
    route("site", { rules: [to("web")] }),
    configMap("ca", { "ca.crt": ISSUER_CERTIFICATE }),
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "BackendTLSPolicy",
      metadata: { name: "c", namespace: "shop" },
      spec: {
        targetRefs: [{ group: "", kind: "Service", name: "c" }],
        validation: { hostname: "c.backend.test", caCertificateRefs: [{ group: "", kind: "ConfigMap", name: "ca" }] },
      },
    },
  ]);

  test.each([
    ["the exact hostname wins, then the oldest route", "db.pass.test", "c as c.backend.test"],
    ["letter case does not matter", "DB.Pass.test", "c as c.backend.test"],
    ["the route with the longer wildcard wins, at any depth", "x.y.pass.test", "b as b.backend.test"],
    ["a narrower listener keeps its hostname without a route", "own.pass.test", "closed"],
    ["a broken route's hostname does not go to a wider route", "broken.pass.test", "closed"],
    ["a route's hostname outside its listener is not served", "other.test", "closed"],
    ["a terminating listener forwards plain bytes", "db.ends.test", "plain as edge.test"],
    ["a BackendTLSPolicy encrypts again after termination", "again.ends.test", "c as edge.test"],
    ["a name without a route is closed before the handshake", "none.ends.test", "closed"],
    ["a listener without its certificate does not pass through", "keyless.test", "closed"],
    ["no server name matches no hostname", undefined, "closed"],
  ])("%s", async (_, servername, expected) => {
    expect(await tlsGreeting(target(443), servername)).toBe(expected);
  });

  test("HTTPS is served beside them", async () => {
    expect(await reach("https://www.test")).toBe("web");
  });

  test("a route without hostnames takes every TLS connection, and nothing else", async () => {
    expect(await tlsGreeting(target(8443))).toBe("a as a.backend.test");
    const socket = connect(target(8443));
    socket.write("GET / HTTP/1.1\r\n\r\n");
    expect(await greeting(socket)).toBe("closed");
  });

  test("statuses tell what attached", () => {
    expect(listenerStatus(translation, "wide")).toEqual({ ...HEALTHY, attachedRoutes: 5 });
    expect(listenerStatus(translation, "keyless").ResolvedRefs).toBe("False/InvalidCertificateRef");
    const [parent] = statusOf(translation, "TLSRoute/shop/on-https").parents;
    expect(verdicts(parent).Accepted).toBe("False/NotAllowedByListeners");
  });
});

describe("a passthrough listener without routes, beside HTTPS for every host", async () => {
  const { translation, target, reach } = await serve([
    ...shared,
    gateway([https("site", undefined, "edge"), passthrough("idle", "*.vault.test")]),
    route("site", { parentRefs: [{ name: "edge", sectionName: "site" }], rules: [to("web")] }),
  ]);

  test("everything is accepted, with no conflict or overlap", () => {
    expect(gatewayVerdicts(translation)).toMatchObject(HEALTHY);
    expect(routeVerdicts(translation, "site")).toEqual(ACCEPTED_ROUTE);
    expect(listenerStatus(translation, "site")).toEqual({ ...HEALTHY, attachedRoutes: 1 });
    expect(listenerStatus(translation, "idle")).toEqual({ ...HEALTHY, attachedRoutes: 0 });
  });

  test("HTTPS is served, and never for the passthrough listener's names", async () => {
    expect(await reach("https://edge.test")).toBe("web");
    expect(await tlsGreeting(target(443), "keys.vault.test")).toBe("closed");
    expect(await reach("https://keys.vault.test", { servername: "edge.test" })).toBe(421);
  });
});

test("changing, adding and removing routes leaves other routes' connections open", async () => {
  const pod = await startPod();
  const edge = gateway([passthrough("pass", undefined, 8443), { name: "tcp", port: 5432, protocol: "TCP" }]);
  const steady = [tls("steady", "pass", "a", ["steady.test"]), streamRoute("TCPRoute", "tcp", "tcp", { plain: 1 })];
  const load = (...routes) => pod.load(translated([...shared, edge, ...steady, ...routes]).proxies[0].envoy);
  const target = { host: pod.address, port: 8443 };
  const open = (servername: string) => connectTls({ ...target, servername, rejectUnauthorized: false });

  await load(tls("moving", "pass", "b", ["moving.test"]));
  const sockets = [open("steady.test"), connect(5432, pod.address)];
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
  });
  expect(await Promise.all(sockets.map(nextMessage))).toEqual(["a", "plain"]);

  await load(tls("moving", "pass", "c", ["moving.test"]), tls("added", "pass", "b", ["added.test"]));
  await expect.poll(() => tlsGreeting(target, "moving.test"), PATIENCE).toBe("c as c.backend.test");
  await load();
  await expect.poll(() => tlsGreeting(target, "added.test"), PATIENCE).toBe("closed");

  // A drained listener's connections would still be open now, so Envoy's own count has to show that none is.
  const socketPath = join(pod.work, BOOTSTRAP.admin.address.pipe.path);
  const [response] = await once(get({ socketPath, path: "/stats?filter=^listener_manager", agent: false }), "response");
  const stats = await text(response);
  expect(stats).toContain("listener_in_place_updated: 2\n");
  expect(stats).toContain("total_listeners_draining: 0\n");
  expect(stats).toContain("total_filter_chains_draining: 3\n");
  for (const socket of sockets) {
    socket.write("still here");
    expect(await nextMessage(socket)).toBe("still here");
  }
});

test("a quiet TCP connection keeps a stopping pod running", async () => {
  const pod = await startPod({ DRAIN_DELAY_SECONDS: "0", DRAIN_DEADLINE_SECONDS: "600" });
  const edge = gateway([{ name: "tcp", port: 5432, protocol: "TCP" }]);
  await pod.load(translated([...shared, edge, streamRoute("TCPRoute", "tcp", "tcp", { plain: 1 })]).proxies[0].envoy);
  const socket = connect(5432, pod.address);
  await nextMessage(socket);
  pod.terminate();
  // Longer than the loader waits for idle HTTP connections.
  await new Promise((resolve) => setTimeout(resolve, 6_000));
  socket.write("still here");
  expect(await nextMessage(socket)).toBe("still here");
  socket.destroy();
  expect(await pod.exited).toBe(0);
});

describe("a TCPRoute and a TLS listener", async () => {
  const tcp = (name: string) => streamRoute("TCPRoute", name, name, { plain: 1 });
  const foreign = streamRoute("TCPRoute", "foreign", "any", {}, {}, { namespace: "team" });
  foreign.spec.parentRefs[0].namespace = "shop";
  const { translation, target } = await serve([
    ...shared,
    gateway([
      { ...terminate("any", undefined), port: 5432 },
      terminate("named", "*.db.test"),
      { ...terminate("picky", undefined), port: 5433, allowedRoutes: { kinds: [{ kind: "TLSRoute" }] } },
      passthrough("passes", "pass.test"),
    ]),
    ...["any", "named", "picky", "passes"].map((name) => tcp(name)),
    foreign,
  ]);
  const acceptance = (key: string) => statusOf(translation, `TCPRoute/${key}`).parents[0].conditions[0];

  test("that terminates serves it, for every name of the listener", async () => {
    expect(acceptance("shop/any").status).toBe("True");
    expect(statusOf(translation, "Gateway/shop/edge").listeners[0]).toMatchObject({
      attachedRoutes: 1,
      supportedKinds: [{ kind: "TLSRoute" }, { kind: "TCPRoute" }],
    });
    expect(await tlsGreeting(target(5432))).toBe("plain as edge.test");
    expect(await tlsGreeting(target(443), "a.db.test")).toBe("plain as edge.test");
    expect(await tlsGreeting(target(443), "other.test")).toBe("closed");
  });

  test.each([
    ["shop/passes", "takes the kind TCPRoute, only TLSRoute."],
    ["shop/picky", "takes the kind TCPRoute, only TLSRoute."],
    ["team/foreign", "allows TCPRoutes from namespace team."],
  ])("that refuses %s names the cause", (key, cause) => {
    const message = `No selected listener of Gateway edge ${cause}`;
    expect(acceptance(key)).toMatchObject({ status: "False", reason: "NotAllowedByListeners", message });
  });
});
