import type { Command, Option } from "commander";
import { blocks, capitalised, code, linkTo, prose, table } from "./markdown.ts";

/** Every command below this one, each before its own subcommands. */
export function commandsUnder(parent: Command): Command[] {
  return parent.commands.flatMap((command) => [command, ...commandsUnder(command)]);
}

/** `cluster add`. */
export function nameOf(command: Command): string {
  return command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();
}

/** The paragraphs that `--help` prints after the flags. Commander has no other way to read them. */
export function helpNotes(command: Command): string[] {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text), getOutHasColors: () => false }).outputHelp();
  return help.slice(command.helpInformation().length).trim().split(/\n\n+/).filter(Boolean);
}

/** A default that is no plain value is given in the description, as `(default: …)`. */
export function describeOption(option: Option): { meaning: string; fallback: string } {
  const [, text = option.description, described] = /^(.*) \(default: (.*)\)$/.exec(option.description) ?? [];
  const choices = option.argChoices ? `: ${option.argChoices.map(code).join(", ")}` : "";
  const value = option.defaultValueDescription ?? String(option.defaultValue ?? "");
  const fallback = described ? prose(capitalised(described)) : value && code(value);
  return {
    meaning: prose(capitalised(text)) + choices,
    fallback: option.mandatory && !fallback ? "Required" : fallback,
  };
}

function flagRow(option: Option): string[] {
  const { meaning, fallback } = describeOption(option);
  return [code(option.flags), meaning, fallback, option.envVar ? code(option.envVar) : ""];
}

function ownRows(command: Command): string[][] {
  const described = command.registeredArguments.filter(({ description }) => description);
  return [
    ...described.map((argument) => [code(argument.name()), prose(capitalised(argument.description)), "", ""]),
    ...command.options.filter(({ hidden }) => !hidden).map(flagRow),
  ];
}

function hasRow(rows: string[][], row: string[]): boolean {
  return rows.some((other) => other.join() === row.join());
}

/** What all its subcommands take is listed once, with the command. */
function sharedRows({ commands, options }: Command): string[][] {
  if (options.length > 0) return [];
  const [first = [], ...others] = commands.map(ownRows);
  return others.length === 0 ? [] : first.filter((row) => others.every((rows) => hasRow(rows, row)));
}

function renderNote(note: string): string {
  const [heading, ...lines] = note.split("\n").map((line) => line.replace(/^ {2}/, ""));
  if (heading === "Examples:") return ["```sh", ...lines, "```"].join("\n");
  if (heading !== "Exit codes:") return prose(note);
  return `Exit codes: ${lines.map((line) => prose(line).replace(/^\d+/, "**$&**")).join("; ")}.`;
}

function section(command: Command): string {
  const parent = command.parent?.parent ? command.parent : undefined;
  const [shared, inherited] = parent ? [sharedRows(parent), helpNotes(parent)] : [[], []];
  const rows = [...ownRows(command).filter((row) => !hasRow(shared, row)), ...sharedRows(command)];
  return blocks(
    `${parent ? "###" : "##"} ${nameOf(command)}`,
    `${code(`wakegate ${nameOf(command)} ${command.usage()}`)}: ${prose(command.description())}.`,
    table(
      [sharedRows(command).length > 0 ? "Every subcommand takes" : "Argument", "Meaning", "Default", "Variable"],
      rows,
    ),
    ...helpNotes(command)
      .filter((note) => !inherited.includes(note))
      .map(renderNote),
  );
}

export function commandsPage(program: Command): string {
  return blocks(
    "# Commands",
    "Each command prints this with `--help`. A flag wins over its [variable](settings.md).",
    table(
      ["Command", "Does"],
      program.commands.map((command) => [linkTo(command.name()), prose(capitalised(command.description()))]),
    ),
    ...commandsUnder(program).map(section),
  );
}
