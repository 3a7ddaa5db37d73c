import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { DEFAULT_TIMING } from "../core/reconcile/context.ts";
import { LONGEST_REST_MS } from "../core/reconcile/pass/rest.ts";
import { clusterPartition, updateItem } from "../core/store/table.ts";
import { LAMBDA_MEMORY_MB } from "../infra/bundle.ts";
import { costOf, FIXED_A_MONTH, MINUTES_A_MONTH, type Run, transferCostOf } from "./bill.ts";
import { busyCluster, OTHER_SERVICES, OUR_INGRESSES, othersChange, ourIngress, service } from "./busy-cluster.ts";
import { CLUSTER, type Deployment, doorbellCall, jobEvent, RESYNC, startDeployment } from "./deployment.ts";
import { atMost, type Figure, kilobytes, mean, ms } from "./figure.ts";
import type { Environment, Invocation } from "./lambda/environment.ts";

type Measured = Run & Invocation;

const WARM_UPS = 40;
const RUNS = 40;
const RESYNC_MS = 30_000;
const RESYNCS_A_MONTH = (MINUTES_A_MONTH * 60_000) / RESYNC_MS;
/** The schedule and the fixed costs are shared among this many clusters. */
const FLEET = 100;
// Lambda's poller receives and deletes each message.
const POLLER_REQUESTS = 2;
const DEPLOYMENTS = { measured: 5, aDay: 200 };

const dollars = (value: number): string => `$${value.toFixed(2)}`;

async function run({ meter }: Deployment, environment: Environment, event: object): Promise<Measured> {
  const printed = environment.output().length;
  const [invocation, usage] = await meter.measure(() => environment.invoke(event));
  // Its log line may arrive after its reply.
  await sleep(20);
  return { ...invocation, ...usage, logBytes: environment.output().length - printed };
}

const workerCost = (each: Run): number =>
  costOf({ ...each, queueRequests: each.queueRequests + POLLER_REQUESTS }, LAMBDA_MEMORY_MB.worker);

interface Resyncs {
  atRest: Measured[];
  /** What resyncs of both sorts cost in a month, by a price. */
  monthly(price: (each: Run) => number): number;
}

/** Time is skipped by taking from the lock what says when a check was last made. */
async function resyncs(deployment: Deployment, between?: (index: number) => Promise<void>): Promise<Resyncs> {
  await using worker = deployment.start("worker");
  const forget = (field: string): Promise<unknown> =>
    updateItem(deployment.table, { pk: clusterPartition(CLUSTER), sk: "lock" }, { remove: [`#${field}`] });
  const runs: Measured[] = [];
  for (let index = 0; index < WARM_UPS + RUNS; index++) {
    if (index % (DEFAULT_TIMING.endpointCheckMs / RESYNC_MS) === 0) await forget("endpointsCheckedAt");
    await between?.(index);
    runs.push(await run(deployment, worker, RESYNC));
  }
  // Once an hour a resync works in full, and likely in a function that has nothing of this cluster in memory.
  await using other = deployment.start("worker");
  await run(deployment, other, RESYNC);
  await forget("rest");
  const whole = await run(deployment, other, RESYNC);
  const [atRest, share] = [runs.slice(WARM_UPS), RESYNC_MS / LONGEST_REST_MS];
  return {
    atRest,
    monthly: (price) => (mean(atRest.map(price)) * (1 - share) + price(whole) * share) * RESYNCS_A_MONTH,
  };
}

function* figuresOf({ atRest }: Resyncs, at: string): Generator<Figure> {
  const all = (field: Exclude<keyof Measured, "result">): number[] => atRest.map((each) => each[field]);
  yield atMost(`Cluster writes of an idle resync, ${at}`, Math.max(...all("clusterWrites")), 0);
  yield atMost(`Store writes of an idle resync, ${at}`, Math.max(...all("storeWrites")), 2);
  yield atMost(`Requests of an idle resync at most, ${at}`, Math.max(...all("clusterReads")), 45);
  yield {
    ...atMost(`Bytes that it reads at most, ${at}`, Math.max(...all("bytesRead")), 250_000, kilobytes),
    baseline: `On average: ${kilobytes(mean(all("bytesRead")))}`,
  };
  yield {
    name: `An idle resync, ${at}`,
    measured: `${ms(mean(all("wallMs")))}, ${ms(mean(all("cpuMs")))} of CPU`,
    baseline: `${mean(all("readUnits")).toFixed(0)} read units, ${mean(all("writeUnits")).toFixed(0)} write units`,
  };
}

async function tickCost(deployment: Deployment): Promise<number> {
  const others = Array.from({ length: FLEET - 1 }, (_, index) => `cluster-${index + 1}`);
  await pLimit(8).map(others, deployment.register);
  await using schedule = deployment.start("schedule");
  const costs = [];
  for (let index = 0; index < 20; index++) {
    const tick = await run(deployment, schedule, { scheduledTime: new Date().toISOString() });
    costs.push(costOf(tick, LAMBDA_MEMORY_MB.schedule));
  }
  return mean(costs.slice(10));
}

/** What one deployment costs, with transfer: it adds a Service, and turns an Ingress to that. */
async function deploymentCost(deployment: Deployment): Promise<number> {
  await using doorbell = deployment.start("http");
  await using worker = deployment.start("worker");
  const costs: number[] = [];
  for (let index = 0; index <= DEPLOYMENTS.measured; index++) {
    let cost = 0;
    for (const object of [...service(`app-${index}-new`, index), ourIngress(index, `app-${index}-new`)]) {
      // The doorbell does not hear of such a slice.
      const call = object.kind === "EndpointSlice" ? undefined : await run(deployment, doorbell, doorbellCall(object));
      cost += call ? costOf(call, LAMBDA_MEMORY_MB.http) : 0;
      await deployment.apply([object]);
    }
    const jobs = await deployment.receiveAll();
    if (jobs.length === 0) throw new Error("a deployment rang nothing");
    for (const job of jobs) {
      const pass = await run(deployment, worker, jobEvent(job));
      cost += workerCost(pass) + transferCostOf(pass);
    }
    costs.push(cost);
  }
  return mean(costs.slice(1));
}

export async function* measure(): AsyncGenerator<Figure> {
  let shared: number;
  {
    await using deployment = await startDeployment();
    shared = (await tickCost(deployment)) * MINUTES_A_MONTH + FIXED_A_MONTH;
    yield {
      name: `The schedule, metrics and alarms of ${FLEET} clusters`,
      measured: `${dollars(shared)} a month`,
      baseline: "",
    };
    for (const [routes, most] of [
      [100, 0.5],
      [1_000, 1],
    ] as const) {
      await deployment.growTo(routes);
      const measured = await resyncs(deployment);
      const at = `${routes.toLocaleString("en")} routes`;
      yield* figuresOf(measured, at);
      yield {
        ...atMost(
          `An idle cluster's monthly bill, ${at}`,
          measured.monthly(workerCost) + shared / FLEET,
          most,
          dollars,
        ),
        baseline: `Transfer would add ${dollars(measured.monthly(transferCostOf))}`,
      };
    }
  }

  await using deployment = await startDeployment();
  for (const objects of await busyCluster()) await deployment.apply(objects);
  const measured = await resyncs(deployment, async (index) => deployment.apply(await othersChange(index)));
  yield* figuresOf(measured, "busy cluster");
  const transfer = measured.monthly(transferCostOf);
  const name = `Monthly bill, ${OUR_INGRESSES} TLS Ingresses among ${OTHER_SERVICES.toLocaleString("en")} Services`;
  const total = measured.monthly(workerCost) + transfer + shared / FLEET;
  yield { ...atMost(name, total, 1.5, dollars), baseline: `Of that, transfer: ${dollars(transfer)}` };
  const day = (await deploymentCost(deployment)) * DEPLOYMENTS.aDay;
  yield {
    name: `A day of ${DEPLOYMENTS.aDay} deployments there, with transfer`,
    measured: `$${day.toFixed(3)}`,
    baseline: `Every day of a month: ${dollars(day * 30)}`,
  };
}
