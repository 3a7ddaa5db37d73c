import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "../../core/common/error-message.ts";
import type { Search, Source } from "./search.ts";

export type Artifact = {
  title: string;
  /** The name of its file or folder in the cache. */
  entry: string;
  sources: Source[];
  /** Throws if what a source fetched is unusable. */
  check: (path: string) => Promise<void>;
  /** How to get it by hand. */
  advice: string;
};

const HEARTBEAT_MS = 10_000;

export function cacheFolder({ env }: Pick<Search, "env">): string {
  return resolve(env.WAKEGATE_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "wakegate"));
}

/** Returns the cache's entry, filling it from the first source that works. `tried` lists the places seen before. */
export async function fromCache(artifact: Artifact, search: Search, tried: string[]): Promise<string> {
  const path = join(cacheFolder(search), artifact.entry);
  if (existsSync(path)) return path;
  const attempts = [...tried, `the cache: no ${path}`];
  for (const source of artifact.sources) {
    try {
      await install(artifact, source, path, search);
      search.progress(`Installed ${artifact.title} at ${path}`);
      return path;
    } catch (error) {
      search.signal?.throwIfAborted();
      attempts.push(`${source.name}: ${messageOf(error)}`);
    }
  }
  const lines = attempts.map((attempt) => `  - ${attempt}`);
  throw new Error([`Cannot find ${artifact.title}. Tried:`, ...lines, artifact.advice].join("\n"));
}

// An entry appears by one rename, so neither an interrupted install nor a racing one shows half of it.
async function install(artifact: Artifact, source: Source, path: string, search: Search): Promise<void> {
  await mkdir(cacheFolder(search), { recursive: true });
  const scratch = await mkdtemp(`${path}.partial-`);
  const progress = (message: string): void => search.progress(`Getting ${artifact.title}: ${message}`);
  const started = Date.now();
  const heartbeat = setInterval(() => progress(`${Math.round((Date.now() - started) / 1000)} s so far`), HEARTBEAT_MS);
  try {
    const fetched = await source.fetch(scratch, { ...search, progress });
    await artifact.check(fetched);
    await rename(fetched, path).catch((error: unknown) => {
      // Renaming onto a folder fails when another process got there first.
      if (!existsSync(path)) throw error;
    });
  } finally {
    clearInterval(heartbeat);
    await rm(scratch, { recursive: true, force: true });
  }
}
