import { RE2JS } from "re2js";
import { checkRegex } from "../../core/common/regex.ts";

/** One step of re2js's compiled program. */
interface Instruction {
  op: number;
  out: number;
  arg: number;
  runes: ArrayLike<number>;
}
interface Program {
  start: number;
  inst: Instruction[];
}

const OP = { alt: 1, altMatch: 2, emptyWidth: 4, fail: 5, match: 6, firstRune: 8, lastRune: 11 };
const END_OF_TEXT = 2 | 8;
const READABLE = [..."xa1XA-_~"].map((character) => character.charCodeAt(0));
const MAX_SAMPLES = 8;
const MAX_SEARCHES = 64;
/** What PCRE has and RE2 lacks: a lookaround with one level of groups in it, and a quantifier's possessive `+`. */
const PCRE_ONLY = /\(\?<?[=!](?:[^()]|\([^()]*\))*\)|(?<=(?<!\\)[*+?}])\+/g;

/** Paths that a pattern matches: a shortest one, and more until each branch was taken. None if it cannot be read. */
export function samplesOf(written: string): string[] {
  const pattern = checkRegex(written) ? written.replace(PCRE_ONLY, "") : written;
  if (checkRegex(pattern)) return [];
  const regex = RE2JS.compile(pattern);
  const program: Program = regex.re2().prog;
  const untaken = new Set(program.inst.flatMap((each, at) => (takesRune(each) ? at : [])));
  const found = new Set<string>();
  let searches = 0;
  for (const through of [undefined, ...untaken]) {
    if (through !== undefined && !untaken.has(through)) continue;
    if (found.size === MAX_SAMPLES || searches++ === MAX_SEARCHES) break;
    const steps = shortestWay(program, through) ?? [];
    for (const step of steps) untaken.delete(step);
    const text = steps.map((step) => characterFor(program.inst[step]?.runes ?? [])).join("");
    if (text.startsWith("/") && regex.matcher(text).lookingAt()) found.add(text);
  }
  return [...found];
}

function takesRune({ op }: Instruction): boolean {
  return op >= OP.firstRune && op <= OP.lastRune;
}

/** `runes` is one character, or the bounds of ranges. */
function characterFor(runes: ArrayLike<number>): string {
  const bounds = Array.from(runes);
  const has = (code: number): boolean =>
    bounds.some((low, at) => at % 2 === 0 && low <= code && code <= (bounds[at + 1] ?? low));
  return String.fromCodePoint(READABLE.find(has) ?? bounds.find((code) => code > 32) ?? bounds[0] ?? 0);
}

interface Way {
  at: number;
  hasPassed: boolean;
  hasEnded: boolean;
  before?: Way;
}

/** The instructions that take a character, on a shortest way to a match that leads through one of them. */
function shortestWay({ start, inst }: Program, through: number | undefined): number[] | undefined {
  const queue: Way[] = [{ at: start, hasPassed: through === undefined, hasEnded: false }];
  const seen = new Set<string>();
  for (let way = queue.shift(); way; way = queue.shift()) {
    const step = inst[way.at];
    const key = `${way.at} ${way.hasPassed} ${way.hasEnded}`;
    if (!step || seen.has(key) || step.op === OP.fail || (way.hasEnded && takesRune(step))) continue;
    seen.add(key);
    if (step.op === OP.match) {
      if (way.hasPassed) return stepsOf(way, inst);
      continue;
    }
    const hasPassed = way.hasPassed || way.at === through;
    const hasEnded = way.hasEnded || (step.op === OP.emptyWidth && (step.arg & END_OF_TEXT) !== 0);
    const next = step.op === OP.alt || step.op === OP.altMatch ? [step.out, step.arg] : [step.out];
    const before = way;
    queue[takesRune(step) ? "push" : "unshift"](...next.map((at) => ({ at, hasPassed, hasEnded, before })));
  }
  return undefined;
}

function stepsOf(last: Way, inst: readonly Instruction[]): number[] {
  const steps: number[] = [];
  for (let way: Way | undefined = last; way; way = way.before) {
    const step = inst[way.at];
    if (step && takesRune(step)) steps.push(way.at);
  }
  return steps.reverse();
}
