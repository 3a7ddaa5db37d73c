import { isProblem, isValid, type Problem, unsupported } from "../../../../../common/problem.ts";
import type { Substitution } from "../../../../model/header-edits.ts";
import type { Handling } from "../../../../model/http.ts";
import { upstreamsOf } from "../../../../routing/handling.ts";
import { plainText } from "../../../../routing/templates.ts";
import { type KnownVariables, parseTemplate } from "../../../../values/templates.ts";
import { type Directive, directiveProblem } from "../grammar.ts";
import { innermost, type Level } from "./levels.ts";

/** Each is a search through the whole body. */
const MAX_RULES = 16;
/** nginx's own limit. */
const MAX_SOUGHT_BYTES = 255;

const FLAGS = ["sub_filter_once", "sub_filter_last_modified"];

export const isOfSubFilter = ({ name }: Directive): boolean =>
  ["sub_filter", "sub_filter_types", ...FLAGS].includes(name);

export function checkSubFilter(directive: Directive, known: KnownVariables): Problem | undefined {
  const { name, args } = directive;
  if (name === "sub_filter") return [ruleOf(directive, known)].find(isProblem);
  if (name === "sub_filter_types")
    return args.length > 0 ? undefined : directiveProblem(directive, "It takes media types.");
  return /^(?:on|off)$/i.test(args.join(" ")) ? undefined : directiveProblem(directive, "It must be on or off.");
}

function ruleOf(directive: Directive, known: KnownVariables): Substitution["rules"][number] | Problem {
  const read = (text: string): ReturnType<typeof parseTemplate> =>
    text.isWellFormed() && !text.includes("\0") ? parseTemplate(text, { known }) : unsupported("It is not valid text.");
  const [from, to, ...rest] = directive.args.map(read);
  if (!from || !to || rest.length > 0)
    return directiveProblem(directive, "It takes the text to find and its replacement.");
  if (isProblem(from)) return directiveProblem(directive, from.message);
  if (isProblem(to)) return directiveProblem(directive, to.message);
  const { length } = new TextEncoder().encode(plainText(from) ?? "?");
  if (length > 0 && length <= MAX_SOUGHT_BYTES) return { from, to };
  return directiveProblem(directive, `The text to find must have 1 to ${MAX_SOUGHT_BYTES} bytes.`);
}

/** One at most. */
export function substitutionOf(
  { action }: Handling,
  levels: readonly Level[],
  known: KnownVariables,
): Substitution[] | Problem {
  const directives = innermost(levels, "sub_filter");
  const last = directives.at(-1);
  if (!last) return [];
  if (directives.length > MAX_RULES) return directiveProblem(last, `A block can have ${MAX_RULES} of them at most.`);
  // A script cannot tell the last piece of a body that ends in trailers, so it could lose what it has held back.
  if (action.kind === "forward" && upstreamsOf(action).some(({ protocol }) => protocol === "http2")) {
    return directiveProblem(last, "It is not supported for a backend that speaks HTTP/2.");
  }
  const rules = directives.map((directive) => ruleOf(directive, known));
  const [once, lastModified] = FLAGS.map((name) => innermost(levels, name).at(-1)?.args[0]?.toLowerCase());
  const listed = innermost(levels, "sub_filter_types").flatMap(({ args }) => args.map((type) => type.toLowerCase()));
  const substitution: Substitution = {
    op: "substitute",
    name: ":body",
    rules: rules.filter(isValid),
    isOnce: once !== "off",
    keepsValidators: lastModified === "on",
    ...(!listed.includes("*") && { types: [...new Set(["text/html", ...listed])] }),
  };
  return rules.find(isProblem) ?? [substitution];
}
