import { truncateSync } from "node:fs";
import { connect } from "node:net";
import { text as readAll } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseManifests } from "../../../cli/input/manifests.ts";
import { readText } from "../../../cli/input/read-text.ts";
import { startHttpServer } from "../../../cli/serve/http-server.ts";
import { createLogger } from "../../../cli/terminal/logger.ts";
import { addCluster } from "../../../core/store/clusters.ts";
import { Keyring } from "../../../core/store/sealing.ts";
import { accessFrom } from "../../../functions/api/kubeconfig.ts";
import { createApp } from "../../../functions/app.ts";
import { hashSecret } from "../../../functions/doorbell/secret.ts";
import { useFiles } from "../../support/files.ts";
import { ADMIN_TOKEN, kubeconfigOf, newKey } from "../../support/fleet.ts";
import { useStore } from "../../support/store.ts";

const MIB = 2 ** 20;
const { save } = useFiles();
const read = (text) => parseManifests([{ name: "in.yaml", text }], "shop");
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const doubling = (levels, twice) =>
  `a0: &a0 {k: v}\n${lines(levels, (n) => `a${n + 1}: &a${n + 1} ${twice(`*a${n}`)}`)}`;
const nested = (depth, inner = "1") => "[".repeat(depth) + inner + "]".repeat(depth);

test("a file may have 64 MiB, and one that is larger is not read to its end", async () => {
  const path = save("large.yaml", Buffer.alloc(64 * MIB, "#"));
  expect((await readText(path)).length).toBe(64 * MIB);
  for (const size of [64 * MIB + 1, 1024 * MIB]) {
    truncateSync(path, size);
    await expect(readText(path)).rejects.toThrow(`cannot read ${path}: it is larger than 64 MiB`);
  }
});

describe("YAML", () => {
  test("one anchor may serve 2,000 objects", () => {
    const first = "- {apiVersion: v1, kind: Service, metadata: {name: first}, spec: &spec {ports: [{port: 80}]}}\n";
    const { objects } = read(
      first + lines(2000, (n) => `- {apiVersion: v1, kind: Service, metadata: {name: s${n}}, spec: *spec}`),
    );
    expect(objects.map(({ spec }) => spec)).toEqual(Array(2001).fill({ ports: [{ port: 80 }] }));
  });

  test.each([
    ["lists", doubling(20, (alias) => `[${alias}, ${alias}]`)],
    ["merge keys", doubling(20, (alias) => `{<<: [${alias}, ${alias}]}`)],
    ["a long text", `a: &a ${"x".repeat(100_000)}\nb:\n${"- *a\n".repeat(161)}`],
    ["many documents", `---\na: &a ${"x".repeat(10_000)}\nb:\n${"- *a\n".repeat(100)}`.repeat(17)],
  ])("aliases that multiply through %s are refused", (_name, text) => {
    expect(() => read(text)).toThrow(/^in.yaml:\d+: Aliases stand for more than 16000000 characters$/);
    expect(() => accessFrom({ kubeconfig: text })).toThrow(/line \d+: Aliases stand for more than 1000000 characters/);
  });

  test("an alias inside its own anchor is refused", () => {
    expect(() => read("a: &a\n  b: *a\n")).toThrow("in.yaml:2: An alias stands for a value that contains it");
  });

  test("values may nest 200 levels deep", () => {
    expect(read(`a: ${nested(199)}`).warnings).toHaveLength(1);
  });

  test.each([
    ["one level more", `a: ${nested(200)}`],
    ["brackets", nested(100_000)],
    ["JSON objects", '{"a":'.repeat(100_000)],
    ["dashes", "- ".repeat(100_000)],
    ["indentation", lines(1000, (n) => `${" ".repeat(n)}a:`)],
    ["aliases", `a: &a ${nested(150)}\nb: ${nested(150, "*a")}`],
  ])("deeper nesting by %s is refused", (_name, text) => {
    expect(() => read(text)).toThrow(/^in.yaml:\d+: Nested more than 200 levels deep$/);
  });

  test("a document that would not fit in memory is refused before any is parsed", () => {
    expect(() => read(`a: *unresolved\n---\n${"\n".repeat(4_000_000)}`)).toThrow(
      "in.yaml:2: The document has more than 4000000 tokens; split it into several",
    );
  });
});

describe("requests", () => {
  const store = useStore();
  let server;
  beforeAll(async () => {
    const table = await store.newTable();
    await addCluster(table, { id: "c", name: "c", resyncSeconds: 30, doorbellHash: hashSecret("right") }, 0);
    server = await startHttpServer("127.0.0.1", 0);
    server.serve(
      createApp({
        table,
        queue: { send: async () => undefined },
        logger: createLogger("silent"),
        now: Date.now,
        keyring: new Keyring([newKey()]),
        tokens: { admin: [ADMIN_TOKEN], read: [] },
        controllerName: "wakegate.dev/controller",
      }),
    );
  });
  afterAll(() => server.close());

  async function send(method, path, body) {
    const headers = { "content-type": "application/json", authorization: `Bearer ${ADMIN_TOKEN}` };
    const reply = await fetch(server.url + path, { method, headers, body, duplex: "half" });
    return { ...(await reply.json()), status: reply.status };
  }

  describe.each([
    ["the doorbell", "POST", "/doorbell/c/right", '{"request":{"uid":"u"}}', 7 * MIB],
    ["the admin API", "PATCH", "/v1/clusters/c", '{"resyncSeconds":60}', MIB],
  ])("to %s", (_name, method, path, json, limit) => {
    test.each([
      ["with a length", (text) => text],
      ["in chunks", (text) => new Blob([text]).stream()],
    ])("%s are answered up to the limit, and refused past it", async (_name, bodyOf) => {
      expect(await send(method, path, bodyOf(json.padEnd(limit)))).toMatchObject({ status: 200 });
      expect(await send(method, path, bodyOf(json.padEnd(limit + 1)))).toEqual({
        status: 413,
        error: `the body is larger than ${limit} bytes`,
      });
    });

    test.each([
      ["cut short", json.slice(0, -1)],
      ["deeply nested", nested(100_000)],
    ])("get 400 for JSON that is %s", async (_name, body) => {
      expect(await send(method, path, body)).toEqual({ status: 400, error: expect.any(String) });
    });
  });

  test("a connection carries on after a refused body", async () => {
    const head = (method) => `${method} /v1/clusters/c HTTP/1.1\r\nhost: a\r\nauthorization: Bearer ${ADMIN_TOKEN}\r\n`;
    const socket = connect(new URL(server.url).port, "127.0.0.1");
    socket.write(`${head("PATCH")}content-length: ${2 * MIB}\r\n\r\n${" ".repeat(2 * MIB)}`);
    socket.write(`${head("GET")}connection: close\r\n\r\n`);
    expect((await readAll(socket)).match(/HTTP\/1.1 \d+/g)).toEqual(["HTTP/1.1 413", "HTTP/1.1 200"]);
  });

  test("the doorbell allows a write however deep its object is", async () => {
    const body = `{"request":{"uid":"u","object":{"kind":"HTTPRoute","metadata":{"name":"r"},"spec":${nested(100_000)}}}}`;
    expect(await send("POST", "/doorbell/c/right", body)).toMatchObject({ status: 200, response: { allowed: true } });
  });

  test("credentials that would not fit the table are refused", async () => {
    const withToken = (size) => kubeconfigOf({ server: "https://127.0.0.1:1" }, { token: "x".repeat(size) });
    expect(accessFrom({ kubeconfig: withToken(127 * 1024) }).auth.kind).toBe("token");
    expect(await send("POST", "/v1/clusters", JSON.stringify({ name: "big", kubeconfig: withToken(500_000) }))).toEqual(
      {
        status: 400,
        error: expect.stringContaining("larger than 131072 bytes"),
      },
    );
  });
});
