import { styleText } from "node:util";
import { Option } from "commander";

export interface OutputOptions {
  output: "table" | "json";
}

export function outputOption(): Option {
  return new Option("-o, --output <format>", "output format").choices(["table", "json"]).default("table");
}

/** Text from a cluster must neither break a line nor steer the terminal. */
export function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ");
}

export function indented(text: string, width = 2): string {
  return text.replace(/^(?=.)/gm, " ".repeat(width));
}

export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => line(row).trimEnd()).join("\n");
}

/** A command's result, and the only thing that goes to standard output. */
export function print({ output }: OutputOptions, value: unknown, forPeople: string): void {
  console.log(output === "json" ? JSON.stringify(value, undefined, 2) : forPeople);
}

export function note(message: string): void {
  console.error(message);
}

export function warn(message: string): void {
  console.error(`warning: ${oneLine(message)}`);
}

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["m", 60],
] as const;

export function ago(time: string): string {
  const seconds = Math.max(0, (Date.now() - Date.parse(time)) / 1000);
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit} ago`;
}

/** Text for `addHelpText`. The meanings are those of 0, 1 and so on. */
export function exitCodes(...meanings: string[]): string {
  return `\nExit codes:\n${meanings.map((meaning, code) => `  ${code}  ${meaning}`).join("\n")}`;
}

/** Text for `addHelpText`. */
export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

const SHOW_AFTER_MS = 500;

/** Plain unless standard output is a terminal, and NO_COLOR is unset. */
export function paint(style: "red" | "green" | "yellow" | "bold" | "dim", text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

/** On a terminal, says what takes long, and for how long it has. */
export async function withProgress<T>(label: string | (() => string), work: Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work;
  const startedAt = Date.now();
  const text = typeof label === "string" ? (): string => label : label;
  const show = (): boolean => process.stderr.write(`\r${text()} (${Math.floor((Date.now() - startedAt) / 1000)} s)`);
  const timer = setInterval(show, SHOW_AFTER_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    process.stderr.write("\r\x1b[K");
  }
}
