import { once } from "node:events";
import { createServer } from "node:https";
import { expect, test } from "vitest";
import { ISSUER_CERTIFICATE, keyPair } from "../../../../support/certificates.ts";
import {
  ACCEPTED_ROUTE,
  createdIn,
  gateway,
  listenerStatus,
  route,
  service,
  to,
} from "../../../../support/fixtures.ts";
import { backends, serve } from "../../../../support/serve.ts";
import { listen, runServer } from "../../../../support/servers.ts";
import { classWith } from "../../proxy/world.ts";
import { configMap } from "../ingress/fixtures.ts";
import { hostsAt, serviceGrant, staticRoute, staticVerdicts, toService } from "./fixtures.ts";

const [web, other] = await backends("web", "other");
let tries = 0;
const flaky = await listen("flaky", (_, response) => response.writeHead(++tries % 3 === 0 ? 200 : 503).end());

const { chain, key } = await keyPair("secure.example");
const secure = createServer({ cert: chain, key }, ({ headers, socket }, response) =>
  response
    .writeHead(200, { "x-backend": "secure" })
    .end(JSON.stringify({ host: headers.host, sni: socket.servername })),
);
const secureAddress = await runServer(secure, 8443);

const issuer = configMap("issuer", { "ca.crt": ISSUER_CERTIFICATE });
const caCertificateRef = { name: "issuer" };
const overTls = (host: string, tls: object) => ({ upstream: { host, port: 8443, tls } });
const elsewhere = (namespace: string) => ({ ...other, metadata: { name: "other", namespace } });

const { translation, send, reach, open } = await serve(
  [
    ...classWith({ allowHostUpstreams: true, allowExternalName: true }),
    ...[gateway(), web, other, flaky, issuer, elsewhere("granted"), elsewhere("private")],
    serviceGrant("granted", "StaticRoute"),
    service("alias", { type: "ExternalName", clusterIP: undefined, externalName: "plain.example" }),
    staticRoute("web", { ...toService("web"), hosts: ["web.test", "*.web.test"] }),
    staticRoute("granted", toService("other", { namespace: "granted" })),
    staticRoute("private", toService("other", { namespace: "private" })),
    staticRoute("missing", toService("missing")),
    staticRoute("alias", toService("alias")),
    staticRoute("named", { upstream: { host: "plain.example", port: 8080 } }),
    staticRoute("preserved", { upstream: { host: "plain.example", port: 8080, preserveHost: true } }),
    staticRoute("trusted", overTls("secure.example", { caCertificateRef })),
    staticRoute("by-address", overTls("198.51.100.7", { caCertificateRef, serverName: "secure.example" })),
    staticRoute("misnamed", overTls("wrong.example", { caCertificateRef })),
    staticRoute("system", overTls("secure.example", {})),
    staticRoute("no-ca", overTls("secure.example", { caCertificateRef: { name: "absent" } })),
    staticRoute("moved", { redirect: { scheme: "https", hostname: "new.test", statusCode: 308 } }),
    staticRoute("landing", { redirect: { path: "/start" } }),
    staticRoute("cors", { ...toService("web"), cors: { allowOrigins: ["https://app.test"], allowMethods: ["PUT"] } }),
    staticRoute("slow", { ...toService("web"), timeouts: { request: "100ms" } }),
    staticRoute("flaky", { ...toService("flaky"), retries: { attempts: 2, codes: [503], backoff: "1ms" } }),
    staticRoute("no-sockets", { ...toService("web"), websocket: false }),
    route("senior", { hostnames: ["taken.test"], rules: [to("other")] }, createdIn(2020)),
    staticRoute("taken", toService("web"), createdIn(2021)),
    staticRoute("half", { ...toService("web"), hosts: ["taken.test", "half.test"] }, createdIn(2021)),
    route("junior", { hostnames: ["half.test"], rules: [to("other"), to("other", "/api")] }, createdIn(2022)),
  ],
  { adjust: hostsAt((host) => (host === "plain.example" ? other.spec.clusterIP : secureAddress)) },
);

test("each host reaches the Service under the client's Host, and attachedRoutes leaves StaticRoutes out", async () => {
  expect((await send("http://a.web.test/x")).received).toMatchObject({ url: "/x", headers: { host: "a.web.test" } });
  expect([await reach("http://web.test"), await reach("http://unknown.test")]).toEqual(["web", 404]);
  expect(staticVerdicts(translation, "web")).toEqual(ACCEPTED_ROUTE);
  expect(listenerStatus(translation, "http").attachedRoutes).toBe(2);
});

test.each([
  ["granted", "other", "True/ResolvedRefs"],
  ["private", 500, "False/RefNotPermitted"],
  ["missing", 500, "False/BackendNotFound"],
  ["no-ca", 500, "False/InvalidCACertificateRef"],
])("the reference of the route %s gives %s and %s", async (name, destination, ResolvedRefs) => {
  expect(await reach(`http://${name}.test`)).toBe(destination);
  expect(staticVerdicts(translation, name)).toEqual({ Accepted: "True/Accepted", ResolvedRefs });
});

test.each([
  ["named", "plain.example:8080"],
  ["alias", "plain.example:8080"],
  ["preserved", "preserved.test"],
])("the outside upstream of the route %s gets the Host %s", async (name, host) => {
  expect((await send(`http://${name}.test`)).received.headers.host).toBe(host);
});

test.each(["trusted", "by-address"])("the route %s verifies TLS against the given CA", async (name) => {
  expect((await send(`http://${name}.test`)).received).toEqual({ host: "secure.example:8443", sni: "secure.example" });
});

test.each(["misnamed", "system"])("the route %s refuses a certificate that it cannot verify", async (name) => {
  expect(await reach(`http://${name}.test`)).toBe(503);
});

test("a redirect keeps what it does not name", async () => {
  expect(await send("http://moved.test/a?b")).toMatchObject({
    status: 308,
    headers: { location: "https://new.test/a?b" },
  });
  expect(await send("http://landing.test/a")).toMatchObject({
    status: 302,
    headers: { location: "http://landing.test/start" },
  });
});

test("CORS answers only the allowed origin", async () => {
  const allowed = async (origin: string) => {
    const headers = { origin, "access-control-request-method": "PUT" };
    return (await send("http://cors.test", { method: "OPTIONS", headers })).headers["access-control-allow-origin"];
  };
  expect([await allowed("https://app.test"), await allowed("https://x.test")]).toEqual(["https://app.test", undefined]);
});

test("a timeout ends a request that hangs", async () => {
  expect(await reach("http://slow.test/hang")).toBe(504);
});

test("retries hide failed tries", async () => {
  expect([await reach("http://flaky.test"), tries]).toEqual([200, 3]);
});

test("WebSockets pass unless they are turned off", async () => {
  const headers = { connection: "upgrade", upgrade: "websocket", "sec-websocket-key": "a2V5" };
  const [response, socket] = await once(open("http://web.test", { headers }).end(), "upgrade");
  socket.destroy();
  expect(response.statusCode).toBe(101);
  expect(await reach("http://no-sockets.test", { headers })).toBe(403);
  expect(await reach("http://no-sockets.test")).toBe("web");
});

test("a contested host goes to the oldest object of any kind, and the loser is told", async () => {
  const urls = ["http://taken.test", "http://half.test", "http://half.test/api"];
  expect(await Promise.all(urls.map((url) => reach(url)))).toEqual(["other", "web", "other"]);
  expect(staticVerdicts(translation, "taken").Accepted).toBe("False/Conflicted");
  expect(staticVerdicts(translation, "half").Accepted).toBe("True/PartiallyConflicted");
  const told = translation.diagnostics.filter(({ reason }) => reason === "Conflicted");
  expect(told.map(({ object }) => object.name)).toEqual(["junior", "half", "taken"]);
});
