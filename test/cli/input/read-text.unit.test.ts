import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readText } from "../../../cli/input/read-text.ts";
import { useFiles } from "../../support/files.ts";

const { save } = useFiles();
const read = (bytes) => readText(save("file", bytes));
const utf16 = (text) => Buffer.from(text, "utf16le");
const LONG = "kind: Service\n".repeat(100_000);

describe.each([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a mark", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16 LE", utf16],
  ["UTF-16 LE with a mark", (text) => utf16(`\ufeff${text}`)],
  ["UTF-16 BE", (text) => utf16(text).swap16()],
  ["UTF-16 BE with a mark", (text) => utf16(`\ufeff${text}`).swap16()],
])("%s", (_, encode) => {
  test.each([
    ["nothing", ""],
    ["one character", "a"],
    ["an empty comment", "# \n"],
    ["one accent", "# é"],
    ["one accent at the end of a long file", `${LONG}# café`],
    ["mostly CJK", `# ${"日本語 中文 한국어 ".repeat(40)}\na: b\n`],
    ["an emoji", "a: 🙂"],
    ["what looks like UTF-7 and HZ", "a: +AGE- ~{ab~}\n"],
    ["a page that names another encoding", 'body: <meta charset="koi8-r"> é\n'],
  ])("%s", async (_, text) => {
    expect((await read(encode(text))) === text).toBe(true);
  });

  test("any comment", async () => {
    const comments = fc.string({ unit: "binary" }).map((text) => `#${text.replace(/[\0\r]/g, "")}`);
    await fc.assert(fc.asyncProperty(comments, async (text) => (await read(encode(text))) === text));
  });
});

test.each([
  ["one accent", "\xe9", "é"],
  ["what Latin-1 lacks", "# \x93\x80 5\x94 \x96 gr\xf6\xdfe", "# “€ 5” – größe"],
  ["one accent at the end of a long file", `${LONG}# caf\xe9`, `${LONG}# café`],
])("Windows-1252: %s", async (_, bytes, text) => {
  expect((await read(Buffer.from(bytes, "latin1"))) === text).toBe(true);
});

test.each([
  ["an archive", gzipSync("kind: Service\n")],
  ["an image", Buffer.from("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1")],
  ["zeros", Buffer.alloc(64)],
  ["UTF-32", Buffer.from("\xff\xfe\0\0a\0\0\0", "latin1")],
])("%s is refused", async (_, bytes) => {
  await expect(read(bytes)).rejects.toThrow(/^cannot read .*file: it is not UTF-8 or UTF-16 text$/);
});
