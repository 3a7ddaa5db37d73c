// What the agent's pod runs. scripts/build-agent.ts makes one file of it.
import * as z from "zod";
import { describeError } from "../../core/kube/errors.ts";
import { DEFAULT_TIMING } from "../../core/reconcile/context.ts";
import { setting, translateSettingsFrom } from "../services/environment.ts";
import { loggerFrom } from "../services/json-logger.ts";
import { inClusterConnection } from "../transport/in-cluster.ts";
import { type AgentSetup, startAgent } from "./agent.ts";
import { openUplink } from "./client.ts";
import { fleetOf, HEALTH_PORT, RUN_DEADLINE_SECONDS } from "./installation.ts";
import { serveProbes } from "./probes.ts";

/** A run stops by itself before Kubernetes would fail its Job. The next one goes on from there. */
const LONGEST_RUN_MS = (RUN_DEADLINE_SECONDS - 60) * 1000;
/** After a stop, for saving and reporting. A fleet that is slow gets the rest from the next run. */
const PARTING_MS = 8_000;
/** Secrets are read one by one, which an agent that stays must not do each second for ever. */
const STAYING_REREAD_MS = 10_000;

async function main(env: NodeJS.ProcessEnv): Promise<boolean> {
  const stay = setting(env, "WAKEGATE_AGENT_STAY", z.stringbool("It must be true or false.").default(false));
  const { connection } = inClusterConnection(env) ?? {};
  if (!connection) throw new Error("the agent runs only in a pod that has its service account's token");
  const [settings, logger, fleet] = [translateSettingsFrom(env), loggerFrom(env, console.log), fleetOf(env)];
  const timing = stay ? { ...DEFAULT_TIMING, rereadMs: STAYING_REREAD_MS } : DEFAULT_TIMING;
  const now = Date.now;

  const stopping = new AbortController();
  const stop = (): void => stopping.abort(new Error("the agent was stopped"));
  for (const name of ["SIGTERM", "SIGINT"]) process.on(name, stop);
  if (!stay) setTimeout(stop, LONGEST_RUN_MS);
  const parted = new Promise<boolean>((resolve) => {
    stopping.signal.addEventListener("abort", () => setTimeout(resolve, PARTING_MS, true));
  });

  const toFleet: AgentSetup["openUplink"] =
    fleet && ((cluster) => openUplink({ ...fleet, ...cluster, token: async () => fleet.token, settings, logger, now }));
  const context = { connection, settings, timing, logger, now };
  const agent = startAgent({ context, stay, openUplink: toFleet, stop: stopping.signal });
  if (stay) serveProbes(agent, HEALTH_PORT, env.WAKEGATE_HOST);
  logger.info({ stay, fleet: fleet && URL.parse(fleet.url)?.origin }, "agent started");
  const hasSucceeded = await Promise.race([agent.ended, parted]).catch((error: unknown) => {
    if (!stopping.signal.aborted) throw error;
  });
  if (stopping.signal.aborted) logger.info({}, "stopped; the proxies keep serving");
  return hasSucceeded || stopping.signal.aborted;
}

// Kept connections would hold the process, and so the Job, for most of a minute.
main(process.env).then(
  (hasSucceeded) => process.exit(hasSucceeded ? 0 : 1),
  (error: unknown) => {
    loggerFrom({}, console.log).error({ error: describeError(error) }, "the agent cannot run");
    process.exit(1);
  },
);
