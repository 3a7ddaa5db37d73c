import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect } from "vitest";
import { startCommand } from "../support/command.ts";

/** The commit that clusters and tables in the field were made with. */
const LAST_RELEASE = "3ccb5f6";

const ROOT = join(import.meta.dirname, "../..");
const run = promisify(execFile);

async function extract(folder: string) {
  const archive = join(folder, "source.tar");
  await run("git", ["archive", "--output", archive, LAST_RELEASE], { cwd: ROOT }).catch((cause) => {
    const message = `These tests need git, and commit ${LAST_RELEASE} in its history. In a shallow clone, run: git fetch --unshallow`;
    throw new Error(message, { cause });
  });
  const source = join(folder, "source");
  await mkdir(source);
  await run("tar", ["-xf", archive, "-C", source]);
  await symlink(join(ROOT, "node_modules"), join(source, "node_modules"));
  return join(source, "cli/bin.js");
}

/** The last release's command, in a temporary `folder` that lasts as long as the file's tests. */
export function useLastRelease() {
  const release = {
    folder: "",
    bin: "",
    /** Gives what it printed, and fails the test unless it ends with one of `codes`. */
    async run(line: string, env = {}, codes = [0]) {
      const { code, stdout, stderr } = await startCommand(line.split(" "), env, { bin: release.bin }).ended;
      expect(codes, `${line}: ${stdout}${stderr}`).toContain(code);
      return stdout;
    },
  };
  beforeAll(async () => {
    release.folder = await mkdtemp(join(tmpdir(), "wakegate-release-"));
    release.bin = await extract(release.folder);
  });
  afterAll(() => rm(release.folder, { recursive: true, force: true }));
  return release;
}
