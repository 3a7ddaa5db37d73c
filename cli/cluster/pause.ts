import type { ClusterInfo } from "../../functions/api/schemas.ts";
import { waitFor } from "../install/wait.ts";
import { note, print } from "../terminal/output.ts";
import { AdminClient } from "./admin-client.ts";
import { tryGet } from "./passes.ts";
import { callIntervalOf } from "./present.ts";
import type { CommonFlags } from "./subcommand.ts";

/** A CronJob's minute, and the start of its pod. */
const WAIT_MS = 90_000;
const INTERVAL_MS = 250;

function pausingText({ name, agent }: ClusterInfo): string {
  const until = agent ? `its agent's next call, within ${callIntervalOf(agent)}` : "the running pass ends";
  return `Pausing ${name}. Changes may still go out until ${until}.`;
}

/** It says "Paused" only once no pass can write. If the wait for that runs out, the command exits with 1. */
export async function pause(name: string, flags: CommonFlags & { wait: boolean }): Promise<void> {
  const api = await AdminClient.open(flags);
  let cluster = await api.change(name, { paused: true });
  if (cluster.status.pausing && flags.wait) {
    note(pausingText(cluster));
    const hasEnded = async (): Promise<boolean> => {
      cluster = (await tryGet(api, name)) ?? cluster;
      return !cluster.status.pausing;
    };
    if (!(await waitFor(WAIT_MS, hasEnded, INTERVAL_MS))) {
      throw new Error(`${name} is still pausing after ${WAIT_MS / 1000} s; see \`wakegate cluster status ${name}\``);
    }
    if (!cluster.paused) throw new Error(`someone resumed ${name} while it was pausing`);
  }
  const done = `Paused ${name}. Its proxies keep serving, and get no changes.`;
  print(flags, cluster, cluster.status.pausing ? pausingText(cluster) : done);
}
