// Measures each figure beside its peer or baseline. Arguments choose among the benchmarks.
import { cpus } from "node:os";
import { type Figure, rowOf } from "./figure.ts";

const BENCHMARKS = new Map<string, () => Promise<{ measure(): AsyncGenerator<Figure> }>>([
  ["translate", () => import("./translate.ts")],
  ["growth", () => import("./growth.ts")],
  ["memory", () => import("./memory.ts")],
  ["cold-start", () => import("./cold-start.ts")],
  ["idle", () => import("./idle.ts")],
  ["fleet", () => import("./fleet.ts")],
  ["proxy", () => import("./proxy.ts")],
  ["throughput", () => import("./throughput.ts")],
  ["observability", () => import("./observability.ts")],
  ["failover", () => import("./failover.ts")],
  ["convergence", () => import("./convergence.ts")],
]);

async function run(name: string): Promise<void> {
  const load = BENCHMARKS.get(name);
  if (!load) throw new Error(`choose among ${[...BENCHMARKS.keys()].join(", ")}`);
  for await (const figure of (await load()).measure()) {
    console.log(rowOf(figure));
    if (figure.goal?.holds === false) process.exitCode = 1;
  }
}

process.env.AWS_EC2_METADATA_DISABLED = "true";
console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS.keys()) {
  await run(name).catch((error: Error) => {
    console.error(`bench ${name}: ${error.message}`);
    process.exitCode = 1;
  });
}
