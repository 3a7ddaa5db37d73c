import { existsSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { run } from "./run.ts";

/** A one-node cluster. Its folder holds `lab`, whose `run` starts a command on the node's network. */
export interface Lab extends AsyncDisposable {
  folder: string;
  command: string;
}

/** Starts a cluster from the folder that WAKEGATE_LAB names. Gives nothing without that setting. */
export async function startLab(): Promise<Lab | undefined> {
  if (!process.env.WAKEGATE_LAB) return undefined;
  const folder = resolve(process.env.WAKEGATE_LAB);
  const command = join(folder, "lab");
  if (!existsSync(command)) throw new Error(`WAKEGATE_LAB must name the lab's folder, but there is no ${command}`);
  process.env.LAB_STATE = join(await mkdtemp(join(tmpdir(), "wakegate-")), "lab");
  await run(command, ["up"]);
  return { folder, command, [Symbol.asyncDispose]: (): Promise<void> => run(command, ["down"]) };
}
