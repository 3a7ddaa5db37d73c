import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";

/** A `folder` of the test file's own. `save` writes a file into it, and returns its path. */
export function useFiles() {
  const folder = mkdtempSync(join(tmpdir(), "wakegate-files-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  function save(name, content, options = {}) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, options);
    return path;
  }
  return { folder, save };
}
