import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { connectAdmin } from "../../../infra/local/admin.ts";
import { EXAMPLES } from "../../../infra/local/node/demo.ts";
import { listen } from "../../../infra/local/sockets.ts";
import { runCommand } from "../../support/command.ts";
import { descendantsOf, isRunning } from "../../support/local-processes.ts";
import { route, service } from "../../support/passes.ts";
import { userAgent } from "../../support/user-agent.ts";

const BIN = join(import.meta.dirname, "../../../cli/bin.js");
const eventually = (check) => vi.waitFor(check, { timeout: 120_000, interval: 50 });

function startLocal(port = "0") {
  const folder = mkdtempSync(join(tmpdir(), "wakegate-local-"));
  const child = spawn(process.execPath, [BIN, "local", "--port", port], { env: { ...process.env, TMPDIR: folder } });
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      output += chunk;
    });
  const exitCode = once(child, "close").then(([code]) => code);
  onTestFinished(async () => {
    child.kill("SIGTERM");
    await exitCode;
    rmSync(folder, { recursive: true, force: true });
  });
  const processes = () => descendantsOf(child.pid);
  return {
    child,
    exitCode,
    output: () => output,
    files: () => readdirSync(folder),
    async running(...names: string[]) {
      // Earlier, the same programs run briefly to tell their versions.
      await eventually(() => expect(readdirSync(folder, { recursive: true }).join()).toContain("etcd/member"));
      await eventually(() => expect(processes().map(({ name }) => name)).toEqual(expect.arrayContaining(names)));
      return processes();
    },
  };
}

// The kernel keeps the first 15 characters of the file's name, which in the cache goes on with the version.
const ETCD = expect.stringMatching(/^etcd/);
const API_SERVER = expect.stringMatching(/^kube-apiserver/);

function adminOf(kubeconfigPath: string) {
  const { clusters, users } = parse(readFileSync(kubeconfigPath, "utf8"));
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const identity = { cert: atob(user["client-certificate-data"]), key: atob(user["client-key-data"]) };
  const admin = connectAdmin(cluster.server, atob(cluster["certificate-authority-data"]), identity);
  onTestFinished(admin.close);
  return admin;
}

test("serves the demo, takes a change live, and leaves nothing after Ctrl-C", { timeout: 300_000 }, async () => {
  const local = startLocal();
  await eventually(() => expect(local.output()).toContain("Ctrl-C"));
  const [, url] = /curl -i (http:\/\/127\.0\.0\.1:\d+\/)/.exec(local.output());
  const [, kubeconfig] = /KUBECONFIG=(\S+)/.exec(local.output());

  const home = await fetch(url);
  expect(home.headers.get("x-greeting")).toBe("Hello from Wakegate");
  expect(await home.json()).toMatchObject({ service: "default/hello", path: "/" });
  expect(await (await fetch(`${url}shop/cart`)).json()).toMatchObject({ service: "default/shop", path: "/cart" });

  expect(local.output()).toContain(`${url}account\n`);
  const browser = userAgent();
  const { location: form } = await browser.send(`${url}account/orders`);
  const { location: callback } = await browser.send(form, { method: "POST", body: "user=zoe" });
  const account = async () => JSON.parse((await browser.visit(`${url}account`)).content).headers["x-user"];
  expect((await browser.send(callback)).location).toBe(`${url}account/orders`);
  expect(await account()).toBe("zoe");
  browser.expire();
  expect(await account()).toBe("zoe");
  expect((await browser.visit(`${url}account/oauth2/sign-out`)).url).toBe(url);
  expect((await browser.visit(`${url}account`)).content).toContain("<form");

  await adminOf(kubeconfig).apply(readFileSync(join(EXAMPLES, "route.yaml"), "utf8").replace("Hello", "Goodbye"));
  await eventually(async () => expect((await fetch(url)).headers.get("x-greeting")).toBe("Goodbye from Wakegate"));

  const [, api, token] = /export WAKEGATE_URL=(\S+) WAKEGATE_TOKEN=(\S+)/.exec(local.output());
  const [, name] = /explain --cluster (\S+)/.exec(local.output());
  expect(local.output()).toContain(`${api}/console#token=${token}\n`);
  expect((await fetch(`${api}/console`)).status).toBe(200);
  const ask = async (path) =>
    (await fetch(`${api}/v1/${path}`, { headers: { authorization: `Bearer ${token}` } })).json();
  expect(await ask("token")).toEqual({ role: "admin" });
  await eventually(async () =>
    expect(await ask(`clusters/${name}/topology`)).toMatchObject({
      gateways: [{ key: "Gateway/default/demo" }],
      problems: [],
    }),
  );

  const explain = () => runCommand(["explain", `${url}shop/cart`, "--kubeconfig", kubeconfig]);
  expect(await explain()).toMatchObject({ code: 0, stdout: expect.stringContaining("to default/shop:80") });
  const admin = adminOf(kubeconfig);
  await admin.apply([service("default", "mine"), route("default", "mine", "mine", { parentRefs: [{ name: "demo" }] })]);
  const reasons = async () => (await ask(`clusters/${name}/topology`)).problems.map(({ reason }) => reason);
  await eventually(async () => expect(await reasons()).toEqual([]));
  const labels = { "kubernetes.io/service-name": "shop" };
  const metadata = { namespace: "default", name: "down", labels };
  await admin.apply([{ apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", metadata, addressType: "IPv4" }]);
  await eventually(async () => expect((await fetch(`${url}shop/cart`)).status).toBe(503));
  expect((await explain()).stdout).toContain("503: default/shop:80 has no ready pod");

  const started = await local.running(ETCD, API_SERVER, "envoy");
  local.child.kill("SIGINT");
  expect(await local.exitCode).toBe(0);
  expect(started.filter(isRunning)).toEqual([]);
  expect(local.files()).toEqual([]);
});

test.each(["SIGTERM", "SIGHUP"])("%s during the start leaves nothing", async (signal) => {
  const local = startLocal();
  const started = await local.running(ETCD, API_SERVER);
  local.child.kill(signal);
  expect(await local.exitCode).toBe(0);
  expect(started.filter(isRunning)).toEqual([]);
  expect(local.files()).toEqual([]);
});

test("its programs end even if it is killed", async () => {
  const local = startLocal();
  const started = await local.running(ETCD, API_SERVER);
  local.child.kill("SIGKILL");
  await eventually(() => expect(started.filter(isRunning)).toEqual([]));
});

test("a start that fails names the program that ended, and leaves nothing", async () => {
  const local = startLocal();
  const started = await local.running(ETCD, API_SERVER);
  process.kill(started.find(({ name }) => name.startsWith("etcd")).pid, "SIGKILL");
  expect(await local.exitCode).toBe(1);
  expect(local.output()).toContain("wakegate: etcd was ended by SIGKILL");
  expect(started.filter(isRunning)).toEqual([]);
  expect(local.files()).toEqual([]);
});

test("a busy port is refused before anything starts", async () => {
  const other = createServer();
  onTestFinished(() => void other.close());
  const port = await listen(other, "127.0.0.1", 0);
  const local = startLocal(String(port));
  expect(await local.exitCode).toBe(2);
  expect(local.output()).toMatch(new RegExp(`^wakegate: Port ${port} is in use.*--port`));
});
