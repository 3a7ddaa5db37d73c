import { stringify } from "yaml";

const windows = (text) => text.replaceAll("\n", "\r\n");
const utf16 = (text) => Buffer.from(text, "utf16le");

/** The ways in which one value reaches a file as text. */
export const TEXT_FORMS = [
  ["CRLF", (value) => windows(stringify(value))],
  ["a byte-order mark", (value) => `\ufeff${stringify(value)}`],
  ["JSON with tabs, CRLF and a mark", (value) => `\ufeff${windows(JSON.stringify(value, undefined, "\t"))}`],
  ["empty documents", (value) => `---\n# nothing\n---\n${stringify(value)}---\n...\n`],
  ["a directive", (value) => `%YAML 1.1\n---\n${stringify(value)}`],
];

export const FILE_FORMS = [
  ...TEXT_FORMS,
  ["PowerShell's UTF-16", (value) => utf16(`\ufeff${windows(stringify(value))}`)],
  ["big-endian UTF-16", (value) => utf16(`\ufeff${stringify(value)}`).swap16()],
  ["a Windows-1252 comment", (value) => Buffer.from(`# café\n${stringify(value)}`, "latin1")],
];
