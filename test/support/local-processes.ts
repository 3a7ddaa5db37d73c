import { readdirSync, readFileSync } from "node:fs";

export type RunningProcess = { pid: number; name: string; parent: number };

function inspect(pid: number): RunningProcess | undefined {
  try {
    const [, name, state, parent] = /^\d+ \((.*)\) (\S) (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8")) ?? [];
    return state === "Z" ? undefined : { pid, name, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

export function isRunning({ pid, name }: RunningProcess) {
  return inspect(pid)?.name === name;
}

/** Every running process below this one, whatever its process group. */
export function descendantsOf(root: number) {
  const all = readdirSync("/proc").flatMap((name) => inspect(Number(name)) ?? []);
  const below = (pid: number): RunningProcess[] =>
    all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...below(child.pid)]);
  return below(root);
}
