import { RE2JS } from "re2js";
import { type Problem, unsupported } from "../problem.ts";

/** RE2 gives up at about 700,000 instructions. The estimate is rough, so this stays well below. */
const MAX_INSTRUCTIONS = 200_000;
const MAX_REPEAT = 1000;

// re2js takes these, and the C++ library does not.
const ESCAPED_SURROGATE = /\\x\{0*d[89a-f][\da-f]{2}\}/i;

// re2js knows more Unicode classes than the C++ library, whose scripts also depend on its version.
const CATEGORY = /^(?:Any|C[cfos]?|L[lmotu]?|M[cen]?|N[dlo]?|P[cdefios]?|S[ckmo]?|Z[lps]?)$/;
const SCRIPTS = new Set(
  (
    "Arabic Armenian Bengali Bopomofo Common Cyrillic Devanagari Ethiopic Georgian Greek Gujarati Gurmukhi Han " +
    "Hangul Hebrew Hiragana Inherited Kannada Katakana Khmer Lao Latin Malayalam Mongolian Myanmar Oriya Sinhala " +
    "Tamil Telugu Thai Tibetan"
  ).split(" "),
);

export function checkRegex(pattern: string): Problem | undefined {
  const fault = findFault(pattern);
  if (fault === undefined) return undefined;
  const shown = pattern.length > 100 ? `${pattern.slice(0, 100)}…` : pattern;
  return unsupported(`The regular expression ${JSON.stringify(shown)} is not usable in RE2: ${fault}.`);
}

export function quoteRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** For a pattern that passed `checkRegex`. */
export function groupCount(pattern: string): number {
  return RE2JS.compile(pattern).groupCount();
}

function findFault(pattern: string): string | undefined {
  if (pattern === "") return "it is empty";
  if (!pattern.isWellFormed() || ESCAPED_SURROGATE.test(pattern)) return "it is not valid Unicode";
  const unknownClass = unicodeClasses(pattern).find((name) => !CATEGORY.test(name) && !SCRIPTS.has(name));
  if (unknownClass !== undefined) return `the Unicode class ${JSON.stringify(unknownClass)} is not supported`;
  try {
    // The first bound spares compiling a pattern that would take seconds.
    const tooLarge =
      pattern.length * groupRepeats(pattern) > MAX_INSTRUCTIONS || instructions(pattern) > MAX_INSTRUCTIONS;
    return tooLarge ? "its repetitions make it too large" : undefined;
  } catch (error) {
    return (error as Error).message.replace("error parsing regexp: ", "").slice(0, 200);
  }
}

function unicodeClasses(pattern: string): string[] {
  const escapes = pattern.matchAll(/\\(?:Q.*?(?:\\E|$)|[pP](?:\{\^?([^}]*)\}|(.))|.)/gs);
  return [...escapes].flatMap(([, long, short]) => long ?? short ?? []);
}

function groupRepeats(pattern: string): number {
  let product = 1;
  for (const [, count] of pattern.matchAll(/\)\{(?:\d+,)?(\d+),?\}/g)) product *= Math.max(1, Number(count));
  return Math.min(product, MAX_REPEAT);
}

/** re2js has one instruction for a whole character class, where RE2 needs some for each range's UTF-8 bytes. */
function instructions(pattern: string): number {
  const program: { inst: { runes?: ArrayLike<number> }[] } = RE2JS.compile(pattern).re2().prog;
  let total = 0;
  for (const { runes = [] } of program.inst) {
    const beyondAscii = (runes[runes.length - 1] ?? 0) > 0x7f;
    total += 1 + (beyondAscii ? 10 + 2 * runes.length : runes.length);
  }
  return total;
}
