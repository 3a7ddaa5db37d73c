import type { Command } from "commander";
import { refKey } from "../../core/common/kube-object.ts";
import type { TranslateSettings } from "../../core/common/settings.ts";
import { clusterIdOf } from "../../core/kube/discovery.ts";
import { sleep } from "../../core/kube/sleep.ts";
import { DEFAULT_TIMING, type PassContext } from "../../core/reconcile/context.ts";
import { reconcile, reconcileWithoutStore } from "../../core/reconcile/pass/reconcile.ts";
import type { PassReport } from "../../core/reconcile/report.ts";
import { addKubeconfigOptions, type KubeconfigOptions } from "../options/connect.ts";
import { findCluster, SEARCH_ORDER } from "../options/find-cluster.ts";
import { addStoreOptions, isShared, openSharedStore, type StoreOptions } from "../options/store.ts";
import { addTranslateOptions, translateSettingsOf } from "../options/translate.ts";
import { createLogger } from "../terminal/logger.ts";
import { examples, exitCodes } from "../terminal/output.ts";
import { stopSignal } from "../terminal/signals.ts";

type Flags = Partial<KubeconfigOptions> & StoreOptions & TranslateSettings;

const LOCK_WAIT_MS = 60_000;
const LOCK_POLL_MS = 500;

async function reconcileUnderLock(context: PassContext, flags: Flags): Promise<PassReport> {
  const clusterId = await clusterIdOf(context.connection);
  const { table, close } = await openSharedStore(flags);
  const handOver = stopSignal();
  try {
    for (let waited = 0; waited < LOCK_WAIT_MS; waited += LOCK_POLL_MS) {
      const result = await reconcile(context, { table, clusterId, trigger: "schedule", handOver, isThorough: true });
      if (result.kind === "finished") return result.report;
      if (result.kind === "failed") throw new Error(result.error);
      if (result.kind !== "lock-held") throw new Error(`the pass did not finish (${result.kind})`);
      if (waited === 0) console.error("Another pass holds this cluster's lock; waiting for it.");
      await sleep(LOCK_POLL_MS, handOver);
    }
    throw new Error(
      `another pass has held this cluster's lock for ${LOCK_WAIT_MS / 1000} s; leave out the table to run beside it`,
    );
  } finally {
    await close();
  }
}

function print({ changes, failures, diagnostics }: PassReport): void {
  for (const { object, outcome } of changes) console.log(`${outcome.padEnd(8)} ${object}`);
  for (const { object, reason, message } of diagnostics)
    console.error(`warning: ${refKey(object)}: ${reason}: ${message}`);
  for (const { object, message } of failures) console.error(`failed: ${object}: ${message}`);
  console.log(`${changes.length} written, ${failures.length} failed`);
}

async function run(flags: Flags): Promise<void> {
  const { connection } = await findCluster(flags, process.env);
  const logger = createLogger(process.env.WAKEGATE_LOG_LEVEL ?? "error");
  const context = { connection, settings: translateSettingsOf(flags), timing: DEFAULT_TIMING, logger, now: Date.now };
  if (!isShared(flags)) console.error("No table is set, so this pass holds no shared lock. It needs no AWS account.");
  const report = await (isShared(flags) ? reconcileUnderLock(context, flags) : reconcileWithoutStore(context));
  print(report);
  if (report.failures.length > 0) process.exitCode = 1;
}

export function register(program: Command): void {
  const command = program.command("reconcile").description("run one pass over a cluster");
  addTranslateOptions(addStoreOptions(addKubeconfigOptions(command, { required: false })))
    .addHelpText("after", `\nWithout --kubeconfig it takes ${SEARCH_ORDER}.`)
    .addHelpText("after", examples("wakegate reconcile", "wakegate reconcile --kubeconfig prod.yaml --table wakegate"))
    .addHelpText(
      "after",
      exitCodes(
        "every write succeeded",
        "the pass or a write failed, or the lock stayed held",
        "a mistake in a flag or the kubeconfig",
      ),
    )
    .action(run);
}
