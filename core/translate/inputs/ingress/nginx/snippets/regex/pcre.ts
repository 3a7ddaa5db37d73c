// The part of PCRE that an automaton can match. No library gives a tree for PCRE's syntax and bytes.
import { type Problem, unsupported } from "../../../../../../common/problem.ts";
import { toBytes } from "../../../../../../common/regex.ts";
import { type Claim, hasOneEnd, type Meter } from "./automaton.ts";
import {
  ALL_BYTES,
  ANY_BYTE,
  ANYTHING,
  byteRange,
  bytesOf,
  changed,
  choice,
  EMPTY,
  type Expression,
  inBothCases,
  itemsOf,
  literal,
  oneOf,
  partsOf,
  sequence,
  takesTheRest,
} from "./tree.ts";

/** What nginx searches a text for, as expressions for the whole text. */
export interface Regex {
  /** The first that matches gives the groups. */
  readonly ways: readonly Expression[];
  /** What its lookaheads ask for. */
  readonly provisos: readonly Claim[];
  /** The numbers of named groups, by the name in lower case. */
  readonly names: ReadonlyMap<string, number>;
}

const MAX_SIZE = 4096;
/** RE2's own limit, which also holds for repetitions within each other. */
const MAX_TIMES = 1000;
/** For finding out whether what comes before its lookaheads is fixed. */
const MAX_STEPS = 5000;
const MAX_DEPTH = 32;

const [DIGITS, WORD, SPACE] = ["0-9", "0-9A-Za-z_", "\t-\r "].map(bytesOf) as [bigint, bigint, bigint];
const CLASSES = new Map(Object.entries({ d: DIGITS, w: WORD, s: SPACE }));
const CONTROLS = new Map(Object.entries({ t: 9, n: 10, f: 12, r: 13, e: 27 }));
const POSIX = new Map(
  Object.entries({
    alnum: "0-9A-Za-z",
    alpha: "A-Za-z",
    blank: "\t ",
    digit: "0-9",
    graph: "!-~",
    lower: "a-z",
    print: " -~",
    punct: "!-/:-@[-`{-~",
    space: "\t-\r ",
    upper: "A-Z",
    word: "0-9A-Za-z_",
    xdigit: "0-9A-Fa-f",
  }),
);

/** Stands for `^` while the tree is read. No other set holds this bit. */
const START = oneOf(1n << 256n);
const NEVER = oneOf(0n);
const SKIP: Expression = { kind: "repeat", item: ANY_BYTE, least: 0, most: Infinity, isLazy: true };

class Unreadable extends Error {}

export function parseRegex(pattern: string, ignoresCase: boolean): Regex | Problem {
  try {
    return new Parser(toBytes(pattern), ignoresCase).regex();
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return unsupported(`Its regular expression ${error.message}.`);
  }
}

export function wholly(expression: Expression): Regex {
  return { ways: [expression], provisos: [], names: new Map() };
}

class Parser implements Meter {
  readonly #text: string;
  readonly #names = new Map<string, number>();
  readonly #lookaheads: { before: Expression; ahead: Expression; holds: boolean }[] = [];
  #at = 0;
  #steps = 0;
  #groups = 0;
  #ignoresCase: boolean;

  constructor(text: string, ignoresCase: boolean) {
    this.#text = text;
    this.#ignoresCase = ignoresCase;
  }

  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS) throw lookahead();
  }

  regex(): Regex {
    const tree = this.#choice(0);
    if (this.#at < this.#text.length) throw new Unreadable('has a ")" too many');
    const size = [tree, ...this.#lookaheads.map(({ ahead }) => ahead)].reduce((sum, each) => sum + sizeOf(each), 0);
    if (size > MAX_SIZE) throw new Unreadable(`has over ${MAX_SIZE} characters with repetitions written out`);
    checkStarts(tree, true);
    const [atStart, later] = [EMPTY, NEVER].map((start) => withStart(tree, start)) as [Expression, Expression];
    const provisos = this.#lookaheads.map(({ before, ahead, holds }) => {
      const lead = withStart(before, EMPTY);
      checkStarts(ahead, false);
      if (tree.kind === "choice" || canMatch(withStart(before, NEVER)) || !hasOneEnd(lead, this)) throw lookahead();
      return { expression: sequence(lead, ahead, ANYTHING), holds };
    });
    const searched = canMatch(later) && !startsAnywhere(tree) ? [sequence(SKIP, later)] : [];
    const ways = searched.length > 0 && !partsOf(tree).includes(START) ? searched : [atStart, ...searched];
    return { ways: ways.map(toTheEnd), provisos, names: this.#names };
  }

  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.#text);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  #choice(depth: number): Expression {
    if (depth > MAX_DEPTH) throw new Unreadable(`has groups more than ${MAX_DEPTH} deep`);
    const branches = [this.#sequence(depth)];
    while (this.#take(/\|/y)) branches.push(this.#sequence(depth));
    return choice(...branches);
  }

  #sequence(depth: number): Expression {
    const items: Expression[] = [];
    while (this.#at < this.#text.length && !"|)".includes(this.#text.charAt(this.#at))) {
      const flag = this.#take(/\(\?(-?)i\)/y);
      const look = flag ? null : this.#take(/\(\?([=!])/y);
      if (flag) this.#ignoresCase = flag[1] === "";
      else if (!look) items.push(this.#repeated(this.#atom(depth)));
      else if (depth > 0) throw lookahead();
      else items.push(this.#lookahead(sequence(...items), look[1] === "="));
    }
    return sequence(...items);
  }

  /** What stands in its place. With nothing of interest after it, as in `/\.(?!well-known).*`, it can read on itself. */
  #lookahead(before: Expression, holds: boolean): Expression {
    const ahead = this.#inside(0);
    const other = holds ? undefined : otherStart(ahead);
    if (other && this.#take(/(?=(?:\.\*\$?)?$)/y)) return other;
    this.#lookaheads.push({ before, ahead, holds });
    return EMPTY;
  }

  #repeated(item: Expression): Expression {
    const [, sign, from, comma, to, manner] = this.#take(/(?:([*+?])|\{(\d+)(,?)(\d*)\})([?+]?)/y) ?? [];
    if (manner === undefined) return item;
    if (manner === "+") throw new Unreadable("has a possessive repetition, which is not supported");
    const least = sign ? Number(sign === "+") : Number(from);
    const most = sign === "?" ? 1 : sign || (comma && !to) ? Infinity : Number(to || from);
    if (least > most) throw new Unreadable("has a repetition whose numbers are out of order");
    const repeat = { kind: "repeat", item, least, most, isLazy: manner === "?" } as const;
    if (timesOf(repeat) > MAX_TIMES) throw new Unreadable(`repeats something more than ${MAX_TIMES} times`);
    return repeat;
  }

  #atom(depth: number): Expression {
    if (this.#take(/\^|\\A/y)) return START;
    if (this.#take(/\$|\\[zZ]/y)) return { kind: "end" };
    if (this.#take(/\./y)) return ANY_BYTE;
    if (this.#take(/\(/y)) return this.#group(depth);
    if (this.#take(/[*+?]|\{\d+,?\d*\}/y)) throw new Unreadable("repeats nothing");
    const quoted = this.#take(/\\Q(.*?)(?:\\E(?![*+?{])|\\E()|$)/sy);
    if (quoted?.[2] !== undefined) throw new Unreadable(String.raw`repeats a \Q, which is not supported`);
    if (quoted) return literal(quoted[1] ?? "", this.#ignoresCase);
    const opened = this.#take(/\[(\^?)/y);
    const listed = opened ? this.#members() : setOf(this.#member());
    const bytes = this.#ignoresCase ? inBothCases(listed) : listed;
    return oneOf(opened?.[1] ? ALL_BYTES & ~bytes : bytes);
  }

  #group(depth: number): Expression {
    const plain = this.#take(/\?(-?i)?:/y);
    if (plain) return this.#inside(depth, plain[1] ? plain[1] === "i" : undefined);
    const name = this.#take(/\?(?:P?<|')([A-Za-z_]\w*)[>']/y)?.[1];
    if (this.#take(/[?*]/y)) throw new Unreadable("has a lookbehind or another kind of group that is not supported");
    const index = ++this.#groups;
    if (name) this.#names.set(name.toLowerCase(), index);
    return { kind: "group", index, item: this.#inside(depth) };
  }

  #inside(depth: number, ignoresCase = this.#ignoresCase): Expression {
    const outside = this.#ignoresCase;
    this.#ignoresCase = ignoresCase;
    const inside = this.#choice(depth + 1);
    this.#ignoresCase = outside;
    if (!this.#take(/\)/y)) throw new Unreadable('lacks a ")"');
    return inside;
  }

  #members(): bigint {
    let bytes = 0n;
    do {
      if (this.#at >= this.#text.length) throw new Unreadable('lacks a "]"');
      const named = this.#take(/\[:(\^?\w+):\]/y);
      const ranges = named && POSIX.get(named[1] ?? "");
      if (named && !ranges) throw new Unreadable("names a class that is not supported");
      const from = ranges ? bytesOf(ranges) : this.#member();
      const to = typeof from === "number" && this.#take(/-(?=[^\]])/y) ? this.#member() : undefined;
      if (typeof from === "bigint" || to === undefined) bytes |= setOf(from);
      else if (typeof to === "bigint" || to < from) throw new Unreadable("has a range that is out of order");
      else bytes |= byteRange(from, to);
    } while (!this.#take(/\]/y));
    return bytes;
  }

  /** One byte, or a set of them. */
  #member(): number | bigint {
    const [, hex, escaped, plain] = this.#take(/\\x([\da-fA-F]{2})|\\(.)|([^\\])/sy) ?? [];
    if (hex) return Number.parseInt(hex, 16);
    if (plain) return plain.charCodeAt(0);
    if (!escaped) throw new Unreadable("ends in a backslash");
    if (!/[a-z\d]/i.test(escaped)) return escaped.charCodeAt(0);
    const opposite = CLASSES.get(escaped.toLowerCase());
    const known = CLASSES.get(escaped) ?? CONTROLS.get(escaped) ?? (opposite && ALL_BYTES & ~opposite);
    if (!known) throw new Unreadable(`has \\${escaped}, which is not supported`);
    return known;
  }
}

const setOf = (member: number | bigint): bigint => (typeof member === "number" ? byteRange(member, member) : member);

/** Matches the start of any text that does not start with these bytes. Nothing unless they are a short, plain word. */
function otherStart(word: Expression): Expression | undefined {
  const items = itemsOf(word);
  const sets = items.flatMap((item) => (item.kind === "set" && item !== START ? item.bytes : []));
  if (sets.length < items.length || sets.length > MAX_DEPTH) return undefined;
  return sets.reduceRight<Expression | undefined>((rest, bytes) => {
    const same = rest ? [sequence(oneOf(bytes), rest)] : [];
    return choice({ kind: "end" }, oneOf(ALL_BYTES & ~bytes), ...same);
  }, undefined);
}

function lookahead(): Unreadable {
  return new Unreadable("has a lookahead that does not follow ^ and a fixed start, which is not supported");
}

const countOf = ({ least, most }: { least: number; most: number }): number =>
  Math.max(most === Infinity ? least : most, 1);

function timesOf(expression: Expression): number {
  if ("items" in expression) return Math.max(1, ...expression.items.map(timesOf));
  if (!("item" in expression)) return 1;
  return (expression.kind === "repeat" ? countOf(expression) : 1) * timesOf(expression.item);
}

function sizeOf(expression: Expression): number {
  if (expression.kind === "repeat") return countOf(expression) * sizeOf(expression.item);
  if (expression.kind === "group") return sizeOf(expression.item);
  return "items" in expression ? expression.items.reduce((sum, item) => sum + sizeOf(item), 0) || 1 : 1;
}

function checkStarts(expression: Expression, isFirst: boolean): void {
  if (expression === START && !isFirst) throw new Unreadable("has a ^ that is not at its start");
  if ("item" in expression)
    checkStarts(expression.item, isFirst && (expression.kind === "group" || expression.most < 2));
  if (!("items" in expression)) return;
  for (const [at, item] of expression.items.entries()) {
    checkStarts(item, isFirst && (expression.kind === "choice" || at === 0 || expression.items[at - 1] === START));
  }
}

function withStart(tree: Expression, start: Expression): Expression {
  return changed(tree, (part) => (part === START ? start : part));
}

function canMatch(expression: Expression): boolean {
  if ("item" in expression)
    return (expression.kind === "repeat" && expression.least === 0) || canMatch(expression.item);
  if (!("items" in expression)) return expression !== NEVER;
  return expression.kind === "choice" ? expression.items.some(canMatch) : expression.items.every(canMatch);
}

/** If such an expression matches at all, it matches from the start. */
function startsAnywhere(expression: Expression): boolean {
  const [first] = itemsOf(expression);
  return first?.kind === "group" ? startsAnywhere(first.item) : takesTheRest(first);
}

function toTheEnd(expression: Expression): Expression {
  const items = itemsOf(expression);
  if (items.at(-1)?.kind === "end") return sequence(...items.slice(0, -1));
  return endsOpenly(expression) ? expression : sequence(expression, ANYTHING);
}

function endsOpenly(expression: Expression): boolean {
  const last = itemsOf(expression).at(-1);
  return last?.kind === "group" ? endsOpenly(last.item) : takesTheRest(last);
}
