import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { createBrotliDecompress, createGunzip, createZstdDecompress, gzipSync, zstdDecompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { gateway, service, site, to } from "../../../support/fixtures.ts";
import { policy } from "../../../support/policies.ts";
import { backends, serve } from "../../../support/serve.ts";
import { frame, grpcClient, grpcSite, listen, ref, startGrpcAnswer } from "../../../support/servers.ts";

const TEXT = "All work and no play. ".repeat(5000);
const NOISE = randomBytes(1_000_000).toString("base64");
const DECODERS = { gzip: createGunzip, br: createBrotliDecompress, zstd: createZstdDecompress };
const BROWSER = "gzip, deflate, br, zstd";

/** The query holds the answer's headers. `/echo` sends each part of the request's body back as it comes. */
function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, "http://backend.test");
  const { status = 200, ...headers } = { "content-type": "text/html", ...Object.fromEntries(searchParams) };
  if (pathname === "/echo") return request.pipe(response.writeHead(200, headers));
  const body =
    { "/small": "short", "/empty/chunked": "", "/noise/chunked": NOISE, "/packed": gzipSync(TEXT) }[pathname] ?? TEXT;
  if (pathname.startsWith("/h2c")) response.addTrailers({ "x-last": "word" });
  response.writeHead(Number(status), {
    ...headers,
    ...(!pathname.endsWith("/chunked") && { "content-length": body.length }),
  });
  response.end(body);
}

const h2c = await listen("h2c", answer, { h2c: true });
const compressing = (name: string, ...algorithms: string[]) => [
  site(name, to("texts")),
  policy(name, name, { compression: { algorithms } }),
];

const { open } = await serve([
  gateway(),
  policy("all", "Gateway/edge", { compression: { algorithms: ["Zstd", "Brotli", "Gzip"] } }),
  await listen("texts", answer),
  service("h2c", { ...h2c.spec, ports: [{ port: 8080, appProtocol: "kubernetes.io/h2c" }] }),
  await listen("rpc", (request, response) => request.pipe(startGrpcAnswer(response)), { h2c: true }),
  ...(await backends("web")),
  site("all", to("texts"), to("web", "/socket"), to("h2c", "/h2c")),
  grpcSite("rpc", { backendRefs: [ref("rpc")] }),
  ...compressing("gzip", "Gzip"),
  ...compressing("ordered", "Gzip", "Brotli", "Gzip"),
  ...compressing("crowded", "Zstd", "Gzip"),
  ...compressing("lifted"),
  site("page", to("missing")),
  policy("page", "page", { directResponse: { status: 200, body: TEXT } }),
  site("error", to("missing")),
  policy("error", "error", { errorPages: [{ statuses: [500], body: TEXT }] }),
]);

const decoded = (response) => {
  const decoder = DECODERS[response.headers["content-encoding"]];
  return decoder ? response.pipe(decoder()) : response;
};

async function get(url: string, accepted?: string, method = "GET") {
  const headers = accepted === undefined ? {} : { "accept-encoding": accepted };
  const [response] = await once(open(`http://${url}`, { headers, method }).end(), "response");
  const body = String(await buffer(decoded(response)));
  return { coding: response.headers["content-encoding"], headers: response.headers, body };
}

test.each([
  ["all.test/", "gzip", "gzip"],
  ["all.test/", "br", "br"],
  ["all.test/", "zstd", "zstd"],
  ["all.test/", BROWSER, "zstd"],
  ["ordered.test/", "zstd, br, gzip", "gzip"],
  ["ordered.test/", "gzip;q=0.5, br", "br"],
  ["ordered.test/", "gzip; q=0, *", "br"],
  ["ordered.test/", "*", "gzip"],
  ["ordered.test/", "gzip;q=0.5, identity", undefined],
  ["gzip.test/", "gzip;q=0", undefined],
  ["gzip.test/", "gzip;q=..,;;,", undefined],
  ["gzip.test/", "br, zstd", undefined],
  ["gzip.test/", undefined, undefined],
  ["all.test/chunked", BROWSER, "zstd"],
  ["all.test/h2c/chunked", BROWSER, "br"],
  ["all.test/h2c/chunked", "zstd", undefined],
  ["all.test/h2c/trailers", "gzip", "gzip"],
  ["all.test/h2c/trailers", "zstd", "zstd"],
  ["all.test/?content-type=application/problem%2Bjson;charset=utf-8", "gzip", "gzip"],
  ["page.test/", BROWSER, "zstd"],
  ["error.test/", "gzip", "gzip"],
])("%s for a client that accepts %j comes as %s, and tells caches that it varies", async (url, accepted, coding) => {
  const answered = await get(url, accepted);
  expect(answered).toMatchObject({ coding, headers: { vary: "Accept-Encoding" } });
  expect(answered.body === TEXT).toBe(true);
  expect(JSON.stringify(answered.headers)).not.toContain("wakegate");
});

test.each([
  "lifted.test/",
  "all.test/small",
  "all.test/?content-type=image/png",
  "all.test/?cache-control=public,no-transform",
])("%s is left as it is", async (url) => {
  const { coding, headers } = await get(url, BROWSER);
  expect([coding, headers.vary]).toEqual([undefined, undefined]);
});

test("a body that the backend has encoded is not encoded again", async () => {
  const { coding, body } = await get("all.test/packed?content-encoding=gzip", BROWSER);
  expect([coding, body === TEXT]).toEqual(["gzip", true]);
});

test("a compressed answer keeps its type, has a weak ETag, and offers no ranges", async () => {
  const url = 'all.test/?etag="v1"&accept-ranges=bytes&vary=Cookie';
  const { headers } = await get(url, "gzip");
  expect(headers).toMatchObject({ "content-type": "text/html", etag: 'W/"v1"' });
  expect(headers.vary.split(/, */)).toEqual(["Cookie", "Accept-Encoding"]);
  expect(headers["accept-ranges"]).toBeUndefined();
  expect((await get(url)).headers).toMatchObject({ etag: '"v1"', "accept-ranges": "bytes" });
});

test.each([
  ["GET", "all.test/?status=206&content-range=bytes%200-109999/200000"],
  ["GET", "all.test/?status=304"],
  ["HEAD", "all.test/"],
])("%s %s keeps its length, and varies as the whole body does", async (method, url) => {
  expect(await get(url, BROWSER, method)).toMatchObject({
    coding: undefined,
    headers: { "content-length": String(TEXT.length), vary: "Accept-Encoding" },
  });
});

test("a stream in Zstd is one whole frame, however long, and has a weak ETag", async () => {
  for (const [path, sent] of Object.entries({ empty: "", noise: NOISE })) {
    const request = open(`http://all.test/${path}/chunked?etag="v1"`, { headers: { "accept-encoding": "zstd" } });
    const [response] = await once(request.end(), "response");
    expect(response.headers).toMatchObject({ "content-encoding": "zstd", etag: 'W/"v1"', "content-type": "text/html" });
    const packed = await buffer(response);
    expect(String(zstdDecompressSync(packed)) === sent).toBe(true);
    // An empty block that is marked as the last.
    expect([...packed.subarray(-3)]).toEqual([1, 0, 0]);
  }
});

const STREAMS = ["text/event-stream", "text/plain", "application/json", "application/x-ndjson"];

test.each(STREAMS.flatMap((type) => Object.keys(DECODERS).map((coding) => [type, coding])))(
  "a stream of %s reaches a client that accepts %s part by part",
  async (type, coding) => {
    const options = { method: "POST", headers: { "accept-encoding": coding } };
    const request = open(`http://all.test/echo?content-type=${type}`, options);
    request.write("first\n");
    const [response] = await once(request, "response");
    const isCompressed = type !== "text/event-stream";
    expect(response.headers["content-encoding"]).toBe(isCompressed ? coding : undefined);
    const parts = decoded(response)[Symbol.asyncIterator]();
    expect(String((await parts.next()).value)).toBe("first\n");
    request.write("second\n");
    expect(String((await parts.next()).value)).toBe("second\n");
    request.end();
    expect((await parts.next()).done).toBe(true);
  },
);

test("Zstd takes 100 streams at once, and takes more when those are abandoned", async () => {
  const start = async () => {
    const request = open("http://crowded.test/echo", { method: "POST", headers: { "accept-encoding": BROWSER } });
    request.on("error", () => {}).write("first");
    const [response] = await once(request, "response");
    return response.on("error", () => {});
  };
  const streams = await Promise.all(Array.from({ length: 103 }, start));
  const byCoding = Object.groupBy(streams, ({ headers }) => headers["content-encoding"]);
  expect([byCoding.zstd.length, byCoding.gzip?.length]).toEqual([100, 3]);
  for (const stream of streams) stream.destroy();
  await expect.poll(() => get("crowded.test/chunked", BROWSER), { timeout: 30_000 }).toMatchObject({ coding: "zstd" });
});

test("a WebSocket's frames pass as they are", async () => {
  const headers = { connection: "upgrade", upgrade: "websocket", "accept-encoding": BROWSER };
  const [, socket] = await once(open("http://all.test/socket", { headers }).end(), "upgrade");
  socket.write("ping");
  expect(String((await once(socket, "data"))[0])).toBe("ping");
  socket.destroy();
});

test("so do a gRPC call's messages", async () => {
  const { stream, done } = (await grpcClient(open))("rpc.test", "/shop.Cart/Add", { "accept-encoding": BROWSER });
  stream.write(frame("one"));
  expect((await once(stream, "data"))[0]).toEqual(frame("one"));
  stream.end();
  expect(await done).toMatchObject({ "grpc-status": "0", "content-type": "application/grpc" });
});
