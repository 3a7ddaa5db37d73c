import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { type Lock, readLock } from "../core/store/lock.ts";
import { CLUSTER, doorbellCall, jobEvent, startDeployment } from "./deployment.ts";
import { atMost, type Figure, ms } from "./figure.ts";

const idsBetween = (from: number, to: number): string[] =>
  Array.from({ length: to - from }, (_, index) => `cluster-${from + index}`);

export async function* measure(): AsyncGenerator<Figure> {
  await using deployment = await startDeployment();
  await using schedule = deployment.start("schedule");

  async function tick(registered: number, size: number): Promise<{ requests: number; wallMs: number; left: number }> {
    await pLimit(8).map(idsBetween(registered, size), deployment.register);
    // The minute that this tick plans is over, so its messages are due at once.
    const scheduledTime = new Date(Date.now() - 180_000).toISOString();
    const [{ wallMs }, usage] = await deployment.meter.measure(() => schedule.invoke({ scheduledTime }));
    const queued = new Set((await deployment.receiveAll()).map(({ cluster }) => cluster));
    return { requests: usage.storeReads + usage.storeWrites + usage.queueRequests, wallMs, left: size - queued.size };
  }
  const small = await tick(1, 100);
  const large = await tick(100, 1_000);
  yield atMost("Clusters of 1,000 that one tick leaves out", large.left, 0);
  yield {
    name: "Requests of that tick",
    measured: `${large.requests}, in ${ms(large.wallMs)}`,
    baseline: `100 clusters: ${small.requests}`,
    goal: { text: "≤ 10×", holds: large.requests <= 10 * small.requests },
  };

  const others = idsBetween(1, 1_000);
  const locks = (): Promise<Lock[]> => pLimit(8).map(others, (id) => readLock(deployment.table, id));
  const before = await locks();
  await deployment.growTo(1);
  await using doorbell = deployment.start("http");
  await using worker = deployment.start("worker");
  await doorbell.invoke(doorbellCall());
  const jobs = await deployment.receiveAll();
  for (const job of jobs) await worker.invoke(jobEvent(job));
  if (!(await readLock(deployment.table, CLUSTER)).lastPass?.writes) throw new Error("the change led to no write");
  const changed = (await locks()).filter((lock, index) => !isDeepStrictEqual(lock, before[index]));
  const touched = changed.length + jobs.filter(({ cluster }) => cluster !== CLUSTER).length;
  yield atMost("Other clusters that one change touches", touched, 0);
}
