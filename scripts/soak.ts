// Runs the seeded tests at full length. Arguments choose: faults, fuzz, explain, spellings, snippets, traffic.
import { startLab } from "./lab.ts";
import { run } from "./run.ts";

const TRAFFIC = ["run", "--project", "cluster", "steady-traffic"];

async function soakTraffic(): Promise<void> {
  await using lab = await startLab();
  if (lab) await run(lab.command, ["run", "vitest", ...TRAFFIC]);
  else if (process.argv.includes("traffic")) await run("vitest", TRAFFIC);
  else console.error('The traffic soak was left out. Set WAKEGATE_LAB, or KUBECONFIG and pass "traffic".');
}

/** Translating takes one core, so half of the snapshots go to a second process. */
async function soakFuzz(): Promise<void> {
  const otherSeed = `WAKEGATE_SEED=${Number(process.env.WAKEGATE_SEED ?? 1) + 1_000_000}`;
  const halves = [
    run("vitest", ["run", "test/fuzz"]),
    run("env", [otherSeed, "vitest", "run", "test/fuzz/snapshots.test.ts"]),
  ];
  await Promise.allSettled(halves);
  await Promise.all(halves);
}

const SOAKS = new Map([
  ["faults", (): Promise<void> => run("vitest", ["run", "test/faults"])],
  ["fuzz", soakFuzz],
  ["explain", (): Promise<void> => run("vitest", ["run", "test/core/inspect/explain/envoy"])],
  ["spellings", (): Promise<void> => run("vitest", ["run", "test/core/translate/envoy/spellings"])],
  [
    "snippets",
    (): Promise<void> => run("vitest", ["run", "--project", "nginx", "test/nginx/grammar", "test/nginx/snippets"]),
  ],
  ["traffic", soakTraffic],
]);

process.env.WAKEGATE_SOAK = "1";
for (const name of process.argv.length > 2 ? process.argv.slice(2) : SOAKS.keys()) {
  const soak = SOAKS.get(name)?.() ?? Promise.reject(new Error(`choose among ${[...SOAKS.keys()].join(", ")}`));
  await soak.catch((error: Error) => {
    console.error(`soak ${name}: ${error.message}`);
    process.exitCode = 1;
  });
}
