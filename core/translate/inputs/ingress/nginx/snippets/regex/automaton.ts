// Runs expressions on the known start of a text, and finds out whether any text can meet several at once.
import { memoize } from "../../../../../../common/collections.ts";
import { ALL_BYTES, countParts, type Expression, hasByte, itemsOf, SOMETHING, sequence } from "./tree.ts";

type Task = Expression | { readonly kind: "close"; readonly index: number };

/** What is still to be matched. Equal ones are the same object. */
class Rest {
  readonly first: Task | undefined;
  readonly tail: Rest | undefined;
  readonly #longer = new WeakMap<Task, Rest>();

  constructor(first?: Task, tail?: Rest) {
    this.first = first;
    this.tail = tail;
  }

  after(task: Task): Rest {
    const known = this.#longer.get(task) ?? new Rest(task, this);
    this.#longer.set(task, known);
    return known;
  }
}

const DONE = new Rest();

/** Is told of the steps taken, and can end the work by throwing. What has been worked out is kept for as long as it is. */
export interface Meter {
  spend(steps: number): void;
}

/** What is kept counts for many steps, which bounds the memory too. */
const STEPS_TO_KEEP = 16;

/** Where groups open, by their number, and close, by its negative. The latest comes first. */
type Marks = { readonly mark: number; readonly earlier: Marks } | undefined;

/** A way to read one byte, or with `next` absent to finish. */
interface Move {
  bytes: bigint;
  next?: Rest;
  marks: Marks;
}

type Of<Kind> = Extract<Expression, { kind: Kind }>;

const closing = memoize(({ index }: Of<"group">): Task => ({ kind: "close", index }));
const onceLess = memoize(
  (repeat: Of<"repeat">): Expression =>
    repeat.least === 0 && repeat.most === Infinity
      ? repeat
      : { ...repeat, least: Math.max(repeat.least - 1, 0), most: repeat.most - 1 },
);

/** In the order in which a backtracking matcher tries them. */
function movesFrom(start: Rest, isAtEnd: boolean, meter: Meter): Move[] {
  const moves: Move[] = [];
  const seen = new Set<Rest>();
  const waiting: [Rest, Marks][] = [[start, undefined]];
  for (let top = waiting.pop(); top; top = waiting.pop()) {
    const [rest, marks] = top;
    if (seen.has(rest)) continue;
    seen.add(rest);
    meter.spend(STEPS_TO_KEEP + (rest.first?.kind === "sequence" ? rest.first.items.length : 0));
    const { first, tail: then = DONE } = rest;
    if (!first) moves.push({ bytes: 0n, marks });
    else if (first.kind === "set") moves.push({ bytes: first.bytes, next: then, marks });
    else if (first.kind === "close") waiting.push([then, { mark: -first.index, earlier: marks }]);
    else if (first.kind === "group")
      waiting.push([then.after(closing(first)).after(first.item), { mark: first.index, earlier: marks }]);
    else if (first.kind !== "end") for (const way of waysInto(first, then).toReversed()) waiting.push([way, marks]);
    else if (isAtEnd) waiting.push([then, marks]);
  }
  return moves;
}

function waysInto(first: Of<"repeat" | "sequence" | "choice">, then: Rest): Rest[] {
  if (first.kind !== "repeat") {
    if (first.kind === "choice") return first.items.map((item) => then.after(item));
    return [first.items.reduceRight((rest, item) => rest.after(item), then)];
  }
  if (first.most === 0) return [then];
  const again = then.after(onceLess(first)).after(first.item);
  if (first.least > 0) return [again];
  return first.isLazy ? [then, again] : [again, then];
}

const movesFor = memoize((meter: Meter) => ({
  reading: memoize((rest: Rest) => movesFrom(rest, false, meter).filter(({ next }) => next)),
  finishing: memoize((rest: Rest) => movesFrom(rest, true, meter).filter(({ next }) => !next)),
}));

/** By number, what each group has taken so far. */
export type Taken = ReadonlyMap<number, { readonly text: string; readonly isOpen: boolean }>;

interface Thread {
  rest: Rest;
  taken: Taken;
}

function marked(taken: Taken, latest: Marks, byte: string, meter: Meter): Taken {
  if (taken.size === 0 && !latest) return taken;
  const marks: number[] = [];
  for (let each = latest; each; each = each.earlier) marks.push(each.mark);
  meter.spend(taken.size + marks.length);
  const next = new Map(taken);
  for (const mark of marks.reverse()) {
    const text = mark > 0 ? "" : (next.get(-mark)?.text ?? "");
    next.set(Math.abs(mark), { text, isOpen: mark > 0 });
  }
  for (const [index, { text, isOpen }] of next) if (isOpen) next.set(index, { text: text + byte, isOpen });
  return next;
}

function threadsAfter(expression: Expression, bytes: string, meter: Meter): Thread[] {
  const { reading } = movesFor(meter);
  let threads: Thread[] = [{ rest: DONE.after(expression), taken: new Map() }];
  for (const byte of bytes) {
    const next = new Map<Rest, Thread>();
    for (const { rest, taken } of threads) {
      meter.spend(1 + reading(rest).length);
      for (const move of reading(rest)) {
        if (!move.next || next.has(move.next) || !hasByte(move.bytes, byte.charCodeAt(0))) continue;
        next.set(move.next, { rest: move.next, taken: marked(taken, move.marks, byte, meter) });
      }
    }
    threads = [...next.values()];
    if (threads.length === 0) break;
  }
  return threads;
}

/** What the groups take of a text, if it matches. */
export function matchWhole(expression: Expression, bytes: string, meter: Meter): Taken | undefined {
  for (const { rest, taken } of threadsAfter(expression, bytes, meter)) {
    const [move] = movesFor(meter).finishing(rest);
    if (move) return marked(taken, move.marks, "", meter);
  }
  return undefined;
}

/** A way in which a match can go on. A group that is open has its remainder at the start of `expression`. */
export interface Remainder {
  expression: Expression;
  taken: Taken;
}

/** For a text that starts with these bytes. The first that matches the rest of it is the one that counts. */
export function remaindersAfter(expression: Expression, bytes: string, meter: Meter): Remainder[] {
  if (bytes === "") return [{ expression, taken: new Map() }];
  return threadsAfter(expression, bytes, meter).map(({ rest, taken }) => {
    const remaining = expressionOf(rest);
    meter.spend(countParts(remaining));
    return { expression: remaining, taken };
  });
}

const expressionOf = memoize((start: Rest): Expression => {
  let items: Expression[] = [];
  for (let rest: Rest | undefined = start; rest?.first; rest = rest.tail) {
    const { first } = rest;
    if (first.kind === "close") items = [{ kind: "group", index: first.index, item: sequence(...items) }];
    else items.push(...itemsOf(first));
  }
  return sequence(...items);
});

export interface Claim {
  readonly expression: Expression;
  readonly holds: boolean;
}

/** Past this many states the search gives up, and says that there may be such a text. */
const MAX_STATES = 500;

/** False only if no text meets all the claims. */
export function isPossible(claims: readonly Claim[], meter: Meter): boolean {
  const { reading, finishing } = movesFor(meter);
  const canFinish = (rest: Rest): boolean => finishing(rest).length > 0;
  const takesAll = (rest: Rest): boolean =>
    canFinish(rest) && reading(rest).some(({ bytes, next }) => bytes === ALL_BYTES && next === rest);
  const numbers = new Map<Rest, number>();
  const numberOf = (rest: Rest): number => numbers.get(rest) ?? numbers.set(rest, numbers.size).size - 1;
  const keyOf = (rests: readonly Rest[]): string => Uint32Array.from(rests.map(numberOf)).sort().join();
  const seen = new Set<string>();
  const waiting = [claims.map(({ expression, holds }) => ({ holds, rests: [DONE.after(expression)] }))];
  for (const state of waiting) {
    if (seen.size > MAX_STATES || state.every(({ holds, rests }) => rests.some(canFinish) === holds)) return true;
    const moves = state.map(({ holds, rests }) => ({ holds, moves: rests.flatMap(reading) }));
    for (const bytes of alikeBytes(moves, meter)) {
      const next = moves.map(({ holds, moves: own }) => {
        meter.spend(1 + own.length);
        return { holds, rests: restsAfter(own, bytes) };
      });
      if (next.some(({ holds, rests }) => !holds && rests.some(takesAll))) continue;
      const alive = next.filter(({ rests }) => rests.length > 0);
      const key = alive.map(({ holds, rests }) => `${holds}${keyOf(rests)}`).join(" ");
      if (!seen.has(key)) waiting.push(alive);
      seen.add(key);
    }
  }
  return false;
}

function restsAfter(moves: readonly Move[], bytes: bigint): Rest[] {
  const rests = new Set<Rest>();
  for (const move of moves) if (move.next && (move.bytes === ALL_BYTES || move.bytes & bytes)) rests.add(move.next);
  return [...rests];
}

/** Of the bytes that every claim which holds can read, the sets that no move tells apart. */
function alikeBytes(claims: readonly { holds: boolean; moves: readonly Move[] }[], meter: Meter): bigint[] {
  const readable = claims
    .filter(({ holds }) => holds)
    .reduce((all, { moves }) => all & moves.reduce((any, { bytes }) => any | bytes, 0n), ALL_BYTES);
  let sets = readable === 0n ? [] : [readable];
  for (const bytes of new Set(claims.flatMap(({ moves }) => moves.map((move) => move.bytes)))) {
    meter.spend(sets.length);
    sets = sets.flatMap((set) => [set & bytes, set & ~bytes].filter((part) => part !== 0n));
  }
  return sets;
}

/** Whether it can match the start of a text in only one length, so that what follows it is certain. */
export function hasOneEnd(expression: Expression, meter: Meter): boolean {
  if (itemsOf(expression).every(({ kind }) => kind === "set")) return true;
  const claims = [expression, sequence(expression, SOMETHING)].map((each) => ({ expression: each, holds: true }));
  return !isPossible(claims, meter);
}
