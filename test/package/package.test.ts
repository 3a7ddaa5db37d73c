import { existsSync } from "node:fs";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { DEFAULT_SETTINGS } from "../../core/common/settings.ts";
import { parseManifests } from "../../infra/local/admin.ts";
import { manifests } from "../../infra/manifests/index.ts";
import { runCommand, startCommand, startServeCommand } from "../support/command.ts";
import { startTestControlPlane } from "../support/control-plane.ts";
import { eventually, gateway, namespaceNamed, pathTo, route, service } from "../support/passes.ts";
import { installOldNode, installWakegate, ROOT, runAsUser } from "./install.ts";

let folder;
let oldNode;
let project;
let installed;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "wakegate-package-"));
  oldNode = await installOldNode(join(folder, "old-node"));
  // Packing and installing must work on the oldest Node that a checkout accepts.
  project = await installWakegate(oldNode, join(folder, "project"));
  installed = { bin: join(project, "node_modules/.bin/wakegate"), cwd: project };
});
afterAll(() => rm(folder, { recursive: true, force: true }));

const run = (...command) => runAsUser(dirname(process.execPath), project, ...command);
const inPackage = (path) => join(project, "node_modules/wakegate", path);
const manifestsIn = async (name) => parseManifests(await readFile(inPackage(`manifests/${name}`), "utf8"));

test("holds no source or tests, cannot be published, and leaves no build in the checkout", async () => {
  const files = await readdir(inPackage("."), { recursive: true });
  const own = files.filter((file) => !file.startsWith("node_modules"));
  expect(own.filter((file) => file.endsWith(".ts"))).toEqual(["dist/library.d.ts"]);
  expect(own).toContain("LICENSE");
  expect(JSON.parse(await readFile(inPackage("package.json"), "utf8")).private).toBe(true);
  expect(existsSync(join(ROOT, "dist"))).toBe(false);
});

test("loads every command", async () => {
  expect((await run(installed.bin, "--help")).stdout).toBe((await runCommand(["--help"])).stdout);
});

test("local serves the demo and the console", async () => {
  const local = startCommand(["local", "--port", "0"], {}, installed);
  onTestFinished(() => local.stop());
  const ready = vi.waitFor(() => expect(local.output.stdout).toContain("Ctrl-C"), { timeout: 240_000 });
  await Promise.race([ready, local.ended.then(({ stderr }) => Promise.reject(new Error(`local exited: ${stderr}`)))]);

  const home = await fetch(/curl -i (\S+)/.exec(local.output.stdout)[1]);
  expect(home.headers.get("x-greeting")).toBe("Hello from Wakegate");
  expect(await home.json()).toMatchObject({ service: "default/hello" });
  const page = await fetch(/http:\S+\/console/.exec(local.output.stdout)[0]);
  expect([page.status, await page.text()]).toEqual([200, expect.stringContaining("<script")]);
  expect((await local.stop("SIGINT")).code).toBe(0);
});

test("test runs the example through Envoy", async () => {
  const files = ["backends.yaml", "gateway.yaml", "route.yaml", "tests"].map((name) => inPackage(`examples/${name}`));
  const { code, stdout } = await startCommand(["test", "--live", "-f", ...files], {}, installed).ended;
  expect([code, stdout]).toEqual([0, expect.stringContaining("3 passed")]);
});

test("holds the dashboard, the alerts and an example for scraping", async () => {
  for (const name of ["dashboard.json", "alerts.yaml", "prometheus.yaml"]) {
    expect(await readFile(inPackage(`monitoring/${name}`), "utf8")).toContain("wakegate-proxies");
  }
});

test("the manifests are those that the command prints", async () => {
  const objects = [...(await manifestsIn("crds.yaml")), ...(await manifestsIn("wakegate.yaml"))];
  expect(new Set(objects)).toEqual(new Set(manifests(DEFAULT_SETTINGS)));
});

test("the agent is prebuilt, and is byte for byte what the checkout builds", async () => {
  const [packaged, built] = await Promise.all(
    [installed, undefined].map((where) => startCommand(["manifests", "--agent"], {}, where).ended),
  );
  expect(existsSync(join(project, "node_modules/esbuild"))).toBe(false);
  expect(packaged.stdout).toContain("kind: CronJob");
  expect(packaged.stdout === built.stdout).toBe(true);
});

test("a real API server takes the manifests, and serve reconciles it", async () => {
  const cluster = await startTestControlPlane({ crds: "standard" });
  onTestFinished(() => cluster.stop());
  await cluster.apply(await manifestsIn("crds.yaml"));
  await eventually(async () => cluster.apply(await manifestsIn("wakegate.yaml")));
  await cluster.apply([namespaceNamed("shop"), service("shop", "web"), gateway("shop"), route("shop", "home")]);

  const serve = await startServeCommand(
    ["--kubeconfig", cluster.kubeconfigPath, "--state-dir", "state"],
    {},
    installed,
  );
  onTestFinished(() => serve.stop());
  await serve.logged("pass ended");
  await eventually(async () => {
    const { status } = await cluster.request("GET", pathTo("httproutes", "shop", "home"));
    expect(status.parents[0].conditions).toContainEqual(expect.objectContaining({ type: "Accepted", status: "True" }));
    expect((await cluster.request("GET", "/apis/apps/v1/namespaces/shop/deployments")).items).toHaveLength(1);
  });
  expect((await serve.stop()).code).toBe(0);
});

describe("translate", () => {
  async function compile(code, ...flags) {
    await writeFile(join(project, "use.ts"), `import { type Translation, translate } from "wakegate";\n${code}`);
    const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
    return run("node", tsc, "--strict", "--module", "nodenext", ...flags, "use.ts");
  }

  test("passes a strict type check with no other declarations, and gives what the command prints", async () => {
    const files = ["backends", "gateway", "route"].map((name) => inPackage(`examples/${name}.yaml`));
    const yaml = (await Promise.all(files.map((file) => readFile(file, "utf8")))).join("\n---\n");
    await compile(`const result: Translation = translate(${JSON.stringify(yaml)}, { proxyReplicas: 2 });
      console.log(JSON.stringify(result));`);
    const result = JSON.parse((await run("node", "use.js")).stdout);
    const printed = await run(installed.bin, "translate", "-o", "json", "--proxy-replicas", "2", "-f", ...files);
    expect(result).toEqual({ ...JSON.parse(printed.stdout), skipped: [] });
    expect(result.objects.find(({ kind }) => kind === "Deployment").spec.replicas).toBe(2);
  });

  test("fails the type check for each wrong use", async () => {
    const uses = ["translate(42)", 'translate("", { proxyReplicas: "2" })', 'translate("").diagnostics[0].line'];
    const { stdout } = await compile(uses.join(";\n"), "--noEmit").catch((error) => error);
    expect(stdout.match(/^use\.ts\(\d+/gm)).toEqual(["use.ts(2", "use.ts(3", "use.ts(4"]);
  });

  test("is the only export, and no inner file can be imported", async () => {
    const keysOf = (name) => run("node", "-e", `console.log(Object.keys(await import("${name}")).join())`);
    expect((await keysOf("wakegate")).stdout).toBe("translate\n");
    await expect(keysOf("wakegate/dist/main.js")).rejects.toThrow("ERR_PACKAGE_PATH_NOT_EXPORTED");
  });
});

describe("on Node 20", () => {
  const TOO_OLD = /wakegate needs Node 24 or later, and this is v20\./;

  test("the command says so, with advice for where it is", async () => {
    for (const [bin, advice] of [
      [installed.bin, "npm install node@24"],
      [join(ROOT, "cli/bin.js"), "npm ci"],
    ]) {
      const { code, stderr } = await runAsUser(oldNode, project, bin, "--help").catch((error) => error);
      expect([code, stderr.trim().split("\n")]).toEqual([2, [expect.stringMatching(TOO_OLD)]]);
      expect(stderr).toContain(advice);
    }
  });

  test("the import says so", async () => {
    await expect(runAsUser(oldNode, project, "node", "-e", 'import("wakegate")')).rejects.toThrow(TOO_OLD);
  });
});
