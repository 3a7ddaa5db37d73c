import { setTimeout as sleep } from "node:timers/promises";
import { median } from "./figure.ts";
import { answerOf, forEach, type Site } from "./probe-site.ts";
import { ROUTES_PER_SERVICE } from "./workload.ts";

export interface Scale {
  routes: number;
  samples: number;
}

/** Times from the request that creates a route to the first request that it serves. */
export interface Samples {
  medianMs: number;
  worstMs: number;
  failed: number;
}

export interface Findings {
  /** Each time counts from the first request. */
  atOnce: { createdMs: number; servedMs: number; statusMs: number };
  awake: Samples;
  fromSleep: Samples;
  backToBack: Samples;
  /** Of a route whose backend changes again and again. */
  underTraffic: { requests: number; failed: number };
}

const STEADY = "steady";
const SETTLE_MS = 3_000;
const AWAKE_PAUSE_MS = 2_000;
const SLEEP_PAUSE_MS = 15_000;
const VISIT_EVERY_MS = 10;

function stopwatch(): () => number {
  const startedAt = performance.now();
  return () => Math.round(performance.now() - startedAt);
}

const untilServed = (site: Site, route: string): Promise<unknown> =>
  site.until(`route ${route}`, 200, async () => (await site.visit(route)).status === 200);

async function createAtOnce(site: Site, routes: number, services: number): Promise<Findings["atOnce"]> {
  const elapsed = stopwatch();
  await forEach(routes, (index) => site.addRoute(`route-${index}`, index % services));
  const createdMs = elapsed();
  await forEach(routes, (index) => untilServed(site, `route-${index}`));
  const servedMs = elapsed();
  await site.until("the routes' statuses", 1_000, () => site.areAllAccepted());
  return { createdMs, servedMs, statusMs: elapsed() };
}

async function createOneByOne(site: Site, services: number[], pauseMs: number): Promise<Samples> {
  const times: number[] = [];
  let failed = 0;
  for (const service of services) {
    await sleep(pauseMs);
    const route = `single-${service}`;
    const elapsed = stopwatch();
    await site.addRoute(route, service);
    await site.until(`route ${route}`, VISIT_EVERY_MS, async () => {
      const { status } = await site.visit(route);
      if (status !== 200 && status !== 404) failed++;
      return status === 200;
    });
    times.push(elapsed());
  }
  return { medianMs: median(times), worstMs: Math.max(...times), failed };
}

async function changeUnderTraffic(site: Site, services: number[]): Promise<Findings["underTraffic"]> {
  const counts = { requests: 0, failed: 0 };
  const done = new AbortController();
  let latest = "";
  async function keepVisiting(): Promise<void> {
    for (; !done.signal.aborted; await sleep(2)) {
      const { status, body } = await site.visit(STEADY);
      counts.requests++;
      if (status === 200) latest = body;
      else counts.failed++;
    }
  }
  const clients = [keepVisiting(), keepVisiting()];
  try {
    for (const service of services) {
      await site.pointRoute(STEADY, service);
      await site.until("the new backend", VISIT_EVERY_MS, () => latest === answerOf(service));
    }
  } finally {
    done.abort();
    await Promise.all(clients);
  }
  return counts;
}

/** Each single change names a Service that the proxy has not used before, so it needs a new cluster too. */
export async function runScenarios(site: Site, { routes, samples }: Scale): Promise<Findings> {
  const shared = Math.ceil(routes / ROUTES_PER_SERVICE);
  let services = shared;
  const unused = (count: number): number[] => Array.from({ length: count }, () => services++);
  const [awake, fromSleep, backToBack] = [unused(samples), unused(Math.ceil(samples / 3)), unused(samples)];
  const [first = 0, ...others] = unused(samples + 1);

  await site.build(services);
  await site.addRoute(STEADY, first);
  await untilServed(site, STEADY);
  await sleep(SETTLE_MS);
  const atOnce = await createAtOnce(site, routes, shared);
  await sleep(SETTLE_MS);
  return {
    atOnce,
    awake: await createOneByOne(site, awake, AWAKE_PAUSE_MS),
    fromSleep: await createOneByOne(site, fromSleep, SLEEP_PAUSE_MS),
    backToBack: await createOneByOne(site, backToBack, 0),
    underTraffic: await changeUnderTraffic(site, others),
  };
}
