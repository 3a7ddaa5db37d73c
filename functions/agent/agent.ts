import { clusterIdOf } from "../../core/kube/discovery.ts";
import { describeError } from "../../core/kube/errors.ts";
import { sleep } from "../../core/kube/sleep.ts";
import type { PassContext } from "../../core/reconcile/context.ts";
import { parseLastApplied, serializeLastApplied } from "../../core/reconcile/plan/last-applied.ts";
import { retryDelayMs } from "../../core/reconcile/report.ts";
import { Contact } from "./contact.ts";
import { staying, visiting } from "./habits.ts";
import { AGENT_MEMORIES } from "./installation.ts";
import { type Memory, openMemory } from "./memory.ts";
import { type Instructions, LONGEST_RESYNC_MS, Passes } from "./passes.ts";
import type { EndedPass, Uplink, UplinkOptions } from "./uplink.ts";

export interface AgentSetup {
  context: PassContext;
  stay: boolean;
  /** Absent without a fleet. */
  openUplink?: ((cluster: Pick<UplinkOptions, "clusterId" | "memory">) => Uplink | Promise<Uplink>) | undefined;
  /** Ends the running pass. What it has done is still saved and reported. */
  stop: AbortSignal;
}

export interface RunningAgent {
  /** Whether its last pass could read the cluster. It rejects if the agent could not start. */
  ended: Promise<boolean>;
  /** Whether it has read the cluster once, or is paused. */
  isReady(): boolean;
  /** Whether passes still begin. One that fails counts, since a restart cannot mend the API server or the fleet. */
  isLive(): boolean;
}

const ALONE: Instructions = { isPaused: false, isRung: false, resyncMs: 60_000 };
const STUCK_MS = 3 * LONGEST_RESYNC_MS;

/** A new pod can start before its network or its role binding works. */
async function open({ context, openUplink, stop }: AgentSetup): Promise<{ memory: Memory; uplink?: Uplink }> {
  for (let attempt = 1; ; attempt++) {
    try {
      const [memory, cluster] = await Promise.all([
        openMemory(context, AGENT_MEMORIES.lastApplied),
        openUplink && Promise.all([clusterIdOf(context.connection), openMemory(context, AGENT_MEMORIES.uplink)]),
      ]);
      return { memory, uplink: cluster && (await openUplink?.({ clusterId: cluster[0], memory: cluster[1] })) };
    } catch (error) {
      const retryInMs = retryDelayMs(attempt);
      if (retryInMs === undefined) throw error;
      context.logger.warn({ error: describeError(error), retryInMs }, "could not start");
      await sleep(retryInMs, stop);
    }
  }
}

function log({ logger, now }: PassContext, { trigger, startedAt, report, error }: EndedPass): void {
  const { changes, failures, waitingFor } = report;
  const fields = { trigger, ms: now() - startedAt, writes: changes.length, failures: failures.length, waitingFor };
  if (error === undefined) logger.info(fields, "pass ended");
  else logger.error({ ...fields, error }, "pass failed");
}

/** Serves the cluster that it runs in: for one run of the CronJob, or with `stay` until it is stopped. */
export function startAgent(setup: AgentSetup): RunningAgent {
  const { context, stay, stop } = setup;
  let passes: Passes | undefined;
  let isReady = false;

  async function run(): Promise<boolean> {
    const { memory, uplink } = await open(setup);
    const lastApplied = parseLastApplied(await memory.load());
    const { settings, now, connection } = context;
    const contact = uplink && new Contact(uplink, context, { settings, now, connection, lastApplied });
    // Only this call comes before a pass, because it tells of a pause.
    const briefing = await uplink?.checkIn();
    if (briefing?.isPaused) context.logger.info({}, "paused by the fleet");
    isReady = briefing?.isPaused ?? false;
    let hasFailed = false;

    async function onEnded(ended: EndedPass): Promise<void> {
      hasFailed = ended.error !== undefined;
      isReady ||= !hasFailed;
      contact?.report(ended);
      if (ended.translated) await memory.save(serializeLastApplied(lastApplied));
      log(context, ended);
    }

    passes = new Passes(
      { ...context, fleet: uplink?.fleet, links: uplink?.links },
      { lastApplied, habits: (stay ? staying : visiting)(context), first: briefing ?? ALONE, onEnded },
    );
    const done = new AbortController();
    if (briefing) void contact?.keepUp(briefing, (next) => passes?.heed(next), done.signal);
    try {
      await passes.run(stop);
    } finally {
      done.abort();
    }
    await contact?.finish();
    return !hasFailed;
  }

  return {
    ended: run(),
    isReady: (): boolean => isReady,
    isLive: (): boolean => !passes || context.now() - passes.turnedAt < STUCK_MS,
  };
}
