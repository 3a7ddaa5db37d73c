import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, globSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { listen } from "../../infra/local/sockets.ts";

const ROOT = join(import.meta.dirname, "../..");
const folder = mkdtempSync(join(tmpdir(), "wakegate-exit-codes-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** Standard output is a file, and every write fails if that is opened only for reading. */
async function exitCodeOf(args: string[], mode: "r" | "w") {
  const path = join(mkdtempSync(join(folder, "run-")), "output");
  writeFileSync(path, "");
  const output = openSync(path, mode);
  const child = spawn(process.execPath, [join(ROOT, "cli/bin.js"), ...args], { stdio: ["ignore", output, "ignore"] });
  closeSync(output);
  return (await once(child, "close"))[0];
}

async function side() {
  const server = createServer((_, response) => response.end());
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server, "127.0.0.1", 0)}`;
}

test("migrate verify does not say that all is alike when it cannot write its report", async () => {
  const path = join(folder, "ingress.json");
  const paths = [{ path: "/", pathType: "Exact", backend: { service: { name: "web", port: { number: 80 } } } }];
  const spec = { rules: [{ host: "app.test", http: { paths } }] };
  const ingress = { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: { name: "app" }, spec };
  writeFileSync(path, JSON.stringify(ingress));
  const args = ["migrate", "verify", "-f", path, "--old", await side(), "--new", await side()];
  expect(await Promise.all([exitCodeOf(args, "w"), exitCodeOf(args, "r")])).toEqual([0, 2]);
});

test("route tests that pass do not end with 0 when their report cannot be written", async () => {
  const args = ["test", "-f", ...globSync(join(ROOT, "examples/*.yaml")), join(ROOT, "examples/tests")];
  expect(await Promise.all([exitCodeOf(args, "w"), exitCodeOf(args, "r")])).toEqual([0, 1]);
});
