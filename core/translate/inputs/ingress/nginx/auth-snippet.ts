// `auth-snippet` stands in the location that asks the judge, so it can change only the question and its answer.
import { isProblem, type Problem, unsupported } from "../../../../common/problem.ts";
import type { Question, Shortcut } from "../../../model/guards.ts";
import type { Template } from "../../../model/templates.ts";
import { plainText, templateText } from "../../../routing/templates.ts";
import { requestChanges } from "../../../values/headers.ts";
import { type KnownVariables, parseTemplate } from "../../../values/templates.ts";
import { type Annotations, isNot, oneOf } from "./annotations.ts";
import { type Directive, directiveProblem, parseSnippet } from "./grammar.ts";
import { milliseconds } from "./times.ts";

export const JUDGE_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"];

export type JudgeHeader = NonNullable<Question["headers"]>[number];

interface Asked {
  headers?: JudgeHeader[];
  shortcuts?: Shortcut[];
  method?: string;
  omitsClientHeaders?: boolean;
  timeoutMs?: number;
}

/** The proxy decides how a request travels. */
const OF_CONNECTION = /^(?:connection|keep-alive|content-length|transfer-encoding|te|upgrade|expect)$/;
const OF_PROXY = /^x-(?:envoy|wakegate)-/;
/** They tune nginx's buffers and connections, or act on an answer that no client sees. */
const WITHOUT_EFFECT =
  /^(?:add_header|access_log|proxy_(?:buffering|buffers|buffer_size|busy_buffers_size|request_buffering|http_version|connect_timeout|send_timeout|ssl_server_name))$/;
const MAX_TIMEOUT_MS = 3_600_000;

export function readAuthSnippet(annotations: Annotations, known: KnownVariables): Asked | undefined {
  const text = annotations.untrimmed("auth-snippet");
  return text ? annotations.guarding("auth-snippet", () => compile(text, known)) : undefined;
}

/** None for a header that needs no setting. */
export function judgeHeader(written: string, text: string, known: KnownVariables): JudgeHeader[] | Problem {
  const name = written.toLowerCase();
  if (OF_CONNECTION.test(name) && (text === "" || name === "connection")) return [];
  if (OF_CONNECTION.test(name) || OF_PROXY.test(name)) return unsupported(`The proxy keeps ${name} to itself.`);
  const value = parseTemplate(text, { known });
  if (isProblem(value)) return value;
  const sample = plainText(value) ?? value.map((part) => (typeof part === "string" ? part : "0")).join("");
  const checked = requestChanges({ set: [{ name, value: sample }], add: [], remove: [] });
  return isProblem(checked) ? checked : [{ name, value }];
}

function compile(text: string, outer: KnownVariables): Asked | Problem {
  const directives = parseSnippet(text);
  if (isProblem(directives)) return directives;
  const asked: Asked = {};
  const variables = new Map<string, Template>();
  const known: KnownVariables = (name) => variables.get(name) ?? outer(name);
  // nginx runs these before it fills in any header, wherever they stand.
  const isEarly = ({ name }: Directive): boolean => ["set", "if", "return"].includes(name);
  for (const directive of [...directives.filter(isEarly), ...directives.filter((each) => !isEarly(each))]) {
    const problem = directive.name === "set" ? assign(directive, variables, known) : apply(directive, asked, known);
    if (problem) return problem.message.startsWith("Line ") ? problem : directiveProblem(directive, problem.message);
  }
  return asked;
}

function assign(
  { args, block }: Directive,
  variables: Map<string, Template>,
  known: KnownVariables,
): Problem | undefined {
  const [target = "", text] = args;
  if (!/^\$[a-z_]\w*$/i.test(target) || text === undefined || args.length > 2 || block) {
    return unsupported("It takes a variable and a value.");
  }
  const name = target.slice(1).toLowerCase();
  const isNginxs = !variables.has(name) && (/^(?:tmp_)?cache_key$/.test(name) || !isProblem(parseTemplate(target)));
  if (isNginxs) return unsupported(`${target} is not the snippet's own variable.`);
  const value = parseTemplate(text, { known });
  if (isProblem(value)) return value;
  // Each assignment could double the last.
  if (templateText(value).length > 8192) return unsupported("The value is too long.");
  variables.set(name, value);
  return undefined;
}

function apply(directive: Directive, asked: Asked, known: KnownVariables): Problem | undefined {
  const change = changeBy(directive, known);
  if (isProblem(change)) return change;
  const { headers, shortcuts, ...rest } = change;
  if (headers?.length) asked.headers = [...(asked.headers ?? []), ...headers];
  if (shortcuts) asked.shortcuts = [...(asked.shortcuts ?? []), ...shortcuts];
  Object.assign(asked, rest);
  return undefined;
}

function changeBy(directive: Directive, known: KnownVariables): Asked | Problem {
  const { name, args, block } = directive;
  const [first = "", second = ""] = args;
  if (name === "if") return conditional(directive, known);
  if (block) return unsupported("It is not supported in auth-snippet.");
  if (name === "return") return answer(directive, undefined);
  if (WITHOUT_EFFECT.test(name) && args.length > 0) return {};
  const taking = <T>(value: T | Problem, change: (value: T) => Asked): Asked | Problem =>
    isProblem(value) ? value : change(value);
  switch (`${name} ${args.length}`) {
    case "proxy_set_header 2":
      return taking(judgeHeader(first, second, known), (headers) => ({ headers }));
    case "proxy_method 1":
      return taking(oneOf(...JUDGE_METHODS)(first), (method) => ({ method }));
    case "proxy_pass_request_headers 1":
      return taking(oneOf("on", "off")(first), (value) => ({ omitsClientHeaders: value === "off" }));
    case "proxy_pass_request_body 1":
      return taking(oneOf("off")(first), () => ({}));
    case "proxy_read_timeout 1":
      return taking(timeoutIn(first), (timeoutMs) => ({ timeoutMs }));
    default:
      return unsupported("It is not supported in auth-snippet, or has the wrong number of arguments.");
  }
}

function timeoutIn(text: string): number | Problem {
  const time = milliseconds(text);
  return isProblem(time) || (time > 0 && time <= MAX_TIMEOUT_MS) ? time : isNot(text, "a time of up to 1h");
}

function answer(directive: Directive, when: Shortcut["when"]): Asked | Problem {
  const { name, args, block } = directive;
  if (name === "return" && !block && args.length <= 2 && /^[2-5]\d\d$/.test(args[0] ?? "")) {
    return { shortcuts: [{ status: Number(args[0]), when }] };
  }
  return directiveProblem(directive, 'Here it must be "return" with a status.');
}

function conditional({ args, block = [] }: Directive, known: KnownVariables): Asked | Problem {
  const [only, extra] = block;
  if (!only || !args[0]?.startsWith("(") || !args.at(-1)?.endsWith(")")) {
    return unsupported('It needs a condition in parentheses, and a block with "return".');
  }
  if (extra) return directiveProblem(extra, 'In auth-snippet, an "if" can hold only one "return".');
  const words = args.map((word, at) => word.slice(at === 0 ? 1 : 0, at === args.length - 1 ? -1 : undefined));
  // A parenthesis that stands alone is no operand, but "" is one.
  const [subject = "", operator, ...operands] = words.filter((word, at) => word !== "" || args[at] === "");
  const isComparison = (operator === "=" || operator === "!=") && operands.length === 1;
  if (!/^\$\w+$/.test(subject) || (operator !== undefined && !isComparison)) {
    return unsupported("In auth-snippet, it can test a variable alone, or compare one with = or !=.");
  }
  const [text, equals] = [parseTemplate(subject, { known }), parseTemplate(operands[0] ?? "", { known })];
  if (isProblem(text)) return text;
  if (isProblem(equals)) return equals;
  return answer(only, { text, ...(isComparison && { equals }), ...(operator === "!=" && { isNegated: true }) });
}
