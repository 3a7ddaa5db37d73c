// The manifests of a migration, with real requests through Envoy.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect } from "node:net";
import { describe, expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../support/certificates.ts";
import { backends, serve } from "../../support/serve.ts";
import { listen } from "../../support/servers.ts";
import { datagramBackend } from "../../support/streams.ts";
import { tls } from "../translate/inputs/ingress/fixtures.ts";
import { app, configMap, controller, planned, WEB_PORTS } from "./fixtures.ts";

const [web] = await backends("web");
const certificate = tlsSecret("default", await keyPair("default.test"), "edge");

async function migrated(objects, gatewayName: string) {
  const { manifests, isSafe } = await planned(objects);
  expect(isSafe).toBe(true);
  return serve([...objects, ...manifests], { gatewayName });
}

describe("on the class's own proxy", async () => {
  const sso = await listen("sso", (request, response) => {
    response.writeHead(request.headers.cookie === "session" ? 200 : 401, { "x-user": "ada" }).end();
  });
  const settings = {
    "global-auth-url": "http://sso.shop.svc.cluster.local:8080/check",
    "global-auth-response-headers": "X-User",
    "no-auth-locations": "/health",
    "whitelist-source-range": "10.0.0.0/8",
    "denylist-source-range": "10.9.0.0/16",
    "block-cidrs": "10.6.6.6",
    "block-user-agents": '~*badbot, "Old Agent", ~^$',
    "block-referers": String.raw`~\.spam\.test/`,
    "enable-real-ip": "true",
    "proxy-real-ip-cidr": "127.0.0.1",
    "proxy-body-size": "1k",
    "limit-req-status-code": "429",
    "hsts-preload": "true",
    "http-redirect-code": "301",
    "no-tls-redirect-locations": "/health",
    "add-headers": "edge/response",
    "proxy-set-headers": "edge/request",
    "hide-headers": "X-Private",
  };
  const open = { "enable-global-auth": "false" };
  const policy = {
    apiVersion: "wakegate.dev/v1alpha1",
    kind: "RoutePolicy",
    metadata: { name: "strict", namespace: "shop" },
    spec: { targetRefs: [{ kind: "Ingress", name: "strict" }], addresses: { allow: ["10.2.0.0/16"] } },
  };
  const {
    send,
    reach,
    open: start,
  } = await migrated(
    [
      ...controller(settings, { args: ["--default-ssl-certificate=edge/default"] }),
      configMap("response", { "X-Frame-Options": "DENY", "X-Served": "$ingress_name", "X-Method": "$request_method" }),
      configMap("request", { "X-Edge": "yes", "X-From": "$remote_addr", "X-Admin": "" }),
      configMap("own", { "X-Frame-Options": "SAMEORIGIN", "Strict-Transport-Security": "max-age=5" }, "shop"),
      ...[web, sso, certificate, policy],
      app("bare"),
      app("limited", { nginx: { ...open, "limit-rpm": "1", "limit-burst-multiplier": "1" } }),
      app("open", { nginx: open }),
      app("mistyped", { nginx: { ...open, "proxy-body-size": "10MB" } }),
      app("public", { nginx: { ...open, "enable-cors": "true", "cors-allow-credentials": "true" } }),
      app("partners", { nginx: { ...open, "enable-cors": "true", "cors-allow-origin": "https://b.test" } }),
      app("strict", { nginx: open }),
      app("own", {
        nginx: {
          ...open,
          "allowlist-source-range": "192.0.2.0/24,10.6.0.0/16",
          "proxy-body-size": "0",
          "custom-headers": "shop/own",
        },
      }),
      app("secure", { nginx: open, paths: { "/": "web", "/health": "web" }, tls: tls(undefined, "secure.test") }),
      app("probed", { paths: { "/": "web", "/health": "web" } }),
    ],
    "nginx",
  );
  const from = (client = "10.1.1.1", headers = {}, rest = {}) => ({
    headers: { "x-forwarded-for": client, "user-agent": "browser", ...headers },
    ...rest,
  });

  test("the global sign-in guards an Ingress without annotations", async () => {
    expect(await reach("http://bare.test/", from())).toBe(401);
    const { received } = await send("http://bare.test/", from(undefined, { cookie: "session", "x-user": "eve" }));
    expect(received.headers["x-user"]).toBe("ada");
    expect([await reach("http://probed.test/health", from()), await reach("http://probed.test/", from())]).toEqual([
      "web",
      401,
    ]);
  });

  test.each([
    ["public", undefined],
    ["partners", "true"],
  ])("CORS allows credentials only for origins that are listed: %s", async (name, credentials) => {
    const { headers } = await send(`http://${name}.test/`, from(undefined, { origin: "https://b.test" }));
    expect(headers["access-control-allow-origin"]).toBe("https://b.test");
    expect(headers["access-control-allow-credentials"]).toBe(credentials);
  });

  test.each([
    ["open", "10.1.1.1", "web"],
    ["open", "192.0.2.1", 403],
    ["open", "10.9.1.1", 403],
    ["own", "192.0.2.1", "web"],
    ["own", "10.1.1.1", 403],
    ["own", "10.6.6.6", 403],
    ["strict", "10.1.1.1", 403],
    ["strict", "10.2.1.1", "web"],
    ["open", "10.1.1.1, 192.0.2.1", 403],
  ])("%s answers the client %s with %s", async (name, client, expected) => {
    expect(await reach(`http://${name}.test/`, from(client))).toBe(expected);
  });

  test("only the trusted peer names a client, and none a host", async () => {
    expect(await reach("http://open.test/", from("10.1.1.1", {}, { localAddress: "127.0.0.2" }))).toBe(403);
    const { received } = await send("http://open.test/", from(undefined, { "x-forwarded-host": "evil.test" }));
    expect(received.headers["x-forwarded-host"]).toBe("open.test");
  });

  test("not even the trusted peer names a scheme", async () => {
    const forged = { "x-forwarded-proto": "https", "x-forwarded-port": "443", "x-forwarded-ssl": "on" };
    expect(await reach("http://secure.test/", from(undefined, forged))).toBe(301);
    const { headers } = (await send("http://open.test/", from(undefined, forged))).received;
    expect(Object.keys(forged).map((name) => headers[name])).toEqual(["http", "80", undefined]);
    expect(await reach("https://secure.test/", from(undefined, { "x-forwarded-proto": "http" }))).toBe("web");
  });

  test.each([
    [{ "user-agent": "A BadBot/1" }, 403],
    [{ "user-agent": "\xff badbot" }, 403],
    [{ "user-agent": "old agent" }, 403],
    [{ "user-agent": "Old Agent 2" }, "web"],
    [{ "user-agent": "" }, 403],
    [{ referer: "https://www.spam.test/x" }, 403],
    [{ referer: "https://www.SPAM.test/x" }, "web"],
  ])("%j gets %s", async (headers, expected) => {
    expect(await reach("http://open.test/", from(undefined, headers))).toBe(expected);
  });

  test("a request without a User-Agent counts as one with an empty one", async () => {
    expect(await reach("http://open.test/", { headers: { "x-forwarded-for": "10.1.1.1" } })).toBe(403);
  });

  test("HSTS is sent over TLS alone, with refusals too, and the default certificate serves", async () => {
    const hsts = async (url, client) => (await send(url, from(client))).headers["strict-transport-security"];
    const value = "max-age=31536000; includeSubDomains; preload";
    expect([await hsts("https://secure.test/"), await hsts("https://secure.test/", "192.0.2.1")]).toEqual([
      value,
      value,
    ]);
    expect([await hsts("http://secure.test/"), await hsts("http://open.test/")]).toEqual([undefined, undefined]);
    expect(await hsts("https://own.test/", "192.0.2.1")).toBe("max-age=5");
  });

  test("the redirect to HTTPS has the controller's status and exceptions", async () => {
    expect([await reach("http://secure.test/", from()), await reach("http://secure.test/health", from())]).toEqual([
      301,
      "web",
    ]);
  });

  test("headers are set, hidden and removed, and an Ingress's own win", async () => {
    const { headers, received } = await send("http://open.test/", from(undefined, { "x-admin": "1", x_edge: "no" }));
    expect(headers).toMatchObject({
      "x-frame-options": "DENY",
      "x-served": "open",
      "x-method": "GET",
      "x-kept": "backend",
    });
    expect(received.headers).toMatchObject({ "x-edge": "yes", "x-from": "10.1.1.1" });
    expect([headers["x-private"], received.headers["x-admin"], received.headers.x_edge]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect((await send("http://own.test/", from("192.0.2.1"))).headers["x-frame-options"]).toBe("SAMEORIGIN");
  });

  test("a client over a limit gets the controller's status", async () => {
    const answers = await Promise.all([1, 2, 3, 4].map(() => reach("http://limited.test/", from())));
    expect(new Set(answers)).toEqual(new Set(["web", 429]));
  });

  test("the default body size holds unless the Ingress has its own", async () => {
    const post = async (host, client) => {
      const request = start(`http://${host}/`, from(client, {}, { method: "POST" })).end("x".repeat(2000));
      const [response] = await once(request, "response");
      return response.resume().statusCode;
    };
    expect([await post("open.test"), await post("own.test", "192.0.2.1")]).toEqual([413, 200]);
    expect(await post("mistyped.test")).toBe(413);
  });
});

describe("on a Gateway, with TCP and UDP ports and the PROXY protocol", async () => {
  const settings = {
    "use-proxy-protocol": "true",
    "proxy-real-ip-cidr": "127.0.0.1",
    "whitelist-source-range": "10.0.0.0/8",
  };
  const args = [
    "--tcp-services-configmap=edge/tcp",
    "--udp-services-configmap=edge/udp",
    "--default-ssl-certificate=edge/default",
  ];
  const { target } = await migrated(
    [
      ...controller(settings, {
        args,
        service: { ports: [...WEB_PORTS, { port: 9000 }, { port: 9000, protocol: "UDP" }] },
      }),
      // Another controller's settings must not count here.
      ...controller({ "block-cidrs": "all" }, { name: "inner" }),
      app("inside", { ingressClassName: "inner" }),
      configMap("udp", { 9000: "shop/dns:8080" }),
      await datagramBackend("dns"),
      configMap("tcp", { 9000: "shop/web:8080:PROXY" }),
      ...[web, certificate, app("shop")],
    ],
    "wakegate-nginx",
  );

  async function statusOf(port: number, client: string, localAddress = "127.0.0.1", host = "shop.test") {
    const socket = connect({ ...target(port), localAddress });
    socket.write(
      `PROXY TCP4 ${client} 192.0.2.9 1234 ${port}\r\nGET / HTTP/1.1\r\nhost: ${host}\r\nconnection: close\r\n\r\n`,
    );
    const chunks = await socket.toArray().catch(() => []);
    return Buffer.concat(chunks).toString().split(" ")[1] ?? "closed";
  }

  test.each([
    [80, "10.1.1.1", "127.0.0.1", "200"],
    [80, "192.0.2.1", "127.0.0.1", "403"],
    [80, "10.1.1.1", "127.0.0.2", "closed"],
    [9000, "192.0.2.1", "127.0.0.1", "200"],
    [9000, "192.0.2.1", "127.0.0.2", "closed"],
  ])("port %i answers the client %s from the peer %s with %s", async (port, client, peer, expected) => {
    expect(await statusOf(port, client, peer)).toBe(expected);
  });

  test("another controller's Ingress is not served", async () => {
    expect(await statusOf(80, "10.1.1.1", undefined, "inside.test")).toBe("404");
  });

  test("a datagram reaches its backend, without the PROXY protocol", async ({ onTestFinished }) => {
    const socket = createSocket("udp4");
    onTestFinished(() => void socket.close());
    const { host, port } = target(9000, "UDP");
    socket.send("?", port, host);
    expect(String((await once(socket, "message"))[0])).toBe("dns?");
  });
});

test("on a Gateway, a host has its own certificate or the default, and other namespaces stay out", async (context) => {
  const objects = [
    ...controller({}, { args: ["--watch-namespace=shop", "--default-ssl-certificate=edge/default"] }),
    ...[web, certificate, tlsSecret("own", await keyPair("own.test"))],
    app("own", { tls: tls("own", "own.test") }),
    app("bare"),
    app("outside", { namespace: "lab" }),
  ];
  const { manifests } = await planned(objects);
  const options = { gatewayName: "wakegate-nginx", until: context.onTestFinished };
  const { send, reach } = await serve([...objects, ...manifests], options);
  const answers = await Promise.all(["own", "bare"].map((name) => send(`https://${name}.test/`)));
  expect(answers.map((each) => [each.status, each.certificate.subjectaltname])).toEqual([
    [200, "DNS:own.test"],
    [200, "DNS:default.test"],
  ]);
  for (const { headers } of answers) expect(headers["strict-transport-security"]).toContain("max-age=31536000");
  expect(await reach("http://outside.test/")).toBe(404);
});
