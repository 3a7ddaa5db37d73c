// A snippet's directives, sorted by the phase of nginx in which they act.
import { isProblem, type Problem, unsupported } from "../../../../../common/problem.ts";
import { MEDIA_TYPE } from "../../../../features/page-content.ts";
import { type AccessRule, accessRule } from "./access.ts";
import { type Directive, directiveProblem } from "./grammar.ts";
import { parseRegex, type Regex, wholly } from "./regex/pcre.ts";
import { ANYTHING, literal, sequence, toBytes } from "./regex/tree.ts";
import { hasNoEffect, type Level } from "./settings.ts";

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

export type Condition = { readonly subject: string; readonly isNegated?: boolean } & (
  | { readonly kind: "true" }
  | { readonly kind: "equals"; readonly text: string }
  | { readonly kind: "matches"; readonly regex: Regex }
);

const FLAGS = ["last", "break", "redirect", "permanent"] as const;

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
  isInternal?: boolean;
  defaultType?: string;
  keepsRedirectsRelative?: boolean;
}

export const URL_START = /^(?:https?:\/\/|\$scheme)/;
export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const METHODS = /^(?:GET|HEAD|POST|PUT|DELETE|MKCOL|COPY|MOVE|OPTIONS|PROPFIND|PROPPATCH|LOCK|UNLOCK|PATCH)$/;

export function emptyBlock(block: Block["block"], at: Place): Block {
  return { block, at, steps: [], locations: [], access: [], settings: [] };
}

export function readBlock(directives: readonly Directive[], kind: Block["block"], at: Place): Block | Problem {
  return fill(emptyBlock(kind, at), directives, kind === "server");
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

function fill(block: Block, directives: readonly Directive[], isOfServer: boolean): Block | Problem {
  for (const directive of directives) {
    const at = { origin: block.at.origin, directive };
    const reader = READERS.get(directive.name);
    if (hasNoEffect(directive)) at.origin.note(problemAt(at, "It changes nothing here."));
    else if (!reader) block.settings.push(directive);
    else {
      const fault = faultIn(directive, reader, block.block === "if" && isOfServer ? "server's if" : block.block);
      const problem = fault ?? reader.read(directive.args, block, at, isOfServer);
      if (problem) return typeof problem === "string" ? problemAt(at, problem) : problem;
    }
  }
  return block;
}

type Context = Block["block"] | "server's if";

interface Reader {
  args: readonly [least: number, most: number];
  hasBlock?: true;
  /** Absent if it can stand anywhere. */
  within?: readonly Context[];
  /** Adds the directive to the block, or tells what is wrong with it or within it. */
  read(args: readonly string[], block: Block, at: Required<Place>, isOfServer: boolean): Problem | string | undefined;
}

function faultIn({ args, block }: Directive, reader: Reader, context: Context): string | undefined {
  if (reader.within && !reader.within.includes(context)) return "nginx does not allow it here.";
  if (Boolean(block) !== Boolean(reader.hasBlock)) return block ? "It takes no block." : "It needs a block.";
  const [least, most] = reader.args;
  return args.length < least || args.length > most ? "It has the wrong number of arguments." : undefined;
}

const OUTSIDE_IF = ["server", "location"] as const;

const ACCESS: Reader = {
  args: [1, 1],
  within: OUTSIDE_IF,
  read(_args, { access }, at) {
    const rule = accessRule(at.directive);
    return isProblem(rule) ? rule : void access.push(rule);
  },
};

const READERS = new Map<string, Reader>(
  Object.entries({
    allow: ACCESS,
    deny: ACCESS,
    break: { args: [0, 0], read: (_args, { steps }, at) => void steps.push({ kind: "break", at }) },
    set: {
      args: [2, 2],
      read([variable = "", text = ""], { steps }, at) {
        if (!/^\$[a-z_]\w*$/i.test(variable)) return "Its first argument must be a variable.";
        return void steps.push({ kind: "set", at, name: variable.slice(1).toLowerCase(), text });
      },
    },
    return: {
      args: [1, 2],
      read([first = "", second], { steps }, at) {
        const [status, text] = second === undefined && URL_START.test(first) ? ["302", first] : [first, second];
        if (!/^[2-5]\d\d$/.test(status)) return "It needs a status from 200 to 599, or a URL.";
        return void steps.push({ kind: "return", at, status: Number(status), text });
      },
    },
    rewrite: {
      args: [2, 3],
      read([pattern = "", text = "", given], { steps }, at) {
        const regex = parseRegex(pattern, false);
        const flag = FLAGS.find((each) => each === given);
        if (isProblem(regex)) return regex.message;
        if (text === "") return "Its replacement is empty.";
        if (flag !== given) return "Its flag must be last, break, redirect or permanent.";
        return void steps.push({ kind: "rewrite", at, regex, text, flag });
      },
    },
    if: {
      args: [1, 5],
      hasBlock: true,
      within: OUTSIDE_IF,
      read(args, { steps }, at, isOfServer) {
        const condition = readCondition(args);
        if (typeof condition === "string") return condition;
        const block = fill(emptyBlock("if", at), at.directive.block ?? [], isOfServer);
        if (isProblem(block)) return block;
        const [setting] = isOfServer ? block.settings : [];
        if (setting) return directiveProblem(setting, "nginx does not allow it in an if outside a location.");
        return void steps.push({ kind: "if", at, condition, block });
      },
    },
    location: { args: [1, 2], hasBlock: true, within: OUTSIDE_IF, read: readLocation },
    limit_except: { args: [1, Infinity], hasBlock: true, within: ["location"], read: readLimit },
    proxy_pass: {
      args: [1, 1],
      within: ["location", "if"],
      read([text = ""], block, at) {
        if (block.proxyPass || (block.block === "location" && !block.at.directive))
          return "Its location has one already.";
        return void Object.assign(block, { proxyPass: { at, text } });
      },
    },
    internal: {
      args: [0, 0],
      within: ["location"],
      read: (_args, block) => void Object.assign(block, { isInternal: true }),
    },
    default_type: {
      args: [1, 1],
      within: OUTSIDE_IF,
      read: ([defaultType = ""], block) =>
        MEDIA_TYPE.test(defaultType)
          ? void Object.assign(block, { defaultType })
          : "It must be a type such as text/plain.",
    },
    absolute_redirect: {
      args: [1, 1],
      within: OUTSIDE_IF,
      read([flag], block) {
        if (flag !== "on" && flag !== "off") return "It must be on or off.";
        return void Object.assign(block, { keepsRedirectsRelative: flag === "off" });
      },
    },
  } satisfies Record<string, Reader>),
);

function readCondition(args: readonly string[]): Condition | string {
  if (!args[0]?.startsWith("(") || !args.at(-1)?.endsWith(")")) return "Its condition must be in parentheses.";
  const inner = args.map((word, at) => word.slice(at === 0 ? 1 : 0, at === args.length - 1 ? -1 : undefined));
  const words = inner.filter((word, at) => word !== "" || (at > 0 && at < args.length - 1));
  const [subject = "", operator = "", text = ""] = words;
  if (/^!?-[defx]$/.test(subject)) return "The proxy has no files to test.";
  if (!/^\$\w+$/.test(subject)) return "Its condition must start with one variable.";
  if (words.length === 1) return { kind: "true", subject };
  if (words.length !== 3 || !/^!?(?:=|~\*?)$/.test(operator)) return "Its operator must be =, !=, ~, ~*, !~ or !~*.";
  const isNegated = operator.startsWith("!");
  if (operator.endsWith("=")) return { kind: "equals", subject, isNegated, text };
  const regex = parseRegex(text, operator.endsWith("*"));
  return isProblem(regex) ? regex.message : { kind: "matches", subject, isNegated, regex };
}

/** A location that is no regular expression. */
export function plainLocation(modifier: "=" | "^~" | "", text: string, block: Block): Location {
  const start = literal(toBytes(text));
  return { modifier, text, block, regex: wholly(modifier === "=" ? start : sequence(start, ANYTHING)) };
}

export function isSameLocation(a: Location, b: Location): boolean {
  return a.modifier !== "~" && b.modifier !== "~" && a.text === b.text && (a.modifier === "=") === (b.modifier === "=");
}

function readLocation(args: readonly string[], parent: Block, at: Required<Place>): Problem | string | undefined {
  const [given = "", text = ""] = args.length === 2 ? args : (/^(=|~\*?|)(.*)$/s.exec(args[0] ?? "") ?? []).slice(1);
  if (text.startsWith("@") && given === "") return "A named location is not supported.";
  const block = fill(emptyBlock("location", at), at.directive.block ?? [], false);
  if (isProblem(block)) return block;
  if (given === "~" || given === "~*") {
    const regex = parseRegex(text, given === "~*");
    return isProblem(regex) ? regex.message : void parent.locations.push({ modifier: "~", text, regex, block });
  }
  if (given !== "=" && given !== "^~" && given !== "") return "Its modifier must be =, ^~, ~ or ~*.";
  const location = plainLocation(given, text, block);
  if (parent.locations.some((other) => isSameLocation(location, other))) return "Another location has the same path.";
  return void parent.locations.push(location);
}

function readLimit(args: readonly string[], block: Block, at: Required<Place>): Problem | string | undefined {
  const methods = args.map((method) => method.toUpperCase());
  if (block.limit) return "Its location has one already.";
  if (!methods.every((method) => METHODS.test(method))) return "It names a method that nginx does not know.";
  const directives = at.directive.block ?? [];
  const other = directives.find(({ name }) => READERS.get(name) !== ACCESS);
  if (other) return directiveProblem(other, "Only allow and deny are supported in limit_except.");
  const inner = fill(emptyBlock("location", at), directives, false);
  if (isProblem(inner)) return inner;
  block.limit = { methods: methods.includes("GET") ? [...methods, "HEAD"] : methods, access: inner.access };
  return undefined;
}
