import { spawn } from "node:child_process";
import { once } from "node:events";

/** Runs a program on this terminal, and rejects unless it succeeds. */
export async function run(command: string, args: string[], cwd?: string): Promise<void> {
  const [code] = await once(spawn(command, args, { cwd, stdio: "inherit" }), "close").catch((cause: unknown) => {
    throw new Error(`cannot run ${command}; is it installed?`, { cause });
  });
  if (code !== 0) throw new Error(`${command} exited with ${code}`);
}
