import { stripVTControlCharacters } from "node:util";
import { countOf, detailsOf } from "./present.ts";
import type { Result } from "./results.ts";

/** XML has no way to write most control characters. */
function escaped(text: string): string {
  return stripVTControlCharacters(text)
    .toWellFormed()
    .replace(/[^\P{Cc}\n]|[\ufffe\uffff]/gu, " ")
    .replace(/[&<>"]/g, (each) => `&#${each.charCodeAt(0)};`);
}

function element(name: string, attributes: Record<string, string | number>, content = ""): string {
  const written = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return `<${name}${written.join("")}${content ? `>${content}</${name}>` : "/>"}`;
}

const lines = (elements: readonly string[]): string => `\n${elements.join("\n")}\n`;

function counts(results: readonly Result[]): Record<string, number> {
  const [failures, errors, skipped] = [
    countOf(results, "failed"),
    countOf(results, "undecided"),
    countOf(results, "skipped"),
  ];
  return { tests: results.length, failures, errors, skipped };
}

function testCase(result: Result): string {
  const { test, verdict, reasons } = result;
  const [, file = "", line = ""] = /^(.*):(\d+)$/s.exec(test.place) ?? [];
  const message = { message: reasons[0] ?? "" };
  const content = {
    passed: (): string => "",
    failed: (): string => element("failure", message, escaped(detailsOf(result))),
    undecided: (): string => element("error", message, escaped(detailsOf(result))),
    skipped: (): string => element("skipped", message),
  };
  return element("testcase", { classname: test.suite, name: test.name, file, line }, content[verdict]());
}

export function junitXml(results: readonly Result[]): string {
  const suites = [...Map.groupBy(results, ({ test }) => test.suite)].map(([name, own]) =>
    element("testsuite", { name, ...counts(own) }, lines(own.map(testCase))),
  );
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", { name: "wakegate test", ...counts(results) }, lines(suites))}\n`;
}
