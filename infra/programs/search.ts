import { execFile } from "node:child_process";
import { access, constants, stat } from "node:fs/promises";
import { delimiter, resolve } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "../../core/common/error-message.ts";

/** Where a search reads its settings and PATH, and how it reports progress. */
export type Search = { env: NodeJS.ProcessEnv; progress: (message: string) => void; signal?: AbortSignal };

/** One way to get something. It works in an empty folder, and returns the path of what it fetched. */
export type Source = { name: string; fetch: (scratch: string, search: Search) => Promise<string> };

export const defaultSearch: Search = { env: process.env, progress: (message) => console.error(message) };

export async function findOnPath(command: string, { env }: Search): Promise<string | undefined> {
  for (const folder of (env.PATH ?? "").split(delimiter).filter(Boolean)) {
    const path = resolve(folder, command);
    try {
      await access(path, constants.X_OK);
      if ((await stat(path)).isFile()) return path;
    } catch {
      // Not in this folder.
    }
  }
  return undefined;
}

/** Runs a program to its end and returns its output. A failure is described by the last lines that it printed. */
export async function run(command: string, args: string[], { env, signal }: Search, cwd?: string): Promise<string> {
  try {
    return (await promisify(execFile)(command, args, { env, cwd, signal, timeout: 15 * 60_000, maxBuffer: 2 ** 26 }))
      .stdout;
  } catch (cause) {
    const { stderr, stdout } = cause as { stderr?: string; stdout?: string };
    const output = (stderr || stdout || messageOf(cause)).trim().split("\n").slice(-6);
    throw new Error(output.map((line) => line.trim()).join(" "), { cause });
  }
}
