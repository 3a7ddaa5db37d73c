// A snippet's directives, sorted by the phase of nginx in which they act.
import { type Problem, unsupported } from "../../../../../common/problem.ts";
import { toBytes } from "../../../../../common/regex.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import type { AccessRule } from "./access.ts";
import type { Level } from "./levels.ts";
import { type Regex, wholly } from "./regex/pcre.ts";
import { ANYTHING, literal, sequence } from "./regex/tree.ts";

/** Tells one annotation's Ingress of something. */
export interface Origin {
  readonly isRefused: boolean;
  refuse(problem: Problem): void;
  warn(problem: Problem): void;
  note(problem: Problem): void;
}

/** Where something was written. An annotation that is no snippet has no directive. */
export interface Place {
  readonly origin: Origin;
  readonly directive?: Directive;
}

export function problemAt({ directive }: Place, why: string): Problem {
  return directive ? directiveProblem(directive, why) : unsupported(why);
}

/** Ends a run, from however deep. `explore` gives it back as a value. */
export class Refusal extends Error {
  readonly origin: Origin;
  readonly problem: Problem;

  constructor(at: Place, why: string | Problem) {
    super();
    this.origin = at.origin;
    this.problem = typeof why === "string" ? problemAt(at, why) : why;
  }
}

export type Condition = { readonly subject: string; readonly isNegated?: boolean } & (
  | { readonly kind: "true" }
  | { readonly kind: "equals"; readonly text: string }
  | { readonly kind: "matches"; readonly regex: Regex }
);

export const FLAGS = ["last", "break", "redirect", "permanent"] as const;

/** A directive of nginx's rewrite module. Its texts may hold variables. */
export type Step = { readonly at: Place } & (
  | { readonly kind: "set"; readonly name: string; readonly text: string }
  | { readonly kind: "if"; readonly condition: Condition; readonly block: Block }
  | { readonly kind: "return"; readonly status: number; readonly text?: string | undefined; readonly isRedirect?: true }
  | {
      readonly kind: "rewrite";
      readonly regex: Regex | Problem;
      readonly text: string;
      readonly flag?: (typeof FLAGS)[number] | undefined;
    }
  | { readonly kind: "break" }
);

export interface Location {
  readonly modifier: "=" | "^~" | "" | "~";
  readonly text: string;
  readonly regex: Regex;
  readonly block: Block;
}

export interface Block extends Level {
  readonly at: Place;
  readonly steps: Step[];
  readonly locations: Location[];
  readonly access: AccessRule[];
  readonly settings: Directive[];
  proxyPass?: { readonly at: Place; readonly text: string };
  /** The rules for all methods but these. */
  limit?: { readonly methods: readonly string[]; readonly access: AccessRule[] };
  satisfy?: "any" | "all";
  isInternal?: boolean;
  defaultType?: string;
  keepsRedirectsRelative?: boolean;
}

export const URL_START = /^(?:https?:\/\/|\$scheme)/;
export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

export function emptyBlock(block: Block["block"], at: Place): Block {
  return { block, at, steps: [], locations: [], access: [], settings: [] };
}

/** The block and all within it. */
export function blocksIn(block: Block): Block[] {
  const inner = [...block.steps.flatMap((step) => (step.kind === "if" ? step : [])), ...block.locations];
  return [block, ...inner.flatMap((each) => blocksIn(each.block))];
}

/** Whether it can keep a request from a backend, or send it to another. */
export function steers({ steps, locations, access, limit, isInternal }: Block): boolean {
  return steps.length + locations.length + access.length > 0 || limit !== undefined || isInternal === true;
}

/** A location that is no regular expression. */
export function plainLocation(modifier: "=" | "^~" | "", text: string, block: Block): Location {
  const start = literal(toBytes(text));
  return { modifier, text, block, regex: wholly(modifier === "=" ? start : sequence(start, ANYTHING)) };
}

export function isSameLocation(a: Location, b: Location): boolean {
  return a.modifier !== "~" && b.modifier !== "~" && a.text === b.text && (a.modifier === "=") === (b.modifier === "=");
}
