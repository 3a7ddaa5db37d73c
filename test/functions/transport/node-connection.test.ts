import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { createServer as createTlsServer } from "node:https";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { send } from "../../../core/kube/http.ts";
import { nodeConnection } from "../../../functions/transport/node-connection.ts";
import { selfSigned } from "../../../infra/certificates.ts";
import { forward, listen } from "../../../infra/local/sockets.ts";

async function started(server) {
  onTestFinished(() => server.close().closeAllConnections());
  return listen(server, "127.0.0.1", 0);
}

test.each([false, true])(
  "a request keeps its prefix, query and credentials (through a proxy: %s)",
  async (isProxied) => {
    const tls = await selfSigned(["127.0.0.1"]);
    const port = await started(
      createTlsServer(tls, ({ url, headers }, response) => response.end(JSON.stringify([url, headers.authorization]))),
    );
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      forward(socket, "127.0.0.1", port);
    });
    const proxyUrl = isProxied ? `http://127.0.0.1:${await started(proxy)}` : undefined;
    const endpoint = { server: `https://127.0.0.1:${port}/clusters/a:b`, ca: tls.cert, proxyUrl };
    const connection = nodeConnection(endpoint, async () => ({ headers: { authorization: "Bearer t" } }));

    const reply = await send(connection, { path: "/api/v1/a%2Fb", query: { limit: "1" } });
    expect(reply).toEqual(["/clusters/a:b/api/v1/a%2Fb?limit=1", "Bearer t"]);
    expect(tunnels).toEqual(isProxied ? [`127.0.0.1:${port}`] : []);
  },
);

test("a reply is asked for compressed, and a refusal is read that way too", async () => {
  const tls = await selfSigned(["127.0.0.1"]);
  const server = createTlsServer(tls, ({ url, headers }, response) =>
    response
      .writeHead(Number(url.slice(1)), { "content-encoding": "gzip" })
      .end(gzipSync(JSON.stringify({ message: headers["accept-encoding"] }))),
  );
  const connection = nodeConnection(
    { server: `https://127.0.0.1:${await started(server)}`, ca: tls.cert },
    async () => ({}),
  );
  expect(await send(connection, { path: "/200" })).toEqual({ message: "gzip" });
  await expect(send(connection, { path: "/403" })).rejects.toThrow("403 gzip");
});

test("requests at once share one HTTP/2 connection", async () => {
  const tls = await selfSigned(["127.0.0.1"]);
  const sessions = [];
  const server = createSecureServer({ ...tls, allowHTTP1: true }, ({ httpVersion }, response) =>
    response.end(JSON.stringify(httpVersion)),
  ).on("session", (session) => sessions.push(session));
  onTestFinished(() => {
    server.close();
    for (const session of sessions) session.destroy();
  });
  const endpoint = { server: `https://127.0.0.1:${await listen(server, "127.0.0.1", 0)}`, ca: tls.cert };
  const connection = nodeConnection(endpoint, async () => ({ headers: {} }));

  const versions = await Promise.all(["/a", "/b", "/c"].map((path) => send(connection, { path })));
  expect(versions).toEqual(["2.0", "2.0", "2.0"]);
  expect(sessions).toHaveLength(1);
});
