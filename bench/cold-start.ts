import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { clusterPartition, updateItem } from "../core/store/table.ts";
import { CLUSTER, doorbellCall, RESYNC, startDeployment } from "./deployment.ts";
import { type Figure, median, within } from "./figure.ts";

const RUNS = 9;
const ROUTES = 100;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export async function* measure(): AsyncGenerator<Figure> {
  await using deployment = await startDeployment();
  await deployment.growTo(ROUTES);
  async function coldStart(handler: "http" | "worker", event: object): Promise<number> {
    const startedAt = performance.now();
    await using environment = deployment.start(handler);
    await environment.invoke(event);
    return performance.now() - startedAt;
  }
  await coldStart("worker", RESYNC);

  const lock = { pk: clusterPartition(CLUSTER), sk: "lock" };
  const times: Record<"empty" | "worker" | "doorbell", number[]> = { empty: [], worker: [], doorbell: [] };
  for (let run = 0; run < RUNS; run++) {
    times.empty.push(await timed(() => promisify(execFile)(process.execPath, ["/dev/null"], { env: {} })));
    // Without its mark, a resync translates.
    await updateItem(deployment.table, lock, { remove: ["#rest"] });
    times.worker.push(await coldStart("worker", RESYNC));
  }
  for (let run = 0; run < RUNS; run++) {
    // A ring that is still awaited would spare the next call its work.
    await updateItem(deployment.table, lock, { remove: ["#rungAt"] });
    times.doorbell.push(await coldStart("http", doorbellCall()));
  }
  const rings = (await deployment.receiveAll()).length;
  if (rings !== RUNS) throw new Error(`${RUNS} calls queued ${rings} passes`);

  const empty: [string, number] = ["an empty script", median(times.empty)];
  yield within("Cold start of the doorbell, through a ring", median(times.doorbell), empty, 8);
  yield within(`Cold start of the worker, through a pass of ${ROUTES} routes`, median(times.worker), empty, 14);
}
