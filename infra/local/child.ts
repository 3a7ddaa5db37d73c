import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export type Child = {
  pid: number | undefined;
  /** Resolves, with words for how it ended, once the program and everything it started are gone. */
  exited: Promise<string>;
  running(): boolean;
  /** The end of what it has printed. */
  output(): string;
  /** Sends SIGTERM, and kills what is left after the grace period. */
  stop(graceMs?: number): Promise<void>;
};

type ChildOptions = { env: NodeJS.ProcessEnv; cwd: string; onLine?: (line: string) => void };

const KEPT_OUTPUT = 4000;

/** Starts a program that cannot outlive this process, even if this one is killed. */
export function startChild(command: string, args: string[], { env, cwd, onLine }: ChildOptions): Child {
  // In a process group of its own, so that a terminal's Ctrl-C reaches only us and we choose the order of stopping.
  const child = spawn(command, args, { env, cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  // Kills that group when its input closes, which the kernel sees to if we die.
  const reaper = spawn(
    "/bin/sh",
    ["-c", 'read _; [ -z "$1" ] || kill -s KILL -- "-$1"', "reaper", `${child.pid ?? ""}`],
    {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    },
  );
  const kill = (): void => void reaper.stdin.destroy();
  const reaped = new Promise((resolve) => reaper.once("close", resolve).once("error", resolve));

  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    createInterface(stream).on("line", (line) => {
      output = `${output}${line}\n`.slice(-KEPT_OUTPUT);
      onLine?.(line);
    });
  }

  let running = true;
  const exited = new Promise<string>((resolve) => {
    child.once("error", (error) => resolve(`could not start (${error.message})`));
    child.once("exit", kill);
    child.once("close", (code, signal) => resolve(signal ? `was ended by ${signal}` : `exited with code ${code}`));
  }).then(async (ending) => {
    running = false;
    kill();
    await reaped;
    return ending;
  });

  return {
    pid: child.pid,
    exited,
    running: () => running,
    output: () => output.trim(),
    async stop(graceMs = 0): Promise<void> {
      if (graceMs > 0) child.kill("SIGTERM");
      const timer = setTimeout(kill, graceMs);
      await exited;
      clearTimeout(timer);
    },
  };
}
