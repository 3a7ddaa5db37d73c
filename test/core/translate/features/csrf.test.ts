import { once } from "node:events";
import { expect, test } from "vitest";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, HTTP, https, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { askerOf } from "../../inspect/explain/ask.ts";

const under = (name: string, csrf: object) => [site(name, to("web")), policy(name, name, { csrf })];

const objects = [
  gateway([HTTP, { ...HTTP, name: "other", port: 8080 }, https("tls", undefined)]),
  tlsSecret("tls", await keyPair("shop.test")),
  ...(await backends("web")),
  policy("all", "Gateway/edge", { csrf: {} }),
  site("shop", to("web")),
  ...under("friends", { additionalOrigins: ["https://Admin.test:443", "https://*.corp.test", "http://dev.test:3000"] }),
  ...under("hooks", { enabled: false }),
  ...under("everyone", { additionalOrigins: ["https://*"] }),
  ...under("typo", { additionalOrigins: ["admin.test"] }),
];
const { reach, open } = await serve(objects);
const ask = askerOf(objects);

const UPGRADE = { connection: "upgrade", upgrade: "websocket", "sec-websocket-key": "a2V5" };

test.each([
  ["GET http://shop.test", { origin: "http://else.test" }, "web"],
  ["OPTIONS http://shop.test", { origin: "http://else.test" }, "web"],
  ["POST http://shop.test", { origin: "http://shop.test" }, "web"],
  ["POST http://shop.test", { origin: "http://else.test" }, 403],
  ["PROPFIND http://shop.test", { origin: "http://else.test" }, 403],
  ["GET http://shop.test", { ...UPGRADE, origin: "http://else.test" }, 403],
  ["DELETE http://shop.test", {}, 403],
  ["POST http://shop.test", { origin: "null", referer: "http://shop.test/" }, 403],
  ["POST http://shop.test", { origin: "http://shop.test.else.test" }, 403],
  ["POST http://shop.test", { referer: "http://shop.test/cart?a=1" }, "web"],
  ["POST http://shop.test", { referer: "http://else.test/http://shop.test" }, 403],
  ["POST http://shop.test:8080", { origin: "http://shop.test:8080" }, "web"],
  ["POST http://shop.test:8080", { origin: "http://shop.test" }, 403],
  ["POST https://shop.test", { origin: "https://shop.test" }, "web"],
  ["POST https://shop.test", { origin: "http://shop.test" }, 403],
  // A load balancer has ended TLS, and may have changed the Host.
  ["POST http://shop.test", { origin: "https://shop.test" }, "web"],
  ["POST http://shop.test", { origin: "https://shop.test", host: "Shop.test:443" }, "web"],
  ["POST http://shop.test", { origin: "https://public.test", "sec-fetch-site": "same-origin" }, "web"],
  ["POST http://shop.test", { origin: "https://a.shop.test", "sec-fetch-site": "same-site" }, 403],
  ["POST http://friends.test", { origin: "https://admin.test", "sec-fetch-site": "cross-site" }, "web"],
  ["POST http://friends.test", { origin: "http://admin.test" }, 403],
  ["POST http://friends.test", { origin: "https://a.b.corp.test" }, "web"],
  ["POST http://friends.test", { origin: "https://corp.test" }, 403],
  ["POST http://friends.test", { origin: "https://a-corp.test" }, 403],
  ["POST http://friends.test", { origin: "https://else.test/.corp.test" }, 403],
  ["POST http://friends.test", { origin: "http://dev.test:3000" }, "web"],
  ["POST http://friends.test", { origin: "http://dev.test:3001" }, 403],
  ["POST http://hooks.test", {}, "web"],
  ["GET http://everyone.test", {}, 500],
  ["GET http://typo.test", {}, 500],
])("%s with %j: %s, as explain says", async (line, headers, result) => {
  const [method, url] = line.split(" ");
  expect(await reach(url, { method, headers })).toBe(result);
  expect(ask(url, { method, headers: Object.entries(headers) }).answers[0].outcomes[0].status ?? "web").toBe(result);
});

test.each([{ origin: "http://shop.test" }, {}])("a WebSocket opens with %j", async (headers) => {
  const [response, socket] = await once(
    open("http://shop.test", { headers: { ...UPGRADE, ...headers } }).end(),
    "upgrade",
  );
  socket.destroy();
  expect(response.statusCode).toBe(101);
});
