import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buildProgram } from "../../cli/program.ts";
import { annotationsPage } from "./annotations.ts";
import { apiPage } from "./api.ts";
import { commandsPage } from "./commands.ts";
import { crdsPage } from "./crds.ts";
import { migrationPage } from "./migration.ts";
import { settingsPage } from "./settings.ts";

export const REFERENCE = join(import.meta.dirname, "../../docs/reference");

/** The text of each page, by its file's name. */
export async function referencePages(): Promise<[string, string][]> {
  const program = await buildProgram();
  const pages = {
    annotations: annotationsPage(),
    api: await apiPage(),
    commands: commandsPage(program),
    crds: crdsPage(),
    migration: migrationPage(),
    settings: settingsPage(program),
  };
  return Object.entries(pages).map(([name, text]) => [
    `${name}.md`,
    `<!-- Generated from the source by \`npm run docs\`. Do not edit. -->\n\n${text}\n`,
  ]);
}

if (import.meta.main) for (const [name, text] of await referencePages()) await writeFile(join(REFERENCE, name), text);
