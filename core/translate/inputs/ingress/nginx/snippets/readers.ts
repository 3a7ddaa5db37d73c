// Checks directives as nginx does when it starts, and sorts them into a block. Any that has no reader here is a setting.
import { isProblem, type Problem } from "../../../../../common/problem.ts";
import { MEDIA_TYPE } from "../../../../features/page-content.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import { accessRule } from "./access.ts";
import {
  type Block,
  type Condition,
  emptyBlock,
  FLAGS,
  isSameLocation,
  type Place,
  plainLocation,
  problemAt,
  URL_START,
} from "./program.ts";
import { parseRegex } from "./regex/pcre.ts";
import { hasNoEffect, isOverridden } from "./settings.ts";

/** `rule` is the top of a `configuration-snippet`. */
type Context = "server" | "server's if" | "rule" | "location" | "if";

/** What is wrong with a directive, or the problem of one within it. */
type Fault = string | Problem | undefined;

interface Reading {
  args: readonly string[];
  at: Required<Place>;
  /** The directive is added to it. */
  block: Block;
  context: Context;
}

interface Reader {
  read(reading: Reading): Fault;
  args: readonly [least: number, most: number];
  hasBlock?: true;
  /** Absent if it can stand anywhere. */
  within?: readonly Context[];
}

const LOCATIONS = ["rule", "location"] as const;
const OUTSIDE_IF = ["server", ...LOCATIONS] as const;
const METHODS = /^(?:GET|HEAD|POST|PUT|DELETE|MKCOL|COPY|MOVE|OPTIONS|PROPFIND|PROPPATCH|LOCK|UNLOCK|PATCH)$/;
/** Not that of a URL in the query. */
const DOUBLED_SLASH = /(?<![:/])\/(?:\/(?![?*])|\{[2-9])/;

const READERS = new Map<string, Reader>([
  ["location", { read: readLocation, args: [1, 2], hasBlock: true, within: OUTSIDE_IF }],
  ["if", { read: readIf, args: [1, 5], hasBlock: true, within: OUTSIDE_IF }],
  ["set", { read: readSet, args: [2, 2] }],
  ["return", { read: readReturn, args: [1, 2] }],
  ["rewrite", { read: readRewrite, args: [2, 3] }],
  ["break", { read: readBreak, args: [0, 0] }],
  ["allow", { read: readAccess, args: [1, 1], within: OUTSIDE_IF }],
  ["deny", { read: readAccess, args: [1, 1], within: OUTSIDE_IF }],
  ["satisfy", { read: readSatisfy, args: [1, 1], within: OUTSIDE_IF }],
  ["limit_except", { read: readLimit, args: [1, Infinity], hasBlock: true, within: LOCATIONS }],
  ["internal", { read: readInternal, args: [0, 0], within: LOCATIONS }],
  ["proxy_pass", { read: readProxyPass, args: [1, 1], within: [...LOCATIONS, "if"] }],
  ["default_type", { read: readDefaultType, args: [1, 1], within: OUTSIDE_IF }],
  ["absolute_redirect", { read: readAbsoluteRedirect, args: [1, 1], within: OUTSIDE_IF }],
]);

export function readBlock(directives: readonly Directive[], context: Context, place: Place): Block | Problem {
  const block = emptyBlock(context === "rule" ? "location" : context === "server's if" ? "if" : context, place);
  for (const directive of directives) {
    const at = { origin: place.origin, directive };
    const reader = READERS.get(directive.name);
    const reading = { args: directive.args, at, block, context };
    const fault = reader ? (faultIn(directive, reader, context) ?? reader.read(reading)) : readSetting(reading);
    if (fault) return typeof fault === "string" ? problemAt(at, fault) : fault;
  }
  return block;
}

function faultIn({ args, block }: Directive, reader: Reader, context: Context): Fault {
  if (reader.within && !reader.within.includes(context)) return "nginx does not allow it here.";
  if (Boolean(block) !== Boolean(reader.hasBlock)) return block ? "It takes no block." : "It needs a block.";
  const [least, most] = reader.args;
  return args.length < least || args.length > most ? "It has the wrong number of arguments." : undefined;
}

const ONLY_OWN_LOCATIONS =
  "As in ingress-nginx, it counts only in this snippet's locations. For an Ingress's paths, use configuration-snippet.";

function readSetting({ at, block, context }: Reading): Fault {
  if (hasNoEffect(at.directive)) at.origin.note(problemAt(at, "It changes nothing here."));
  else if (context === "server's if") return "nginx does not allow it in an if outside a location.";
  else {
    block.settings.push(at.directive);
    if (context === "server" && isOverridden(at.directive)) at.origin.note(problemAt(at, ONLY_OWN_LOCATIONS));
  }
  return undefined;
}

function readLocation({ args, at, block: { locations } }: Reading): Fault {
  const [given = "", text = ""] = args.length === 2 ? args : (/^(=|~\*?|)(.*)$/s.exec(args[0] ?? "") ?? []).slice(1);
  if (text.startsWith("@") && given === "") return "A named location is not supported.";
  const block = readBlock(at.directive.block ?? [], "location", at);
  if (isProblem(block)) return block;
  if (given === "~" || given === "~*") {
    const regex = parseRegex(text, given === "~*");
    if (isProblem(regex)) return regex.message;
    locations.push({ modifier: "~", text, regex, block });
    return undefined;
  }
  if (given !== "=" && given !== "^~" && given !== "") return "Its modifier must be =, ^~, ~ or ~*.";
  const location = plainLocation(given, text, block);
  if (locations.some((other) => isSameLocation(location, other))) return "Another location has the same path.";
  locations.push(location);
  return undefined;
}

function readIf({ args, at, block: { steps }, context }: Reading): Fault {
  const condition = readCondition(args);
  if (typeof condition === "string") return condition;
  const block = readBlock(at.directive.block ?? [], context === "server" ? "server's if" : "if", at);
  if (isProblem(block)) return block;
  steps.push({ kind: "if", at, condition, block });
  return undefined;
}

function readCondition(args: readonly string[]): Condition | string {
  if (!args[0]?.startsWith("(") || !args.at(-1)?.endsWith(")")) return "Its condition must be in parentheses.";
  const inner = args.map((word, at) => word.slice(at === 0 ? 1 : 0, at === args.length - 1 ? -1 : undefined));
  const words = inner.filter((word, at) => word !== "" || (at > 0 && at < args.length - 1));
  const [subject = "", operator = "", text = ""] = words;
  if (/^!?-[defx]$/.test(subject)) return "The proxy has no files to test.";
  if (!/^\$\w+$/.test(subject)) return "Its condition must start with one variable.";
  if (words.length === 1) return { kind: "true", subject };
  if (words.length !== 3 || !/^!?(?:=|~\*?)$/.test(operator)) return "Its operator must be =, !=, ~, ~*, !~ or !~*.";
  if (subject.toLowerCase() === "$request_uri" && DOUBLED_SLASH.test(text.replaceAll("\\/", "/")))
    return "It looks for a doubled slash, but the proxy merges a path's slashes before it tests the path.";
  const isNegated = operator.startsWith("!");
  if (operator.endsWith("=")) return { kind: "equals", subject, isNegated, text };
  const regex = parseRegex(text, operator.endsWith("*"));
  return isProblem(regex) ? regex.message : { kind: "matches", subject, isNegated, regex };
}

function readSet({ args: [variable = "", text = ""], at, block }: Reading): Fault {
  if (!/^\$[a-z_]\w*$/i.test(variable)) return "Its first argument must be a variable.";
  block.steps.push({ kind: "set", at, name: variable.slice(1).toLowerCase(), text });
  return undefined;
}

function readReturn({ args: [first = "", second], at, block }: Reading): Fault {
  const [status, text] = second === undefined && URL_START.test(first) ? ["302", first] : [first, second];
  if (!/^[2-5]\d\d$/.test(status)) return "It needs a status from 200 to 599, or a URL.";
  block.steps.push({ kind: "return", at, status: Number(status), text });
  return undefined;
}

function readRewrite({ args: [pattern = "", text = "", given], at, block }: Reading): Fault {
  const regex = parseRegex(pattern, false);
  const flag = FLAGS.find((each) => each === given);
  if (isProblem(regex)) return regex.message;
  if (text === "") return "Its replacement is empty.";
  if (flag !== given) return "Its flag must be last, break, redirect or permanent.";
  block.steps.push({ kind: "rewrite", at, regex, text, flag });
  return undefined;
}

function readBreak({ at, block }: Reading): Fault {
  block.steps.push({ kind: "break", at });
  return undefined;
}

function readAccess({ at, block }: Reading): Fault {
  const rule = accessRule(at.directive);
  if (isProblem(rule)) return rule;
  block.access.push(rule);
  return undefined;
}

/** The reader of the annotations that sign a client in looks for `satisfy any` itself. */
function readSatisfy({ args: [manner], block, context }: Reading): Fault {
  if (manner !== "any" && manner !== "all") return "It must be any or all.";
  if (block.satisfy) return "Its block has one already.";
  block.satisfy = manner;
  const isMoot = context === "server" && manner === "all";
  return context === "rule" || isMoot ? undefined : "It is supported only at the top of a configuration-snippet.";
}

function readLimit({ args, at, block }: Reading): Fault {
  const methods = args.map((method) => method.toUpperCase());
  if (block.limit) return "Its location has one already.";
  if (!methods.every((method) => METHODS.test(method))) return "It names a method that nginx does not know.";
  const directives = at.directive.block ?? [];
  const other = directives.find(({ name }) => name !== "allow" && name !== "deny");
  if (other) return directiveProblem(other, "Only allow and deny are supported in limit_except.");
  const inner = readBlock(directives, "location", at);
  if (isProblem(inner)) return inner;
  block.limit = { methods: methods.includes("GET") ? [...methods, "HEAD"] : methods, access: inner.access };
  return undefined;
}

function readInternal({ block }: Reading): Fault {
  block.isInternal = true;
  return undefined;
}

function readProxyPass({ args: [text = ""], at, block, context }: Reading): Fault {
  if (block.proxyPass || context === "rule") return "Its location has one already.";
  block.proxyPass = { at, text };
  return undefined;
}

function readDefaultType({ args: [type = ""], block }: Reading): Fault {
  block.defaultType = type;
  return MEDIA_TYPE.test(type) ? undefined : "It must be a type such as text/plain.";
}

function readAbsoluteRedirect({ args: [flag], block }: Reading): Fault {
  block.keepsRedirectsRelative = flag === "off";
  return flag === "on" || flag === "off" ? undefined : "It must be on or off.";
}
