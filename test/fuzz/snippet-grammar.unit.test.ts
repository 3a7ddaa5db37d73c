// biome-ignore-all lint/suspicious/noTemplateCurlyInString: nginx writes its variables so.
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isProblem } from "../../core/common/problem.ts";
import { parseSnippet, SNIPPET_LIMITS } from "../../core/translate/inputs/ingress/nginx/grammar.ts";
import { SEED, sized } from "../support/soak.ts";
import { anySigns, nearlyStatements } from "./snippet-grammar.ts";

const flattened = (directives) => directives.flatMap((each) => [each, ...flattened(each.block ?? [])]);
const quoted = (word: string) => `"${word.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\r", "\\r")}"`;
const printed = (directives) =>
  directives
    .map(({ name, args, block }) => [name, ...args].map(quoted).join(" ") + (block ? `{${printed(block)}}` : ";"))
    .join("");
const withoutLines = (directives) => JSON.stringify(directives, (key, value) => (key === "line" ? undefined : value));

test("any text gives directives that can be written out and read again, or a problem with one of its lines", {
  timeout: 600_000,
}, async () => {
  const texts = await fc.sample(fc.oneof(nearlyStatements, anySigns), { seed: SEED, numRuns: sized(3_000, 300_000) });
  let accepted = 0;
  for (const text of texts) {
    const result = parseSnippet(text);
    const lines = isProblem(result)
      ? [Number(/^Line (\d+)/.exec(result.message)?.[1])]
      : flattened(result).map(({ line }) => line);
    expect(
      lines.filter((line) => !(line >= 1 && line <= text.split("\n").length)),
      text,
    ).toEqual([]);
    if (isProblem(result)) continue;
    accepted++;
    expect(withoutLines(parseSnippet(printed(result))), text).toBe(withoutLines(result));
  }
  expect(accepted).toBeGreaterThan(texts.length / 10);
  expect(accepted).toBeLessThan(texts.length * 0.9);
});

test("lines are counted as the author sees them", () => {
  const text = '\ufeff\r\n\n# a;\nif ($a = "b\nc") {\r\n  return 200 ${x}y\\.z\\"#;\n}\nlast;';
  expect(parseSnippet(text)).toEqual([
    {
      name: "if",
      args: ["($a", "=", "b\nc", ")"],
      line: 4,
      block: [{ name: "return", args: ["200", '${x}y\\.z"#'], line: 6 }],
    },
    { name: "last", args: [], line: 8 },
  ]);
});

const { bytes, directives, depth, wordBytes } = SNIPPET_LIMITS;
const filling = (piece: string) => piece.repeat(Math.floor(bytes / piece.length));

test.each([
  ["a;\n\nb c", 'Line 3, "b": It lacks the closing ";".'],
  ["a {\nb\n}", 'Line 2, "b": It lacks the closing ";".'],
  ["\na {\nb;", 'Line 2, "a": Its block lacks the closing "}".'],
  ["a;\n}\nlocation / {", 'Line 2: "}" is not expected here.'],
  ["a;;", 'Line 1: ";" is not expected here.'],
  ['a\n"b;\n', 'Line 2, "a": A quote is not closed.'],
  ['a "b"c;', 'Line 1, "a": "c" is not expected after a closing quote.'],
  ["\naccess_by_lua_block { ngx.exit(403) }", 'Line 2, "access_by_lua_block": Lua is not supported.'],
])("%j is refused with its line", (text, message) => {
  expect(parseSnippet(text)).toMatchObject({ message });
});

test.each([
  ["bytes", (count) => `#${"é".repeat(1000)}`.padEnd(count - 1000, "x"), bytes],
  ["directives", (count) => "a;".repeat(count), directives],
  ["deep", (count) => "a {".repeat(count) + "}".repeat(count), depth],
  ["bytes", (count) => `a ${"b".repeat(count)};`, wordBytes],
])("the limit of %s is exact (%#)", (what, text, limit) => {
  expect(isProblem(parseSnippet(text(limit)))).toBe(false);
  expect(parseSnippet(text(limit + 1))).toMatchObject({ message: expect.stringContaining(`${limit} ${what} at most`) });
});

test.each(["a {", '"', "\\", "${", "a ", "'' ", " ", "\n", "#\n", "a;"])(
  "the longest snippet of %j is read to an end",
  (piece) => {
    const result = parseSnippet(filling(piece));
    if (/^[\s#]+$/.test(piece)) expect(result).toEqual([]);
    else expect(result).toMatchObject({ message: expect.stringMatching(/^Line 1\b.{1,200}$/) });
  },
);
