import { once } from "node:events";
import { createServer } from "node:https";
import * as fc from "fast-check";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { loopbackAddress, startBackend } from "../../../support/backends.ts";
import { keyPair, tlsSecret } from "../../../support/certificates.ts";
import { gateway, route, service, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { SEED, sized } from "../../../support/soak.ts";
import { serviceOf } from "../../../support/workloads.ts";
import { request, routeSet } from "./arbitraries.ts";
import { askerOf } from "./ask.ts";
import { CLIENT_SECRET, oidc, PROVIDER } from "./sign-in-arbitraries.ts";

const ROUTE_SETS = sized(6, 60);
const REQUESTS = sized(250, 1000);
/** The last is a TLS alert, read as HTTP. */
const CLOSED = ["ECONNRESET", "EPIPE", "EPROTO", "HPE_INVALID_CONSTANT"];

const { chain, key } = await keyPair("edge.test");
const rpc = await startBackend("rpc", { h2c: true });
const sealed = createServer({ cert: chain, key }, (_, response) =>
  response.writeHead(200, { "x-sealed": "yes" }).end(),
);
await once(sealed.listen(8080, loopbackAddress()), "listening");
afterAll(() => {
  rpc.stop();
  sealed.close();
});
const shared = [
  ...(await backends("one", "two", "three")),
  rpc.service,
  ...serviceOf("empty", []),
  service("sealed", { clusterIP: sealed.address().address }),
  tlsSecret("edge", { chain, key }),
  CLIENT_SECRET,
];

/** What the client and the backend would see of an outcome. */
function predicted({ action, backend, host, path, status, grpcStatus, location }) {
  if (action === "close") return { closed: true };
  if (action === "stream") return { sealed: backend };
  if (action === "forward") return { backend, host, path };
  return { status: grpcStatus ? 200 : status, grpcStatus, location };
}

async function observed({ send }, { url, method, headers: pairs, clientAddress }) {
  const hasHost = pairs.some(([name]) => name === "host");
  // As a flat list, since Node would join repeated cookies itself.
  const sent = [...(hasHost ? [] : ["host", url.split("/")[2]]), ...pairs.flat()];
  try {
    const { status, headers, received } = await send(url, { method, rawHeaders: sent, localAddress: clientAddress });
    if (headers["x-sealed"]) return { sealed: "shop/sealed:8080" };
    // That URL is random in part, so explain tells of it only in words.
    if (headers.location?.startsWith(PROVIDER)) return { status };
    if (!received)
      return { status, grpcStatus: Number(headers["grpc-status"]) || undefined, location: headers.location };
    const host = received.headers.host ?? received.headers[":authority"];
    return { backend: `shop/${headers["x-backend"]}:8080`, host, path: received.url };
  } catch (error) {
    if (CLOSED.includes(error.code)) return { closed: true };
    throw error;
  }
}

const routeSets = await fc.sample(routeSet, { seed: SEED, numRuns: ROUTE_SETS, plugins: [fc.unbiased()] });
const casesOf = (index) => ({ seed: SEED + index, numRuns: REQUESTS, plugins: [fc.unbiased()] });

for (const [index, routes] of routeSets.entries()) {
  test(`Envoy does what explain says, on random route set ${index}`, { timeout: 180_000 }, async () => {
    const objects = [...shared, ...routes];
    const [proxy, ask] = [await serve(objects, { until: onTestFinished }), askerOf(objects)];
    const agrees = fc.asyncProperty(request, async ({ url, ...question }) => {
      const [answer] = ask(url, question).answers;
      expect(answer.outcomes.map(predicted), JSON.stringify(answer)).toContainEqual(
        await observed(proxy, { url, ...question }),
      );
    });
    await fc.assert(agrees, { ...casesOf(index), includeErrorInReport: true });
  });
}

test("the random cases meet every kind of route and of outcome", async () => {
  const kinds = ["HTTPRoute", "GRPCRoute", "Ingress", "StaticRoute", "Exposure", "TLSRoute"];
  const unmet = new Set([...kinds, "forward", "stream", "close", 200, 302, 403, 404, 421, 500]);
  for (const [index, routes] of routeSets.entries()) {
    if (unmet.size === 0) break;
    const ask = askerOf([...shared, ...routes]);
    for (const { url, ...question } of await fc.sample(request, casesOf(index))) {
      const [answer] = ask(url, question).answers;
      for (const { action, status } of answer.outcomes) unmet.delete(status ?? action);
      unmet.delete(answer.route?.object.split("/")[0]);
    }
  }
  expect([...unmet]).toEqual([]);
});

test("every character and dot segment of a path is normalised as Envoy does it", async () => {
  const objects = [...shared, gateway(), route("all", { rules: [to("one")] })];
  const [proxy, ask] = [await serve(objects, { until: onTestFinished }), askerOf(objects)];
  const codes = Array.from({ length: 256 }, (_, code) => code);
  const dots = [".", "..", "...", "%2e", ".%2E", "a"].flatMap((dot) =>
    ["", ";", ";x", ";x;y", "%3Bx"].map((rest) => dot + rest),
  );
  const paths = [
    ...codes.map((code) => `/a%${code.toString(16).padStart(2, "0")}b`),
    ...codes.map((code) => `/a${String.fromCharCode(code)}b`).filter((path) => /^[!"$-~]+$/.test(path)),
    ...dots.flatMap((dot) => [`/${dot}`, `/a/b/${dot}/c`, `/a//${dot}?q`, `/a\\${dot}\\c`, `/a/${dot}\\c/d`]),
    ...["//", "///", "//?q", "/a//", "//a", "/\\", "//a/.."],
  ];
  const differences = [];
  for (const path of paths) {
    const url = `http://a.test${path}`;
    const [said, seen] = [predicted(ask(url).answers[0].outcomes[0]), await observed(proxy, { url, headers: [] })];
    if (JSON.stringify(said) !== JSON.stringify(seen)) differences.push(`${path}: ${JSON.stringify([said, seen])}`);
  }
  expect(differences).toEqual([]);
});

test("a gRPC call gets a gRPC status only where Envoy gives one, and a listener's guards precede a path's 400", async () => {
  const objects = [
    ...shared,
    gateway(),
    policy("edge", "Gateway/edge", { addresses: { deny: ["127.0.1.2/32"] } }),
    site("direct", to("one")),
    policy("direct", "direct", { directResponse: { status: 200, body: { inline: "up" } } }),
    site("account", to("one")),
    policy("account", "account", { oidc }),
    site("parts", to("one", "/a"), to("two")),
    policy("parts", "parts", { addresses: { allow: ["127.0.0.0/8"] } }),
  ];
  const [proxy, ask] = [await serve(objects, { until: onTestFinished }), askerOf(objects)];
  const grpc = [["content-type", "application/grpc"]];
  for (const [url, question, expected] of [
    ["http://direct.test/", { method: "POST", headers: grpc }, { status: 200, grpcStatus: 2 }],
    ["http://account.test/", { method: "POST", headers: grpc }, { status: 401 }],
    ["http://account.test/", { method: "GET", headers: grpc }, { status: 302 }],
    ["http://account.test/oauth2/callback", { method: "POST", headers: grpc }, { status: 200, grpcStatus: 16 }],
    ["http://parts.test/a/..%2Fb", { headers: [], clientAddress: "127.0.1.1" }, { status: 400 }],
    ["http://parts.test/a/..%2Fb", { headers: [], clientAddress: "127.0.1.2" }, { status: 403 }],
  ]) {
    expect(await observed(proxy, { url, ...question }), url).toEqual(expected);
    expect(ask(url, question).answers[0].outcomes.map(predicted), url).toEqual([expected]);
  }
});

test("a repeated header is matched as Envoy does it", async () => {
  const names = (
    "x-a cookie accept accept-encoding accept-language access-control-request-headers access-control-request-method " +
    "authorization cache-control content-type content-encoding if-match if-none-match origin pragma range referer " +
    "if-modified-since if-range if-unmodified-since user-agent via x-forwarded-host x-forwarded-port x-real-ip"
  ).split(" ");
  const matching = (name, value) => ({ path: { value: `/${name}` }, headers: [{ name, value }] });
  const routes = names.map((name) =>
    route(name, { rules: [to("one", matching(name, "1,2")), to("two", matching(name, "2"))] }),
  );
  const objects = [...shared, gateway(), ...routes];
  const [proxy, ask] = [await serve(objects, { until: onTestFinished }), askerOf(objects)];
  const [said, seen] = [{}, {}];
  for (const name of names) {
    const [url, headers] = [
      `http://a.test/${name}`,
      [
        [name, "1"],
        [name, "2"],
      ],
    ];
    said[name] = ask(url, { headers }).answers[0].outcomes[0].backend;
    seen[name] = (await observed(proxy, { url, headers })).backend;
  }
  expect(said).toEqual(seen);
});
