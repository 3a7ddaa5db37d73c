import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { get, type RequestOptions } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeObject } from "../core/common/kube-object.ts";
import { DEFAULT_CLASS, GATEWAY_GROUP, WAKEGATE_API_VERSION, WAKEGATE_GROUP } from "../core/common/names.ts";
import { DEFAULT_SETTINGS } from "../core/common/settings.ts";
import { BOOTSTRAP } from "../core/delivery/bootstrap.ts";
import { randomLoopbackAddress } from "../infra/local/sockets.ts";
import { type Envoy, minimal, PORT, ROUTES, startEnvoy, wakegateProxy } from "./envoy.ts";
import { type Figure, median } from "./figure.ts";
import { hostOf, NAMESPACE } from "./workload.ts";

const ROUNDS = 5;
/** Envoy merges its workers' histograms every five seconds. */
const MERGE_MS = 6_000;
/** The backend answers an export as it does any request. */
const collector = { service: { name: "web-0", port: PORT }, protocol: "HTTP" };

const PROFILES = {
  metrics: { metrics: { enabled: true } },
  "tracing 1%": { tracing: { collector, samplingPercent: 1 } },
  "tracing 100%": { tracing: { collector } },
};

function classWith(spec: object): KubeObject[] {
  const metadata = { namespace: NAMESPACE, name: "profile" };
  const parametersRef = { group: WAKEGATE_GROUP, kind: "ProxyProfile", ...metadata };
  return [
    { apiVersion: WAKEGATE_API_VERSION, kind: "ProxyProfile", metadata, spec },
    {
      apiVersion: `${GATEWAY_GROUP}/v1`,
      kind: "GatewayClass",
      metadata: { name: DEFAULT_CLASS },
      spec: { controllerName: DEFAULT_SETTINGS.controllerName, parametersRef },
    },
  ];
}

const body = async (options: RequestOptions): Promise<string> => text((await once(get(options), "response"))[0]);

/** Once every route has had a request. */
async function footprint({ cwd, pid }: Envoy, host: string): Promise<string> {
  for (let route = 0; route < ROUTES; route++) await body({ host, port: PORT, headers: { host: hostOf(route) } });
  await sleep(MERGE_MS);
  const socketPath = join(cwd, BOOTSTRAP.admin.address.pipe.path);
  const scrape = await body({ socketPath, path: "/stats/prometheus?usedonly" });
  const kibibytes = Number(/RssAnon:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, "utf8"))?.[1]);
  const series = scrape.match(/^envoy/gm)?.length;
  return `${Math.round(kibibytes / 1024)} MiB; ${series} series, ${(scrape.length / 1e6).toFixed(1)} MB`;
}

export async function* measure(): AsyncGenerator<Figure> {
  const [backend, plain] = [randomLoopbackAddress(), randomLoopbackAddress()];
  await using _backend = await startEnvoy(backend, minimal(backend, { direct_response: { status: 200 } }));
  await using baseline = await startEnvoy(plain, wakegateProxy(plain, backend));
  for (const [name, spec] of Object.entries(PROFILES)) {
    const address = randomLoopbackAddress();
    await using proxy = await startEnvoy(address, wakegateProxy(address, backend, classWith(spec)));
    if (name === "metrics") {
      const [measured, without] = await Promise.all([footprint(proxy, address), footprint(baseline, plain)]);
      yield { name: "Memory and a scrape, with 1,000 routes in use", measured, baseline: `without: ${without}` };
    }
    const rounds = [];
    for (let round = 0; round < ROUNDS; round++) rounds.push({ base: await baseline.load(), own: await proxy.load() });
    const microseconds = (loads: { perCpuSecond: number }[]): string =>
      `${Math.round(1e6 / median(loads.map(({ perCpuSecond }) => perCpuSecond)))} µs`;
    yield {
      name: `CPU time for a request, with ${name}`,
      measured: microseconds(rounds.map(({ own }) => own)),
      baseline: `without: ${microseconds(rounds.map(({ base }) => base))}`,
    };
  }
}
