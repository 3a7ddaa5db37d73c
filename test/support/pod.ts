import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { type Agent, get, type IncomingHttpHeaders } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { packVolume, renderBundle, type Volume } from "../../core/delivery/bundle.ts";
import type { EnvoyConfig } from "../../core/delivery/envoy-config.ts";
import { PRIVATE_STATUS_PORT, podReportSchema, REPORT_PATH } from "../../core/delivery/status-port.ts";
import { findProgram } from "../../infra/programs/index.ts";
import { PORT, render } from "../core/translate/proxy/fixtures.ts";
import { loopbackAddress } from "./backends.ts";
import { startResolver } from "./resolver.ts";

export const PATIENCE = { timeout: 30_000, interval: 10 };

type Reply = { status?: number; headers: IncomingHttpHeaders; body: string };

/** The command, with a DNS server that knows no name unless the test has given it one. */
async function askingLoopback(command: string[]) {
  if (command.some((word) => word.includes("typed_dns_resolver_config"))) return command;
  const { config, stop } = await startResolver();
  onTestFinished(stop);
  return command.map((word) =>
    word.replace('{"node":', `{"typed_dns_resolver_config":${JSON.stringify(config)},"node":`),
  );
}

/** Runs the pod template's command, with real Envoy, on a loopback address of its own until the test ends. */
export async function startPod(
  env: Record<string, string> = {},
  deployment = render().deployment,
  { isEmpty = true } = {},
) {
  const root = mkdtempSync(join(tmpdir(), "wakegate-pod-"));
  const [bin, work, config] = ["bin", "work", "config"].map((name) => join(root, name));
  const address = env.BIND_ADDRESS ?? loopbackAddress();
  mkdirSync(bin);
  mkdirSync(work);
  mkdirSync(config);
  symlinkSync(await findProgram("envoy"), join(bin, "envoy"));

  const [container] = deployment.spec.template.spec.containers;
  const [program, ...args] = await askingLoopback(container.command);
  const loader = spawn(program, args, {
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
    env: {
      ...Object.fromEntries(container.env.map(({ name, value }) => [name, value])),
      PATH: `${bin}:${process.env.PATH}`,
      CONFIG_DIR: config,
      WORK_DIR: work,
      BIND_ADDRESS: address,
      ...env,
    },
  });
  let log = "";
  loader.stderr.on("data", (chunk) => {
    log += chunk;
  });
  let output = "";
  loader.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const exited = once(loader, "close").then(([code]) => code);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(log);
    if (loader.exitCode === null && loader.signalCode === null) process.kill(-Number(loader.pid), "SIGKILL");
    await exited;
    rmSync(root, { recursive: true });
  });

  const request = (path: string, options: { port?: number; agent?: Agent; method?: string; headers?: object } = {}) =>
    new Promise<Reply>((resolve, reject) => {
      get({ host: address, port: PORT, path, agent: false, ...options }, (response) => {
        text(response).then(
          (body) => resolve({ status: response.statusCode, headers: response.headers, body }),
          reject,
        );
      }).on("error", reject);
    });
  const status = (path: string, method = "GET") => request(path, { port: PRIVATE_STATUS_PORT, method });
  const report = async () => podReportSchema.parse(JSON.parse((await status(REPORT_PATH)).body));

  /** Swaps the whole volume at once, as the kubelet does. */
  const mount = (volume: Volume) => {
    const before = readdirSync(config);
    const folder = mkdtempSync(`${config}/..`);
    for (const [name, bytes] of Object.entries(volume)) writeFileSync(join(folder, name), bytes);
    symlinkSync(folder, `${folder}.link`);
    renameSync(`${folder}.link`, join(config, "..data"));
    for (const name of Object.keys(volume)) {
      if (!before.includes(name)) symlinkSync(`..data/${name}`, join(config, name));
    }
    for (const name of before) {
      if (name !== "..data" && !(name in volume)) rmSync(join(config, name), { recursive: true });
    }
  };
  const offer = (envoy: EnvoyConfig) => {
    const bundle = renderBundle(envoy);
    mount(packVolume(bundle));
    return bundle.revision;
  };
  const loaded = (revision: string) => expect.poll(report, PATIENCE).toEqual({ loaded: revision });

  await (isEmpty ? loaded("") : expect.poll(report, PATIENCE).toHaveProperty("loaded"));
  return {
    address,
    work,
    config,
    pid: Number(loader.pid),
    exited,
    request,
    status,
    report,
    mount,
    offer,
    loaded,
    load: (envoy: EnvoyConfig) => loaded(offer(envoy)),
    log: () => log,
    output: () => output,
    terminate: () => loader.kill("SIGTERM"),
    /** The loader's oldest child. */
    envoyPid: () => Number.parseInt(readFileSync(`/proc/${loader.pid}/task/${loader.pid}/children`, "utf8"), 10),
  };
}

export function inotifyInstances(pid: number) {
  const folder = `/proc/${pid}/fd`;
  const isInotify = (fd: string) => {
    try {
      return readlinkSync(join(folder, fd)).includes("inotify");
    } catch {
      return false; // A connection closed since the listing.
    }
  };
  return readdirSync(folder).filter(isInotify).length;
}
