// nginx's phases for one request: the server's rewrites, the choice of a location, its rewrites, and again if they ask.
import { memoize } from "../../../../../common/collections.ts";
import { isProblem, type Problem } from "../../../../../common/problem.ts";
import { toBytes } from "../../../../../common/regex.ts";
import { type KnownVariables, REFERENCE, variableNamed } from "../../../../values/templates.ts";
import { type AccessRule, guardOf } from "./access.ts";
import type { Inquiry } from "./branches.ts";
import { BYTES_PER_STEP } from "./budgets.ts";
import { type Choice, chooseLocation } from "./locations.ts";
import { type Block, type Condition, type Location, type Place, type Step, URL_START } from "./program.ts";
import { type Regex, wholly } from "./regex/pcre.ts";
import { choice, EMPTY, literal } from "./regex/tree.ts";
import { constantOf, type Groups, isEmpty, joined, NO_GROUPS, search, settled, type Text, whole } from "./texts.ts";

/** An Ingress's rule, as nginx has it. */
export interface Home {
  /** Its place among the rules of its server. */
  readonly id: number;
  /** Its `configuration-snippet`. */
  readonly block: Block;
  readonly variables: KnownVariables;
  /** What its annotations add after the snippet. */
  readonly steps: readonly Step[];
  /** Without it, the rule's entries do those steps by themselves, as long as no snippet has changed the target. */
  readonly hasOwnSteps: boolean;
  readonly hasBackend: boolean;
  readonly isGuarded: boolean;
  /** What its annotations' address lists put before the snippet's rules. */
  readonly listed: readonly AccessRule[];
}

/** The requests that one rule would take if there were no snippet. */
export interface Start {
  readonly server: Block;
  /** Present if the rule takes only one host, or one path. */
  readonly host: string | undefined;
  readonly path: string | undefined;
  /** The server's locations and the rule's. */
  readonly locations: readonly Location[];
  /** The rule's location that takes all of the requests. */
  readonly widest: Location;
  readonly groups: (inquiry: Inquiry) => Groups;
  /** With those of the other rules, for a path that has changed. */
  readonly allLocations: (inquiry: Inquiry) => readonly Location[];
  readonly homeOf: (block: Block) => Home | undefined;
  readonly variables: KnownVariables;
}

/** The proxy answers, in the rewrite phase. */
export interface Reply {
  readonly at: Place;
  readonly status: number;
  /** The Location of a redirect, and otherwise the body. */
  readonly text?: Text | undefined;
  readonly isRedirect?: boolean | undefined;
}

/** nginx answers 500 when the path changes once more. */
const MAX_CHANGES = 10;
/** What any directive costs, each time that a run comes to it. */
const STEPS_TO_RUN = 4;
const MAX_TEXT = { bytes: 16_384, pieces: 64 };
const FALSE = wholly(choice(EMPTY, literal("0")));
const ARGS = whole("args");

const withoutSlash = memoize(({ text }: Location) => wholly(literal(toBytes(text.slice(0, -1)))));

export class Run {
  uri: Text;
  args = ARGS;
  /** The last rewrite of the path. */
  rewrite: Place | undefined;
  /** A `break` followed it, so the location's text may no longer be the start of the path. */
  hasLeftLocation = false;
  /** Something ended the location's directives before those of its annotations. */
  hasBroken = false;
  chain: readonly Location[] = [];
  /** The last that held. nginx takes its settings in place of the location's. */
  condition: Block | undefined;
  home: Home | undefined;
  /** The rules of a `limit_except` that applies. */
  limit: readonly AccessRule[] | undefined;
  readonly visited = new Set<Block>();
  readonly reply: Reply | undefined;
  readonly inquiry: Inquiry;
  readonly #start: Start;
  readonly #variables = new Map<string, Text>();
  #groups = NO_GROUPS;
  #mustChoose = false;

  constructor(start: Start, inquiry: Inquiry) {
    this.#start = start;
    this.inquiry = inquiry;
    this.uri = start.path === undefined ? whole("uri") : [start.path];
    this.reply = this.#phases();
  }

  /** From the server inwards. */
  get blocks(): Block[] {
    return [this.#start.server, ...this.chain.map(({ block }) => block), ...(this.condition ? [this.condition] : [])];
  }

  get keepsQuery(): boolean {
    return this.args === ARGS;
  }

  /** Undefined for a variable that is as the request brought it, or that nothing has set. */
  lookUp(name: string): Text | undefined {
    if (/^\d$/.test(name)) return this.#groups(Number(name));
    const variable = variableNamed(name);
    if (variable === "uri") return this.rewrite && this.uri;
    if (variable === "args") return this.keepsQuery ? undefined : this.args;
    if (variable === "host") return this.#start.host === undefined ? undefined : [this.#start.host];
    if (variable) return this.keepsQuery ? undefined : this.#ofNewQuery(variable);
    const ofRule = (this.home?.variables ?? this.#start.variables)(name);
    if (Array.isArray(ofRule)) return joined([toBytes(ofRule.join(""))]);
    return name === "literal_dollar" ? ["$"] : this.#variables.get(name);
  }

  fill(written: string): Text {
    const texts = written.split(REFERENCE).map((piece, index): Text => {
      if (index % 2 === 0) return [toBytes(piece)];
      const name = piece.replace(/[${}]/g, "").toLowerCase();
      const variable = variableNamed(name);
      return this.lookUp(name) ?? (variable === "uri" ? this.uri : variable ? whole(variable) : []);
    });
    const text = joined(...texts);
    const bytes = text.filter((piece) => typeof piece === "string").join("").length;
    this.inquiry.meter.spend(text.length + (written.length + bytes) / BYTES_PER_STEP);
    if (bytes > MAX_TEXT.bytes || text.length > MAX_TEXT.pieces)
      throw this.inquiry.refusal("Its value grows too long.");
    return text;
  }

  /** With its question mark. */
  query(): Text {
    if (this.keepsQuery) return joined(whole("is_args"), ARGS);
    return isEmpty(this.args, this.inquiry) ? [] : joined(["?"], this.args);
  }

  #ofNewQuery(variable: string): Text | undefined {
    if (variable === "is_args") return this.args.some((piece) => typeof piece === "string") ? ["?"] : this.#askQuery();
    if (!variable.startsWith("arg_")) return undefined;
    const query = constantOf(this.args);
    if (query === undefined) throw this.inquiry.refusal(`$${variable} is not supported once the query has changed.`);
    const start = `${variable.slice("arg_".length)}=`;
    const pair = query.split("&").find((each) => each.toLowerCase().startsWith(start));
    return joined([pair?.slice(start.length) ?? ""]);
  }

  #askQuery(): Text {
    return isEmpty(this.args, this.inquiry) ? [] : ["?"];
  }

  #phases(): Reply | undefined {
    const ofServer = this.#steps(this.#start.server.steps);
    if (typeof ofServer === "object") return ofServer;
    this.hasLeftLocation = false;
    for (let changes = 0; changes <= MAX_CHANGES; changes++) {
      const { chain, lacksSlash } = this.#choose();
      const chosen = chain.at(-1);
      if (!chosen) return this.#nowhere();
      const { block, text } = chosen;
      if (chain.some((each) => each.block.isInternal) && !this.rewrite) return { at: block.at, status: 404 };
      if (lacksSlash) return { at: block.at, status: 301, text: joined([toBytes(text)], this.query()) };
      const { steps = [], hasOwnSteps = false } = block === this.home?.block ? this.home : {};
      this.limit = this.#limitIn(block);
      const deniesAll = this.limit && guardOf(this.limit)?.allow?.length === 0;
      if (deniesAll && !this.home?.block.nginx?.satisfiesAny) return undefined;
      const ended = this.#steps(block.steps);
      this.hasBroken = ended === "stop";
      const reply = ended ?? this.#steps(hasOwnSteps || this.rewrite || !this.keepsQuery ? steps : []);
      if (typeof reply === "object") return reply;
      if (!this.#mustChoose) return undefined;
    }
    return { at: this.rewrite ?? this.#start.server.at, status: 500 };
  }

  /** A rewrite has led to a path that no rule of the namespace has, so the rule that it came from answers. */
  #nowhere(): Reply {
    const { homeOf, widest, server } = this.#start;
    this.home = homeOf(widest.block);
    return { at: this.rewrite ?? server.at, status: 404 };
  }

  #limitIn({ limit, at }: Block): readonly AccessRule[] | undefined {
    if (!limit) return undefined;
    this.inquiry.at = at;
    const named = choice(...limit.methods.map((method) => literal(method)));
    return this.inquiry.ask("request_method", () => named) ? undefined : limit.access;
  }

  #choose(): Choice {
    const { inquiry, rewrite } = this;
    const { locations, allLocations, widest, groups, homeOf } = this.#start;
    inquiry.at = rewrite ?? inquiry.at;
    const matches = (location: Location, regex: Regex): Groups | undefined => {
      if (!rewrite && location === widest) return groups(inquiry);
      if (!rewrite && location.block.at.directive) inquiry.at = location.block.at;
      return search(this.uri, regex, inquiry);
    };
    const chosen = chooseLocation(rewrite ? allLocations(inquiry) : locations, {
      takes: (location) => {
        const found = matches(location, location.regex);
        if (found && location.modifier === "~") this.#capture(location.regex, found);
        return found !== undefined;
      },
      isWithoutSlash: (location) => matches(location, withoutSlash(location)) !== undefined,
    });
    this.chain = chosen.chain;
    for (const { block } of chosen.chain) this.visited.add(block);
    this.home = chosen.chain[0] && homeOf(chosen.chain[0].block);
    this.condition = undefined;
    this.#mustChoose = false;
    return chosen;
  }

  /** As in nginx, a regular expression that fails leaves no groups. */
  #search(text: Text, regex: Regex | Problem): boolean {
    if (isProblem(regex)) throw this.inquiry.refusal(regex.message);
    const groups = search(text, regex, this.inquiry);
    if (groups) this.#capture(regex, groups);
    else this.#groups = NO_GROUPS;
    return groups !== undefined;
  }

  #capture({ names }: Regex, groups: Groups): void {
    this.#groups = groups;
    for (const [name, index] of names) this.#variables.set(name, groups(index));
  }

  #steps(steps: readonly Step[]): Reply | "stop" | undefined {
    for (const step of steps) {
      this.inquiry.at = step.at;
      this.inquiry.meter.spend(STEPS_TO_RUN);
      const ended = this.#step(step);
      if (ended) return ended;
    }
    return undefined;
  }

  #step(step: Step): Reply | "stop" | undefined {
    switch (step.kind) {
      case "set":
        if (step.name === "args") this.args = this.fill(step.text);
        else this.#variables.set(step.name, this.fill(step.text));
        return undefined;
      case "if":
        if (this.#meets(step.condition) === Boolean(step.condition.isNegated)) return undefined;
        if (this.chain.length > 0) this.condition = step.block;
        return this.#steps(step.block.steps);
      case "return":
        return { ...step, text: step.text ? this.fill(step.text) : undefined };
      case "rewrite":
        return this.#search(this.uri, step.regex) ? this.#rewrite(step) : undefined;
      case "break":
        return this.#break();
    }
  }

  #break(): "stop" {
    this.hasLeftLocation = this.#mustChoose;
    this.#mustChoose = false;
    return "stop";
  }

  #meets(condition: Condition): boolean {
    const { inquiry } = this;
    const subject = this.fill(condition.subject);
    if (condition.kind === "matches") return this.#search(subject, condition.regex);
    if (condition.kind === "true") return !search(subject, FALSE, inquiry);
    const [left, right] = [settled(subject, inquiry), settled(this.fill(condition.text), inquiry)];
    const [text, wanted] = constantOf(right) === undefined ? [right, constantOf(left)] : [left, constantOf(right)];
    if (wanted === undefined) throw inquiry.refusal("It compares two parts of the request, which is not supported.");
    return search(text, wholly(literal(wanted)), inquiry) !== undefined;
  }

  #rewrite({ at, text: written, flag }: Extract<Step, { kind: "rewrite" }>): Reply | "stop" | undefined {
    const dropsQuery = written.endsWith("?");
    const text = dropsQuery ? written.slice(0, -1) : written;
    const mark = text.indexOf("?");
    const oldQuery = (): Text => (dropsQuery || isEmpty(this.args, this.inquiry) ? [] : joined(["&"], this.args));
    if (URL_START.test(text) || flag === "redirect" || flag === "permanent") {
      const query = mark >= 0 || dropsQuery ? oldQuery() : this.query();
      return { at, status: flag === "permanent" ? 301 : 302, text: joined(this.fill(text), query) };
    }
    const uri = this.fill(mark < 0 ? text : text.slice(0, mark));
    if (mark >= 0) this.args = joined(this.fill(text.slice(mark + 1)), oldQuery());
    else if (dropsQuery) this.args = [];
    this.uri = uri;
    this.rewrite = at;
    this.#mustChoose = true;
    if (uri.length === 0) return { at, status: 500 };
    return flag === "break" ? this.#break() : flag && "stop";
  }
}
