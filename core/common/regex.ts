import { Buffer } from "node:buffer";
import { RE2JS } from "re2js";
import { type Problem, unsupported } from "./problem.ts";
import { looksSecret } from "./redaction.ts";

/** RE2 gives up at about 700,000 instructions. The estimate is rough, so this stays well below. */
const MAX_INSTRUCTIONS = 200_000;
/** Characters and classes, with repetitions written out. Checking takes time in proportion, and so does Envoy. */
const MAX_SIZE = 10_000;
const MAX_OBJECT_SIZE = 100_000;

const ESCAPE = String.raw`\\(?:Q.*?(?:\\E|$)|[pPx]\{[^}]{0,64}\}|[pP].|x..|[0-7]{1,3}|.)`;
const ESCAPES = new RegExp(ESCAPE, "gs");
const CLASS = String.raw`\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]?`;
const TOKENS = new RegExp(String.raw`${ESCAPE}|${CLASS}|\(\?[imsU-]*\)|\{(\d+)(?:,(\d*))?\}|.`, "gs");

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

/** For a pattern that matches the value of a header or parameter. RE2's own reason would quote part of it too. */
export function checkValueRegex(name: string, pattern: string, check = checkRegex): Problem | undefined {
  const problem = check(pattern);
  if (!problem || !looksSecret(name)) return problem;
  return unsupported(`The regular expression for ${name} is not usable in RE2. It is not shown, as it may be secret.`);
}

export function quoteRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** For a pattern that passed `checkRegex`. */
export function groupCount(pattern: string): number {
  return RE2JS.compile(pattern).groupCount();
}

/** For all the patterns of one object, before any is compiled. One that is too large by itself costs nothing. */
export function checkRegexTotal(patterns: readonly string[]): Problem | undefined {
  const sizes = patterns.map(writtenOutSize).filter((size) => size <= MAX_SIZE);
  if (sizes.reduce((sum, size) => sum + size, 0) <= MAX_OBJECT_SIZE) return undefined;
  return unsupported(
    `With repetitions written out, the object's regular expressions exceed ${MAX_OBJECT_SIZE} characters.`,
  );
}

function findFault(pattern: string): string | undefined {
  if (pattern === "") return "it is empty";
  if (!pattern.isWellFormed()) return "it is not valid Unicode";
  if (pattern.length > MAX_OBJECT_SIZE || writtenOutSize(pattern) > MAX_SIZE) {
    return `it is too large, at over ${MAX_SIZE} characters with repetitions written out`;
  }
  const escapeFault = pattern.match(ESCAPES)?.map(findEscapeFault).find(Boolean);
  if (escapeFault) return escapeFault;
  try {
    // Envoy reads a pattern byte by byte, which can turn a range around.
    const bytes = toBytes(pattern);
    const tooLarge = [...new Set([pattern, bytes])].some((text) => instructions(text) > MAX_INSTRUCTIONS);
    return tooLarge ? "its repetitions make it too large" : undefined;
  } catch (error) {
    return (error as Error).message.replace("error parsing regexp: ", "").slice(0, 200);
  }
}

function findEscapeFault(escaped: string): string | undefined {
  if (/^\\(?:x\{0*[1-9a-f][\da-f]{2,}\}|[4-7][0-7]{2})$/i.test(escaped)) {
    return `the proxy matches bytes, and ${escaped} is more than one`;
  }
  const name = /^\\[pP]\{?\^?([^}]*)/.exec(escaped)?.[1];
  if (name === undefined || CATEGORY.test(name) || SCRIPTS.has(name)) return undefined;
  return `the Unicode class ${JSON.stringify(name)} is not supported`;
}

/** Takes one pass, whatever the text. */
function writtenOutSize(pattern: string): number {
  const groupStarts: number[] = [];
  let size = 0;
  let last = 0;
  for (const [token, least, most] of pattern.matchAll(TOKENS)) {
    if (token === "(") groupStarts.push(size++);
    else if (token === ")") last = size - (groupStarts.pop() ?? 0);
    else if (least !== undefined) {
      const repeated = last * Math.max(1, Number(most || least));
      size += repeated - last;
      last = repeated;
    } else if (!/^(?:\(\?|\\Q(?:\\E)?$|[*+?]$)/.test(token)) {
      last = 1;
      size += token.startsWith("\\Q") ? token.length : 1;
    }
    if (!(size <= MAX_SIZE)) return Number.POSITIVE_INFINITY;
  }
  return size;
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

/** One character for each byte, which is how Envoy and nginx read a pattern and a text. */
export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const fromBytes = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
