// Turns the texts of a run into what the model has: templates, captures and changes of the path.
import { isProblem, type Problem, unsupported } from "../../../../../common/problem.ts";
import { fromBytes } from "../../../../../common/regex.ts";
import type { Capture, Forward } from "../../../../model/http.ts";
import type { Template } from "../../../../model/templates.ts";
import type { Inquiry } from "./branches.ts";
import { ANY_PATH, constantOf, type Part, splitLead, type Text } from "./texts.ts";

const MAX_CAPTURES = 16;
const NOT_AT_HAND = unsupported("It uses a group of a text that was itself put together, which is not supported.");

const escaping =
  (pattern: RegExp) =>
  (bytes: string): string =>
    bytes.replace(pattern, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`);

/** nginx has a path decoded, and escapes it for the backend. A URL or a query is sent as it is written. */
const inPath = escaping(/[^!-~]|[#%?]/g);
export const inUrl = escaping(/[^!-~]/g);
const inQuery = escaping(/[^!-~]|#/g);

const WHOLE_PATH = { expression: { kind: "group", index: 1, item: ANY_PATH }, group: 1 } as const;

export class Outputs {
  readonly captures: Capture[] = [];
  readonly #inquiry: Inquiry;

  constructor(inquiry: Inquiry) {
    this.#inquiry = inquiry;
  }

  /** `write` turns known bytes into text. */
  template(text: Text, write: (bytes: string) => string = fromBytes): Template | Problem {
    const parts = text.map((piece) => (typeof piece === "string" ? write(piece) : this.#part(piece)));
    return parts.find(isProblem) ?? (parts as Template);
  }

  required(text: Text, write: (bytes: string) => string): Template {
    const template = this.template(text, write);
    if (isProblem(template)) throw this.#inquiry.refusal(template.message);
    return template;
  }

  /** Without a query, the request's is kept. */
  pathChange(path: Text, query: Text | undefined): NonNullable<Forward["path"]> {
    const plain = query ? undefined : this.#byRouter(path);
    const ofQuery: Template = query ? this.required(query, inQuery) : [{ variable: "args" }];
    return plain ?? { replace: "target", path: this.required(path, inPath), query: ofQuery };
  }

  /** The path and the query in one, as `proxy_pass` with variables has them. */
  targetChange(target: Text): NonNullable<Forward["path"]> {
    return { replace: "target", path: this.required(target, inQuery) };
  }

  /** Envoy needs no script for a path that is made of one pattern's groups. */
  #byRouter(path: Text): Forward["path"] {
    const constant = constantOf(path);
    if (!splitLead(path)[0].startsWith("/")) return undefined;
    if (constant !== undefined) return { replace: "path", value: inPath(constant) };
    const parts = path.filter((piece) => typeof piece !== "string");
    const captures = parts.map(({ capture }) => capture ?? WHOLE_PATH);
    const expression = captures[0]?.expression;
    if (!expression || parts.some(({ variable }) => variable !== "uri")) return undefined;
    if (captures.some((each) => each.expression !== expression)) return undefined;
    const kept = captures.map(({ group }) => group);
    const { pattern, groups } = this.#inquiry.pattern(expression, "uri", kept);
    if (groups.length > 9) return undefined;
    const numbered = path.map((piece) =>
      typeof piece === "string" ? inPath(piece) : groups.indexOf((piece.capture ?? WHOLE_PATH).group) + 1,
    );
    return { replace: "captures", pattern, isWhole: true, reachesAnyPath: true, parts: numbered };
  }

  #part({ variable, capture }: Part): Template[number] | Problem {
    if (!variable) return NOT_AT_HAND;
    if (!capture) return { variable };
    const { pattern } = this.#inquiry.pattern(capture.expression, variable, [capture.group]);
    const known = this.captures.findIndex((each) => each.variable === variable && each.pattern === pattern);
    const number = known >= 0 ? known + 1 : this.captures.push({ variable, pattern });
    return number > MAX_CAPTURES
      ? unsupported(`A request can use ${MAX_CAPTURES} groups at most.`)
      : { variable: `capture_${number}` };
  }
}
