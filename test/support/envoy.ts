import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { vi } from "vitest";
import { BOOTSTRAP } from "../../core/delivery/bootstrap.ts";
import { renderFiles } from "../../core/delivery/bundle.ts";
import { type EnvoyConfig, XDS_DIRECTORY } from "../../core/delivery/envoy-config.ts";
import { findProgram } from "../../infra/programs/index.ts";
import { loopbackAddress } from "./backends.ts";
import { startResolver } from "./resolver.ts";

const ARGUMENTS = ["-c", "bootstrap.json", "--disable-hot-restart", "--log-level", "warn"];

/**
 * Starts Envoy on a loopback address of its own, and throws unless it accepts every file, subscribed ones too.
 * Its DNS server knows only what `lookUp` says.
 */
export async function startEnvoy(config: EnvoyConfig, { lookUp = undefined, workers = 1 } = {}) {
  const resolver = await startResolver(lookUp);
  const address = loopbackAddress();
  const folder = await mkdtemp(join(tmpdir(), "wakegate-envoy-"));
  await mkdir(join(folder, XDS_DIRECTORY));
  await writeFile(
    join(folder, "bootstrap.json"),
    JSON.stringify({ ...BOOTSTRAP, static_resources: {}, typed_dns_resolver_config: resolver.config }),
  );
  for (const [name, content] of Object.entries(renderFiles(config))) {
    await writeFile(
      join(folder, XDS_DIRECTORY, name),
      content.replaceAll('"address":"0.0.0.0"', `"address":"${address}"`),
    );
  }

  const child = spawn(await findProgram("envoy"), [...ARGUMENTS, "--concurrency", String(workers)], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const log = text(child.stderr);
  const stop = async () => {
    child.kill("SIGKILL");
    resolver.stop();
    await log;
    await rm(folder, { recursive: true, force: true });
  };
  try {
    const refusal = await vi.waitFor(
      () =>
        child.exitCode === null ? findRefusal(join(folder, BOOTSTRAP.admin.address.pipe.path), config) : "it exited",
      { timeout: 45_000, interval: 25 },
    );
    if (refusal) throw new Error(refusal);
  } catch (error) {
    await stop();
    throw new Error(`Envoy did not load the configuration: ${error.message}\n${await log}`, { cause: error });
  }
  async function admin(path: string) {
    const socketPath = join(folder, BOOTSTRAP.admin.address.pipe.path);
    return text((await once(get({ socketPath, path, agent: false }), "response"))[0]);
  }
  async function stopAndCheck() {
    await stop();
    // Envoy lets a request go on when a script fails, so only the log tells.
    const complaint = /^.*(?:\[error\]\[lua\]|deprecated).*$/im.exec(await log);
    if (complaint) throw new Error(`Envoy complained: ${complaint[0]}`);
  }
  return { address, stop: stopAndCheck, admin, pid: child.pid };
}

/** Throws while Envoy is still starting. */
async function findRefusal(socketPath: string, config: EnvoyConfig) {
  const path = "/stats?usedonly&filter=rejected$|failure$|^listener_manager|active_clusters";
  const [response] = await once(get({ socketPath, path, agent: false }), "response");
  const stats = await text(response);
  const refusal = /^.*(?:update_rejected|update_failure|listener_create_failure): [1-9]/m.exec(stats);
  if (refusal) return refusal[0];
  const count = (name: string) => Number(new RegExp(`${name}: (\\d+)`).exec(stats)?.[1] ?? 0);
  const isLoaded =
    count("workers_started") === 1 &&
    count("total_listeners_active") === config.listeners.length &&
    count("active_clusters") === config.clusters.length;
  if (!isLoaded) throw new Error(stats);
  return undefined;
}
