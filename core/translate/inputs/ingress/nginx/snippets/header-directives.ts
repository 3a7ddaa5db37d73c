// What each header directive asks for by itself. header-levels.ts says which of them count for a request.
import { isProblem, isValid, type Problem, unsupported } from "../../../../../common/problem.ts";
import type { EditCondition, HeaderEdit } from "../../../../model/header-edits.ts";
import { plainText } from "../../../../routing/templates.ts";
import { editedName, headerValue, setting } from "../../../../values/header-edits.ts";
import type { KnownVariables, TemplateScope } from "../../../../values/templates.ts";
import { isNot } from "../annotations.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import { hostChange } from "../headers.ts";
import { REPLACING, replacementOf } from "../replacements.ts";
import { milliseconds } from "../times.ts";

type Edits = readonly HeaderEdit[] | Problem;
type Reader = (args: readonly string[], known: KnownVariables) => Edits;

/** Without `always`, nginx leaves any other response alone. */
const UNLESS_ERROR: EditCondition = { statuses: [200, 201, 204, 206, 301, 302, 303, 304, 307, 308] };
/** nginx has one of each, or hides the backend's. A client could not read two that are joined by a comma. */
const SINGLE = new Set(["last-modified", "etag", "content-type", "server"]);
/** The proxy keeps its own connections, and passes on a request to upgrade one without being told. */
const OF_THE_CONNECTION = /^(?:connection|upgrade|keep-alive|proxy-connection|te)$/i;

const takes = (what: string): Problem => unsupported(`It takes ${what}.`);

function addHeader([written, text, flag, ...rest]: readonly string[], known: KnownVariables): Edits {
  if (written === undefined || text === undefined || (flag ?? "always") !== "always" || rest.length > 0) {
    return takes("a name, a value and perhaps always");
  }
  return edit(written, text, { known, hasResponse: true }, (name, value) => {
    const condition = flag ? {} : UNLESS_ERROR;
    if (SINGLE.has(name)) return [setting(name, value, condition)];
    return value.length > 0 ? [{ op: "add", name, value, ...condition }] : [];
  });
}

function edit(
  written: string,
  text: string,
  scope: TemplateScope,
  make: (name: string, value: Exclude<ReturnType<typeof headerValue>, Problem>) => Edits,
): Edits {
  // An answer to a preflight often says this, and the proxy gives each of its own the right length.
  if (OF_THE_CONNECTION.test(written) || (scope.hasResponse && /^content-length 0$/i.test(`${written} ${text}`)))
    return [];
  const name = editedName(written);
  if (isProblem(name)) return name;
  const value = headerValue(written, text, scope);
  if (isProblem(value)) return value;
  if (name !== "host") return make(name, value);
  if (scope.hasResponse) return unsupported("A response has no Host.");
  const change = hostChange(value);
  return isProblem(change) ? change : make(name, value);
}

function proxySetHeader(args: readonly string[], known: KnownVariables): Edits {
  const [written = "", text = ""] = args;
  if (args.length !== 2) return takes("a name and a value");
  return edit(written, text, { known }, (name, value) => [{ op: "add", name, value }]);
}

function hideHeader(args: readonly string[]): Edits {
  if (args.length !== 1) return takes("a header's name");
  return edit(args[0] ?? "", "", { hasResponse: true }, (name) => [{ op: "remove", name, isForwarded: true }]);
}

function expires(args: readonly string[]): Edits {
  const [text = ""] = args;
  if (args.length !== 1 || /^@|\$/.test(text)) return unsupported("Only a time, epoch, max and off are supported.");
  const set = (name: string, value: string): HeaderEdit => setting(name, [value], UNLESS_ERROR);
  if (text === "off") return [];
  if (text === "epoch") return [set("expires", "Thu, 01 Jan 1970 00:00:01 GMT"), set("cache-control", "no-cache")];
  if (text === "max")
    return [set("expires", "Thu, 31 Dec 2037 23:55:55 GMT"), set("cache-control", "max-age=315360000")];
  const time = text.includes("ms") ? isNot(text, "a time in whole seconds") : milliseconds(text.replace(/^[+-]/, ""));
  if (isProblem(time)) return time;
  const seconds = text.startsWith("-") ? 0 - time / 1000 : time / 1000;
  return [
    { op: "set-date", name: "expires", seconds, ...UNLESS_ERROR },
    set("cache-control", seconds < 0 ? "no-cache" : `max-age=${seconds}`),
  ];
}

interface MoreOptions {
  headers: string[];
  statuses: string[];
  types: string[];
  flags: string[];
}

/** An option holds for all of the directive's headers, wherever it stands. */
function moreOptions(args: readonly string[], allowed: readonly string[]): MoreOptions | Problem {
  const options: MoreOptions = { headers: [], statuses: [], types: [], flags: [] };
  const rest = args.values();
  for (const arg of rest) {
    if (!arg.startsWith("-")) options.headers.push(arg);
    else if (!allowed.includes(arg)) return isNot(arg, `one of its options, ${allowed.join(" and ")}`);
    else if (arg === "-s" || arg === "-t") {
      const { value } = rest.next();
      if (value === undefined) return unsupported(`${arg} lacks its list.`);
      options[arg === "-s" ? "statuses" : "types"].push(
        ...value
          .toLowerCase()
          .split(/[\s;]+/)
          .filter(Boolean),
      );
    } else options.flags.push(arg);
  }
  const wrong = options.statuses.find((status) => !/^\d{3}$/.test(status));
  if (wrong) return isNot(wrong, "a status");
  return args.length > 0 ? options : takes("at least one header");
}

/** The four directives of the module headers-more. */
function more(side: "request" | "response", verb: "set" | "clear", allowed: readonly string[]): Reader {
  return (args, known) => {
    const options = moreOptions(args, allowed);
    if (isProblem(options)) return options;
    const { headers, statuses, types, flags } = options;
    const condition: EditCondition = {
      ...(statuses.length > 0 && { statuses: statuses.map(Number) }),
      ...(types.length > 0 && { types }),
      ...(flags.includes("-r") && { isPresent: true }),
    };
    const edits = headers.filter(Boolean).map((header): Edits => {
      const [, written = "", given = ""] = /^\s*([^:\s]*)[:\s]*(.*)$/s.exec(header) ?? [];
      const text = verb === "clear" ? "" : given;
      if (written.endsWith("*"))
        return text === "" ? removeAll(written.slice(0, -1), condition) : isNot(written, "one header");
      return edit(written, text, { known, hasResponse: side === "response" }, (name, value) => {
        if (name === "host" && plainText(value) === "") return [];
        return [flags.includes("-a") ? { op: "add", name, value, ...condition } : setting(name, value, condition)];
      });
    });
    return edits.find(isProblem) ?? edits.filter(isValid).flat();
  };
}

function removeAll(prefix: string, condition: EditCondition): Edits {
  const name = editedName(prefix);
  return isProblem(name) ? name : [{ op: "remove-prefix", name, except: [], ...condition }];
}

/** nginx allows these in an `if` too. */
const ANYWHERE = new Map<string, Reader>([
  ["add_header", addHeader],
  ["expires", expires],
  ["more_set_headers", more("response", "set", ["-s", "-t", "-a"])],
  ["more_clear_headers", more("response", "clear", ["-s", "-t"])],
  ["more_set_input_headers", more("request", "set", ["-t", "-r"])],
  ["more_clear_input_headers", more("request", "clear", ["-t"])],
]);

const READERS = new Map<string, Reader>([
  ...ANYWHERE,
  ...["proxy", "grpc"].flatMap((module): [string, Reader][] => [
    [`${module}_set_header`, proxySetHeader],
    [`${module}_hide_header`, hideHeader],
    [`${module}_pass_header`, hideHeader],
  ]),
  ...[...REPLACING].map(([directive, name]): [string, Reader] => [
    directive,
    (args, known) => replacementOf(name, args, known),
  ]),
]);

export const isHeaderDirective = ({ name }: Directive): boolean => READERS.has(name);
export const isAllowedInIf = ({ name }: Directive): boolean => ANYWHERE.has(name);

export function editsOf(directive: Directive, known: KnownVariables): Edits {
  const edits = READERS.get(directive.name)?.(directive.args, known) ?? [];
  return isProblem(edits) ? directiveProblem(directive, edits.message) : edits;
}
