// biome-ignore-all lint/suspicious/noTemplateCurlyInString: nginx writes its variables so.
import * as fc from "fast-check";
import { mostly, one } from "./values.ts";

const pieces = (piece, most: number) => fc.array(piece, { maxLength: most, size: "max" }).map((all) => all.join(""));

const PLAIN = ["a", "B7", "/", ".", "é", "😀", "(", ")", "=", "~"];
const ESCAPES = ["\\\\", '\\"', "\\'", "\\n", "\\t", "\\r", "\\.", "\\;", "\\ ", "\\{"];
const BLANKS = [" ", "\t", "\n", "\r\n"];
const SIGNS = ['"', "'", ";", "{", "}", "#", "\\", "$", "${", "\r", "\u00a0", "\ufeff"];

/** One argument as it is written. Its only variable is `${scheme}`. */
export const writtenWord = fc.oneof(
  pieces(one(...PLAIN, ...ESCAPES, "}", "#", '"', "'", "${scheme}"), 6).map((text) => `w${text}`),
  ...['"', "'"].map((quote) =>
    pieces(one(...PLAIN, ...ESCAPES, ...BLANKS, ...";{}#", quote === '"' ? "'" : '"', "${scheme}"), 8).map(
      (text) => quote + text + quote,
    ),
  ),
);

const gap = mostly(one(...BLANKS), one(" # a comment; with \"signs' { }\n", "  \n\n"), 4);
const statement = fc
  .array(fc.tuple(writtenWord, gap), { minLength: 1, maxLength: 3 })
  .map((all) => `${all.flat().join("")};`);

/** Statements with a few signs put in anywhere, so that about half are still well formed. */
export const nearlyStatements = fc
  .tuple(pieces(statement, 3), fc.array(fc.tuple(fc.nat(), one(...SIGNS, ...BLANKS, "} types {")), { maxLength: 3 }))
  .map(([text, changes]) => {
    const characters = [...text];
    for (const [at, sign] of changes) characters.splice(at % (characters.length + 1), 0, sign);
    return characters.join("");
  });

export const anySigns = pieces(one(...PLAIN, ...ESCAPES, ...BLANKS, ...SIGNS, "\0", "\ud800", "a {", "a;"), 40);
