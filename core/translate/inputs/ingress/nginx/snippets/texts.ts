// A text during a run: bytes that are known, and parts of a request that is not.
import type { Variable } from "../../../../model/templates.ts";
import type { Inquiry } from "./branches.ts";
import { hasOneEnd, isPossible, matchWhole, type Remainder, remaindersAfter } from "./regex/automaton.ts";
import type { Regex } from "./regex/pcre.ts";
import {
  ANYTHING,
  changed,
  choice,
  countParts,
  EMPTY,
  type Expression,
  itemsOf,
  literal,
  partsOf,
  SOMETHING,
  sequence,
  takesTheRest,
  withoutGroups,
} from "./regex/tree.ts";

export interface Part {
  /** Absent if the proxy has no way to get it. */
  readonly variable?: Variable;
  /** Absent if it is the whole variable. */
  readonly capture?: { readonly expression: Expression; readonly group: number };
  /** Present if it is all that follows this start of the variable. Only then can the proxy test it. */
  readonly after?: Expression | undefined;
  /** It is one of the texts that this matches. */
  readonly shape: Expression;
  readonly isAtStart?: boolean;
}

/** No two strings are neighbours, and none is empty. */
export type Text = readonly (string | Part)[];
export type Groups = (index: number) => Text;

export const NO_GROUPS: Groups = () => [];
const UNKNOWN: Text = [{ shape: ANYTHING }];

export const ANY_PATH = sequence(literal("/"), ANYTHING);
export const isPath = (variable: Variable | undefined): boolean => variable === "uri" || variable === "request_uri";

export function whole(variable: Variable): Text {
  return [{ variable, after: EMPTY, shape: isPath(variable) ? ANY_PATH : ANYTHING, isAtStart: true }];
}

export function joined(...texts: Text[]): Text {
  const pieces: (string | Part)[] = [];
  for (const text of texts) {
    for (const piece of text) {
      const last = pieces.at(-1);
      if (typeof piece === "string" && typeof last === "string") pieces[pieces.length - 1] = last + piece;
      else if (piece !== "") pieces.push(piece);
    }
  }
  return pieces;
}

/** Undefined if a part of it depends on the request. */
export function constantOf(text: Text): string | undefined {
  return text.every((piece) => typeof piece === "string") ? text.join("") : undefined;
}

/** The known bytes at its start, and the rest. */
export function splitLead(text: Text): [lead: string, rest: Text] {
  const [first] = text;
  return typeof first === "string" ? [first, text.slice(1)] : ["", text];
}

const ALWAYS_THERE = /^(?:uri|request_uri|host|http_host|request_method|remote_addr)$/;
/** Envoy has changed the headers that are left out before it chooses a route. */
const MAY_BE_ABSENT = /^(?:args$|arg_|cookie_|http_(?!(?:x_forwarded_for|x_request_id|connection)$))/;
/** What they are with and without TLS. */
const BY_SCHEME: Partial<Record<Variable, readonly [string, string]>> = {
  scheme: ["https", "http"],
  https: ["on", ""],
  server_port: ["443", "80"],
};
const HTTPS = literal("https");

/** The groups, if the text matches. */
export function search(given: Text, regex: Regex, inquiry: Inquiry): Groups | undefined {
  const text = settled(given, inquiry);
  if (regex.provisos.some(({ expression, holds }) => Boolean(match(text, expression, inquiry)) !== holds)) {
    return undefined;
  }
  for (const way of regex.ways) {
    const groups = match(text, way, inquiry);
    if (groups) return groups;
  }
  return undefined;
}

export function isEmpty(text: Text, inquiry: Inquiry): boolean {
  return !match(settled(text, inquiry), SOMETHING, inquiry);
}

/** With a value for each variable that can have only two. */
export function settled(text: Text, inquiry: Inquiry): Text {
  const settle = (piece: string | Part): string | Part => {
    if (typeof piece === "string" || !piece.variable) return piece;
    if (piece.variable === "is_args") return inquiry.ask("args", () => SOMETHING) ? "?" : "";
    const values = BY_SCHEME[piece.variable];
    return values ? values[inquiry.ask("scheme", () => HTTPS) ? 0 : 1] : piece;
  };
  return joined(text.map(settle));
}

function match(text: Text, expression: Expression, inquiry: Inquiry): Groups | undefined {
  const [lead, [part, ...more]] = splitLead(text);
  if (typeof part !== "object") {
    const taken = matchWhole(expression, lead, inquiry.meter);
    return taken && ((index) => joined([taken.get(index)?.text ?? ""]));
  }
  const { variable, after } = part;
  if (!variable || !after || more.length > 0 || !(ALWAYS_THERE.test(variable) || MAY_BE_ABSENT.test(variable))) {
    return matchByShape(text, expression, inquiry) ? () => UNKNOWN : undefined;
  }
  for (const remainder of merged(remaindersAfter(expression, lead, inquiry.meter))) {
    if (after !== EMPTY) inquiry.meter.spend(countParts(after) + countParts(remainder.expression));
    const asked = (): Expression => (after === EMPTY ? remainder.expression : sequence(after, remainder.expression));
    if (!holds(variable, asked, inquiry)) continue;
    const matched = asked();
    return (index) => groupIn(remainder, index, variable, matched, inquiry);
  }
  return undefined;
}

const groupsIn = (expression: Expression): Extract<Expression, { kind: "group" }>[] =>
  partsOf(expression).filter((part) => part.kind === "group");

/** One question does for all, unless their groups differ. */
function merged(remainders: readonly Remainder[]): readonly Remainder[] {
  if (remainders.length < 2) return remainders;
  if (remainders.some(({ expression, taken }) => taken.size + groupsIn(expression).length > 0)) return remainders;
  return [{ expression: choice(...remainders.map(({ expression }) => expression)), taken: new Map() }];
}

/** To nginx an absent header is empty, but it passes none of the proxy's tests. */
function holds(variable: Variable, asked: () => Expression, inquiry: Inquiry): boolean {
  const takesAbsent = !ALWAYS_THERE.test(variable) && matchWhole(asked(), "", inquiry.meter);
  return (takesAbsent && !inquiry.ask(variable, () => SOMETHING)) || inquiry.ask(variable, asked);
}

/** For a variable that is known to match. */
export function groupsOf(variable: Variable, expression: Expression, inquiry: Inquiry): Groups {
  return (index) => groupIn({ expression, taken: new Map() }, index, variable, expression, inquiry);
}

function groupIn(
  { expression: remaining, taken }: Remainder,
  index: number,
  variable: Variable,
  expression: Expression,
  { meter }: Inquiry,
): Text {
  meter.spend(countParts(expression));
  const begun = taken.get(index);
  const [group, again] = groupsIn(remaining).filter((each) => each.index === index);
  if (!group) return joined([begun?.text ?? ""]);
  if (again || begun?.isOpen === false) return UNKNOWN;
  const inner = changed(withoutGroups(group.item), (part) => (part.kind === "end" ? EMPTY : part));
  const place = placeOf(group, expression);
  const isRest = place && (place.following.length === 0 || takesTheRest(itemsOf(inner).at(-1)));
  const after = isRest && place.following.every((item) => matchWhole(item, "", meter)) ? place.before : undefined;
  const part: Part = {
    variable,
    capture: { expression, group: index },
    after: after && hasOneEnd(after, meter) ? after : undefined,
    shape: place ? inner : choice(inner, EMPTY),
    isAtStart: place !== undefined && itemsOf(place.before).length === 0,
  };
  const isFixed =
    place && itemsOf(inner).every((item) => item.kind === "set" && (item.bytes & (item.bytes - 1n)) === 0n);
  return joined([begun?.text ?? ""], [isFixed ? bytesIn(inner) : part]);
}

const bytesIn = (fixed: Expression): string =>
  itemsOf(fixed)
    .map((item) => (item.kind === "set" ? String.fromCharCode(item.bytes.toString(2).length - 1) : ""))
    .join("");

/** Nothing if a match can do without the group, or repeat it. */
function placeOf(group: Expression, within: Expression): { before: Expression; following: Expression[] } | undefined {
  const items = itemsOf(within);
  for (const [at, item] of items.entries()) {
    const here = item === group ? { before: EMPTY, following: [] } : item.kind === "group" && placeOf(group, item.item);
    if (!here) continue;
    const before = withoutGroups(sequence(...items.slice(0, at), here.before));
    return { before, following: [...here.following, ...items.slice(at + 1)] };
  }
  return undefined;
}

/** The proxy cannot test such a text, so the answer must be the same for all that it could be. */
function matchByShape(text: Text, expression: Expression, inquiry: Inquiry): boolean {
  const shape = sequence(...text.map((piece) => (typeof piece === "string" ? literal(piece) : piece.shape)));
  const can = (holds: boolean): boolean =>
    isPossible(
      [
        { expression: shape, holds: true },
        { expression, holds },
      ],
      inquiry.meter,
    );
  if (!can(true)) return false;
  if (!can(false)) return true;
  const [only] = text;
  if (text.length === 1 && typeof only === "object" && only.variable && !only.capture) {
    throw inquiry.refusal(`The proxy cannot test $${only.variable} before it chooses a rule.`);
  }
  throw inquiry.refusal(
    "What happens next depends on a text that is put together from the request, and cannot be known in advance.",
  );
}
