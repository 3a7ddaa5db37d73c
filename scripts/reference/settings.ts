import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { commandsUnder, describeOption, nameOf } from "./commands.ts";
import { blocks, code, table } from "./markdown.ts";
import { VARIABLES } from "./variables.ts";

const ROOT = join(import.meta.dirname, "../..");

function namesIn(files: string[], pattern: RegExp): string[] {
  return globSync(files, { cwd: ROOT, exclude: ["scripts/reference/**"] }).flatMap(
    (file) => readFileSync(join(ROOT, file), "utf8").match(pattern) ?? [],
  );
}

/** Every variable that the source names, or that a test reads for itself. */
export function variablesInSource(): Set<string> {
  const source = ["{bench,cli,core,functions,infra,scripts}/**/*.{ts,js}", "*.config.ts"];
  const names = [
    ...namesIn(source, /\bWAKEGATE_[A-Z\d_]+/g),
    ...namesIn(["test/**/*.{ts,js}"], /(?<=process\.env\.)WAKEGATE_[A-Z\d_]+/g),
  ];
  return new Set(names).difference(new Set(namesIn(source, /(?<=const )WAKEGATE_[A-Z\d_]+/g)));
}

function flagRows(program: Command): Map<string, string[]> {
  const uses = commandsUnder(program).flatMap((command) => command.options.map((option) => ({ command, option })));
  const rows = new Map<string, string[]>();
  for (const { option } of uses) {
    if (!option.envVar || rows.has(option.envVar)) continue;
    const users = uses.filter((use) => use.option.envVar === option.envVar);
    const commands = new Set(users.map(({ command }) => nameOf(command).replace(/ .*/, "")));
    const { meaning, fallback } = describeOption(option);
    rows.set(option.envVar, [
      code(option.envVar),
      meaning,
      fallback,
      code(option.long ?? ""),
      [...commands].join(", "),
    ]);
  }
  return rows;
}

/** Throws unless the page has exactly the variables in `read`. */
export function settingsPage(program: Command, read = variablesInSource()): string {
  const flags = flagRows(program);
  const described = new Set([...flags.keys(), ...Object.values(VARIABLES).flatMap(Object.keys)]);
  const faults = [
    ...[...read.difference(described)].map((name) => `add ${name}`),
    ...[...described.difference(read)].map((name) => `remove ${name}`),
  ];
  if (faults.length > 0) throw new Error(`In scripts/reference/variables.ts, ${faults.join(", ")}`);
  return blocks(
    "# Settings",
    "Every environment variable, by what reads it.",
    "## Commands",
    "A [flag](commands.md) wins over its variable. On Lambda and Workers, the functions also read the variables for " +
      "the table, DynamoDB's address, the controller's name and the proxies.",
    table(["Variable", "Meaning", "Default", "Flag", "Commands"], [...flags.values()]),
    ...Object.entries(VARIABLES).flatMap(([reader, variables]) => [
      `## ${reader}`,
      table(
        ["Variable", "Meaning", "Default"],
        Object.entries(variables).map(([name, { meaning, fallback = "" }]) => [code(name), meaning, fallback]),
      ),
    ]),
  );
}
