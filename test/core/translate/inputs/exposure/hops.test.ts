import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { afterAll, afterEach, describe, expect, test } from "vitest";
import { hopAuthority, hopSecret } from "../../../../../core/translate/routing/hops.ts";
import { startBackend } from "../../../../support/backends.ts";
import { gateway, https, route, site, to } from "../../../../support/fixtures.ts";
import { keptCopy } from "../../../../support/fleet-policies.ts";
import { mortalBackend } from "../../../../support/hops.ts";
import { eventually } from "../../../../support/passes.ts";
import { policy } from "../../../../support/policies.ts";
import { frame, grpcClient, grpcSite, listen, startGrpcAnswer } from "../../../../support/servers.ts";
import { ingress, SHARING_EDGE } from "../ingress/fixtures.ts";
import { ownKind } from "../static-route/fixtures.ts";
import { answerers, CLIENT, clusterOf, open, send } from "./hop-clusters.ts";
import { BASICS, exposureRef, KEY, keySecret, LISTENERS, offering, remote } from "./hop-fixtures.ts";

const ALLOWED = "127.0.0.55";
const BLOCKED = "127.0.0.66";
const BARRED = "127.0.0.88";

const [inWest, inEast] = await Promise.all([mortalBackend("web", "west"), mortalBackend("web", "east")]);
const sockets = await startBackend("sockets");
const calls = await listen(
  "calls",
  (request, response) => request.pipe(startGrpcAnswer(response, { "x-backend": "east" })),
  { h2c: true },
);

/** Each cluster falls back on the other, for all of its Gateway: its Exposure would too, if that were allowed. */
function sideOf(web, other: string) {
  return [
    ...BASICS,
    web.service,
    // Its host is a route's too.
    ...offering("web", other),
    route("own", { hostnames: ["web.hop.test", "shop.test"], rules: [to("web")] }),
    remote("web", other),
    policy("all", "Gateway/edge", {
      fallback: { exposures: [{ name: `web-${other}` }] },
      ...(other === "west" && {
        addresses: { deny: [BLOCKED] },
        requestHeaders: { set: [{ name: "x-east", value: "1" }] },
      }),
    }),
  ];
}

const EAST = [
  gateway([...LISTENERS, https("locked", "locked.hop.test", "tls", 8443)]),
  ...sideOf(inEast, "west").filter(({ kind }) => kind !== "Gateway"),
  keySecret({ auth: `ann:{SHA}${createHash("sha1").update("sesame").digest("base64")}` }, "users"),
  policy("locked", "Gateway/edge/locked", { basicAuth: { secretRefs: [{ name: "users" }] } }),
  ...offering("locked", "west", { serviceRef: { name: "web", port: 8080 } }),
  keptCopy({ base: { enforced: { addresses: { deny: [BARRED] } } } }),
  sockets.service,
  { ...calls, spec: { ...calls.spec, ports: [{ port: 8080, appProtocol: "kubernetes.io/h2c" }] } },
  ...offering("sockets", "west"),
  ...offering("calls", "west"),
];
const WEST = [
  ...sideOf(inWest, "east"),
  ...["sockets", "calls", "locked"].map((name) => remote(name, "east")),
  ownKind("Exposure", "untrusted", { exposureRef: { cluster: "east", name: "web", secretRef: { name: "hop" } } }),
  site("shared", { backendRefs: [{ name: "web", port: 8080 }, exposureRef("web-east")] }),
  ...["web-east", "sockets-east", "locked-east", "untrusted"].map((name) =>
    site(name, { backendRefs: [exposureRef(name)] }),
  ),
  site("guarded", { backendRefs: [exposureRef("web-east")] }),
  policy("guarded", "guarded", { fallback: {}, addresses: { allow: [ALLOWED] } }),
  grpcSite("calls", { backendRefs: [exposureRef("calls-east")] }),
  ...["shared", "untrusted", "sockets-east", "locked-east"].map((name) => policy(name, name, { fallback: {} })),
  policy("calls", "GRPCRoute/calls", { fallback: {} }),
  ingress("old"),
  SHARING_EDGE,
];

const [west, east] = [clusterOf("west", WEST), clusterOf("east", EAST)];
afterAll(async () => {
  for (const backend of [inWest, inEast]) backend.kill();
  sockets.stop();
  await Promise.all([west.stop(), east.stop()]);
});
await Promise.all([west.start(east), east.start(west)]);

const POST = { method: "POST", body: "order" };
const settlesOn = (host: string, ...expected) =>
  eventually(async () => expect(await answerers(west, host)).toEqual(expected));
/** Until the west's checks have failed every endpoint of the clusters whose names begin so. */
const foundDown = (prefix: string) =>
  eventually(async () => {
    const lines = (await west.envoy().admin("/clusters")).split("\n");
    const flags = lines.filter((line) => line.startsWith(prefix) && line.includes("::health_flags::"));
    expect(new Set(flags.map((line) => line.includes("/failed_active_hc")))).toEqual(new Set([true]));
  });

afterEach(async () => {
  await Promise.all([inWest.start(), inEast.start()]);
  await settlesOn("shared.test", "east", "west");
});

describe("a hop", () => {
  const signed = (text: string, exposure = "shop/web") =>
    createHmac("sha1", hopSecret(Buffer.from(KEY), exposure))
      .update(text)
      .digest("hex");
  const claim = (signature: string, text: string, more = {}) =>
    send(east, hopAuthority("shop/web", "web.hop.test"), {
      servername: "web.hop.test",
      headers: { "x-wakegate-hop": `${signature} ${text}` },
      ...more,
    });

  test("keeps the Host, the client's address and the scheme, and meets the other Gateway's policies", async () => {
    await settlesOn("web-east.test", "east");
    const forged = {
      "x-forwarded-for": "203.0.113.9",
      "x-wakegate-hop": "0 203.0.113.9 https a.test",
      "x-wakegate-hop-try": "a b",
    };
    const { received, headers } = await send(west, "web-east.test:8080", { headers: forged });
    expect(received).toMatchObject({
      host: "web-east.test:8080",
      "x-forwarded-for": CLIENT,
      "x-forwarded-proto": "http",
      "x-east": "1",
    });
    expect(Object.keys({ ...received, ...headers }).filter((name) => name.startsWith("x-wakegate"))).toEqual([]);
    expect((await send(west, "web-east.test", { localAddress: BLOCKED })).by).toBe(403);
    expect((await send(west, "shop.test", { localAddress: BLOCKED })).by).toBe("west");
  });

  test("is refused without the signature for what it claims", async () => {
    const answerTo = async (value, servername = "web.hop.test") =>
      (
        await send(east, hopAuthority("shop/web", "web.hop.test"), {
          servername,
          headers: value ? { "x-wakegate-hop": value } : {},
        })
      ).by;
    const zeros = "0".repeat(40);
    const before = inEast.seen.length;
    for (const value of [undefined, "check", `${zeros} check`, `${zeros} 203.0.113.9 https shop.test`])
      expect(await answerTo(value)).toBe(403);
    // Neither a port without TLS nor an Exposure that has gone takes one.
    expect((await send(east, hopAuthority("shop/web", "web.hop.test"))).by).toBe(400);
    expect((await send(east, hopAuthority("shop/gone", "web.hop.test"), { servername: "web.hop.test" })).by).toBe(400);
    expect(inEast.seen).toHaveLength(before);
  });

  test("is refused if its signature is for another client, Host or Exposure", async () => {
    const text = "2001:db8::9 https shop.test";
    expect((await claim(signed(text), text)).received).toMatchObject({ "x-forwarded-for": "2001:db8::9" });
    for (const [signature, claimed] of [
      [signed(text), text.replace("::9", "::8")],
      [signed(text), text.replace("shop", "bank")],
      [signed(text, "shop/sockets"), text],
      [signed("check"), text],
    ])
      expect((await claim(signature, claimed)).by).toBe(403);
  });

  test("cannot name its way past an address list that the Exposure's namespace does not own", async () => {
    const from = async (localAddress: string, client: string) => {
      const text = `${client} https shop.test`;
      return (await claim(signed(text), text, { localAddress })).by;
    };
    expect([await from(BARRED, ALLOWED), await from(ALLOWED, BARRED)]).toEqual([403, 403]);
    // This list is beside the Exposure, and judges only the client.
    expect(await from(BLOCKED, ALLOWED)).toBe("east");
  });

  test("meets the guards of the cluster that sends it, and the passwords of the one that takes it", async () => {
    await settlesOn("web-east.test", "east");
    const before = inEast.seen.length;
    expect((await send(west, "guarded.test")).by).toBe(403);
    await eventually(async () => expect((await send(west, "guarded.test", { localAddress: ALLOWED })).by).toBe("east"));
    expect(inEast.seen).toHaveLength(before + 1);
    await eventually(async () => expect((await send(west, "locked-east.test")).by).toBe(401));
    expect((await send(west, "locked-east.test", { auth: "ann:sesame" })).by).toBe("east");
  });

  test("leaves the host of a linked Exposure to the routes", async () => {
    expect((await send(east, "web.hop.test", { servername: "web.hop.test" })).by).toBe("east");
    expect((await send(east, "sockets.hop.test", { servername: "sockets.hop.test" })).by).toBe(404);
  });

  test("is not made to a Gateway whose certificate cannot be verified", async () => {
    expect((await send(west, "untrusted.test")).by).toBe(503);
  });

  test("carries a WebSocket", async () => {
    await settlesOn("sockets-east.test", "sockets");
    const headers = { connection: "upgrade", upgrade: "websocket", "sec-websocket-key": "a" };
    const [, socket] = await once(open(west, "sockets-east.test", { headers }).end(), "upgrade");
    socket.write("ping");
    expect(String((await once(socket, "data"))[0])).toBe("ping");
    socket.destroy();
  });

  test("carries gRPC", async () => {
    const call = await grpcClient(() => open(west, "probe.test"));
    await eventually(async () => {
      const { stream, done } = call("calls.test", "/shop.Cart/Add");
      stream.end(frame("item"));
      expect(await buffer(stream)).toEqual(frame("item"));
      expect(await done).toMatchObject({ "x-backend": "east", "grpc-status": "0" });
    });
  });
});

describe("traffic moves, and comes back, when", () => {
  test("the local backend dies, also for an Ingress", async () => {
    await settlesOn("shop.test", "west");
    inWest.kill();
    for (const host of ["shop.test", "shared.test", "old.test"])
      expect(await answerers(west, host, POST)).toEqual(["east"]);
    expect((await send(west, "old.test")).received).toMatchObject({ host: "old.test", "x-real-ip": CLIENT });
    await inWest.start();
    await settlesOn("shop.test", "west");
  });

  test("the other cluster's backend dies while its proxy answers", async () => {
    inWest.seen.length = 0;
    inEast.kill();
    expect(await answerers(west, "shared.test", POST)).toEqual(["west"]);
    // Those that came back from the east bear no trace of it.
    expect(new Set(inWest.seen.map((headers) => `${headers.host} ${headers["x-wakegate-hop"]}`))).toEqual(
      new Set(["shared.test undefined"]),
    );
    // The east falls back on the west, which is healthy. Its check tells of its own backend alone.
    await foundDown("exposure:shop/web-east");
    expect((await send(east, "shop.test")).by).toBe("west");
  });

  test("the local backend accepts connections and answers none", async () => {
    await settlesOn("shop.test", "west");
    inWest.hang();
    await foundDown("shop/web/");
    expect(await answerers(west, "shop.test", POST)).toEqual(["east"]);
    await inWest.start();
    await settlesOn("shop.test", "west");
  });

  test("the other cluster's backend does", async () => {
    inEast.hang();
    await foundDown("exposure:shop/web-east");
    expect(await answerers(west, "shared.test", POST)).toEqual(["west"]);
  });

  test("the other cluster falls silent", async () => {
    east.silence(true);
    try {
      await foundDown("exposure:shop/web-east");
      expect(await answerers(west, "shared.test", POST)).toEqual(["west"]);
    } finally {
      east.silence(false);
    }
  });
});

test("with both backends dead, a request makes no second hop", async () => {
  inWest.kill();
  inEast.kill();
  const { by, headers } = await send(west, "shop.test");
  expect([by, headers["x-wakegate-unsent"]]).toEqual([503, undefined]);
  const sentOn = await east.envoy().admin("/stats?filter=^cluster.exposure.*upstream_rq_total");
  await answerers(west, "shop.test");
  expect(await east.envoy().admin("/stats?filter=^cluster.exposure.*upstream_rq_total")).toBe(sentOn);
  expect(sentOn).toContain("web-west");
});
