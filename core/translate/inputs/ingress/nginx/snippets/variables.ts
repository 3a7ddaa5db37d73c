import { isProblem, type Problem, unsupported } from "../../../../../common/problem.ts";
import { type KnownVariables, parseTemplate, variableNamed } from "../../../../values/templates.ts";
import { type Block, blocksIn, type Place, Refusal, type Step } from "./program.ts";
import type { Regex } from "./regex/pcre.ts";
import { checkSetting } from "./settings.ts";

/** nginx or ingress-nginx acts on these, so setting one would do more than a snippet shows. */
const NOT_OURS =
  /^(?:limit_rate|proxy_alternative_upstream_name|(?:force_(?:no_)?)?ssl_redirect|preserve_trailing_slash|use_port_in_redirects|auth_(?:path|cookie|response_headers))$/;

/** The names of the variables that the blocks set, and of their named groups. */
export function declaredIn(blocks: readonly Block[]): Set<string> {
  return new Set(blocks.flatMap(blocksIn).flatMap((block) => declarations(block).map(({ name }) => name)));
}

function declarations({ steps, locations }: Block): { name: string; at: Place }[] {
  const named = (regex: Regex | Problem | undefined, at: Place): { name: string; at: Place }[] =>
    !regex || isProblem(regex) ? [] : [...regex.names.keys()].map((name) => ({ name, at }));
  return [
    ...steps.flatMap((step) => (step.kind === "set" ? [step] : named(regexOf(step), step.at))),
    ...locations.flatMap(({ regex, block }) => named(regex, block.at)),
  ];
}

function regexOf(step: Step): Regex | Problem | undefined {
  if (step.kind === "rewrite") return step.regex;
  return step.kind === "if" && step.condition.kind === "matches" ? step.condition.regex : undefined;
}

function textsOf(step: Step): string[] {
  if (step.kind === "break") return [];
  if (step.kind !== "if") return [step.text ?? ""];
  return [step.condition.subject, step.condition.kind === "equals" ? step.condition.text : ""];
}

/** Finds a mistake even where no request goes, as nginx would. `ofRule` has the variables that ingress-nginx sets. */
export function checkBlock(top: Block, declared: ReadonlySet<string>, ofRule: KnownVariables): Refusal | undefined {
  const known: KnownVariables = (name) => (declared.has(name) || /^\d$/.test(name) ? ["x"] : ofRule(name));
  for (const block of blocksIn(top)) {
    for (const { name, at } of declarations(block)) {
      const isTaken = name !== "args" && (variableNamed(name) || ofRule(name) || NOT_OURS.test(name));
      if (isTaken) return new Refusal(at, `The variable $${name} cannot be set.`);
    }
    const texts = block.steps.flatMap((step) => textsOf(step).map((text) => ({ text, at: step.at })));
    for (const { text, at } of [...texts, ...(block.proxyPass ? [block.proxyPass] : [])]) {
      const parsed = text.isWellFormed() ? parseTemplate(text, { known }) : unsupported("It is not valid Unicode.");
      if (isProblem(parsed)) return new Refusal(at, parsed.message);
    }
    for (const setting of block.settings) {
      const problem = checkSetting(setting, block.block, known);
      if (problem) return new Refusal(block.at, problem);
    }
  }
  return undefined;
}
