import { execFile } from "node:child_process";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished, vi } from "vitest";
import { parse, stringify } from "yaml";
import { startChild } from "../../infra/local/child.ts";
import { loopbackAddress } from "../support/backends.ts";
import { PATIENCE } from "../support/pod.ts";

export const shippedPath = (name: string) => join(import.meta.dirname, "../../monitoring", name);
export const shipped = async (name: string) => parse(await readFile(shippedPath(name), "utf8"));

/** A folder with these YAML files, until the test ends. */
export async function folderWith(files: Record<string, object>) {
  const folder = await mkdtemp(join(tmpdir(), "wakegate-prometheus-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), stringify(content));
  return folder;
}

/** Rejects, with what it printed, unless it succeeds. */
export const promtool = (...args: string[]) =>
  promisify(execFile)("promtool", args).then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
  );

/**
 * Runs the shipped configuration with fixed targets, by job, in place of Kubernetes' discovery, which Debian's build
 * lacks. Its alerts fire at once.
 */
export async function startPrometheus(targets: Record<string, object[]>) {
  const [config, { groups }] = await Promise.all([shipped("prometheus.yaml"), shipped("alerts.yaml")]);
  for (const rule of groups.flatMap(({ rules }) => rules)) rule.for = "0s";
  const cwd = await folderWith({
    "alerts.yaml": { groups },
    "prometheus.yaml": {
      ...config,
      global: { scrape_interval: "1s", evaluation_interval: "1s" },
      scrape_configs: config.scrape_configs.map(({ kubernetes_sd_configs: _, ...job }) => ({
        ...job,
        static_configs: targets[job.job_name],
      })),
    },
  });
  const address = `${loopbackAddress()}:9090`;
  const flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  const child = startChild("prometheus", flags, { cwd, env: { PATH: process.env.PATH } });
  onTestFinished(() => child.stop());

  async function api(path: string, parameters = {}) {
    const answer = await (await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).json();
    if (answer.status !== "success") throw new Error(answer.error);
    return answer.data;
  }
  const query = async (text: string) => (await api("query", { query: text })).result;
  await vi.waitFor(() => query("up"), PATIENCE).catch((cause) => Promise.reject(new Error(child.output(), { cause })));
  return { api, query };
}
