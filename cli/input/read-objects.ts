import type { Stats } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import type { KubeObject } from "../../core/common/kube-object.ts";
import { UsageError } from "../terminal/errors.ts";
import { warn } from "../terminal/output.ts";
import type { Source } from "./documents.ts";
import { manifestsOf, type Wanted } from "./manifests.ts";
import { readStandardInput, readText, unreadable } from "./read-text.ts";
import { type Written, writtenIn } from "./written.ts";

const MANIFEST = /\.(?:ya?ml|json)$/i;

/** Reads files, folders and `-` in the order given. What is reached twice is read once. */
export async function readSources(paths: readonly string[]): Promise<Source[]> {
  const seen = new Set<string>();
  const sources: Source[] = [];
  for (const path of new Set(paths)) {
    if (path === "-") {
      sources.push({ name: "standard input", text: await readStandardInput("standard input") });
      continue;
    }
    const files = (await statOf(path)).isDirectory() ? await manifestsIn(path, new Set()) : [path];
    if (files.length === 0) throw new UsageError(`${path} holds no .yaml, .yml or .json file`);
    for (const name of files) if (await isFirstVisit(name, seen)) sources.push({ name, text: await readText(name) });
  }
  return sources;
}

async function manifestsIn(folder: string, seen: Set<string>): Promise<string[]> {
  if (!(await isFirstVisit(folder, seen))) return [];
  const names = await readdir(folder).catch((error: unknown) => {
    throw unreadable(folder, error);
  });
  const files: string[] = [];
  for (const name of names.filter((entry) => !entry.startsWith(".") && entry !== "node_modules").sort()) {
    const path = join(folder, name);
    const stats = await stat(path).catch(() => undefined);
    if (stats?.isDirectory()) files.push(...(await manifestsIn(path, seen)));
    else if (MANIFEST.test(name)) files.push(path);
  }
  return files;
}

async function isFirstVisit(path: string, seen: Set<string>): Promise<boolean> {
  // A shell's process substitution has no real path.
  const real = await realpath(path).catch(() => path);
  return !seen.has(real) && Boolean(seen.add(real));
}

function statOf(path: string): Promise<Stats> {
  return stat(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
}

/** The objects in files that were read from `paths`. There must be some. */
export function objectsIn(
  written: Iterable<Written>,
  paths: string[],
  namespace: string,
  isWanted?: Wanted,
): KubeObject[] {
  const { objects, warnings } = manifestsOf(written, namespace, isWanted);
  for (const warning of warnings) warn(warning);
  if (objects.length === 0) {
    throw new UsageError(`found no Gateway, route or other object to translate in ${paths.join(", ")}`);
  }
  return objects;
}

/** What `-f` names. */
export async function readObjects(paths: string[], namespace = "default", isWanted?: Wanted): Promise<KubeObject[]> {
  return objectsIn(writtenIn(await readSources(paths)), paths, namespace, isWanted);
}
