// Prepares `.sst/platform`, which has SST's components and types, with no cloud account and no host but npm's.
// `sst install` would download Pulumi as well, but it unpacks the platform before it first needs the network.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const platform = join(root, ".sst/platform");
const stamp = join(platform, "node_modules/.installed-for");
const { version } = JSON.parse(readFileSync(join(root, "node_modules/sst/package.json"), "utf8"));

// `sst install` writes this file, for the providers of one shape. The type check needs those of all.
const GLOBALS = `import "./src/global.d.ts";
import * as _aws from "@pulumi/aws";
import * as _cloudflare from "@pulumi/cloudflare";
declare global {
  export import aws = _aws;
  export import cloudflare = _cloudflare;
  export const $config: typeof import("./src/config").$config;
}
`;

function holdsVersion(file: string): boolean {
  return existsSync(file) && readFileSync(file, "utf8").trim() === version;
}

/** A command prefix that takes the network away: for root, for other users, or nothing where neither is allowed. */
function withoutNetwork(): string[] {
  const flag = ["-n", "-rn"].find((candidate) => spawnSync("unshare", [candidate, "true"]).status === 0);
  return flag ? ["unshare", flag] : [];
}

async function unpack(): Promise<void> {
  rmSync(platform, { recursive: true, force: true });
  const home = mkdtempSync(join(tmpdir(), "wakegate-sst-"));
  // Without `unshare`, this proxy that hangs up is what keeps SST from calling out.
  const proxy = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  const proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    HTTP_PROXY: proxyUrl,
    HTTPS_PROXY: proxyUrl,
    AWS_EC2_METADATA_DISABLED: "true",
    SST_TELEMETRY_DISABLED: "1",
    SST_SKIP_DEPENDENCY_CHECK: "true",
    NO_BUN: "true",
  };
  const sst = [process.execPath, join(root, "node_modules/sst/bin/sst.mjs"), "install", "--stage=ci", "--print-logs"];
  // It always ends in an error, when it looks up the providers.
  const output = await new Promise<string>((resolve) => {
    execFile("env", [...withoutNetwork(), ...sst], { cwd: root, env }, (_, out, errors) => resolve(out + errors));
  });
  proxy.close();
  rmSync(home, { recursive: true, force: true });
  if (!holdsVersion(join(platform, "version"))) throw new Error(`SST did not unpack its platform:\n${output}`);
}

if (!holdsVersion(join(platform, "version"))) await unpack();
if (!holdsVersion(stamp)) {
  console.error(`Installing the packages of SST ${version}'s platform, about 300 MB`);
  const args = ["install", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", args, { cwd: platform, stdio: "inherit" });
  writeFileSync(stamp, version);
}
writeFileSync(join(platform, "config.d.ts"), GLOBALS);
