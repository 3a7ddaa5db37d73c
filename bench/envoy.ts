import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import autocannon from "autocannon";
import type { KubeObject } from "../core/common/kube-object.ts";
import { DEFAULT_SETTINGS } from "../core/common/settings.ts";
import { BOOTSTRAP } from "../core/delivery/bootstrap.ts";
import { renderFiles } from "../core/delivery/bundle.ts";
import { XDS_DIRECTORY } from "../core/delivery/envoy-config.ts";
import { translate } from "../core/translate/index.ts";
import type { Snapshot } from "../core/translate/model/snapshot.ts";
import { startChild } from "../infra/local/child.ts";
import { poll } from "../infra/local/poll.ts";
import { findProgram } from "../infra/programs/index.ts";
import { hostOf, workload } from "./workload.ts";

export const ROUTES = 1_000;
export const PORT = 8080;
const SECONDS = 3;
const TYPE = "type.googleapis.com/envoy.extensions.filters";

export const socket = (address: string): object => ({ socket_address: { address, port_value: PORT } });

/** The least that Envoy needs to give every request to `action`. */
export function minimal(address: string, action: object, clusters: object[] = []): Record<string, string> {
  const manager = {
    "@type": `${TYPE}.network.http_connection_manager.v3.HttpConnectionManager`,
    stat_prefix: "http",
    route_config: { virtual_hosts: [{ name: "all", domains: ["*"], routes: [{ match: { prefix: "/" }, ...action }] }] },
    http_filters: [{ name: "router", typed_config: { "@type": `${TYPE}.http.router.v3.Router` } }],
  };
  const listener = {
    address: socket(address),
    filter_chains: [{ filters: [{ name: "http", typed_config: manager }] }],
  };
  return { "bootstrap.json": JSON.stringify({ static_resources: { listeners: [listener], clusters } }) };
}

export function wakegateProxy(address: string, backend: string, more: KubeObject[] = []): Record<string, string> {
  const objects = workload({ routes: ROUTES, clusterIP: () => backend, port: PORT });
  return filesFor(address, { objects: [...objects, ...more] });
}

/** What the snapshot's first proxy needs to listen at `address`. */
export function filesFor(address: string, snapshot: Snapshot): Record<string, string> {
  const [proxy] = translate(snapshot, DEFAULT_SETTINGS, new Date()).proxies;
  if (!proxy) throw new Error("the workload gave no proxy");
  const files = Object.entries(renderFiles(proxy.envoy)).map(([name, text]) => [
    join(XDS_DIRECTORY, name),
    text.replaceAll('"address":"0.0.0.0"', `"address":"${address}"`),
  ]);
  return { "bootstrap.json": JSON.stringify({ ...BOOTSTRAP, static_resources: {} }), ...Object.fromEntries(files) };
}

interface Post {
  method: "POST";
  body: string;
}

export interface Envoy extends AsyncDisposable {
  cwd: string;
  pid: number | undefined;
  /** Requests a second, and requests for each second of Envoy's own CPU time. */
  load(request?: Post): Promise<{ perSecond: number; perCpuSecond: number }>;
}

export async function startEnvoy(address: string, files: Record<string, string>): Promise<Envoy> {
  const cwd = await mkdtemp(join(tmpdir(), "wakegate-bench-"));
  for (const [name, text] of Object.entries(files)) {
    await mkdir(dirname(join(cwd, name)), { recursive: true });
    await writeFile(join(cwd, name), text);
  }
  const args = ["-c", "bootstrap.json", "--disable-hot-restart", "--concurrency", "1", "--log-level", "error"];
  const child = startChild(await findProgram("envoy"), args, { cwd, env: {} });
  const options = { url: `http://${address}:${PORT}`, headers: { host: hostOf(ROUTES / 2) } };
  await poll("Envoy", () => fetch(options.url));
  async function cpuSeconds(): Promise<number> {
    const fields = (await readFile(`/proc/${child.pid}/stat`, "utf8")).split(" ");
    return (Number(fields[13]) + Number(fields[14])) / 100;
  }
  return {
    cwd,
    pid: child.pid,
    async load(request?: Post): ReturnType<Envoy["load"]> {
      const before = await cpuSeconds();
      const result = await autocannon({ ...options, ...request, connections: 32, duration: SECONDS });
      if (result.non2xx + result.errors > 0) throw new Error(`${result.non2xx + result.errors} requests failed`);
      return {
        perSecond: result["2xx"] / result.duration,
        perCpuSecond: result["2xx"] / ((await cpuSeconds()) - before),
      };
    },
    [Symbol.asyncDispose]: (): Promise<void> => child.stop().then(() => rm(cwd, { recursive: true })),
  };
}
